//! Where a request starts: from given SQL, from a record that it continues, from an example, or from the model.

use sqlmend_sql::Sentence;
use std::sync::Arc;

use sqlmend_catalog::Value;
use sqlmend_rules::{Assumption, Probed};
use sqlmend_sql::syntax::Tokens;
use sqlmend_sql::{Edit, RuleId, Violation, sentence, text};

use super::budget::Budget;
use super::definitions::define;
use super::draft::{AsWritten, Draft, Halt};
use super::log::{AttemptLog, LogEntry, Verdict};
use super::repair_loop::RepairLoop;
use super::request_context::{RequestContext, Taken};
use crate::answer::can_repair;
use crate::executor::QueryPurpose;
use crate::journal::{self, Journal, Saved};
use crate::request::{Resumption, Task};
use crate::source::invalid;
use crate::{EngineError, Event, Origin, Severity, Status};

/// Enough for the comments before a query's first words.
const OPENING_BYTES: usize = 1_000;

/// Takes up a record's trail, and gives the query to go on with.
fn resume(
    context: &mut RequestContext,
    budget: &mut Budget,
    log: &mut AttemptLog,
    saved: Saved,
    how: Resumption,
) -> Result<Option<Draft>, EngineError> {
    let Saved { record, attempts, outcome } = saved;
    let voice = context.shared.voice.clone();
    voice.remember(&outcome.sentences);
    context.earlier_outcome = Some(outcome.clone());
    context.language =
        context.shared.settings.language_for(record.question.as_deref().filter(|_| record.task != "query"));
    context.clarifications = outcome.clarifications.clone();
    let not = |wanted: Sentence| {
        invalid(voice.say(&sentence!("record {} is not {}; it is {}", record.id, wanted, outcome.answer.status.name())))
    };
    let current = outcome.answer.final_attempt.and_then(|index| attempts.get(index)).cloned().unwrap_or_default();
    let is_mendable = can_repair(outcome.answer.status, Some(&current));
    let again = |reason: Sentence, approved| {
        let assumptions = current.findings.iter().filter_map(Assumption::recalled).collect();
        Some(Draft {
            sql: current.sql.clone(),
            reason: Some(voice.say(&reason)),
            model: current.model.clone(),
            assumptions,
            approved,
            original: outcome.original.map(|place| AsWritten { place, rows: None }),
            ..Draft::default()
        })
    };
    context.request.choice = outcome.choice.clone();
    let first = match how {
        Resumption::Approve if outcome.answer.status == Status::AwaitingApproval => {
            // What was approved is this query. A repair of it must be approved too.
            Arc::make_mut(&mut context.shared).settings.confirm = true;
            context.runs_as_written = outcome.runs_as_written;
            context.example = outcome.answer.example.clone();
            context.request.metric_request = outcome.answer.request.clone();
            context.request.trusts_values = true;
            if !outcome.runs_as_written {
                context.request.task = Task::resumed(&record.task);
            }
            again(sentence!("approved"), true)
        }
        Resumption::Approve => return Err(not(sentence!("awaiting approval"))),
        Resumption::Clarify(reply)
            if outcome.answer.status == Status::NeedsClarification && outcome.is_asked_by_model =>
        {
            let chosen = outcome.answer.choices.iter().find(|choice| choice.id == reply.trim());
            let reply = chosen.map_or(reply.trim(), |choice| &choice.label);
            if reply.is_empty() {
                return Err(invalid(voice.say(&sentence!("the answer is empty; say what you mean"))));
            }
            context.clarifications.push((outcome.answer.message.clone().unwrap_or_default(), reply.to_owned()));
            None
        }
        Resumption::Clarify(choice) if outcome.answer.status == Status::NeedsClarification => {
            context.request.choice = Some(choice);
            None
        }
        Resumption::Clarify(_) => return Err(not(sentence!("waiting for a choice"))),
        Resumption::Repair if is_mendable => {
            again(sentence!("checked again for a repair"), current.row_count.is_some())
                .filter(|draft| !draft.sql.is_empty())
        }
        Resumption::Repair => {
            return Err(invalid(voice.say(&sentence!("record {} has nothing that a repair could mend", record.id))));
        }
        Resumption::Edit(sql) => {
            let offered = outcome.answer.alternatives.iter().find(|alternative| alternative.sql == sql);
            context.taken = offered.map(|offered| Taken { rule: offered.rule.clone(), replaces: current.sql.clone() });
            context.runs_as_written = true;
            Some(Draft { sql, reason: Some(voice.say(&sentence!("edited"))), ..Draft::default() })
        }
    };
    // "Yesterday" goes on meaning the day before the question was asked.
    if outcome.today.is_some() {
        Arc::make_mut(&mut context.shared).settings.today = outcome.today;
    }
    context.request.question = record.question;
    let mut background = Vec::from_iter(record.evidence);
    for (question, reply) in &context.clarifications {
        background.push(format!("You asked: {question} The person answered: {reply}"));
    }
    context.request.evidence = (!background.is_empty()).then(|| background.join("\n"));
    context.request.follows = outcome.follows;
    budget.usage = outcome.answer.usage;
    budget.usage_before = outcome.answer.usage;
    log.resumed_at = attempts.len();
    log.entries.extend(attempts.into_iter().map(|attempt| LogEntry::new(attempt, Verdict::Faulty)));
    Ok(first)
}

