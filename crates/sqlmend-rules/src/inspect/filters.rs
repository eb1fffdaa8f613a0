//! Comparisons of a stored column with a literal, wherever they stand.

use sqlmend_catalog::ColumnId;
use sqlmend_sql::comparisons::{Test, tests};
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Comparison, Node};
use sqlmend_sql::tree::Clause;

use super::Inspection;

#[derive(Clone, Copy)]
pub(crate) struct Filter<'a> {
    pub select: SelectId,
    pub clause: Clause,
    pub node: &'a Node,
    /// The side that is not the literal.
    pub subject: &'a Node,
    /// `None` if the subject is an expression.
    pub column: Option<ColumnId>,
    pub test: Test,
    pub literal: &'a Node,
}

impl Filter<'_> {
    pub fn is_ordering(&self) -> bool {
        matches!(self.test, Test::Compare(comparison) if comparison.is_ordering())
    }

    pub fn is_negated(&self) -> bool {
        matches!(self.test, Test::Compare(Comparison::NotEqual) | Test::Like { negated: true })
    }

    pub fn is_like(&self) -> bool {
        matches!(self.test, Test::Like { .. })
    }
}

impl<'a> Inspection<'a> {
    pub fn filters(&self) -> &[Filter<'a>] {
        self.filters.get_or_init(|| {
            let filters = self.nodes.iter().flat_map(|&(select, clause, node)| {
                tests(node).into_iter().filter(|(_, _, other)| other.is_literal()).map(
                    move |(subject, test, literal)| Filter {
                        select,
                        clause,
                        node,
                        subject,
                        column: self.tree.base(subject),
                        test,
                        literal,
                    },
                )
            });
            filters.collect()
        })
    }
}
