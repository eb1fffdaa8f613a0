use sqlmend_sql::node::Op;
use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Scene;

pub(super) const RULE: Rule = rule! {
    /// The answer rests on a decision that was made when a file was imported.
    ///
    /// Such as a total row that was left out, or dates that were read day first. A decision about a column is shown only
    /// if the query reads that column. `sqlmend doctor` lists them all.
    name: "imported", when: Answered, check: check
};

fn check(scene: &Scene) -> Vec<Violation> {
    let mut tables: Vec<_> = scene.tree.sources.iter().filter_map(|source| source.table()).collect();
    tables.sort();
    tables.dedup();
    // The notes quote cells, which a policy may withhold.
    tables
        .retain(|&table| !scene.catalog.table(table).import_notes.is_empty() && !scene.guard.access().restricts(table));
    let mut findings = Vec::new();
    for (id, table) in tables.into_iter().map(|id| (id, scene.catalog.table(id))) {
        let is_read = |position: usize| {
            scene.nodes.iter().any(|(_, _, node)| {
                matches!(node.op, Op::Star(..))
                    || scene.tree.base(node).is_some_and(|column| column.table == id && column.position == position)
            })
        };
        let relevant = table.import_notes.iter().filter(|(column, _)| column.is_none_or(is_read));
        findings.extend(relevant.map(|(_, note)| scene.note(Span::default(), sentence!("{}: {}", table.name, note))));
    }
    findings
}
