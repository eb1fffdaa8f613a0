//! A query on its way to being examined, and why the loop may stop short of one.

use std::sync::Arc;

use sqlmend_catalog::Rows;
use sqlmend_metrics::Compiled;
use sqlmend_rules::Assumption;

use crate::journal::Original;
use crate::{EngineError, Origin, Period};

/// A request, compiled.
pub(super) struct Defined {
    pub compiled: Compiled,
    /// Its period, in the words that it was asked in.
    pub periods: Vec<Period>,
    /// People disagree about that period's first and last day.
    pub has_loose_period: bool,
}

/// A query that is yet to be examined.
#[derive(Default)]
pub(super) struct Draft {
    pub origin: Origin,
    pub sql: String,
    pub reason: Option<String>,
    pub model: Option<String>,
    /// Assumptions and doubts of the fixes that led here.
    pub assumptions: Vec<Assumption>,
    /// The entry whose meaning this one must keep.
    pub anchor: Option<usize>,
    /// Why the model's reply could not be used.
    pub unusable: Option<EngineError>,
    pub approved: bool,
    /// Set if its SQL was compiled from a request.
    pub defined: Option<Arc<Defined>>,
    pub original: Option<AsWritten>,
}

/// The query that ran as it was written, and that repairs have since changed.
#[derive(Clone)]
pub(super) struct AsWritten {
    pub place: Original,
    /// `None` if it ran in an earlier request.
    pub rows: Option<Arc<Rows>>,
}

/// Why the loop ended without an entry to blame.
pub(crate) enum Halt {
    Error(EngineError),
    /// A person must choose between readings.
    Unclear,
    AskedBack(sqlmend_model::QuestionBack),
    Unanswerable(String),
}

impl From<EngineError> for Halt {
    fn from(error: EngineError) -> Self {
        Self::Error(error)
    }
}

impl Draft {
    pub fn of_definition(defined: Arc<Defined>) -> Self {
        Self {
            origin: Origin::Definition,
            sql: defined.compiled.sql.clone(),
            defined: Some(defined),
            ..Self::default()
        }
    }
}
