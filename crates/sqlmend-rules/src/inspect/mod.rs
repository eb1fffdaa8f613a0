//! What rules share: the query, the catalog and the evidence.

mod borrowing;
mod data;
mod editing;
mod evidence;
pub(crate) mod filters;
pub(crate) mod grain;
mod inspection;
pub(crate) mod joining;
pub(crate) mod pairings;
pub(crate) mod passing;
mod question;

use sqlmend_catalog::{EngineError, Rows};
use sqlmend_metrics::Semantics;
use sqlmend_sql::{Admitted, Guard, Intent, Violation};

pub(crate) use self::data::SAMPLE_ROWS;
pub(crate) use self::evidence::Observed;
pub use self::evidence::{Evidence, Extent, Probe, Probed, Reach};
pub(crate) use self::inspection::Inspection;
pub(crate) use self::question::Question;

/// A query and all that is known of how it fared.
pub struct Subject<'a> {
    pub guard: &'a Guard,
    pub sql: &'a str,
    pub admitted: Option<&'a Admitted>,
    /// Why the guard could not read it.
    pub syntax_error: Option<&'a Violation>,
    pub question: &'a str,
    /// Background that came with the question.
    pub background: &'a str,
    pub intent: &'a Intent,
    pub semantics: &'a Semantics,
    /// sqlmend wrote it from the definitions, so only what lies in the data can be wrong.
    pub is_compiled: bool,
    pub error: Option<&'a EngineError>,
    pub rows: Option<&'a Rows>,
    pub reach: Reach,
    pub disabled: &'a [String],
}

/// More would bury the reader, and cost more probes than a budget allows.
pub(crate) const MAX_FINDINGS_A_RULE: usize = 24;
