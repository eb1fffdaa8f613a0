//! Writes one request's history. A history that fails says so once, and never costs the answer.

use std::sync::Arc;

use serde::Serialize;
use sqlmend_store::{EntryKind, Record, Selection, Store, StoreError};
use tokio::sync::mpsc::UnboundedSender;

use crate::engine::Shared;
use crate::{Answer, Attempt, Event, Request, Status, Usage};

const MAX_STORED_SQL_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Journal {
    open: Option<(Arc<dyn Store>, String)>,
    notices: Option<UnboundedSender<Event>>,
}

/// Where a record that awaits approval left off.
pub(crate) struct Pending {
    pub record: Record,
    pub attempts: Vec<Attempt>,
    pub usage: Usage,
}

fn owner() -> String {
    ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_else(|| "local".into())
}

/// Text that was refused for its size is not worth keeping whole.
pub(crate) fn clipped(sql: &str) -> String {
    if sql.len() > MAX_STORED_SQL_BYTES {
        format!("{} …", &sql[..sql.floor_char_boundary(1_000)])
    } else {
        sql.to_owned()
    }
}

impl Journal {
    pub async fn begin(shared: &Shared, request: &Request, notices: UnboundedSender<Event>) -> Self {
        let Some(store) = &shared.store else { return Self::default() };
        let id = format!("{:012x}", fastrand::u64(..1 << 48));
        let mut journal = Self::continuing(shared, Some(id.clone()), Some(notices));
        let record = Record {
            id,
            created_at: jiff::Timestamp::now(),
            owner: owner(),
            source: shared.source.name.clone(),
            attributes: shared.source.attributes.clone(),
            task: request.task.name().into(),
            question: request.question.clone(),
            evidence: request.evidence.clone(),
            sql: request.sql.as_deref().map(clipped),
        };
        journal.heed(store.create(record).await);
        journal
    }

    pub fn continuing(shared: &Shared, record: Option<String>, notices: Option<UnboundedSender<Event>>) -> Self {
        Self { open: shared.store.clone().zip(record), notices }
    }

    fn heed(&mut self, outcome: Result<(), StoreError>) {
        if let Err(cause) = outcome {
            self.open = None;
            self.notices
                .as_ref()
                .map(|notices| notices.send(Event::Notice(format!("this answer is not recorded: {cause}"))));
        }
    }

    pub fn id(&self) -> Option<String> {
        self.open.as_ref().map(|(_, id)| id.clone())
    }

    pub async fn write(&mut self, kind: EntryKind, body: &(impl Serialize + Sync)) {
        if let Some((store, id)) = &self.open {
            let outcome = store.append(id, kind, serde_json::to_value(body).unwrap_or_default()).await;
            self.heed(outcome);
        }
    }

    /// Rows are summarised, not stored.
    pub async fn finish(&mut self, answer: &Answer) {
        let outcome = serde_json::json!({
            "status": answer.status,
            "message": answer.message,
            "sql": answer.sql,
            "final_attempt": answer.final_attempt,
            "columns": answer.columns,
            "row_count": answer.final_attempt.and_then(|index| answer.attempts[index].row_count),
            "truncated": answer.truncated,
            "model": answer.model,
            "usage": answer.usage,
            "elapsed_ms": answer.elapsed_ms,
        });
        self.write(EntryKind::Outcome, &outcome).await;
    }
}

/// A record can be approved only on the source, and under the attributes, that it was made with.
pub(crate) async fn pending(shared: &Shared, id: &str) -> Result<Pending, String> {
    let store = shared.store.as_ref().ok_or("approving needs a history")?;
    let (source, attributes) = (Some(shared.source.name.clone()), Some(shared.source.attributes.clone()));
    let selection = Selection { id_prefix: Some(id.into()), source, attributes, limit: 2, ..Selection::default() };
    let listed = store.list(selection).await.map_err(|cause| cause.to_string())?;
    let Some(found) = listed.into_iter().find(|summary| summary.record.id == id) else {
        return Err(format!(
            "there is no record {id} for this database and these attributes; `sqlmend history` lists them"
        ));
    };
    let entries = store.entries(id).await.map_err(|cause| cause.to_string())?;
    let bodies = |kind| entries.iter().filter(move |entry| entry.kind == kind).map(|entry| &entry.body);
    let outcome = bodies(EntryKind::Outcome).next_back().cloned().unwrap_or_default();
    if serde_json::from_value(outcome["status"].clone()).ok() != Some(Status::AwaitingApproval) {
        return Err(format!(
            "record {id} is not awaiting approval; it is {}",
            found.status.as_deref().unwrap_or("unfinished")
        ));
    }
    let attempts =
        bodies(EntryKind::Attempt).map(|body| serde_json::from_value(body.clone())).collect::<Result<_, _>>();
    let usage = serde_json::from_value(outcome["usage"].clone()).unwrap_or_default();
    Ok(Pending {
        record: found.record,
        attempts: attempts.map_err(|cause| format!("record {id} is damaged: {cause}"))?,
        usage,
    })
}
