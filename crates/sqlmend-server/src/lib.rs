//! The HTTP API, the web page and the MCP server: thin adapters over the one loop.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod access;
mod api;
mod app;
mod buckets;
mod caches;
mod caller;
mod claims;
mod dashboards;
mod download;
mod gate;
mod listen;
mod locking;
mod mcp;
mod mcp_results;
mod mcp_schema;
mod mcp_tools;
mod metrics;
mod page;
mod problem;
mod running;
mod runs;
mod schema;
mod search_words;
mod sources;
mod uploads;

pub use access::{Token, tokens};
pub use api::shares::revoke_token;
pub use app::{FileOpener, Options, Proxy, Service};
pub use caller::{Caller, Role};
pub use listen::serve;
pub use mcp::serve_stdio;
pub use sources::LateSource;
