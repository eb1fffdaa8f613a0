//! Records and their entries, which are only ever added to.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::backend::{Fallible, NOW, Row, values};
use crate::{Store, StoreError, conditions};

/// One question or statement, and whose it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    pub id: String,
    pub created_at: Timestamp,
    pub owner: String,
    pub source: String,
    /// The row filters' attributes, under which all of its entries were made.
    pub attributes: BTreeMap<String, String>,
    /// `ask`, `fix` or `check`.
    pub task: String,
    pub question: Option<String>,
    pub evidence: Option<String>,
    pub sql: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    /// A prompt, and the raw reply or the error.
    ModelCall,
    Attempt,
    /// How the loop ended. A record that was approved later has several.
    Outcome,
    /// A person's verdict on the answer, perhaps with the right SQL.
    Feedback,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub at: Timestamp,
    pub kind: EntryKind,
    pub body: Value,
}

/// An entry that is still to be written.
#[derive(Debug)]
pub struct NewEntry {
    at: Timestamp,
    kind: EntryKind,
    json: String,
}

impl NewEntry {
    pub fn new(kind: EntryKind, body: &impl Serialize) -> Self {
        let json = serde_json::to_string(body).unwrap_or_else(|_| Value::Null.to_string());
        Self { at: Timestamp::now(), kind, json }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub record: Record,
    /// From the last outcome. `None` while the loop runs, and after it was killed.
    pub status: Option<String>,
    pub attempts: u32,
    /// Whether a server is working on it.
    #[serde(skip)]
    pub is_running: bool,
}

/// Selects records, newest first. A field that is `None` selects all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub id_prefix: Option<String>,
    pub owner: Option<String>,
    pub source: Option<String>,
    pub attributes: Option<BTreeMap<String, String>>,
    /// Continues a listing after this record.
    pub older_than_id: Option<String>,
    pub limit: u32,
}

const KINDS: [(EntryKind, &str); 4] = [
    (EntryKind::ModelCall, "model_call"),
    (EntryKind::Attempt, "attempt"),
    (EntryKind::Outcome, "outcome"),
    (EntryKind::Feedback, "feedback"),
];

fn summary(row: &mut Row) -> Fallible<Summary> {
    let record = Record {
        id: row.text()?,
        created_at: row.timestamp()?,
        owner: row.text()?,
        source: row.text()?,
        attributes: row.json()?,
        task: row.text()?,
        question: row.optional_text(),
        evidence: row.optional_text(),
        sql: row.optional_text(),
    };
    Ok(Summary {
        record,
        status: row.optional_text(),
        attempts: row.integer()?.try_into()?,
        is_running: row.integer()? > 0,
    })
}

fn entry(row: &mut Row) -> Fallible<Entry> {
    let at = row.timestamp()?;
    let name = row.text()?;
    let (kind, _) =
        KINDS.into_iter().find(|(_, known)| *known == name).ok_or("it holds an entry of an unknown kind")?;
    Ok(Entry { at, kind, body: row.json()? })
}

impl Store {
    pub async fn create(&self, record: Record) -> Result<(), StoreError> {
        let Record { id, created_at, owner, source, attributes, task, question, evidence, sql } = record;
        let insert = "INSERT INTO records (id, created_at, owner, source, attributes, task, question, evidence, sql, database_key)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)";
        let database_key = self.database_key(&source);
        let created_at = created_at.as_millisecond();
        let attributes = json!(attributes).to_string();
        self.change(
            insert,
            values![id, created_at, owner, source, attributes, task, question, evidence, sql, database_key],
        )
        .await
        .map(drop)
    }

    /// Once this returns, the entry survives the process being killed.
    pub async fn append(&self, record: &str, kind: EntryKind, body: Value) -> Result<(), StoreError> {
        self.append_all(record, vec![NewEntry::new(kind, &body)]).await
    }

    /// Writes them in their order, all or none.
    pub async fn append_all(&self, record: &str, entries: Vec<NewEntry>) -> Result<(), StoreError> {
        if entries.is_empty() {
            return Ok(());
        }
        let mut values = values![record];
        let mut rows = Vec::new();
        for entry in entries {
            let name = KINDS.into_iter().find(|(known, _)| *known == entry.kind).map(|(_, name)| name.to_owned());
            let [at, kind, body] = [1, 2, 3].map(|offset| values.len() + offset);
            rows.push(format!("((SELECT number FROM records WHERE id = ?1), ?{at}, ?{kind}, ?{body})"));
            values.extend(values![entry.at.as_millisecond(), name, entry.json]);
        }
        let insert = format!("INSERT INTO entries (record, at, kind, body) VALUES {}", rows.join(", "));
        self.change(insert, values).await.map(drop)
    }

    pub async fn list(&self, selection: Selection) -> Result<Vec<Summary>, StoreError> {
        let Selection { id_prefix, owner, source, attributes, older_than_id, limit } = selection;
        let (filter, values) = self.own_rows(conditions([
            ("number < coalesce((SELECT number FROM records WHERE id = ?), 9223372036854775807)", older_than_id),
            ("id >= ?", id_prefix.clone()),
            ("id < ?", id_prefix.map(|prefix| format!("{prefix}{}", char::MAX))),
            ("owner = ?", owner),
            ("source = ?", source),
            ("attributes = ?", attributes.map(|attributes| json!(attributes).to_string())),
        ]));
        let select = format!(
            "SELECT id, created_at, owner, source, attributes, task, question, evidence, sql,
                (SELECT body ->> 'status' FROM entries WHERE record = r.number AND kind = 'outcome' ORDER BY number DESC LIMIT 1),
                (SELECT count(*) FROM entries WHERE record = r.number AND kind = 'attempt'),
                (SELECT count(*) FROM leases WHERE key = r.id AND expires_at > {NOW})
            FROM records r WHERE {filter} ORDER BY number DESC LIMIT {limit}"
        );
        self.read(select, values, summary).await
    }

    pub async fn entries(&self, record: &str) -> Result<Vec<Entry>, StoreError> {
        let select = "SELECT at, kind, body FROM entries WHERE record = (SELECT number FROM records WHERE id = ?1) ORDER BY number";
        self.read(select, values![record], entry).await
    }

    /// Deletes whole records, and analyses, made before a moment, and says how many records.
    pub async fn prune(&self, before: Timestamp) -> Result<usize, StoreError> {
        let before = before.as_millisecond();
        let deleted = self.change("DELETE FROM records WHERE created_at < ?1", values![before]).await?;
        let others = "DELETE FROM documents WHERE kind IN ('analysis', 'handover') AND saved_at < ?1";
        self.change(format!("DELETE FROM leases WHERE expires_at < {NOW}"), values![]).await?;
        if deleted + self.change(others, values![before]).await? > 0 {
            self.backend.compact().await.map_err(|cause| self.failure(cause))?;
        }
        Ok(deleted)
    }
}
