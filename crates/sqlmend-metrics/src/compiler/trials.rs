//! Queries that answer no request: a definition as it is shown, and those that check the file or read a field's values.

use std::sync::Arc;

use sqlmend_sql::{Guard, SelectBuilder};

use super::asked::Asked;
use super::frames::{Range, Timing};
use super::planning::Plan;
use super::scope::Scope;
use super::setting::{Setting, Step};
use super::writer::{Select, Writer};
use crate::expression::Expression;
use crate::semantic::Formula;
use crate::{Dimension, Metric, Semantics};

const SAMPLED_ROWS: usize = 20_000;
const SAMPLED_VALUES: usize = 1_000;

fn shown(writer: &mut Writer, metric: &Metric, has_bare_columns: bool) -> Step<(SelectBuilder, bool)> {
    let asked = Asked::default();
    let mut scope = writer.scope_of(metric, &asked)?;
    scope.is_for_show = true;
    scope.has_bare_columns = has_bare_columns;
    let mut item = "1".to_owned();
    let mut conditions = Vec::new();
    if let Some(measure) = metric.measure() {
        item = writer.spell(&mut scope, &[], &measure.expression)?;
        conditions = writer.row_conditions(&mut scope, &metric.filters.iter().collect::<Vec<_>>(), &asked)?;
    } else {
        for filter in &metric.filters {
            conditions.push(filter.as_conjunct(writer.spell(&mut scope, &[], filter)?));
        }
    }
    let has_joins = scope.from.len() > 1;
    Ok((
        SelectBuilder { items: vec![item], from: Some(scope.from.join(" ")), conditions, grouping: Vec::new() },
        has_joins,
    ))
}

fn one_line_query(setting: &Setting, metric: &Metric) -> Option<String> {
    let (qualified, has_joins) = shown(&mut Writer::new(setting), metric, false).ok()?;
    let has_subquery = qualified.to_string().to_lowercase().matches("select").count() > 1;
    if has_joins || has_subquery {
        return Some(qualified.to_string());
    }
    Some(shown(&mut Writer::new(setting), metric, true).ok()?.0.to_string())
}

/// A definition on one line, with its house rules.
pub fn statement(semantics: &Semantics, guard: &Guard, metric: &Metric) -> String {
    let is_conversion = metric.measure().is_some_and(|measure| measure.conversion.is_some());
    if metric.table.is_none() || is_conversion {
        let filters = metric.filters.iter().map(|filter| filter.spelt(|column| guard.catalog().label(column)));
        return [metric.written.clone()].into_iter().chain(filters).collect::<Vec<_>>().join(", where ");
    }
    match one_line_query(&Setting::without_data(semantics, guard), metric) {
        Some(query) if metric.is_term => query.replacen("SELECT 1 FROM", "the rows of", 1),
        Some(query) => query,
        None => metric.written.clone(),
    }
}

/// A leaf, for all time.
fn whole_query(setting: &Setting, leaf: &Metric) -> Step<String> {
    let mut writer = Writer::new(setting);
    let asked = Asked::default();
    let mut plan = Plan::new(&asked);
    let value = plan.value(&mut writer, leaf, &Timing::Range(Range::default()), &[], &leaf.name)?;
    let body = Select { items: vec![value], from: writer.write_parts(&plan)?, ..Select::default() };
    writer.finish(&body.to_string())
}

/// Whether the policy allows all that a metric or a term reads, its house rules included.
pub(crate) fn is_computable(semantics: &Semantics, guard: &Guard, metric: &Metric) -> bool {
    let access = guard.access();
    if !access.restricts_anything() {
        return true;
    }
    let setting = Setting::without_data(semantics, guard);
    metric.columns.iter().chain(&metric.times).all(|&column| access.allows_column(column))
        && metric.leaves().iter().all(|leaf| match leaf.table {
            Some(table) if leaf.is_term => access.allows_table(table),
            Some(_) => whole_query(&setting, leaf).is_ok(),
            None => true,
        })
}

fn expression_query(setting: &Setting, scope: &mut Scope, expression: &Expression, is_condition: bool) -> Step<String> {
    scope.is_for_show = true;
    let sql = Writer::new(setting).spell(scope, &[], expression)?;
    let from = scope.from.join(" ");
    Ok(if is_condition {
        format!("SELECT 1 FROM {from} WHERE {sql}")
    } else {
        format!("SELECT {sql} AS field FROM {from}")
    })
}

/// A query for some of the values that a dimension has.
pub(crate) fn values_query(setting: &Setting, dimension: &Arc<Dimension>) -> Option<String> {
    let rows =
        expression_query(setting, &mut Scope::new(dimension.table, &dimension.name), &dimension.expression, false)
            .ok()?;
    Some(format!("SELECT DISTINCT field FROM ({rows} LIMIT {SAMPLED_ROWS}) AS sampled LIMIT {SAMPLED_VALUES}"))
}

/// For each piece of the file's SQL, its line, its name, and a query that an engine can prepare. What only a request
/// can settle, such as two equal paths, has none.
pub fn trial_queries(semantics: &Semantics, guard: &Guard) -> Vec<(u64, String, String)> {
    let setting = Setting::without_data(semantics, guard);
    let mut queries = Vec::new();
    let mut add = |line: u64, name: &str, query: Option<String>| {
        queries.extend(query.map(|query| (line, name.to_owned(), query)))
    };
    for (&table, rules) in &semantics.tables {
        for rule in &rules.exclusions {
            add(
                rule.line,
                &rule.name,
                expression_query(&setting, &mut Scope::new(table, &rule.name), &rule.when, true).ok(),
            );
        }
    }
    for dimension in semantics.dimensions.iter().filter(|dimension| dimension.column().is_none()) {
        add(dimension.line, &dimension.name, values_query(&setting, dimension));
    }
    for metric in &semantics.metrics {
        let query = match &metric.formula {
            Formula::Measure(_) => whole_query(&setting, metric).ok(),
            Formula::Arithmetic { expression, .. } if !expression.is_strict => {
                let constant = |piece: &crate::expression::Piece| match piece {
                    crate::expression::Piece::Text(text) => text.clone(),
                    _ => "1.5".to_owned(),
                };
                Some(format!("SELECT {}", expression.pieces.iter().map(constant).collect::<String>()))
            }
            _ if metric.is_term => one_line_query(&setting, metric),
            _ => None,
        };
        add(metric.line, &metric.name, query);
    }
    queries
}
