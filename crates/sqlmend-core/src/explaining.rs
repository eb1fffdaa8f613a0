//! Runs the counts that an explanation asks for.

use sqlmend_explain::{Explanation, Subject, explain};
use sqlmend_metrics::compile;
use sqlmend_sql::sentence;

use crate::defining::Definer;
use crate::profiling::Profiling;
use crate::shared::Shared;
use crate::{Answer, Error, Status};

pub(crate) async fn explanation(shared: &Shared, answer: &Answer) -> Result<Explanation, Error> {
    let language = answer.language();
    let view = shared.view().await?;
    let sql = answer.sql.as_deref().filter(|_| answer.status == Status::Answered);
    let Some(query) = sql.and_then(|sql| view.guard.admit(sql).ok()) else {
        return Err(Error::Configuration(sentence!("only a query that ran can be explained").in_language(language)));
    };
    let mut compiled = None;
    if let Some(request) = &answer.request {
        compiled = Definer { shared, view: &view }.compiled(true, |setting| compile(setting, request)).await.ok();
    }
    // The definitions may have changed since the answer was given.
    compiled.take_if(|compiled| compiled.sql != query.sql());
    let subject = Subject {
        guard: &view.guard,
        semantics: &view.semantics,
        query: &query,
        compiled: compiled.as_ref(),
        language,
        today: shared.settings.date(),
    };
    let profiling = Profiling { shared, view: &view, time: shared.settings.probe_budget, is_in_haste: false };
    Ok(profiling.run(|profiler| explain(&subject, profiler)).await.0)
}
