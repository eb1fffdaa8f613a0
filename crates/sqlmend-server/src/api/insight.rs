//! What comes after the rows. Each reply names the attempt that it is about, so that a late one can be told apart.

use axum::Json;
use axum::extract::Path;
use serde::Deserialize;
use serde_json::json;
use sqlmend_core::{Answer, Status};
use sqlmend_metrics::{Dimension, Glossary};
use sqlmend_sql::Guard;

use super::records::Opened;
use crate::Caller;
use crate::app::State;
use crate::problem::{Parameters, Reply};
use crate::runs::Ticket;

const SUGGESTIONS: usize = 3;

fn suggest(guard: &Guard, glossary: &Glossary, answer: &Answer, in_chinese: bool) -> Vec<String> {
    let say = |english: String, chinese: String| if in_chinese { chinese } else { english };
    let used =
        answer.sql.as_deref().and_then(|sql| guard.admit(sql).ok()).map(|query| query.columns()).unwrap_or_default();
    let metric =
        answer.definitions.first().and_then(|named| glossary.metrics.iter().find(|metric| metric.name == named.name));
    let is_used = |dimension: &Dimension| match &answer.request {
        Some(request) => request.by.contains(&dimension.name),
        // A lookup table may be shown by another of its names.
        None => dimension.column().is_some_and(|id| {
            used.contains(&id)
                || (guard.catalog().column(id).name == "name" && used.iter().any(|other| other.table == id.table))
        }),
    };
    let dimensions = metric.iter().flat_map(|metric| &metric.dimensions);
    let mut found: Vec<String> = dimensions
        .filter(|dimension| dimension.is_visible(guard.access()) && !is_used(dimension))
        .take(2)
        .map(|dimension| dimension.title(guard.catalog(), in_chinese))
        .map(|name| say(format!("And by {name}?"), format!("按{name}分呢？")))
        .collect();
    let label = answer
        .rows
        .first()
        .and_then(|row| row.first()?.as_text())
        .filter(|label| label.chars().count() < 30 && answer.rows.len() > 1);
    found.extend(label.map(|label| say(format!("And only {label}?"), format!("只看{label}呢？"))));
    if metric.is_some_and(|metric| metric.leaves().iter().any(|leaf| !leaf.times.is_empty()))
        || !answer.periods.is_empty()
    {
        let is_this_year = answer.periods.iter().any(|period| ["this year", "今年"].contains(&period.phrase.as_str()));
        found.push(if is_this_year {
            say("What about last year?".into(), "去年呢？".into())
        } else {
            say("What about this year?".into(), "今年呢？".into())
        });
    }
    found.extend((answer.rows.len() > 5).then(|| say("Only the top 5".into(), "只看前5名".into())));
    found.truncate(if answer.status == Status::Answered { SUGGESTIONS } else { 0 });
    found
}

pub(super) async fn suggestions(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    let (answer, _) = opened.answer(&app).await?;
    let in_chinese = caller.language == Some(sqlmend_core::Language::CHINESE);
    let questions = opened.engine.with_guard(|guard, glossary| suggest(guard, glossary, &answer, in_chinese)).await?;
    Ok(Json(json!({"attempt": answer.final_attempt, "questions": questions})))
}

pub(super) async fn interpretation(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    let (answer, _) = opened.answer(&app).await?;
    let question = opened.trail.saved.questions().join(" ");
    let _ticket = Ticket::take(&app, true)?;
    let text = opened.engine.interpret(Some(&*question).filter(|question| !question.is_empty()), &answer).await?;
    Ok(Json(json!({"attempt": answer.final_attempt, "text": text})))
}

pub(super) async fn explanation(app: State, caller: Caller, Path(id): Path<String>) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    let (answer, _) = opened.answer(&app).await?;
    let _ticket = Ticket::take(&app, false)?;
    let mut body = json!(opened.engine.explain(&answer).await?);
    body["attempt"] = json!(answer.final_attempt);
    Ok(Json(body))
}

#[derive(Deserialize)]
pub(super) struct Picked {
    row: usize,
    shown: Option<String>,
}

pub(super) async fn rows_behind(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Parameters(picked): Parameters<Picked>,
) -> Reply {
    let opened = Opened::new(&app, &caller, &id).await?;
    let answer = opened.shown_answer(&app, picked.shown.as_deref()).await?;
    let _ticket = Ticket::take(&app, false)?;
    let engine = opened.engine.adjusted(|settings| settings.confirm = false);
    let listed = engine.rows_behind(&answer, picked.row).await?;
    Ok(Json(
        json!({"parts": Vec::from_iter(listed.into_iter().map(|(name, answer)| json!({"name": name, "answer": answer})))}),
    ))
}
