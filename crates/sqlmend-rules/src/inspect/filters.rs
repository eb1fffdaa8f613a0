//! Comparisons of a stored column with a literal, wherever they stand.

use sqlmend_catalog::ColumnId;

use super::Scene;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::tree::{Clause, SelectId};

/// Probing more would outlast any budget, and lists this long come from programs, not from guesses.
const MAX_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    /// With the column on the left. IN is `Equal`, and BETWEEN gives two.
    Compare(Comparison),
    Like {
        negated: bool,
    },
}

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

/// The subject, test and other side of each comparison that a node makes.
pub(crate) fn tests(node: &Node) -> Vec<(&Node, Test, &Node)> {
    let equality = |negated: bool| Test::Compare(if negated { Comparison::NotEqual } else { Comparison::Equal });
    match (&node.op, &node.children[..]) {
        (Op::Compare(comparison), [left, right]) if left.is_literal() => {
            vec![(right, Test::Compare(comparison.flipped()), left)]
        }
        (Op::Compare(comparison), [left, right]) => vec![(left, Test::Compare(*comparison), right)],
        (Op::Between { negated: false }, [value, low, high]) => {
            vec![
                (value, Test::Compare(Comparison::GreaterOrEqual), low),
                (value, Test::Compare(Comparison::LessOrEqual), high),
            ]
        }
        (Op::InList { negated }, [value, list @ ..]) if list.len() <= MAX_LISTED => {
            list.iter().map(|item| (value, equality(*negated), item)).collect()
        }
        (Op::Like { negated, .. }, [value, pattern]) => vec![(value, Test::Like { negated: *negated }, pattern)],
        (Op::Case { operand: true }, [value, rest @ ..]) => {
            rest.chunks_exact(2).map(|when| (value, equality(false), &when[0])).collect()
        }
        _ => Vec::new(),
    }
}

impl<'a> Scene<'a> {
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
