//! SQLite: opened read-only, behind an authorizer, and interrupted by a progress handler.

mod errors;
pub(crate) mod imported;
mod introspect;
mod mathematics;
mod plan;
pub(crate) mod scratch;
mod sums;
mod values;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags};
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, Rows};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;

use self::values::read;
use crate::connector::{Connector, Limits, Outcome, POOL_SIZE, Plan, Privileges, Sizes, timed_out};
use crate::in_process::{CancelOnDrop, absolute_path};
use crate::stamp::FileStamp;

const STEPS_BETWEEN_CHECKS: i32 = 2_000;
const LOCK_WAIT: Duration = Duration::from_secs(2);
/// What compiling may take on the runtime's own thread. The length also bounds its use of that thread's stack.
const IN_PLACE_TIME: Duration = Duration::from_millis(1);
const IN_PLACE_BYTES: usize = 1_000;
const INTROSPECTION: Limits = Limits { time: Duration::from_secs(120), rows: usize::MAX, bytes: 1 << 30 };

pub(crate) struct Sqlite {
    path: PathBuf,
    idle: Arc<Mutex<Vec<Idle>>>,
    permits: Semaphore,
    sums_exactly: bool,
    /// The schema's version, after the data's version at which it was read.
    known_schema: Mutex<Option<(Option<String>, String)>>,
}

/// A connection keeps the file that it opened, and trusts its cache while the file's counter of changes is the same.
/// A new export may have the same name and the same counter, so a connection serves only the file as it found it.
struct Idle {
    connection: Connection,
    file: Option<FileStamp>,
}

fn reusable(idle: &Mutex<Vec<Idle>>, file: Option<FileStamp>) -> Option<Connection> {
    let mut idle = idle.lock().ok()?;
    idle.retain(|waiting| waiting.file == file);
    idle.pop().map(|waiting| waiting.connection)
}

/// A read-only file still lets ATTACH, VACUUM INTO and temporary tables write elsewhere.
fn authorize(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
            Authorization::Allow
        }
        // Full-text tables ask this of the file while they are read.
        AuthAction::Pragma { pragma_name: "data_version", pragma_value: None } => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn connect(path: &Path, sums_exactly: bool) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    mathematics::register(&connection)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    rusqlite::vtab::series::load_module(&connection)?;
    // Imported tables have no indexes, so grouping them is mostly sorting, which can use other cores.
    connection.set_limit(Limit::SQLITE_LIMIT_WORKER_THREADS, if sums_exactly { 2 } else { 0 })?;
    sums_exactly.then(|| sums::install(&connection)).transpose()?;
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

fn restrict(
    connection: &mut Connection,
    limits: Limits,
    lock_wait: Duration,
    cancelled: Arc<AtomicBool>,
) -> rusqlite::Result<()> {
    let deadline = Instant::now() + limits.time;
    let should_stop = move || cancelled.load(Ordering::Relaxed) || Instant::now() > deadline;
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(should_stop))?;
    connection.busy_timeout(lock_wait)?;
    let longest = i32::try_from(limits.bytes.max(1 << 24)).unwrap_or(i32::MAX);
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, longest).map(drop)
}

impl Sqlite {
    pub fn new(path: &Path) -> Outcome<Self> {
        Ok(Self {
            path: absolute_path(path)?,
            idle: Arc::default(),
            permits: Semaphore::new(POOL_SIZE),
            sums_exactly: false,
            known_schema: Mutex::default(),
        })
    }

    /// `None` if the work failed, or could not be done at once.
    fn run_in_place<T>(&self, limits: Limits, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let _permit = self.permits.try_acquire().ok()?;
        let file = FileStamp::of(&self.path);
        let mut connection = reusable(&self.idle, file)?;
        let limits = Limits { time: IN_PLACE_TIME, ..limits };
        let outcome =
            restrict(&mut connection, limits, Duration::ZERO, Arc::default()).and_then(|()| work(&connection));
        self.idle.lock().ok()?.push(Idle { connection, file });
        outcome.ok()
    }

