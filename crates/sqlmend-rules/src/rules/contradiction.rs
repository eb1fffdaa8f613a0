use std::cmp::Ordering;
use std::collections::HashMap;

use sqlmend_sql::comparisons::{Test, tests};
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Violation, dates, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Two conditions on one column cannot both hold, so no row passes.
    ///
    /// `year = 2023 AND year = 2024` means either OR or INTERSECT, which only the question can settle, so it is a hint.
    /// The bounds of a BETWEEN that stand the wrong way round are exchanged.
    ///
    /// That no row can pass is proved from the constants alone. What was meant instead is only probable.
    name: "contradiction", when: Prepared, check: check
};

/// Each condition is compared with this many before it on the same column.
const MAX_EARLIER: usize = 16;

type Bound<'a> = (Comparison, &'a Node, &'a Node);

fn order(subject: &Node, a: &Node, b: &Node) -> Option<Ordering> {
    match (a.text(), b.text()) {
        (Some(a), Some(b)) => Some(dates::plain(a)?.cmp(&dates::plain(b)?)),
        _ if subject.ty.is_number() => a.number()?.partial_cmp(&b.number()?),
        _ => None,
    }
}

fn excludes(subject: &Node, (first, a, _): Bound, (second, b, _): Bound) -> bool {
    use Comparison::*;
    let spelt = |node: &Node| {
        node.number()
            .or_else(|| node.text()?.trim().parse().ok())
            .map(|number| number.to_string())
            .or_else(|| Some(node.text()?.trim().to_lowercase()))
    };
    let floor = |test| matches!(test, Equal | Greater | GreaterOrEqual);
    let ceiling = |test| matches!(test, Equal | Less | LessOrEqual);
    let strict = matches!(first, Less | Greater) || matches!(second, Less | Greater);
    match (first, second, order(subject, a, b)) {
        (Equal, Equal, _) => spelt(a) != spelt(b),
        (Equal, NotEqual, _) | (NotEqual, Equal, _) => a.op == b.op && a.children.is_empty(),
        (_, _, Some(Ordering::Greater)) => floor(first) && ceiling(second),
        (_, _, Some(Ordering::Less)) => ceiling(first) && floor(second),
        (_, _, Some(Ordering::Equal)) => {
            strict && ((floor(first) && ceiling(second)) || (ceiling(first) && floor(second)))
        }
        _ => false,
    }
}

fn among<'a>(inspection: &Inspection, conditions: impl Iterator<Item = &'a Node>) -> Option<Violation> {
    let mut bounds: HashMap<Slot, Vec<Bound>> = HashMap::new();
    for condition in
        conditions.map(Node::bare).filter(|condition| matches!(condition.op, Op::Compare(_) | Op::Between { .. }))
    {
        for (subject, test, literal) in tests(condition).into_iter().filter(|(_, _, other)| other.is_literal()) {
            let Test::Compare(comparison) = test else { continue };
            let Some(slot) = subject.slot() else { continue };
            let earlier = bounds.entry(slot).or_default();
            let bound = (comparison, literal, condition);
            let Some(&(_, other, rival)) = earlier.iter().take(MAX_EARLIER).find(|&&old| excludes(subject, old, bound))
            else {
                earlier.push(bound);
                continue;
            };
            return Some(if rival.span == condition.span {
                let edits = [
                    Edit::replace(other.span, inspection.text(literal)),
                    Edit::replace(literal.span, inspection.text(other)),
                ];
                inspection
                    .warning(condition.span, sentence!("BETWEEN needs its lower bound first, so no row passes"))
                    .with_remedy(Remedy::likely(sentence!("exchange the bounds"), edits))
            } else {
                let message = sentence!(
                    "no row can have both {} and {}",
                    inspection.quote(rival.span),
                    inspection.quote(condition.span)
                );
                inspection.warning(rival.span.to(condition.span), message).with_hint(sentence!(
                    "for rows with either, use OR; for things that have rows of both kinds, use INTERSECT"
                ))
            });
        }
    }
    None
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let required = inspection.tree.all_selects().filter_map(|(id, _)| {
        among(
            inspection,
            inspection.tree.conditions(id).filter(|(clause, _)| *clause == Clause::Where).map(|(_, node)| node),
        )
    });
    let chains = inspection
        .nodes
        .iter()
        .filter(|(_, _, node)| node.op == Op::And)
        .filter_map(|(_, _, node)| among(inspection, node.children.iter()));
    let mut findings: Vec<Violation> = required.chain(chains).collect();
    findings.sort_by_key(|finding| finding.span);
    findings
}
