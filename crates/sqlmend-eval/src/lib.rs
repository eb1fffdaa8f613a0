//! Measuring: regression sets and their reports, counterexample data, and what the history says about quality.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod cases;
mod counterexample;
mod judging;
mod plain;
mod replay;
mod report;
mod run;
mod statistics;
mod trails;

pub use cases::{Case, read_cases};
pub use counterexample::{Counterexample, distinguish};
pub use judging::{Mode, Outcome, Verdict};
pub use replay::Recorder;
pub use report::Manifest;
pub use report::{Comparison, Report, Summary};
pub use run::{Folder, Plan};
pub use trails::{Form, Stats, Tally, Trail, trails};
