//! Reads SQL as a compiler reads source: parse, resolve and guard. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod builder;
pub mod comparisons;
pub mod dates;
mod definitions;
mod finding;
pub mod functions;
mod guard;
pub mod ids;
mod intent;
pub mod lineage;
pub mod links;
mod naming;
mod narrowing;
pub mod node;
mod resolve;
pub mod routes;
pub mod script;
pub mod snapshots;
pub mod spelling;
pub mod syntax;
pub mod text;
pub mod tree;
pub mod typing;
mod violation;

pub use builder::SelectBuilder;
pub use dates::{date_readings, read_date};
pub use definitions::{columns_behind_generated, reads_of_view};
pub use finding::{Finding, Fix, Grade, Severity};
pub use guard::{Admitted, Guard, Rejection, Runnable};
pub use intent::{DefinedAnswer, Fit, Intent, Period};
pub use links::{Link, Links};
pub use naming::{Names, Stray};
pub use narrowing::{Narrowed, RowCondition};
pub use snapshots::{is_snapshot_date, may_hold_stocks};
pub use spelling::{is_unspaced, nearest, stems, words};
pub use sqlmend_catalog::{Audience, Language, Sentence, StoredText, sentence};
pub use syntax::statements::{Statement, StatementKind, find_statements};
pub use syntax::{fingerprint, literal_spans, split_script, string_literals};
pub use text::{Edit, Span};
pub use violation::{Doubt, Permits, Remedy, RuleId, Trust, Violation};
