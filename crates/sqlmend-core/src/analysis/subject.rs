//! What a question about a change is about: one metric, and the rows that it names. Or why it cannot be broken down.

use std::sync::Arc;

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_context::ValueMatch;
use sqlmend_metrics::{Dimension, Metric, MetricRequest, Question, Read};
use sqlmend_rules::Probed;
use sqlmend_sql::is_snapshot_date;

use super::change::ASKS_ABOUT_CHANGE;
use crate::defining::Definer;
use crate::executor::{Executor, QueryPurpose};
use crate::shared::Shared;
use crate::source::View;
use crate::understanding::Understanding;

/// What people add to such a question without changing the number.
const ABOUT_THE_CHANGE: &str = "so|such|sharply|suddenly|significantly|badly|really|up|down|go|gone|went|lower|higher|low|\
    high|move|moved|behind|reason|main|than|with|against|before|previous|prior|month before|analyze|analyse|understand|\
    help|dip|dipped|slump|surge|surged|shrink|shrank|spiked|jumped|fallen|risen|grown|differ|difference|where|who|\
    year over year|month over month|same period last year|去年同期|from|to|between|到|从|什么|怎么|这么|那么|大幅|明显|突然|导致|分析|一下|解释|发生|会|比|涨|跌|降低|提高|变动|主要";
/// Between two dates, a stock moves by less than this share of itself. A day's sales move by more.
const STOCK_MOVEMENT: f64 = 0.05;

pub(super) struct Subject {
    pub metric: Arc<Metric>,
    /// Its conditions and lifted rules, with no period and no groups.
    pub request: MetricRequest,
    /// Those that the question asks to split it by.
    pub asked_fields: Vec<String>,
    /// The question's own words for the conditions.
    pub labels: Vec<String>,
}

/// Why a defined metric's change is not broken down without a model.
pub(super) enum Declined {
    /// The question is not about one metric in one period or two.
    OtherQuestion,
    AddedWords(Vec<String>),
    /// Why its request cannot be compiled.
    NotCompiled(String),
    MayBeSnapshot {
        table: String,
        date: String,
    },
}

impl Declined {
    pub fn reason(&self) -> String {
        match self {
            Self::OtherQuestion => "only a defined metric's change in a period can be explained without one".into(),
            Self::AddedWords(words) => {
                format!(
                    "\"{}\" is no part of the metric's definition, nor a value of just one of its fields",
                    words.join("\", \"")
                )
            }
            Self::NotCompiled(cause) => cause.clone(),
            Self::MayBeSnapshot { table, date } => format!(
                "{table} seems to hold a whole copy for each {date}, and those must not be added together. In the semantic \
                 file, give that table `snapshot: {date}` to use each period's last date, or `additive: true` if its dates add up"
            ),
        }
    }
}

impl Subject {
    pub async fn read(
        definer: Definer<'_>,
        understanding: &Understanding,
        text: &str,
        matches: &[ValueMatch],
    ) -> Result<Self, Declined> {
        let metrics: Vec<Arc<Metric>> =
            understanding.reading.metrics.iter().filter(|metric| !metric.is_term).cloned().collect();
        let mut values = definer.dimension_values(&metrics).await;
        values.extend(definer.indexed_values(matches));
        let change_words: Vec<&str> = ASKS_ABOUT_CHANGE.split_whitespace().chain(ABOUT_THE_CHANGE.split('|')).collect();
        let question = Question {
            text,
            today: understanding.intent.today,
            earlier: None,
            chosen_metrics: &metrics,
            chosen_times: &understanding.reading.times,
            values: &values,
            change_words: &change_words,
        };
        let glossary = definer.view.glossary();
        let Read { mut request, condition_words, .. } = match glossary.read(&definer.view.guard, &question) {
            Ok(read) => read,
            Err(unread) if unread.words.is_empty() => return Err(Declined::OtherQuestion),
            Err(unread) => return Err(Declined::AddedWords(unread.words)),
        };
        let [name] = &request.metrics[..] else { return Err(Declined::OtherQuestion) };
        let metric =
            glossary.metrics.iter().find(|metric| metric.name == *name).cloned().ok_or(Declined::OtherQuestion)?;
        if request.grain.is_some() || request.limit.is_some() {
            return Err(Declined::OtherQuestion);
        }
        let time = metric
            .leaves()
            .iter()
            .filter(|leaf| leaf.times.len() > 1)
            .find_map(|leaf| leaf.time(&understanding.reading.times));
        request.time = time.map(|time| Dimension::of_column(definer.view.guard.catalog(), time).name.clone());
        Ok(Self { metric, asked_fields: std::mem::take(&mut request.by), request, labels: condition_words })
    }
}

