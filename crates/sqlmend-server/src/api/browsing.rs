//! What a caller can look at: themselves, the schema, examples and the quality figures.

use axum::Json;
use axum::extract::Path;
use serde::Deserialize;
use serde_json::json;
use sqlmend_core::Example;
use sqlmend_eval::{Stats, trails};
use sqlmend_metrics::Glossary;
use sqlmend_sql::Guard;
use sqlmend_store::Selection;

use crate::app::State;
use crate::problem::{Body, Parameters, Problem, Reply};
use crate::runs::Ticket;
use crate::{Caller, Role, schema};

const TABLES_LISTED: usize = 200;
const RECORDS_COUNTED: usize = 20_000;

#[derive(Deserialize)]
pub(super) struct About {
    source: Option<String>,
    q: Option<String>,
    days: Option<u16>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewExample {
    source: Option<String>,
    question: String,
    sql: String,
}

pub(super) async fn me(app: State, caller: Caller) -> Reply {
    let sources = app.sources_of(&caller).await?;
    let uploads = app.uploads_of(&caller).await?;
    let reviewed = super::records::reviewed(&app, &caller).await?;
    Ok(Json(json!({
        "reviewed": reviewed, "name": caller.name, "role": caller.role, "sources": sources, "uploads": uploads, "has_model": app.service.has_model,
        "needs_login": app.needs_login, "max_upload_bytes": if app.takes_uploads_from(&caller) { app.options.max_upload_bytes } else { 0 },
    })))
}

pub(super) async fn schema(app: State, caller: Caller, Parameters(about): Parameters<About>) -> Reply {
    let wanted = crate::search_words::SearchWords::new(about.q.as_deref());
    let describe = |guard: &Guard, glossary: &Glossary| {
        let catalog = guard.catalog();
        let access = guard.access();
        let matches = |&(id, table): &(_, &sqlmend_catalog::Table)| {
            let columns = access
                .columns(catalog, id)
                .map(|column| catalog.column(column))
                .flat_map(|column| column.synonyms.iter().chain([&column.name]).chain(&column.comment));
            wanted.are_in(
                [&table.name, &table.schema].into_iter().chain(&table.synonyms).chain(&table.comment).chain(columns),
            )
        };
        let found: Vec<_> = access.tables(catalog).filter(matches).collect();
        let tables: Vec<_> = found.iter().take(TABLES_LISTED).map(|(id, _)| schema::table(guard, *id)).collect();
        let metrics: Vec<_> = schema::metrics(guard, glossary)
            .into_iter()
            .filter(|metric| {
                wanted.are_in(
                    ["name", "synonyms", "description"]
                        .map(|key| &metric[key])
                        .iter()
                        .filter(|text| !text.is_null())
                        .map(|text| text.to_string()),
                )
            })
            .collect();
        json!({"dialect": guard.dialect().name(), "tables": tables, "table_count": found.len(), "metrics": metrics})
    };
    Ok(Json(app.engine(&caller, about.source.as_deref()).await?.1.with_guard(describe).await?))
}

pub(super) async fn examples(app: State, caller: Caller, Parameters(about): Parameters<About>) -> Reply {
    Ok(Json(json!({"examples": app.engine(&caller, about.source.as_deref()).await?.1.examples().await?})))
}

pub(super) async fn add_example(app: State, caller: Caller, Body(new): Body<NewExample>) -> Reply {
    caller.require(Role::Reviewer)?;
    Ok(Json(json!(
        app.engine(&caller, new.source.as_deref()).await?.1.add_example(Example::new(new.question, new.sql)).await?
    )))
}

pub(super) async fn remove_example(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Parameters(about): Parameters<About>,
) -> Reply {
    caller.require(Role::Reviewer)?;
    let was_there = app.engine(&caller, about.source.as_deref()).await?.1.remove_example(&id).await?;
    was_there.then(|| Json(json!({}))).ok_or_else(|| Problem::missing("example"))
}

/// An analyst's own records; a reviewer's are everyone's with the same attributes.
pub(super) async fn stats(app: State, caller: Caller, Parameters(about): Parameters<About>) -> Reply {
    let _ticket = Ticket::take(&app, false)?;
    let (source, _) = app.engine(&caller, about.source.as_deref()).await?;
    let owner = (caller.role < Role::Reviewer).then_some(caller.name);
    let selection =
        Selection { owner, source: Some(source), attributes: Some(caller.attributes), ..Selection::default() };
    let since = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * i64::from(about.days.unwrap_or(30)));
    let mut stats = Stats::default();
    let mut seen = 0;
    let count = |trail: &_| {
        stats.add(trail);
        seen += 1;
        seen < RECORDS_COUNTED
    };
    trails(&app.service.store, selection, since, count).await?;
    let mut body = json!(stats);
    body["truncated"] = (seen == RECORDS_COUNTED).into();
    Ok(Json(body))
}
