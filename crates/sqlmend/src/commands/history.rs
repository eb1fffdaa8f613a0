//! `history`.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;
use sqlmend_core::internal::Saved;
use sqlmend_core::{Request, Value};
use sqlmend_eval::{Form, trails};
use sqlmend_store::{Entry, EntryKind, Selection, Store, Summary};

use crate::exit::{Exit, Failure, Outcome};
use crate::options::{Format, HistoryAction, Training, duration};
use crate::output::text::{FAINT, STRONG, plain};
use crate::output::{self, trail};
use crate::setup::{DEMO, Models, Setup};

const PAGE: u32 = 200;
const SHOWN_CHARACTERS: usize = 60;

fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn whole(summary: &Summary, entries: &[Entry]) -> serde_json::Value {
    let mut record = json!(summary);
    record["entries"] = json!(entries);
    record
}

pub async fn find(store: &Store, id: &str) -> Outcome<Summary> {
    let mut found = store.list(Selection { id_prefix: Some(id.into()), limit: 2, ..Selection::default() }).await?;
    match found.pop() {
        Some(only) if found.is_empty() => Ok(only),
        Some(_) => Err(Failure::usage(format!("several records start with {id}; give more of the id"))),
        None => Err(Failure::usage(format!("there is no record {id}; `sqlmend history` lists them"))),
    }
}

