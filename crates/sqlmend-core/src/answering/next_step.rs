//! What to do after an attempt. It is a pure choice: nothing here waits, runs or records.

use sqlmend_sql::{Guard, Sentence};

use super::draft::Draft;
use super::log::{AttemptLog, Verdict};
use crate::Origin;

pub(super) enum NextStep {
    Stop,
    /// A person changed the query before it ran.
    RunEdit(String),
    /// The rules have mended the query, for this reason.
    TryRules(Box<Draft>, Sentence),
    /// The model is to repair this entry.
    AskModel(usize),
}

/// What the request and its budget still allow.
#[derive(Clone, Copy)]
pub(super) struct Allowed {
    pub rules: bool,
    pub model: bool,
}

fn mended_by_rules(log: &AttemptLog, latest: usize, guard: &Guard) -> Option<NextStep> {
    let entry = &log.entries[latest];
    let mended = sqlmend_rules::mend(guard, &entry.attempt.sql, &entry.violations)?;
    let draft = Draft {
        origin: Origin::Rule,
        sql: mended.sql,
        model: entry.attempt.model.clone(),
        assumptions: entry.assumptions.iter().cloned().chain(mended.assumptions).collect(),
        // A rule changes only what its finding calls for, so it answers to an anchor only if its input had strayed.
        anchor: if entry.changed_meaning() { entry.anchor } else { None },
        original: log.original_behind(latest, mended.is_proved),
        ..Draft::default()
    };
    if log.earlier_entry_of(&draft, guard.dialect()).is_some() {
        return None;
    }
    Some(NextStep::TryRules(Box::new(draft), mended.reason))
}

pub(super) fn next_step(log: &AttemptLog, guard: &Guard, allowed: Allowed) -> NextStep {
    let Some(latest) = log.entries.len().checked_sub(1) else { return NextStep::Stop };
    match &log.entries[latest].verdict {
        Verdict::Edited(sql) => return NextStep::RunEdit(sql.clone()),
        Verdict::Faulty => {}
        Verdict::Sound | Verdict::Blocked | Verdict::Refused | Verdict::AwaitingApproval => return NextStep::Stop,
    }
    if allowed.rules
        && let Some(step) = mended_by_rules(log, latest, guard)
    {
        return step;
    }
    if allowed.model { NextStep::AskModel(log.to_repair(latest)) } else { NextStep::Stop }
}
