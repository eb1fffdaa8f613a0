//! The rows that Trino expects a plan to handle. Tables without statistics count for nothing.

use serde_json::Value;

use crate::connector::Plan;

/// `limit` is the count of a LIMIT directly above the node, at which an unfiltered scan stops.
fn visit(node: &Value, limit: Option<f64>, plan: &mut Plan) {
    let name = node["name"].as_str().unwrap_or_default();
    let descriptor = &node["descriptor"];
    let table = descriptor["table"].as_str();
    let stops_at = if table.is_some() && !name.contains("Filter") { limit } else { None };
    if let Some(table) = table.filter(|t| stops_at.is_none() && !t.contains("constraint") && !t.contains("limit=")) {
        // Connectors each spell it their own way, such as `hive:sales:orders` or `pg:public.orders public.orders`.
        let qualified = table.split(' ').next().unwrap_or(table);
        plan.full_scans.extend(qualified.split([':', '.']).nth(2).map(str::to_owned));
    }
    // A scan that is fused with a filter has an estimate for each step, and the first is the scan's.
    if let Some(rows) = node["estimates"][0]["outputRowCount"].as_f64()
        && (table.is_some() || name.ends_with("Join"))
    {
        plan.cost = Some(plan.cost.unwrap_or(0.0) + stops_at.map_or(rows, |limit| limit.min(rows)).round());
    }
    let limit = if name.starts_with("Limit") {
        descriptor["count"].as_str().and_then(|count| count.parse().ok())
    } else {
        None
    };
    for child in node["children"].as_array().into_iter().flatten() {
        visit(child, limit, plan);
    }
}

pub(super) fn estimate(fragments: &Value) -> Plan {
    let mut plan = Plan::default();
    for root in fragments.as_object().into_iter().flat_map(|fragments| fragments.values()) {
        visit(root, None, &mut plan);
    }
    plan
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_unfiltered_scan_stops_at_a_limit() {
        let limited = |scan: &str, rows: Value| {
            let scan = json!({"name": scan, "descriptor": {"table": "hive:sales:orders"}, "estimates": [{"outputRowCount": rows}]});
            let plan =
                estimate(&json!({"1": {"name": "LimitPartial", "descriptor": {"count": "5"}, "children": [scan]}}));
            (plan.cost, plan.full_scans)
        };
        assert_eq!(limited("TableScan", json!(9000.0)), (Some(5.0), vec![]));
        assert_eq!(limited("ScanFilter", json!(9000.0)), (Some(9000.0), vec!["orders".to_owned()]));
        assert_eq!(limited("ScanFilter", json!("NaN")).0, None);
    }
}
