//! Runs a dashboard's stored SQL through the guard, the checks and the viewer's policy. No model is called.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_core::internal::Dates;
use sqlmend_core::{Language, MetricRequest, Period};
use sqlmend_metrics::restriction;
use sqlmend_sql::{Guard, Narrowed, RowCondition};
use sqlmend_store::{Document, DocumentKind, Scope, new_id};

use super::defined::{self, Narrowing};
use super::results::Viewing;
use super::{Dashboard, Tile};
use crate::app::App;
use crate::problem::{Problem, Reply};
use crate::runs::Ticket;

/// How long a result serves everyone under one policy, if the dashboard has no schedule.
const USUAL_LIFE: Duration = Duration::from_secs(300);
const SCHEDULE_TICK: Duration = Duration::from_secs(20);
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

/// A filter that is set.
struct Bound {
    label: String,
    column: ColumnId,
    /// The comparisons that the column must pass.
    tests: Vec<String>,
    narrowing: Narrowing,
}

struct Refreshed {
    shown: Value,
    periods: Vec<Period>,
    /// For each filter, whether the tile keeps to it.
    applied: Vec<bool>,
}

impl Bound {
    fn on_table(&self, guard: &Guard, table: TableId, handle: &str) -> Option<String> {
        let test = |column: &str| {
            let tests: Vec<String> = self.tests.iter().map(|test| format!("{column} {test}")).collect();
            tests.join(" AND ")
        };
        restriction(guard, table, handle, self.column, test)
    }
}

fn narrowed(guard: &Guard, sql: &str, filters: &[Bound]) -> Narrowed {
    let query = if filters.is_empty() { None } else { guard.admit(sql).ok() };
    let Some(query) = query else { return Narrowed { sql: sql.to_owned(), applied: vec![false; filters.len()] } };
    let writers: Vec<_> = filters
        .iter()
        .map(|filter| move |table: TableId, handle: &str| filter.on_table(guard, table, handle))
        .collect();
    let mut conditions = Vec::new();
    for (filter, on_table) in filters.iter().zip(&writers) {
        conditions.push(RowCondition { column: filter.column, on_table });
    }
    let narrowed = query.narrowed(guard, &conditions);
    Narrowed { sql: guard.with_typed_literals(narrowed.sql), ..narrowed }
}

fn column(guard: &Guard, label: &str) -> Option<ColumnId> {
    let (table, name) = label.rsplit_once('.')?;
    guard
        .access()
        .columns(guard.catalog(), crate::schema::find(guard, table)?)
        .find(|&id| guard.catalog().column(id).name.eq_ignore_ascii_case(name))
}

