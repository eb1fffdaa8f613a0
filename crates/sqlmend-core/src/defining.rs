//! Runs the small queries that the compiler and the reader of questions ask for. They do no I/O themselves.

use sqlmend_sql::sentence;
use std::sync::Arc;

use futures_util::future::join_all;
use sqlmend_metrics::{Compiled, Lookups, Metric, Setting, Stop, StoredValue};
use sqlmend_rules::Probed;
use sqlmend_sql::Sentence;

use crate::executor::{Executor, QueryPurpose};
use crate::shared::Shared;
use crate::source::View;

/// One lookup can lead to another, but not endlessly.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Definer<'a> {
    pub shared: &'a Shared,
    pub view: &'a View,
}

impl Definer<'_> {
    async fn look_up(self, sql: String) -> (String, Option<Arc<sqlmend_catalog::Rows>>) {
        let executor = Executor::new(&self.shared.source, self.view);
        match executor.read_small(QueryPurpose::Definition, &sql, self.shared.settings.probe_budget).await {
            Probed::Rows(rows) => (sql, Some(rows)),
            _ => (sql, None),
        }
    }

    /// Compiles again until the compiler has all that it asks for. An error says what would work.
    pub async fn compiled(
        self,
        trusts_values: bool,
        compile: impl Fn(&Setting) -> Result<Compiled, Stop>,
    ) -> Result<Compiled, Sentence> {
        let calendar = self.shared.settings.calendar();
        let mut lookups = Lookups::new();
        for _ in 0..MAX_ROUNDS {
            let setting = Setting {
                semantics: &self.view.semantics,
                guard: &self.view.guard,
                metrics: &self.view.glossary().metrics,
                today: calendar.today,
                timezone: &calendar.timezone,
                lookups: Some(&lookups),
                trusts_values,
            };
            match compile(&setting) {
                Ok(compiled) => return Ok(compiled),
                Err(Stop::Invalid(cause)) => return Err(cause),
                Err(Stop::Needs(wanted)) => {
                    let mut reads = Vec::new();
                    wanted.into_iter().for_each(|sql| reads.push(self.look_up(sql)));
                    lookups.extend(join_all(reads).await);
                }
            }
        }
        Err(sentence!("the request needs too many looks at the data; give fewer conditions"))
    }

    /// Some of the values of each dimension that these metrics have.
    pub async fn dimension_values(self, metrics: &[Arc<Metric>]) -> Vec<StoredValue> {
        let queries = self.view.glossary().value_queries(&self.view.guard, metrics);
        let mut reads = Vec::new();
        queries.iter().for_each(|(_, sql)| reads.push(self.look_up(sql.clone())));
        let mut values = Vec::new();
        for ((field, _), (_, rows)) in queries.iter().zip(join_all(reads).await) {
            for text in rows.iter().flat_map(|rows| rows.column(0)).filter_map(|value| value.as_text()) {
                values.push(StoredValue { field: Arc::clone(field), text: text.to_owned() });
            }
        }
        values
    }

    /// What the index of values found, as the reader of questions takes it.
    pub fn indexed_values(self, matches: &[sqlmend_context::ValueMatch]) -> Vec<StoredValue> {
        let value = |found: &sqlmend_context::ValueMatch| StoredValue {
            field: self.view.semantics.dimension_of(self.view.guard.catalog(), found.column),
            text: found.value.clone(),
        };
        matches.iter().filter(|found| found.is_whole).map(value).collect()
    }
}
