//! Takes a request to its answer: opens it, runs the repair loop, and concludes.

mod alternatives;
mod briefing;
mod budget;
mod conclusion;
mod definitions;
mod deliberation;
mod difference;
mod draft;
mod drafter;
mod examiner;
mod habits;
mod log;
mod next_step;
mod offering;
mod opening;
mod probing;
mod repair_loop;
mod request_context;

use std::sync::Arc;
use std::time::Instant;

use sqlmend_sql::{RuleId, Severity, Violation, sentence};
use sqlmend_store::EntryKind;
use tokio::sync::{mpsc, watch};

use self::briefing::{Briefer, PromptRequest};
use self::budget::{Budget, milliseconds};
use self::deliberation::Vote;
use self::draft::{Draft, Halt};
use self::log::AttemptLog;
use self::repair_loop::RepairLoop;
use self::request_context::RequestContext;
use crate::journal::Outcome;
use crate::privacy::Masks;
use crate::shared::Shared;
use crate::{Answer, Effort, EngineError, Error, Event, Purpose, Request};

pub use self::briefing::Context;

pub(crate) async fn run(
    mut shared: Arc<Shared>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
    cancelled: watch::Receiver<bool>,
) {
    let voice = shared.voice.for_one_request();
    Arc::make_mut(&mut shared).voice = voice.clone();
    let id = request.id.clone();
    let language = request.language(&shared.settings);
    let answer = answer(shared, request, events.clone(), cancelled).await.unwrap_or_else(|error| {
        let message = Some(error.to_string());
        Answer { id, message, error: Some(error), sentences: voice.said(), ..Answer::default() }.in_language(language)
    });
    events.send(Event::Answer(Box::new(answer))).ok();
}

async fn answer(
    shared: Arc<Shared>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
    cancelled: watch::Receiver<bool>,
) -> Result<Answer, EngineError> {
    let started = Instant::now();
    let context = RequestContext::new(shared, request, events).await?;
    let budget = Budget::start(&context.shared.settings, cancelled);
    let (mut repairs, given) = opening::open(context, budget).await?;
    let mut vote = Vote::default();
    let halt = pursue(&mut repairs, given, &mut vote).await.err();
    let RepairLoop { context, mut budget, mut log, mut journal, reason_for_keeping, .. } = repairs;
    let is_asked_by_model = matches!(halt, Some(Halt::AskedBack(_)));
    let mut answer = conclusion::conclude(&context, &mut log, halt);
    answer.usage = budget.usage;
    answer.candidates = vote.candidates;
    answer.findings.extend(vote.disagreement.map(|violation| context.shared.voice.finding(&violation)));
    if let Some(reason) = reason_for_keeping {
        let note =
            Violation::new(RuleId::QUERY_KEPT, Severity::Note, sentence!("the model kept its query: {}", reason));
        answer.findings.push(context.shared.voice.finding(&note));
    }
    if let Some(index) = answer.final_attempt {
        let suggestion = journal.write_noted_during(habits::suggestion(&context, &log.entries[index])).await;
        answer.findings.extend(suggestion.map(|note| context.shared.voice.finding(&note)));
    }
    let mut comparer = alternatives::Comparer { context: &context, budget: &mut budget, log: &log };
    answer.alternatives = journal.write_noted_during(comparer.alternatives(&answer)).await;
    answer.elapsed_ms = milliseconds(started.elapsed());
    let original = answer.final_attempt.and_then(|index| log.entries[index].original.as_ref());
    let is_cancelled = answer.error.as_ref().is_some_and(|error| error.class == crate::ErrorClass::Cancelled);
    let outcome = Outcome {
        is_cancelled,
        today: Some(context.understanding.intent.today),
        choice: context.understanding.choice.clone(),
        follows: context.request.follows.clone(),
        runs_as_written: context.runs_as_written,
        original: original.map(|original| original.place),
        is_asked_by_model,
        clarifications: context.clarifications.clone(),
        sentences: context.shared.voice.said(),
        ..Outcome::of(&mut answer)
    };
    // Giving up on a change leaves the record as it was.
    let earlier = context
        .earlier_outcome
        .as_ref()
        .filter(|earlier| is_cancelled && earlier.answer.status == crate::Status::Answered);
    journal.write(EntryKind::Outcome, earlier.unwrap_or(&outcome)).await;
    answer.record = journal.id();
    answer.sentences = outcome.sentences;
    let mut answer = answer.in_language(context.language);
    if context.shared.settings.explain && context.request.task != (crate::request::Task::Check { run: false }) {
        let explaining = Box::pin(crate::explaining::explanation(&context.shared, &answer));
        answer.explanation = budget.clock.bound(explaining).await.ok().and_then(Result::ok);
    }
    Ok(answer)
}

/// Finds a first draft, where none was given, and runs the loop on it.
async fn pursue(repairs: &mut RepairLoop, mut first: Option<Draft>, vote: &mut Vote) -> Result<(), Halt> {
    if first.is_none() && repairs.log.entries.is_empty() {
        first = opening::draft_from_example(&mut repairs.context).await;
    }
    if first.is_none() && repairs.context.defined.is_none() {
        opening::settle_readings(&mut repairs.context, &repairs.budget).await?;
    }
    if repairs.context.defined.is_none() {
        definitions::read_question(&mut repairs.context, &mut repairs.budget).await?;
    }
    if let Some(first) = first.or_else(|| repairs.context.defined.clone().map(Draft::of_definition)) {
        return repairs.run(first, None).await;
    }
    let settings = &repairs.context.shared.settings;
    if settings.effort == Effort::High {
        if !settings.confirm {
            return deliberation::deliberate(repairs, vote).await;
        }
        let notice = sentence!("high effort runs queries of its own, so it is off while queries need approval");
        repairs.context.emit(Event::Notice(repairs.context.say(&notice)));
    }
    let first = repairs.drafter(None).draft(Purpose::Generation, None).await?;
    repairs.run(first, None).await
}

pub(crate) async fn context(
    shared: Arc<Shared>,
    request: Request,
    events: mpsc::UnboundedSender<Event>,
) -> Result<Context, Error> {
    let (_never, cancelled) = watch::channel(false);
    let is_embedded = shared.models.get(&Purpose::Generation).is_some_and(|model| model.is_embedded());
    let masks = (!shared.settings.share_values && !is_embedded).then(Masks::default);
    let mut context = RequestContext::new(shared, request, events).await?;
    let mut budget = Budget::start(&context.shared.settings, cancelled);
    context.understand().await?;
    let wanted = PromptRequest {
        purpose: Purpose::Generation,
        is_embedded,
        repairing: None,
        masks: masks.as_ref(),
        explains: true,
    };
    let mut briefer = Briefer { context: &context, budget: &mut budget, log: &AttemptLog::default(), notes: None };
    match briefer.brief(wanted).await {
        Ok((_, context)) => Ok(context),
        Err(Halt::Error(error)) => Err(error.into()),
        Err(_) => unreachable!("retrieval does not judge the question"),
    }
}
