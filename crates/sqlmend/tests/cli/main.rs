//! The binary, as a person or a script uses it.

mod answers;
mod bad_input;
mod context;
mod eval;
mod history;
mod setup;
mod support;
