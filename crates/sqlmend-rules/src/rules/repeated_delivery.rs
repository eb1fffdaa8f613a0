use sqlmend_sql::Violation;

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A table holds some rows twice, and the query counts both.
    ///
    /// The table has no key, a column that names each row, and one for when the row arrived. The data shows rows that agree in
    /// all but their arrival. The query that reads each of them once is offered.
    ///
    /// This is probable, since the deliveries themselves may be what is counted.
    name: "repeated-delivery", when: Answered, permits: Everything, check: check
};

fn finding(reading: Reading) -> Option<Violation> {
    let is_declared = reading.rules().is_some_and(|rules| rules.repeats.is_some());
    if is_declared || !reading.inspection.tree.is_aggregated(reading.select) {
        return None;
    }
    let repeats = reading.inspection.profile().repeats(reading.table)?;
    reading.repeated_rows(&[repeats.key], repeats.arrival)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).map(Violation::only_offering).collect()
}
