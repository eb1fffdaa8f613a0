//! Databases and scripted models for sqlmend's own tests.

mod database;
mod script;

pub use database::{SHOP, TestDatabase, engines, servers};
pub use script::Script;
pub use sqlmend_catalog::Dialect;
