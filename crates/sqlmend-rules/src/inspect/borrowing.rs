//! Carries an expression over from the query before a follow-up.

use std::collections::BTreeSet;

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::Admitted;
use sqlmend_sql::ids::{SelectId, SourceId};
use sqlmend_sql::node::{Node, Op};

use super::Inspection;

/// How a query stands to an earlier one.
#[derive(Clone, Copy)]
pub(crate) struct Borrower<'s, 'a> {
    pub(super) inspection: &'s Inspection<'a>,
}

impl<'a> Inspection<'a> {
    pub fn borrower(&self) -> Borrower<'_, 'a> {
        Borrower { inspection: self }
    }
}

impl<'s> Borrower<'s, '_> {
    /// A query that has a row for each value of a column has chosen not to filter on it.
    pub fn groups_by_any(self, columns: &BTreeSet<ColumnId>) -> bool {
        let mut keys = self.inspection.tree.all_selects().flat_map(|(_, select)| &select.group_by);
        keys.any(|key| !self.inspection.tree.lineage(key).is_disjoint(columns))
    }

    /// The one entry of a FROM clause that reads this table.
    pub fn only_source(self, select: SelectId, table: TableId) -> Option<SourceId> {
        let mut sources = self
            .inspection
            .tree
            .select(select)
            .sources
            .iter()
            .filter(|&&id| self.inspection.tree.source(id).table() == Some(table));
        let first = sources.next().copied();
        if sources.next().is_none() { first } else { None }
    }

    /// The other query's expression as this SELECT would spell it, if it reads the same tables.
    pub fn borrowed(self, select: SelectId, other: &Admitted, node: &Node) -> Option<String> {
        let handle = |table| self.only_source(select, table).map(|source| self.inspection.handle(source).to_owned());
        let node = node.bare();
        let text = other.requalified(self.inspection.catalog, node, &handle)?;
        Some(if node.op == Op::Or { format!("({text})") } else { text })
    }

    /// The conditions anywhere in this query that test one of the columns that the other query's condition tests.
    pub fn rival_conditions(self, other: &Admitted, condition: &Node) -> Vec<&'s Node> {
        let columns = other.tree.lineage(condition);
        let is_test = |node: &Node| {
            node.equated_slots().is_none()
                && matches!(
                    node.op,
                    Op::Compare(_)
                        | Op::InList { .. }
                        | Op::InQuery { .. }
                        | Op::Between { .. }
                        | Op::Like { .. }
                        | Op::IsNull { .. }
                )
        };
        let nodes = self.inspection.nodes.iter().map(|&(_, _, node)| node);
        nodes.filter(|node| is_test(node) && !self.inspection.tree.lineage(node).is_disjoint(&columns)).collect()
    }

    pub fn has_condition(self, other: &Admitted, condition: &Node) -> bool {
        let wanted = other.tree.canonical(condition);
        let same_size = |node: &Node| node.children.len() == condition.bare().children.len();
        self.inspection
            .nodes
            .iter()
            .any(|(_, _, node)| same_size(node) && self.inspection.tree.canonical(node) == wanted)
    }
}
