use sqlmend_catalog::Type;
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The hours, minutes or seconds of a length of time are taken without its larger parts.
    ///
    /// `EXTRACT(HOUR FROM ended - began)` is 2 for three days and two hours. The whole length in that unit is put in.
    ///
    /// This is probable, since the one part may be meant. A query that takes several parts is left alone.
    name: "interval-part", when: Answered, check: check
};

const SECONDS: [(&str, u32); 3] = [("hour", 3_600), ("minute", 60), ("second", 1)];

/// The part's name, and the difference of two moments that it is taken from.
fn part_of_difference(node: &Node) -> Option<(String, &Node)> {
    let (part, length) = match (&node.op, &node.children[..]) {
        (Op::Extract(part), [length]) => (part.clone(), length),
        (Op::Call(_), [part, length]) if node.calls(&["date_part"]) => (part.text()?.to_lowercase(), length),
        _ => return None,
    };
    let subtracts = length.bare().op == Op::Arithmetic(Arithmetic::Subtract) || length.bare().calls(&["age"]);
    (subtracts && length.bare().children.iter().all(|moment| moment.ty == Type::Timestamp)).then_some((part, length))
}

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let (part, length) = part_of_difference(node)?;
    let (_, seconds) = SECONDS.into_iter().find(|(name, _)| *name == part.trim_end_matches('s'))?;
    if inspection.tree.nodes().filter_map(part_of_difference).any(|(other, _)| other != part) {
        return None;
    }
    let whole = format!("(EXTRACT(EPOCH FROM {}) / {seconds})", inspection.text(length));
    // Leaving out the smaller parts only rounds, which may be meant.
    inspection.data().other_rows(&[Edit::replace(node.span, format!("TRUNC{whole}"))])?;
    let message = sentence!("{} leaves out the larger parts of the length of time", inspection.quote(node.span));
    inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("take the whole length"), [Edit::replace(node.span, whole)]),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
