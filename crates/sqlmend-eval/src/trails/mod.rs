//! What the history teaches: figures on quality, regression cases, and training data.

mod stats;
mod training;

use serde_json::Value;
use sqlmend_core::internal::Saved;
use sqlmend_core::{Error, Status};
use sqlmend_store::{Entry, EntryKind, Record, Selection, Store};

pub use self::stats::{Stats, Tally};
pub use self::training::Form;
use crate::Case;

const PAGE: u32 = 200;

/// One record, whole.
pub struct Trail {
    pub saved: Saved,
    entries: Vec<Entry>,
}

impl Trail {
    pub async fn of(store: &Store, record: Record) -> Result<Self, Error> {
        let entries = store.entries(&record.id).await?;
        Ok(Self { saved: Saved::new(record, &entries)?, entries })
    }

    /// A person's latest verdict, unless the record has moved on since.
    pub fn feedback(&self) -> Option<&Value> {
        let latest =
            self.entries.iter().rfind(|entry| matches!(entry.kind, EntryKind::Feedback | EntryKind::Outcome))?;
        (latest.kind == EntryKind::Feedback).then_some(&latest.body)
    }

    /// A later correction does not make the first answer right.
    pub fn was_ever_wrong(&self) -> bool {
        self.entries.iter().any(|entry| entry.kind == EntryKind::Feedback && entry.body["right"] == false)
    }

    /// The query that a person marked right, or gave as the correction.
    pub fn verified_sql(&self) -> Option<&str> {
        self.feedback()?["sql"].as_str()
    }

    /// `sql` is the reference, if the record has no verified one.
    pub fn case(&self, sql: Option<&str>, status: Option<Status>) -> Result<Case, String> {
        let Saved { record, outcome, .. } = &self.saved;
        let sql: Vec<String> = sql.or(self.verified_sql()).map(str::to_owned).into_iter().collect();
        if record.question.is_none() {
            return Err(format!("record {} has no question, so it cannot be a case", record.id));
        }
        if sql.is_empty() && status.is_none_or(|status| status == Status::Answered) {
            return Err(format!(
                "nobody has said what is right for record {}; give --sql or --status, or use `sqlmend history correct`",
                record.id
            ));
        }
        Ok(Case {
            id: record.id.clone(),
            question: self.saved.questions().join(" "),
            evidence: record.evidence.clone(),
            sql,
            status,
            tags: vec!["production".into()],
            today: outcome.today,
            choice: outcome.choice.clone(),
            ..Case::default()
        })
    }
}

/// Shows each selected record since a moment to `visit`, newest first, without holding them all.
pub async fn trails(
    store: &Store,
    mut selection: Selection,
    since: jiff::Timestamp,
    mut visit: impl FnMut(&Trail) -> bool,
) -> Result<(), Error> {
    selection.limit = PAGE;
    loop {
        let page = store.list(selection.clone()).await?;
        let Some(last) = page.last() else { return Ok(()) };
        selection.older_than_id = Some(last.record.id.clone());
        for summary in page {
            if summary.record.created_at < since || !visit(&Trail::of(store, summary.record).await?) {
                return Ok(());
            }
        }
    }
}
