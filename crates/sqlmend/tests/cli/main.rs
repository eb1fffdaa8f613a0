//! The binary, as a person or a script uses it.

mod answers;
mod bad_input;
mod history;
mod setup;
mod support;
