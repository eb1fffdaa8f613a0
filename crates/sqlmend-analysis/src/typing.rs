//! Trino compares text only with text, where other engines read `'2026-03-01'` as a date and `'1'` as a number.

use sqlmend_catalog::{Catalog, Type};

use crate::inspect::filters::{Test, tests};
use crate::node::{Comparison, Node, Op};
use crate::tree::Tree;
use crate::{Edit, Guard, dates, text};

/// Each subject and other side whose types must agree. Unlike `tests`, it has NOT BETWEEN and lists of any length.
pub(crate) fn comparisons(node: &Node) -> Vec<(&Node, Test, &Node)> {
    match (&node.op, &node.children[..]) {
        (Op::Between { negated: true } | Op::InList { .. }, [value, others @ ..]) => {
            let comparison = if matches!(node.op, Op::InList { .. }) { Comparison::Equal } else { Comparison::Less };
            others.iter().map(|other| (value, Test::Compare(comparison), other)).collect()
        }
        _ => tests(node),
    }
}

/// The edit that gives a text its type, if it spells a date that the subject is compared with.
pub(crate) fn typed_date(subject: &Node, test: Test, other: &Node) -> Option<Edit> {
    let Op::Text(text) = &other.bare().op else { return None };
    let spelt = dates::read(text).filter(|_| subject.ty.is_dated() && matches!(test, Test::Compare(_)))?;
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
pub(crate) fn typed_texts(tree: &Tree, catalog: &Catalog) -> Vec<Edit> {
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

impl Guard {
    /// SQL that sqlmend itself has put together, with its dates spelt as this engine needs them.
    pub fn with_typed_dates(&self, sql: String) -> String {
        let Some(query) = self.dialect().needs_typed_literals().then(|| self.admit(&sql).ok()).flatten() else {
            return sql;
        };
        let compared = query.tree.nodes().flat_map(comparisons);
        text::apply(
            &sql,
            &compared.filter_map(|(subject, test, other)| typed_date(subject, test, other)).collect::<Vec<_>>(),
        )
    }
}
