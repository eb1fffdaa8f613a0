//! What is stored for a source belongs to its database, not to its name.

use std::sync::Arc;

use crate::backend::{Datum, values};
use crate::{Document, DocumentKind, Store, StoreError};

/// What is kept under a source's name for another database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holdings {
    pub database_key: String,
    pub items: i64,
}

/// The test that a row is a database's, given the numbers of the parameters that hold the source's name and the key.
fn is_own(source: usize, key: usize) -> String {
    let old_keys =
        format!("SELECT owner FROM documents WHERE kind = 'move' AND source = ?{source} AND database_key = ?{key}");
    format!("(database_key IN ('', ?{key}) OR database_key IN ({old_keys}))")
}

impl Store {
    /// The same store, which marks what it keeps for this source as this database's, and shows no other's under that name.
    #[must_use]
    pub fn for_database(mut self, source: &str, database_key: &str) -> Self {
        Arc::make_mut(&mut self.databases).insert(source.into(), database_key.into());
        self
    }

    pub(crate) fn database_key(&self, source: &str) -> String {
        self.databases.get(source).cloned().unwrap_or_default()
    }

    /// Adds the conditions that leave out other databases' rows.
    pub(crate) fn own_rows(&self, (mut filter, mut values): (String, Vec<Datum>)) -> (String, Vec<Datum>) {
        for (source, key) in self.databases.iter() {
            let number = values.len() + 1;
            filter += &format!(" AND (source <> ?{number} OR {})", is_own(number, number + 1));
            values.extend(values![source.clone(), key.clone()]);
        }
        (filter, values)
    }

    /// The other databases for which something is kept under this source's name.
    pub async fn namesakes(&self, source: &str) -> Result<Vec<Holdings>, StoreError> {
        let select = format!(
            "SELECT database_key, count(*) FROM
                (SELECT source, database_key FROM records UNION ALL SELECT source, database_key FROM documents) AS kept
            WHERE source = ?1 AND NOT {} GROUP BY database_key ORDER BY database_key",
            is_own(1, 2)
        );
        let values = values![source, self.database_key(source)];
        self.read(select, values, |row| Ok(Holdings { database_key: row.text()?, items: row.integer()? })).await
    }

    /// Lets a source's database see what was kept for it at another address. Nothing is taken from that address.
    pub async fn adopt(&self, source: &str, old_key: &str) -> Result<(), StoreError> {
        let earlier = "SELECT owner FROM documents WHERE kind = 'move' AND source = ?1 AND database_key = ?2";
        let mut old_keys = self.read(earlier, values![source, old_key], |row| row.text()).await?;
        old_keys.push(old_key.into());
        for owner in old_keys {
            let note = Document { id: crate::new_id(), owner, source: source.into(), ..Document::default() };
            self.save(DocumentKind::Move, note).await?;
        }
        Ok(())
    }
}
