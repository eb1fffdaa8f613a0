use sqlmend_sql::Violation;

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A table has a row for each version of a thing, and the join takes them all, or loses the current one.
    ///
    /// Two columns are named for when a row holds, and the data shows one version following another. The join that takes the
    /// version of each measured row's time is offered.
    ///
    /// This is probable, since a question about history may want every version.
    name: "versioned-rows", when: Answered, permits: Everything, check: check
};

fn finding(reading: Reading) -> Option<Violation> {
    if reading.rules().is_some_and(|rules| rules.valid.is_some()) {
        return None;
    }
    reading.every_version(&reading.inspection.profile().versions(reading.table)?)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).map(Violation::only_offering).collect()
}
