//! Reads SQL as a compiler reads source: parse, resolve, guard, check and mend. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod dates;
mod definitions;
mod finding;
mod functions;
mod guard;
mod inspect;
mod intent;
mod lineage;
mod links;
mod meaning;
mod mend;
mod narrowing;
mod node;
mod resolve;
mod rules;
mod snapshots;
mod spelling;
mod syntax;
mod text;
mod tree;
mod typing;
mod wording;

pub use dates::{date_readings, read_date};
pub use definitions::{columns_behind_generated, reads_of_view};
pub use finding::{Finding, Fix, Grade, Severity};
pub use guard::{Admitted, Guard, Rejection, Runnable};
pub use inspect::{Evidence, Extent, Probe, Probed, Reach, Report, Subject, check};
pub use intent::{Definition, Fit, Intent, Period};
pub use links::{Link, Links};
pub use meaning::changes_of_meaning;
pub use mend::{Legacy, Mended, Offer, mend, offers};
pub use narrowing::{Narrowed, RowCondition};
pub use rules::{
    CHANGED_RESULT, DISAGREEMENT, MEANING_CHANGED, MOVED_DATES, PROMPT_TRUNCATED, Rule, UNSURE, explains_cost, rules,
};
pub use snapshots::{is_snapshot_date, may_hold_stocks};
pub use spelling::{is_unspaced, nearest, stems, words};
pub use syntax::naming::{Names, Stray};
pub use syntax::statements::{Statement, StatementKind, find_statements};
pub use syntax::{fingerprint, literal_spans, split_script, string_literals};
pub use text::{Edit, Span};
pub use wording::{WordRole, Wording};
