//! Reads SQL as a compiler reads source: parse, resolve, guard, check and mend. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod dates;
mod finding;
mod functions;
mod guard;
mod inspect;
mod intent;
mod lineage;
mod links;
mod meaning;
mod mend;
mod node;
mod resolve;
mod rules;
mod spelling;
mod syntax;
mod text;
mod tree;
mod typing;

pub use dates::{date_readings, read_date};
pub use finding::{Finding, Fix, Grade, Severity};
pub use guard::{Admitted, Guard, Rejection, Runnable};
pub use inspect::{Evidence, Probed, Reach, Report, Subject, check};
pub use intent::{Definition, Fit, Intent, Period};
pub use links::{Link, Links};
pub use meaning::changes_of_meaning;
pub use mend::{Legacy, Mended, mend};
pub use rules::{DISAGREEMENT, MEANING_CHANGED, PROMPT_TRUNCATED, Rule, TIME_RANGE, UNSURE, explains_cost, rules};
pub use spelling::{nearest, stems, words};
pub use syntax::naming::{Names, Stray};
pub use syntax::statements::{Statement, StatementKind, find_statements};
pub use syntax::{fingerprint, split_script, string_literals};
pub use text::{Edit, Span};
