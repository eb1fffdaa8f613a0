//! Files, read through their import, which is made again when they change.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, Rows};

use super::Sqlite;
use crate::connector::{Connector, Limits, Outcome, Plan, Privileges, Sizes};
use crate::import::{Files, Importing};

pub(crate) struct Imported {
    files: Arc<Files>,
    current: Mutex<Option<Arc<Sqlite>>>,
}

fn unusable(message: impl ToString) -> EngineError {
    EngineError::new(ErrorClass::Input, message.to_string())
}

impl Imported {
    pub fn new(path: &Path, importing: &Importing) -> Outcome<Self> {
        let files = Files::new(path, importing).map_err(|cause| crate::in_process::unopened(path, &cause))?;
        Ok(Self { files: Arc::new(files), current: Mutex::default() })
    }

    fn current(&self) -> Outcome<Arc<Sqlite>> {
        self.current
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
            .ok_or_else(|| unusable("nothing is imported yet"))
    }
}

#[async_trait]
impl Connector for Imported {
    async fn catalog(&self) -> Outcome<Catalog> {
        let files = Arc::clone(&self.files);
        let mut import =
            tokio::task::spawn_blocking(move || files.import()).await.map_err(unusable)?.map_err(unusable)?;
        let sqlite = Arc::new(Sqlite { sums_exactly: true, ..Sqlite::new(&import.database)? });
        let mut catalog = sqlite.catalog().await?;
        for (name, notes) in std::mem::take(&mut import.notes) {
            catalog
                .find(None, &name)
                .into_iter()
                .for_each(|table| catalog.table_mut(table).import_notes = notes.clone());
        }
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = Some(sqlite);
        Ok(catalog)
    }

    async fn schema_version(&self) -> Outcome<Option<String>> {
        Ok(self.files.destination().map(|import| import.display().to_string()))
    }

    fn data_version(&self) -> Option<String> {
        Some(self.current().ok()?.path.display().to_string())
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        self.current()?.prepare(sql, limits).await
    }

    async fn plan(&self, sql: &str, limits: Limits, size_of: Sizes<'_>) -> Outcome<Plan> {
        self.current()?.plan(sql, limits, size_of).await
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        self.current()?.fetch(sql, limits).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        self.current()?.privileges().await
    }
}
