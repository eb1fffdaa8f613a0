//! Builds the index on first use, and brings it up to date.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sqlmend_catalog::TableId;
use sqlmend_context::{IndexError, TableRead, ValueIndex, digest, embedding_text};
use sqlmend_db::Limits;
use sqlmend_rules::Probed;
use tokio::sync::OnceCell;

use crate::executor::{Executor, QueryPurpose};
use crate::shared::Shared;
use crate::source::{IndexReport, Indexed, View};
use crate::{Embedder, Event, ModelError};

const TABLES_AT_ONCE: usize = 3;
/// An interruption loses at most this much work.
const SAVE_EVERY: Duration = Duration::from_millis(250);
const SAVE_EVERY_ROWS: usize = 10_000;
/// What a question spends on tables that may have changed. The rest wait for the next process, or for `index`.
const REFRESH_TIME: Duration = Duration::from_millis(200);
/// For one table, when a question is waiting. The index outlives the request, so the request's budget does not set it.
const READ_TIME: Duration = Duration::from_secs(2);
const READ_BYTES: usize = 4 << 20;
const COMPACT_AFTER_TABLES: usize = 100;
const TEXTS_AT_ONCE: usize = 40;
const UNUSED_LIFE: Duration = Duration::from_secs(30 * 86_400);

pub(crate) type Listener<'a> = &'a (dyn Fn(Event) + Sync);

fn unit_length(mut vector: Vec<f32>) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

/// Makes the folder, for its owner alone, and clears out indexes that nothing has touched for a month.
fn prepare_folder(folder: &Path) -> std::io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    for entry in
        std::fs::read_dir(folder)?.flatten().filter(|entry| entry.path().extension().is_some_and(|end| end == "index"))
    {
        let used = entry.metadata().and_then(|found| Ok(found.accessed()?.max(found.modified()?)));
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > UNUSED_LIFE)) {
            std::fs::remove_file(entry.path()).ok();
        }
    }
    Ok(())
}

impl Shared {
    fn index_file(&self) -> Option<PathBuf> {
        let setup = &self.source.setup;
        let attributes = format!("{:?}", self.attributes);
        let name = digest([&setup.name, &setup.location.identity(), &setup.location.viewpoint(), &attributes]);
        Some(setup.index_folder.as_ref()?.join(format!("{name}.index")))
    }

    async fn update(
        &self,
        view: &View,
        file: Option<&Path>,
        thorough: bool,
        tell: Listener<'_>,
    ) -> Result<Indexed, IndexError> {
        let index = ValueIndex::open(file, &format!("{:?}", self.source.setup.policy))?;
        let version = self.source.database.data_version();
        let (mut reads, suspect) = index.survey(&view.guard, version.as_deref(), thorough)?;
        let required = reads.len() + if thorough { suspect.len() } else { 0 };
        reads.extend(suspect);
        let time = if thorough { self.settings.query_timeout } else { READ_TIME.min(self.settings.query_timeout) };
        let fetch = async |read: &TableRead| match Executor::new(&self.source, view)
            .read(QueryPurpose::Indexing, &read.sql, Limits { time, rows: usize::MAX - 1, bytes: READ_BYTES })
            .await
        {
            Probed::Rows(rows) => Arc::into_inner(rows),
            _ => None,
        };
        let mut report = IndexReport::default();
        let mut unsaved = Vec::new();
        let started = Instant::now();
        let mut saved_at = started;
        let mut unsaved_rows = 0;
        for group in reads.chunks(TABLES_AT_ONCE) {
            if report.tables_read >= required && started.elapsed() > REFRESH_TIME {
                break;
            }
            let mut fetches = Vec::new();
            group.iter().for_each(|read| fetches.push(fetch(read)));
            for (read, rows) in group.iter().zip(join_all(fetches).await) {
                report.tables_read += 1;
                report.tables_skipped += usize::from(rows.is_none());
                unsaved_rows += rows.as_ref().map_or(0, |rows| rows.rows.len());
                unsaved.push((read, rows));
            }
            if saved_at.elapsed() > SAVE_EVERY || unsaved_rows > SAVE_EVERY_ROWS {
                report.tables_changed += index.store(&view.guard, version.as_deref(), &std::mem::take(&mut unsaved))?;
                saved_at = Instant::now();
                unsaved_rows = 0;
                tell(Event::Indexing { done: report.tables_read, total: reads.len() });
            }
        }
        if !unsaved.is_empty() {
            report.tables_changed += index.store(&view.guard, version.as_deref(), &unsaved)?;
        }
        if report.tables_changed > COMPACT_AFTER_TABLES {
            index.compact()?;
        }
        Ok(Indexed { values: index, report, vectors: OnceCell::new() })
    }

