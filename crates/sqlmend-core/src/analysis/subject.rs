//! What a question about a change is about: one metric, and the rows that it names. Or why it cannot be broken down.

use std::sync::Arc;

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_context::ValueMatch;
use sqlmend_metrics::{Condition, Metric};
use sqlmend_rules::Probed;
use sqlmend_sql::{WordRole, is_snapshot_date};

use super::change::ASKS_ABOUT_CHANGE;
use crate::executor::{Executor, QueryPurpose};
use crate::shared::Shared;
use crate::source::View;
use crate::understanding::Understanding;

/// What people add to such a question without changing the number.
const ABOUT_THE_CHANGE: &str = "so|such|sharply|suddenly|significantly|badly|really|up|down|go|gone|went|lower|higher|low|\
    high|move|moved|behind|reason|main|than|with|against|before|previous|prior|month before|analyze|analyse|understand|\
    help|dip|dipped|slump|surge|surged|shrink|shrank|spiked|jumped|fallen|risen|grown|differ|difference|where|who|\
    什么|怎么|这么|那么|大幅|明显|突然|导致|分析|一下|解释|发生|会|比|涨|跌|降低|提高|变动|主要";
/// Between two dates, a stock moves by less than this share of itself. A day's sales move by more.
const STOCK_MOVEMENT: f64 = 0.05;

pub(super) struct Subject {
    pub metric: Arc<Metric>,
    pub conditions: Vec<Condition>,
    /// The question's own words for the conditions.
    pub labels: Vec<String>,
}

/// Why a defined metric's change is not broken down without a model.
pub(super) enum Declined {
    /// The question is not about one metric in one period or two.
    OtherQuestion,
    AddedWords(Vec<String>),
    UnplacedValue(String),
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
                format!("\"{}\" is no part of the metric's definition, nor a stored value", words.join("\", \""))
            }
            Self::UnplacedValue(value) => {
                format!("\"{value}\" is not the value of just one column of the metric's rows")
            }
            Self::MayBeSnapshot { table, date } => format!(
                "{table} seems to hold a whole copy for each {date}, and those must not be added together. In the semantic \
                 file, give that table `snapshot: {date}` to use each period's last date, or `additive: true` if its dates add up"
            ),
        }
    }
}

/// A phrase of the question that is a value of a column.
struct NamedValue {
    phrase: String,
    column: ColumnId,
    stored: String,
}

fn named_values(understanding: &Understanding, matches: &[ValueMatch]) -> Vec<NamedValue> {
    let mut named = Vec::new();
    for (phrase, column, code) in &understanding.mentions.codes {
        named.push(NamedValue { phrase: phrase.clone(), column: *column, stored: code.clone() });
    }
    for found in matches.iter().filter(|found| found.is_whole) {
        // "Sales" may be a team's name too, but here it has been read as the metric.
        if understanding.intent.wording.leaves_unread(&found.value) {
            named.push(NamedValue { phrase: found.value.clone(), column: found.column, stored: found.value.clone() });
        }
    }
    named
}

impl Subject {
    fn keep_to_values(&mut self, view: &View, named: &[NamedValue]) -> Result<(), Declined> {
        let catalog = view.guard.catalog();
        let mut values_by_column: Vec<(ColumnId, Vec<String>)> = Vec::new();
        for value in named {
            let namesakes = named.iter().filter(|other| other.phrase.to_lowercase() == value.phrase.to_lowercase());
            let mut columns: Vec<ColumnId> = namesakes.map(|other| other.column).collect();
            columns.retain(|column| self.metric.reaches(&view.guard, column.table));
            if columns.iter().any(|column| self.metric.dimensions.contains(column)) {
                columns.retain(|column| self.metric.dimensions.contains(column));
            }
            columns.sort();
            columns.dedup();
            let [column] = columns[..] else { return Err(Declined::UnplacedValue(value.phrase.clone())) };
            if column != value.column {
                continue;
            }
            let is_number = catalog.column(column).ty.is_number() && value.stored.parse::<f64>().is_ok();
            let literal = if is_number { value.stored.clone() } else { catalog.dialect.string(&value.stored) };
            match values_by_column.iter_mut().find(|(known, _)| *known == column) {
                Some((_, literals)) => literals.push(literal),
                None => values_by_column.push((column, vec![literal])),
            }
            if !self.labels.contains(&value.phrase) {
                self.labels.push(value.phrase.clone());
            }
        }
        for (column, literals) in values_by_column {
            let sql = format!("{} IN ({})", catalog.sql_column(column), literals.join(", "));
            self.conditions.push(Condition { tables: vec![column.table], sql, needs_partner: true });
        }
        Ok(())
    }

    pub fn read(view: &View, understanding: &Understanding, matches: &[ValueMatch]) -> Result<Self, Declined> {
        let named = &understanding.reading.metrics;
        let metrics: Vec<&Arc<Metric>> = named.iter().filter(|metric| !metric.is_term).collect();
        let [metric] = metrics[..] else { return Err(Declined::OtherQuestion) };
        let mut wording = understanding.wording_with(matches);
        for phrase in ASKS_ABOUT_CHANGE.split_whitespace().chain(ABOUT_THE_CHANGE.split('|')) {
            wording.mark(phrase, WordRole::Filler);
        }
        if !wording.is_read_whole() {
            return Err(Declined::AddedWords(wording.unread()));
        }
        let mut subject = Self { metric: Arc::clone(metric), conditions: Vec::new(), labels: Vec::new() };
        subject.keep_to_values(view, &named_values(understanding, matches))?;
        for term in named.iter().filter(|metric| metric.is_term) {
            let is_reached =
                |condition: &Condition| condition.tables.iter().all(|&table| metric.reaches(&view.guard, table));
            let condition = term.as_condition().filter(is_reached);
            subject.conditions.push(condition.ok_or_else(|| Declined::UnplacedValue(term.name.clone()))?);
            subject.labels.push(term.name.clone());
        }
        Ok(subject)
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
    key.retain(|&position| position != date.position);
    let mut columns =
        leaf.columns.iter().filter(|column| column.table == date.table && !key.contains(&column.position));
    let measured = columns.find(|column| catalog.column(**column).ty.is_number() && !leaf.filters_on(**column));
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
