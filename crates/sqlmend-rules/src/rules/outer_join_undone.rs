use sqlmend_sql::ids::SourceId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::{JoinKind, Source};
use sqlmend_sql::{Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// WHERE tests a column of a LEFT JOIN's table, which removes the unmatched rows that the join was to keep.
    ///
    /// Where the query counts or sums that table for each group, and groups go missing, the condition moves to ON. Beside
    /// a question that does not ask for those groups, that is only a choice. Where
    /// it shows that table's columns beside all rows of the other, it warns. Otherwise an inner join was probably meant,
    /// and it is a note.
    name: "outer-join-undone", when: Answered, check: check
};

/// Whether a condition fails for a row in which all of the source's columns are NULL.
fn rejects_unmatched(condition: &Node, source: SourceId) -> bool {
    let is_own = |node: &Node| node.slot().is_some_and(|slot| slot.source == source);
    match &condition.bare().op {
        Op::Or => condition.bare().children.iter().all(|side| rejects_unmatched(side, source)),
        Op::Compare(_) | Op::Between { .. } | Op::InList { .. } | Op::Like { .. } => {
            let tolerates_null = condition
                .walk()
                .any(|part| part.calls(&["coalesce", "ifnull", "nvl"]) || matches!(part.op, Op::Case { .. }));
            condition.walk().any(is_own) && condition.slots().all(|slot| slot.source == source) && !tolerates_null
        }
        _ => false,
    }
}

fn finding(inspection: &Inspection, id: SourceId, source: &Source) -> Option<Violation> {
    let select = inspection.tree.select(source.select);
    let on = source.join.on.as_ref()?;
    if source.join.kind != JoinKind::Left {
        return None;
    }
    let filter = select.filter.as_ref()?;
    let undoing: Vec<&Node> = filter.conjuncts().into_iter().filter(|part| rejects_unmatched(part, id)).collect();
    let first = undoing.first()?;
    let condition = inspection.editor().conjunction(&undoing);
    let edits: Vec<_> = inspection
        .editor()
        .add_to_on(on, &condition)
        .into_iter()
        .chain(inspection.editor().remove_conditions(filter, &undoing))
        .collect();
    let name = inspection.source_name(id);
    let kept = inspection.source_name(*select.sources.first()?);
    let message = sentence!(
        "this condition drops the rows of {} that have no such match in {}, so the LEFT JOIN acts as an inner one",
        kept,
        name
    );
    let reads_source = |node: &Node| node.slots().any(|slot| slot.source == id);
    let shown: Vec<&Node> = select.items.iter().map(|item| &item.node).filter(|node| reads_source(node)).collect();
    let per_group = !select.group_by.is_empty()
        && !select.group_by.iter().any(reads_source)
        && select.having.is_none()
        && !shown.is_empty()
        && shown.iter().all(|node| node.has_aggregate());
    let counts_rows =
        inspection.tree.nodes_of(source.select).any(|(_, node)| node.is_aggregate() && node.slots().next().is_none());
    let wants_all = inspection.question.says("including|include|even|whether or not|if any|zero|包括|即使|哪怕");
    let expects_matches = !inspection.question.text.is_empty() && !wants_all;
    let description = sentence!("move the condition to ON, which keeps them");
    let finding = match inspection.data().would_change(&edits).known()? {
        false => return None,
        true if per_group && !counts_rows && !expects_matches => inspection
            .warning(first.span, message)
            .with_remedy(Remedy::likely(description, edits.clone()).restructuring()),
        true if wants_all || (!shown.is_empty() && inspection.question.text.is_empty()) => {
            inspection.warning(first.span, message).with_hint(description)
        }
        true if per_group && !counts_rows => {
            inspection.note(first.span, message).with_remedy(Remedy::likely(description, edits.clone()).only_offered())
        }
        true => inspection.note(first.span, message).with_hint(description),
    };
    Some(Violation { evidence: inspection.data().changed_result(&edits), ..finding })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_sources().filter_map(|(id, source)| finding(inspection, id, source)).collect()
}
