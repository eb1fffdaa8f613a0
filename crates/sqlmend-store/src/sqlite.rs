//! The store in one SQLite file, which several processes may write at once.

use std::error::Error;
use std::fs::OpenOptions;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Row, params, params_from_iter};
use rusqlite_migration::{M, Migrations};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::{Document, DocumentKind, Entry, EntryKind, Record, Scope, Selection, Store, StoreError, Summary};

/// Never edit a released migration: add another.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1_history.sql"), include_str!("migrations/2_documents.sql")];
const LOCK_WAIT: Duration = Duration::from_secs(5);
const SETUP_TRIES: u32 = 8;

const KINDS: [(EntryKind, &str); 4] = [
    (EntryKind::ModelCall, "model_call"),
    (EntryKind::Attempt, "attempt"),
    (EntryKind::Outcome, "outcome"),
    (EntryKind::Feedback, "feedback"),
];

const LIST: &str = "SELECT id, created_at, owner, source, attributes, task, question, evidence, sql,
        (SELECT body ->> 'status' FROM entries WHERE record = r.number AND kind = 'outcome' ORDER BY number DESC LIMIT 1),
        (SELECT count(*) FROM entries WHERE record = r.number AND kind = 'attempt')
    FROM records r
    WHERE number < coalesce((SELECT number FROM records WHERE id = ?), 9223372036854775807)";

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Opens its file on first use, so that making one cannot fail.
pub struct SqliteStore {
    path: PathBuf,
    connection: Arc<Mutex<Option<Connection>>>,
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
        return Err("a newer sqlmend wrote it; upgrade sqlmend".into());
    }
    // Two first runs race to switch the journal and to migrate. The loser looks again.
    for tries in 1..SETUP_TRIES {
        let Err(error) = set_up(&mut connection) else { return Ok(connection) };
        if error
            .downcast_ref::<rusqlite::Error>()
            .is_some_and(|error| error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy))
        {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(10) * tries);
    }
    set_up(&mut connection).map(|()| connection)
}

/// The conditions that have a value, each after an AND. Leaving the others out lets an index be used.
fn conditions<const N: usize>(all: [(&str, Option<String>); N]) -> (String, Vec<String>) {
    all.into_iter().filter_map(|(condition, value)| Some((format!(" AND {condition}"), value?))).unzip()
}

fn within(kind: DocumentKind, Scope { id, owner, source, attributes }: Scope) -> Fallible<(String, Vec<String>)> {
    let attributes = attributes.as_ref().map(serde_json::to_string).transpose()?;
    let (filter, values) =
        conditions([("id = ?", id), ("owner = ?", owner), ("source = ?", source), ("attributes = ?", attributes)]);
    Ok((format!("FROM documents WHERE kind = '{}'{filter}", kind.name()), values))
}

fn document(row: &Row) -> Fallible<Document> {
    Ok(Document {
        id: row.get(0)?,
        owner: row.get(1)?,
        source: row.get(2)?,
        attributes: serde_json::from_str(row.get_ref(3)?.as_str()?)?,
        body: serde_json::from_str(row.get_ref(4)?.as_str()?)?,
    })
}

fn summary(row: &Row) -> Fallible<Summary> {
    let record = Record {
        id: row.get(0)?,
        created_at: Timestamp::from_millisecond(row.get(1)?)?,
        owner: row.get(2)?,
        source: row.get(3)?,
        attributes: serde_json::from_str(row.get_ref(4)?.as_str()?)?,
        task: row.get(5)?,
        question: row.get(6)?,
        evidence: row.get(7)?,
        sql: row.get(8)?,
    };
    Ok(Summary { record, status: row.get(9)?, attempts: row.get(10)? })
}

fn entry(row: &Row) -> Fallible<Entry> {
    let name = row.get_ref(1)?.as_str()?;
    let (kind, _) =
        KINDS.into_iter().find(|(_, known)| *known == name).ok_or("it holds an entry of an unknown kind")?;
    Ok(Entry {
        at: Timestamp::from_millisecond(row.get(0)?)?,
        kind,
        body: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
    })
}

