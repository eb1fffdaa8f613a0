//! Says what a query counted, in words that need no SQL. They come from the resolved query, never from a model.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod behind;
mod calls;
mod conditions;
mod counting;
mod explainer;
mod names;
mod remarks;
mod requests;
mod rows;
mod sections;
mod values;

use serde::{Deserialize, Serialize};

pub use behind::Listing;
pub use explainer::Subject;

/// What an answer's query does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Explanation {
    /// What is worked out from the rows, and what a reader should know of the data.
    pub summary: String,
    /// How the rows are chosen, in order.
    pub steps: Vec<ExplainedStep>,
    /// The parts of the SQL that could not be put into words. The text names each where it stands.
    pub unworded: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct ExplainedStep {
    pub text: String,
    /// How many rows there are after it. Null where counting them would cost too much.
    pub rows: Option<u64>,
}

/// It does no I/O. Counts are asked of the profiler, and are left out while it does not know them.
pub fn explain(subject: &Subject, profiler: &sqlmend_metrics::profile::Profiler) -> Explanation {
    // Borrowed again, so that all that the explainer holds has one lifetime.
    let profiler =
        sqlmend_metrics::profile::Profiler { guard: profiler.guard, look: Box::new(|look| (profiler.look)(look)) };
    let explainer = explainer::Explainer::new(subject, profiler);
    let steps = explainer.steps();
    let mut sentences = match subject.compiled {
        Some(compiled) => explainer.request_summary(compiled),
        None => vec![explainer.result_summary()],
    };
    sentences.extend(explainer.remarks());
    let summary = sqlmend_sql::Sentence::joined(sentences, sqlmend_sql::sentence!(". "));
    let worded = |step: rows::Step| ExplainedStep { text: step.text.in_language(subject.language), rows: step.rows };
    let summary = sqlmend_sql::sentence!("{}.", summary).in_language(subject.language);
    Explanation { summary, steps: steps.into_iter().map(worded).collect(), unworded: explainer.unworded.take() }
}

/// Empty where the row is no total, or its group cannot be told from its values.
pub fn rows_behind(subject: &Subject, row: &[sqlmend_catalog::Value]) -> Vec<Listing> {
    let profiler = sqlmend_metrics::profile::Profiler { guard: subject.guard, look: Box::new(|_| None) };
    explainer::Explainer::new(subject, profiler).listings(row)
}
