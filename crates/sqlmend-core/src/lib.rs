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

mod allowance;
mod analysis;
mod answer;
mod answering;
mod builder;
mod clock;
mod conversation;
mod defining;
mod engine;
mod error;
mod events;
mod example;
mod examples;
mod executor;
mod explaining;
mod grounding;
mod indexing;
mod interpretation;
mod journal;
mod moved_dates;
mod privacy;
mod profiling;
mod prompts;
mod replay;
mod request;
mod settings;
mod shared;
mod source;
mod understanding;
mod voice;

pub use analysis::{Analysis, Claim, Inquiry, Planned, Step, StepState};
#[doc(hidden)]
pub use answer::Caveat;
pub use answer::FollowUp;
pub use answer::{Alternative, Answer, Attempt, Basis, Candidate, Choice, Definition, Estimate, Origin, Status, Usage};
pub use answering::Context;
pub use builder::Builder;
pub use engine::Engine;
pub use error::Error;
pub use events::{Approval, Event, Run, Stage};
pub use example::Example;
pub use request::Request;
#[doc(hidden)]
pub use request::{RequestFields, Verb};
pub use settings::{Effort, Settings};
pub use source::IndexReport;
pub use sqlmend_catalog::{EngineError, ErrorClass, Policy, ResultColumn, Type, Value};
pub use sqlmend_context::Recalled;
pub use sqlmend_db::{DateOrder, DecimalMark, ImportOptions, TotalRows};
pub use sqlmend_explain::{ExplainedStep, Explanation};
pub use sqlmend_metrics::{Comparison, Condition, Grain, MetricRequest, Operator};
pub use sqlmend_model::{Completion, Embedder, Ending, HostedModel, HostedOptions, Model, ModelError, Prompt, Purpose};
pub use sqlmend_sql::{Finding, Fix, Grade, Language, Period, Severity, Span};

/// What sqlmend's own front ends share. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::journal::{Outcome, Saved};
    pub use crate::moved_dates::Dates;
    pub use crate::shared::account;
}
