use sqlmend_sql::node::Node;
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A figure for each group may be meant for the groups with no rows too.
    ///
    /// Where two tables are joined and the second is counted or summed for each row of the first, the list with every row
    /// of the first is offered. It is always a choice.
    name: "empty-groups", when: Choosing, check: check
};

fn reading(inspection: &Inspection) -> Option<Violation> {
    let main = inspection.tree.main()?;
    let select = inspection.tree.select(main);
    let [first, second] = select.sources[..] else { return None };
    let joined = inspection.tree.source(second);
    let (left, right) = joined.join.on.as_ref()?.equated_slots()?;
    let reads_second = |node: &Node| node.slots().any(|slot| slot.source == second);
    let lists_first =
        !select.group_by.is_empty() && !select.group_by.iter().any(|key| reads_second(inspection.tree.unaliased(key)));
    let is_whole_list = select.having.is_none() && !select.picks_rows() && !select.filter.iter().any(reads_second);
    let shows_figure = select.items.iter().any(|item| item.node.has_aggregate());
    if joined.join.kind != JoinKind::Inner || !lists_first || !is_whole_list || !shows_figure {
        return None;
    }
    let tokens = inspection.tokens();
    let join = tokens.at(joined.span.start).checked_sub(1)?;
    let start = if tokens.follows(join, "inner") { join - 1 } else { join };
    let mut edits = vec![Edit::replace(tokens.span_between(start, join), "LEFT JOIN")];
    let key = inspection.spelt(if left.source == second { left } else { right });
    for (_, node) in inspection.tree.nodes_of(main) {
        if !node.is_aggregate() {
            continue;
        }
        if node.call()?.filtered {
            return None;
        }
        if matches!(node.arguments(), [value] if value.slot().is_some_and(|slot| slot.source == second)) {
            continue;
        }
        // Any other aggregate would take in the rows that found no match.
        if !node.calls(&["count"]) || node.slots().next().is_some() {
            return None;
        }
        edits.push(Edit::replace(node.span, format!("COUNT({key})")));
    }
    let label =
        sentence!("also list the {} that have no {}", inspection.source_name(first), inspection.source_name(second));
    tokens.is(join, "join").then(|| inspection.choice(joined.span, label, edits))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    Vec::from_iter(reading(inspection))
}
