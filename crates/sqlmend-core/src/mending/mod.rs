//! The one loop: draft, examine, repair, a bounded number of times.

mod clock;
mod conclusion;
mod drafting;
mod examination;
mod probing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlmend_analysis::{Admitted, Evidence, Legacy, fingerprint};
use sqlmend_catalog::Rows;
use sqlmend_store::EntryKind;
use tokio::sync::{mpsc, watch};

use self::clock::Clock;
use crate::engine::Shared;
use crate::journal::{self, Journal};
use crate::request::Task;
use crate::source::View;
use crate::{Answer, Attempt, EngineError, ErrorClass, Event, Origin, Purpose, Request, Stage, Usage};

const MAX_RULE_ROUNDS: usize = 12;

/// A query that is yet to be examined.
#[derive(Default)]
struct Draft {
    origin: Origin,
    sql: String,
    reason: Option<String>,
    model: Option<String>,
    /// Assumptions and doubts of the fixes that led here.
    legacy: Vec<Legacy>,
    /// The trial whose meaning this one must keep.
    anchor: Option<usize>,
    /// Why the model's reply could not be used.
    unusable: Option<EngineError>,
    approved: bool,
}

/// An attempt, with what only the loop needs to know of it.
struct Trial {
    attempt: Attempt,
    verdict: Verdict,
    admitted: Option<Admitted>,
    /// Kept only while this is the best trial.
    rows: Option<Rows>,
    failed_on_data: bool,
    legacy: Vec<Legacy>,
    anchor: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
enum Verdict {
    /// Nothing is wrong with it.
    Sound,
    /// It failed through a fault of its own, or there is evidence against its result.
    Faulty,
    /// No other SQL would do better.
    Blocked,
    Refused,
    AwaitingApproval,
    Edited(String),
}

/// Why the loop ended without a trial to blame.
enum Halt {
    Error(EngineError),
    Unanswerable(String),
}

struct Mending {
    shared: Arc<Shared>,
    view: Arc<View>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
    journal: Journal,
    clock: Clock,
    trials: Vec<Trial>,
    /// The best trial that ran.
    best: Option<usize>,
    usage: Usage,
    evidence: Evidence,
    probe_time_left: Duration,
    refreshed_catalog: bool,
    rule_rounds: usize,
}

impl From<EngineError> for Halt {
    fn from(error: EngineError) -> Self {
        Self::Error(error)
    }
}

pub(crate) async fn run(
    shared: Arc<Shared>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
    cancelled: watch::Receiver<bool>,
) {
    let (started, id) = (Instant::now(), request.id.clone());
    let answer = match Mending::begin(shared, request, events.clone(), cancelled).await {
        Ok((mut mending, first)) => {
            let halt = mending.mend(first).await.err();
            let mut answer = Answer { elapsed_ms: milliseconds(started.elapsed()), ..mending.conclude(halt) };
            mending.journal.finish(&answer).await;
            answer.record = mending.journal.id();
            answer
        }
        Err(error) => Answer { id, message: Some(error.to_string()), error: Some(error), ..Answer::default() },
    };
    events.send(Event::Answer(Box::new(answer))).ok();
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1_000.0
}

impl Mending {
    async fn begin(
        shared: Arc<Shared>,
        request: Request,
        events: mpsc::UnboundedSender<Event>,
        cancelled: watch::Receiver<bool>,
    ) -> Result<(Self, Option<Draft>), EngineError> {
        let invalid = |message: String| EngineError::new(ErrorClass::Input, message);
        request.validate().map_err(invalid)?;
        let mut mending = Self {
            view: shared.source.view().await?,
            journal: Journal::default(),
            clock: Clock::start(shared.settings.deadline, cancelled),
            trials: Vec::new(),
            best: None,
            usage: Usage::default(),
            evidence: Evidence::default(),
            probe_time_left: shared.settings.probe_budget,
            refreshed_catalog: false,
            rule_rounds: 0,
            shared,
            request,
            events,
        };
        let Some(id) = mending.request.approves.clone() else {
            mending.journal = Journal::begin(&mending.shared, &mending.request, mending.events.clone()).await;
            let first = mending.request.sql.clone().map(|sql| Draft { sql, ..Draft::default() });
            return Ok((mending, first));
        };
        let pending = journal::pending(&mending.shared, &id).await.map_err(invalid)?;
        mending.journal = Journal::continuing(&mending.shared, Some(id), Some(mending.events.clone()));
        let first = mending.resume(pending);
        Ok((mending, Some(first)))
    }

    /// Takes up a record's trail, and gives the query that it was waiting with.
    fn resume(&mut self, pending: journal::Pending) -> Draft {
        (self.request.question, self.request.evidence, self.usage) =
            (pending.record.question, pending.record.evidence, pending.usage);
        let waiting = pending.attempts.last().cloned().unwrap_or_default();
        self.trials.extend(pending.attempts.into_iter().map(|attempt| Trial::new(attempt, Verdict::AwaitingApproval)));
        let legacy = waiting.findings.into_iter().filter_map(Legacy::of_finding).collect();
        Draft {
            sql: waiting.sql,
            reason: Some("approved".into()),
            model: waiting.model,
            legacy,
            approved: true,
            ..Draft::default()
        }
    }

