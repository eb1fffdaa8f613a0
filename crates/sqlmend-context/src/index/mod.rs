//! The index of stored values, samples and embeddings: one SQLite file for one source under one set of attributes.
//!
//! It is a cache. Anything wrong with it, including another version's layout, is mended by building it again.

mod matching;
mod reading;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params};
use sha2::{Digest, Sha256};
use sqlmend_catalog::{Rows, TableId};
use sqlmend_sql::Guard;

use crate::Samples;

pub use self::matching::ValueMatch;
pub use self::reading::TableRead;

/// Raise this when the layout or the tokens change.
const LAYOUT: u32 = 2;
/// A value's row id is its table's number followed by this many bits.
const VALUE_BITS: u32 = 20;
const LOCK_WAIT: Duration = Duration::from_secs(10);
const DAY_SECONDS: i64 = 86_400;
/// A table up to this size is read again whenever its file has changed. A larger one is left alone for a minute.
const CHEAP_ROWS: i64 = 5_000;

const SCHEMA: &str = "
    DROP TABLE IF EXISTS about; DROP TABLE IF EXISTS reads; DROP TABLE IF EXISTS stored; DROP TABLE IF EXISTS vectors;
    CREATE TABLE about (stamp TEXT);
    CREATE TABLE reads (number INTEGER PRIMARY KEY AUTOINCREMENT, query TEXT UNIQUE, estimate INTEGER, version TEXT,
        read_at INTEGER, content TEXT, size INTEGER, samples TEXT);
    CREATE VIRTUAL TABLE stored USING fts5 (tokens, position UNINDEXED, value UNINDEXED, tokenize = ascii, detail = none, columnsize = 0);
    CREATE TABLE vectors (digest TEXT PRIMARY KEY, vector BLOB);";

#[derive(Debug)]
pub struct IndexError {
    pub message: String,
    /// The file is no use, as opposed to being busy or read-only.
    pub is_damage: bool,
}

pub struct ValueIndex(Mutex<State>);

struct State {
    connection: Connection,
    /// The reads that belong to the present catalog, by their numbers.
    current: HashMap<i64, TableId>,
    numbers: HashMap<TableId, i64>,
    last_samples: Option<LastSamples>,
}

/// What the last question was given, since the next one is likely to need it too.
struct LastSamples {
    tables: Vec<TableId>,
    samples: Arc<HashMap<TableId, Samples>>,
}

impl State {
    /// Spares each of many lookups its own locking of the file.
    fn reading(&self) -> rusqlite::Result<Transaction<'_>> {
        self.connection.unchecked_transaction()
    }

    fn samples(&self, tables: &[TableId]) -> Result<HashMap<TableId, Samples>, IndexError> {
        let mut found = HashMap::new();
        let _reading = self.reading()?;
        let mut select =
            self.connection.prepare_cached("SELECT samples FROM reads WHERE number = ? AND samples NOT NULL")?;
        for (table, number) in tables.iter().filter_map(|table| Some((*table, self.numbers.get(table)?))) {
            let text: Option<String> = select.query_row([number], |row| row.get(0)).optional()?;
            found.extend(text.and_then(|text| serde_json::from_str(&text).ok()).map(|samples| (table, samples)));
        }
        Ok(found)
    }
}

impl From<rusqlite::Error> for IndexError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{CannotOpen, DatabaseBusy, DatabaseLocked, DiskFull, ReadOnly};
        let is_sound =
            matches!(error.sqlite_error_code(), Some(CannotOpen | DatabaseBusy | DatabaseLocked | DiskFull | ReadOnly));
        Self { message: error.to_string(), is_damage: !is_sound }
    }
}

/// A short name for some text that stays the same from build to build.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| hash.chain_update(part).chain_update([0]));
    hash.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn forget_values(connection: &Connection, number: i64) -> rusqlite::Result<usize> {
    connection
        .prepare_cached("DELETE FROM stored WHERE rowid >= ? AND rowid < ?")?
        .execute([number << VALUE_BITS, (number + 1) << VALUE_BITS])
}

/// The key of a read: its query, and where its columns stand.
fn key(guard: &Guard, read: &TableRead) -> String {
    let columns = guard.catalog().table(read.table).columns.iter().map(|column| &column.name);
    digest([&read.sql].into_iter().chain(columns))
}

