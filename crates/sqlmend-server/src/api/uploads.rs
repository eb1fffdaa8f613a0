//! Files that a caller brings. Each becomes a source that only they have.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use futures_util::TryStreamExt;
use serde_json::{Map, Value, json};
use sqlmend_core::{ImportOptions, Language};
use sqlmend_sql::Guard;
use tokio::io::AsyncWriteExt;

use crate::Caller;
use crate::app::{App, State};
use crate::problem::{Parameters, Problem, Reply};
use crate::runs::Ticket;
use crate::uploads::{self, Upload, source_name, unwritable};

const MAX_UPLOADS: usize = 20;
const MAX_NAME_BYTES: usize = 200;

fn check_name(name: &str) -> Reply<()> {
    let is_plain = |c: char| !c.is_control() && !r#"/\:*?"<>|"#.contains(c);
    if name.len() > MAX_NAME_BYTES || name.starts_with('.') || !name.chars().all(is_plain) {
        return Err(Problem::invalid("this is not a plain file name; rename the file"));
    }
    if !sqlmend_db::is_importable(name.as_ref()) {
        return Err(Problem::invalid("the name must end in .csv, .tsv, .xlsx, .xls, .ods, .jsonl or .parquet"));
    }
    Ok(())
}

async fn receive(app: &App, upload: &Upload, body: Body) -> Reply<()> {
    let mut file = tokio::fs::File::create(upload.prepare_path(app).await?).await.map_err(unwritable)?;
    let mut chunks = body.into_data_stream();
    let mut size = 0;
    while let Some(chunk) =
        chunks.try_next().await.map_err(|_| Problem::invalid("the file did not arrive whole; send it again"))?
    {
        size += chunk.len();
        if size > app.options.max_upload_bytes {
            return Err(Problem::too_large(app.options.max_upload_bytes, "max_upload_bytes"));
        }
        file.write_all(&chunk).await.map_err(unwritable)?;
    }
    file.flush().await.map_err(unwritable)
}

fn tables(guard: &Guard, language: Language) -> Vec<Value> {
    let described = guard.catalog().tables().map(|(_, table)| {
        let texts = |are_doubts: bool| {
            Vec::from_iter(
                table
                    .import_notes
                    .iter()
                    .filter(|note| note.is_doubt == are_doubts)
                    .map(|note| note.text.in_language(language)),
            )
        };
        json!({"name": table.name, "columns": table.columns.len(), "notes": texts(false), "warnings": texts(true)})
    });
    described.collect()
}

pub(super) async fn put(
    app: State,
    caller: Caller,
    Path(name): Path<String>,
    Parameters(mut parameters): Parameters<Map<String, Value>>,
    body: Body,
) -> Reply {
    if !app.takes_uploads_from(&caller) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "uploads are switched off, or you are held to a list of sources",
        ));
    }
    check_name(&name)?;
    parameters.remove("language");
    if let Some(row) = parameters.get_mut("header_row") {
        *row = row.as_str().and_then(|row| row.parse::<u64>().ok()).map_or(row.clone(), Value::from);
    }
    let options: ImportOptions = serde_json::from_value(parameters.into()).map_err(Problem::invalid)?;
    let _ticket = Ticket::take(&app, false)?;
    let source = source_name(&caller, &name);
    if app.uploads_of(&caller).await?.iter().filter(|other| **other != source).count() >= MAX_UPLOADS {
        return Err(Problem::invalid(format!("you have {MAX_UPLOADS} uploads, which is the most; remove one")));
    }
    let mut upload = Upload::new(name, options);
    let language = caller.language.unwrap_or_default();
    let accepted = async {
        receive(&app, &upload, body).await?;
        let tables = upload.open(&app, &source).await?.with_guard(|guard, _| tables(guard, language)).await?;
        if tables.is_empty() {
            return Err(Problem::invalid("the file is empty; upload one with a table in it"));
        }
        upload.publish(&app, &caller, &source).await?;
        Ok(json!({"source": source, "tables": tables}))
    }
    .await;
    if accepted.is_err() {
        upload.discard(&app).await;
    }
    let asked = upload.ambiguity.get();
    let ambiguity = asked.map(|asked| json!({"question": asked.question.in_language(language), "option": asked.option, "values": asked.values}));
    let mut body = accepted.map_err(|problem| Problem { ambiguity: ambiguity.clone().map(Box::new), ..problem })?;
    body["ambiguity"] = ambiguity.into();
    Ok(Json(body))
}

pub(super) async fn remove(app: State, caller: Caller, Path(name): Path<String>) -> Reply {
    uploads::remove(&app, &source_name(&caller, &name)).await?;
    Ok(Json(json!({})))
}
