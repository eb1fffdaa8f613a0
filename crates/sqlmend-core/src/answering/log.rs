//! The attempts of one request, and which of them is the best so far.

use sqlmend_sql::sentence;
use std::sync::Arc;

use sqlmend_catalog::{Dialect, Rows};
use sqlmend_rules::Assumption;
use sqlmend_sql::{Admitted, Violation, fingerprint};

use super::draft::{AsWritten, Defined, Draft};
use crate::allowance::QueryCost;
use crate::journal::Original;
use crate::{Alternative, Attempt, Origin};

/// An attempt, with what only the loop needs to know of it.
pub(super) struct LogEntry {
    pub attempt: Attempt,
    /// The facts behind the attempt's findings. The history keeps only their words.
    pub violations: Vec<Violation>,
    pub verdict: Verdict,
    pub admitted: Option<Admitted>,
    /// Kept only while this is the best entry.
    pub rows: Option<Rows>,
    pub failed_on_data: bool,
    pub cost: crate::allowance::QueryCost,
    pub assumptions: Vec<Assumption>,
    pub anchor: Option<usize>,
    pub original: Option<AsWritten>,
    /// The way back to the original, if its result differs.
    pub way_back: Option<(Alternative, sqlmend_sql::Sentence)>,
    /// Set if its SQL was compiled from a request.
    pub defined: Option<Arc<Defined>>,
    pub follows_definitions: bool,
    pub follows_periods: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Verdict {
    /// Nothing is wrong with it.
    Sound,
    /// It failed through a fault of its own, or there is evidence against its result.
    Faulty,
    /// No other SQL would do better.
    Blocked,
    Refused,
    AwaitingApproval,
    Edited(String),
}

#[derive(Default)]
pub(super) struct AttemptLog {
    pub entries: Vec<LogEntry>,
    /// How many entries an earlier run of this record, or an earlier candidate, left.
    pub resumed_at: usize,
    /// The best entry that ran.
    pub best: Option<usize>,
}

impl LogEntry {
    pub fn new(attempt: Attempt, verdict: Verdict) -> Self {
        Self {
            attempt,
            violations: Vec::new(),
            verdict,
            admitted: None,
            rows: None,
            failed_on_data: false,
            cost: QueryCost::default(),
            assumptions: Vec::new(),
            anchor: None,
            original: None,
            way_back: None,
            defined: None,
            follows_definitions: false,
            follows_periods: true,
        }
    }

    pub fn changed_meaning(&self) -> bool {
        self.attempt.doubts().any(|finding| finding.is_of(sqlmend_sql::RuleId::MEANING_CHANGED))
    }

    /// Whether this entry, which ran, should replace an earlier one that ran.
    pub fn improves_on(&self, earlier: &Self) -> bool {
        let mine = self.attempt.doubts().count();
        let theirs = earlier.attempt.doubts().count();
        match self.attempt.origin {
            _ if self.defined.is_some() => true,
            Origin::User | Origin::Example | Origin::Definition => true,
            _ if self.changed_meaning() != earlier.changed_meaning() => earlier.changed_meaning(),
            // A rule removed a proven fault, even if that brought another to light.
            Origin::Rule => mine <= theirs,
            // A warning that went away only because its probe ran out of time has not gone away.
            Origin::Model => {
                mine + self.attempt.unchecked.len().saturating_sub(earlier.attempt.unchecked.len()) < theirs
            }
        }
    }
}

impl AttemptLog {
    /// Only the best entry keeps its rows. Each attempt keeps its count of them.
    pub fn push(&mut self, mut entry: LogEntry) {
        if entry.rows.is_some() && self.best.is_none_or(|best| entry.improves_on(&self.entries[best])) {
            if let Some(beaten) = self.best.replace(self.entries.len()) {
                self.entries[beaten].rows = None;
            }
        } else {
            entry.rows = None;
        }
        self.entries.push(entry);
    }

    pub fn earlier_entry_of(&self, draft: &Draft, dialect: Dialect) -> Option<usize> {
        let wanted = fingerprint(&draft.sql, dialect);
        // A query of an earlier request has no rows here, so it must run again.
        (self.resumed_at..self.entries.len()).rfind(|&index| {
            let attempt = &self.entries[index].attempt;
            fingerprint(&attempt.sql, dialect) == wanted
                && (draft.unusable.is_none() || attempt.error == draft.unusable)
        })
    }

    /// A query that has come back is recorded with the outcome that it already had. It does not run again.
    pub fn repeat_of(&self, same: usize, draft: Draft, voice: &crate::voice::Voice) -> LogEntry {
        let earlier = &self.entries[same].attempt;
        let sql = earlier.sql.clone();
        let findings = earlier.findings.clone();
        let error = earlier.error.clone();
        let reason = Some(voice.say(&sentence!("the same query as attempt {}, so the repairs stop here", same + 1)));
        LogEntry::new(
            Attempt { origin: draft.origin, sql, reason, findings, error, model: draft.model, ..Attempt::default() },
            Verdict::Faulty,
        )
    }

    /// Whether a model's repair ran into exactly the warnings, and gave exactly the rows, that it was sent to mend.
    pub fn repeats_evidence(&self, entry: &LogEntry) -> bool {
        self.best.map(|best| &self.entries[best]).is_some_and(|best| {
            let rows = |entry: &'_ LogEntry| entry.rows.as_ref().map(|rows| rows.rows.clone());
            let same_doubts = best
                .attempt
                .doubts()
                .map(|finding| &finding.rule)
                .eq(entry.attempt.doubts().map(|finding| &finding.rule));
            entry.attempt.origin == Origin::Model && same_doubts && rows(best) == rows(entry)
        })
    }

    /// What a repair of this entry departs from: the first query on the way here that ran.
    pub fn original_behind(&self, repaired: usize, is_proved: bool) -> Option<AsWritten> {
        let entry = &self.entries[repaired];
        let mut original = match &entry.original {
            Some(original) => original.clone(),
            None if entry.attempt.row_count.is_some() => AsWritten {
                place: Original { attempt: repaired, is_proved_wrong: true },
                rows: entry.rows.clone().map(Arc::new),
            },
            None => return None,
        };
        original.place.is_proved_wrong &= is_proved;
        Some(original)
    }

    /// The latest entry, unless a rule or a stray repair has only made things worse.
    pub fn to_repair(&self, latest: usize) -> usize {
        let entry = &self.entries[latest];
        let went_astray =
            entry.attempt.origin == Origin::Rule || entry.changed_meaning() || entry.attempt.sql.is_empty();
        if went_astray { self.best.unwrap_or(latest) } else { latest }
    }
}
