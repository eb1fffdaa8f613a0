//! Writes one request's history. A history that fails says so once, and never costs the answer.

use std::pin::pin;

use futures_util::FutureExt;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use sqlmend_sql::sentence;
use sqlmend_store::{Entry, EntryKind, NewEntry, Record, Selection, Store, StoreError};
use tokio::sync::mpsc::UnboundedSender;

use crate::shared::Shared;
use crate::{Answer, Attempt, Error, Event, Request, Status};

const MAX_STORED_SQL_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Journal {
    open: Option<(Store, String)>,
    notices: Option<UnboundedSender<Event>>,
    unwritten: Vec<NewEntry>,
}

/// How a loop ended, as the history keeps it. Rows are counted, not stored.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// Without its rows, and without what its attempts hold.
    #[serde(flatten, serialize_with = "kept_fields")]
    pub answer: Answer,
    pub row_count: Option<usize>,
    pub today: Option<Date>,
    pub choice: Option<String>,
    pub follows: Option<String>,
    /// A person edited or verified the final query.
    pub runs_as_written: bool,
    /// The query that ran as it was written, if repairs led from it to the final one.
    pub original: Option<Original>,
    /// The answer's `message` is the model's own question, which any words can answer.
    pub is_asked_by_model: bool,
    pub is_cancelled: bool,
    /// What the model has asked back so far, each with the person's answer.
    pub clarifications: Vec<(String, String)>,
    /// What the record's English texts were made from.
    pub sentences: Vec<sqlmend_sql::Sentence>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Original {
    pub attempt: usize,
    /// Every change since then mended a proved mistake.
    pub is_proved_wrong: bool,
}

/// Where a record left off.
pub struct Saved {
    pub record: Record,
    pub attempts: Vec<Attempt>,
    pub outcome: Outcome,
}

impl Outcome {
    pub(crate) fn of(answer: &mut Answer) -> Self {
        let row_count = answer.final_attempt.and_then(|index| answer.attempts[index].row_count);
        // These are set aside, so as not to be copied.
        let rows = std::mem::take(&mut answer.rows);
        let attempts = std::mem::take(&mut answer.attempts);
        let kept = answer.clone();
        answer.rows = rows;
        answer.attempts = attempts;
        Self { answer: kept, row_count, ..Self::default() }
    }
}

/// The fields of an answer that an outcome leaves out: its attempts' own entries hold them, or they are worked out again.
const NOT_KEPT: [&str; 12] = [
    "explanation",
    "id",
    "record",
    "rows",
    "findings",
    "unchecked",
    "candidates",
    "can_repair",
    "error",
    "repair_error",
    "estimate",
    "attempts",
];

fn kept_fields<S: serde::Serializer>(answer: &Answer, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serde_json::json!(answer);
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|name, _| !NOT_KEPT.contains(&name.as_str()));
    }
    fields.serialize(serializer)
}

impl Saved {
    /// A record that never ended has failed.
    pub fn new(record: Record, entries: &[Entry]) -> Result<Self, Error> {
        let damaged = |cause| Error::Configuration(format!("record {} is damaged: {cause}", record.id));
        let bodies = |kind| entries.iter().filter(move |entry| entry.kind == kind).map(|entry| &entry.body);
        let attempts =
            bodies(EntryKind::Attempt).map(Attempt::deserialize).collect::<Result<Vec<_>, _>>().map_err(damaged)?;
        let outcome = bodies(EntryKind::Outcome).next_back().map(Outcome::deserialize).transpose().map_err(damaged)?;
        let unfinished = || Outcome {
            answer: Answer {
                message: Some(sentence!("it has not finished").english()),
                final_attempt: attempts.len().checked_sub(1),
                ..Answer::default()
            },
            ..Outcome::default()
        };
        Ok(Self { outcome: outcome.unwrap_or_else(unfinished), record, attempts })
    }

    pub(crate) fn answered_sql(&self) -> Option<&str> {
        if self.outcome.answer.status == Status::Answered { self.outcome.answer.sql.as_deref() } else { None }
    }

    /// Its question, after those that it follows up.
    pub fn questions(&self) -> Vec<String> {
        self.outcome
            .answer
            .follow_up
            .iter()
            .flat_map(|read| &read.questions)
            .chain(&self.record.question)
            .cloned()
            .collect()
    }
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
        let id = sqlmend_store::new_id();
        let mut journal = Self::continuing(shared, Some(id.clone()), Some(notices));
        let record = Record {
            id,
            created_at: jiff::Timestamp::now(),
            owner: shared.owner(),
            source: shared.source.setup.name.clone(),
            attributes: shared.attributes.clone(),
            task: request.task.name().into(),
            question: request.question.clone(),
            evidence: request.evidence.clone(),
            sql: request.sql.as_deref().map(clipped),
        };
        journal.heed(store.create(record).await);
        journal
    }

    pub fn continuing(shared: &Shared, record: Option<String>, notices: Option<UnboundedSender<Event>>) -> Self {
        Self { open: shared.store.clone().zip(record), notices, unwritten: Vec::new() }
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

    /// Keeps an entry for the next write, which comes when the request has to wait for something, or ends.
    pub fn note(&mut self, kind: EntryKind, body: &impl Serialize) {
        if self.open.is_some() {
            self.unwritten.push(NewEntry::new(kind, body));
        }
    }

    pub async fn write_noted(&mut self) {
        if let Some((store, id)) = &self.open {
            let outcome = store.append_all(id, std::mem::take(&mut self.unwritten)).await;
            self.heed(outcome);
        }
    }

    /// If the work has to wait, that time is used to write what has been noted.
    pub async fn write_noted_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Some(done) = work.as_mut().now_or_never() {
            return done;
        }
        let (done, ()) = tokio::join!(biased; work, self.write_noted());
        done
    }

    pub async fn write(&mut self, kind: EntryKind, body: &(impl Serialize + Sync)) {
        self.note(kind, body);
        self.write_noted().await;
    }
}

/// A record can be continued only on the source, and under the attributes, that it was made with.
pub(crate) async fn load(shared: &Shared, id: &str) -> Result<Saved, Error> {
    let source = Some(shared.source.setup.name.clone());
    let attributes = Some(shared.attributes.clone());
    let selection = Selection {
        id_prefix: Some(id.into()),
        owner: shared.principal.clone().or(shared.caller.clone()),
        source,
        attributes,
        limit: 2,
        ..Selection::default()
    };
    let Some(found) = shared.store()?.list(selection).await?.into_iter().find(|summary| summary.record.id == id) else {
        return Err(Error::Configuration(format!(
            "there is no record {id} for this database and these attributes; `sqlmend history` lists them"
        )));
    };
    Saved::new(found.record, &shared.store()?.entries(id).await?)
}
