//! What the compiler is given, and how it asks for more. It reads no data itself.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::civil::Date;
use sqlmend_catalog::Rows;
use sqlmend_sql::{Guard, Sentence};

use crate::{Metric, Semantics};

/// The rows of the small queries that were asked for, by their SQL. `None` for one that did not finish.
pub type Lookups = HashMap<String, Option<Arc<Rows>>>;

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub semantics: &'a Semantics,
    pub guard: &'a Guard,
    /// The metrics and terms that this caller may know.
    pub metrics: &'a [Arc<Metric>],
    pub today: Date,
    pub timezone: &'a str,
    /// With `None`, the data is not asked, and is taken to be as the file says.
    pub lookups: Option<&'a Lookups>,
    /// The request's values are stored ones already, so one that no row holds is no mistake.
    pub trusts_values: bool,
}

#[derive(Debug)]
pub enum Stop {
    /// Run these, add them to the lookups, and try again.
    Needs(Vec<String>),
    /// What is wrong with the request, and what would work.
    Invalid(Sentence),
}

pub(super) type Step<T> = Result<T, Stop>;

impl From<Sentence> for Stop {
    fn from(cause: Sentence) -> Self {
        Self::Invalid(cause)
    }
}

impl<'a> Setting<'a> {
    /// For SQL that is only shown or prepared.
    pub fn without_data(semantics: &'a Semantics, guard: &'a Guard) -> Self {
        let today = jiff::civil::date(2000, 1, 1);
        Self {
            semantics,
            guard,
            metrics: &semantics.metrics,
            today,
            timezone: "UTC",
            lookups: None,
            trusts_values: true,
        }
    }
}
