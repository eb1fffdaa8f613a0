//! Multi-step analyses.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_core::{Engine, Inquiry};
use sqlmend_store::DocumentKind;

use crate::Caller;
use crate::app::{App, State};
use crate::download::download;
use crate::problem::{Body, Parameters, Problem, Reply};
use crate::runs::{Ticket, last, streamed};

const LISTED: usize = 50;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Asking {
    source: Option<String>,
    question: String,
    plan: Option<String>,
    choice: Option<String>,
    confirm: bool,
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    source: Option<String>,
    format: Option<String>,
}

async fn engine_of(app: &App, caller: &Caller, id: &str) -> Reply<Engine> {
    let found = app.service.store.documents(DocumentKind::Analysis, caller.scope(Some(id))).await?.pop();
    Ok(app.engine(caller, Some(&found.ok_or_else(|| Problem::missing("analysis"))?.source)).await?.1)
}

/// A running analysis is known by its owner too, so that only they can cancel it.
fn prefix(caller: &Caller) -> String {
    format!("{:?} {:?} ", caller.name, caller.attributes)
}

async fn start(
    app: &Arc<App>,
    caller: &Caller,
    headers: &HeaderMap,
    engine: Engine,
    inquiry: Inquiry,
    id: Option<&str>,
) -> Reply<Response> {
    let mut ticket = Ticket::take(app, true)?.heeding(headers);
    if let Some(id) = id {
        ticket.claim(prefix(caller) + id).await?;
    }
    let analysis = match streamed(headers, ticket.analyze(engine, inquiry, prefix(caller))) {
        Ok(stream) => return Ok(stream),
        Err(messages) => last(messages).await?,
    };
    match analysis.get("id") {
        Some(_) => Ok(Json(analysis).into_response()),
        None => Err(Problem::invalid(analysis["message"].as_str().unwrap_or_default())),
    }
}

pub(super) async fn analyze(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Body(body): Body<Asking>,
) -> Reply<Response> {
    let engine =
        app.engine(&caller, body.source.as_deref()).await?.1.adjusted(|settings| settings.confirm |= body.confirm);
    let inquiry = body.choice.into_iter().fold(Inquiry::new(body.question), Inquiry::choice);
    start(&app, &caller, &headers, engine, body.plan.into_iter().fold(inquiry, Inquiry::plan), None).await
}

pub(super) async fn resume(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Asking>,
) -> Reply<Response> {
    let engine = engine_of(&app, &caller, &id).await?;
    start(&app, &caller, &headers, engine, body.plan.into_iter().fold(Inquiry::resume(&id), Inquiry::plan), Some(&id))
        .await
}

pub(super) async fn cancel(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    Ok(Json(json!({"was_running": app.claims.cancel(&(prefix(&caller) + &id)).await?})))
}

pub(super) async fn list(app: State, caller: Caller, Parameters(wanted): Parameters<Wanted>) -> Reply {
    let mut scope = caller.scope(None);
    scope.source = Some(app.engine(&caller, wanted.source.as_deref()).await?.0);
    let documents = app.service.store.documents(DocumentKind::Analysis, scope).await?;
    let listed = documents
        .iter()
        .rev()
        .take(LISTED)
        .map(|found| json!({"id": found.id, "question": found.body["question"], "status": found.body["status"]}));
    Ok(Json(json!({"analyses": listed.collect::<Value>()})))
}

pub(super) async fn show(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    if app.service.store.is_held(&(prefix(&caller) + &id)).await? {
        let kept = async { Reply::Ok(engine_of(&app, &caller, &id).await?.analysis(&id).await?) }.await;
        let mut body = json!(kept.unwrap_or_default());
        body["id"] = id.into();
        body["is_running"] = true.into();
        return Ok(Json(body));
    }
    Ok(Json(json!(engine_of(&app, &caller, &id).await?.analysis(&id).await?)))
}

pub(super) async fn export(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Parameters(wanted): Parameters<Wanted>,
) -> Reply<impl IntoResponse> {
    let analysis = engine_of(&app, &caller, &id).await?.analysis(&id).await?;
    let (ending, kind, text) = match wanted.format.as_deref() {
        Some("html") => ("html", "text/html; charset=utf-8", analysis.html()),
        Some("markdown") | None => ("md", "text/markdown; charset=utf-8", analysis.report),
        Some(_) => return Err(Problem::invalid("`format` is markdown or html")),
    };
    Ok(download(&format!("analysis-{id}.{ending}"), kind, text))
}
