//! Checks a resolved query against the schema, the data and the question, and mends it. It does no I/O.
//!
//! This crate is internal to sqlmend. Programs should depend on `sqlmend-core`.

mod assumption;
mod checking;
mod inspect;
mod meaning;
mod repair;
mod rules;
mod translation;

pub use assumption::Assumption;
pub use checking::{Report, check, other_readings};
pub use inspect::{Evidence, Extent, Probe, Probed, Reach, Subject};
pub use meaning::changes_of_meaning;
pub use repair::{Mended, Offer, mend, offers, proved_edits};
pub use rules::{Rule, explains_cost, house_rule_topic, rules};
