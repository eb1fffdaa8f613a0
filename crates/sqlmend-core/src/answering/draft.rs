//! A query on its way to being examined, and why the loop may stop short of one.

use std::sync::Arc;

use sqlmend_catalog::Rows;
use sqlmend_rules::Assumption;

use crate::journal::Original;
use crate::{EngineError, Origin};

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
    Unanswerable(String),
}

impl From<EngineError> for Halt {
    fn from(error: EngineError) -> Self {
        Self::Error(error)
    }
}
