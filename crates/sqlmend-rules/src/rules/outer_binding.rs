use sqlmend_sql::Sentence;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A subquery names a column that its own tables lack, and silently gets the outer query's.
    ///
    /// In `id IN (SELECT id FROM visits)`, if visits has no `id`, each row is compared with itself. The fix matches the two
    /// tables by their keys.
    ///
    /// It is probable, because a subquery may mean the outer query's column.
    name: "outer-binding", when: Parsed, check: check
};

fn strays(inspection: &Inspection, inner: SelectId, node: &Node) -> bool {
    let is_bare = node.reference().is_some_and(|found| found.qualifier.is_empty());
    is_bare
        && !inspection.tree.select(inner).sources.is_empty()
        && node.slot().is_some_and(|slot| inspection.tree.source(slot.source).select < inner)
}

fn blame(inspection: &Inspection, inner: SelectId, node: &Node) -> Violation {
    let tables: Vec<&str> =
        inspection.tree.select(inner).sources.iter().map(|&source| inspection.source_name(source)).collect();
    let message = sentence!(
        "{} is not a column of {}, so it is taken from the outer query, and the subquery tests nothing of its own",
        inspection.text(node),
        Sentence::joined(tables.into_iter().map(Sentence::verbatim), sentence!(" or "))
    );
    inspection.fault(node.span, message)
}

/// In `(SELECT MAX(price) FROM orders)`, where nothing else uses orders, the table that has `price` was meant.
fn own_table(inspection: &Inspection, inner: SelectId, node: &Node) -> Option<Remedy> {
    let &[only] = &inspection.tree.select(inner).sources[..] else { return None };
    let outer = node.slot()?.source;
    let is_unused =
        inspection.tree.nodes_of(inner).filter_map(|(_, other)| other.slot()).all(|slot| slot.source == outer);
    let name = inspection.catalog.sql_name(inspection.tree.source(outer).table()?);
    let span = inspection.tree.source(only).span;
    is_unused.then(|| {
        Remedy::likely(sentence!("read {} for {}", name, inspection.quote(span)), [Edit::replace(span, name)])
            .restructuring()
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for &(_, _, node) in &inspection.nodes {
        if let Some((value, inner, item)) =
            inspection.joins().subquery_match(node).filter(|(_, inner, item)| strays(inspection, *inner, item))
        {
            findings.push(
                blame(inspection, inner, item)
                    .with_remedy(value.slot().and_then(|slot| inspection.joins().rematch(value, slot, item, inner))),
            );
        } else if !matches!(node.op, Op::Exists(_))
            && let Some(inner) = node.subquery().and_then(|query| inspection.tree.only_select(query))
        {
            let aggregated = inspection
                .tree
                .select(inner)
                .items
                .iter()
                .flat_map(|item| item.node.walk())
                .filter(|part| part.is_aggregate());
            let arguments = aggregated.flat_map(Node::arguments).filter(|argument| strays(inspection, inner, argument));
            findings.extend(arguments.map(|argument| {
                blame(inspection, inner, argument).with_remedy(own_table(inspection, inner, argument))
            }));
        }
    }
    for filter in inspection.filters().iter().filter(|filter| strays(inspection, filter.select, filter.subject)) {
        let is_own = |slot: sqlmend_sql::ids::Slot| inspection.tree.source(slot.source).select == filter.select;
        let correlates = |(_, condition): (_, &Node)| condition.slots().any(is_own) && !condition.slots().all(is_own);
        if !inspection.tree.conditions(filter.select).any(correlates) {
            findings.push(blame(inspection, filter.select, filter.subject));
        }
    }
    findings
}
