//! Connectors: the only code that talks to a user's database.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod connector;
mod database;
pub mod demo;
mod duckdb;
mod import;
mod in_process;
mod location;
mod mysql;
mod pooled;
mod postgres;
mod sqlite;
mod stamp;
mod tls;
mod trino;
mod zone;

#[cfg(test)]
mod connection_tests;
#[cfg(test)]
mod engine_tests;

pub use connector::{Limits, Plan, Privileges};
pub use database::Database;
pub use import::{
    Ambiguity, DateOrder, DecimalMark, IMPORT_THREAD, ImportOptions, ImportProgress, Importing, TotalRows,
    is_importable,
};
pub use location::{Location, LocationError};
pub use pooled::IDLE_ANSWER_TIME;
pub use postgres::Dialer as PostgresDialer;
pub use sqlite::scratch::Scratch;
pub use tls::Encryption;
