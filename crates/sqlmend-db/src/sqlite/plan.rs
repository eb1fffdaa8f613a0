//! SQLite's plans carry no numbers, so the cost is worked out from its loops and the tables' sizes.

use std::collections::HashMap;

use sqlmend_catalog::{Rows, Value};

use crate::connector::Plan;

pub(super) fn estimate(steps: &Rows, size_of: &dyn Fn(&str) -> Option<u64>) -> Plan {
    let mut plan = Plan::default();
    // For each step: how many times the loops listed beneath it so far run their body.
    let mut turns: HashMap<i64, f64> = HashMap::new();
    let mut cost = 0.0;
    for step in &steps.rows {
        let [Value::Integer(id), Value::Integer(parent), _, Value::Text(detail)] = &step[..] else { continue };
        let outer = turns.entry(*parent).or_insert(1.0);
        if let Some(rest) = detail.strip_prefix("SCAN ") {
            let name = rest.split(" USING ").next().unwrap_or(rest).trim_end_matches(" LEFT-JOIN");
            *outer *= size_of(name).unwrap_or(1).max(1) as f64;
            cost += *outer;
            plan.full_scans.push(name.to_owned());
        } else if let Some(rest) = detail.strip_prefix("SEARCH ") {
            cost += *outer;
            // A MIN or MAX that no index serves is called a search too, and an automatic index is built by reading.
            if !rest.contains(" USING ") || rest.contains(" USING AUTOMATIC ") {
                let name = rest.split(" USING ").next().unwrap_or(rest);
                cost += size_of(name).unwrap_or(0) as f64;
            }
        } else if detail.starts_with("CORRELATED") {
            let repeats = *outer;
            turns.insert(*id, repeats);
        }
    }
    Plan { cost: Some(cost), ..plan }
}
