//! What retrieval needs from an embedding model.

use async_trait::async_trait;

use crate::ModelError;

#[async_trait]
pub trait Embedder: Send + Sync {
    /// Vectors are kept under this name, so it must change when they would.
    fn name(&self) -> String;

    /// One vector for each text, in order.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError>;
}
