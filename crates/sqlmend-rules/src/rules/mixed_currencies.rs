use sqlmend_sql::Violation;

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Amounts in different currencies are added together.
    ///
    /// The table has a column that names a currency, and one figure of the result covers several. An amount whose name or comment
    /// gives its own currency is left alone, and so is one that is multiplied by a rate. A row for each currency is offered.
    ///
    /// This is probable, since an amount may have been converted without its name saying so.
    name: "mixed-currencies", when: Answered, permits: Everything, check: check
};

fn finding(reading: Reading) -> Option<Violation> {
    if reading.rules().is_some_and(|rules| !rules.currencies.is_empty()) {
        return None;
    }
    let profile = reading.inspection.profile();
    let currency = profile.currency_column(reading.table)?;
    reading.mixed_currencies(&|amount| (amount.table == reading.table && profile.is_amount(amount)).then_some(currency))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).map(Violation::only_offering).collect()
}