/// A query for the number of things that have rows on the last date and on the one before it, and how much each
/// measured column moved between those dates. `None` if nothing in the table identifies a thing.
fn movement_probe(view: &View, leaf: &Metric, date: ColumnId) -> Option<String> {
    let catalog = view.guard.catalog();
    let table = catalog.table(date.table);
    let name = |position: usize| catalog.dialect.identifier(&table.columns[position].name).into_owned();
    let is_reference = |&position: &usize| view.guard.links().parents(ColumnId { position, ..date }).next().is_some();
    let mut key: Vec<usize> = match table.keys().find(|key| key.contains(&date.position)) {
        Some(key) => key.clone(),
        None => (0..table.columns.len()).filter(is_reference).collect(),
    };
    if key.is_empty() && table.keys().next().is_none() {
        key.extend(leaf.likely_key_beside(&view.guard, date).iter().map(|column| column.position));
    }
    key.retain(|&position| position != date.position);
    let mut columns =
        leaf.columns.iter().filter(|column| column.table == date.table && !key.contains(&column.position));
    let measured =
        columns.find(|column| catalog.column(**column).ty.is_number() && !leaf.filtered_columns().contains(column));
    let amount = measured.map_or("1".to_owned(), |column| name(column.position));
    let from = catalog.sql_name(date.table);
    let day = name(date.position);
    let last = format!("(SELECT MAX({day}) FROM {from})");
    let before = format!("(SELECT MAX({day}) FROM {from} WHERE {day} < {last})");
    let keys: Vec<String> = key.iter().map(|&position| name(position)).collect();
    let grouping = if keys.is_empty() { String::new() } else { format!(" GROUP BY {}", keys.join(", ")) };
    let has_key = table.keys().any(|key| key.contains(&date.position));
    if keys.is_empty() && !has_key {
        return None;
    }
    Some(format!(
        "SELECT SUM(ABS(moved)), SUM(ABS(held)) FROM (SELECT SUM(CASE WHEN {day} = {last} THEN {amount} ELSE -{amount} END) AS moved, \
         SUM(CASE WHEN {day} = {last} THEN {amount} ELSE 0 END) AS held FROM {from} WHERE {day} >= {before}{grouping}) AS things"
    ))
}

async fn may_be_snapshot(shared: &Shared, view: &View, leaf: &Metric, table: TableId, date: ColumnId) -> bool {
    let catalog = view.guard.catalog();
    if catalog.table(table).dating != Dating::Unknown || date.table != table {
        return false;
    }
    if is_snapshot_date(catalog, date) || sqlmend_sql::may_hold_stocks(catalog, table, &leaf.name) {
        return true;
    }
    let Some(sql) = movement_probe(view, leaf, date) else { return false };
    match Executor::new(&shared.source, view)
        .read_small(QueryPurpose::Exploration, &sql, shared.settings.query_timeout)
        .await
    {
        Probed::Rows(rows) => {
            rows.number(0).zip(rows.number(1)).is_some_and(|(moved, held)| moved < STOCK_MOVEMENT * held)
        }
        // A probe that did not finish clears only a table whose key allows no copies.
        _ => catalog.table(table).keys().all(|key| key.contains(&date.position)),
    }
}

impl Subject {
    /// Declines a metric whose rows for different dates may be copies, unless the semantic file has settled that.
    pub async fn check_dates_add_up(&self, shared: &Shared, view: &View, times: &[ColumnId]) -> Result<(), Declined> {
        let catalog = view.guard.catalog();
        for leaf in self.metric.leaves() {
            let Some(table) = leaf.table() else { continue };
            let Some(date) = leaf.time(times) else { continue };
            if may_be_snapshot(shared, view, leaf, table, date).await {
                let date = catalog.column(date).name.clone();
                return Err(Declined::MayBeSnapshot { table: catalog.plain_name(table), date });
            }
        }
        Ok(())
    }
}
