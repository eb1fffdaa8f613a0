use sqlmend_sql::node::{Comparison, Node};
use sqlmend_sql::{Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The answer to a follow-up leaves out a filter of the question before it.
    ///
    /// The filter is put back where the query still reads its table. A follow-up may replace a filter with another on the
    /// same column, or break the result down by that column, and lifts them with words such as "all" or "不限".
    ///
    /// This is probable: a follow-up rarely means to widen without saying so.
    name: "dropped-filter", when: Prepared, permits: Everything, check: check
};

const LIFTS: &str = "all|overall|everyone|everybody|everything|ever|in total|altogether|without|remove|drop|ignore|regardless|\
    including|总共|一共|所有|全部|不限|去掉|不管|包括";

fn check(inspection: &Inspection) -> Vec<Violation> {
    let intent = inspection.intent;
    let Some(earlier) = intent.earlier.as_ref() else { return Vec::new() };
    if inspection.question.says(LIFTS) {
        return Vec::new();
    }
    let dropped = |filter: &Node| {
        let columns = earlier.tree.lineage(filter);
        let is_settled_elsewhere = |column: &_| {
            intent.released.contains(column)
                || (!intent.periods.is_empty()
                    && sqlmend_sql::dates::may_hold_dates(inspection.catalog.column(*column)))
        };
        // "And 华东?" may replace a filter on `english_name` with one on `name`.
        let refilters_lookup = inspection.filters().iter().filter_map(|new| new.column).any(|new| {
            let table = inspection.catalog.table(new.table);
            table.foreign_keys.is_empty()
                && table.is_unique_on(&[new.position])
                && columns.iter().any(|old| old.table == new.table)
        });
        if columns.iter().any(is_settled_elsewhere)
            || refilters_lookup
            || (matches!(filter.comparison(), Some((_, Comparison::Equal, _)))
                && inspection.borrower().groups_by_any(&columns))
            || inspection.borrower().has_condition(earlier, filter)
            || !inspection.borrower().rival_conditions(earlier, filter).is_empty()
        {
            return None;
        }
        let was = filter.span.of(earlier.sql());
        let restore = |main| {
            Some(Remedy::likely(
                sentence!("keep {}", was),
                inspection.editor().add_condition(main, &inspection.borrower().borrowed(main, earlier, filter)?),
            ))
        };
        let fix = inspection
            .tree
            .main()
            .and_then(restore)
            .unwrap_or_else(|| Remedy::hint(sentence!("keep {}, joining its table", was)));
        let message =
            sentence!("the earlier question was limited to {}, and this query is not, so it covers more", was);
        Some(inspection.warning(Default::default(), message).with_remedy(fix))
    };
    earlier.tree.own_filters().into_iter().filter_map(dropped).collect()
}
