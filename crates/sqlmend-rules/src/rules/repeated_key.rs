use std::collections::HashSet;

use sqlmend_sql::tree::SourceId;
use sqlmend_sql::{Edit, Remedy, Severity, Violation, sentence};

use super::Rule;
use crate::inspect::{Observed, Scene};

pub(super) const RULE: Rule = rule! {
    /// A list of things shows the same thing several times, because a join repeats it.
    ///
    /// The result must have identical rows, and a probe must show that they are the same stored row. Where the list shows
    /// that row's key, it warns and adds DISTINCT. Otherwise one line for each match may be meant, and it is a note.
    name: "repeated-key", when: Answered, permits: Counting, check: check
};

fn finding(scene: &Scene) -> Option<Violation> {
    let main = scene.tree.main()?;
    let rows = scene.rows?;
    let select = scene.tree.select(main);
    if select.distinct
        || select.sources.len() < 2
        || scene.tree.is_aggregated(main)
        || scene.shown_items().next().is_none()
    {
        return None;
    }
    let slots: Vec<_> = select.items.iter().flat_map(|item| item.node.slots()).collect();
    let mut shown: Vec<SourceId> = slots.iter().map(|slot| slot.source).collect();
    shown.sort();
    shown.dedup();
    let (many, _) = scene.multipliers(main, &shown);
    let &first = shown.first()?;
    let &repeating = many.first()?;
    let different = rows.rows.iter().map(|row| format!("{row:?}")).collect::<HashSet<_>>().len();
    if different == rows.rows.len()
        || !matches!(scene.repetition(main, &shown, ""), Observed::Known(times) if times > 1.0)
    {
        return None;
    }
    let fixed = scene.fixed_by(main, &[], slots.iter().copied());
    let sorts_by_shown = select.order_by.iter().all(|ordering| {
        select.items.iter().any(|item| item.node.same_as(scene.tree.unaliased(&ordering.node), scene.sql))
    });
    let fix = match sorts_by_shown && shown.iter().all(|source| fixed.sources.contains(source)) {
        true => Remedy::likely(
            sentence!("list each row of {} once", scene.source_name(first)),
            [Edit::insert(select.spans.items.start, "DISTINCT ")],
        ),
        false => {
            Remedy::hint(sentence!("test {} with EXISTS or IN instead of joining it", scene.source_name(repeating)))
        }
    };
    let message = sentence!(
        "the join with {} lists the same row of {} several times",
        scene.source_name(repeating),
        scene.source_name(first)
    );
    let severity = if fix.edits.is_empty() { Severity::Note } else { Severity::Warning };
    Some(
        scene
            .finding(severity, select.spans.items, message)
            .with_evidence(sentence!("only {} of the {} rows differ", different, rows.rows.len()))
            .with_remedy(fix),
    )
}

fn check(scene: &Scene) -> Vec<Violation> {
    finding(scene).into_iter().collect()
}
