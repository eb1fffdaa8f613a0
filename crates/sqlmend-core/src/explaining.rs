//! What stands behind an answer: its explanation, and the rows that make up one of its numbers.

use std::sync::Arc;

use sqlmend_explain::{Explanation, Subject, explain, rows_behind};
use sqlmend_metrics::{Compiled, compile};
use sqlmend_sql::{Admitted, sentence};

use crate::defining::Definer;
use crate::profiling::Profiling;
use crate::shared::Shared;
use crate::source::View;
use crate::{Answer, Engine, Error, Request, Status};

const MOST_LISTINGS: usize = 4;

/// An answer's query, read again.
struct Reread {
    view: Arc<View>,
    query: Admitted,
    compiled: Option<Compiled>,
}

impl Reread {
    async fn of(shared: &Shared, answer: &Answer) -> Result<Self, Error> {
        let view = shared.view().await?;
        let sql = answer.sql.as_deref().filter(|_| answer.status == Status::Answered);
        let Some(query) = sql.and_then(|sql| view.guard.admit(sql).ok()) else {
            let message = sentence!("only a query that ran can be explained");
            return Err(Error::Configuration(message.in_language(answer.language())));
        };
        let mut compiled = None;
        if let Some(request) = &answer.request {
            compiled = Definer { shared, view: &view }.compiled(true, |setting| compile(setting, request)).await.ok();
        }
        // The definitions may have changed since the answer was given.
        compiled.take_if(|compiled| compiled.sql != query.sql());
        Ok(Self { view, query, compiled })
    }

    fn subject(&self, shared: &Shared, answer: &Answer) -> Subject<'_> {
        Subject {
            guard: &self.view.guard,
            semantics: &self.view.semantics,
            query: &self.query,
            compiled: self.compiled.as_ref(),
            language: answer.language(),
            today: shared.settings.date(),
        }
    }
}

pub(crate) async fn explanation(shared: &Shared, answer: &Answer) -> Result<Explanation, Error> {
    let reread = Reread::of(shared, answer).await?;
    let subject = reread.subject(shared, answer);
    let profiling = Profiling { shared, view: &reread.view, time: shared.settings.probe_budget, is_in_haste: false };
    Ok(profiling.run(|profiler| explain(&subject, profiler)).await.0)
}

impl Engine {
    /// The rows that one row of an answer adds up, for each part of its metrics. Empty if it is no total.
    #[doc(hidden)]
    pub async fn rows_behind(&self, answer: &Answer, row: usize) -> Result<Vec<(Option<String>, Answer)>, Error> {
        let reread = Reread::of(&self.0, answer).await?;
        let Some(row) = answer.rows.get(row) else { return Ok(Vec::new()) };
        let mut listed = Vec::new();
        for listing in rows_behind(&reread.subject(&self.0, answer), row).into_iter().take(MOST_LISTINGS) {
            let sql = reread.view.guard.with_typed_literals(listing.sql);
            listed.push((listing.part, self.answer(Request::run_compiled(&sql, None)).await));
        }
        Ok(listed)
    }
}
