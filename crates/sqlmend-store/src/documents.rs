//! Documents, such as examples and dashboards, which are replaced whole.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::backend::{Datum, Fallible, Row, values};
use crate::{Store, StoreError, conditions};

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
    /// The results of a dashboard's last scheduled refresh.
    Refresh,
    Upload,
    /// A piece of an upload's bytes.
    UploadPart,
    /// Says that a database was once at the address that is given as the owner.
    Move,
    /// Says that an alternative has been taken before.
    Habit,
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

impl DocumentKind {
    fn name(self) -> &'static str {
        match self {
            Self::Example => "example",
            Self::Token => "token",
            Self::Handover => "handover",
            Self::Analysis => "analysis",
            Self::Dashboard => "dashboard",
            Self::Share => "share",
            Self::Refresh => "refresh",
            Self::Upload => "upload",
            Self::UploadPart => "upload_part",
            Self::Move => "move",
            Self::Habit => "habit",
        }
    }
}

impl Scope {
    pub fn id(id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..Self::default() }
    }

    fn filter(self, kind: DocumentKind) -> (String, Vec<Datum>) {
        conditions([
            ("kind = ?", Some(kind.name().into())),
            ("id = ?", self.id),
            ("owner = ?", self.owner),
            ("source = ?", self.source),
            ("attributes = ?", self.attributes.map(|attributes| json!(attributes).to_string())),
        ])
    }
}

fn document(row: &mut Row) -> Fallible<Document> {
    Ok(Document {
        id: row.text()?,
        owner: row.text()?,
        source: row.text()?,
        attributes: row.json()?,
        body: row.json()?,
    })
}

impl Store {
    /// Replaces any document of this kind with the same id.
    pub async fn save(&self, kind: DocumentKind, document: Document) -> Result<(), StoreError> {
        let Document { id, owner, source, attributes, body } = document;
        let upsert = "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (kind, id) DO UPDATE
            SET owner = excluded.owner, source = excluded.source, attributes = excluded.attributes,
                saved_at = excluded.saved_at, body = excluded.body, database_key = excluded.database_key";
        let database_key = self.database_key(&source);
        let attributes = json!(attributes).to_string();
        let now = Timestamp::now().as_millisecond();
        self.change(upsert, values![kind.name(), id, owner, source, attributes, now, body.to_string(), database_key])
            .await
            .map(drop)
    }

    pub async fn documents(&self, kind: DocumentKind, scope: Scope) -> Result<Vec<Document>, StoreError> {
        let (filter, values) = self.own_rows(scope.filter(kind));
        let select = format!(
            "SELECT id, owner, source, attributes, body FROM documents WHERE {filter} ORDER BY saved_at, rowid"
        );
        self.read(select, values, document).await
    }

    pub async fn document(&self, kind: DocumentKind, id: &str) -> Result<Option<Document>, StoreError> {
        Ok(self.documents(kind, Scope::id(id)).await?.pop())
    }

    /// Says how many there were.
    pub async fn remove(&self, kind: DocumentKind, scope: Scope) -> Result<usize, StoreError> {
        let (filter, values) = self.own_rows(scope.filter(kind));
        self.change(format!("DELETE FROM documents WHERE {filter}"), values).await
    }
}
