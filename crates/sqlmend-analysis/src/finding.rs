//! What a check found, and how it may be mended.

use serde::{Deserialize, Serialize};

use crate::{Edit, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fix {
    pub grade: Grade,
    pub description: String,
    #[serde(skip)]
    pub(crate) edits: Vec<Edit>,
    /// Why the fix is a guess. It stays on the answer as a warning.
    #[serde(skip)]
    pub(crate) doubt: Option<String>,
    /// It changes which tables the query reads, so other fixes wait for the next round.
    #[serde(skip)]
    pub(crate) restructures: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    #[serde(skip)]
    pub(crate) departs_from: Option<Departure>,
}

/// What an answer may no longer claim to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Departure {
    Definition,
    Period,
}

impl Fix {
    pub(crate) fn certain(description: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        let description = description.into();
        let edits = edits.into_iter().collect();
        Self { grade: Grade::Certain, description, edits, doubt: None, restructures: false }
    }

    pub(crate) fn likely(description: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { grade: Grade::Likely, ..Self::certain(description, edits) }
    }

    pub(crate) fn hint(description: impl Into<String>) -> Self {
        Self { grade: Grade::Hint, ..Self::certain(description, []) }
    }

    /// The same edits, for a person to take or leave.
    pub(crate) fn only_offered(self) -> Self {
        Self { grade: Grade::Hint, ..self }
    }

    pub(crate) fn restructuring(self) -> Self {
        Self { restructures: true, ..self }
    }

    pub(crate) fn doubted(self, doubt: impl Into<Option<String>>) -> Self {
        Self { doubt: doubt.into(), ..self }
    }
}

impl Finding {
    #[doc(hidden)]
    pub fn new(rule: &str, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            severity,
            message: message.into(),
            span: None,
            evidence: None,
            fix: None,
            departs_from: None,
        }
    }

    pub(crate) fn departing_from(self, departure: Departure) -> Self {
        Self { departs_from: Some(departure), ..self }
    }

    pub(crate) fn at(self, span: Span) -> Self {
        Self { span: Some(span).filter(|span| span.end > 0), ..self }
    }

    pub(crate) fn with_evidence(self, evidence: impl Into<String>) -> Self {
        Self { evidence: Some(evidence.into()), ..self }
    }

    pub(crate) fn with_fix(self, fix: impl Into<Option<Fix>>) -> Self {
        Self { fix: fix.into(), ..self }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        self.with_fix(Fix::hint(hint))
    }
}
