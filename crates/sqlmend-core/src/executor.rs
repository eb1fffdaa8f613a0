//! The one way from a query to the database. Each is guarded, under the policy, and tagged with its purpose.

use std::sync::Arc;
use std::time::Duration;

use sqlmend_catalog::{EngineError, ErrorClass, Rows, TableKind};
use sqlmend_db::{Limits, Plan};
use sqlmend_rules::Probed;
use sqlmend_sql::{Admitted, Runnable};
use tracing::Instrument;

use crate::allowance::Allowance;
use crate::source::{Source, View};

const PROBE_ROWS: usize = 2_000;
const PROBE_BYTES: usize = 1 << 20;

/// Why sqlmend runs a query.
#[derive(Clone, Copy, Debug)]
pub(crate) enum QueryPurpose {
    /// Its rows are what the person asked for.
    Answer,
    /// A rule's question about the data.
    Probe(Allowance),
    /// Another query, whose result is set beside the answer's.
    Comparison,
    /// What compiling a request or reading a question needs to know: a field's values, or whether a key holds.
    Definition,
    /// A look at the data, by a model or an analysis, before it writes its queries.
    Exploration,
    /// The first rows of a table, for the index of values.
    Indexing,
}

#[derive(Clone, Copy)]
pub(crate) struct Executor<'a> {
    source: &'a Source,
    view: &'a View,
}

impl<'a> Executor<'a> {
    pub fn new(source: &'a Source, view: &'a View) -> Self {
        Self { source, view }
    }

    pub async fn prepare(self, query: &Admitted, limits: Limits) -> Result<(), EngineError> {
        self.source.database.prepare(query, limits).await
    }

    pub async fn plan(self, query: Runnable<'_>, limits: Limits) -> Result<Plan, EngineError> {
        self.source.database.plan(query, self.view.guard.catalog(), limits).await
    }

    /// The caller has passed the query through the cost gate.
    pub async fn fetch(self, purpose: QueryPurpose, query: Runnable<'_>, limits: Limits) -> Result<Rows, EngineError> {
        self.source.database.fetch(query, limits).instrument(tracing::debug_span!("query", ?purpose)).await
    }

    async fn is_affordable(
        self,
        purpose: QueryPurpose,
        query: Runnable<'_>,
        limits: Limits,
    ) -> Result<bool, EngineError> {
        let guard = &self.view.guard;
        let is_distributed = guard.dialect().facts().is_distributed;
        // Most planners overlook the LIMIT that bounds these.
        if matches!(purpose, QueryPurpose::Indexing) && !is_distributed {
            return Ok(true);
        }
        let plan = self.plan(query, limits).await?;
        let max_cost = self.source.setup.max_cost;
        let is_within_limit = plan.cost.is_none_or(|cost| cost <= max_cost);
        let QueryPurpose::Probe(allowance) = purpose else { return Ok(is_within_limit) };
        let reads_stored_rows = query.admitted().tables().all(|(table, _)| {
            guard.catalog().table(table).kind != TableKind::View && !guard.access().filters_rows_of(table)
        });
        Ok(allowance.covers(&plan, reads_stored_rows, max_cost) && (is_within_limit || !is_distributed))
    }

    /// Takes one of our own queries through the guard and the cost gate, and runs it.
    pub async fn read(self, purpose: QueryPurpose, sql: &str, limits: Limits) -> Probed {
        let guard = &self.view.guard;
        let Ok(admitted) = guard.admit(&guard.with_typed_literals(sql.to_owned())) else { return Probed::Failed };
        let Ok(query) = admitted.runnable() else { return Probed::Failed };
        if limits.time.is_zero() {
            return Probed::OutOfTime;
        }
        let fetch = async {
            if !self.is_affordable(purpose, query, limits).await? {
                return Err(EngineError::new(ErrorClass::Cost, "the query costs too much"));
            }
            self.fetch(purpose, query, limits).await
        };
        // Our own clock also covers the wait for a connection.
        match tokio::time::timeout(limits.time, fetch).await {
            Ok(Ok(rows)) => Probed::Rows(Arc::new(rows)),
            Ok(Err(error)) if error.class.is_fault_of_sql() => Probed::Failed,
            Ok(Err(error)) if error.class == ErrorClass::Cost => Probed::TooCostly,
            Ok(Err(_)) | Err(_) => Probed::OutOfTime,
        }
    }

    /// A read that is small, and cached.
    pub async fn read_small(self, purpose: QueryPurpose, sql: &str, time: Duration) -> Probed {
        if let Some(rows) = self.view.cached_probe(sql, self.source.database.data_version()) {
            return Probed::Rows(rows);
        }
        let probed = self.read(purpose, sql, Limits { time, rows: PROBE_ROWS, bytes: PROBE_BYTES }).await;
        if let Probed::Rows(rows) = &probed {
            self.view.remember_probe(sql, rows);
        }
        probed
    }
}
