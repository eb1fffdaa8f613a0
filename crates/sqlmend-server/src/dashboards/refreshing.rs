//! Runs a dashboard's stored SQL through the guard, the checks and the viewer's policy. No model is called.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_analysis::Guard;
use sqlmend_catalog::ColumnId;
use sqlmend_context::restriction;
use sqlmend_core::{Answer, Engine, Request, Severity, Status};
use sqlmend_store::{Document, DocumentKind, Scope};
use tokio::sync::OnceCell;

use super::{Dashboard, Tile};
use crate::app::{App, locked};
use crate::problem::{Problem, Reply};
use crate::runs::Ticket;

/// How long a result serves everyone under one policy, if the dashboard has no schedule.
const USUAL_LIFE: Duration = Duration::from_secs(300);
const FAILURE_LIFE: Duration = Duration::from_secs(10);
const SCHEDULE_TICK: Duration = Duration::from_secs(20);
const CACHE_BYTES: usize = 32 << 20;
const TILE_ROWS: usize = 500;
const FILTER_OPTIONS: usize = 200;

/// What a viewer has set one filter to. Both days are included.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Setting {
    from: Option<Date>,
    to: Option<Date>,
    value: Option<String>,
}

pub(crate) type Chosen = BTreeMap<String, Setting>;

struct Ran {
    at: Timestamp,
    since: Instant,
    answer: Answer,
}

type Slot = Arc<OnceCell<Arc<Ran>>>;

/// Results by source, attributes and query. Viewers who come while one is running wait for it.
#[derive(Default)]
pub(crate) struct Cache(Mutex<(usize, HashMap<String, Slot>)>);

struct Viewing<'a> {
    app: &'a App,
    engine: Engine,
    scope: String,
    life: Duration,
}

/// A filter that is set: its name, its column, and the comparisons that the column must pass.
type Bound = (String, ColumnId, Vec<String>);

fn column(guard: &Guard, label: &str) -> Option<ColumnId> {
    let (table, name) = label.rsplit_once('.')?;
    guard
        .access()
        .columns(guard.catalog(), crate::schema::find(guard, table)?)
        .find(|&id| guard.catalog().column(id).name.eq_ignore_ascii_case(name))
}

impl Viewing<'_> {
    async fn run(&self, sql: String, question: Option<&str>) -> Arc<Ran> {
        let (key, cache) = (format!("{} {question:?} {sql}", self.scope), &self.app.tiles.0);
        let is_stale = |ran: &Arc<Ran>| {
            ran.since.elapsed()
                >= if ran.answer.status == Status::Answered { self.life } else { self.life.min(FAILURE_LIFE) }
        };
        let cell = {
            let mut cache = locked(cache);
            if cache.0 > CACHE_BYTES {
                *cache = Default::default();
            }
            let cell = cache.1.entry(key).or_default();
            if cell.get().is_some_and(is_stale) {
                *cell = Arc::default();
            }
            Arc::clone(cell)
        };
        let run = async || {
            let (at, answer) =
                (Timestamp::now(), self.engine.answer(Request::run(&sql).question(question.unwrap_or_default())).await);
            self.app.metrics.tile_queries.inc();
            locked(cache).0 +=
                4_096 + 3 * sql.len() + answer.rows.iter().flatten().map(sqlmend_core::Value::size).sum::<usize>();
            Arc::new(Ran { at, since: Instant::now(), answer })
        };
        Arc::clone(cell.get_or_init(run).await)
    }

    /// The filter as a viewer sees it, and as it binds. A value must be one of the column's own, and is quoted by us.
    async fn filter(&self, label: &str, setting: Setting) -> Reply<(Value, Option<Bound>)> {
        let describe = |guard: &Guard, _: &_| {
            let (id, catalog) = (column(guard, label)?, guard.catalog());
            let options = format!(
                "SELECT DISTINCT {0} FROM {1} WHERE {0} IS NOT NULL ORDER BY 1 LIMIT {FILTER_OPTIONS}",
                catalog.sql_column(id),
                catalog.sql_name(id.table)
            );
            Some((id, catalog.column(id).ty.is_dated(), options, catalog.dialect))
        };
        let Some((id, is_date, options, dialect)) = self.engine.with_guard(describe).await? else {
            let is_set = setting.value.is_some() || setting.from.or(setting.to).is_some();
            return if is_set {
                Err(Problem::invalid(format!("the column {label} is gone; clear its filter")))
            } else {
                Ok((json!({"column": label, "is_date": false, "options": []}), None))
            };
        };
        let options: Vec<String> = if is_date {
            Vec::new()
        } else {
            self.run(options, None).await.answer.rows.iter().flatten().map(ToString::to_string).collect()
        };
        let tests = match setting {
            Setting { value: None, from, to } if is_date => from
                .map(|day| format!(">= '{day}'"))
                .into_iter()
                .chain(to.and_then(|day| day.tomorrow().ok()).map(|day| format!("< '{day}'")))
                .collect(),
            Setting { value, from: None, to: None } if value.as_ref().is_none_or(|value| options.contains(value)) => {
                Vec::from_iter(value.map(|value| format!("= {}", dialect.string(&value))))
            }
            _ => {
                return Err(Problem::invalid(format!(
                    "{label} takes {}",
                    if is_date { "`from` and `to`" } else { "a `value` that is one of its options" }
                )));
            }
        };
        Ok((
            json!({"column": label, "is_date": is_date, "options": options}),
            (!tests.is_empty()).then(|| (label.to_owned(), id, tests)),
        ))
    }

    async fn tile(&self, tile: &Tile, filters: &[Bound]) -> Reply<Value> {
        let (mut sql, periods) =
            self.engine.moved_to_today(&tile.sql, tile.period.as_deref().unwrap_or_default(), tile.as_of).await?;
        let mut unfiltered = Vec::new();
        for (label, id, tests) in filters {
            let narrow = |guard: &Guard, _: &_| {
                let test = |column: &str| {
                    tests.iter().map(|test| format!("{column} {test}")).collect::<Vec<_>>().join(" AND ")
                };
                // A tile about "last month" keeps its own dates.
                let query = guard
                    .admit(&sql)
                    .ok()
                    .filter(|_| periods.is_empty() || !guard.catalog().column(*id).ty.is_dated())?;
                query.narrowed(|table, handle| restriction(guard, table, handle, *id, test))
            };
            match self.engine.with_guard(narrow).await? {
                Some(narrowed) => sql = narrowed,
                None => unfiltered.push(label),
            }
        }
        let Ran { at, answer, .. } = &*self.run(sql, tile.question.as_deref()).await;
        let warnings = answer
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Warning)
            .map(|finding| &finding.message)
            .chain(&answer.unchecked);
        Ok(json!({
            "id": tile.id, "title": tile.title, "display": tile.display, "width": tile.width, "height": tile.height,
            "ran_at": at, "status": answer.status, "message": answer.message, "can_repair": answer.can_repair,
            "columns": answer.columns, "rows": answer.rows, "truncated": answer.truncated,
            "warnings": warnings.collect::<Vec<_>>(), "unfiltered": unfiltered, "periods": periods,
        }))
    }
}

