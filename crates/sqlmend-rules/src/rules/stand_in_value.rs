use sqlmend_sql::Violation;

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// An average or a least value takes in a number such as -1 or -999 that stands for "no value".
    ///
    /// It is the column's only value below zero. The query that reads it as NULL is offered.
    ///
    /// This is probable where no real value lies next to it. Beside a 0 it may be the end of a scale, and is a choice.
    name: "stand-in-value", when: Answered, permits: Everything, check: check
};

fn finding(reading: Reading) -> Option<Violation> {
    let inspection = reading.inspection;
    for (_, node) in inspection.tree.nodes_of(reading.select) {
        if !node.is_aggregate() || !node.calls(&["avg", "min"]) {
            continue;
        }
        let slot =
            node.arguments().first().and_then(|argument| argument.slot()).filter(|slot| slot.source == reading.id);
        let Some(column) = slot.and_then(|slot| inspection.tree.stored(slot)) else { continue };
        if reading.measured_plainly(column).is_empty() || !inspection.semantics.missing_values_of(column).is_empty() {
            continue;
        }
        if let Some(stand_in) = inspection.profile().stand_in(column) {
            let finding = reading.missing_values(column, &[&stand_in.value.to_string()])?;
            return Some(finding.into_choice_if(!stand_in.stands_apart));
        }
    }
    None
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).map(Violation::only_offering).collect()
}
