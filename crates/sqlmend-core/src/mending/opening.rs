//! Where a request starts: from given SQL, from a record that it continues, from an example, or from the model.

use std::sync::Arc;

use sqlmend_sql::{Legacy, MOVED_DATES, Probed};
use sqlmend_catalog::Value;

use super::{AsWritten, Draft, Halt, Mending, Trial, Verdict};
use crate::answer::can_repair;
use crate::conversation::{Earlier, leans_on_earlier};
use crate::journal::{self, Journal, Saved};
use crate::request::{Resumption, Task};
use crate::source::invalid;
use crate::understanding::Understanding;
use crate::{Effort, EngineError, Event, Finding, Origin, Purpose, Severity, Status};

impl Mending {
    /// Takes up a record's trail, and gives the query to go on with.
    fn resume(&mut self, saved: Saved, how: Resumption) -> Result<Option<Draft>, EngineError> {
        let Saved { record, attempts, outcome } = saved;
        let not =
            |wanted: &str| invalid(format!("record {} is not {wanted}; it is {}", record.id, outcome.status.name()));
        let current = outcome.final_attempt.and_then(|index| attempts.get(index)).cloned().unwrap_or_default();
        let is_mendable = can_repair(outcome.status, Some(&current));
        let again = |reason: &str, approved| {
            let legacy = current.findings.iter().cloned().filter_map(Legacy::of_finding).collect();
            Some(Draft {
                sql: current.sql.clone(),
                reason: Some(reason.into()),
                model: current.model.clone(),
                legacy,
                approved,
                original: outcome.original.map(|place| AsWritten { place, rows: None }),
                ..Draft::default()
            })
        };
        self.request.choice = outcome.choice.clone();
        let first = match how {
            Resumption::Approve if outcome.status == Status::AwaitingApproval => {
                self.runs_as_written = outcome.runs_as_written;
                self.example = outcome.example.clone();
                if !outcome.runs_as_written {
                    self.request.task = Task::resumed(&record.task);
                }
                again("approved", true)
            }
            Resumption::Approve => return Err(not("awaiting approval")),
            Resumption::Clarify(choice) if outcome.status == Status::NeedsClarification => {
                self.request.choice = Some(choice);
                None
            }
            Resumption::Clarify(_) => return Err(not("waiting for a choice")),
            Resumption::Repair if is_mendable => {
                again("checked again for a repair", current.row_count.is_some()).filter(|draft| !draft.sql.is_empty())
            }
            Resumption::Repair => {
                return Err(invalid(format!("record {} has nothing that a repair could mend", record.id)));
            }
            Resumption::Edit(sql) => {
                self.runs_as_written = true;
                Some(Draft { sql, reason: Some("edited".into()), ..Draft::default() })
            }
        };
        // "Yesterday" goes on meaning the day before the question was asked.
        if outcome.today.is_some() {
            Arc::make_mut(&mut self.shared).settings.today = outcome.today;
        }
        self.request.question = record.question;
        self.request.evidence = record.evidence;
        self.request.follows = outcome.follows;
        self.usage = outcome.usage;
        self.usage_before = outcome.usage;
        self.resumed_at = attempts.len();
        self.trials.extend(attempts.into_iter().map(|attempt| Trial::new(attempt, Verdict::Faulty)));
        Ok(first)
    }

    async fn earlier(&self) -> Result<Option<Earlier>, EngineError> {
        let Some(id) = &self.request.follows else { return Ok(None) };
        let saved = journal::load(&self.shared, id).await.map_err(invalid)?;
        let is_follow_up = self.request.question.as_deref().is_some_and(leans_on_earlier);
        Ok(if is_follow_up { Earlier::of(&saved) } else { None })
    }

    pub(super) async fn understand(&mut self) -> Result<(), EngineError> {
        let question = self.request.question.as_deref().unwrap_or_default();
        self.understanding =
            Understanding::of(&self.view, question, self.earlier().await?, self.shared.settings.date());
        if let Some(background) = &self.request.evidence {
            self.understanding.heed_background(&self.view, background);
        }
        match &self.request.choice {
            Some(choice) if !self.understanding.choose(choice) && !self.understanding.open.is_empty() => {
                let choices: Vec<String> = self
                    .understanding
                    .choices(&self.view)
                    .iter()
                    .map(|choice| format!("{} ({})", choice.id, choice.label))
                    .collect();
                Err(invalid(format!("`{choice}` is not one of the choices, which are {}", choices.join(", "))))
            }
            _ => Ok(()),
        }
    }

