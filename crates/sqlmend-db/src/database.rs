//! A database as the rest of sqlmend sees it: it takes guarded queries only, and survives a lost connection.

use std::time::{Duration, Instant};

use sqlmend_catalog::{Catalog, EngineError, Rows};
use sqlmend_sql::{Admitted, Runnable};

use crate::connector::{Connector, Limits, Outcome, Plan, Privileges};
use crate::location::{Location, Place, ServerKind};
use crate::tls::Encryption;
use crate::{duckdb, mysql, postgres, sqlite, trino};

/// Long enough in all for a server to restart. The first retries are immediate: pooled connections die together.
const RETRY_DELAYS_MS: [u64; 9] = [0, 0, 100, 250, 500, 1_000, 2_000, 3_000, 4_000];

/// Calls that each take long to fail are not repeated as often.
const RETRY_TIME: Duration = Duration::from_secs(20);

pub struct Database {
    connector: Box<dyn Connector>,
}

fn located(query: &Admitted, mut error: EngineError) -> EngineError {
    error.position = error.position.map(|position| query.position_in_sql(position));
    error
}

/// The version is read first, so that a change in between is noticed later.
async fn versioned_catalog(connector: &dyn Connector) -> Outcome<Catalog> {
    let version = connector.schema_version().await?;
    let mut catalog = connector.catalog().await?;
    catalog.schema_version = version;
    Ok(catalog)
}

impl Database {
    /// Connects and reads the catalog. A first connection is not retried: its failure is rarely a passing one.
    pub async fn open(location: &Location) -> Result<(Self, Catalog), EngineError> {
        let connector = connector(location)?;
        let catalog = versioned_catalog(&*connector).await.map_err(crate::tls::with_plain_cause)?;
        Ok((Self { connector }, catalog))
    }

    async fn retrying<T, F: Future<Output = Outcome<T>>>(&self, call: impl Fn() -> F) -> Outcome<T> {
        let mut delays = RETRY_DELAYS_MS.into_iter();
        let started = Instant::now();
        loop {
            match (call().await, delays.next()) {
                (Err(error), Some(delay)) if self.connector.may_pass(&error) && started.elapsed() < RETRY_TIME => {
                    tokio::time::sleep(Duration::from_millis(delay)).await;
                }
                (outcome, _) => return outcome,
            }
        }
    }

    pub async fn catalog(&self) -> Result<Catalog, EngineError> {
        self.retrying(|| versioned_catalog(&*self.connector)).await
    }

    /// Whether a catalog is known to be out of date.
    pub async fn has_outdated(&self, catalog: &Catalog) -> Result<bool, EngineError> {
        Ok(self.retrying(|| self.connector.schema_version()).await? != catalog.schema_version)
    }

    /// Changes when the data does, where that can be known.
    pub fn data_version(&self) -> Option<String> {
        self.connector.data_version()
    }

    /// The zone of its sessions: the configured one, else the server's if that is not UTC, else this system's.
    pub fn zone(&self) -> Option<jiff::tz::TimeZone> {
        self.connector.zone()
    }

    /// How the latest connection is protected. `None` for a file.
    pub fn encryption(&self) -> Option<Encryption> {
        self.connector.encryption()
    }

    /// Has the engine check the query without running it.
    pub async fn prepare(&self, query: &Admitted, limits: Limits) -> Result<(), EngineError> {
        self.retrying(|| self.connector.prepare(query.executable(), limits))
            .await
            .map_err(|error| located(query, error))
    }

    /// Takes a runnable query, because planning may run parts of it.
    pub async fn plan(&self, query: Runnable<'_>, catalog: &Catalog, limits: Limits) -> Result<Plan, EngineError> {
        let query = query.admitted();
        let table_named = |name: &str| {
            let name = name.strip_prefix("main.").unwrap_or(name);
            if let Some(table) = Admitted::table_behind_alias(name, catalog) {
                return query.tables().any(|(id, _)| id == table).then(|| catalog.table(table));
            }
            let tables = query.tables().map(|(id, label)| (catalog.table(id), label));
            let mut named = tables
                .filter(|(table, label)| label.eq_ignore_ascii_case(name) || table.name.eq_ignore_ascii_case(name));
            named.next().map(|(table, _)| table)
        };
        let size_of = |name: &str| match Admitted::table_behind_alias(name, catalog) {
            Some(table) => catalog.table(table).row_estimate,
            None => table_named(name)?.row_estimate,
        };
        let mut plan = self.retrying(|| self.connector.plan(query.executable(), limits, &size_of)).await?;
        // Tables that the query does not name, such as those behind a view, are not the caller's to know.
        plan.full_scans = plan.full_scans.iter().filter_map(|name| Some(table_named(name)?.name.clone())).collect();
        plan.full_scans.sort();
        plan.full_scans.dedup();
        plan.cost_without_limit = plan.cost_without_limit.or(plan.cost);
        if query.early_limit().is_some() && !plan.allows_for_limit {
            plan.cost = None;
        }
        Ok(plan)
    }

    /// Dropping the future cancels the query on the server.
    pub async fn fetch(&self, query: Runnable<'_>, limits: Limits) -> Result<Rows, EngineError> {
        let query = query.admitted();
        self.retrying(|| self.connector.fetch(query.executable(), limits)).await.map_err(|error| located(query, error))
    }

    pub async fn privileges(&self) -> Result<Privileges, EngineError> {
        self.connector.privileges().await
    }

    /// Call before the process exits, so that no cancelled query is left running.
    pub async fn settle(&self) {
        self.connector.settle().await;
    }
}

pub(crate) fn connector(location: &Location) -> Outcome<Box<dyn Connector>> {
    Ok(match &location.0 {
        Place::File(path, zone) if duckdb::is_its_file(path) => Box::new(duckdb::DuckDb::new(path, zone.as_ref())?),
        Place::File(path, _) => Box::new(sqlite::Sqlite::new(path)?),
        Place::Files(path, importing) => Box::new(sqlite::imported::Imported::new(path, importing)?),
        Place::Server(server) => match server.kind {
            ServerKind::Postgres => Box::new(postgres::Postgres::new(server)?),
            ServerKind::MySql => Box::new(mysql::MySql::new(server)?),
            ServerKind::Trino => Box::new(trino::Trino::new(server)?),
        },
    })
}
