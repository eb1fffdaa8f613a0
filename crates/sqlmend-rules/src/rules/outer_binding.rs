use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::SelectId;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Scene;

pub(super) const RULE: Rule = rule! {
    /// A subquery names a column that its own tables lack, and silently gets the outer query's.
    ///
    /// In `id IN (SELECT id FROM visits)`, if visits has no `id`, each row is compared with itself. The fix matches the two
    /// tables by their keys.
    name: "outer-binding", when: Parsed, check: check
};

fn strays(scene: &Scene, inner: SelectId, node: &Node) -> bool {
    let is_bare = node.reference().is_some_and(|found| found.qualifier.is_empty());
    is_bare
        && !scene.tree.select(inner).sources.is_empty()
        && node.slot().is_some_and(|slot| scene.tree.source(slot.source).select < inner)
}

fn blame(scene: &Scene, inner: SelectId, node: &Node) -> Violation {
    let tables: Vec<&str> = scene.tree.select(inner).sources.iter().map(|&source| scene.source_name(source)).collect();
    let message = sentence!(
        "{} is not a column of {}, so it is taken from the outer query, and the subquery tests nothing of its own",
        scene.text(node),
        tables.join(" or ")
    );
    scene.fault(node.span, message)
}

/// In `(SELECT MAX(price) FROM orders)`, where nothing else uses orders, the table that has `price` was meant.
fn own_table(scene: &Scene, inner: SelectId, node: &Node) -> Option<Remedy> {
    let &[only] = &scene.tree.select(inner).sources[..] else { return None };
    let outer = node.slot()?.source;
    let is_unused = scene.tree.nodes_of(inner).filter_map(|(_, other)| other.slot()).all(|slot| slot.source == outer);
    let name = scene.catalog.sql_name(scene.tree.source(outer).table()?);
    let span = scene.tree.source(only).span;
    is_unused.then(|| {
        Remedy::likely(sentence!("read {} for {}", name, scene.quote(span)), [Edit::replace(span, name)])
            .restructuring()
    })
}

fn check(scene: &Scene) -> Vec<Violation> {
    let mut findings = Vec::new();
    for &(_, _, node) in &scene.nodes {
        if let Some((value, inner, item)) =
            scene.subquery_match(node).filter(|(_, inner, item)| strays(scene, *inner, item))
        {
            findings.push(
                blame(scene, inner, item)
                    .with_remedy(value.slot().and_then(|slot| scene.rematch(value, slot, item, inner))),
            );
        } else if !matches!(node.op, Op::Exists(_))
            && let Some(inner) = node.subquery().and_then(|query| scene.tree.only_select(query))
        {
            let aggregated = scene
                .tree
                .select(inner)
                .items
                .iter()
                .flat_map(|item| item.node.walk())
                .filter(|part| part.is_aggregate());
            let arguments = aggregated.flat_map(Node::arguments).filter(|argument| strays(scene, inner, argument));
            findings.extend(
                arguments.map(|argument| blame(scene, inner, argument).with_remedy(own_table(scene, inner, argument))),
            );
        }
    }
    for filter in scene.filters().iter().filter(|filter| strays(scene, filter.select, filter.subject)) {
        let is_own = |slot: sqlmend_sql::tree::Slot| scene.tree.source(slot.source).select == filter.select;
        let correlates = |(_, condition): (_, &Node)| condition.slots().any(is_own) && !condition.slots().all(is_own);
        if !scene.tree.conditions(filter.select).any(correlates) {
            findings.push(blame(scene, filter.select, filter.subject));
        }
    }
    findings
}
