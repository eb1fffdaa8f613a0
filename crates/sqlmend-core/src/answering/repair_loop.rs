//! The one loop: examine a draft, choose the next step, and repair, a bounded number of times.

use sqlmend_sql::sentence;
use sqlmend_store::EntryKind;

use super::budget::Budget;
use super::draft::{Draft, Halt};
use super::drafter::Drafter;
use super::examiner::{Examiner, ProbeMemory};
use super::log::{AttemptLog, LogEntry};
use super::next_step::{Allowed, NextStep, next_step};
use super::request_context::RequestContext;
use crate::journal::Journal;
use crate::request::Resumption;
use crate::{Event, Origin, Purpose, Stage, Usage};

pub(super) struct RepairLoop {
    pub context: RequestContext,
    pub budget: Budget,
    pub log: AttemptLog,
    pub journal: Journal,
    /// Why the model answered a warning with the same query.
    pub reason_for_keeping: Option<String>,
    memory: ProbeMemory,
}

impl RepairLoop {
    pub fn new(context: RequestContext, budget: Budget, log: AttemptLog, journal: Journal) -> Self {
        Self { context, budget, log, journal, reason_for_keeping: None, memory: ProbeMemory::default() }
    }

    /// `notes` are what the model is told beside the question.
    pub fn drafter<'a>(&'a mut self, notes: Option<&'a str>) -> Drafter<'a> {
        Drafter { context: &self.context, budget: &mut self.budget, log: &self.log, journal: &mut self.journal, notes }
    }

    pub async fn run(&mut self, mut draft: Draft, notes: Option<&str>) -> Result<(), Halt> {
        loop {
            self.context.emit(Event::Stage(Stage::Checking));
            let mut examiner = Examiner {
                context: &mut self.context,
                budget: &mut self.budget,
                log: &self.log,
                memory: &mut self.memory,
            };
            let entry = self.journal.write_noted_during(examiner.examine(draft)).await;
            let brings_news = !self.log.repeats_evidence(&entry);
            self.keep(entry);
            let may_repair = self.context.request.task.repairs() && !self.context.runs_as_written;
            let allowed = Allowed {
                rules: may_repair && self.budget.allows_rule_round(),
                model: may_repair && brings_news && self.model_may_repair(),
            };
            draft = match next_step(&self.log, &self.context.view.guard, allowed) {
                NextStep::Stop => return Ok(()),
                NextStep::RunEdit(sql) => {
                    self.context.runs_as_written = true;
                    self.context.example = None;
                    self.log.best = None;
                    Draft {
                        sql,
                        reason: Some(self.context.say(&sentence!("edited before running"))),
                        ..Draft::default()
                    }
                }
                NextStep::TryRules(draft, reason) => {
                    self.budget.rule_rounds += 1;
                    Draft { reason: Some(self.context.shared.voice.say(&reason)), ..*draft }
                }
                NextStep::AskModel(repairing) => {
                    let draft = self.drafter(notes).draft(Purpose::Repair, Some(repairing)).await?;
                    if let Some(same) = self.log.earlier_entry_of(&draft, self.context.view.guard.dialect()) {
                        if self.log.best == Some(same) {
                            self.reason_for_keeping = draft.reason.clone();
                        }
                        self.keep(self.log.repeat_of(same, draft, &self.context.shared.voice));
                        return Ok(());
                    }
                    draft
                }
            };
        }
    }

    fn keep(&mut self, entry: LogEntry) {
        self.journal.note(EntryKind::Attempt, &entry.attempt);
        self.context.emit(Event::Attempt(Box::new(entry.attempt.clone())));
        self.log.push(entry);
    }

    fn model_may_repair(&self) -> bool {
        // An approval continues the allowance that it interrupted; a request for a repair starts a new one.
        let is_approval = matches!(self.context.request.resumes, Some((_, Resumption::Approve)));
        let since = if is_approval { Usage::default() } else { self.budget.usage_before };
        let first = self.log.entries.get(if is_approval { 0 } else { self.log.resumed_at });
        let first_was_given = first.is_some_and(|first| first.attempt.origin != Origin::Model);
        let shared = &self.context.shared;
        shared.models.contains_key(&Purpose::Repair)
            && self.budget.allows_model_call(&shared.settings, since, first_was_given)
    }
}
