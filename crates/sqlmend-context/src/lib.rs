//! The index of stored values, and the choice of what a model is shown of a schema.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod index;
mod lessons;
mod retrieval;
mod samples;
mod schema_text;

pub use index::{IndexError, TableRead, ValueIndex, ValueMatch, digest};
pub use lessons::lessons;
pub use retrieval::{Clues, Lexicon, embedding_text};
pub use samples::Samples;
pub use schema_text::{Recalled, Selection};
pub use schema_text::{describe, one_line};
