use sqlmend_sql::ids::SelectId;
use sqlmend_sql::tree::Select;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Rows are grouped by their own key and then counted, so every count is 1.
    ///
    /// The table whose rows were to be counted is usually not joined, or the grouping is by the wrong table's key.
    ///
    /// This is probable, since a query may be checking that a key is unique. Nothing is changed.
    name: "idle-grouping", when: Prepared, check: check
};

fn finding(inspection: &Inspection, id: SelectId, select: &Select) -> Option<Violation> {
    let grouping = select.spans.group_by?;
    let (_, count) = inspection.tree.nodes_of(id).find(|(_, node)| node.is_aggregate() && node.calls(&["count"]))?;
    let is_single =
        |fixed: crate::inspect::grain::Fixed| select.sources.iter().all(|source| fixed.sources.contains(source));
    // An outer join counts 0 or 1 on purpose, and a filter on the key asks about one row on purpose.
    let has_outer_join = inspection.tree.has_outer_join(id);
    let is_idle = !has_outer_join
        && is_single(inspection.grain().fixed_by(id, &[], inspection.grain().grouping_slots(id)))
        && !is_single(inspection.grain().fixed_by(id, &[], []));
    // Looking for repeats of a key is a fair test of the data.
    let seeks_repeats = select
        .having
        .as_ref()
        .and_then(|having| having.comparison())
        .is_some_and(|(_, _, bound)| bound.number() == Some(1.0));
    let message = sentence!(
        "{} identifies one row, so {} is 1 in every group",
        inspection.quote(grouping),
        inspection.quote(count.span)
    );
    (is_idle && !seeks_repeats && count.walk().all(|part| part.span == count.span || part.children.is_empty())).then(
        || {
            inspection.warning(grouping, message).with_hint(sentence!(
                "join the table whose rows are to be counted, or group by what they are counted for"
            ))
        },
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_selects().filter_map(|(id, select)| finding(inspection, id, select)).collect()
}