impl SqliteStore {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), connection: Arc::default() }
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> Fallible<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        // Waiting here, and not on a thread, keeps many requests from each holding one.
        let (path, mut held) = (self.path.clone(), Arc::clone(&self.connection).lock_owned().await);
        let task = tokio::task::spawn_blocking(move || match &mut *held {
            Some(connection) => work(connection),
            unopened => work(unopened.insert(open(&path)?)),
        });
        let outcome = task.await.unwrap_or_else(|cause| Err(cause.into()));
        outcome.map_err(|cause| {
            StoreError(format!(
                "the history at {} cannot be used: {cause}; SQLMEND_HOME sets its folder",
                self.path.display()
            ))
        })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn create(&self, record: Record) -> Result<(), StoreError> {
        self.with(move |connection| {
            let Record { id, created_at, owner, source, attributes, task, question, evidence, sql } = record;
            let values = params![
                id,
                created_at.as_millisecond(),
                owner,
                source,
                serde_json::to_string(&attributes)?,
                task,
                question,
                evidence,
                sql
            ];
            connection
                .prepare_cached("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(values)?;
            Ok(())
        })
        .await
    }

    async fn append(&self, record: &str, kind: EntryKind, body: Value) -> Result<(), StoreError> {
        let (record, name) =
            (record.to_owned(), KINDS.into_iter().find(|(known, _)| *known == kind).map(|(_, name)| name));
        self.with(move |connection| {
            let sql = "INSERT INTO entries VALUES (NULL, (SELECT number FROM records WHERE id = ?), ?, ?, ?)";
            connection.prepare_cached(sql)?.execute(params![
                record,
                Timestamp::now().as_millisecond(),
                name,
                body.to_string()
            ])?;
            Ok(())
        })
        .await
    }

    async fn list(&self, selection: Selection) -> Result<Vec<Summary>, StoreError> {
        self.with(move |connection| {
            let Selection { id_prefix, owner, source, attributes, text, older_than_id, limit } = selection;
            let (filter, values) = conditions([
                ("id >= ?", id_prefix.clone()),
                ("id < ? || char(1114111)", id_prefix),
                ("owner = ?", owner),
                ("source = ?", source),
                ("attributes = ?", attributes.as_ref().map(serde_json::to_string).transpose()?),
                ("instr(lower(concat(question, ' ', sql)), lower(?))", text),
            ]);
            let values = params_from_iter([older_than_id].into_iter().chain(values.into_iter().map(Some)));
            let mut statement =
                connection.prepare_cached(&format!("{LIST}{filter} ORDER BY number DESC LIMIT {limit}"))?;
            statement.query_and_then(values, summary)?.collect()
        })
        .await
    }

    async fn entries(&self, record: &str) -> Result<Vec<Entry>, StoreError> {
        let record = record.to_owned();
        self.with(move |connection| {
            let sql = "SELECT at, kind, body FROM entries WHERE record = (SELECT number FROM records WHERE id = ?) ORDER BY number";
            connection.prepare_cached(sql)?.query_and_then([record], entry)?.collect()
        })
        .await
    }

    async fn prune(&self, before: Timestamp) -> Result<usize, StoreError> {
        self.with(move |connection| {
            let deleted = connection.execute("DELETE FROM records WHERE created_at < ?", [before.as_millisecond()])?;
            let others = "DELETE FROM documents WHERE kind IN ('analysis', 'handover') AND saved_at < ?";
            let others = connection.execute(others, [before.as_millisecond()])?;
            // Otherwise the text would stay in the file's free pages.
            if deleted + others > 0 {
                connection.execute_batch("VACUUM")?;
            }
            Ok(deleted)
        })
        .await
    }

    async fn save(&self, kind: DocumentKind, document: Document) -> Result<(), StoreError> {
        self.with(move |connection| {
            let Document { id, owner, source, attributes, body } = document;
            let (attributes, now) = (serde_json::to_string(&attributes)?, Timestamp::now().as_millisecond());
            let values = params![kind.name(), id, owner, source, attributes, now, body.to_string()];
            connection.prepare_cached("REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)")?.execute(values)?;
            Ok(())
        })
        .await
    }

    async fn documents(&self, kind: DocumentKind, scope: Scope) -> Result<Vec<Document>, StoreError> {
        self.with(move |connection| {
            let (rows, values) = within(kind, scope)?;
            let mut statement = connection.prepare_cached(&format!(
                "SELECT id, owner, source, attributes, body {rows} ORDER BY saved_at, rowid"
            ))?;
            statement.query_and_then(params_from_iter(values), document)?.collect()
        })
        .await
    }

    async fn remove(&self, kind: DocumentKind, scope: Scope) -> Result<usize, StoreError> {
        self.with(move |connection| {
            let (rows, values) = within(kind, scope)?;
            Ok(connection.execute(&format!("DELETE {rows}"), params_from_iter(values))?)
        })
        .await
    }
}
