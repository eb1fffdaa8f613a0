//! The cost and full scans of a plan in the tabular format that MySQL and MariaDB share.

use std::collections::HashMap;

use sqlmend_catalog::{Rows, Value};

use crate::connector::Plan;

pub(super) fn estimate(steps: &Rows) -> Plan {
    let mut plan = Plan::default();
    // For each SELECT: the rows that its tables so far pass on to the next one.
    let mut flowing: HashMap<String, f64> = HashMap::new();
    let mut cost = 0.0;
    for step in &steps.rows {
        let cell = |name: &str| {
            let position = steps.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
            position.and_then(|position| step.get(position)).map(Value::to_string).unwrap_or_default()
        };
        let rows = cell("rows").parse().unwrap_or(1.0_f64).max(1.0);
        let kept = cell("filtered").parse().map_or(1.0, |percent: f64| percent / 100.0);
        let repeats =
            if cell("select_type") == "DEPENDENT SUBQUERY" { flowing.get("1").copied().unwrap_or(1.0) } else { 1.0 };
        let outer = flowing.entry(cell("id")).or_insert(repeats);
        let extra = cell("Extra");
        // A hash join on a condition reads each side once, although its rows are listed like a loop's.
        if (extra.contains("hash join") || extra.contains("BNLH")) && extra.contains("Using where") {
            cost += *outer + rows;
            *outer = outer.max(rows);
        } else {
            cost += *outer * rows;
            *outer = (*outer * rows * kept).max(1.0);
        }
        if ["ALL", "index"].contains(&cell("type").as_str()) {
            plan.full_scans.push(cell("table"));
        }
    }
    Plan { cost: Some(cost.round()), ..plan }
}
