//! Plain types that every other crate shares: dialects, tables, values, engine errors and the access policy.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod access;
mod comparison;
mod dialect;
mod engine_error;
pub mod escape;
mod inheritance;
mod language;
mod policy;
mod schema;
mod sentence;
mod sql_mode;
mod types;
mod value;
mod views;

pub use access::{Access, Denial};
pub use comparison::same_result;
pub use dialect::{Dialect, DialectFacts, Grammar, IntervalForm, LimitForm};
pub use engine_error::{EngineError, ErrorClass};
pub use inheritance::ParentKey;
pub use language::Language;
pub use policy::{Policy, PolicyError};
pub use schema::{
    Catalog, Column, ColumnId, Dating, ForeignKey, ImportNote, Reads, Table, TableId, TableKind, ZoneOffsets,
};
pub use sentence::{Argument, Audience, Sentence, StoredText, ToArgument};
pub use sql_mode::SqlMode;
pub use types::Type;
pub use value::{ResultColumn, Rows, Value};
