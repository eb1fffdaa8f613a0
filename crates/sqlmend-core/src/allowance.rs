//! What a probe may cost, so that a cheap question stays cheap.

use sqlmend_db::Plan;
use sqlmend_rules::Extent;

/// In rows handled. Any probe may cost this much, which takes a database some tens of milliseconds.
const LEAST_ALLOWANCE: f64 = 400_000.0;
const TIMES_THE_QUERY: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allowance {
    pub extent: Extent,
    rows: f64,
}

/// What is known of the cost of the query that the probes are about.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct QueryCost {
    planned: f64,
    /// The plan's figure, unless it overlooks a LIMIT that ends the reading early.
    spent: f64,
}

impl QueryCost {
    pub fn new(plan: &Plan, may_stop_early: bool) -> Self {
        let planned = plan.cost.unwrap_or_default();
        let overlooks_limit = may_stop_early && !plan.allows_for_limit;
        Self { planned, spent: if overlooks_limit { 0.0 } else { planned } }
    }

    pub fn allowance(self, extent: Extent) -> Allowance {
        let query = if extent == Extent::LikeQuery { self.planned } else { self.spent };
        Allowance { extent, rows: LEAST_ALLOWANCE.max(TIMES_THE_QUERY * query) }
    }
}

impl Allowance {
    /// `reads_stored_rows` says that the probe reads plain tables, where the first rows are there for the taking.
    pub fn covers(self, plan: &Plan, reads_stored_rows: bool, max_cost: f64) -> bool {
        let cost = match self.extent {
            Extent::Sample if plan.allows_for_limit => plan.cost,
            Extent::Sample if reads_stored_rows => return true,
            Extent::LikeQuery => plan.cost,
            Extent::Sample | Extent::Whole => plan.cost_without_limit,
        };
        cost.is_none_or(|cost| cost <= self.rows.min(max_cost))
    }
}