    fn emit(&self, event: Event) {
        self.events.send(event).ok();
    }

    async fn mend(&mut self, first: Option<Draft>) -> Result<(), Halt> {
        let mut draft = match first {
            Some(draft) => draft,
            None => self.draft(Purpose::Generation, None).await?,
        };
        loop {
            self.emit(Event::Stage(Stage::Checking));
            let trial = self.examine(draft).await;
            let (verdict, latest) = (trial.verdict.clone(), self.trials.len());
            let brings_no_news = self.repeats_evidence(&trial);
            self.keep(trial).await;
            draft = match verdict {
                Verdict::Edited(sql) => Draft { sql, reason: Some("edited before running".into()), ..Draft::default() },
                Verdict::Faulty if !matches!(self.request.task, Task::Check { .. }) => match self.fix_by_rule(latest) {
                    Some(draft) => draft,
                    None if brings_no_news || !self.model_may_repair() => return Ok(()),
                    None => {
                        let draft = self.draft(Purpose::Repair, Some(self.to_repair(latest))).await?;
                        if let Some(same) = self.earlier_trial_of(&draft) {
                            self.keep(self.repeat_of(same, draft)).await;
                            return Ok(());
                        }
                        draft
                    }
                },
                _ => return Ok(()),
            };
        }
    }

    async fn keep(&mut self, mut trial: Trial) {
        if trial.rows.is_some() && self.best.is_none_or(|best| trial.improves_on(&self.trials[best])) {
            self.best.replace(self.trials.len()).into_iter().for_each(|beaten| self.trials[beaten].rows = None);
        } else {
            trial.rows = None;
        }
        self.journal.write(EntryKind::Attempt, &trial.attempt).await;
        self.emit(Event::Attempt(Box::new(trial.attempt.clone())));
        self.trials.push(trial);
    }

    fn earlier_trial_of(&self, draft: &Draft) -> Option<usize> {
        let dialect = self.view.guard.dialect();
        let wanted = fingerprint(&draft.sql, dialect);
        self.trials.iter().position(|trial| {
            fingerprint(&trial.attempt.sql, dialect) == wanted
                && (draft.unusable.is_none() || trial.attempt.error == draft.unusable)
        })
    }

    /// A query that has come back is recorded with the outcome that it already had. It does not run again.
    fn repeat_of(&self, same: usize, draft: Draft) -> Trial {
        let earlier = &self.trials[same].attempt;
        let (sql, findings, error) = (earlier.sql.clone(), earlier.findings.clone(), earlier.error.clone());
        let reason = Some(format!("the same query as attempt {}, so the repairs stop here", same + 1));
        Trial::new(
            Attempt { origin: draft.origin, sql, reason, findings, error, model: draft.model, ..Attempt::default() },
            Verdict::Faulty,
        )
    }

    /// Whether a model's repair ran into exactly the warnings, and gave exactly the rows, that it was sent to mend.
    fn repeats_evidence(&self, trial: &Trial) -> bool {
        self.best.map(|best| &self.trials[best]).is_some_and(|best| {
            let rows = |trial: &'_ Trial| trial.rows.as_ref().map(|rows| rows.rows.clone());
            let same_doubts = best
                .attempt
                .doubts()
                .map(|finding| &finding.rule)
                .eq(trial.attempt.doubts().map(|finding| &finding.rule));
            trial.attempt.origin == Origin::Model && same_doubts && rows(best) == rows(trial)
        })
    }

    fn fix_by_rule(&mut self, latest: usize) -> Option<Draft> {
        let trial = &self.trials[latest];
        let mended = sqlmend_analysis::mend(&self.view.guard, &trial.attempt.sql, &trial.attempt.findings)?;
        let legacy = trial.legacy.iter().cloned().chain(mended.legacy).collect();
        // A rule changes only what its finding calls for, so it answers to an anchor only if its input had strayed.
        let anchor = trial.anchor.filter(|_| trial.changed_meaning());
        let model = trial.attempt.model.clone();
        let draft = Draft {
            origin: Origin::Rule,
            sql: mended.sql,
            reason: Some(mended.reason),
            model,
            legacy,
            anchor,
            ..Draft::default()
        };
        self.rule_rounds += 1;
        (self.rule_rounds <= MAX_RULE_ROUNDS && self.earlier_trial_of(&draft).is_none()).then_some(draft)
    }

    fn model_may_repair(&self) -> bool {
        let settings = &self.shared.settings;
        let given_first_draft = self.trials.first().is_some_and(|first| first.attempt.origin == Origin::User);
        self.shared.models.contains_key(&Purpose::Repair)
            && self.usage.model_calls as usize + usize::from(given_first_draft) < settings.max_attempts
            && self.usage.input_tokens + self.usage.output_tokens < settings.max_tokens
    }

    /// The latest trial, unless a rule or a stray repair has only made things worse.
    fn to_repair(&self, latest: usize) -> usize {
        let trial = &self.trials[latest];
        let went_astray =
            trial.attempt.origin == Origin::Rule || trial.changed_meaning() || trial.attempt.sql.is_empty();
        self.best.filter(|_| went_astray).unwrap_or(latest)
    }
}
