//! The comparisons that a node makes, however they are written.

use crate::node::{Comparison, Node, Op};

/// Probing more would outlast any budget, and lists this long come from programs, not from guesses.
const MAX_LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Test {
    /// With the column on the left. IN is `Equal`, and BETWEEN gives two.
    Compare(Comparison),
    Like {
        negated: bool,
    },
}

/// The subject, test and other side of each comparison that a node makes.
pub fn tests(node: &Node) -> Vec<(&Node, Test, &Node)> {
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
