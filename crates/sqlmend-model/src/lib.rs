//! Model services, and reading what they reply.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod embedder;
mod hosted;
mod model;
mod reply;
mod request_names;

pub use embedder::Embedder;
pub use hosted::{HostedModel, HostedOptions, http_client};
pub use model::{Completion, Ending, Model, ModelError, Prompt, Purpose, Steering, Timing, estimate_tokens};
pub use reply::{QuestionBack, Reading, ReplyContext, read_reply, stated_assumption, without_reasoning};
pub use request_names::RequestNames;
