//! Which attempt is the answer.

use sqlmend_context::digest;

use super::{Halt, Mending, Trial, Verdict};
use crate::request::Task;
use crate::understanding::Reading;
use crate::{Answer, EngineError, ErrorClass, Event, Origin, Status};

fn with_hint(error: &EngineError) -> String {
    error.hint.as_ref().map_or_else(|| error.message.clone(), |hint| format!("{}. {hint}", error.message))
}

impl Trial {
    pub(super) fn changed_meaning(&self) -> bool {
        self.attempt.doubts().any(|finding| finding.rule == sqlmend_sql::MEANING_CHANGED)
    }

    /// Whether this trial, which ran, should replace an earlier one that ran.
    pub(super) fn improves_on(&self, earlier: &Self) -> bool {
        let mine = self.attempt.doubts().count();
        let theirs = earlier.attempt.doubts().count();
        match self.attempt.origin {
            Origin::User | Origin::Example => true,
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

impl Mending {
    /// Why the last trial is no answer.
    fn failure_message(&self, last: &Trial) -> Option<String> {
        let error = last.attempt.error.as_ref()?;
        let tried = self.trials.len() - self.resumed_at;
        let repairs_were_tried = tried > 1 && last.verdict == Verdict::Faulty && !self.runs_as_written;
        let told = with_hint(error);
        Some(if repairs_were_tried {
            format!("none of {tried} attempts ran; the last failed with: {told}")
        } else {
            told
        })
    }

    pub(super) fn conclude(&mut self, halt: Option<Halt>) -> Answer {
        let last = self.trials.len().checked_sub(1).filter(|&last| last >= self.resumed_at);
        let mut repair_error = None;
        let verdict = last.map(|last| self.trials[last].verdict.clone());
        let (status, chosen, message, error) = match (self.best, halt, verdict) {
            (_, _, Some(Verdict::AwaitingApproval)) => {
                (Status::AwaitingApproval, last, Some("the query has not run: it awaits approval".into()), None)
            }
            (Some(best), halt, _) => {
                if let Some(Halt::Error(error)) = halt {
                    self.emit(Event::Notice(format!("no repair was made: {}", error.message)));
                    repair_error = Some(error);
                }
                (Status::Answered, Some(best), None, None)
            }
            (None, Some(Halt::Unanswerable(why)), _) => {
                (Status::Unanswerable, None, Some(format!("the data cannot answer this: {why}")), None)
            }
            (None, Some(Halt::Unclear), _) => {
                let labels: Vec<String> = self.understanding.open.iter().map(Reading::label).collect();
                (
                    Status::NeedsClarification,
                    None,
                    Some(format!("the question has readings with different numbers: {}", labels.join("; or "))),
                    None,
                )
            }
            (None, Some(Halt::Error(error)), _) => (Status::Failed, last, Some(with_hint(&error)), Some(error)),
            (None, None, _) => {
                let error = self.trials.last().and_then(|trial| trial.attempt.error.clone());
                let status = match error.as_ref().map(|error| error.class) {
                    // It was prepared, which is all that was asked.
                    None if self.request.task == (Task::Check { run: false }) => Status::Answered,
                    Some(ErrorClass::Refused) => Status::Refused,
                    _ => Status::Failed,
                };
                (status, last, self.trials.last().and_then(|trial| self.failure_message(trial)), error)
            }
        };
        let rows = chosen
            .filter(|_| status == Status::Answered)
            .and_then(|index| self.trials[index].rows.take())
            .unwrap_or_default();
        let attempt = chosen.map(|index| self.trials[index].attempt.clone()).unwrap_or_default();
        let with_rows = !matches!(self.request.task, Task::Check { .. });
        let understanding = &self.understanding;
        let admitted = chosen.and_then(|index| self.trials[index].admitted.as_ref());
        let can_repair = crate::answer::can_repair(status, Some(&attempt));
        let final_trial = chosen.map(|index| &self.trials[index]);
        let follows_definitions =
            status != Status::Unanswerable && final_trial.is_none_or(|trial| trial.follows_definitions);
        let follows_periods = final_trial.is_none_or(|trial| trial.follows_periods);
        let shows_rows = with_rows && status == Status::Answered;
        Answer {
            digest: shows_rows.then(|| digest([attempt.sql.as_str(), &serde_json::json!(rows.rows).to_string()])),
            can_repair,
            id: self.request.id.clone(),
            status,
            message,
            sql: Some(attempt.sql).filter(|sql| !sql.is_empty()),
            columns: rows.columns,
            rows: if with_rows { rows.rows } else { Vec::new() },
            truncated: with_rows && rows.truncated,
            findings: attempt.findings.into_iter().chain(self.disagreement.take()).collect(),
            candidates: std::mem::take(&mut self.candidates),
            repair_error,
            unchecked: attempt.unchecked,
            definitions: if follows_definitions { understanding.definitions(&self.view) } else { Vec::new() },
            periods: if follows_periods { understanding.periods() } else { Vec::new() },
            choices: if status == Status::NeedsClarification { understanding.choices(&self.view) } else { Vec::new() },
            follow_up: understanding
                .earlier
                .as_ref()
                .map(|earlier| earlier.compared(understanding.intent.earlier.as_ref(), admitted)),
            example: self.example.clone(),
            error,
            estimate: attempt.estimate,
            model: attempt.model.or_else(|| {
                self.shared
                    .models
                    .get(&crate::Purpose::Generation)
                    .filter(|_| chosen.is_none())
                    .map(|model| model.name())
            }),
            attempts: self.trials.iter().map(|trial| trial.attempt.clone()).collect(),
            final_attempt: chosen,
            usage: self.usage,
            ..Answer::default()
        }
    }
}
