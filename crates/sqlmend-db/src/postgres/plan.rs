//! The cost and full scans of a PostgreSQL plan.

use serde_json::Value;

use crate::connector::Plan;

/// The planner charges a hundredth of a unit for handling one row.
const ROWS_PER_COST_UNIT: f64 = 100.0;

pub(super) fn estimate(explained: &Value) -> Plan {
    // Only the root's cost allows for a LIMIT.
    let root = &explained[0]["Plan"];
    let mut plan =
        Plan { cost: root["Total Cost"].as_f64().map(|cost| (cost * ROWS_PER_COST_UNIT).round()), ..Plan::default() };
    plan.allows_for_limit = true;
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if let Some(cost) = node["Total Cost"].as_f64() {
            let highest = plan.cost_without_limit.unwrap_or_default().max((cost * ROWS_PER_COST_UNIT).round());
            plan.cost_without_limit = Some(highest);
        }
        if node["Node Type"] == "Seq Scan" {
            plan.full_scans.extend(node["Relation Name"].as_str().map(str::to_owned));
            // A partition goes by its parent's alias and a number.
            plan.full_scans.extend(
                node["Alias"]
                    .as_str()
                    .and_then(|alias| alias.rsplit_once('_'))
                    .filter(|(_, number)| number.parse::<u32>().is_ok())
                    .map(|(alias, _)| alias.to_owned()),
            );
        }
        pending.extend(node["Plans"].as_array().into_iter().flatten());
    }
    plan
}
