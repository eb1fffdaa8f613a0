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
use crate::search_words::SearchWords;
use crate::{Caller, Role};

const LONGEST_PAGE: u32 = 200;
const SEARCH_PAGE: u32 = 1_000;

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
fn listed(summary: &Summary, trail: &Trail) -> Value {
    let mut item = json!(summary);
    item["status"] =
        if summary.is_running { "running" } else { summary.status.as_deref().unwrap_or("interrupted") }.into();
    item["basis"] = json!(trail.saved.outcome.answer.basis);
    item["is_cancelled"] = trail.saved.outcome.is_cancelled.into();
    item["feedback"] = json!(trail.feedback());
    item
}

async fn all_listed(app: &App, summaries: impl IntoIterator<Item = Summary>) -> Reply {
    let mut records = Vec::new();
    for summary in summaries {
        records.push(listed(&summary, &Trail::of(&app.service.store, summary.record.clone()).await?));
    }
    Ok(Json(json!({"records": records})))
}

/// The latest of the selected records that have every word. Stores differ in what they take for a capital, so it is done here.
async fn searched(app: &App, mut selection: Selection, words: &SearchWords) -> Reply<Vec<Summary>> {
    let wanted = selection.limit as usize;
    let mut found = Vec::new();
    selection.limit = if words.is_empty() { selection.limit } else { SEARCH_PAGE };
    loop {
        let page = app.service.store.list(selection.clone()).await?;
        let is_last = page.len() < selection.limit as usize;
        selection.older_than_id = page.last().map(|last| last.record.id.clone());
        found.extend(
            page.into_iter().filter(|summary| words.are_in(summary.record.question.iter().chain(&summary.record.sql))),
        );
        if is_last || found.len() >= wanted {
            return Ok(found);
        }
    }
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

    /// The answer that had this digest, though the record may have moved on. With none, its answer now.
    pub async fn shown_answer(&self, app: &Arc<App>, digest: Option<&str>) -> Reply<Arc<Answer>> {
        let answer = match digest.and_then(|digest| app.runs.shown(&self.summary.record.id, digest)) {
            Some(answer) => answer,
            None => self.answer(app).await?.0,
        };
        if digest.is_some() && digest != answer.digest.as_deref() {
            let message = "the record or its data has changed since these rows were shown; open it again";
            return Err(Problem::new(StatusCode::CONFLICT, message));
        }
        Ok(answer)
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
            older_than_id: search.before.clone(),
            limit,
            id_prefix: None,
        };
        records.extend(searched(&app, selection, &SearchWords::new(search.q.as_deref())).await?);
    }
    records.sort_by_key(|summary| std::cmp::Reverse(summary.record.created_at));
    records.truncate(limit as usize);
    all_listed(&app, records).await
}

pub(super) async fn reviews(app: State, caller: Caller) -> Reply {
    caller.require(Role::Reviewer)?;
    let mut records = Vec::new();
    let waiting =
        handovers(&app, &caller, None).await?.into_iter().filter(|handover| handover.body["settled_by"].is_null());
    for handover in waiting.take(LONGEST_PAGE as usize) {
        records.extend(summary(&app, &caller, &handover.id).await?);
    }
    all_listed(&app, records).await
}

/// The caller's latest records that a reviewer has settled.
pub(super) async fn reviewed(app: &App, caller: &Caller) -> Reply<Vec<Value>> {
    let own = app.service.store.documents(DocumentKind::Handover, caller.scope(None)).await?;
    let settled =
        own.iter().rev().filter(|handover| handover.body["settled_by"].as_str().is_some_and(|by| by != caller.name));
    Ok(settled.take(20).map(|handover| json!({"record": handover.id, "by": handover.body["settled_by"], "question": handover.body["question"]})).collect())
}

pub(super) async fn show(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    // A client that waits for the end asks often, and each time would run the earlier query again.
    let (answer, is_rerun) = if opened.summary.is_running {
        (Arc::new(opened.trail.saved.answer_without_rows()), false)
    } else {
        opened.answer(&app).await?
    };
    let mut record = listed(&opened.summary, &opened.trail);
    record["answer"] = json!(*answer);
    record["is_rerun"] = is_rerun.into();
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
    // It stays, so that the reviewer can still open the record, and its owner is told.
    if let Some(handover) = app.service.store.document(DocumentKind::Handover, &id).await? {
        let body = json!({"settled_by": caller.name, "question": trail.saved.record.question});
        app.service.store.save(DocumentKind::Handover, Document { body, ..handover }).await?;
    }
    Ok(Json(json!({"example": example})))
}

pub(super) async fn hand_over(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let record = Opened::new(&app, &caller, &id).await?.summary.record;
    let may_review = |other: &Caller| {
        let has_source = app.allows(other, &record.source);
        other.role >= Role::Reviewer && other.name != caller.name && other.attributes == record.attributes && has_source
    };
    // A proxy's people are not known until they come.
    let is_by_proxy = app.options.proxy.as_ref().is_some_and(|proxy| proxy.role_header.is_some());
    let has_reviewer = is_by_proxy
        || crate::access::tokens(&app.service.store, None).await?.iter().any(|token| may_review(&token.caller));
    let document =
        Document { id, owner: record.owner, source: record.source, attributes: record.attributes, body: json!({}) };
    app.service.store.save(DocumentKind::Handover, document).await?;
    Ok(Json(json!({"has_reviewer": has_reviewer})))
}
