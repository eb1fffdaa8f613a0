use sqlmend_sql::node::Op;
use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The answer rests on a decision that was made when a file was imported.
    ///
    /// Such as a total row that was left out, or dates that were read day first. A decision about a column is shown only
    /// if the query reads that column. `sqlmend doctor` lists them all.
    name: "imported", when: Answered, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut tables: Vec<_> = inspection.tree.sources.iter().filter_map(|source| source.table()).collect();
    tables.sort();
    tables.dedup();
    // The notes quote cells, which a policy may withhold.
    tables.retain(|&table| {
        !inspection.catalog.table(table).import_notes.is_empty() && !inspection.guard.access().restricts(table)
    });
    let mut findings = Vec::new();
    for (id, table) in tables.into_iter().map(|id| (id, inspection.catalog.table(id))) {
        let is_read = |position: usize| {
            inspection.nodes.iter().any(|(_, _, node)| {
                matches!(node.op, Op::Star(..))
                    || inspection
                        .tree
                        .base(node)
                        .is_some_and(|column| column.table == id && column.position == position)
            })
        };
        let relevant = table.import_notes.iter().filter(|(column, _)| column.is_none_or(is_read));
        findings
            .extend(relevant.map(|(_, note)| inspection.note(Span::default(), sentence!("{}: {}", table.name, note))));
    }
    findings
}
