//! High effort: explore the data and split the question, mend several candidates, and let their results vote.

use std::sync::Arc;
use std::time::Instant;

use sqlmend_sql::{Probed, StatementKind, find_statements};
use sqlmend_catalog::{Rows, same_result};
use sqlmend_context::one_line;
use sqlmend_model::without_reasoning;

use super::briefing::Occasion;
use super::{Halt, Mending, Verdict};
use crate::privacy::Masks;
use crate::{Candidate, Finding, Purpose, Severity};

/// Each candidate after the first is told to come at the question another way.
const APPROACHES: [&str; 3] = [
    "",
    "Follow the steps.",
    "Write it another way than the most obvious: check each join's keys, and what one row of the result stands for.",
];
const MAX_EXPLORATIONS: usize = 3;
const ROWS_SHOWN: usize = 8;
const MAX_STEPS: usize = 8;

impl Mending {
    /// The model's steps, and what its small queries showed. They pass the guard and the policy as probes do.
    async fn explore(&mut self) -> Result<String, Halt> {
        let Some(model) = self.shared.models.get(&Purpose::Generation).map(Arc::clone) else {
            return Ok(String::new());
        };
        let masks = (!self.shared.may_share_values_with(&*model))
            .then(|| Masks::of(&self.view.guard, [].iter(), self.understanding.earlier.as_ref()));
        let occasion = Occasion {
            purpose: Purpose::Planning,
            is_embedded: model.is_embedded(),
            repairing: None,
            masks: masks.as_ref(),
            explains: false,
        };
        let (prompt, _) = self.brief(occasion).await?;
        let reply = self.call(&*model, &prompt).await?.text;
        let reply = without_reasoning(&reply).unwrap_or_default();
        let steps =
            reply.lines().filter(|line| line.trim_start().starts_with(|c: char| c.is_ascii_digit())).take(MAX_STEPS);
        let mut notes = steps.fold("Steps:".to_owned(), |notes, step| notes + "\n" + &one_line(step));
        let queries = find_statements(reply, self.view.guard.dialect())
            .into_iter()
            .filter(|found| found.kind == StatementKind::Query);
        for sql in queries.map(|found| found.span.of(reply)).take(if masks.is_none() { MAX_EXPLORATIONS } else { 0 }) {
            let probe = self.shared.source.probe(&self.view, sql, self.shared.settings.probe_budget);
            if let Probed::Rows(rows) = self.clock.bound(probe).await? {
                let shown = serde_json::json!(rows.rows[..rows.rows.len().min(ROWS_SHOWN)]).to_string();
                notes += &format!("\n{} gave this data: {}", one_line(sql), one_line(&shown));
            }
        }
        Ok(notes)
    }

    /// A vote counts for less if the checks doubt its query, or it found nothing.
    fn weight(&self, finalist: usize) -> f64 {
        let attempt = &self.trials[finalist].attempt;
        let doubt = if attempt.doubts().next().is_some() { 0.3 } else { 1.0 };
        if attempt.row_count == Some(0) { doubt / 2.0 } else { doubt }
    }

    fn vote(&mut self, finalists: &[usize]) {
        let rows = |index: usize| self.trials[index].rows.as_ref().map_or(&[][..], |rows: &Rows| &rows.rows);
        let agree = |a: usize, b: usize| same_result(rows(a), rows(b), false);
        let support = |one: usize| {
            finalists.iter().filter(|&&other| agree(one, other)).map(|&other| self.weight(other)).sum::<f64>()
        };
        // Of equals the last is taken, so the earliest candidate is put last.
        let standing = |&one: &usize| (support(one), self.weight(one));
        let Some(&winner) = finalists
            .iter()
            .rev()
            .max_by(|a, b| standing(a).partial_cmp(&standing(b)).unwrap_or(std::cmp::Ordering::Equal))
        else {
            return;
        };
        let candidate = |&index: &usize| Candidate {
            attempt: index,
            agrees: agree(winner, index),
            row_count: rows(index).len(),
            first_row: rows(index).first().into_iter().flatten().map(ToString::to_string).collect(),
        };
        let candidates: Vec<Candidate> = finalists.iter().map(candidate).collect();
        let against = candidates.iter().filter(|candidate| !candidate.agrees).count();
        let is_contested = finalists.iter().any(|&other| !agree(winner, other) && support(other) >= support(winner));
        let message = format!("{against} of {} queries written for this question gave another result", finalists.len());
        let severity = if is_contested { Severity::Warning } else { Severity::Note };
        self.disagreement = (against > 0).then(|| Finding::new(sqlmend_sql::DISAGREEMENT, severity, message));
        self.candidates = candidates;
        self.best = Some(winner);
    }

    pub(super) async fn deliberate(&mut self) -> Result<(), Halt> {
        let started = Instant::now();
        let resumed_at = self.resumed_at;
        let calls_before = self.usage.model_calls;
        let mut finalists = Vec::new();
        let mut notes = None;
        let mut outcome = Ok(());
        self.call_limit = Some(calls_before + self.shared.settings.effort_calls);
        for (number, approach) in APPROACHES.into_iter().enumerate() {
            let calls_needed = if number == 1 { 2 } else { 1 };
            let has_budget = self.call_limit.is_some_and(|limit| self.usage.model_calls + calls_needed <= limit)
                && started.elapsed() < self.shared.settings.effort_time;
            if number > 0 && !has_budget {
                break;
            }
            let write = async {
                if number == 1 {
                    notes = Some(self.explore().await?);
                }
                self.notes = notes.as_ref().map(|notes| format!("{notes}\n{approach}"));
                self.resumed_at = self.trials.len();
                self.usage_before = self.usage;
                self.rule_rounds = 0;
                self.probe_time_left = self.shared.settings.probe_budget;
                let draft = self.draft(Purpose::Generation, None).await?;
                self.mend(draft).await
            };
            outcome = write.await;
            finalists.extend(self.best.take());
            // What stops the loop for one candidate, such as a refusal, is not tried again by another.
            if outcome.is_err()
                || self.trials.last().is_some_and(|trial| matches!(trial.verdict, Verdict::Refused | Verdict::Blocked))
            {
                break;
            }
        }
        self.resumed_at = resumed_at;
        self.vote(&finalists);
        outcome
    }
}
