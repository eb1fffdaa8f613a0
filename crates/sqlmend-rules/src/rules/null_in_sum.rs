use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Inside a SUM, a NULL that is added or subtracted takes its whole row out of the total.
    ///
    /// `SUM(pay + bonus)` loses the pay of everyone with no bonus. The sum that reads such a NULL as 0 is offered.
    ///
    /// This is probable for an addition. A difference may be meant only of rows that have both parts, so that is a choice.
    name: "null-in-sum", when: Answered, check: check
};

/// Each term, with whether it is subtracted.
fn terms(node: &Node) -> Vec<(&Node, bool)> {
    match (&node.bare().op, &node.bare().children[..]) {
        (Op::Arithmetic(sign @ (Arithmetic::Add | Arithmetic::Subtract)), [left, right]) => {
            let mut all = terms(left);
            all.push((right, *sign == Arithmetic::Subtract));
            all
        }
        _ => vec![(node, false)],
    }
}

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    if !node.is_aggregate() || !node.calls(&["sum", "total"]) {
        return None;
    }
    let mut terms = terms(node.arguments().first()?);
    terms.retain(|(term, _)| !term.is_literal());
    let is_difference = terms.iter().any(|(_, is_subtracted)| *is_subtracted);
    let mut edits = Vec::new();
    for (term, _) in terms.iter().skip(usize::from(is_difference)) {
        let is_stored_number = term.slot().is_some() && term.ty.is_number();
        if is_stored_number && terms.len() > 1 {
            edits.push(Edit::replace(term.span, format!("COALESCE({}, 0)", inspection.text(term))));
        }
    }
    edits.first()?;
    let message = sentence!("{} leaves out each row in which one of its parts is NULL", inspection.quote(node.span));
    let remedy = Remedy::likely(sentence!("read a missing part as 0"), edits).only_offered();
    Some(inspection.warning_if_it_matters(node.span, message, remedy)?.into_choice_if(is_difference))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
