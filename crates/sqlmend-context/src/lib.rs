//! What a model is told about a database and a question: the semantic file, the index, retrieval and periods.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod calendar;
mod index;
mod joins;
mod lessons;
mod periods;
mod retrieval;
mod samples;
mod schema_text;
mod semantic;
mod terms;

pub use calendar::Calendar;
pub use index::{IndexError, TableRead, ValueIndex, ValueMatch, digest};
pub use joins::restriction;
pub use lessons::lessons;
pub use periods::{BusinessCalendar, Dated, speaks_of_time};
pub use retrieval::{Clues, Lexicon, embedding_text};
pub use samples::Samples;
pub use schema_text::{Recalled, Selection};
pub use schema_text::{describe, one_line};
pub use semantic::{Condition, Glossary, Mentions, Metric, RowScope, SemanticError, SemanticFile, Semantics, draft};
pub use terms::{terms, units};
