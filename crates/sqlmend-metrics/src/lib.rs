//! The business's definitions: the semantic file, periods, and the SQL that computes a metric. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod calendar;
mod change;
mod joins;
mod periods;
mod semantic;
mod terms;

pub use calendar::Calendar;
pub use change::ChangeQueries;
pub use joins::restriction;
pub use periods::{BusinessCalendar, Dated, speaks_of_time};
pub use semantic::{Condition, Glossary, Mentions, Metric, RowScope, SemanticError, SemanticFile, Semantics, draft};
pub use terms::{is_stop_word, terms, units};
