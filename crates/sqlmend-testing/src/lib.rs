//! Databases and scripted models for sqlmend's own tests.

mod database;
mod duckdb_shell;
mod script;

pub use database::{SHOP, TestDatabase, duckdb, engines, servers};
pub use duckdb_shell::start_shell as start_duckdb_shell;
pub use script::Script;
pub use sqlmend_catalog::Dialect;