/// `TABLE t` is right as it stands, but the guard reads only its longer form.
fn spelt_out(context: &RequestContext, sql: String) -> String {
    let dialect = context.view.guard.dialect();
    let tokens = Tokens::new(&sql[..sql.floor_char_boundary(OPENING_BYTES)], dialect);
    if dialect.facts().has_table_queries && tokens.is(0, "table") && tokens.is_name(1) {
        return text::apply(&sql, &[Edit::replace(tokens.span(0), "SELECT * FROM")]);
    }
    sql
}

/// Reads the request, opens its record, and gives the SQL that came with it.
pub(super) async fn open(
    mut context: RequestContext,
    mut budget: Budget,
) -> Result<(RepairLoop, Option<Draft>), EngineError> {
    let mut log = AttemptLog::default();
    let first = match context.request.resumes.clone() {
        Some((id, how)) => {
            let saved = journal::load(&context.shared, &id).await.map_err(invalid)?;
            resume(&mut context, &mut budget, &mut log, saved, how)?
        }
        None => context.request.sql.clone().map(|sql| Draft { sql: spelt_out(&context, sql), ..Draft::default() }),
    };
    context.understand().await?;
    if let Some(request) = context.request.metric_request.clone()
        && !context.request.is_compiled
    {
        match define(&context, &budget, &request).await? {
            Ok(defined) => context.defined = Some(Arc::new(defined)),
            Err(cause) => return Err(invalid(context.shared.voice.say(&cause))),
        }
    }
    let journal = match &context.request.resumes {
        Some((id, _)) => Journal::continuing(&context.shared, Some(id.clone()), Some(context.events.clone())),
        None if context.request.is_recorded => {
            Journal::begin(&context.shared, &context.request, context.events.clone()).await
        }
        None => Journal::default(),
    };
    if let Some(id) = journal.id() {
        context.emit(Event::Recorded(id));
    }
    Ok((RepairLoop::new(context, budget, log, journal), first))
}

pub(super) async fn draft_from_example(context: &mut RequestContext) -> Option<Draft> {
    let request = &context.request;
    if request.task != Task::Ask || request.is_trial || request.choice.is_some() {
        return None;
    }
    // A follow-up is kept under its own words after those that it follows.
    let mut questions =
        context.understanding.earlier.as_ref().map(|earlier| earlier.questions.clone()).unwrap_or_default();
    questions.push(request.question.clone()?);
    let example_cache = context.shared.example_cache(&context.view).await;
    let stored = example_cache.same(&questions.join(" "), request.evidence.as_deref())?;
    let example = stored.brought_to(&context.view, context.shared.settings.date());
    if let Some(cause) = &example.outdated {
        context.emit(Event::Notice(context.say(&sentence!(
            "example {} is set aside, because {}; correct or remove it",
            example.id,
            cause
        ))));
        return None;
    }
    let mut assumptions = Vec::new();
    if let Some(as_of) = stored.as_of
        && example.sql != stored.sql
    {
        let message =
            sentence!("this query was verified on {}, and its dates have been moved with the calendar", as_of);
        assumptions.push(Assumption::new(Violation::new(RuleId::MOVED_DATES, Severity::Note, message)));
    }
    context.example = Some(example.id);
    context.runs_as_written = true;
    Some(Draft {
        origin: Origin::Example,
        sql: example.sql,
        reason: Some(context.say(&sentence!("verified for this question"))),
        assumptions,
        ..Draft::default()
    })
}

/// A question is interrupted only if its readings cannot be shown to give the same numbers.
pub(super) async fn settle_readings(context: &mut RequestContext, budget: &Budget) -> Result<(), Halt> {
    if let Some(why) = context.understanding.unanswerable() {
        return Err(Halt::Unanswerable(why));
    }
    if context.understanding.open.is_empty() {
        return Ok(());
    }
    // Readings that agree in total may differ in a part, which the defined answer would then show as certain.
    if context
        .understanding
        .asks_for_more_than_totals(&context.view, context.request.question.as_deref().unwrap_or_default())
    {
        return Err(Halt::Unclear);
    }
    let mut results: Vec<Vec<Option<f64>>> = Vec::new();
    // Before approval, nothing but single tables may be read.
    let requests = if context.shared.settings.confirm { None } else { context.understanding.requests(&context.view) };
    for requests in requests.ok_or(Halt::Unclear)? {
        let mut numbers = Vec::new();
        for request in requests {
            let Ok(defined) = define(context, budget, &request).await? else { return Err(Halt::Unclear) };
            let time = context.shared.settings.probe_budget;
            let probe = context.executor().read_small(QueryPurpose::Comparison, &defined.compiled.sql, time);
            let Probed::Rows(rows) = budget.clock.bound(probe).await? else { return Err(Halt::Unclear) };
            numbers.extend(rows.rows.iter().flatten().map(Value::as_f64));
        }
        results.push(numbers);
        if results.last() != results.first() {
            return Err(Halt::Unclear);
        }
    }
    context.understanding.choose("1");
    Ok(())
}
