//! What a check found, in words, as programs and people get it.

use serde::{Deserialize, Serialize};

use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing. It never causes a repair.
    Note,
    /// The query runs, and there is evidence that its result is wrong.
    Warning,
    /// The query will not run.
    Error,
}

/// How far a fix can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Grade {
    /// Applied.
    Certain,
    /// Applied, and shown in the answer as an assumption. If that changes the rows, a warning gives both results.
    Likely,
    /// Passed to the model or the person.
    Hint,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Fix {
    pub grade: Grade,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub message: String,
    /// Bytes of the query that it is about.
    pub span: Option<Span>,
    /// What was seen in the data. This and the fix are the only parts that quote stored values.
    pub evidence: Option<String>,
    pub fix: Option<Fix>,
}
