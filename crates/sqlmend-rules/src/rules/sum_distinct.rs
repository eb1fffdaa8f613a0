use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// `SUM(DISTINCT x)` or `AVG(DISTINCT x)` takes equal values of different rows only once.
    ///
    /// It is often written to undo a join's repeats, and then two orders of the same amount count as one. A probe finds such rows.
    ///
    /// This is probable, since the different values may be meant. A question that says so is left alone.
    name: "sum-distinct", when: Answered, permits: Nesting, check: check
};

fn finding(inspection: &Inspection, select: SelectId, node: &Node) -> Option<Violation> {
    if !(node.is_aggregate() && node.calls(&["sum", "avg", "total"]) && node.call()?.distinct)
        || inspection.question.says("distinct|different|unique|不同|去重")
    {
        return None;
    }
    let argument = node.arguments().first()?;
    let source = argument.slots().next()?.source;
    let [key] = &inspection.grain().identity(source).known()?[..] else { return None };
    let value = inspection.editor().operand(argument);
    let item = format!("COUNT(DISTINCT CASE WHEN {value} <> 0 THEN {key} END) - COUNT(DISTINCT NULLIF({value}, 0))");
    let lost: f64 =
        inspection.data().with_extra_item(select, &item).known()?.iter().filter_map(|count| count.as_f64()).sum();
    if lost <= 0.0 {
        return None;
    }
    let name = inspection.source_name(source);
    let message = sentence!("{} takes rows of {} that have the same value as one", inspection.quote(node.span), name);
    let finding = inspection.warning(node.span, message).with_evidence(sentence!("rows that are lost: {}", lost));
    Some(
        finding
            .with_hint(sentence!("leave out DISTINCT, and aggregate the other table in a subquery before joining it")),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(select, _, node)| finding(inspection, select, node)).collect()
}
