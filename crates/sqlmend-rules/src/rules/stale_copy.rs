use sqlmend_sql::Violation;

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The query reads a copy of a table, and the table itself gives another result.
    ///
    /// The copy is named like `orders_old` or `orders_bak_0301`, has the same columns, and its keys are in the other table too.
    ///
    /// This is probable, since the copy may be meant. A question that names it, or a query that reads both, is left alone.
    name: "stale-copy", when: Answered, permits: Everything, check: check
};

fn finding(reading: Reading) -> Option<Violation> {
    if reading.rules().is_some_and(|rules| rules.replaced_by.is_some()) {
        return None;
    }
    let copy = reading.inspection.profile().stale_copy(reading.table)?;
    reading.stale_table(copy.current).filter(|finding| finding.evidence.is_some())
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).map(Violation::only_offering).collect()
}