impl ValueIndex {
    /// With no file it is kept in memory. All that was indexed under another `policy` is erased.
    pub fn open(file: Option<&Path>, policy: &str) -> Result<Self, IndexError> {
        let mut connection = file.map_or_else(Connection::open_in_memory, Connection::open)?;
        connection.busy_timeout(LOCK_WAIT)?;
        // The journal alone makes it survive a killed process.
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")?;
        let stamp = digest([&LAYOUT.to_string(), policy]);
        let is_current = |connection: &Connection| {
            connection.query_row("SELECT stamp = ? FROM about", [&stamp], |row| row.get(0)) == Ok(true)
        };
        if !is_current(&connection) {
            let setup = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if !is_current(&setup) {
                setup.execute_batch(SCHEMA)?;
                setup.execute("INSERT INTO about VALUES (?)", [&stamp])?;
            }
            setup.commit()?;
        }
        Ok(Self(Mutex::new(State { connection, current: HashMap::new(), numbers: HashMap::new(), last_samples: None })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The tables that have never been read, and those whose rows may have changed, the likeliest first. `version`
    /// changes with the data, where the engine can tell. What the catalog no longer has is forgotten.
    pub fn survey(
        &self,
        guard: &Guard,
        version: Option<&str>,
        thorough: bool,
    ) -> Result<(Vec<TableRead>, Vec<TableRead>), IndexError> {
        let State { connection, current, numbers, last_samples } = &mut *self.state();
        *last_samples = None;
        let mut known: HashMap<String, (i64, Option<i64>, Option<String>, i64)> = connection
            .prepare("SELECT query, number, estimate, version, read_at FROM reads")?
            .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?))))?
            .collect::<Result<_, _>>()?;
        let mut unread = Vec::new();
        let mut suspect = Vec::new();
        for read in guard.access().tables(guard.catalog()).filter_map(|(table, _)| TableRead::of(guard, table)) {
            let Some((number, estimate, then, read_at)) = known.remove(&key(guard, &read)) else {
                unread.push(read);
                continue;
            };
            current.insert(number, read.table);
            numbers.insert(read.table, number);
            let age = now() - read_at;
            let is_cheap = read.estimate.is_some_and(|rows| rows < CHEAP_ROWS);
            let may_differ = match version {
                Some(version) => then.as_deref() != Some(version) && (thorough || is_cheap || age > 60),
                None => thorough || age > DAY_SECONDS,
            };
            if may_differ || estimate != read.estimate {
                suspect.push((estimate == read.estimate, read_at, read));
            }
        }
        if !known.is_empty() {
            let removal = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (number, ..) in known.into_values() {
                forget_values(&removal, number)?;
                removal.execute("DELETE FROM reads WHERE number = ?", [number])?;
            }
            removal.commit()?;
        }
        suspect.sort_by_key(|(same_size, read_at, _)| (*same_size, *read_at));
        Ok((unread, suspect.into_iter().map(|(.., read)| read).collect()))
    }

    /// Keeps what was read, all or nothing, and says how many tables had changed. A table that could not be read has
    /// no rows: it keeps what it had, and is tried again when it is next suspect.
    pub fn store(
        &self,
        guard: &Guard,
        version: Option<&str>,
        reads: &[(&TableRead, Option<Rows>)],
    ) -> Result<usize, IndexError> {
        let State { connection, current, numbers, last_samples } = &mut *self.state();
        *last_samples = None;
        let writing = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut changed = 0;
        for (read, rows) in reads {
            let note = "INSERT INTO reads (query, estimate, version, read_at) VALUES (?1, ?2, ?3, ?4)
                ON CONFLICT DO UPDATE SET estimate = ?2, version = ?3, read_at = ?4 RETURNING number, content";
            let stamp = params![key(guard, read), read.estimate, if rows.is_some() { version } else { None }, now()];
            let (number, before): (i64, Option<String>) =
                writing.prepare_cached(note)?.query_row(stamp, |row| row.try_into())?;
            current.insert(number, read.table);
            numbers.insert(read.table, number);
            let Some(rows) = rows else { continue };
            let values = read.values(rows);
            let samples = serde_json::json!(read.samples(rows)).to_string();
            let content =
                digest(values.iter().map(|(position, value)| format!("{position} {value}")).chain([samples.clone()]));
            if before.as_ref() == Some(&content) {
                continue;
            }
            changed += 1;
            if before.is_some() {
                forget_values(&writing, number)?;
            }
            let mut insert =
                writing.prepare_cached("INSERT INTO stored (rowid, tokens, position, value) VALUES (?, ?, ?, ?)")?;
            for (id, (position, value)) in (number << VALUE_BITS..).zip(&values) {
                insert.execute(params![id, matching::tokens(value), *position as i64, value])?;
            }
            let describe = "UPDATE reads SET content = ?, size = ?, samples = ? WHERE number = ?";
            writing.prepare_cached(describe)?.execute(params![content, values.len() as i64, samples, number])?;
        }
        writing.commit()?;
        Ok(changed)
    }

    /// Merges what a large build wrote in many pieces, each of which a lookup would otherwise search.
    pub fn compact(&self) -> Result<(), IndexError> {
        Ok(self.state().connection.execute_batch("INSERT INTO stored (stored) VALUES ('optimize')")?)
    }

    pub fn value_count(&self) -> Result<u64, IndexError> {
        Ok(self.state().connection.query_row("SELECT total(size) FROM reads", [], |row| row.get::<_, f64>(0))? as u64)
    }

    pub fn samples(&self, tables: &[TableId]) -> Result<Arc<HashMap<TableId, Samples>>, IndexError> {
        let mut state = self.state();
        if let Some(last) = &state.last_samples
            && last.tables == tables
        {
            return Ok(Arc::clone(&last.samples));
        }
        let samples = Arc::new(state.samples(tables)?);
        state.last_samples = Some(LastSamples { tables: tables.to_vec(), samples: Arc::clone(&samples) });
        Ok(samples)
    }

    pub fn vector(&self, model: &str, text: &str) -> Result<Option<Vec<f32>>, IndexError> {
        let state = self.state();
        let mut select = state.connection.prepare_cached("SELECT vector FROM vectors WHERE digest = ?")?;
        let bytes: Option<Vec<u8>> = select.query_row([digest([model, text])], |row| row.get(0)).optional()?;
        Ok(bytes.map(|bytes| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
    }

    pub fn store_vectors(&self, model: &str, texts: &[String], vectors: &[Vec<f32>]) -> Result<(), IndexError> {
        let mut state = self.state();
        let writing = state.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (text, vector) in texts.iter().zip(vectors) {
            let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
            writing.execute("REPLACE INTO vectors VALUES (?, ?)", params![digest([model, text]), bytes])?;
        }
        Ok(writing.commit()?)
    }
}
