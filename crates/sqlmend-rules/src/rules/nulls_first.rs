use sqlmend_sql::ids::SelectId;
use sqlmend_sql::tree::Select;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// NULLs sort first, so a top-N returns rows that have no value at all.
    ///
    /// That happens with DESC on PostgreSQL and with ASC elsewhere. The NULLs are moved to the end.
    ///
    /// It is probable, because rows with no value may be wanted first.
    name: "nulls-first", when: Prepared, check: check
};

fn finding(inspection: &Inspection, id: SelectId, select: &Select) -> Option<Violation> {
    let ordering = select.order_by.first().filter(|ordering| {
        select.limited
            && ordering.nulls_first.is_none()
            && ordering.descending != inspection.dialect.facts().sorts_nulls_low
    })?;
    let key = inspection.tree.unaliased(&ordering.node);
    let has_outer_join = inspection.tree.has_outer_join(id);
    let is_required =
        |slot| inspection.tree.stored(slot).is_some_and(|column| !inspection.catalog.column(column).nullable);
    if key.calls(&["count", "coalesce"])
        || inspection.question.says("never|null|nulls|missing|从未|为空")
        || (!has_outer_join && key.slots().all(is_required))
    {
        return None;
    }
    let shown = if inspection.tree.main() == Some(id) && select.items.len() == inspection.tree.root().outputs.len() {
        select.items.iter().position(|item| item.node.same_as(key, inspection.sql))
    } else {
        None
    };
    let starts_with_null = match shown.zip(inspection.rows) {
        Some((column, rows)) => rows.column(column).next()?.is_null(),
        None => inspection.data().with_extra_item(id, inspection.text(key)).known()?.first()?.is_null(),
    };
    let after = inspection.tokens().at(ordering.node.span.end);
    let end = if inspection.tokens().is_any(after, "asc desc") {
        inspection.tokens().span(after).end
    } else {
        ordering.node.span.end
    };
    let edits = [if inspection.dialect.facts().has_nulls_last {
        Edit::insert(end, " NULLS LAST")
    } else {
        Edit::insert(ordering.node.span.start, format!("{} IS NULL, ", inspection.editor().operand(key)))
    }];
    let finding = inspection.warning(
        ordering.node.span,
        sentence!("NULLs sort first here, so the top rows are those with no {}", inspection.quote(key.span)),
    );
    (starts_with_null && !inspection.data().would_change(&edits).is_false()).then(|| {
        let may_be_asked_for = inspection.question.says("first") && inspection.question.says("no|without|null|missing");
        finding
            .with_evidence(sentence!("the first row has NULL there"))
            .with_remedy(Remedy::likely(sentence!("sort NULLs last"), edits))
            .into_choice_if(may_be_asked_for)
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_selects().filter_map(|(id, select)| finding(inspection, id, select)).collect()
}
