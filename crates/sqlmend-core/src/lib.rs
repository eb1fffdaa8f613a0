//! Ask a database a question and get a checked answer.
//!
//! A model writes SQL. sqlmend guards it, checks it against the real schema and data, runs it read-only, and repairs
//! it with evidence, a bounded number of times. This crate is the Rust API that later releases keep working.
//!
//! ```no_run
//! use sqlmend_core::{Engine, Request, Status};
//!
//! # async fn example() -> Result<(), sqlmend_core::Error> {
//! let engine = Engine::builder("shop.sqlite").open().await?;
//! let answer = engine.answer(Request::fix("SELECT count(*) FROM customer")).await;
//! if answer.status == Status::Answered {
//!     println!("{:?} gave {:?}", answer.sql, answer.rows);
//! }
//! # Ok(())
//! # }
//! ```

mod answer;
mod builder;
mod engine;
mod events;
mod interpretation;
mod journal;
mod mending;
mod privacy;
mod prompts;
mod request;
mod settings;
mod source;

pub use answer::{Answer, Attempt, Estimate, Origin, Status, Usage};
pub use builder::{Builder, Error};
pub use engine::Engine;
pub use events::{Approval, Event, Run, Stage};
pub use request::Request;
pub use settings::Settings;
pub use sqlmend_analysis::{Finding, Fix, Grade, Severity, Span};
pub use sqlmend_catalog::{EngineError, ErrorClass, Policy, ResultColumn, Type, Value};
pub use sqlmend_model::{Completion, Ending, HostedModel, HostedOptions, Model, ModelError, Prompt, Purpose};
