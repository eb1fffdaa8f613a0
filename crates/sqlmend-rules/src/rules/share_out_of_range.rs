use sqlmend_sql::node::Node;
use sqlmend_sql::node::{Arithmetic, Op};
use sqlmend_sql::spelling::stems;
use sqlmend_sql::tree::Item;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A share of a whole is below 0% or above 100%.
    ///
    /// It warns where the column or the question calls the figure a share or a percentage of something. For a rate or a
    /// ratio, which can pass 100%, it is a note. Growth and change are left alone.
    ///
    /// The warning is probable, since negative parts can push a true share out of range. Nothing is changed.
    name: "share-out-of-range", when: Answered, check: check
};

const CHANGES: &str = "growth|change|increase|decrease|rise|drop|more|less|higher|lower|difference|diff|yoy|mom|margin|return|target|quota|budget|增长|同比|环比|变化|完成";

/// A figure as a share of one other row's, such as last year's, may well pass 100%.
fn is_total(inspection: &Inspection, whole: &Node) -> bool {
    let adds_up = |node: &Node| node.calls(&["count", "sum", "total"]);
    let mut subqueries = whole.walk().filter_map(|part| inspection.tree.only_select(part.subquery()?));
    let picks_a_row = subqueries.any(|select| !inspection.tree.nodes_of(select).any(|(_, node)| adds_up(node)));
    !picks_a_row && !whole.walk().any(|part| part.calls(&["lag", "lead", "first_value", "last_value"]))
}

fn finding(inspection: &Inspection, index: usize, item: &Item) -> Option<Violation> {
    let ratio = item
        .node
        .walk()
        .find(|part| part.op == Op::Arithmetic(Arithmetic::Divide) && part.children[1].number().is_none())?;
    if !is_total(inspection, &ratio.children[1]) {
        return None;
    }
    let name = item.alias.as_deref().unwrap_or_default();
    let words = stems(name);
    let is_named = |list: &str| {
        list.split('|').any(|word| words.iter().any(|own| own == word) || (!word.is_ascii() && name.contains(word)))
    };
    let is_share = is_named("share|percent|percentage|pct|proportion|fraction|占比|比例")
        || inspection.question.says("percentage of|percent of|share of|proportion of|fraction of|占比");
    if !(is_share || is_named("rate|ratio|率")) || is_named(CHANGES) || inspection.question.says(CHANGES) {
        return None;
    }
    let whole = if item.node.walk().any(|part| part.number() == Some(100.0)) { 100.0 } else { 1.0 };
    let outside = inspection
        .rows?
        .column(index)
        .filter_map(|value| value.as_f64())
        .find(|share| !(0.0..=whole * (1.0 + 1e-9)).contains(share))?;
    let message = sentence!(
        "a share lies between 0 and {}, but this does not, so its part and its whole count different things",
        whole
    );
    Some(
        if is_share { inspection.warning(item.node.span, message) } else { inspection.note(item.node.span, message) }
            .with_evidence(sentence!("it is {}", outside)),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.shown_items().filter_map(|(index, item)| finding(inspection, index, item)).collect()
}
