//! Keeps, lists and removes verified examples, and takes the feedback that makes them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::civil::Date;
use serde::Deserialize;
use serde_json::json;
use sqlmend_context::digest;
use sqlmend_metrics::terms;
use sqlmend_sql::{Guard, Rejection};
use sqlmend_store::{Document, DocumentKind, EntryKind, Scope};

use crate::example::{Example, ExampleCache, normalised};
use crate::moved_dates::Dates;
use crate::shared::Shared;
use crate::source::{View, locked};
use crate::{Engine, Error, Request, Status, journal};

/// Another process may add an example at any time.
const CACHE_LIFE: Duration = Duration::from_secs(2);
const AUDIENCE: &str = "audience";

fn outdated(guard: &Guard, sql: &str) -> Option<String> {
    match guard.admit(sql) {
        Err(Rejection::Syntax(finding) | Rejection::Refused(finding)) => {
            Some(finding.message.render(sqlmend_sql::Audience::Trusted))
        }
        Ok(admitted) => {
            let table = admitted.unknown_tables().next().map(|table| format!("there is no table {table}"));
            table.or_else(|| admitted.unknown_columns().next().map(|column| format!("there is no column {column}")))
        }
    }
}

impl Example {
    pub fn new(question: impl Into<String>, sql: impl Into<String>) -> Self {
        Self {
            id: String::new(),
            question: question.into(),
            evidence: None,
            sql: sql.into(),
            as_of: None,
            outdated: None,
        }
    }

    pub(crate) fn asks(&self, question: &str) -> bool {
        normalised(&self.question) == normalised(question)
    }

    /// With its relative dates moved to today, and checked against the present schema.
    pub(crate) fn brought_to(&self, view: &View, today: Date) -> Self {
        let as_of = self.as_of.unwrap_or(today);
        match Dates::of(view, &self.sql, &self.question, as_of, today) {
            Dates::Current { sql, .. } => Self { sql, outdated: outdated(&view.guard, &self.sql), ..self.clone() },
            Dates::Outdated => {
                let cause = format!("its dates are those of {as_of}, and cannot be moved to today with certainty");
                Self { outdated: Some(cause), ..self.clone() }
            }
        }
    }
}

impl Shared {
    /// Examples hold stored values, so two names of one database share them only if both are shown the same data.
    fn audience(&self) -> String {
        digest([&self.database_key, &self.source.setup.location.viewpoint(), &self.policy_digest()])
    }

    async fn keep_example(&self, example: &Example, owner: String) -> Result<(), Error> {
        let mut body = json!(example);
        body[AUDIENCE] = self.audience().into();
        let source = self.source.setup.name.clone();
        let document = Document { id: example.id.clone(), owner, source, attributes: self.attributes.clone(), body };
        Ok(self.store()?.save(DocumentKind::Example, document).await?)
    }

    /// Each set of attributes has its own.
    async fn stored_examples(&self, view: &View) -> Result<Vec<Example>, Error> {
        let scope = Scope { attributes: Some(self.attributes.clone()), ..Scope::default() };
        let audience = self.audience();
        let mut examples = Vec::new();
        for document in self.store()?.documents(DocumentKind::Example, scope).await? {
            if document.source != self.source.setup.name && document.body[AUDIENCE] != audience.as_str() {
                continue;
            }
            let Ok(example) = Example::deserialize(&document.body) else { continue };
            // Store format 3 did not say whose an example is. It goes to the first database of its name that it fits.
            if document.body.get(AUDIENCE).is_none() && outdated(&view.guard, &example.sql).is_none() {
                self.keep_example(&example, document.owner).await.ok();
            }
            examples.push(example);
        }
        Ok(examples)
    }

    /// Empty if there is no history, or it cannot be read: the journal reports that.
    pub(crate) async fn example_cache(&self, view: &View) -> Arc<ExampleCache> {
        if let Some(example_cache) =
            locked(&view.examples).clone().filter(|example_cache| example_cache.read_at.elapsed() < CACHE_LIFE)
        {
            return example_cache;
        }
        let with_terms = |example: Example| {
            let own = terms(&example.question);
            (example, own)
        };
        let examples = self.stored_examples(view).await.unwrap_or_default().into_iter().map(with_terms).collect();
        Arc::clone(locked(&view.examples).insert(Arc::new(ExampleCache { read_at: Instant::now(), examples })))
    }
}