async fn list(store: &Store, format: Format, limit: u32) -> Outcome<()> {
    let summaries = store.list(Selection { limit, ..Selection::default() }).await?;
    let row = |Summary { record, status, attempts, is_running }: &Summary| {
        let asked = record
            .question
            .as_ref()
            .or(record.sql.as_ref())
            .map_or(String::new(), |text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        let asked = if format == Format::Table { asked.chars().take(SHOWN_CHARACTERS).collect() } else { asked };
        let status = if *is_running { "running" } else { status.as_deref().unwrap_or("unfinished") }.into();
        let mut row = [record.id.clone(), local(record.created_at), record.source.clone(), status, asked]
            .map(Value::Text)
            .to_vec();
        row.push(Value::Integer((*attempts).into()));
        row
    };
    Ok(match format {
        Format::Json => output::print_json(&summaries),
        Format::Table if summaries.is_empty() => output::print("The history is empty.\n"),
        _ => output::print_rows(
            format,
            &["id", "when", "source", "status", "asked", "attempts"],
            &summaries.iter().map(row).collect::<Vec<_>>(),
        ),
    }?)
}

fn described(Summary { record, status, .. }: &Summary, entries: &[Entry], language: sqlmend_core::Language) -> String {
    let bodies = |kind| entries.iter().filter(move |entry| entry.kind == kind).map(|entry| &entry.body);
    let attempts = Saved::new(record.clone(), entries).map(|saved| saved.attempts_in(language)).unwrap_or_default();
    let mut text = plain(&format!(
        "{} {} on {}, {}, by {}\n",
        record.id,
        record.task,
        record.source,
        local(record.created_at),
        record.owner
    ));
    text.extend(record.question.iter().map(|question| format!("{STRONG}{}{STRONG:#}\n", plain(question))));
    text += &format!("\n{}", trail::attempts(&attempts, None, language));
    for call in bodies(EntryKind::ModelCall) {
        let reply = &call["reply"];
        let line = format!(
            "{}: {} tokens in, {} out, {} ms",
            call["model"].as_str().unwrap_or_default(),
            reply["input_tokens"],
            reply["output_tokens"],
            call["elapsed_ms"]
        );
        text += &format!("{FAINT}{}{FAINT:#}\n", plain(&line));
    }
    let outcome = bodies(EntryKind::Outcome).next_back().cloned().unwrap_or_default();
    let detail = outcome["message"]
        .as_str()
        .map_or_else(|| format!("{} rows", outcome["row_count"].as_u64().unwrap_or(0)), plain);
    text + &format!(
        "{}: {detail}\n{FAINT}--format json adds the prompts and raw replies{FAINT:#}\n",
        status.as_deref().unwrap_or("unfinished")
    )
}

async fn export(store: &Store) -> Outcome<()> {
    let mut older_than_id = None;
    loop {
        let page = store.list(Selection { older_than_id, limit: PAGE, ..Selection::default() }).await?;
        for summary in &page {
            output::print_json(&whole(summary, &store.entries(&summary.record.id).await?))?;
        }
        let Some(last) = page.last() else { return Ok(()) };
        older_than_id = Some(last.record.id.clone());
    }
}

pub fn cutoff(text: &str) -> Outcome<Timestamp> {
    match text.parse::<jiff::civil::Date>() {
        Ok(date) => date.to_zoned_datetime(TimeZone::system()).map(|day| day.timestamp()).map_err(Failure::usage),
        // A bare number would be seconds, and would delete nearly everything.
        Err(_) if text.parse::<f64>().is_ok() => Err(Failure::usage(format!("give the age a unit, such as {text}d"))),
        Err(_) => Timestamp::now().checked_sub(duration(text).map_err(Failure::usage)?).map_err(Failure::usage),
    }
}

/// Chooses the record's own database and attributes, unless the command names them. Gives its whole id.
async fn turn_to(setup: &mut Setup, store: &Store, id: &str) -> Outcome<String> {
    let record = find(store, id).await?.record;
    if setup.options.db.is_none() && !setup.options.demo {
        setup.options.demo = record.source == DEMO && !setup.config.sources.contains_key(DEMO);
        setup.options.db = Some(record.source);
    }
    if setup.options.attr.is_empty() {
        setup.options.attr = record.attributes.into_iter().collect();
    }
    Ok(record.id)
}

async fn mark_right(setup: &Setup, id: &str, correction: Option<&str>) -> Outcome<()> {
    let example = setup.engine(Models::None).await?.mark_right(id, correction).await?;
    Ok(output::print(&example.map_or("Noted. It has no question, so it makes no example.\n".into(), |example| {
        format!("Kept as example {}.\n", example.id)
    }))?)
}

pub async fn run(mut setup: Setup, action: Option<HistoryAction>, limit: u32) -> Outcome {
    let store = setup.store();
    match action.unwrap_or(HistoryAction::List) {
        HistoryAction::List => list(&store, setup.format(), limit).await?,
        HistoryAction::Export { training: None } => export(&store).await?,
        HistoryAction::Export { training: Some(form) } => {
            let form = if matches!(form, Training::Retry) { Form::Retry } else { Form::Pairs };
            let mut written = Ok(());
            let write = |trail: &sqlmend_eval::Trail| {
                written = trail.chat(form).map_or(Ok(()), |chat| output::print_json(&chat));
                written.is_ok()
            };
            trails(&store, Selection::default(), Timestamp::MIN, write).await?;
            written?
        }
        HistoryAction::Approve { id } => {
            let request = Request::approve(turn_to(&mut setup, &store, &id).await?);
            return super::answer::run(&setup, Models::All, request, None).await;
        }
        HistoryAction::Clarify { id, choice } => {
            let request = Request::clarify(turn_to(&mut setup, &store, &id).await?, choice);
            return super::answer::run(&setup, Models::All, request, None).await;
        }
        HistoryAction::Take { id, number } => {
            let id = turn_to(&mut setup, &store, &id).await?;
            let saved = Saved::new(find(&store, &id).await?.record, &store.entries(&id).await?)?;
            let alternatives = saved.outcome.answer.alternatives;
            let Some(taken) = alternatives.get(number.get() - 1) else {
                let count = alternatives.len();
                return Err(Failure::usage(format!("record {id} has no alternative {number}; it has {count}")));
            };
            return super::answer::run(&setup, Models::All, Request::edit(id, &taken.sql), None).await;
        }
        HistoryAction::Right { id } => {
            let id = turn_to(&mut setup, &store, &id).await?;
            mark_right(&setup, &id, None).await?
        }
        HistoryAction::Correct { id, sql } => {
            let id = turn_to(&mut setup, &store, &id).await?;
            mark_right(&setup, &id, Some(&crate::input::sql(&sql)?)).await?
        }
        HistoryAction::Wrong { id } => {
            let id = turn_to(&mut setup, &store, &id).await?;
            setup.engine(Models::None).await?.mark_wrong(&id).await?;
            output::print(&format!("Noted. `sqlmend history correct {id} SQL` gives the right query.\n"))?
        }
        HistoryAction::Prune { older_than } => {
            output::print(&format!("Records deleted: {}\n", store.prune(cutoff(&older_than)?).await?))?
        }
        HistoryAction::Show { id } => {
            let summary = find(&store, &id).await?;
            let entries = store.entries(&summary.record.id).await?;
            match setup.format() {
                Format::Json => output::print_json(&whole(&summary, &entries))?,
                _ => output::print(&described(
                    &summary,
                    &entries,
                    setup.options.language.unwrap_or_else(crate::options::locale),
                ))?,
            }
        }
    }
    Ok(Exit::Success)
}
