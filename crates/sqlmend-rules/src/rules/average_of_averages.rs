use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Remedy, Violation, sentence, stems};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Averages of groups are averaged, so a small group weighs as much as a large one.
    ///
    /// The average of the rows themselves is offered.
    ///
    /// This is probable where the question does not speak of the groups. Where it does, or there is none, it is a choice.
    name: "average-of-averages", when: Answered, permits: Nesting, check: check
};

const ABOUT_GROUPS: &str =
    "per|each|every|daily|weekly|monthly|yearly|averages|average of the average|每|各|日均|月均|人均";

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    if !node.is_aggregate() || !node.calls(&["avg"]) {
        return None;
    }
    let argument = node.arguments().first()?;
    let slot = argument.slot()?;
    let (inner, average) = inspection.behind(slot)?;
    if !average.is_aggregate() || !average.calls(&["avg"]) || average.call()?.filtered {
        return None;
    }
    let select = inspection.tree.select(inner);
    let weight = format!("{}.rows_averaged", inspection.handle(slot.source));
    let edits = [
        Edit::insert(
            select.spans.items.end,
            format!(", COUNT({}) AS rows_averaged", inspection.text(average.arguments().first()?)),
        ),
        Edit::replace(node.span, format!("(SUM({} * {weight}) / SUM({weight}))", inspection.text(argument))),
    ];
    let question = &inspection.question;
    let key_names =
        select.group_by.iter().flat_map(|key| inspection.tree.unaliased(key).walk()).filter_map(Node::reference);
    let names_groups = key_names.flat_map(|key| stems(&key.name.text)).any(|word| question.stems().contains(&word));
    let message =
        sentence!("{} gives each group the same weight, however many rows it has", inspection.quote(node.span));
    let remedy = Remedy::likely(sentence!("average the rows themselves"), edits).only_offered();
    let finding = inspection.warning_if_it_matters(node.span, message, remedy)?;
    Some(finding.into_choice_if(question.text.is_empty() || names_groups || question.says(ABOUT_GROUPS)))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
