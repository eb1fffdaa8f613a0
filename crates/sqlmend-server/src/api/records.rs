//! A caller's records, and those that are handed to a reviewer.

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_core::internal::Saved;
use sqlmend_core::{Answer, Engine};
use sqlmend_eval::Trail;
use sqlmend_store::{Document, DocumentKind, Scope, Selection, Summary};

use crate::app::{App, State};
use crate::problem::{Body, Parameters, Problem, Reply};
use crate::runs::Ticket;
use crate::{Caller, Role};

const LONGEST_PAGE: u32 = 200;

/// A record that the caller may use. Every route for one record starts here.
pub(crate) struct Opened {
    pub trail: Trail,
    pub engine: Engine,
    summary: Summary,
}

#[derive(Deserialize)]
pub(super) struct Search {
    q: Option<String>,
    source: Option<String>,
    before: Option<String>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Feedback {
    right: bool,
    sql: Option<String>,
    attempt: Option<usize>,
}

/// `attempt` is the one that the caller was shown, if it says. Another tab may have edited the record since.
pub(super) fn require_shown(saved: &Saved, attempt: Option<usize>) -> Reply<()> {
    if attempt.is_some() && attempt != saved.outcome.answer.final_attempt {
        return Err(Problem::new(StatusCode::CONFLICT, "this record has changed since it was shown; open it again"));
    }
    Ok(())
}

async fn handovers(app: &App, caller: &Caller, id: Option<&str>) -> Reply<Vec<Document>> {
    Ok(app.service.store.documents(DocumentKind::Handover, Scope { owner: None, ..caller.scope(id) }).await?)
}

async fn summary(app: &App, caller: &Caller, id: &str) -> Reply<Option<Summary>> {
    let selection = Selection {
        id_prefix: Some(id.into()),
        attributes: Some(caller.attributes.clone()),
        limit: 1,
        ..Selection::default()
    };
    let is_allowed = |found: &Summary| found.record.id == id && app.allows(caller, &found.record.source);
    Ok(app.service.store.list(selection).await?.pop().filter(is_allowed))
}

/// A record with no outcome is running only while some server holds its lease.
fn listed(summary: &Summary) -> Value {
    let mut item = json!(summary);
    item["status"] =
        if summary.is_running { "running" } else { summary.status.as_deref().unwrap_or("interrupted") }.into();
    item
}

impl Opened {
    pub async fn new(app: &App, caller: &Caller, id: &str) -> Reply<Self> {
        let summary = summary(app, caller, id).await?.ok_or_else(|| Problem::missing("record"))?;
        let record = summary.record.clone();
        if record.owner != caller.name
            && (caller.role < Role::Reviewer || handovers(app, caller, Some(id)).await?.is_empty())
        {
            return Err(Problem::missing("record"));
        }
        let engine = app.engine(caller, Some(&record.source)).await?.1.on_behalf_of(&record.owner);
        Ok(Self { trail: Trail::of(&app.service.store, record).await?, engine, summary })
    }

    /// Its answer with rows, and whether they had to be read again.
    pub async fn answer(&self, app: &Arc<App>) -> Reply<(Arc<Answer>, bool)> {
        let saved = &self.trail.saved;
        match app.runs.recent(saved) {
            Some(answer) if answer.language() == saved.language(&self.engine) => Ok((answer, false)),
            Some(answer) => Ok((Arc::new(Answer::clone(&answer).in_language(saved.language(&self.engine))), false)),
            None => {
                let _ticket = Ticket::take(app, false)?;
                let answer = Arc::new(saved.answer(&self.engine).await);
                app.runs.keep(&answer, true);
                Ok((answer, true))
            }
        }
    }
}

pub(super) async fn history(app: State, caller: Caller, Parameters(search): Parameters<Search>) -> Reply {
    let limit = search.limit.unwrap_or(50).clamp(1, LONGEST_PAGE);
    let mut records = Vec::new();
    for source in
        app.sources_of(&caller).await?.iter().filter(|name| search.source.as_ref().is_none_or(|wanted| wanted == *name))
    {
        let owner = Some(caller.name.clone());
        let attributes = Some(caller.attributes.clone());
        let selection = Selection {
            owner,
            attributes,
            source: Some(source.clone()),
            text: search.q.clone(),
            older_than_id: search.before.clone(),
            limit,
            id_prefix: None,
        };
        records.extend(app.service.store.list(selection).await?);
    }
    records.sort_by_key(|summary| std::cmp::Reverse(summary.record.created_at));
    Ok(Json(json!({"records": records.iter().take(limit as usize).map(listed).collect::<Vec<_>>()})))
}

pub(super) async fn reviews(app: State, caller: Caller) -> Reply {
    caller.require(Role::Reviewer)?;
    let mut records = Vec::new();
    for handover in handovers(&app, &caller, None).await?.iter().take(LONGEST_PAGE as usize) {
        records.extend(summary(&app, &caller, &handover.id).await?.map(|summary| listed(&summary)));
    }
    Ok(Json(json!({"records": records})))
}

pub(super) async fn show(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    let (answer, is_rerun) = opened.answer(&app).await?;
    let mut record = listed(&opened.summary);
    record["answer"] = json!(*answer);
    record["is_rerun"] = is_rerun.into();
    record["feedback"] = json!(opened.trail.feedback());
    Ok(Json(record))
}

pub(super) async fn cancel(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    Opened::new(&app, &caller, &id).await?;
    Ok(Json(json!({"was_running": app.claims.cancel(&id).await?})))
}

pub(super) async fn feedback(app: State, caller: Caller, Path(id): Path<String>, Body(body): Body<Feedback>) -> Reply {
    let Opened { engine, trail, .. } = Opened::new(&app, &caller, &id).await?;
    require_shown(&trail.saved, body.attempt)?;
    if !body.right && body.sql.is_none() {
        engine.mark_wrong(&id).await?;
        return Ok(Json(json!({"example": null})));
    }
    // A correction runs, and changes the record.
    let mut ticket = Ticket::take(&app, false)?;
    ticket.claim(id.clone()).await?;
    let example = engine.mark_right(&id, body.sql.as_deref()).await;
    ticket.release().await;
    let example = example?;
    app.service.store.remove(DocumentKind::Handover, Scope::id(id)).await?;
    Ok(Json(json!({"example": example})))
}

pub(super) async fn hand_over(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let record = Opened::new(&app, &caller, &id).await?.summary.record;
    let document =
        Document { id, owner: record.owner, source: record.source, attributes: record.attributes, body: json!({}) };
    app.service.store.save(DocumentKind::Handover, document).await?;
    Ok(Json(json!({})))
}
