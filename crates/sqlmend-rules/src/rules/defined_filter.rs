use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The question names a metric or a term, and the query reads its table without its conditions.
    ///
    /// This is a choice: the question says more than the name, and may mean other rows. The query with the definition's
    /// conditions is offered.
    name: "defined-filter", when: Choosing, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let tree = inspection.tree;
    let named =
        inspection.semantics.metrics.iter().filter(|metric| inspection.intent.definitions.contains(&metric.name));
    let mut readings = Vec::new();
    for leaf in named.flat_map(|metric| metric.leaves()) {
        let mut sources =
            tree.all_sources().filter(|(_, source)| source.table().is_some() && source.table() == leaf.table());
        let Some((id, source)) = sources.next() else { continue };
        if inspection.intent.defined.is_some() || source.join.kind.is_outer() {
            continue;
        }
        let mut conditions = Vec::new();
        for (columns, sql) in leaf.own_filters(inspection.catalog, inspection.handle(id)) {
            let is_tested =
                |node: &sqlmend_sql::node::Node| tree.lineage(node).iter().any(|column| columns.contains(column));
            if !tree.conditions(source.select).any(|(_, condition)| is_tested(condition)) {
                conditions.push(sql);
            }
        }
        if !conditions.is_empty() {
            let edits = inspection.editor().add_condition(source.select, &conditions.join(" AND "));
            readings.push(inspection.choice(
                Span::default(),
                sentence!("count only the rows that count for {}", leaf.name),
                edits,
            ));
        }
    }
    readings
}
