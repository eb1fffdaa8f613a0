//! `context` and `index`.

use serde_json::json;
use sqlmend_core::{Context, Engine, Request, Value};

use super::batch;
use crate::exit::{Exit, Outcome};
use crate::options::{Format, Job};
use crate::output::text::{FAINT, STRONG, fenced, plain};
use crate::output::{self, reading, table};
use crate::setup::{Models, Setup};

/// Only a model that is named sets the budget, and no key is needed to see what it would be given.
async fn engine(setup: &Setup) -> Outcome<Engine> {
    setup.engine(Models::NamedEmbedded).await
}

fn described(context: &Context) -> String {
    let row =
        |found: &sqlmend_core::Recalled| vec![Value::Text(found.table.clone()), Value::Text(found.reasons.join("; "))];
    let mut text = table::aligned(&["table", "recalled for"], &context.recalled.iter().map(row).collect::<Vec<_>>());
    let lines = (context.values.iter().map(|value| ("value".to_owned(), value.clone())))
        .chain(reading::definitions(&context.definitions, &context.periods, sqlmend_core::Language::ENGLISH))
        .chain(context.examples.iter().map(|example| ("example".to_owned(), example.question.clone())))
        .chain(context.choices.iter().map(|choice| ("reading".to_owned(), choice.label.clone())));
    text.extend(lines.map(|(label, line)| format!("{STRONG}{label}:{STRONG:#} {}\n", plain(&line))));
    let size = format!("The prompt, {} of at most {} characters:", context.prompt.chars().count(), context.budget);
    text + &format!("\n{FAINT}{size}{FAINT:#}\n{}\n", plain(&context.prompt))
}

pub async fn run(setup: &Setup, question: Option<&str>, job: &Job) -> Outcome {
    let engine = engine(setup).await?;
    let retrieve = async |request| engine.context(request, |event| setup.live.show(&event)).await;
    if let Some(file) = &job.batch {
        let result = async |line: batch::Line| {
            let id = line.id();
            let found = match line.request(super::Verb::Ask, job) {
                Ok(request) => retrieve(request).await.map_err(|cause| cause.to_string()),
                Err(cause) => Err(cause),
            };
            found.map_or_else(
                |cause| json!({"id": id, "status": "failed", "message": cause, "tables": [], "prompt": ""}),
                |context| json!(context),
            )
        };
        return batch::each_line(setup, file, job.jobs.get(), result).await;
    }
    let request = Request::ask(question.unwrap_or_default()).evidence(job.evidence.clone().unwrap_or_default());
    let context = retrieve(request.choice(job.choice.clone().unwrap_or_default())).await;
    setup.live.clear();
    let context = context?;
    match setup.format() {
        Format::Json => output::print_json(&context),
        Format::Table | Format::Sarif | Format::Github => output::print(&described(&context)),
        Format::Markdown => output::print(&fenced("text", &context.prompt)),
        Format::Csv => table::write_csv(
            &["table"],
            &context.tables.iter().map(|name| vec![Value::Text(name.clone())]).collect::<Vec<_>>(),
        ),
    }?;
    Ok(Exit::Success)
}

pub async fn index(setup: &Setup, rebuild: bool) -> Outcome {
    let report = engine(setup).await?.index(rebuild, |event| setup.live.show(&event)).await;
    setup.live.clear();
    let report = report?;
    if report.tables_skipped > 0 {
        setup.live.notice(&format!("{} tables could not be read, so their values are not indexed; give any --attr that they need, or raise --query-timeout", report.tables_skipped));
    }
    match setup.format() {
        Format::Json => output::print_json(&report),
        _ => output::print(&format!(
            "Tables read: {}, changed: {}. Values in the index: {}.\n",
            report.tables_read, report.tables_changed, report.values
        )),
    }?;
    Ok(Exit::Success)
}
