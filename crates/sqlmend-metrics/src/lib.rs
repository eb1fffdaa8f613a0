//! The business's definitions: the semantic file, periods, metric requests and their SQL. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod calendar;
mod compiler;
mod drafting;
mod expression;
mod glossary;
mod house_text;
mod periods;
pub mod profile;
mod reading;
mod request;
mod restriction;
mod semantic;
mod terms;

pub use calendar::Calendar;
pub use compiler::{Compiled, Lookups, Setting, Stop, Unit, compile, compile_change, statement, trial_queries};
pub use drafting::{Draft, add_tested_keys, changes, draft, is_manifest};
pub use glossary::{Glossary, Mentions};
pub use house_text::{house_rule_lines, keeping_condition, latest_rows};
pub use periods::{BusinessCalendar, Dated, Grain, speaks_of_time};
pub use reading::{Question, Read, StoredValue, Unread};
pub use request::{Comparison, Condition, MetricRequest, Operator};
pub use restriction::restriction;
pub use semantic::{
    Dimension, Exclusion, Hop, Metric, SemanticError, SemanticFile, Semantics, TableRules, adds_unconverted,
};
pub use terms::{is_stop_word, terms, units};