    /// After the catalog was read again, which may have renumbered the columns.
    pub(super) async fn understand_again(&mut self) -> Result<(), EngineError> {
        self.request.choice = self.understanding.choice.clone();
        self.understand().await
    }

    /// Reads the request, opens its record, and gives the SQL that came with it.
    pub(super) async fn open(&mut self) -> Result<Option<Draft>, EngineError> {
        let first = match self.request.resumes.clone() {
            Some((id, how)) => self.resume(journal::load(&self.shared, &id).await.map_err(invalid)?, how)?,
            None => self.request.sql.clone().map(|sql| Draft { sql, ..Draft::default() }),
        };
        self.understand().await?;
        self.journal = match &self.request.resumes {
            Some((id, _)) => Journal::continuing(&self.shared, Some(id.clone()), Some(self.events.clone())),
            None if self.request.is_recorded => Journal::begin(&self.shared, &self.request, self.events.clone()).await,
            None => Journal::default(),
        };
        self.journal.id().into_iter().for_each(|id| self.emit(Event::Recorded(id)));
        Ok(first)
    }

    async fn draft_from_example(&mut self) -> Option<Draft> {
        let request = &self.request;
        if request.task != Task::Ask || request.is_trial || request.choice.is_some() || !self.trials.is_empty() {
            return None;
        }
        // A follow-up is kept under its own words after those that it follows.
        let mut questions =
            self.understanding.earlier.as_ref().map(|earlier| earlier.questions.clone()).unwrap_or_default();
        questions.push(request.question.clone()?);
        let shelf = self.shared.shelf(&self.view).await;
        let stored = shelf.same(&questions.join(" "), request.evidence.as_deref())?;
        let example = stored.brought_to(&self.view, self.shared.settings.date());
        if let Some(cause) = &example.outdated {
            self.emit(Event::Notice(format!(
                "example {} is set aside, because {cause}; correct or remove it",
                example.id
            )));
            return None;
        }
        let mut legacy = Vec::new();
        if let Some(as_of) = stored.as_of
            && example.sql != stored.sql
        {
            let message =
                format!("this query was verified on {as_of}, and its dates have been moved with the calendar");
            legacy.extend(Legacy::of_finding(Finding::new(MOVED_DATES, Severity::Note, message)));
        }
        self.example = Some(example.id);
        self.runs_as_written = true;
        Some(Draft {
            origin: Origin::Example,
            sql: example.sql,
            reason: Some("verified for this question".into()),
            legacy,
            ..Draft::default()
        })
    }

    /// A question is interrupted only if its readings cannot be shown to give the same numbers.
    pub(crate) async fn settle_readings(&mut self) -> Result<(), Halt> {
        if let Some(why) = self.understanding.unanswerable() {
            return Err(Halt::Unanswerable(why));
        }
        if self.understanding.open.is_empty() {
            return Ok(());
        }
        let mut results: Vec<Vec<Option<f64>>> = Vec::new();
        // Before approval, nothing but single tables may be read.
        for sql in
            self.understanding.probes(&self.view).filter(|_| !self.shared.settings.confirm).ok_or(Halt::Unclear)?
        {
            let probe = self.shared.source.probe(&self.view, &sql, self.shared.settings.probe_budget);
            let Probed::Rows(rows) = self.clock.bound(probe).await? else { return Err(Halt::Unclear) };
            results.push(rows.rows.iter().flatten().map(Value::as_f64).collect());
            if results.last() != results.first() {
                return Err(Halt::Unclear);
            }
        }
        self.understanding.choose("1");
        Ok(())
    }

    pub(super) async fn pursue(&mut self, given: Option<Draft>) -> Result<(), Halt> {
        let first = match given {
            None => self.draft_from_example().await,
            given => given,
        };
        if let Some(first) = first {
            return self.mend(first).await;
        }
        self.settle_readings().await?;
        match (self.shared.settings.effort, self.shared.settings.confirm) {
            (Effort::High, false) => return self.deliberate().await,
            (Effort::High, true) => self.emit(Event::Notice(
                "high effort runs queries of its own, so it is off while queries need approval".into(),
            )),
            _ => {}
        }
        let first = self.draft(Purpose::Generation, None).await?;
        self.mend(first).await
    }
}
