//! History, to which entries are only ever added; and documents, such as examples, which are replaced whole.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod sqlite;

use std::collections::BTreeMap;

use async_trait::async_trait;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

pub use sqlite::SqliteStore;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DocumentKind {
    Example,
    Token,
    /// A record that reviewers may see.
    Handover,
    Analysis,
    Dashboard,
    /// A link to a dashboard.
    Share,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub id: String,
    pub owner: String,
    pub source: String,
    pub attributes: BTreeMap<String, String>,
    pub body: Value,
}

/// Selects documents of one kind, oldest first. A field that is `None` selects all.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub id: Option<String>,
    pub owner: Option<String>,
    pub source: Option<String>,
    pub attributes: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub at: Timestamp,
    pub kind: EntryKind,
    pub body: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub record: Record,
    /// From the last outcome. `None` while the loop runs, and after it was killed.
    pub status: Option<String>,
    pub attempts: u32,
}

/// Selects records, newest first. A field that is `None` selects all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub id_prefix: Option<String>,
    pub owner: Option<String>,
    pub source: Option<String>,
    pub attributes: Option<BTreeMap<String, String>>,
    /// Text that the question or the given SQL holds.
    pub text: Option<String>,
    /// Continues a listing after this record.
    pub older_than_id: Option<String>,
    pub limit: u32,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

#[async_trait]
pub trait Store: Send + Sync {
    async fn create(&self, record: Record) -> Result<(), StoreError>;

    /// Once this returns, the entry survives the process being killed.
    async fn append(&self, record: &str, kind: EntryKind, body: Value) -> Result<(), StoreError>;

    async fn list(&self, selection: Selection) -> Result<Vec<Summary>, StoreError>;

    async fn entries(&self, record: &str) -> Result<Vec<Entry>, StoreError>;

    /// Deletes whole records, and analyses, made before a moment, and says how many.
    async fn prune(&self, before: Timestamp) -> Result<usize, StoreError>;

    /// Replaces any document of this kind with the same id.
    async fn save(&self, kind: DocumentKind, document: Document) -> Result<(), StoreError>;

    async fn documents(&self, kind: DocumentKind, scope: Scope) -> Result<Vec<Document>, StoreError>;

    /// Says how many there were.
    async fn remove(&self, kind: DocumentKind, scope: Scope) -> Result<usize, StoreError>;
}

impl DocumentKind {
    fn name(self) -> &'static str {
        match self {
            Self::Example => "example",
            Self::Token => "token",
            Self::Handover => "handover",
            Self::Analysis => "analysis",
            Self::Dashboard => "dashboard",
            Self::Share => "share",
        }
    }
}