impl Engine {
    /// This database's examples, under these attributes.
    pub async fn examples(&self) -> Result<Vec<Example>, Error> {
        let view = self.0.view().await?;
        let today = self.0.settings.date();
        let checked = |example: Example| Example { outdated: example.brought_to(&view, today).outdated, ..example };
        Ok(self.0.stored_examples(&view).await?.into_iter().map(checked).collect())
    }

    /// Keeps an example, in place of any for the same question. Its SQL must pass the guard, and prepare.
    pub async fn add_example(&self, mut example: Example) -> Result<Example, Error> {
        let shared = &self.0;
        let checked = self.answer(Request::check_without_running(&example.sql).unrecorded()).await;
        if checked.status != Status::Answered || example.question.trim().is_empty() {
            let cause = checked.message.unwrap_or_else(|| "its question is empty".into());
            return Err(Error::Configuration(format!("the example was not kept: {cause}")));
        }
        let view = shared.view().await?;
        let kept = shared.stored_examples(&view).await?;
        let replaced = kept.into_iter().find(|kept| kept.asks(&example.question) && kept.evidence == example.evidence);
        let own_id = digest([
            &shared.source.setup.name,
            &shared.database_key,
            &format!("{:?}", shared.attributes),
            &normalised(&example.question),
            &format!("{:?}", example.evidence),
        ]);
        example.id = replaced.map_or(own_id[..12].into(), |replaced| replaced.id);
        example.as_of = example.as_of.or(Some(shared.settings.date()));
        example.outdated = None;
        shared.keep_example(&example, shared.owner()).await?;
        *locked(&view.examples) = None;
        Ok(example)
    }

    /// Says whether there was such an example.
    pub async fn remove_example(&self, id: &str) -> Result<bool, Error> {
        let view = self.0.view().await?;
        if !self.0.stored_examples(&view).await?.iter().any(|example| example.id == id) {
            return Ok(false);
        }
        let removed = self.0.store()?.remove(DocumentKind::Example, Scope::id(id)).await?;
        *locked(&view.examples) = None;
        Ok(removed > 0)
    }

    /// Makes a correction the record's answer. One that does not run leaves the record as it was.
    async fn correct(&self, record: &str, sql: &str) -> Result<(), Error> {
        // Whoever gives a correction has approved it.
        let engine = self.adjusted(|settings| settings.confirm = false);
        for request in [Request::run(sql), Request::edit(record, sql)] {
            let answer = engine.answer(request).await;
            if answer.status != Status::Answered {
                let cause = answer.message.unwrap_or_default();
                return Err(Error::Configuration(format!(
                    "the correction was not kept, because it did not run: {cause}"
                )));
            }
        }
        Ok(())
    }

    /// Marks a record's answer right, or gives the SQL that is, which must run and becomes the record's answer.
    /// If the record has a question, it becomes an example.
    pub async fn mark_right(&self, record: &str, correction: Option<&str>) -> Result<Option<Example>, Error> {
        let mut saved = journal::load(&self.0, record).await?;
        if let Some(sql) = correction
            && saved.answered_sql() != Some(sql)
        {
            self.correct(record, sql).await?;
            saved = journal::load(&self.0, record).await?;
        }
        let sql = saved.answered_sql().ok_or_else(|| {
            Error::Configuration(format!("record {record} has no answer to mark right; give the right SQL"))
        })?;
        let example = Example {
            evidence: saved.record.evidence.clone(),
            as_of: saved.outcome.today,
            ..Example::new(saved.questions().join(" "), sql)
        };
        let example = if example.question.is_empty() { None } else { Some(self.add_example(example).await?) };
        let was_corrected = saved.outcome.runs_as_written && saved.outcome.answer.example.is_none();
        let feedback = json!({"right": !was_corrected, "sql": sql, "by": self.0.owner()});
        self.0.store()?.append(record, EntryKind::Feedback, feedback).await?;
        Ok(example)
    }

    /// Marks a record's answer wrong, and withdraws the example that it came from or became.
    pub async fn mark_wrong(&self, record: &str) -> Result<(), Error> {
        let saved = journal::load(&self.0, record).await?;
        let question = saved.questions().join(" ");
        let gave_it = |example: &Example| {
            saved.outcome.answer.example.as_ref() == Some(&example.id)
                || (example.asks(&question) && saved.outcome.answer.sql.as_ref() == Some(&example.sql))
        };
        let view = self.0.view().await?;
        for example in self.0.stored_examples(&view).await?.into_iter().filter(gave_it) {
            self.remove_example(&example.id).await?;
        }
        Ok(self.0.store()?.append(record, EntryKind::Feedback, json!({"right": false, "by": self.0.owner()})).await?)
    }
}
