use std::collections::HashSet;

use sqlmend_sql::ids::SourceId;
use sqlmend_sql::{Edit, Remedy, Severity, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// A list of things shows the same thing several times, because a join repeats it.
    ///
    /// The result must have identical rows, and a probe must show that they are the same stored row. Where the list shows
    /// that row's key, it warns and adds DISTINCT. Otherwise one line for each match may be meant, and it is a note.
    ///
    /// It is probable, because the repeats may be wanted.
    name: "repeated-key", when: Answered, permits: Counting, check: check
};

fn finding(inspection: &Inspection) -> Option<Violation> {
    let main = inspection.tree.main()?;
    let rows = inspection.rows?;
    let select = inspection.tree.select(main);
    if select.distinct
        || select.sources.len() < 2
        || inspection.tree.is_aggregated(main)
        || inspection.shown_items().next().is_none()
    {
        return None;
    }
    let slots: Vec<_> = select.items.iter().flat_map(|item| item.node.slots()).collect();
    let mut shown: Vec<SourceId> = slots.iter().map(|slot| slot.source).collect();
    shown.sort();
    shown.dedup();
    let (many, _) = inspection.grain().multipliers(main, &shown);
    let &first = shown.first()?;
    let &repeating = many.first()?;
    let different = rows.rows.iter().map(|row| format!("{row:?}")).collect::<HashSet<_>>().len();
    if different == rows.rows.len()
        || !matches!(inspection.grain().repetition(main, &shown, ""), Observed::Known(times) if times > 1.0)
    {
        return None;
    }
    let fixed = inspection.grain().fixed_by(main, &[], slots.iter().copied());
    let sorts_by_shown = select.order_by.iter().all(|ordering| {
        select.items.iter().any(|item| item.node.same_as(inspection.tree.unaliased(&ordering.node), inspection.sql))
    });
    let fix = match sorts_by_shown && shown.iter().all(|source| fixed.sources.contains(source)) {
        true => Remedy::likely(
            sentence!("list each row of {} once", inspection.source_name(first)),
            [Edit::insert(select.spans.items.start, "DISTINCT ")],
        ),
        false => Remedy::hint(sentence!(
            "test {} with EXISTS or IN instead of joining it",
            inspection.source_name(repeating)
        )),
    };
    let message = sentence!(
        "the join with {} lists the same row of {} several times",
        inspection.source_name(repeating),
        inspection.source_name(first)
    );
    let severity = if fix.edits.is_empty() { Severity::Note } else { Severity::Warning };
    Some(
        inspection
            .finding(severity, select.spans.items, message)
            .with_evidence(sentence!("only {} of the {} rows differ", different, rows.rows.len()))
            .with_remedy(fix),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    finding(inspection).into_iter().collect()
}
