//! The history, documents such as examples, and leases: in a SQLite file, or in PostgreSQL for several machines.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod backend;
mod copying;
mod databases;
mod documents;
mod history;
mod leases;
mod postgres;
mod sqlite;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sqlmend_db::Location;

use crate::backend::{Backend, Datum, Fallible, Row};
pub use crate::copying::copy;
pub use crate::databases::Holdings;
pub use crate::documents::{Document, DocumentKind, Scope};
pub use crate::history::{Entry, EntryKind, NewEntry, Record, Selection, Summary};
pub use crate::leases::Lease;

/// It is opened and migrated on first use. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    /// The database behind each source's name, where it is known.
    databases: Arc<BTreeMap<String, String>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

/// An id for a record or a document. It is no secret.
pub fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Joins the conditions that have a value, and numbers their parameters. Leaving the others out lets an index be used.
fn conditions<const N: usize>(all: [(&str, Option<String>); N]) -> (String, Vec<Datum>) {
    let given = (1..).zip(all.into_iter().filter(|(_, value)| value.is_some()));
    let (filter, values): (String, _) = given
        .map(|(number, (condition, value))| {
            (format!(" AND {}", condition.replace('?', &format!("?{number}"))), Datum::Text(value))
        })
        .unzip();
    (format!("TRUE{filter}"), values)
}

impl Store {
    pub fn in_file(path: impl Into<PathBuf>) -> Self {
        Self { backend: Arc::new(sqlite::Sqlite::new(path.into())), databases: Arc::default() }
    }

    pub fn in_postgres(location: &Location) -> Result<Self, StoreError> {
        let backend = postgres::Postgres::new(location);
        let backend = backend.map_err(|cause| StoreError(format!("{location} cannot be the store: {cause}")))?;
        Ok(Self { backend: Arc::new(backend), databases: Arc::default() })
    }

    /// Its path, or its URL without the password.
    pub fn place(&self) -> String {
        self.backend.place()
    }

    fn failure(&self, cause: impl std::fmt::Display) -> StoreError {
        StoreError(format!("the history at {} cannot be used: {cause}; {}", self.place(), self.backend.way_out()))
    }

    async fn change(&self, sql: impl Into<String>, values: Vec<Datum>) -> Result<usize, StoreError> {
        self.backend.run(sql.into(), values).await.map(|done| done.changed).map_err(|cause| self.failure(cause))
    }

    async fn read<T>(
        &self,
        sql: impl Into<String>,
        values: Vec<Datum>,
        each: fn(&mut Row) -> Fallible<T>,
    ) -> Result<Vec<T>, StoreError> {
        let done = self.backend.run(sql.into(), values).await;
        done.and_then(|mut done| done.rows.iter_mut().map(each).collect()).map_err(|cause| self.failure(cause))
    }
}
