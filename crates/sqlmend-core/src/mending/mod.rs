//! The one loop: draft, examine, repair, a bounded number of times.

mod alternatives;
mod briefing;
pub(crate) mod clock;
mod conclusion;
mod deliberation;
mod difference;
mod drafting;
mod examination;
mod opening;
mod probing;

use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlmend_sql::{Admitted, Evidence, Legacy, fingerprint};
use sqlmend_catalog::Rows;
use sqlmend_store::EntryKind;
use tokio::sync::{mpsc, watch};

pub use self::briefing::Context;
use self::briefing::Occasion;
use self::clock::Clock;
use crate::engine::Shared;
use crate::journal::{Journal, Original, Outcome};
use crate::privacy::Masks;
use crate::source::{View, invalid};
use crate::understanding::Understanding;
use crate::{
    Alternative, Answer, Attempt, Candidate, EngineError, Error, Event, Finding, Origin, Purpose, Request, Stage, Usage,
};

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
    original: Option<AsWritten>,
}

/// The query that ran as it was written, and that repairs have since changed.
#[derive(Clone)]
struct AsWritten {
    place: Original,
    /// `None` if it ran in an earlier request.
    rows: Option<Arc<Rows>>,
}

/// An attempt, with what only the loop needs to know of it.
struct Trial {
    attempt: Attempt,
    verdict: Verdict,
    admitted: Option<Admitted>,
    /// Kept only while this is the best trial.
    rows: Option<Rows>,
    failed_on_data: bool,
    cost: crate::allowance::QueryCost,
    legacy: Vec<Legacy>,
    anchor: Option<usize>,
    original: Option<AsWritten>,
    /// The way back to the original, if its result differs.
    way_back: Option<Alternative>,
    follows_definitions: bool,
    follows_periods: bool,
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
pub(crate) enum Halt {
    Error(EngineError),
    /// A person must choose between readings.
    Unclear,
    Unanswerable(String),
}

struct Mending {
    shared: Arc<Shared>,
    view: Arc<View>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
    journal: Journal,
    clock: Clock,
    understanding: Understanding,
    /// The verified example that the first query came from.
    example: Option<String>,
    /// A person edited or verified the query, so fixes are offered and not applied.
    runs_as_written: bool,
    trials: Vec<Trial>,
    /// How many of the trials, and how much of the usage, an earlier run of this record left.
    resumed_at: usize,
    usage_before: Usage,
    /// The best trial that ran.
    best: Option<usize>,
    usage: Usage,
    evidence: Evidence,
    probe_time_left: Duration,
    refreshed_catalog: bool,
    rule_rounds: usize,
    /// With high effort: what the next candidate is told, the calls that all may make, and how they voted.
    notes: Option<String>,
    call_limit: Option<u32>,
    candidates: Vec<Candidate>,
    disagreement: Option<Finding>,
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
    let started = Instant::now();
    let id = request.id.clone();
    let begin = async {
        let mut mending = Mending::new(shared, request, events.clone(), cancelled).await?;
        let first = mending.open().await?;
        Ok::<_, EngineError>((mending, first))
    };
    let answer = match begin.await {
        Ok((mut mending, first)) => {
            let halt = mending.pursue(first).await.err();
            let mut answer = mending.conclude(halt);
            mending.withdraw_unproved_definitions(&mut answer).await;
            answer.alternatives = mending.alternatives(&answer).await;
            answer.elapsed_ms = milliseconds(started.elapsed());
            let original = answer.final_attempt.and_then(|index| mending.trials[index].original.as_ref());
            let outcome = Outcome {
                today: Some(mending.understanding.intent.today),
                choice: mending.understanding.choice.clone(),
                follows: mending.request.follows.clone(),
                runs_as_written: mending.runs_as_written,
                original: original.map(|original| original.place),
                ..Outcome::of(&answer)
            };
            mending.journal.write(EntryKind::Outcome, &outcome).await;
            answer.record = mending.journal.id();
            answer
        }
        Err(error) => Answer { id, message: Some(error.to_string()), error: Some(error), ..Answer::default() },
    };
    events.send(Event::Answer(Box::new(answer))).ok();
}

pub(crate) async fn context(
    shared: Arc<Shared>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
) -> Result<Context, Error> {
    let (_never, cancelled) = watch::channel(false);
    let is_embedded = shared.models.get(&Purpose::Generation).is_some_and(|model| model.is_embedded());
    let masks = (!shared.settings.share_values && !is_embedded).then(Masks::default);
    let mut mending = Mending::new(shared, request, events, cancelled).await?;
    mending.understand().await?;
    let occasion =
        Occasion { purpose: Purpose::Generation, is_embedded, repairing: None, masks: masks.as_ref(), explains: true };
    match mending.brief(occasion).await {
        Ok((_, context)) => Ok(context),
        Err(Halt::Error(error)) => Err(error.into()),
        Err(_) => unreachable!("retrieval does not judge the question"),
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1_000.0
}

impl Mending {
    async fn new(
        shared: Arc<Shared>,
        request: Request,
        events: mpsc::UnboundedSender<Event>,
        cancelled: watch::Receiver<bool>,
    ) -> Result<Self, EngineError> {
        request.validate().map_err(invalid)?;
        Ok(Self {
            view: shared.view().await?,
            journal: Journal::default(),
            clock: Clock::start(shared.settings.deadline, cancelled),
            understanding: Understanding::default(),
            example: None,
            runs_as_written: false,
            trials: Vec::new(),
            resumed_at: 0,
            usage_before: Usage::default(),
            best: None,
            usage: Usage::default(),
            evidence: Evidence::default(),
            probe_time_left: shared.settings.probe_budget,
            refreshed_catalog: false,
            rule_rounds: 0,
            notes: None,
            call_limit: None,
            candidates: Vec::new(),
            disagreement: None,
            shared,
            request,
            events,
        })
    }

    fn emit(&self, event: Event) {
        self.events.send(event).ok();
    }

    async fn mend(&mut self, mut draft: Draft) -> Result<(), Halt> {
        loop {
            self.emit(Event::Stage(Stage::Checking));
            let trial = self.examine(draft).await;
            let verdict = trial.verdict.clone();
            let latest = self.trials.len();
            let brings_no_news = self.repeats_evidence(&trial);
            self.keep(trial).await;
            draft = match verdict {
                Verdict::Edited(sql) => {
                    self.runs_as_written = true;
                    self.example = None;
                    self.best = None;
                    Draft { sql, reason: Some("edited before running".into()), ..Draft::default() }
                }
                Verdict::Faulty if self.request.task.repairs() && !self.runs_as_written => {
                    match self.fix_by_rule(latest) {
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
                    }
                }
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
        // A query of an earlier request has no rows here, so it must run again.
        (self.resumed_at..self.trials.len()).rfind(|&index| {
            let attempt = &self.trials[index].attempt;
            fingerprint(&attempt.sql, dialect) == wanted
                && (draft.unusable.is_none() || attempt.error == draft.unusable)
        })
    }

    /// A query that has come back is recorded with the outcome that it already had. It does not run again.
    fn repeat_of(&self, same: usize, draft: Draft) -> Trial {
        let earlier = &self.trials[same].attempt;
        let sql = earlier.sql.clone();
        let findings = earlier.findings.clone();
        let error = earlier.error.clone();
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
        let mended = sqlmend_sql::mend(&self.view.guard, &trial.attempt.sql, &trial.attempt.findings)?;
        let legacy = trial.legacy.iter().cloned().chain(mended.legacy).collect();
        // A rule changes only what its finding calls for, so it answers to an anchor only if its input had strayed.
        let anchor = if trial.changed_meaning() { trial.anchor } else { None };
        let model = trial.attempt.model.clone();
        let draft = Draft {
            origin: Origin::Rule,
            sql: mended.sql,
            reason: Some(mended.reason),
            model,
            legacy,
            anchor,
            original: self.original_behind(latest, mended.is_proved),
            ..Draft::default()
        };
        self.rule_rounds += 1;
        (self.rule_rounds <= MAX_RULE_ROUNDS && self.earlier_trial_of(&draft).is_none()).then_some(draft)
    }

    /// What a repair of this trial departs from: the first query on the way here that ran.
    fn original_behind(&self, repaired: usize, is_proved: bool) -> Option<AsWritten> {
        let trial = &self.trials[repaired];
        let mut original = match &trial.original {
            Some(original) => original.clone(),
            None if trial.attempt.row_count.is_some() => AsWritten {
                place: Original { attempt: repaired, is_proved_wrong: true },
                rows: trial.rows.clone().map(Arc::new),
            },
            None => return None,
        };
        original.place.is_proved_wrong &= is_proved;
        Some(original)
    }

    fn model_may_repair(&self) -> bool {
        let settings = &self.shared.settings;
        let given_first_draft =
            self.trials.get(self.resumed_at).is_some_and(|first| first.attempt.origin != Origin::Model);
        // An approval continues the allowance that it interrupted; a request for a repair starts a new one.
        let is_approval = matches!(self.request.resumes, Some((_, crate::request::Resumption::Approve)));
        let (before, first) = match is_approval {
            true => (Usage::default(), self.trials[0].attempt.origin != Origin::Model),
            false => (self.usage_before, given_first_draft),
        };
        self.shared.models.contains_key(&Purpose::Repair)
            && self.call_limit.is_none_or(|limit| self.usage.model_calls < limit)
            && (self.usage.model_calls - before.model_calls) as usize + usize::from(first) < settings.max_attempts
            && self.usage.input_tokens + self.usage.output_tokens - before.input_tokens - before.output_tokens
                < settings.max_tokens
    }

    /// The latest trial, unless a rule or a stray repair has only made things worse.
    fn to_repair(&self, latest: usize) -> usize {
        let trial = &self.trials[latest];
        let went_astray =
            trial.attempt.origin == Origin::Rule || trial.changed_meaning() || trial.attempt.sql.is_empty();
        if went_astray { self.best.unwrap_or(latest) } else { latest }
    }
}
