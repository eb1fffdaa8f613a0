//! Rules do no I/O. They ask for probes; this runs them, together and within the budget, and asks the rules again.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use sqlmend_sql::{Probe, Reach, Report, Subject};

use super::{Mending, Trial};
use crate::EngineError;

/// A probe's result can raise a further question, but not endlessly.
const MAX_ROUNDS: usize = 12;
const MAX_PROBES_A_ROUND: usize = 48;

impl Mending {
    /// The report is whole even if the loop was interrupted: what was not probed is listed as unchecked.
    /// Also gives the time that the probes took.
    pub(super) async fn check(&mut self, trial: &Trial, reach: Reach) -> (Report, Option<EngineError>, Duration) {
        let subject = Subject {
            guard: &self.view.guard,
            sql: &trial.attempt.sql,
            admitted: trial.admitted.as_ref(),
            syntax_error: if trial.admitted.is_none() { trial.attempt.findings.first() } else { None },
            question: self.request.question.as_deref().unwrap_or_default(),
            background: self.request.evidence.as_deref().unwrap_or_default(),
            intent: &self.understanding.intent,
            error: trial.attempt.error.as_ref(),
            rows: trial.rows.as_ref(),
            reach,
            disabled: &self.shared.settings.disabled_rules,
        };
        self.evidence.forget_costly_probes();
        let mut interrupted = None;
        let mut spent = Duration::ZERO;
        for _ in 0..MAX_ROUNDS {
            let report = sqlmend_sql::check(&subject, &self.evidence);
            if report.wanted.is_empty() || interrupted.is_some() {
                return (report, interrupted, spent);
            }
            let source = &self.shared.source;
            let view = &self.view;
            let started = Instant::now();
            let time = self.probe_time_left.saturating_sub(spent).min(self.shared.settings.query_timeout);
            let probe = async |probe: Probe| {
                let allowance = trial.cost.allowance(probe.extent);
                let probed = source.probe_within(view, &probe.sql, time, Some(allowance)).await;
                (probe.sql, probed)
            };
            let mut probes = Vec::new();
            report.wanted.into_iter().take(MAX_PROBES_A_ROUND).for_each(|wanted| probes.push(probe(wanted)));
            match self.clock.bound(join_all(probes)).await {
                Ok(results) => self.evidence.extend(results),
                Err(stopped) => interrupted = Some(stopped),
            }
            spent += started.elapsed();
        }
        (sqlmend_sql::check(&subject, &self.evidence), interrupted, spent)
    }
}
