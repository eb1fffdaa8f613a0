//! The routes that go through the loop.

use axum::extract::Path;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Map, Value};
use sqlmend_core::{Effort, Request, RequestFields, Verb};

use super::records::Opened;
use crate::Caller;
use crate::app::State;
use crate::problem::{Body, Problem, Reply};
use crate::runs::{Ticket, respond};

/// Unknown fields are refused, so that nobody believes that they have set their own attributes or limits.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Asking {
    id: Option<serde_json::Value>,
    source: Option<String>,
    question: Option<String>,
    evidence: Option<String>,
    sql: Option<String>,
    choice: Option<String>,
    after: Option<String>,
    confirm: bool,
    effort: Option<Effort>,
    no_run: bool,
    explain: bool,
    language: Option<sqlmend_core::Language>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Continuing {
    choice: String,
    sql: String,
    confirm: bool,
}

async fn start(app: &State, caller: &Caller, headers: &HeaderMap, body: Asking, verb: Verb) -> Reply<Response> {
    let engine = app.engine(caller, body.source.as_deref()).await?.1.adjusted(|settings| {
        settings.confirm |= body.confirm;
        settings.explain |= body.explain;
        settings.language = body.language.or(settings.language);
        settings.effort = body.effort.unwrap_or(settings.effort);
    });
    let Asking { id, question, evidence, sql, choice, after, .. } = body;
    let request = RequestFields { id, question, evidence, sql, choice, after }.into_request(verb);
    let calls_model = verb == Verb::Ask;
    respond(headers, Ticket::take(app, calls_model)?.heeding(headers).run(&engine, request)).await
}

pub(super) async fn ask(app: State, caller: Caller, headers: HeaderMap, Body(body): Body<Asking>) -> Reply<Response> {
    start(&app, &caller, &headers, body, Verb::Ask).await
}

/// The body is a metric request, with `id`, `source`, `confirm` and `explain` beside its keys.
pub(super) async fn query(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Body(mut body): Body<Map<String, Value>>,
) -> Reply<Response> {
    let source: Option<String> =
        serde_json::from_value(body.remove("source").unwrap_or_default()).map_err(Problem::invalid)?;
    let confirm: Option<bool> =
        serde_json::from_value(body.remove("confirm").unwrap_or_default()).map_err(Problem::invalid)?;
    let explain: Option<bool> =
        serde_json::from_value(body.remove("explain").unwrap_or_default()).map_err(Problem::invalid)?;
    let request = Request::query_from_json(body).map_err(Problem::invalid)?;
    let (_, engine) = app.engine(&caller, source.as_deref()).await?;
    let engine = engine.adjusted(|settings| {
        settings.confirm |= confirm.unwrap_or_default();
        settings.explain |= explain.unwrap_or_default();
    });
    respond(&headers, Ticket::take(&app, false)?.heeding(&headers).run(&engine, request)).await
}

pub(super) async fn fix(app: State, caller: Caller, headers: HeaderMap, Body(body): Body<Asking>) -> Reply<Response> {
    start(&app, &caller, &headers, body, Verb::Fix).await
}

pub(super) async fn check(app: State, caller: Caller, headers: HeaderMap, Body(body): Body<Asking>) -> Reply<Response> {
    let verb = Verb::Check { run: !body.no_run };
    start(&app, &caller, &headers, body, verb).await
}

async fn go_on(
    app: &State,
    caller: &Caller,
    headers: &HeaderMap,
    id: &str,
    confirm: bool,
    request: Request,
    calls_model: bool,
) -> Reply<Response> {
    let engine = Opened::new(app, caller, id).await?.engine.adjusted(|settings| settings.confirm |= confirm);
    let mut ticket = Ticket::take(app, calls_model)?.heeding(headers);
    ticket.claim(id.into()).await?;
    respond(headers, ticket.run(&engine, request)).await
}

pub(super) async fn approve(app: State, caller: Caller, headers: HeaderMap, Path(id): Path<String>) -> Reply<Response> {
    go_on(&app, &caller, &headers, &id, false, Request::approve(&id), false).await
}

pub(super) async fn clarify(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Continuing>,
) -> Reply<Response> {
    go_on(&app, &caller, &headers, &id, body.confirm, Request::clarify(&id, body.choice), true).await
}

pub(super) async fn repair(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Continuing>,
) -> Reply<Response> {
    go_on(&app, &caller, &headers, &id, body.confirm, Request::repair(&id), true).await
}

pub(super) async fn edit(
    app: State,
    caller: Caller,
    headers: HeaderMap,
    Path(id): Path<String>,
    Body(body): Body<Continuing>,
) -> Reply<Response> {
    go_on(&app, &caller, &headers, &id, body.confirm, Request::edit(&id, body.sql), false).await
}
