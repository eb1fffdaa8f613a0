//! Which attempt is the answer.

use sqlmend_catalog::ColumnId;
use sqlmend_context::digest;
use sqlmend_metrics::Dimension;
use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;

use super::draft::{Defined, Halt};
use super::log::{AttemptLog, LogEntry, Verdict};
use super::request_context::RequestContext;
use crate::request::Task;
use crate::understanding::Reading;
use crate::{Answer, Basis, Choice, EngineError, ErrorClass, Event, Status};

fn with_hint(context: &RequestContext, error: &EngineError) -> Sentence {
    let voice = &context.shared.voice;
    match &error.hint {
        Some(hint) => sentence!("{}. {}", voice.recall(&error.message), voice.recall(hint)),
        None => voice.recall(&error.message),
    }
}

/// Why the last entry is no answer.
fn failure_message(context: &RequestContext, log: &AttemptLog, last: &LogEntry) -> Option<Sentence> {
    let error = last.attempt.error.as_ref()?;
    let tried = log.entries.len() - log.resumed_at;
    let repairs_were_tried = tried > 1 && last.verdict == Verdict::Faulty && !context.runs_as_written;
    let told = with_hint(context, error);
    Some(if repairs_were_tried {
        sentence!("none of {} attempts ran; the last failed with: {}", tried, told)
    } else {
        told
    })
}

fn choices(context: &RequestContext, halt: Option<&Halt>) -> Vec<Choice> {
    let offered = |(number, label): (usize, &String)| Choice {
        id: number.to_string(),
        label: label.clone(),
        definitions: Vec::new(),
    };
    match halt {
        Some(Halt::AskedBack(asked)) => (1..).zip(&asked.choices).map(offered).collect(),
        Some(Halt::Unclear) => context.understanding.choices(&context.view, &context.shared.voice),
        _ => Vec::new(),
    }
}

