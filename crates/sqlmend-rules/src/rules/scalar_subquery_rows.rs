use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A subquery that stands for one value gives several.
    ///
    /// SQLite silently takes the first, and other engines fail. `= (…)` becomes `IN (…)`. On SQLite it is a note where
    /// that changes nothing, or where the value is only a bound, as in `> (…)`.
    ///
    /// This is probable: a query may rely on SQLite's first row, but seldom does without an ORDER BY.
    name: "scalar-subquery-rows", when: Prepared, check: check
};

fn finding(inspection: &Inspection, parent: Option<&Node>, node: &Node) -> Option<Violation> {
    let Op::Subquery(query) = node.op else { return None };
    let entry = &inspection.tree.queries[query.0];
    let &first = entry.arms.first()?;
    let is_pinned =
        || inspection.grain().fixed_by(first, &[], []).sources.len() == inspection.tree.select(first).sources.len();
    if entry.limit == Some(1)
        || entry.outputs.len() != 1
        || (!entry.compound && (inspection.grain().gives_one_row(first) || is_pinned()))
    {
        return None;
    }
    let failed = inspection.error.is_some_and(|error| matches!(error.code.as_deref(), Some("21000" | "1242")));
    // Whoever sorts it means its first row.
    let is_sorted = !entry.compound && !entry.limited && !inspection.tree.select(first).order_by.is_empty();
    if !failed && (is_sorted || !inspection.dialect.facts().takes_first_row_of_scalar_subquery) {
        return None;
    }
    let values = inspection
        .data()
        .probe_part(first, &format!("SELECT DISTINCT * FROM {} AS several LIMIT 4", inspection.text(node)))
        .known();
    let values: Vec<_> = values.into_iter().flat_map(|rows| rows.column(0)).collect();
    let fix = match parent.and_then(Node::comparison).filter(|(_, _, right)| right.span == node.span) {
        _ if is_sorted => Remedy::likely(
            sentence!("take its first row"),
            [Edit::insert(inspection.tree.select(first).spans.whole.end, " LIMIT 1")],
        ),
        Some((left, Comparison::Equal, _)) => Remedy::likely(
            sentence!("match any of its values"),
            [Edit::replace(inspection.editor().between(left, node), " IN ")],
        ),
        Some((left, Comparison::NotEqual, _)) => Remedy::likely(
            sentence!("match none of its values"),
            [Edit::replace(inspection.editor().between(left, node), " NOT IN ")],
        ),
        _ => Remedy::hint(sentence!("reduce it to one value with an aggregate, or match it to the outer row")),
    };
    let is_bound = parent.and_then(Node::comparison).is_some_and(|(_, comparison, _)| comparison.is_ordering());
    let is_harmless = || {
        is_bound || (values.len() > 1 && !fix.edits.is_empty() && inspection.data().would_change(&fix.edits).is_false())
    };
    let takes_first = sentence!("this subquery gives several values, and only the first is used");
    let finding = match failed {
        true => inspection.error(node.span, sentence!("this subquery must give one row, but gives several")),
        false if is_harmless() => inspection.note(node.span, takes_first),
        false => inspection.warning(node.span, takes_first),
    };
    let evidence = (!values.is_empty()).then(|| sentence!("it gives {}", inspection.data().examples(&values, 3)));
    (failed || values.len() > 1).then(|| Violation { evidence, ..finding.with_remedy(fix) })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    // Under ANY, ALL and ARRAY, several rows are expected.
    let parents = inspection
        .nodes
        .iter()
        .filter(|(_, _, node)| node.op != Op::Other && !node.calls(&["array", "any", "all", "some"]));
    let operands = parents
        .flat_map(|(_, _, parent)| parent.children.iter().filter_map(|child| finding(inspection, Some(parent), child)));
    let items = inspection
        .tree
        .selects
        .iter()
        .flat_map(|select| &select.items)
        .filter_map(|item| finding(inspection, None, &item.node));
    operands.chain(items).collect()
}
