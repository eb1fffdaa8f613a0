//! What the loop needs from a language model.

use crate::RequestNames;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sqlmend_sql::Names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    Generation,
    Repair,
    Interpretation,
    /// Splitting a question into steps.
    Planning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    pub purpose: Purpose,
    /// The part that stays the same from question to question, so that it can be cached.
    pub system: String,
    pub user: String,
    /// Questions with their replies, which a model that we run ourselves is shown first, as its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub lessons: Vec<(String, String)>,
    #[serde(skip)]
    #[doc(hidden)]
    pub steering: Option<Steering>,
}

/// What a model that we run ourselves is held to as it writes a query.
#[derive(Clone, Debug, PartialEq)]
pub struct Steering {
    pub names: Names,
    /// Queries that have been tried.
    pub avoid: Vec<String>,
    /// Set if it may reply with a metric request instead.
    pub request: Option<RequestNames>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    #[default]
    Complete,
    /// It stopped early. What it wrote may be valid SQL and still lack a filter.
    CutOff,
    /// The model or a content filter would not answer.
    Declined,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Completion {
    pub text: String,
    pub ending: Ending,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// The server seems to have dropped part of the prompt without saying so.
    pub prompt_truncated: bool,
    /// Each name that the model wanted but could not use, and the one that it took instead.
    #[doc(hidden)]
    pub steered: Vec<(String, String)>,
    /// The logarithm of the chance that the model gave its own query.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likelihood: Option<f32>,
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
}

/// How long a model that we run ourselves took to its first token, and from there to its last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub reading_ms: f64,
    pub writing_ms: f64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The settings are wrong: a missing or rejected key, an unknown model, a prompt that cannot fit.
    #[error("{0}")]
    Configuration(String),
    /// The service is down, busy or out of credit, or answers with nonsense.
    #[error("{0}")]
    Unavailable(String),
}

#[async_trait]
pub trait Model: Send + Sync {
    /// The name that answers give as their model.
    fn name(&self) -> String;

    /// Whether prompts stay inside this process.
    fn is_embedded(&self) -> bool {
        false
    }

    /// Does slow one-time work, such as a download, which must not count against a question's deadline.
    async fn ready(&self) -> Result<(), ModelError> {
        Ok(())
    }

    /// Dropping the future abandons the call.
    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError>;
}

impl Prompt {
    pub fn new(purpose: Purpose, system: impl Into<String>, user: impl Into<String>) -> Self {
        Self { purpose, system: system.into(), user: user.into(), lessons: Vec::new(), steering: None }
    }
}

impl Completion {
    pub fn new(text: impl Into<String>, ending: Ending) -> Self {
        Self { text: text.into(), ending, ..Self::default() }
    }
}

/// Errs on the low side: four ASCII characters or two others to a token.
pub fn estimate_tokens(text: &str) -> u64 {
    if text.is_ascii() {
        return text.len() as u64 / 4;
    }
    text.chars().map(|character| if character.is_ascii() { 1 } else { 2 }).sum::<u64>() / 4
}
