//! What is known of a question's meaning before any SQL is written, in a form that rules can hold a query to.

use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sqlmend_catalog::{ColumnId, Rows};

use crate::Admitted;

/// A phrase about time, as a half-open range of days.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Period {
    /// As the question has it.
    pub phrase: String,
    #[schemars(with = "String")]
    pub start: Date,
    /// The first day after the period.
    #[schemars(with = "String")]
    pub end: Date,
}

/// How closely a query must follow a period.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Exact,
    /// "The last 30 days": people disagree about the first and the last day, and may mean these whole units instead.
    Rolling(Date, Date),
    /// "Before last month": the period is only a landmark.
    Landmark,
}

/// What the definitions give for a question that was read whole.
#[derive(Clone, Debug)]
pub struct DefinedAnswer {
    pub sql: String,
    pub rows: Arc<Rows>,
    /// Each metric's name, with the columns of `rows` that may stand for it.
    pub metrics: Vec<(String, Vec<usize>)>,
    /// People disagree about its period's first and last day, so other rows prove nothing.
    pub has_loose_period: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Intent {
    /// The metrics and terms that the question names.
    pub definitions: Vec<String>,
    /// One of the metrics that it names is made of others.
    pub names_derived_metric: bool,
    /// Every word of the question is accounted for by the semantic file.
    pub is_read_whole: bool,
    pub defined: Option<DefinedAnswer>,
    pub periods: Vec<(Period, Fit)>,
    pub today: Date,
    /// The columns that the named metrics are dated by.
    pub metric_times: Vec<ColumnId>,
    /// Each table's usual time column.
    pub usual_times: Arc<[ColumnId]>,
    /// The query that this question follows up.
    pub earlier: Option<Admitted>,
    /// Columns that the earlier query filtered only because a metric, now replaced, required it.
    pub released: Vec<ColumnId>,
}

impl Period {
    #[doc(hidden)]
    pub fn new(phrase: impl Into<String>, start: Date, end: Date) -> Self {
        Self { phrase: phrase.into(), start, end }
    }

    /// The condition that keeps a column to this period.
    pub fn condition(&self, column: &str) -> String {
        format!("{column} >= '{}' AND {column} < '{}'", self.start, self.end)
    }
}
