//! A database with its policy, and all that is cached about it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sqlmend_analysis::{Guard, Probed};
use sqlmend_catalog::{Catalog, Dialect, ErrorClass, Rows, TableId};
use sqlmend_context::{SampleQuery, Samples};
use sqlmend_db::{Database, Limits, Location};

use crate::{EngineError, Error, Policy};

/// Catches the changes that cause no error, such as a new table or key.
const CATALOG_LIFE: Duration = Duration::from_secs(300);
/// Short, because a finding states its evidence as a fact about the data now.
const PROBE_LIFE: Duration = Duration::from_secs(20);
const PROBE_CACHE_BYTES: usize = 8 << 20;
const PROBE_ROWS: usize = 2_000;
const PROBE_BYTES: usize = 1 << 20;

pub(crate) struct Source {
    pub name: String,
    pub database: Database,
    pub dialect: Dialect,
    pub attributes: BTreeMap<String, String>,
    policy: Policy,
    view: Mutex<Arc<View>>,
}

/// The database as one caller may see it. Caches live here, so that they can never serve another policy or schema.
pub(crate) struct View {
    pub guard: Guard,
    read_at: Instant,
    probes: Mutex<ProbeCache>,
    samples: Mutex<HashMap<TableId, Samples>>,
}

#[derive(Default)]
struct ProbeCache {
    results: HashMap<String, (Instant, Arc<Rows>)>,
    bytes: usize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl View {
    fn new(catalog: Catalog, policy: &Policy, attributes: &BTreeMap<String, String>) -> Result<Arc<Self>, String> {
        let guard = Guard::new(Arc::new(catalog), policy, attributes).map_err(|cause| cause.to_string())?;
        Ok(Arc::new(Self { guard, read_at: Instant::now(), probes: Mutex::default(), samples: Mutex::default() }))
    }

    pub fn cached_probe(&self, sql: &str) -> Option<Arc<Rows>> {
        locked(&self.probes)
            .results
            .get(sql)
            .filter(|(at, _)| at.elapsed() < PROBE_LIFE)
            .map(|(_, rows)| Arc::clone(rows))
    }

    fn remember_probe(&self, sql: &str, rows: &Arc<Rows>) {
        let mut cache = locked(&self.probes);
        if cache.bytes > PROBE_CACHE_BYTES {
            *cache = ProbeCache::default();
        }
        cache.bytes += sql.len()
            + 256
            + rows.rows.iter().flatten().map(|value| value.size() + size_of::<Vec<u8>>()).sum::<usize>();
        cache.results.insert(sql.to_owned(), (Instant::now(), Arc::clone(rows)));
    }
}

impl Source {
    pub async fn open(
        name: String,
        location: &Location,
        policy: Policy,
        attributes: BTreeMap<String, String>,
    ) -> Result<Self, Error> {
        let (database, catalog) = Database::open(location).await.map_err(|error| match error.class {
            ErrorClass::Input => Error::Configuration(error.message),
            ErrorClass::Locked => Error::Unreachable(error.message),
            _ => Error::Unreachable(error.to_string()),
        })?;
        if catalog.tables().all(|(_, table)| table.unreadable) {
            return Err(Error::Configuration(format!(
                "{location} is empty, or has no tables that this account can read; check the path or the database's name"
            )));
        }
        let dialect = catalog.dialect;
        let view = Mutex::new(View::new(catalog, &policy, &attributes).map_err(Error::Configuration)?);
        Ok(Self { name, database, dialect, attributes, policy, view })
    }

    pub async fn view(&self) -> Result<Arc<View>, EngineError> {
        let current = Arc::clone(&locked(&self.view));
        if current.read_at.elapsed() < CATALOG_LIFE { Ok(current) } else { self.refresh().await }
    }

    pub async fn refresh(&self) -> Result<Arc<View>, EngineError> {
        let catalog = self.database.catalog().await?;
        let view = View::new(catalog, &self.policy, &self.attributes)
            .map_err(|message| EngineError::new(ErrorClass::Input, message))?;
        *locked(&self.view) = Arc::clone(&view);
        Ok(view)
    }

    async fn read(&self, view: &View, sql: &str, time: Duration) -> Probed {
        let Ok(admitted) = view.guard.admit(sql) else { return Probed::Failed };
        let Ok(runnable) = admitted.runnable() else { return Probed::Failed };
        if time.is_zero() {
            return Probed::OutOfTime;
        }
        let limits = Limits { time, rows: PROBE_ROWS, bytes: PROBE_BYTES };
        // Our own clock also covers the wait for a connection.
        match tokio::time::timeout(time, self.database.fetch(runnable, limits)).await {
            Ok(Ok(rows)) => Probed::Rows(Arc::new(rows)),
            Ok(Err(error)) if error.class.is_fault_of_sql() => Probed::Failed,
            Ok(Err(_)) | Err(_) => Probed::OutOfTime,
        }
    }

    /// Runs one of our own queries: guarded and under the policy like any other, bounded, and cached.
    pub async fn probe(&self, view: &View, sql: &str, time: Duration) -> Probed {
        let probed = self.read(view, sql, time).await;
        if let Probed::Rows(rows) = &probed {
            view.remember_probe(sql, rows);
        }
        probed
    }

    /// Samples each table once. One that is too slow stays without, which keeps the prompt's prefix stable.
    pub async fn samples(&self, view: &View, tables: &[TableId], time: Duration) -> HashMap<TableId, Samples> {
        let unread: Vec<TableId> =
            tables.iter().copied().filter(|table| !locked(&view.samples).contains_key(table)).collect();
        let sample = async |table: TableId| {
            let Some(query) = SampleQuery::of(&view.guard, table) else { return (table, Samples::new()) };
            match self.read(view, &query.sql, time).await {
                Probed::Rows(rows) => (table, query.read(&rows)),
                _ => (table, Samples::new()),
            }
        };
        let read = join_all(unread.into_iter().map(&sample)).await;
        let mut known = locked(&view.samples);
        known.extend(read);
        tables.iter().filter_map(|table| Some((*table, known.get(table)?.clone()))).collect()
    }
}