pub(super) fn conclude(context: &RequestContext, log: &mut AttemptLog, halt: Option<Halt>) -> Answer {
    let last = log.entries.len().checked_sub(1).filter(|&last| last >= log.resumed_at);
    let mut repair_error = None;
    let choices = choices(context, halt.as_ref());
    let verdict = last.map(|last| log.entries[last].verdict.clone());
    let (status, chosen, message, error) = match (log.best, halt, verdict) {
        (_, _, Some(Verdict::AwaitingApproval)) => {
            (Status::AwaitingApproval, last, Some(sentence!("the query has not run: it awaits approval")), None)
        }
        (Some(best), halt, _) => {
            if let Some(Halt::Error(error)) = halt {
                context.emit(Event::Notice(context.say(&sentence!("no repair was made: {}", error.message))));
                repair_error = Some(error);
            }
            (Status::Answered, Some(best), None, None)
        }
        (None, Some(Halt::Unanswerable(why)), _) => {
            (Status::Unanswerable, None, Some(sentence!("the data cannot answer this: {}", why)), None)
        }
        (None, Some(Halt::Unclear), _) => {
            let labels = Sentence::joined(context.understanding.open.iter().map(Reading::label), sentence!("; or "));
            (
                Status::NeedsClarification,
                None,
                Some(sentence!("the question has readings with different numbers: {}", labels)),
                None,
            )
        }
        (None, Some(Halt::AskedBack(asked)), _) => {
            (Status::NeedsClarification, None, Some(Sentence::verbatim(asked.question)), None)
        }
        (None, Some(Halt::Error(error)), _) => (Status::Failed, last, Some(with_hint(context, &error)), Some(error)),
        (None, None, _) => {
            let error = log.entries.last().and_then(|entry| entry.attempt.error.clone());
            let status = match error.as_ref().map(|error| error.class) {
                // It was prepared, which is all that was asked.
                None if context.request.task == (Task::Check { run: false }) => Status::Answered,
                Some(ErrorClass::Refused) => Status::Refused,
                _ => Status::Failed,
            };
            (status, last, log.entries.last().and_then(|entry| failure_message(context, log, entry)), error)
        }
    };
    let rows = chosen
        .filter(|_| status == Status::Answered)
        .and_then(|index| log.entries[index].rows.take())
        .unwrap_or_default();
    let attempt = chosen.map(|index| log.entries[index].attempt.clone()).unwrap_or_default();
    let with_rows = !matches!(context.request.task, Task::Check { .. });
    let understanding = &context.understanding;
    let admitted = chosen.and_then(|index| log.entries[index].admitted.as_ref());
    let final_entry = chosen.map(|index| &log.entries[index]);
    let follows_definitions =
        status != Status::Unanswerable && final_entry.is_none_or(|entry| entry.follows_definitions);
    let follows_periods = final_entry.is_none_or(|entry| entry.follows_periods);
    let mut periods = if follows_periods { understanding.periods() } else { Vec::new() };
    // A person's own query may have left the question behind altogether, and no rule then has a date to object to.
    if context.runs_as_written && context.example.is_none() {
        periods.retain(|period| attempt.sql.contains(&period.start.year().to_string()));
    }
    let defined = final_entry.and_then(|entry| entry.defined.as_deref());
    let is_compiled = defined.is_some() || context.request.is_compiled;
    let can_repair = !is_compiled && crate::answer::can_repair(status, Some(&attempt));
    let basis = if attempt.sql.is_empty() {
        None
    } else if is_compiled {
        Some(Basis::Defined)
    } else if context.example.is_some() {
        Some(Basis::Verified)
    } else {
        Some(Basis::Drafted)
    };
    let shows_rows = with_rows && status == Status::Answered;
    let mut answer = Answer {
        basis,
        request: if context.request.is_compiled { context.request.metric_request.clone() } else { None },
        digest: shows_rows.then(|| digest([attempt.sql.as_str(), &serde_json::json!(rows.rows).to_string()])),
        can_repair,
        proved_edits: final_entry.map(|entry| sqlmend_rules::proved_edits(&entry.violations)).unwrap_or_default(),
        id: context.request.id.clone(),
        status,
        message: message.map(|message| context.say(&message)),
        sql: Some(attempt.sql).filter(|sql| !sql.is_empty()),
        columns: rows.columns,
        rows: if with_rows { rows.rows } else { Vec::new() },
        truncated: with_rows && rows.truncated,
        findings: attempt.findings,
        repair_error,
        unchecked: attempt.unchecked,
        definitions: if follows_definitions { understanding.definitions(&context.view) } else { Vec::new() },
        periods,
        choices: if status == Status::NeedsClarification { choices } else { Vec::new() },
        follow_up: understanding
            .earlier
            .as_ref()
            .map(|earlier| earlier.compared(understanding.intent.earlier.as_ref(), admitted)),
        example: context.example.clone(),
        error,
        estimate: attempt.estimate,
        model: attempt.model.or_else(|| {
            let unused = if chosen.is_none() { context.shared.models.get(&crate::Purpose::Generation) } else { None };
            unused.map(|model| model.name())
        }),
        attempts: log.entries.iter().map(|entry| entry.attempt.clone()).collect(),
        final_attempt: chosen,
        ..Answer::default()
    };
    if let Some(defined) = defined {
        describe_request(context, defined, &mut answer);
    } else if let Some(defined) = &context.defined
        && follows_definitions
    {
        answer.periods = defined.periods.clone();
    }
    answer
}

fn describe_request(context: &RequestContext, defined: &Defined, answer: &mut Answer) {
    let compiled = &defined.compiled;
    let request = &compiled.request;
    let catalog = context.view.guard.catalog();
    let is_chosen = |time: &ColumnId| {
        let names = [
            Dimension::of_column(catalog, *time).name.clone(),
            catalog.label(*time),
            catalog.column(*time).name.clone(),
        ];
        names.iter().any(|name| request.time.as_ref().is_some_and(|chosen| chosen.eq_ignore_ascii_case(name)))
    };
    let leaves = compiled.metrics.iter().flat_map(|metric| metric.leaves());
    let times = leaves.flat_map(|leaf| leaf.times.clone()).filter(is_chosen).collect();
    let is_dated = request.from.or(request.to).is_some() || request.grain.is_some();
    answer.definitions =
        Reading::of([&compiled.metrics[..], &compiled.terms].concat(), times).definitions(&context.view, is_dated);
    answer.periods = defined.periods.clone();
    answer.house_rules = compiled.house_rules.clone();
    answer.follow_up = context.understanding.earlier.as_ref().map(|earlier| earlier.compared_with_request(request));
    answer.request = Some(request.clone());
}
