//! Reads SQL as a compiler reads source: parse, resolve, guard, check and mend. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod finding;
mod functions;
mod guard;
mod node;
mod resolve;
mod syntax;
mod text;
mod tree;

pub use finding::{Finding, Fix, Grade, Severity};
pub use guard::{Admitted, Guard, Rejection, Runnable};
pub use syntax::statements::{Statement, StatementKind, find_statements};
pub use text::{Edit, Span};
