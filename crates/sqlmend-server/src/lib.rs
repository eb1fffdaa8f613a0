//! The HTTP API, the web page and the MCP server: thin adapters over the one loop.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod caches;
mod buckets;
mod running;
mod caller;
mod locking;
mod access;
mod api;
mod app;
mod claims;
mod dashboards;
mod download;
mod gate;
mod listen;
mod mcp;
mod mcp_tools;
mod metrics;
mod page;
mod problem;
mod runs;
mod schema;
mod sources;
mod uploads;

pub use access::{Token, tokens};
pub use api::shares::revoke_token;
pub use caller::{Caller, Role};
pub use app::{FileOpener, Options, Proxy, Service};
pub use listen::serve;
pub use mcp::serve_stdio;
