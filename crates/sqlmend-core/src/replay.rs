//! A kept answer, shown again.

use crate::journal::{Outcome, Saved};
use crate::{Answer, Engine, Request, Status};

impl Saved {
    /// Its answer as it was given. The rows are read again, and checked again, so they are today's.
    pub async fn answer(&self, engine: &Engine) -> Answer {
        let Outcome {
            status,
            message,
            sql,
            final_attempt,
            model,
            usage,
            elapsed_ms,
            definitions,
            mut periods,
            choices,
            follow_up,
            example,
            mut alternatives,
            ..
        } = self.outcome.clone();
        let current = final_attempt.and_then(|index| self.attempts.get(index)).cloned().unwrap_or_default();
        let can_repair = crate::answer::can_repair(status, Some(&current));
        let mut answer = Answer {
            status,
            message,
            findings: current.findings,
            unchecked: current.unchecked,
            error: current.error,
            ..Answer::default()
        };
        let has_rows = self.record.task != "check" || self.outcome.digest.is_some();
        if let Some(sql) = &sql
            && status == Status::Answered
            && has_rows
        {
            let mut fresh = engine.adjusted(|settings| settings.confirm = false).answer(Request::run(sql)).await;
            fresh.findings.retain(|new| answer.findings.iter().all(|old| old.rule != new.rule));
            // A query that reads the clock now covers other days than it did.
            let is_later = self.outcome.today != Some(engine.0.settings.date());
            if is_later && engine.reads_clock(sql).await {
                periods.clear();
            }
            // Their results were given beside rows that have changed.
            if fresh.digest != self.outcome.digest {
                alternatives.iter_mut().for_each(|alternative| alternative.summary.clear());
            }
            answer = Answer { findings: [answer.findings, std::mem::take(&mut fresh.findings)].concat(), ..fresh };
        }
        let record = Some(self.record.id.clone());
        let attempts = self.attempts.clone();
        Answer {
            record,
            attempts,
            sql,
            final_attempt,
            model,
            usage,
            elapsed_ms,
            definitions,
            periods,
            choices,
            follow_up,
            example,
            alternatives,
            can_repair,
            ..answer
        }
    }

}
