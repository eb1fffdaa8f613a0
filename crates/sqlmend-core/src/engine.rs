//! The entry to the one loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::moved_dates::Dates;
use crate::shared::Shared;
use crate::{Answer, Context, Error, Event, IndexReport, Request, Run, Settings, Span, answering, interpretation};

/// One database under one policy. Clones share their connections and caches.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

impl Engine {
    /// Starts a request. Poll the run within a Tokio runtime.
    pub fn start(&self, request: Request) -> Run {
        let (sender, events) = mpsc::unbounded_channel();
        let (cancel, cancelled) = watch::channel(false);
        let work = Box::pin(answering::run(Arc::clone(&self.0), request, sender, cancelled));
        Run { work: Some(work), events, cancel }
    }

    /// Runs a request to its end. A query that needs approval is left awaiting it.
    pub async fn answer(&self, request: Request) -> Answer {
        let mut run = self.start(request);
        while let Some(event) = run.next().await {
            if let Event::Answer(answer) = event {
                return *answer;
            }
        }
        unreachable!("every run ends with an answer")
    }

    /// The same database for one person: under their attributes, and with their records alone. It shares the connections.
    pub fn acting_as(&self, owner: impl Into<String>, attributes: BTreeMap<String, String>) -> Self {
        Self(Arc::new(Shared { caller: Some(owner.into()), attributes, ..Shared::clone(&self.0) }))
    }

    #[doc(hidden)]
    pub fn on_behalf_of(&self, owner: &str) -> Self {
        Self(Arc::new(Shared { principal: Some(owner.into()), ..Shared::clone(&self.0) }))
    }

    /// The same database under changed settings. The time zone of its connections stays as it was.
    pub fn adjusted(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut shared = Shared::clone(&self.0);
        change(&mut shared.settings);
        Self(Arc::new(shared))
    }

    /// What retrieval would give the model for a question. No language model is loaded or called.
    pub async fn context(&self, request: Request, listen: impl Fn(Event)) -> Result<Context, Error> {
        let (sender, mut events) = mpsc::unbounded_channel();
        let listening = async {
            while let Some(event) = events.recv().await {
                listen(event);
            }
        };
        tokio::join!(answering::context(Arc::clone(&self.0), request, sender), listening).0
    }

    /// Brings the index up to date, reading the tables that may have changed; with `rebuild`, from nothing.
    pub async fn index(&self, rebuild: bool, listen: impl Fn(Event) + Sync) -> Result<IndexReport, Error> {
        let view = self.0.view().await?;
        if rebuild {
            self.0.discard_index(&view).await;
        }
        let unusable = |error: sqlmend_context::IndexError| {
            Error::Configuration(format!("the index cannot be written: {}", error.message))
        };
        let indexed = self.0.indexed(&view, true, &listen).await.map_err(unusable)?;
        if let Some(embedder) = &self.0.source.setup.embedder {
            indexed.vectors(&view, &**embedder, &listen).await?;
        }
        Ok(IndexReport { values: indexed.values.value_count().map_err(unusable)?, ..indexed.report })
    }

    /// The caller's guard, for sqlmend's own front ends.
    #[doc(hidden)]
    pub async fn with_guard<T>(
        &self,
        look: impl FnOnce(&sqlmend_sql::Guard, &sqlmend_metrics::Glossary) -> T,
    ) -> Result<T, Error> {
        let view = self.0.view().await?;
        Ok(look(&view.guard, view.glossary()))
    }

    /// What the data suggests for a semantic file, and whether every table was looked at in time.
    #[doc(hidden)]
    pub async fn proposals(
        &self,
        time: std::time::Duration,
    ) -> Result<(Vec<sqlmend_metrics::profile::Proposal>, bool), Error> {
        let view = self.0.view().await?;
        let profiling = crate::profiling::Profiling { shared: &self.0, view: &view, time, is_in_haste: false };
        Ok(profiling.run(|profiler| profiler.proposals()).await)
    }

    /// What the data shows of one table. Whatever takes too long to find out is left unsaid.
    #[doc(hidden)]
    pub async fn profiled<T>(&self, look: impl Fn(&sqlmend_metrics::profile::Profiler) -> T) -> Result<T, Error> {
        let view = self.0.view().await?;
        let time = self.0.settings.probe_budget;
        let profiling = crate::profiling::Profiling { shared: &self.0, view: &view, time, is_in_haste: true };
        Ok(profiling.run(look).await.0)
    }

    /// The first fault of a semantic file that is being drafted for this database.
    #[doc(hidden)]
    pub async fn fault_of_draft(
        &self,
        file: &sqlmend_metrics::SemanticFile,
    ) -> Result<Option<sqlmend_metrics::SemanticError>, Error> {
        Ok(self.0.source.fault_of(file).await?)
    }

    /// The name of the zone whose days the queries count.
    #[doc(hidden)]
    pub fn zone_name(&self) -> Option<String> {
        self.0.settings.zone().iana_name().map(str::to_owned)
    }

    #[doc(hidden)]
    pub fn today(&self) -> jiff::civil::Date {
        self.0.settings.date()
    }

    /// A stored query as it must run today, if its dates stood for those of `phrase` on the day `as_of`.
    #[doc(hidden)]
    pub async fn moved_to_today(&self, sql: &str, phrase: &str, as_of: jiff::civil::Date) -> Result<Dates, Error> {
        let view = self.0.view().await?;
        Ok(Dates::of(&view, sql, phrase, as_of, self.0.settings.date()))
    }

    pub(crate) async fn reads_clock(&self, sql: &str) -> bool {
        let Ok(view) = self.0.view().await else { return false };
        view.guard.admit(sql).is_ok_and(|query| query.reads_clock())
    }

    /// Changes when the data does, where that can be known.
    #[doc(hidden)]
    pub fn data_version(&self) -> Option<String> {
        self.0.source.database.data_version()
    }

    /// Changes with the policy.
    #[doc(hidden)]
    pub fn policy_digest(&self) -> String {
        self.0.policy_digest()
    }

    /// The name that the store knows this database by, and the address that tells it from others of that name.
    #[doc(hidden)]
    pub fn stored_as(&self) -> (&str, &str) {
        (&self.0.source.setup.name, &self.0.database_key)
    }

    /// What an answer's query counted, in its language, with the number of rows after each step. No model is called.
    pub async fn explain(&self, answer: &Answer) -> Result<crate::Explanation, Error> {
        crate::explaining::explanation(&self.0, answer).await
    }

    /// The language in which a question would be answered.
    #[doc(hidden)]
    pub fn language_for(&self, question: Option<&str>) -> crate::Language {
        self.0.settings.language_for(question)
    }

    /// A few sentences about an answer's rows. It is a call of its own, so it never delays them.
    pub async fn interpret(&self, question: Option<&str>, answer: &Answer) -> Result<String, Error> {
        interpretation::interpret(&self.0, question, answer).await
    }

    /// Where each statement of a script is, as this database would split it.
    pub fn split_script(&self, script: &str) -> Vec<Span> {
        sqlmend_sql::split_script(script, self.0.source.dialect)
    }

    /// Waits until the server has been told to stop any cancelled query. Call it before the process exits.
    pub async fn close(&self) {
        self.0.source.database.settle().await;
    }
}
