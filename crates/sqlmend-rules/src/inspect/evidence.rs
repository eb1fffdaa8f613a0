//! Probes: what rules ask of the data, and what comes back.

use std::collections::HashMap;
use std::sync::Arc;

use sqlmend_catalog::Rows;

/// What probes may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    /// Single stored tables, but no part of the query: it is not approved, or cannot run.
    BaseTables,
    Query,
}

/// How much a probe may read, which tells how to judge its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// The first rows of a table, however large it is.
    Sample,
    /// About as much as the query itself, whose LIMIT it shares.
    LikeQuery,
    /// Everything that it names: a search that finds nothing never reaches its LIMIT.
    Whole,
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub sql: String,
    pub extent: Extent,
}

#[derive(Clone, Debug)]
pub enum Probed {
    Rows(Arc<Rows>),
    /// The probe is not valid SQL here, so the question does not apply.
    Failed,
    OutOfTime,
    /// It was not run, because its plan costs far more than the query that it is about.
    TooCostly,
}

/// The results of probes, by their SQL.
#[derive(Debug, Default)]
pub struct Evidence(pub(super) HashMap<String, Probed>);

/// What a rule learns when it asks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Observed<T> {
    Known(T),
    /// The probe has been asked for. The rule will run again.
    Pending,
    Unknown,
}

impl Evidence {
    pub fn extend(&mut self, results: impl IntoIterator<Item = (String, Probed)>) {
        self.0.extend(results);
    }

    /// What is too costly beside one query may be cheap beside the next.
    pub fn forget_costly_probes(&mut self) {
        self.0.retain(|_, probed| !matches!(probed, Probed::TooCostly));
    }
}

impl<T> Observed<T> {
    pub fn known(self) -> Option<T> {
        match self {
            Self::Known(value) => Some(value),
            _ => None,
        }
    }

    pub fn and_then<U>(self, then: impl FnOnce(T) -> Observed<U>) -> Observed<U> {
        match self {
            Self::Known(value) => then(value),
            Self::Pending => Observed::Pending,
            Self::Unknown => Observed::Unknown,
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Observed<U> {
        self.and_then(|value| Observed::Known(change(value)))
    }
}

impl Observed<bool> {
    pub fn is_true(self) -> bool {
        self == Self::Known(true)
    }

    pub fn is_false(self) -> bool {
        self == Self::Known(false)
    }
}
