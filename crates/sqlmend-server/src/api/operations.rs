//! For those who run the server.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use sqlmend_core::{Request, Status};
use sqlmend_store::Selection;

use crate::app::State;
use crate::problem::{Problem, Reply};
use crate::{Caller, Role};

const READY_WITHIN: Duration = Duration::from_secs(2);

pub(super) fn openapi() -> &'static Value {
    static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
        let mut description: Value = serde_saphyr::from_str(include_str!("../../openapi.yaml")).unwrap_or_default();
        let mut settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
        settings.definitions_path = "/components/schemas".into();
        let mut generator = settings.into_generator();
        generator.subschema_for::<sqlmend_core::Answer>();
        for (name, schema) in generator.take_definitions(true) {
            description["components"]["schemas"][name] = schema;
        }
        let mut query = description["components"]["schemas"]["MetricRequest"].clone();
        query["properties"]["id"] = json!({"description": "The caller's own, which the answer repeats."});
        query["properties"]["source"] = json!({"type": "string"});
        query["properties"]["confirm"] = json!({"type": "boolean"});
        query["properties"]["explain"] = json!({"type": "boolean"});
        description["components"]["schemas"]["Query"] = query;
        description
    });
    &DESCRIPTION
}

pub(super) async fn description() -> Json<&'static Value> {
    Json(openapi())
}

/// Anyone may ask, so it does not say which source is out of reach.
pub(super) async fn readiness(app: State) -> Reply<&'static str> {
    app.service.store.list(Selection { limit: 1, ..Selection::default() }).await?;
    let checks = app
        .service
        .sources
        .values()
        .map(|engine| engine.answer(Request::check_without_running("SELECT 1").unrecorded()));
    let answers = tokio::time::timeout(READY_WITHIN, futures_util::future::join_all(checks)).await;
    match answers.is_ok_and(|answers| answers.iter().all(|answer| answer.status == Status::Answered)) {
        _ if app.is_stopping.load(Ordering::Relaxed) => Err(Problem::unavailable("the server is stopping")),
        true => Ok("ready\n"),
        false => Err(Problem::unavailable("a database is out of reach; `sqlmend doctor` says why")),
    }
}

pub(super) async fn metrics(app: State, caller: Caller) -> Reply<impl IntoResponse> {
    caller.require(Role::Admin)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.text()))
}
