//! Rules do no I/O. They ask for probes; this runs them, together and within the budget, and asks the rules again.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sqlmend_rules::{Evidence, Probe, Reach, Report, Subject};

use super::budget::Budget;
use super::log::LogEntry;
use super::request_context::RequestContext;
use crate::EngineError;
use crate::executor::QueryPurpose;

/// A probe's result can raise a further question, but not endlessly.
const MAX_ROUNDS: usize = 12;
const MAX_PROBES_A_ROUND: usize = 48;

/// The report is whole even if the loop was interrupted: what was not probed is listed as unchecked.
/// Also gives the time that the probes took.
pub(super) async fn check(
    context: &RequestContext,
    budget: &Budget,
    evidence: &mut Evidence,
    entry: &LogEntry,
    reach: Reach,
) -> (Report, Option<EngineError>, Duration) {
    let subject = subject(context, entry, reach);
    evidence.forget_costly_probes();
    let mut interrupted = None;
    let mut spent = Duration::ZERO;
    for _ in 0..MAX_ROUNDS {
        let report = sqlmend_rules::check(&subject, evidence);
        if report.wanted.is_empty() || interrupted.is_some() {
            return (report, interrupted, spent);
        }

        let started = Instant::now();
        let time = budget.probe_time_left.saturating_sub(spent).min(context.shared.settings.query_timeout);
        let probe = async |probe: Probe| {
            let allowance = entry.cost.allowance(probe.extent);
            let probed = context.executor().read_small(QueryPurpose::Probe(allowance), &probe.sql, time).await;
            (probe.sql, probed)
        };
        let mut probes = Vec::new();
        report.wanted.into_iter().take(MAX_PROBES_A_ROUND).for_each(|wanted| probes.push(probe(wanted)));
        match budget.clock.bound(join_all(probes)).await {
            Ok(results) => evidence.extend(results),
            Err(stopped) => interrupted = Some(stopped),
        }
        spent += started.elapsed();
    }
    (sqlmend_rules::check(&subject, evidence), interrupted, spent)
}

pub(super) fn subject<'a>(context: &'a RequestContext, entry: &'a LogEntry, reach: Reach) -> Subject<'a> {
    Subject {
        guard: &context.view.guard,
        sql: &entry.attempt.sql,
        admitted: entry.admitted.as_ref(),
        syntax_error: if entry.admitted.is_none() { entry.violations.first() } else { None },
        question: context.request.question.as_deref().unwrap_or_default(),
        background: context.request.evidence.as_deref().unwrap_or_default(),
        intent: &context.understanding.intent,
        semantics: &context.view.semantics,
        is_compiled: entry.defined.is_some() || context.request.is_compiled,
        error: entry.attempt.error.as_ref(),
        rows: entry.rows.as_ref(),
        reach,
        disabled: &context.disabled_rules,
    }
}