    /// Throws the index away, so that its next use builds it afresh.
    pub async fn discard_index(&self, view: &View) {
        let mut held = view.index.lock().await;
        *held = None;
        self.remove_index_file();
    }

    fn remove_index_file(&self) {
        for file in self.index_file().into_iter().flat_map(|file| [file.with_extension("index-journal"), file]) {
            std::fs::remove_file(file).ok();
        }
    }

    /// `thorough` reads every table that may have changed, however long that takes.
    pub async fn indexed(&self, view: &View, thorough: bool, tell: Listener<'_>) -> Result<Arc<Indexed>, IndexError> {
        let mut held = view.index.lock().await;
        if let Some(indexed) = held.as_ref()
            && !thorough
        {
            return Ok(Arc::clone(indexed));
        }
        let file = self.index_file();
        if let Some(folder) = file.as_ref().filter(|file| !file.exists()).and_then(|file| file.parent()) {
            prepare_folder(folder).ok();
        }
        let mut outcome = self.update(view, file.as_deref(), thorough, tell).await;
        if outcome.as_ref().is_err_and(|error| error.is_damage) {
            tell(Event::Notice("the index was damaged, and is being built again".into()));
            self.remove_index_file();
            outcome = self.update(view, file.as_deref(), thorough, tell).await;
        }
        if let (Err(error), Some(file), false) = (&outcome, &file, thorough) {
            tell(Event::Notice(format!(
                "the index cannot be kept at {}: {}; SQLMEND_HOME sets its folder",
                file.display(),
                error.message
            )));
            outcome = self.update(view, None, false, tell).await;
        }
        Ok(Arc::clone(held.insert(Arc::new(outcome?))))
    }
}

impl Indexed {
    /// Each table's embedding. Only those that the index lacks are computed.
    pub async fn vectors(
        &self,
        view: &View,
        embedder: &dyn Embedder,
        tell: Listener<'_>,
    ) -> Result<&[(TableId, Vec<f32>)], ModelError> {
        let embed_all = async || {
            let guard = &view.guard;
            let model = embedder.name();
            let mut vectors = Vec::new();
            let mut missing = Vec::new();
            for (table, _) in guard.access().tables(guard.catalog()) {
                let text = embedding_text(guard, table);
                match self.values.vector(&model, &text) {
                    Ok(Some(vector)) => vectors.push((table, vector)),
                    _ => missing.push((table, text)),
                }
            }
            let total = vectors.len() + missing.len();
            for group in missing.chunks(TEXTS_AT_ONCE) {
                let (tables, texts): (Vec<TableId>, Vec<String>) = group.iter().cloned().unzip();
                let found: Vec<Vec<f32>> = embedder.embed(&texts).await?.into_iter().map(unit_length).collect();
                // They can be computed again, so failing to keep them costs only time.
                self.values.store_vectors(&model, &texts, &found).ok();
                vectors.extend(tables.into_iter().zip(found));
                tell(Event::Indexing { done: vectors.len(), total });
            }
            Ok::<_, ModelError>(vectors)
        };
        Ok(self.vectors.get_or_try_init(embed_all).await?)
    }

    pub async fn similarities(
        &self,
        view: &View,
        embedder: &dyn Embedder,
        question: &str,
        tell: Listener<'_>,
    ) -> Result<Vec<(TableId, f32)>, ModelError> {
        let tables = self.vectors(view, embedder, tell).await?;
        let asked = unit_length(embedder.embed(&[question.to_owned()]).await?.concat());
        if let Some((_, other)) = tables.iter().find(|(_, vector)| vector.len() != asked.len()) {
            return Err(ModelError::Configuration(format!(
                "{} now gives vectors of {} numbers, and the index has some of {}; run `sqlmend index --rebuild`",
                embedder.name(),
                asked.len(),
                other.len()
            )));
        }
        Ok(tables.iter().map(|(table, vector)| (*table, vector.iter().zip(&asked).map(|(a, b)| a * b).sum())).collect())
    }
}
