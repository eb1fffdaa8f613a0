//! What a model is told about a database and about today.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod calendar;
mod samples;
mod schema_text;
mod selection;

pub use calendar::Calendar;
pub use samples::{SampleQuery, Samples};
pub use schema_text::{SchemaText, describe};
pub use selection::select_tables;
