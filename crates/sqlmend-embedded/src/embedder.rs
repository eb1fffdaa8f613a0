//! An embedding model that runs inside this process.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use rayon::prelude::*;
use sqlmend_model::{Embedder, ModelError};
use tokio::sync::OnceCell;

use crate::bert::Bert;
use crate::locate::ModelFiles;
use crate::{Reporter, blocking};

const DEFAULT: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

pub struct EmbeddedEmbedder {
    name: String,
    model_files: ModelFiles,
    loaded: OnceCell<Arc<Bert>>,
}

impl EmbeddedEmbedder {
    /// `wanted` is a repository on Hugging Face or a folder. Nothing is downloaded until a text is embedded.
    pub fn new(wanted: Option<&str>, cache: PathBuf, report: Reporter) -> Self {
        Self {
            name: wanted.unwrap_or(DEFAULT).to_owned(),
            model_files: ModelFiles::new(cache, report),
            loaded: OnceCell::new(),
        }
    }
}

#[async_trait]
impl Embedder for EmbeddedEmbedder {
    fn name(&self) -> String {
        format!("embedded:{}", self.name)
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let unusable =
            |cause| ModelError::Configuration(format!("{} cannot be used for embeddings: {cause}", self.name));
        let load = async || {
            let folder = self.model_files.fetch_files(&self.name, &FILES).await?;
            blocking(move || Bert::open(&folder).map(Arc::new)).await.map_err(unusable)
        };
        let bert = Arc::clone(self.loaded.get_or_try_init(load).await?);
        let texts = texts.to_vec();
        blocking(move || texts.par_iter().map(|text| bert.embed(text)).collect()).await.map_err(unusable)
    }
}
