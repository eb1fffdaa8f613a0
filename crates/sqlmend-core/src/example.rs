//! The type of a verified example, and the search among those that are in memory.

use std::time::Instant;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sqlmend_metrics::terms;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Example {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub question: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    pub sql: String,
    /// The day from which the question's relative dates were counted. By default, the day that it is added.
    pub as_of: Option<Date>,
    /// Why it is set aside, if the schema, the policy or the calendar has outdated it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outdated: Option<String>,
}

/// One caller's examples, with the words of each question.
pub(crate) struct ExampleCache {
    pub read_at: Instant,
    pub examples: Vec<(Example, Vec<String>)>,
}

/// Symbols stay, because "above -5" is not "above 5".
pub(crate) fn normalised(question: &str) -> String {
    let spaced = question.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
    spaced.trim_end_matches(['?', '？', '.', '。', '!', '！', ' ']).to_owned()
}

pub(crate) const SIMILAR_EXAMPLES: usize = 3;

pub(crate) const LEAST_LIKENESS: f64 = 0.25;

pub(crate) const LONGEST_SHOWN: usize = 1_500;

impl ExampleCache {
    pub fn same(&self, question: &str, evidence: Option<&str>) -> Option<&Example> {
        self.examples
            .iter()
            .map(|(example, _)| example)
            .find(|example| example.asks(question) && example.evidence.as_deref() == evidence)
    }

    /// The likest first.
    pub fn similar(&self, question: &str, admits: impl Fn(&Example) -> bool) -> Vec<&Example> {
        let asked = if self.examples.is_empty() { Vec::new() } else { terms(question) };
        let likeness = |own: &[String]| {
            let shared = own.iter().filter(|term| asked.binary_search(term).is_ok()).count();
            shared as f64 / (own.len() + asked.len() - shared).max(1) as f64
        };
        let mut scored: Vec<_> = self.examples.iter().map(|(example, own)| (likeness(own), example)).collect();
        scored.retain(|(likeness, example)| {
            *likeness >= LEAST_LIKENESS && example.sql.len() <= LONGEST_SHOWN && admits(example)
        });
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().take(SIMILAR_EXAMPLES).map(|(_, example)| example).collect()
    }
}
