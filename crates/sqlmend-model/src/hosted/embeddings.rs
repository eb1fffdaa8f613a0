//! Embeddings from a service that speaks OpenAI's `/embeddings`.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;

use super::HostedModel;
use super::failure::Failure;
use super::providers::Wire;
use crate::{Embedder, Model, ModelError};

/// The most that every known service takes.
const TEXTS_A_CALL: usize = 10;

#[derive(Deserialize)]
struct Embedded {
    /// Gemini leaves it out when it is 0.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[async_trait]
impl Embedder for HostedModel {
    fn name(&self) -> String {
        Model::name(self)
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut url = self.url.clone();
        url.set_path(&match self.provider.wire {
            Wire::OpenAi => self.url.path().replace("/chat/completions", "/embeddings"),
            Wire::Ollama => self.url.path().replace("/api/chat", "/v1/embeddings"),
            Wire::Anthropic => {
                return Err(ModelError::Configuration(
                    "anthropic has no embeddings; choose another service, or `embedded`".into(),
                ));
            }
        });
        let mut vectors = Vec::new();
        for batch in texts.chunks(TEXTS_A_CALL) {
            let reply = self.post_with_retries(&url, json!({"model": self.model, "input": batch})).await?;
            let read = reply.and_then(|mut reply| {
                let found = serde_json::from_value::<Vec<Embedded>>(reply["data"].take()).ok();
                found
                    .filter(|found| found.len() == batch.len())
                    .ok_or_else(|| Failure::nonsense("a reply without one embedding for each text"))
            });
            let mut found = read.map_err(|failure| self.explain(failure))?;
            found.sort_by_key(|found| found.index);
            vectors.extend(found.into_iter().map(|found| found.embedding));
        }
        Ok(vectors)
    }
}
