use sqlmend_sql::sentence;
use std::collections::BTreeSet;

use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation};

use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// AND binds tighter than OR, so a filter applies to only one of the alternatives.
    ///
    /// In `city = 'A' OR city = 'B' AND paid = 1`, the alternatives test one column and the other filter is on another.
    /// They are put in parentheses, where that changes the result. That is a guess, so a warning stays.
    ///
    /// It is probable, because the query may mean just what it says.
    name: "and-or-precedence", when: Prepared, check: check
};

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let Op::Or = &node.op else { return None };
    let [first, middle @ .., last] = &node.children[..] else { return None };
    let parts = |side: &'_ Node| if side.op == Op::And { side.children.len() } else { 1 };
    let opening = if first.op == Op::And { first.children.last()? } else { first };
    let closing = if last.op == Op::And { last.children.first()? } else { last };
    let columns = |node: &Node| node.slots().collect::<BTreeSet<Slot>>();
    let alternative = columns(opening);
    let same_column = !alternative.is_empty()
        && middle.iter().chain([closing]).all(|other| other.op != Op::And && columns(other) == alternative);
    let outside = |side: &Node, inner: &Node| {
        side.children
            .iter()
            .filter(|part| parts(side) > 1 && part.span != inner.span)
            .flat_map(Node::slots)
            .collect::<BTreeSet<Slot>>()
    };
    let before = outside(first, opening);
    let after = outside(last, closing);
    // `a = 1 AND b = 1 OR b = 2 AND a = 2` spells out two cases, and means what it says.
    let is_lopsided = (parts(first) > 1 || parts(last) > 1)
        && before.is_disjoint(&after)
        && alternative.is_disjoint(&before)
        && alternative.is_disjoint(&after);
    let edits = [Edit::insert(opening.span.start, "("), Edit::insert(closing.span.end, ")")];
    if !same_column
        || !is_lopsided
        || inspection.question.says("or else|否则")
        || matches!(inspection.data().would_change(&edits), Observed::Known(false) | Observed::Pending)
    {
        return None;
    }
    let finding = inspection.warning(
        node.span,
        sentence!("AND binds tighter than OR, so the other conditions apply to only one of these alternatives"),
    );
    Some(Violation {
        evidence: inspection.data().changed_result(&edits),
        ..finding
            .with_remedy(Remedy::likely(sentence!("put the alternatives in parentheses"), edits).doubted(sentence!("parentheses were put around the OR; if the other filter was meant for one alternative only, the first query was right")))
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|(_, _, node)| finding(inspection, node)).collect()
}