/// The dashboard's tiles under these attributes. With `refresh`, none comes from the cache.
pub(crate) async fn view(
    app: &Arc<App>,
    document: &Document,
    attributes: &BTreeMap<String, String>,
    mut chosen: Chosen,
    refresh: bool,
) -> Reply<Value> {
    let (_ticket, dashboard) = (Ticket::take(app, false, None)?, Dashboard::of(document).map_err(Problem::invalid)?);
    let engine = app
        .service
        .sources
        .get(&document.source)
        .ok_or_else(|| Problem::missing("source"))?
        .acting_as(&document.owner, attributes.clone());
    let engine =
        engine.adjusted(|settings| (settings.confirm, settings.max_rows) = (false, settings.max_rows.min(TILE_ROWS)));
    let life = if refresh {
        Duration::ZERO
    } else {
        dashboard.refresh_minutes.map_or(USUAL_LIFE, |minutes| Duration::from_mins(minutes.into()))
    };
    let viewing = Viewing { app, engine, scope: format!("{:?} {attributes:?}", document.source), life };
    let (mut filters, mut bound) = (Vec::new(), Vec::new());
    for label in &dashboard.filters {
        let (shown, binding) = viewing.filter(label, chosen.remove(label).unwrap_or_default()).await?;
        filters.push(shown);
        bound.extend(binding);
    }
    if let Some(label) = chosen.keys().next() {
        return Err(Problem::invalid(format!("this dashboard has no filter {label}")));
    }
    let mut tiles = Vec::new();
    dashboard.tiles.iter().for_each(|tile| tiles.push(viewing.tile(tile, &bound)));
    Ok(
        json!({"title": dashboard.title, "filters": filters, "tiles": join_all(tiles).await.into_iter().collect::<Reply<Vec<_>>>()?}),
    )
}

/// Views each scheduled dashboard as its owner, which runs the tiles whose results have reached their age.
pub(crate) async fn keep_fresh(app: Arc<App>) {
    loop {
        let documents =
            app.service.store.documents(DocumentKind::Dashboard, Scope::default()).await.unwrap_or_default();
        for document in documents.iter().filter(|found| {
            found.body["refresh_minutes"].is_number() && app.service.sources.contains_key(&found.source)
        }) {
            if let Err(problem) = view(&app, document, &document.attributes, Chosen::new(), false).await {
                tracing::warn!(dashboard = document.id, cause = problem.message, "a scheduled refresh failed");
            }
        }
        tokio::time::sleep(SCHEDULE_TICK).await;
    }
}
