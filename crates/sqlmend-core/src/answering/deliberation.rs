//! High effort: explore the data and split the question, mend several candidates, and let their results vote.

use std::sync::Arc;
use std::time::Instant;

use sqlmend_catalog::{Rows, same_result};
use sqlmend_context::one_line;
use sqlmend_model::without_reasoning;
use sqlmend_rules::Probed;
use sqlmend_sql::{RuleId, Violation, find_statements, sentence};

use super::briefing::PromptRequest;
use super::draft::Halt;
use super::drafter::Drafter;
use super::log::{AttemptLog, Verdict};
use super::repair_loop::RepairLoop;
use crate::executor::QueryPurpose;
use crate::privacy::Masks;
use crate::{Candidate, Purpose, Severity};

/// Each candidate after the first is told to come at the question another way.
const APPROACHES: [&str; 3] = [
    "",
    "Follow the steps.",
    "Write it another way than the most obvious: check each join's keys, and what one row of the result stands for.",
];
const MAX_EXPLORATIONS: usize = 3;
const ROWS_SHOWN: usize = 8;
const MAX_STEPS: usize = 8;

/// How the candidates' results stand to the one that won.
#[derive(Default)]
pub(super) struct Vote {
    pub candidates: Vec<Candidate>,
    pub disagreement: Option<Violation>,
}

/// The model's steps, and what its small queries showed. They pass the guard and the policy as probes do.
async fn explore(mut drafter: Drafter<'_>) -> Result<String, Halt> {
    let Some(model) = drafter.context.shared.models.get(&Purpose::Generation).map(Arc::clone) else {
        return Ok(String::new());
    };
    let masks = (!drafter.context.shared.may_share_values_with(&*model))
        .then(|| Masks::of(&drafter.context.view.guard, [].iter(), drafter.context.understanding.earlier.as_ref()));
    let wanted = PromptRequest {
        purpose: Purpose::Planning,
        is_embedded: model.is_embedded(),
        repairing: None,
        masks: masks.as_ref(),
        explains: false,
    };
    let prompt = drafter.brief(wanted).await?;
    let reply = drafter.call(&*model, &prompt).await?.text;
    let reply = without_reasoning(&reply).unwrap_or_default();
    let steps =
        reply.lines().filter(|line| line.trim_start().starts_with(|c: char| c.is_ascii_digit())).take(MAX_STEPS);
    let mut notes = steps.fold("Steps:".to_owned(), |notes, step| notes + "\n" + &one_line(step));
    let dialect = drafter.context.view.guard.dialect();
    let queries = find_statements(reply, dialect).into_iter().filter(|found| found.is_sound_query(reply, dialect));
    for sql in queries.map(|found| found.span.of(reply)).take(if masks.is_none() { MAX_EXPLORATIONS } else { 0 }) {
        let probe = drafter.context.executor().read_small(
            QueryPurpose::Exploration,
            sql,
            drafter.context.shared.settings.probe_budget,
        );
        if let Probed::Rows(rows) = drafter.budget.clock.bound(probe).await? {
            let shown = serde_json::json!(rows.rows[..rows.rows.len().min(ROWS_SHOWN)]).to_string();
            notes += &format!("\n{} gave this data: {}", one_line(sql), one_line(&shown));
        }
    }
    Ok(notes)
}

/// A vote counts for less if the checks doubt its query, or it found nothing.
fn weight(log: &AttemptLog, finalist: usize) -> f64 {
    let attempt = &log.entries[finalist].attempt;
    let doubt = if attempt.doubts().next().is_some() { 0.3 } else { 1.0 };
    if attempt.row_count == Some(0) { doubt / 2.0 } else { doubt }
}

fn count_votes(log: &mut AttemptLog, vote: &mut Vote, finalists: &[usize]) {
    let rows = |index: usize| log.entries[index].rows.as_ref().map_or(&[][..], |rows: &Rows| &rows.rows);
    let agree = |a: usize, b: usize| same_result(rows(a), rows(b), false);
    let support =
        |one: usize| finalists.iter().filter(|&&other| agree(one, other)).map(|&other| weight(log, other)).sum::<f64>();
    // Of equals the last is taken, so the earliest candidate is put last.
    let standing = |&one: &usize| (support(one), weight(log, one));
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
    let message = sentence!("{} of {} queries written for this question gave another result", against, finalists.len());
    let severity = if is_contested { Severity::Warning } else { Severity::Note };
    vote.disagreement = (against > 0).then(|| Violation::new(RuleId::DISAGREEMENT, severity, message));
    vote.candidates = candidates;
    log.best = Some(winner);
}

pub(super) async fn deliberate(repairs: &mut RepairLoop, vote: &mut Vote) -> Result<(), Halt> {
    let started = Instant::now();
    let resumed_at = repairs.log.resumed_at;
    let calls_before = repairs.budget.usage.model_calls;
    let mut finalists = Vec::new();
    let mut notes = None;
    let mut outcome = Ok(());
    repairs.budget.call_limit = Some(calls_before + repairs.context.shared.settings.effort_calls);
    for (number, approach) in APPROACHES.into_iter().enumerate() {
        let calls_needed = if number == 1 { 2 } else { 1 };
        let has_budget =
            repairs.budget.call_limit.is_some_and(|limit| repairs.budget.usage.model_calls + calls_needed <= limit)
                && started.elapsed() < repairs.context.shared.settings.effort_time;
        if number > 0 && !has_budget {
            break;
        }
        let write = async {
            if number == 1 {
                notes = Some(explore(repairs.drafter(None)).await?);
            }
            let told = notes.as_ref().map(|notes| format!("{notes}\n{approach}"));
            repairs.log.resumed_at = repairs.log.entries.len();
            repairs.budget.renew_for_next_candidate(&repairs.context.shared.settings);
            let draft = repairs.drafter(told.as_deref()).draft(Purpose::Generation, None).await?;
            repairs.run(draft, told.as_deref()).await
        };
        outcome = write.await;
        finalists.extend(repairs.log.best.take());
        // What stops the loop for one candidate, such as a refusal, is not tried again by another.
        if outcome.is_err()
            || repairs
                .log
                .entries
                .last()
                .is_some_and(|entry| matches!(entry.verdict, Verdict::Refused | Verdict::Blocked))
        {
            break;
        }
    }
    repairs.log.resumed_at = resumed_at;
    count_votes(&mut repairs.log, vote, &finalists);
    outcome
}
