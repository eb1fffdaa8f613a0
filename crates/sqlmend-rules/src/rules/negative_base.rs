use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A change is divided by an earlier value that is below zero, so a rise shows as a fall.
    ///
    /// From -100 to 60, `(new - old) / old` is -160%. The change over the size of the earlier value is offered.
    ///
    /// This is probable, since some businesses show such a figure as it comes.
    name: "negative-base", when: Answered, check: check
};

/// Without what only guards against 0, or changes the type or the scale.
fn plain(node: &Node) -> &Node {
    let node = node.bare();
    match (&node.op, &node.children[..]) {
        (Op::Call(_), [value, _]) if node.calls(&["nullif"]) => plain(value),
        (Op::Cast { .. }, [value]) => plain(value),
        (Op::Arithmetic(Arithmetic::Multiply), [factor, value] | [value, factor]) if factor.number().is_some() => {
            plain(value)
        }
        _ => node,
    }
}

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let (Op::Arithmetic(Arithmetic::Divide), [change, base]) = (&node.op, &node.children[..]) else { return None };
    let change = plain(change);
    if change.op != Op::Arithmetic(Arithmetic::Subtract)
        || !plain(change.children.last()?).same_as(plain(base), inspection.sql)
    {
        return None;
    }
    let edit = Edit::replace(base.span, format!("ABS({})", inspection.text(base)));
    let message =
        sentence!("where {} is below zero, this change has the wrong sign", inspection.quote(plain(base).span));
    let remedy = Remedy::likely(sentence!("divide by the size of the earlier value"), [edit]).only_offered();
    inspection.warning_if_it_matters(node.span, message, remedy)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
