//! A caller's own dashboards.

use axum::Json;
use axum::extract::Path;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_core::{Request, Status};
use sqlmend_store::{Document, DocumentKind};

use super::records::Opened;
use crate::Caller;
use crate::app::{App, State};
use crate::dashboards::{self, Chosen, Dashboard, Display, Tile};
use crate::download::download;
use crate::problem::{Body, Problem, Reply};
use crate::runs::{Ticket, last};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Pin {
    record: String,
    title: Option<String>,
    #[serde(default)]
    display: Display,
    attempt: Option<usize>,
    /// The tile's. A second pin with the same one changes nothing.
    id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Look {
    filters: Chosen,
    refresh: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    file: String,
}

pub(super) async fn owned(app: &App, caller: &Caller, id: &str) -> Reply<(Document, Dashboard)> {
    let found = app.service.store.documents(DocumentKind::Dashboard, caller.scope(Some(id))).await?.pop();
    let document =
        found.filter(|found| app.allows(caller, &found.source)).ok_or_else(|| Problem::missing("dashboard"))?;
    Ok((document.clone(), Dashboard::of(&document).map_err(Problem::invalid)?))
}

async fn keep(app: &App, caller: &Caller, mut dashboard: Dashboard, existing: Option<Document>) -> Reply {
    let source = app
        .engine(
            caller,
            existing.as_ref().map(|document| &document.source).or(dashboard.source.as_ref()).map(String::as_str),
        )
        .await?
        .0;
    let id = dashboard
        .save(&app.service.store, caller, source, existing.map(|document| document.id))
        .await
        .map_err(Problem::invalid)?;
    Ok(Json(json!({"id": id})))
}

pub(super) async fn list(app: State, caller: Caller) -> Reply {
    let documents = app.service.store.documents(DocumentKind::Dashboard, caller.scope(None)).await?;
    let allowed = documents.iter().filter(|found| app.allows(&caller, &found.source));
    let listed = allowed.rev().map(|found| json!({"id": found.id, "title": found.body["title"], "source": found.source, "tiles": found.body["tiles"]}));
    Ok(Json(json!({"dashboards": listed.collect::<Value>()})))
}

pub(super) async fn create(app: State, caller: Caller, Body(dashboard): Body<Dashboard>) -> Reply {
    keep(&app, &caller, dashboard, None).await
}

/// A file from another installation may call the database by another name.
pub(super) async fn import(app: State, caller: Caller, Body(upload): Body<Upload>) -> Reply {
    let mut dashboard = Dashboard::from_file(&upload.file).map_err(Problem::invalid)?;
    let has_default = app.default_source(&caller).await?.is_some();
    dashboard.source.take_if(|source| has_default && !app.allows(&caller, source));
    keep(&app, &caller, dashboard, None).await
}

pub(super) async fn show(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let (_, mut dashboard) = owned(&app, &caller, &id).await?;
    dashboard.revision.get_or_insert(0);
    Ok(Json(json!(dashboard)))
}

pub(super) async fn export(app: State, caller: Caller, Path(id): Path<String>) -> Reply<impl IntoResponse> {
    let text = owned(&app, &caller, &id).await?.1.into_file();
    Ok(download(&format!("dashboard-{id}.yaml"), "application/yaml", text))
}

pub(super) async fn replace(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Body(mut dashboard): Body<Dashboard>,
) -> Reply {
    let _writing = app.dashboard_writes.lock().await;
    let (document, stored) = owned(&app, &caller, &id).await?;
    dashboard.keep_later_pins(stored);
    keep(&app, &caller, dashboard, Some(document)).await
}

pub(super) async fn remove(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    for share in super::shares::of(&app, &caller, &id).await? {
        app.service.store.remove(DocumentKind::Share, caller.scope(Some(&share.id))).await?;
    }
    for kind in [DocumentKind::Dashboard, DocumentKind::Refresh] {
        app.service.store.remove(kind, caller.scope(Some(&id))).await?;
    }
    Ok(Json(json!({})))
}

pub(super) async fn pin(app: State, caller: Caller, Path(id): Path<String>, Body(pin): Body<Pin>) -> Reply {
    let _writing = app.dashboard_writes.lock().await;
    let (document, mut dashboard) = owned(&app, &caller, &id).await?;
    if dashboard.tiles.iter().any(|tile| Some(&tile.id) == pin.id.as_ref()) {
        return Ok(Json(json!({"id": id})));
    }
    let saved = Opened::new(&app, &caller, &pin.record).await?.trail.saved;
    super::records::require_shown(&saved, pin.attempt)?;
    let outcome = &saved.outcome;
    let sql = if outcome.answer.status == Status::Answered && saved.record.source == document.source {
        outcome.answer.sql.clone()
    } else {
        None
    };
    let phrases: Vec<&str> = outcome.answer.periods.iter().map(|period| period.phrase.as_str()).collect();
    // A question whose periods could not be read may still count from today.
    let is_unread = phrases.is_empty() && !outcome.runs_as_written && outcome.answer.follow_up.is_none();
    let period = if is_unread {
        saved.record.question.clone().filter(|question| sqlmend_metrics::speaks_of_time(question))
    } else {
        Some(phrases.join(", ")).filter(|joined| !joined.is_empty())
    };
    // An edit may have left the question behind, and a follow-up's words mean little by themselves.
    let has_left_question = outcome.runs_as_written && outcome.answer.example.is_none() && phrases.is_empty();
    let question =
        if has_left_question || outcome.answer.follow_up.is_some() { None } else { saved.record.question.clone() };
    let (_, engine) = app.engine(&caller, Some(&document.source)).await?;
    let request =
        engine.with_guard(|_, glossary| dashboards::moving_request(glossary, &outcome.answer, outcome.today)).await?;
    // An analysis step sets two periods side by side, which its request alone does not.
    let request = if saved.record.task == "run" { None } else { request };
    dashboard.revision = Some(dashboard.revision.unwrap_or_default().saturating_add(1));
    dashboard.tiles.push(Tile {
        id: pin.id.unwrap_or_default(),
        pinned_in: dashboard.revision,
        sql_digest: request.as_ref().and(sql.as_ref()).map(|sql| sqlmend_context::digest([sql])),
        request,
        title: pin.title.or(saved.record.question.clone().filter(|_| !has_left_question)).unwrap_or_default(),
        sql: sql.ok_or_else(|| Problem::invalid("only an answer from this dashboard's source can be pinned"))?,
        display: pin.display,
        width: if matches!(pin.display, Display::Number) { 1 } else { 2 },
        question,
        as_of: if period.is_some() { outcome.today } else { None },
        period,
        ..Tile::default()
    });
    keep(&app, &caller, dashboard, Some(document)).await
}

pub(super) async fn view(app: State, caller: Caller, Path(id): Path<String>, Body(look): Body<Look>) -> Reply {
    dashboards::view(
        &app,
        &owned(&app, &caller, &id).await?.0,
        &caller.attributes,
        look.filters,
        look.refresh,
        caller.language,
    )
    .await
    .map(Json)
}

/// Changes nothing: the owner accepts the mended tile by saving the dashboard with it.
pub(super) async fn repair(app: State, caller: Caller, Path((id, tile)): Path<(String, String)>) -> Reply {
    let (document, dashboard) = owned(&app, &caller, &id).await?;
    let mut tile =
        dashboard.tiles.into_iter().find(|found| found.id == tile).ok_or_else(|| Problem::missing("tile"))?;
    // As of the tile's own day, so that its dates stay those that its period stood for.
    let engine = app
        .engine(&caller, Some(&document.source))
        .await?
        .1
        .adjusted(|settings| (settings.confirm, settings.today) = (false, tile.as_of.or(settings.today)));
    let answer = last(
        Ticket::take(&app, true)?
            .run(&engine, Request::fix(&tile.sql).question(tile.question.clone().unwrap_or_default())),
    )
    .await?;
    tile.sql = answer.sql.clone().unwrap_or(tile.sql);
    Ok(Json(json!({"answer": *answer, "tile": tile})))
}
