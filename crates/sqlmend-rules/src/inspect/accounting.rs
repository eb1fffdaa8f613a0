//! Accounts for a question's values by the query's own literals, so that no index is needed.

use std::collections::BTreeSet;

use sqlmend_catalog::ColumnId;
use sqlmend_sql::{Definition, WordRole, Wording};

use super::borrowing::Defined;

fn add_filtered_columns(definition: &Definition, columns: &mut BTreeSet<ColumnId>) {
    for form in &definition.forms {
        columns.extend(form.filtered_columns());
    }
    for part in &definition.parts {
        add_filtered_columns(part, columns);
    }
}

impl Defined<'_, '_> {
    /// A query that has a row for each value of a column has chosen not to filter on it.
    pub fn groups_by_any(self, columns: &BTreeSet<ColumnId>) -> bool {
        let mut keys = self.inspection.tree.all_selects().flat_map(|(_, select)| &select.group_by);
        keys.any(|key| !self.inspection.tree.lineage(key).is_disjoint(columns))
    }

    /// "In Beijing" narrows a metric. "Of cancelled orders" changes it, if its definition filters on the status.
    pub fn wording(self) -> Wording {
        let mut wording = self.inspection.intent.wording.clone();
        let mut defining_columns = BTreeSet::new();
        for definition in &self.inspection.intent.definitions {
            add_filtered_columns(definition, &mut defining_columns);
        }
        for (subject, _, other) in self.inspection.tree.nodes().flat_map(sqlmend_sql::comparisons::tests) {
            let columns = self.inspection.tree.lineage(subject);
            if other.is_literal() && columns.is_disjoint(&defining_columns) {
                wording.mark(other.text().unwrap_or(self.inspection.text(other)), WordRole::Value);
            }
        }
        if let Some(limit) = self.inspection.tree.queries.first().and_then(|query| query.limit) {
            wording.mark(&limit.to_string(), WordRole::Value);
        }
        wording
    }
}
