//! A language model that runs inside this process.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod attention;
mod bert;
mod convert;
mod download;
mod embedder;
mod generate;
mod heap;
mod kernel;
mod locate;
mod marking;
mod prefixes;
mod transformer;
mod vocabulary;
mod weights;

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use sqlmend_model::{Completion, Model, ModelError, Prompt};
use tokio::sync::{Mutex, OnceCell};

pub use self::embedder::EmbeddedEmbedder;
use self::generate::Generator;
use self::locate::ModelFiles;

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What a person waiting for the model should be told.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Downloading { file: String, done: u64, total: u64 },
    Quantising { done: u64, total: u64 },
    Notice(String),
}

pub type Reporter = Arc<dyn Fn(Progress) + Send + Sync>;

pub struct EmbeddedModel {
    wanted: Option<String>,
    model_files: ModelFiles,
    prefix_folder: Option<PathBuf>,
    loaded: OnceCell<(String, Arc<Mutex<Generator>>)>,
}

/// Tells blocking work to stop when the future that waits for it is dropped.
#[derive(Default)]
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Outcome<T> + Send + 'static) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await?
}

impl EmbeddedModel {
    /// `wanted` is a repository on Hugging Face, a folder or a GGUF file; by default, our choice. Nothing is read or
    /// downloaded until the model is needed.
    pub fn new(wanted: Option<&str>, cache: PathBuf, report: Reporter) -> Self {
        Self {
            wanted: wanted.map(str::to_owned),
            model_files: ModelFiles::new(cache, report),
            prefix_folder: None,
            loaded: OnceCell::new(),
        }
    }

    /// Keeps what it has read of each schema in this folder, for later processes.
    pub fn remembering_in(self, folder: PathBuf) -> Self {
        Self { prefix_folder: Some(folder), ..self }
    }

    /// Whether it can start without a download.
    pub fn is_on_disk(&self) -> bool {
        self.model_files.on_disk(self.wanted.as_deref()).is_some()
    }

    async fn load(&self) -> Result<&(String, Arc<Mutex<Generator>>), ModelError> {
        let load = async || {
            let (name, file) = self.model_files.fetch(self.wanted.as_deref()).await?;
            let shown = file.display().to_string();
            let unusable = |cause| {
                ModelError::Configuration(format!(
                    "{shown} cannot be used as a model: {cause}. If it is damaged, delete it and run again"
                ))
            };
            let folder = self.prefix_folder.clone();
            Ok((name, Arc::new(Mutex::new(blocking(move || Generator::open(&file, folder)).await.map_err(unusable)?))))
        };
        self.loaded.get_or_try_init(load).await
    }
}

#[async_trait]
impl Model for EmbeddedModel {
    fn name(&self) -> String {
        let loaded = self.loaded.get().map(|(name, _)| name.clone());
        let name = loaded.or_else(|| self.model_files.on_disk(self.wanted.as_deref())).or_else(|| self.wanted.clone());
        format!("embedded:{}", name.as_deref().unwrap_or(locate::PREFERRED))
    }

    fn is_embedded(&self) -> bool {
        true
    }

    async fn ready(&self) -> Result<(), ModelError> {
        self.load().await.map(drop)
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError> {
        let generator = Arc::clone(&self.load().await?.1);
        let prompt = prompt.clone();
        let stop = StopOnDrop::default();
        let stopped = Arc::clone(&stop.0);
        // Requests take turns in the order that they came, and one that is cancelled leaves the queue.
        let mut generator = generator.lock_owned().await;
        // Inside the pool, each of a token's hundreds of parallel steps starts without waking a thread.
        let work = move || rayon::scope(|_| generator.complete(&prompt, &stopped));
        blocking(work).await.map_err(|cause| ModelError::Configuration(format!("{} failed: {cause}", self.name())))
    }
}
