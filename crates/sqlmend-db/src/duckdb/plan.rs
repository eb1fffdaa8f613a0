//! DuckDB's plans carry rows but no cost, and far too few rows for a join that no equality serves.

use serde_json::Value as Json;

use crate::connector::{Plan, Sizes};

/// These may compare each row of one side with each of the other.
const LOOPS: [&str; 5] = ["CROSS_PRODUCT", "NESTED_LOOP_JOIN", "BLOCKWISE_NL_JOIN", "PIECEWISE_MERGE_JOIN", "IE_JOIN"];

/// Adds a step's work to the plan, and gives the rows that leave it.
fn rows_of(step: &Json, size_of: Sizes<'_>, plan: &mut Plan) -> f64 {
    let mut inputs = Vec::new();
    for child in step["children"].as_array().into_iter().flatten() {
        inputs.push(rows_of(child, size_of, plan));
    }
    let name = step["name"].as_str().unwrap_or_default().trim();
    let details = &step["extra_info"];
    let estimate = details["Estimated Cardinality"].as_str().and_then(|rows| rows.parse::<f64>().ok());
    let largest_input = inputs.iter().copied().fold(1.0, f64::max);
    let (work, rows) = if let Some(table) = details["Table"].as_str() {
        let table = table.rsplit('.').next().unwrap_or(table).trim_matches('"');
        let rows = estimate.unwrap_or(1.0);
        plan.full_scans.push(table.to_owned());
        (size_of(table).map_or(rows, |size| size as f64), rows)
    } else if LOOPS.contains(&name) {
        let pairs: f64 = inputs.iter().map(|rows| rows.max(1.0)).product();
        (pairs, if name == "CROSS_PRODUCT" { pairs } else { estimate.unwrap_or(pairs).max(largest_input) })
    } else if name == "UNGROUPED_AGGREGATE" {
        (0.0, 1.0)
    } else {
        let rows = estimate.unwrap_or(largest_input);
        (if inputs.len() == 1 { 0.0 } else { rows }, rows)
    };
    plan.cost = Some(plan.cost.unwrap_or_default() + work);
    rows
}

pub(super) fn estimate(explained: &Json, size_of: Sizes<'_>) -> Plan {
    let mut plan = Plan::default();
    for root in explained.as_array().into_iter().flatten() {
        rows_of(root, size_of, &mut plan);
    }
    plan
}
