//! Runs the probes that a table's profile asks for, outside any query's checks.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sqlmend_catalog::Rows;
use sqlmend_metrics::profile::{Look, Profiler};
use sqlmend_rules::{Extent, Probed};

use crate::allowance::QueryCost;
use crate::executor::{Executor, QueryPurpose};
use crate::shared::Shared;
use crate::source::View;

const PROBES_AT_ONCE: usize = 4;

pub(crate) struct Profiling<'a> {
    pub shared: &'a Shared,
    pub view: &'a View,
    /// For all of its probes together.
    pub time: Duration,
    /// A question is waiting, so only cheap probes may run.
    pub is_in_haste: bool,
}

impl Profiling<'_> {
    /// Also gives each probe that it lacked, with whether that reads a whole table.
    fn attempt<T>(
        &self,
        seen: &HashMap<String, Option<Arc<Rows>>>,
        work: &impl Fn(&Profiler) -> T,
    ) -> (T, BTreeMap<String, bool>) {
        let wanted = RefCell::new(BTreeMap::new());
        let look = |look: Look| match seen.get(&look.sql) {
            Some(rows) => rows.as_deref(),
            None => {
                wanted.borrow_mut().insert(look.sql, look.reads_whole_table);
                None
            }
        };
        let outcome = work(&Profiler { guard: &self.view.guard, look: Box::new(look) });
        (outcome, wanted.into_inner())
    }

    async fn probe(&self, sql: String, reads_whole_table: bool, time: Duration) -> (String, Option<Arc<Rows>>) {
        let extent = if reads_whole_table { Extent::Whole } else { Extent::Sample };
        let purpose = if self.is_in_haste {
            QueryPurpose::Probe(QueryCost::default().allowance(extent))
        } else {
            QueryPurpose::Definition
        };
        match Executor::new(&self.shared.source, self.view).read_small(purpose, &sql, time).await {
            Probed::Rows(rows) => (sql, Some(rows)),
            _ => (sql, None),
        }
    }

    /// Also says whether the time was enough. What was not probed is not confirmed.
    pub async fn run<T>(&self, work: impl Fn(&Profiler) -> T) -> (T, bool) {
        let started = Instant::now();
        let mut seen = HashMap::new();
        loop {
            let (outcome, wanted) = self.attempt(&seen, &work);
            if wanted.is_empty() || started.elapsed() >= self.time {
                return (outcome, started.elapsed() < self.time);
            }
            let mut wanted = wanted.into_iter().peekable();
            while wanted.peek().is_some() {
                let time = self.time.saturating_sub(started.elapsed()).min(self.shared.settings.probe_budget);
                let mut probes = Vec::new();
                for (sql, reads_whole_table) in wanted.by_ref().take(PROBES_AT_ONCE) {
                    probes.push(self.probe(sql, reads_whole_table, time));
                }
                seen.extend(join_all(probes).await);
            }
        }
    }
}
