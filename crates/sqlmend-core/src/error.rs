//! Why an engine could not be opened, or could not do what was asked of it.

use sqlmend_store::StoreError;

use crate::ModelError;
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that was given is wrong: a path, a URL, a policy, a template.
    #[error("{0}")]
    Configuration(String),
    /// The database or the model is out of reach.
    #[error("{0}")]
    Unreachable(String),
}

impl From<StoreError> for Error {
    fn from(cause: StoreError) -> Self {
        Self::Configuration(cause.to_string())
    }
}

impl From<ModelError> for Error {
    fn from(cause: ModelError) -> Self {
        match cause {
            ModelError::Configuration(message) => Self::Configuration(message),
            other => Self::Unreachable(other.to_string()),
        }
    }
}
