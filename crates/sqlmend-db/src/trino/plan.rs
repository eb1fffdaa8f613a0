//! The rows that Trino expects a plan to handle. Tables without statistics count for nothing.

use serde_json::Value;

use crate::connector::Plan;

/// Gives the rows that a node yields, as far as they are known.
fn visit(node: &Value, plan: &mut Plan) -> Option<f64> {
    let inputs: Vec<Option<f64>> =
        node["children"].as_array().into_iter().flatten().map(|child| visit(child, plan)).collect();
    // A scan that is fused with a filter has an estimate for each step.
    let estimates: Vec<f64> =
        node["estimates"].as_array().into_iter().flatten().filter_map(|step| step["outputRowCount"].as_f64()).collect();
    let is_pairing = node["name"].as_str().is_some_and(|name| name.ends_with("Join"));
    if let Some(table) = node["descriptor"]["table"].as_str() {
        // Connectors each spell it their own way, such as `hive:sales:orders` or `pg:public.orders public.orders`.
        let name = table.split(' ').next().unwrap_or(table);
        plan.full_scans.extend(
            name.split([':', '.'])
                .skip(2)
                .map(str::to_owned)
                .filter(|_| !table.contains("constraint") && !table.contains("limit=")),
        );
    }
    if let Some(handled) =
        estimates.first().filter(|_| inputs.is_empty() && !node["descriptor"]["table"].is_null() || is_pairing)
    {
        plan.cost = Some(plan.cost.unwrap_or(0.0) + handled.round());
    }
    estimates.last().copied()
}

pub(super) fn estimate(fragments: &Value) -> Plan {
    let mut plan = Plan::default();
    for root in fragments.as_object().into_iter().flat_map(|fragments| fragments.values()) {
        visit(root, &mut plan);
    }
    plan
}
