use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A window function covers other rows than it seems to.
    ///
    /// With ORDER BY and no frame, a window ends at the current row, so LAST_VALUE gives that row's own value. With no ORDER BY
    /// it covers all rows, so a running total that the question asks for is the same grand total throughout.
    ///
    /// Both are probable: the last of several tied rows may be meant, and so may the grand total.
    name: "window-frame", when: Answered, check: check
};

const RUNNING: &str = "cumulative|running total|running sum|running balance|累计|累积";

fn last_value(inspection: &Inspection, node: &Node) -> Option<Violation> {
    // With IGNORE NULLS, it carries the last known value forward.
    if !node.calls(&["last_value"])
        || node.call()?.skips_nulls
        || node.window()?.has_frame
        || node.window_order().is_empty()
    {
        return None;
    }
    let edit = Edit::insert(node.span.end - 1, " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING");
    let message =
        sentence!("with no frame, the window ends at the current row, so LAST_VALUE gives that row's own value");
    inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("let the window reach its last row"), [edit]),
    )
}

fn running_total(inspection: &Inspection, select: SelectId, node: &Node) -> Option<Violation> {
    if !node.calls(&["sum"]) || node.window()?.has_frame || !inspection.question.says(RUNNING) {
        return None;
    }
    let is_ordered = |other: &Node| {
        other
            .call()
            .is_some_and(|call| call.windowed && call.window.as_ref().is_none_or(|window| !window.order.is_empty()))
    };
    if inspection.tree.nodes().any(is_ordered) || inspection.is_part_of_ratio(node) {
        return None;
    }
    let entry = inspection.tree.select(select);
    let key = inspection.tree.unaliased(entry.order_by.first().map(|order| &order.node).or(entry.group_by.first())?);
    let edit = Edit::insert(node.span.end - 1, format!(" ORDER BY {}", inspection.text(key)));
    let message =
        sentence!("with no ORDER BY in its window, this is the grand total on every row, and no running total");
    let remedy =
        Remedy::likely(sentence!("add up in the order of {}", inspection.quote(key.span)), [edit]).only_offered();
    inspection.warning_if_it_matters(node.span, message, remedy)
}

fn finding(inspection: &Inspection, select: SelectId, node: &Node) -> Option<Violation> {
    last_value(inspection, node).or_else(|| running_total(inspection, select, node))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(select, _, node)| finding(inspection, select, node)).collect()
}