    /// Compiling a short query is quicker than waking a thread. Only a server has better things to do meanwhile.
    async fn compile<T: Send + 'static>(
        &self,
        sql: String,
        limits: Limits,
        work: impl Fn(&Connection, &str) -> rusqlite::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        if sql.len() <= IN_PLACE_BYTES
            && Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread
            && let Some(done) = self.run_in_place(limits, |connection| work(connection, &sql))
        {
            return Ok(done);
        }
        self.run(limits, move |connection| work(connection, &sql)).await
    }

    /// Runs work on a blocking thread, and interrupts it at the deadline or when this future is dropped.
    async fn run<T: Send + 'static>(
        &self,
        limits: Limits,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        let _permit = self.permits.acquire().await;
        let cancel = CancelOnDrop(Arc::default());
        let cancelled = Arc::clone(&cancel.0);
        let idle = Arc::clone(&self.idle);
        let path = self.path.clone();
        let sums_exactly = self.sums_exactly;
        let task = tokio::task::spawn_blocking(move || {
            let file = FileStamp::of(&path);
            let mut connection = reusable(&idle, file).map_or_else(|| connect(&path, sums_exactly), Ok)?;
            restrict(&mut connection, limits, limits.time.min(LOCK_WAIT), cancelled)?;
            let outcome = work(&mut connection);
            if let Ok(mut idle) = idle.lock() {
                idle.push(Idle { connection, file });
            }
            outcome
        });
        match task.await {
            Ok(Err(error)) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::OperationInterrupted) => {
                Err(timed_out(limits.time))
            }
            Ok(outcome) => outcome.map_err(|error| errors::classify(&error, &self.path)),
            Err(cause) => Err(EngineError::new(ErrorClass::Other, cause.to_string())),
        }
    }
}

#[async_trait]
impl Connector for Sqlite {
    async fn schema_version(&self) -> Outcome<Option<String>> {
        let data_version = self.data_version();
        if let Some((read_at, version)) = self.known_schema.lock().ok().and_then(|known| known.clone())
            && read_at == data_version
        {
            return Ok(Some(version));
        }
        let version = self.run(INTROSPECTION, |connection| introspect::schema_version(connection)).await?;
        if let Ok(mut known) = self.known_schema.lock() {
            *known = Some((data_version, version.clone()));
        }
        Ok(Some(version))
    }

    async fn catalog(&self) -> Outcome<Catalog> {
        self.run(INTROSPECTION, |connection| {
            // The authorizer would also stop the pragmas that describe tables.
            connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
            let catalog = introspect::catalog(connection);
            connection.authorizer(Some(authorize))?;
            catalog
        })
        .await
    }

    fn data_version(&self) -> Option<String> {
        let stamp = |ending: &str| FileStamp::of(format!("{}{ending}", self.path.display()).as_ref());
        Some(format!("{:?}", ["", "-wal"].map(stamp)))
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        self.compile(sql.to_owned(), limits, |connection, sql| {
            // Preparing trusts the schema that this connection last read; any read notices a newer one.
            connection.prepare_cached("SELECT 1 FROM sqlite_schema LIMIT 1")?.exists([])?;
            connection.prepare(sql).map(drop)
        })
        .await
    }

    async fn plan(&self, sql: &str, limits: Limits, size_of: Sizes<'_>) -> Outcome<Plan> {
        let sql = format!("EXPLAIN QUERY PLAN {sql}");
        let limits = Limits { rows: usize::MAX, ..limits };
        let steps = self.compile(sql, limits, move |connection, sql| read(connection, sql, limits)).await?;
        Ok(plan::estimate(&steps, size_of))
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let sql = sql.to_owned();
        self.run(limits, move |connection| read(connection, &sql, limits)).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        Ok(Privileges { account: "the connection to the file".into(), ..Privileges::default() })
    }
}
