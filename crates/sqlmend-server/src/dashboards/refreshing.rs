//! Runs a dashboard's stored SQL through the guard, the checks and the viewer's policy. No model is called.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_analysis::Guard;
use sqlmend_catalog::ColumnId;
use sqlmend_context::restriction;
use sqlmend_store::{Document, DocumentKind, Scope, new_id};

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
        let options: Vec<String> = if is_date { Vec::new() } else { self.run(options, None).await.first_column() };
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
                query
                    .narrowed(|table, handle| restriction(guard, table, handle, *id, test))
                    .map(|sql| guard.with_typed_literals(sql))
            };
            match self.engine.with_guard(narrow).await? {
                Some(narrowed) => sql = narrowed,
                None => unfiltered.push(label),
            }
        }
        let mut shown = self.run(sql, tile.question.as_deref()).await.shown.clone();
        let about = json!({
            "id": tile.id, "title": tile.title, "display": tile.display, "width": tile.width, "height": tile.height,
            "unfiltered": unfiltered, "periods": periods,
        });
        about.as_object().into_iter().flatten().for_each(|(key, value)| shown[key] = value.clone());
        Ok(shown)
    }

    async fn all(&self, dashboard: &Dashboard, mut chosen: Chosen) -> Reply<Value> {
        let (mut filters, mut bound) = (Vec::new(), Vec::new());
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
) -> Reply<Value> {
    let (_ticket, dashboard) = (Ticket::take(app, false)?, Dashboard::of(document).map_err(Problem::invalid)?);
    // A scheduled result must last until the next is there.
    let life = interval(&dashboard).map_or(USUAL_LIFE, |interval| interval + 2 * SCHEDULE_TICK);
    Viewing::new(app, document, attributes, if refresh { Duration::ZERO } else { life })
        .await?
        .all(&dashboard, chosen)
        .await
}

async fn refresh_if_due(app: &App, document: &Document) -> Reply<()> {
    let dashboard = Dashboard::of(document).map_err(Problem::invalid)?;
    let Some(interval) = interval(&dashboard) else { return Ok(()) };
    let viewing = match Viewing::new(app, document, &document.attributes, Duration::ZERO).await {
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
