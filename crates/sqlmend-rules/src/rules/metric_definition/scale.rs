//! The constant that a measure is multiplied by on its way to the result.

use sqlmend_sql::node::{Arithmetic, Node, Op};

const KEEP_SCALE: [&str; 6] = ["coalesce", "ifnull", "nullif", "round", "abs", "iif"];

fn constant(node: &Node) -> Option<f64> {
    match &node.bare().op {
        Op::Cast { .. } => constant(node.bare().children.first()?),
        _ => node.number(),
    }
}

/// The factor between `top` and the first column that `measure` reads. `None` if it is not a constant.
pub(super) fn scale(top: &Node, measure: &Node) -> Option<f64> {
    let mut node = top;
    let mut factor = 1.0;
    loop {
        let leads_on = |child: &&Node| match node.span != measure.span && node.span.contains(measure.span) {
            true => child.span.contains(measure.span),
            false => child.walk().any(|part| part.reference().is_some()),
        };
        let candidates: Vec<&Node> = match node.op {
            Op::Case { operand } => {
                node.children[usize::from(operand)..].chunks(2).filter_map(<[Node]>::last).collect()
            }
            _ => node.children.iter().collect(),
        };
        let Some(next) = candidates.into_iter().find(leads_on) else {
            return measure.span.contains(node.span).then_some(factor);
        };
        let is_outside = !measure.span.contains(node.span);
        match (&node.op, &node.children[..]) {
            (Op::Arithmetic(Arithmetic::Multiply), [left, right]) => match constant(left).or(constant(right)) {
                Some(number) => factor *= number,
                None if is_outside => return None,
                None => {}
            },
            (Op::Arithmetic(Arithmetic::Divide), [left, right]) if left.span == next.span => match constant(right) {
                Some(number) => factor /= number,
                None if right.walk().any(|part| part.calls(&["count"])) => {}
                None => return None,
            },
            (
                Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract)
                | Op::Parentheses
                | Op::Cast { .. }
                | Op::Case { .. }
                | Op::Negate,
                _,
            ) => {}
            _ if node.is_aggregate() || node.calls(&KEEP_SCALE) => {}
            _ => return None,
        }
        node = next;
    }
}
