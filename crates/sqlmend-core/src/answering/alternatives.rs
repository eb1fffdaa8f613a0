//! What an answer says about the queries that it is not: the one as written, and those with the fixes that it left out.

use std::sync::Arc;
use std::time::Duration;

use sqlmend_catalog::Rows;
use sqlmend_db::Limits;
use sqlmend_rules::{Probed, Reach, Subject, offers, other_readings};
use sqlmend_sql::{RuleId, Violation, sentence};

use super::budget::Budget;
use super::difference::{Difference, difference, summary};
use super::log::{AttemptLog, LogEntry};
use super::request_context::RequestContext;
use crate::executor::QueryPurpose;
use crate::{Alternative, Answer, Severity, Status};

const MAX_ALTERNATIVES: usize = 3;
const MAX_READINGS_TRIED: usize = 6;
const LEAST_TIME: Duration = Duration::from_secs(1);

/// Runs the queries that an answer is set beside.
pub(super) struct Comparer<'a> {
    pub context: &'a RequestContext,
    pub budget: &'a mut Budget,
    pub log: &'a AttemptLog,
}

impl Comparer<'_> {
    /// A query's whole result, within what is left of the probes' budget.
    async fn read_aside(&mut self, sql: &str) -> Option<Arc<Rows>> {
        let started = std::time::Instant::now();
        let settings = &self.context.shared.settings;
        let limits = Limits { time: self.budget.probe_time_left.min(settings.query_timeout), ..settings.limits() };
        let read = self.budget.clock.bound(self.context.executor().read(QueryPurpose::Comparison, sql, limits)).await;
        self.budget.probe_time_left = self.budget.probe_time_left.saturating_sub(started.elapsed());
        match read {
            Ok(Probed::Rows(rows)) => Some(rows),
            _ => None,
        }
    }

    /// Says so, with both results, if repairs have led to other rows than the query as written gave.
    pub(super) async fn compare_with_original(&mut self, entry: &mut LogEntry) {
        let Some(original) = &entry.original else { return };
        let Some(rows) = &entry.rows else { return };
        let written = self.log.entries[original.place.attempt].attempt.sql.clone();
        let written_rows = match &original.rows {
            Some(rows) => Some(Arc::clone(rows)),
            None => self.read_aside(&written).await,
        };
        let is_ordered = entry.admitted.as_ref().is_some_and(|query| query.is_ordered());
        let found = match &written_rows {
            Some(written_rows) => match difference(written_rows, rows, is_ordered) {
                Some(found) => found,
                None if rows.truncated => Difference { before: sentence!("the same first rows"), after: summary(rows) },
                None => return,
            },
            None => Difference { before: sentence!("a result that could not be read again"), after: summary(rows) },
        };
        let mut finding = if original.place.is_proved_wrong {
            Violation::new(
                RuleId::CHANGED_RESULT,
                Severity::Note,
                sentence!("the query as written had a mistake, and gave another result"),
            )
        } else {
            let message =
                sentence!("the query as written gave another result, and the repair may have changed what was meant");
            Violation::new(RuleId::CHANGED_RESULT, Severity::Warning, message)
        };
        finding.evidence = Some(sentence!("as written: {}; repaired: {}", found.before, found.after));
        let place = entry.violations.partition_point(|other| other.severity >= finding.severity);
        entry.violations.insert(place, finding);
        let summary = sentence!("{} instead of {}", found.before, found.after);
        let alternative = Alternative {
            rule: RuleId::CHANGED_RESULT.name().into(),
            label: self.context.say(&sentence!("the query as written")),
            sql: written,
            summary: self.context.say(&summary),
        };
        entry.way_back = Some((alternative, summary));
    }

    /// Only those that run, and whose result differs from the answer's.
    pub(super) async fn alternatives(&mut self, answer: &Answer) -> Vec<Alternative> {
        let Some(entry) = answer.final_attempt.map(|index| &self.log.entries[index]) else { return Vec::new() };
        let (mut alternatives, mut outcomes): (Vec<_>, Vec<_>) = entry.way_back.iter().cloned().unzip();
        let has_run = answer.status == Status::Answered;
        // Nothing that is like a query may run before that query is approved.
        let may_mend_failure =
            answer.status == Status::Failed && self.context.runs_as_written && !self.context.shared.settings.confirm;
        if !self.context.request.task.repairs() || entry.defined.is_some() || !(has_run || may_mend_failure) {
            return alternatives;
        }
        let guard = &self.context.view.guard;
        let mut offers = offers(guard, &entry.attempt.sql, &entry.violations);
        let is_ordered = entry.admitted.as_ref().is_some_and(|query| query.is_ordered());
        let own = Rows { rows: answer.rows.clone(), truncated: answer.truncated, ..Rows::default() };
        if has_run {
            let subject = Subject { rows: Some(&own), ..super::probing::subject(self.context, entry, Reach::Nothing) };
            for reading in other_readings(&subject).into_iter().take(MAX_READINGS_TRIED) {
                offers.extend(sqlmend_rules::offers(guard, &entry.attempt.sql, &[reading]));
            }
        }
        // Each costs about as much as the query did, and the answer waits for them.
        let own_time = Duration::from_secs_f64((entry.attempt.elapsed_ms - entry.attempt.probe_ms).max(0.0) / 1_000.0);
        self.budget.probe_time_left = self.budget.probe_time_left.min(LEAST_TIME.max(3 * own_time));
        for offer in offers {
            if alternatives.len() == MAX_ALTERNATIVES || alternatives.iter().any(|known| known.sql == offer.sql) {
                continue;
            }
            let Some(rows) = self.read_aside(&offer.sql).await else { continue };
            let summary = match difference(&own, &rows, is_ordered) {
                _ if !has_run => summary(&rows),
                Some(found) => sentence!("{} instead of {}", found.after, found.before),
                None => continue,
            };
            if outcomes.contains(&summary) && answer.rows.len() == 1 {
                continue;
            }
            alternatives.push(Alternative {
                rule: offer.rule.name().into(),
                label: self.context.shared.voice.say(&offer.label),
                sql: offer.sql,
                summary: self.context.say(&summary),
            });
            outcomes.push(summary);
        }
        alternatives
    }
}
