//! Trino compares text only with text, where other engines read `'2026-03-01'` as a date and `'1'` as a number.
//! It also gives a quotient of decimals no more places than they have.

use sqlmend_catalog::{Catalog, Dialect, Type};

use crate::comparisons::{Test, tests};
use crate::node::{Arithmetic, Comparison, Node, Op};
use crate::tree::Tree;
use crate::{Edit, dates};

/// Each subject and other side whose types must agree. Unlike `tests`, it has NOT BETWEEN and lists of any length.
pub fn comparisons(node: &Node) -> Vec<(&Node, Test, &Node)> {
    match (&node.op, &node.children[..]) {
        (Op::Between { negated: true } | Op::InList { .. }, [value, others @ ..]) => {
            let comparison = if matches!(node.op, Op::InList { .. }) { Comparison::Equal } else { Comparison::Less };
            others.iter().map(|other| (value, Test::Compare(comparison), other)).collect()
        }
        _ => tests(node),
    }
}

/// The edit that gives a text its type, if it spells a date that the subject is compared with.
pub fn typed_date(subject: &Node, test: Test, other: &Node) -> Option<Edit> {
    let Op::Text(text) = &other.bare().op else { return None };
    let spelt = dates::read(text)?;
    if !subject.ty.is_dated() || !matches!(test, Test::Compare(_)) {
        return None;
    }
    let [day] = spelt.readings[..] else { return None };
    let time = spelt.time.get(1..).filter(|time| !time.contains('\''));
    let literal = match time {
        Some(time) => format!("TIMESTAMP '{day} {}'", time.replace('Z', " UTC")),
        None if subject.ty == Type::Timestamp => format!("TIMESTAMP '{day}'"),
        None => format!("DATE '{day}'"),
    };
    Some(Edit::replace(other.span, literal))
}

/// Puts a type before each text that is compared with something else, as in `BIGINT '1'`. The text stays in its quotes.
pub fn typed_texts(tree: &Tree, catalog: &Catalog) -> Vec<Edit> {
    let typed = |(subject, _, other): (&Node, Test, &Node)| {
        let name = match subject.ty {
            Type::Integer => "BIGINT",
            Type::Decimal => "DECIMAL",
            Type::Float => "DOUBLE",
            Type::Boolean => "BOOLEAN",
            Type::Date => "DATE",
            Type::Timestamp => "TIMESTAMP",
            _ if catalog.column(tree.base(subject)?).declared_type == "uuid" => "UUID",
            _ => return None,
        };
        matches!(other.bare().op, Op::Text(_)).then(|| Edit::insert(other.bare().span.start, format!("{name} ")))
    };
    tree.nodes().flat_map(comparisons).filter_map(typed).collect()
}

/// Whether a node is a division that the engine rounds to fewer places than its writer can have meant.
pub fn loses_places(dialect: Dialect, node: &Node) -> bool {
    let Op::Arithmetic(Arithmetic::Divide) = &node.op else { return false };
    let [_, divisor] = &node.children[..] else { return false };
    let has_enough = |part: &Node| match &part.op {
        Op::Number(digits) => {
            digits.contains(['e', 'E'])
                || digits.find('.').is_some_and(|at| digits.len() - at >= dialect.fraction().len())
        }
        Op::Arithmetic(Arithmetic::Multiply) => {
            part.children.iter().any(|factor| factor.ty == Type::Decimal && factor.number() == Some(100.0))
        }
        // Whoever wrote these chose the places.
        Op::Cast { .. } => part.ty == Type::Decimal,
        _ => part.calls(&["round"]),
    };
    let is_decimal_literal = |part: &Node| part.ty == Type::Decimal && matches!(part.op, Op::Number(_));
    dialect.facts().rounds_quotients
        && node.ty == Type::Decimal
        && (divisor.ty == Type::Decimal || node.walk().any(is_decimal_literal))
        && !node.walk().any(has_enough)
}

pub fn keeping_fraction(dialect: Dialect, dividend: &Node, divisor: &Node) -> Edit {
    let fraction = dialect.fraction();
    match &divisor.op {
        Op::Number(digits) => {
            let written = digits.find('.').map_or(0, |at| digits.len() - at);
            Edit::insert(divisor.span.end, fraction.get(written..).unwrap_or_default())
        }
        _ => Edit::insert(dividend.span.end, format!(" * 1{fraction}")),
    }
}

/// The edits that spell dates and decimals as an engine with strict types needs them.
pub(crate) fn typed_literals(tree: &Tree, dialect: Dialect) -> Vec<Edit> {
    let compared = tree.nodes().flat_map(comparisons);
    let dates = compared.filter_map(|(subject, test, other)| typed_date(subject, test, other));
    let divisions = tree.nodes().filter(|node| loses_places(dialect, node));
    let fractions = divisions.map(|node| keeping_fraction(dialect, &node.children[0], &node.children[1]));
    dates.chain(fractions).collect()
}
