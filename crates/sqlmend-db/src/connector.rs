//! What each engine's connector provides.

use std::time::Duration;

use async_trait::async_trait;
use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, Rows, Value};

use crate::tls::Encryption;

pub(crate) type Outcome<T> = Result<T, EngineError>;

/// A table's rows by the query's name for it, for engines that estimate nothing themselves.
pub(crate) type Sizes<'a> = &'a (dyn for<'n> Fn(&'n str) -> Option<u64> + Sync);

/// Connections to one database, at most.
pub(crate) const POOL_SIZE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub time: Duration,
    pub rows: usize,
    pub bytes: usize,
}

/// For reading the catalog.
pub(crate) const INTROSPECTION: Limits = Limits { time: Duration::from_secs(120), rows: usize::MAX, bytes: usize::MAX };

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// About how many rows the engine expects to handle, the same measure on every engine.
    pub cost: Option<f64>,
    /// Whether `cost` takes into account that a LIMIT ends the reading. Only PostgreSQL's does.
    pub allows_for_limit: bool,
    /// The cost should no LIMIT be reached.
    pub cost_without_limit: Option<f64>,
    /// The names or aliases of the tables that are read whole.
    pub full_scans: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Privileges {
    pub account: String,
    /// Each way in which the account can do more than read.
    pub excess: Vec<String>,
    /// Statements that make an account that can only read.
    pub reader_sql: Option<String>,
}

/// Takes plain text, so it stays private: `Database` lets through only what the guard admitted.
#[async_trait]
pub(crate) trait Connector: Send + Sync {
    async fn catalog(&self) -> Outcome<Catalog>;

    /// Changes when the catalog does, where that can be known cheaply.
    async fn schema_version(&self) -> Outcome<Option<String>> {
        Ok(None)
    }

    /// Changes when the data does, where that can be known.
    fn data_version(&self) -> Option<String> {
        None
    }

    /// The zone of its sessions, once the catalog has been read. `None` if sessions have none.
    fn zone(&self) -> Option<TimeZone> {
        None
    }

    /// How the latest connection is protected. `None` for a file.
    fn encryption(&self) -> Option<Encryption> {
        None
    }

    /// Whether the same call is worth making again.
    fn may_pass(&self, error: &EngineError) -> bool {
        error.class == ErrorClass::Connection
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()>;

    async fn plan(&self, sql: &str, limits: Limits, size_of: Sizes<'_>) -> Outcome<Plan>;

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows>;

    async fn privileges(&self) -> Outcome<Privileges>;

    /// Waits until the server has been told to stop every abandoned query.
    async fn settle(&self) {}
}

pub(crate) fn timed_out(limit: Duration) -> EngineError {
    EngineError::new(ErrorClass::Timeout, format!("the query ran past its time limit of {limit:?}"))
}

/// Gathers rows until a cap is reached.
pub(crate) struct Collector {
    pub rows: Rows,
    limits: Limits,
    bytes: usize,
}

impl Collector {
    pub fn new(limits: Limits) -> Self {
        Self { rows: Rows::default(), limits, bytes: 0 }
    }

    /// Returns false, and marks the result as capped, if the row did not fit.
    pub fn push(&mut self, row: Vec<Value>) -> bool {
        self.bytes += row.iter().map(Value::size).sum::<usize>();
        self.rows.truncated = self.rows.rows.len() >= self.limits.rows || self.bytes > self.limits.bytes;
        if !self.rows.truncated {
            self.rows.rows.push(row);
        }
        !self.rows.truncated
    }
}
