use sqlmend_sql::node::Op;
use sqlmend_sql::{RuleId, Severity, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The answer rests on a decision that was made when a file was imported.
    ///
    /// Such as a total row that was left out, or dates that were read day first. A decision about a column is shown only
    /// if the query reads that column. It is a warning where a person could not have been sure either. No other
    /// query can mend that, so no repair is tried. `sqlmend doctor` lists them all.
    name: RuleId::IMPORTED.name(), when: Answered, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut tables: Vec<_> = inspection.tree.sources.iter().filter_map(|source| source.table()).collect();
    tables.sort();
    tables.dedup();
    tables.retain(|&table| !inspection.catalog.table(table).import_notes.is_empty());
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
        for note in table.import_notes.iter().filter(|note| note.column.is_none_or(is_read)) {
            let severity = if note.is_doubt { Severity::Warning } else { Severity::Note };
            let text = match inspection.guard.access().restricts(id) {
                // The notes quote cells, which a policy may withhold.
                true if note.is_doubt => {
                    sentence!("its file could not be read with certainty; `sqlmend doctor` says why")
                }
                true => continue,
                false => note.text.clone(),
            };
            findings.push(inspection.finding(severity, Span::default(), sentence!("{}: {}", table.name, text)));
        }
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}
