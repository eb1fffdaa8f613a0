//! Connectors: the only code that talks to a user's database.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod connector;
mod database;
pub mod demo;
mod location;
mod mysql;
mod pooled;
mod postgres;
mod sqlite;
mod tls;

#[cfg(test)]
mod engine_tests;

pub use connector::{Limits, Plan, Privileges};
pub use database::Database;
pub use location::{Location, LocationError};
pub use sqlite::scratch::Scratch;
