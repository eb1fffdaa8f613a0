use sqlmend_catalog::Type;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// COUNT is given a condition that is 0 or false where it does not hold, and counts those rows too.
    ///
    /// COUNT passes over NULL alone, so `COUNT(CASE WHEN x THEN 1 ELSE 0 END)` and `COUNT(x > 5)` count every row. The rows where
    /// the condition holds are counted instead.
    ///
    /// This is probable, since the rows that have a value at all may be meant.
    name: "count-of-everything", when: Answered, permits: Counting, check: check
};

fn edit(inspection: &Inspection, argument: &Node, is_distinct: bool) -> Option<Edit> {
    let is_zero = |node: &Node| node.number() == Some(0.0) || node.bare().op == Op::Boolean(false);
    match (&argument.op, &argument.children[..]) {
        (Op::Case { operand }, [.., result, otherwise]) => {
            let has_else = (argument.children.len() - usize::from(*operand)) % 2 == 1;
            (has_else && is_zero(otherwise) && !is_zero(result)).then(|| Edit::replace(otherwise.span, "NULL"))
        }
        (Op::Call(_), [_, _, otherwise]) if argument.calls(&["if", "iif"]) && is_zero(otherwise) => {
            Some(Edit::replace(otherwise.span, "NULL"))
        }
        (
            Op::Compare(_) | Op::And | Op::Like { .. } | Op::InList { .. } | Op::Between { .. } | Op::IsNull { .. },
            _,
        ) if argument.ty == Type::Boolean && !is_distinct => {
            Some(Edit::replace(argument.span, format!("CASE WHEN {} THEN 1 END", inspection.text(argument))))
        }
        _ => None,
    }
}

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    if !node.calls(&["count"]) {
        return None;
    }
    let edit = edit(inspection, node.arguments().first()?.bare(), node.call()?.distinct)?;
    let message = sentence!("{} also counts the rows where its condition does not hold", inspection.quote(node.span));
    inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("count only the rows where it holds"), [edit]),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
