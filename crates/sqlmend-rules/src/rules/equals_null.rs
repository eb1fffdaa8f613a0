use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A value is compared with NULL by `=` or `<>`, which is never true.
    ///
    /// The fix is `IS NULL` or `IS NOT NULL`.
    ///
    /// It is proved: the comparison holds for no row, whatever was meant.
    name: "equals-null", when: Prepared, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let finding = |node: &Node| {
        let Op::Compare(comparison) = &node.op else { return None };
        let [left, right] = &node.children[..] else { return None };
        let value = [(left, right), (right, left)].into_iter().find(|(_, other)| other.op == Op::Null)?.0;
        let test = match comparison {
            Comparison::Equal => "IS NULL",
            Comparison::NotEqual => "IS NOT NULL",
            _ => return None,
        };
        let fix = Remedy::certain(
            sentence!("use {}", test),
            [Edit::replace(node.span, format!("{} {test}", inspection.text(value)))],
        );
        Some(
            inspection
                .warning(node.span, sentence!("{} is never true, whatever the rows hold", inspection.quote(node.span)))
                .with_remedy(fix),
        )
    };
    inspection.nodes.iter().filter_map(|(_, _, node)| finding(node)).collect()
}
