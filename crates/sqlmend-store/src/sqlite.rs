//! The store in one SQLite file, which several processes may write at once.

use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, params_from_iter};
use rusqlite_migration::{M, Migrations};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Mutex;

use crate::backend::{Backend, Datum, Done, Fallible, MIGRATIONS, NEWER_FORMAT, Row};

const LOCK_WAIT: Duration = Duration::from_secs(5);
const SETUP_TRIES: u32 = 8;

pub(crate) struct Sqlite {
    path: PathBuf,
    connection: Arc<Mutex<Option<Connection>>>,
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn set_up(connection: &mut Connection) -> Fallible<()> {
    connection.pragma_update(None, "journal_mode", "WAL")?;
    // With WAL this loses nothing when a process dies, and spares a disk flush for each entry.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "foreign_keys", true)?;
    Ok(Migrations::from_iter(MIGRATIONS.map(M::up)).to_latest(connection)?)
}

fn open(path: &Path) -> Fallible<Connection> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    // Prompts hold sample values, so only the owner may read the file.
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => return Err(cause.into()),
        created => drop(created),
    }
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_WAIT)?;
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(NEWER_FORMAT.into());
    }
    // Two first runs race to switch the journal and to migrate. The loser looks again.
    for tries in 1..SETUP_TRIES {
        let Err(error) = set_up(&mut connection) else { return Ok(connection) };
        if error.downcast_ref().is_some_and(|error| !is_busy(error)) {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10) * tries);
    }
    set_up(&mut connection).map(|()| connection)
}

impl ToSql for Datum {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(number) => number.to_sql(),
            Self::Text(text) => text.to_sql(),
        }
    }
}

fn run(connection: &Connection, sql: &str, values: &[Datum]) -> Fallible<Done> {
    let mut statement = connection.prepare_cached(sql)?;
    let width = statement.column_count();
    let read = |row: &rusqlite::Row| -> Fallible<Row> {
        let datum = |index| match row.get_ref(index)? {
            ValueRef::Integer(number) => Ok(Datum::Integer(number)),
            _ => row.get(index).map(Datum::Text),
        };
        Ok(Row((0..width).map(datum).collect::<Result<Vec<_>, _>>()?.into_iter()))
    };
    let rows = statement.query_and_then(params_from_iter(values), read)?.collect::<Fallible<_>>()?;
    Ok(Done { rows, changed: connection.changes().try_into()? })
}

/// `None` if another process holds the lock.
fn run_without_waiting(connection: &Connection, sql: &str, values: &[Datum]) -> Fallible<Option<Done>> {
    connection.busy_timeout(Duration::ZERO)?;
    let outcome = run(connection, sql, values);
    connection.busy_timeout(LOCK_WAIT)?;
    match outcome {
        Err(error) if error.downcast_ref().is_some_and(is_busy) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Sqlite {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: Arc::default() }
    }
}

#[async_trait]
impl Backend for Sqlite {
    async fn run(&self, sql: String, values: Vec<Datum>) -> Fallible<Done> {
        // Waiting here, and not on a thread, keeps many requests from each holding one.
        let path = self.path.clone();
        let mut held = Arc::clone(&self.connection).lock_owned().await;
        // Adding a row is quicker than handing it to a thread. Only a server has better things to do meanwhile.
        if let Some(connection) = held.as_ref()
            && sql.starts_with("INSERT")
            && Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread
            && let Some(done) = run_without_waiting(connection, &sql, &values)?
        {
            return Ok(done);
        }
        tokio::task::spawn_blocking(move || match &mut *held {
            Some(connection) => run(connection, &sql, &values),
            unopened => run(unopened.insert(open(&path)?), &sql, &values),
        })
        .await?
    }

    async fn compact(&self) -> Fallible<()> {
        self.run("VACUUM".into(), Vec::new()).await.map(drop)
    }

    fn place(&self) -> String {
        self.path.display().to_string()
    }

    fn way_out(&self) -> &'static str {
        "SQLMEND_HOME sets its folder"
    }
}
