//! SQLite: opened read-only, behind an authorizer, and interrupted by a progress handler.

mod errors;
pub(crate) mod imported;
mod introspect;
mod plan;
pub(crate) mod scratch;
mod sums;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, ResultColumn, Rows, Type, Value};
use tokio::sync::Semaphore;

use crate::connector::{Collector, Connector, Limits, Outcome, POOL_SIZE, Plan, Privileges, Sizes, timed_out};

const STEPS_BETWEEN_CHECKS: i32 = 2_000;
const LOCK_WAIT: Duration = Duration::from_secs(2);
const INTROSPECTION: Limits = Limits { time: Duration::from_secs(120), rows: usize::MAX, bytes: 1 << 30 };

pub(crate) struct Sqlite {
    path: PathBuf,
    idle: Arc<Mutex<Vec<Connection>>>,
    permits: Semaphore,
    sums_exactly: bool,
}

/// Set when the caller goes away.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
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
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    rusqlite::vtab::series::load_module(&connection)?;
    sums_exactly.then(|| sums::install(&connection)).transpose()?;
    connection.authorizer(Some(authorize))?;
    Ok(connection)
}

fn value(stored: ValueRef<'_>, ty: Type) -> Value {
    match stored {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) if ty == Type::Decimal => Value::Decimal(number.to_string()),
        ValueRef::Real(number) if ty == Type::Decimal => Value::Decimal(number.to_string()),
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Float(number),
        ValueRef::Text(bytes) => Value::Text(String::from_utf8_lossy(bytes).into_owned()),
        ValueRef::Blob(bytes) => Value::Binary(bytes.to_vec()),
    }
}

/// A computed column has no declared type, so its values tell.
fn type_of<'a>(values: impl Iterator<Item = &'a Value>) -> Type {
    let types = values.filter_map(|value| match value {
        Value::Integer(_) => Some(Type::Integer),
        Value::Float(_) => Some(Type::Float),
        Value::Text(_) => Some(Type::Text),
        Value::Binary(_) => Some(Type::Binary),
        _ => None,
    });
    let widen = |a: Type, b: Type| {
        if a == b {
            a
        } else if a.is_number() && b.is_number() {
            Type::Float
        } else {
            Type::Unknown
        }
    };
    types.reduce(widen).unwrap_or_default()
}

fn read(connection: &Connection, sql: &str, limits: Limits) -> rusqlite::Result<Rows> {
    let mut statement = connection.prepare(sql)?;
    let described = |column: rusqlite::Column| {
        ResultColumn::new(column.name(), Type::from_declared(column.decl_type().unwrap_or_default()))
    };
    let columns: Vec<ResultColumn> = statement.columns().map(described).collect();
    let (mut collector, mut rows) = (Collector::new(limits), statement.raw_query());
    while let Some(row) = rows.next()? {
        let values = columns.iter().enumerate().map(|(index, column)| Ok(value(row.get_ref(index)?, column.ty)));
        if !collector.push(values.collect::<rusqlite::Result<_>>()?) {
            break;
        }
    }
    let mut result = collector.rows;
    for (index, mut column) in columns.into_iter().enumerate() {
        if column.ty == Type::Unknown {
            column.ty = type_of(result.column(index));
        }
        result.columns.push(column);
    }
    Ok(result)
}

fn unopened(path: &Path, cause: &std::io::Error) -> EngineError {
    let problem = match cause.kind() {
        std::io::ErrorKind::NotFound => {
            "does not exist; give a file, a database URL or the name of a configured source".into()
        }
        _ => format!("cannot be opened: {cause}"),
    };
    EngineError::new(ErrorClass::Input, format!("{} {problem}", path.display()))
}

impl Sqlite {
    pub fn new(path: &Path) -> Outcome<Self> {
        // An absolute path cannot be taken for a `file:` URI or for `:memory:`.
        let absolute =
            std::fs::metadata(path).and_then(|_| std::path::absolute(path)).map_err(|cause| unopened(path, &cause))?;
        Ok(Self { path: absolute, idle: Arc::default(), permits: Semaphore::new(POOL_SIZE), sums_exactly: false })
    }

    /// Runs work on a blocking thread, and interrupts it at the deadline or when this future is dropped.
    async fn run<T: Send + 'static>(
        &self,
        limits: Limits,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Outcome<T> {
        let _permit = self.permits.acquire().await;
        let cancel = CancelOnDrop(Arc::default());
        let (cancelled, idle, path) = (Arc::clone(&cancel.0), Arc::clone(&self.idle), self.path.clone());
        let sums_exactly = self.sums_exactly;
        let task = tokio::task::spawn_blocking(move || {
            let deadline = Instant::now() + limits.time;
            let reused = idle.lock().ok().and_then(|mut idle| idle.pop());
            let mut connection = reused.map_or_else(|| connect(&path, sums_exactly), Ok)?;
            let should_stop = move || cancelled.load(Ordering::Relaxed) || Instant::now() > deadline;
            connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(should_stop))?;
            connection.busy_timeout(limits.time.min(LOCK_WAIT))?;
            connection
                .set_limit(Limit::SQLITE_LIMIT_LENGTH, i32::try_from(limits.bytes.max(1 << 24)).unwrap_or(i32::MAX))?;
            let outcome = work(&mut connection);
            if let Ok(mut idle) = idle.lock() {
                idle.push(connection);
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
        let stamp = |ending: &str| {
            let found = std::fs::metadata(format!("{}{ending}", self.path.display())).ok();
            found.filter(|found| found.len() > 0).map(|found| (found.len(), found.modified().ok()))
        };
        Some(format!("{:?}", ["", "-wal"].map(stamp)))
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        let sql = sql.to_owned();
        self.run(limits, move |connection| {
            // Preparing trusts the schema that this connection last read; any read notices a newer one.
            connection.prepare_cached("SELECT 1 FROM sqlite_schema LIMIT 1")?.exists([])?;
            connection.prepare(&sql).map(drop)
        })
        .await
    }

    async fn plan(&self, sql: &str, limits: Limits, size_of: Sizes<'_>) -> Outcome<Plan> {
        let steps = self.fetch(&format!("EXPLAIN QUERY PLAN {sql}"), Limits { rows: usize::MAX, ..limits }).await?;
        Ok(plan::estimate(&steps, size_of))
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let sql = sql.to_owned();
        self.run(limits, move |connection| read(connection, &sql, limits)).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        Ok(Privileges { account: "the file is opened read-only".into(), ..Privileges::default() })
    }
}
