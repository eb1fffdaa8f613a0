use sqlmend_catalog::Value;
use sqlmend_sql::Violation;
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::sentence;

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The whole answer is NULL, which is not the same as 0.
    ///
    /// It warns where rows matched and one NULL term wiped out a sum or difference of others. Otherwise it is a note.
    ///
    /// The warning is probable, since an unknown part may be meant to make the whole unknown. Nothing is changed.
    name: "lone-null", when: Answered, check: check
};

fn finding(inspection: &Inspection) -> Option<Violation> {
    let main = inspection.tree.main()?;
    let [row] = &inspection.rows?.rows[..] else { return None };
    if !row.iter().all(Value::is_null) {
        return None;
    }
    let item = &inspection.tree.select(main).items.first()?.node;
    let is_sum = |node: &&Node| matches!(node.op, Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract));
    let is_null =
        |term: &Node| Some(inspection.data().with_extra_item(main, inspection.text(term)).known()?.first()?.is_null());
    let wiped_out = item.walk_while(|node| !node.is_aggregate()).filter(is_sum).take(4).find_map(|sum| {
        let is_total = |term: &Node| {
            term.bare().calls(&["sum"])
                || term.bare().subquery().is_some_and(|_| inspection.text(term).to_lowercase().contains("sum("))
        };
        match sum.children.iter().map(is_null).collect::<Vec<_>>()[..] {
            [Some(false), Some(true)] if is_total(&sum.children[1]) => Some(&sum.children[1]),
            [Some(true), Some(false)] if is_total(&sum.children[0]) => Some(&sum.children[0]),
            _ => None,
        }
    });
    Some(match wiped_out {
        Some(term) => inspection
            .warning(
                term.span,
                sentence!("this total is NULL because it has no rows, and that makes the whole answer NULL"),
            )
            .with_evidence(sentence!("the other term has a value"))
            .with_hint(sentence!("if no rows means 0, wrap it in COALESCE(…, 0)")),
        None => inspection.note(item.span, sentence!("the answer is NULL, not 0: there was no value to give")),
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    finding(inspection).into_iter().collect()
}