impl Viewing<'_> {
    /// The filter as a viewer sees it, and as it binds. A value must be one of the column's own, and is quoted by us.
    async fn filter(&self, label: &str, setting: Setting) -> Reply<(Value, Option<Bound>)> {
        if setting.from.zip(setting.to).is_some_and(|(from, to)| from > to) {
            return Err(Problem::invalid(format!("the first day of {label} is after its last; change one of them")));
        }
        let describe = |guard: &Guard, _: &_| {
            let id = column(guard, label)?;
            let catalog = guard.catalog();
            let options = format!(
                "SELECT DISTINCT {0} FROM {1} WHERE {0} IS NOT NULL ORDER BY 1 LIMIT {FILTER_OPTIONS}",
                catalog.sql_column(id),
                catalog.sql_name(id.table)
            );
            let sample = format!(
                "SELECT {0} FROM {1} WHERE {0} IS NOT NULL LIMIT 1",
                catalog.sql_column(id),
                catalog.sql_name(id.table)
            );
            Some((id, catalog.column(id).ty.is_dated(), options, sample, catalog.dialect))
        };
        let Some((id, is_date, options, sample, dialect)) = self.engine.with_guard(describe).await? else {
            let is_set = setting.value.is_some() || setting.from.or(setting.to).is_some();
            return if is_set {
                Err(Problem::invalid(format!("the column {label} is gone; clear its filter")))
            } else {
                Ok((json!({"column": label, "is_date": false, "options": []}), None))
            };
        };
        if is_date && dialect.facts().stores_dates_as_text && setting.from.or(setting.to).is_some() {
            // Other spellings, and numbers, would compare wrongly with the chosen days.
            let stored = self.run(sample, None).await.first_column();
            if stored
                .iter()
                .any(|date| date.get(..10).is_none_or(|day| day.parse::<Date>().is_err() || !day.contains('-')))
            {
                return Err(Problem::invalid(format!(
                    "{label} does not hold dates such as 2026-03-31, so it cannot filter"
                )));
            }
        }
        let options: Vec<String> = if is_date { Vec::new() } else { self.run(options, None).await.first_column() };
        let narrowing = match setting.value.clone() {
            Some(value) => Narrowing::Value(value),
            None => Narrowing::Days(setting.from, setting.to.and_then(|day| day.tomorrow().ok())),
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
            (!tests.is_empty()).then(|| Bound { label: label.to_owned(), column: id, tests, narrowing }),
        ))
    }

    /// The tile's query for today, its periods, and why its dates are not today's if they are not.
    async fn dated(&self, tile: &Tile) -> Reply<(String, Vec<Period>, Option<String>)> {
        let (Some(phrase), Some(as_of)) = (&tile.period, tile.as_of) else {
            return Ok((tile.sql.clone(), Vec::new(), None));
        };
        Ok(match self.engine.moved_to_today(&tile.sql, phrase, as_of).await? {
            Dates::Current { sql, periods } => (sql, periods, None),
            Dates::Outdated => {
                let warning = format!(
                    "this tile still has the dates of {as_of}, because they cannot be moved with certainty; ask and pin it again"
                );
                (tile.sql.clone(), Vec::new(), Some(warning))
            }
        })
    }

    async fn written_tile(&self, tile: &Tile, filters: &[Bound]) -> Reply<Refreshed> {
        let (sql, periods, warning) = self.dated(tile).await?;
        let narrowed = self.engine.with_guard(|guard, _| narrowed(guard, &sql, filters)).await?;
        let mut shown = self.run(narrowed.sql, tile.question.as_deref()).await.shown.clone();
        if let (Some(warning), Some(warnings)) = (warning, shown["warnings"].as_array_mut()) {
            warnings.insert(0, warning.into());
        }
        Ok(Refreshed { shown, periods, applied: narrowed.applied })
    }

    async fn defined_tile(&self, mut request: MetricRequest, filters: &[Bound]) -> Reply<Refreshed> {
        let today = self.engine.today();
        let prepare = |guard: &Guard, glossary: &sqlmend_metrics::Glossary| {
            let period = defined::fix_days(glossary, &mut request, today);
            let narrow =
                |filter: &Bound| defined::narrow(guard, glossary, &mut request, filter.column, &filter.narrowing);
            (Vec::from_iter(period), filters.iter().map(narrow).collect())
        };
        let (periods, applied) = self.engine.with_guard(prepare).await?;
        let shown = match request.from.zip(request.to) {
            Some((from, to)) if from >= to => json!({
                "ran_at": jiff::Timestamp::now(), "status": "answered", "basis": "defined", "message": null, "can_repair": false,
                "columns": [], "rows": [], "truncated": false, "warnings": ["the chosen days lie outside this tile's period"],
            }),
            _ => self.query(request).await.shown.clone(),
        };
        Ok(Refreshed { shown, periods, applied })
    }

    async fn tile(&self, tile: &Tile, filters: &[Bound]) -> Reply<Value> {
        let Refreshed { mut shown, periods, applied } = match tile.request.clone() {
            Some(request) => self.defined_tile(request, filters).await?,
            None => self.written_tile(tile, filters).await?,
        };
        let mut unfiltered = Vec::new();
        for (filter, is_applied) in filters.iter().zip(applied) {
            if !is_applied {
                unfiltered.push(&filter.label);
            }
        }
        let about = json!({
            "id": tile.id, "title": tile.title, "display": tile.display, "width": tile.width, "height": tile.height,
            "unfiltered": unfiltered, "periods": periods,
        });
        about.as_object().into_iter().flatten().for_each(|(key, value)| shown[key] = value.clone());
        Ok(shown)
    }

    async fn all(&self, dashboard: &Dashboard, mut chosen: Chosen) -> Reply<Value> {
        let mut filters = Vec::new();
        let mut bound = Vec::new();
        for label in &dashboard.filters {
            let (shown, binding) = self.filter(label, chosen.remove(label).unwrap_or_default()).await?;
            filters.push(shown);
            bound.extend(binding);
        }
        if let Some(label) = chosen.keys().next() {
            return Err(Problem::invalid(format!("this dashboard has no filter {label}")));
        }
        let mut tiles = Vec::new();
        dashboard.tiles.iter().for_each(|tile| tiles.push(self.tile(tile, &bound)));
        let tiles = join_all(tiles).await.into_iter().collect::<Reply<Vec<_>>>()?;
        Ok(json!({"title": dashboard.title, "filters": filters, "tiles": tiles}))
    }
}

fn interval(dashboard: &Dashboard) -> Option<Duration> {
    dashboard.refresh_minutes.map(|minutes| Duration::from_mins(minutes.into()))
}

/// The dashboard's tiles under these attributes. With `refresh`, none comes from the cache.
pub(crate) async fn view(
    app: &Arc<App>,
    document: &Document,
    attributes: &BTreeMap<String, String>,
    chosen: Chosen,
    refresh: bool,
    language: Option<Language>,
) -> Reply<Value> {
    let _ticket = Ticket::take(app, false)?;
    let dashboard = Dashboard::of(document).map_err(Problem::invalid)?;
    // A scheduled result must last until the next is there.
    let life = interval(&dashboard).map_or(USUAL_LIFE, |interval| interval + 2 * SCHEDULE_TICK);
    Viewing::new(app, document, attributes, if refresh { Duration::ZERO } else { life }, language.unwrap_or_default())
        .await?
        .all(&dashboard, chosen)
        .await
}

async fn refresh_if_due(app: &App, document: &Document) -> Reply<()> {
    let dashboard = Dashboard::of(document).map_err(Problem::invalid)?;
    let Some(interval) = interval(&dashboard) else { return Ok(()) };
    let viewing = match Viewing::new(app, document, &document.attributes, Duration::ZERO, Language::ENGLISH).await {
        Err(problem) if problem.status == axum::http::StatusCode::NOT_FOUND => return Ok(()),
        viewing => viewing?,
    };
    // Nobody renews or releases this lease, so it is free again when the next refresh is due.
    if app.service.store.claim(&format!("refresh {} {interval:?}", document.id), &new_id(), interval).await? {
        viewing.all(&dashboard, Chosen::new()).await?;
        viewing.publish().await?;
    }
    Ok(())
}

/// Refreshes each scheduled dashboard as its owner, on whichever server gets to it first.
pub(crate) async fn keep_fresh(app: Arc<App>) {
    loop {
        for document in app.service.store.documents(DocumentKind::Dashboard, Scope::default()).await.unwrap_or_default()
        {
            if let Err(problem) = refresh_if_due(&app, &document).await {
                tracing::warn!(dashboard = document.id, cause = problem.message, "a scheduled refresh failed");
            }
        }
        tokio::time::sleep(SCHEDULE_TICK).await;
    }
}
