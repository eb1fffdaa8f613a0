use sqlmend_sql::ids::SelectId;
use sqlmend_sql::links::entity;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A count may be meant of rows or of different things.
    ///
    /// For `COUNT(x)` the count of different values is offered, and for `COUNT(DISTINCT x)` the count of rows. Where
    /// `COUNT(*)` is over a join and the question counts one of its tables, so is the count of that table's rows. It is always a choice.
    name: "distinct-count", when: Choosing, check: check
};

fn recount(inspection: &Inspection, select: SelectId, count: &Node) -> Option<(String, String)> {
    let is_distinct = count.call()?.distinct;
    match count.arguments() {
        [argument] if !argument.is_literal() && argument.slots().next().is_some() => {
            let text = inspection.text(argument);
            let distinct = if is_distinct { "" } else { "DISTINCT " };
            Some((
                format!("COUNT({distinct}{text})"),
                if argument.slot().is_some() { text } else { "value" }.to_owned(),
            ))
        }
        _ => {
            let sources = &inspection.tree.select(select).sources;
            let is_counted = |table| inspection.question.counts(&entity(inspection.catalog.table(table)));
            let source =
                sources.iter().find(|&&source| inspection.tree.source(source).table().is_some_and(is_counted))?;
            let [key] = &inspection.grain().identity(*source).known()?[..] else { return None };
            (sources.len() > 1).then(|| (format!("COUNT(DISTINCT {key})"), key.clone()))
        }
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let Some(main) = inspection.tree.main() else { return Vec::new() };
    let mut readings = Vec::new();
    // All the counts of one kind change together, so that the two sides of a ratio agree.
    for is_distinct in [false, true] {
        let mut edits = Vec::new();
        let mut counted = None;
        for (_, node) in inspection.tree.nodes_of(main) {
            let is_plain =
                node.call().is_some_and(|call| call.distinct == is_distinct && !call.filtered && !call.windowed);
            if is_plain
                && node.calls(&["count"])
                && let Some((sql, thing)) = recount(inspection, main, node)
            {
                edits.push(Edit::replace(node.span, sql));
                counted = counted.or(Some((node.span, thing)));
            }
        }
        let Some((span, thing)) = counted else { continue };
        let is_edited = |node: &Node| edits.iter().any(|edit| edit.span == node.span);
        let is_left_behind = |node: &Node| {
            node.is_aggregate() && !is_edited(node) && node.call().is_some_and(|call| call.distinct == is_distinct)
        };
        let mut items = inspection.tree.select(main).items.iter();
        if items.any(|item| item.node.walk().any(is_edited) && item.node.walk().any(is_left_behind)) {
            continue;
        }
        if !is_distinct {
            readings.push(inspection.choice(span, sentence!("count each {} once", thing), edits));
        } else if !inspection.question.says("distinct|different|unique|不同|去重") {
            readings.push(inspection.choice(span, sentence!("count {} each time that it occurs", thing), edits));
        }
    }
    readings
}
