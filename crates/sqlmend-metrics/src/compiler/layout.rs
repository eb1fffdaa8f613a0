//! The outermost SELECT: its columns, its conditions on groups, its order and its limit.

use sqlmend_sql::sentence;

use super::Unit;
use super::asked::{Asked, METRIC_TIME};
use super::planning::Plan;
use super::setting::Step;
use super::writer::{Select, Writer, aliased, indented};
use crate::semantic::same_name;

/// A column of the result.
pub(super) struct Output {
    pub title: String,
    pub sql: String,
    pub unit: Unit,
}

fn items(writer: &Writer, outputs: &[Output]) -> Vec<String> {
    outputs.iter().map(|output| aliased(&output.sql, &writer.dialect.identifier(&output.title))).collect()
}

/// NULL comes last in either direction, so that it never tops a ranking.
fn sort_key(writer: &Writer, name: &str, sql: &str, is_downward: bool) -> String {
    let facts = writer.dialect.facts();
    let direction = if is_downward { " DESC" } else { "" };
    if is_downward == facts.sorts_nulls_low && !facts.is_distributed {
        format!("{name}{direction}")
    } else if facts.has_nulls_last {
        format!("{name}{direction} NULLS LAST")
    } else {
        format!("({sql}) IS NULL, {name}{direction}")
    }
}

/// The place among the outputs of what `order` names.
fn output_named(writer: &Writer, asked: &Asked, outputs: &[Output], name: &str) -> Option<usize> {
    let at_column = |column: &String| outputs.iter().position(|output| output.sql == *column);
    if let Some(place) = outputs.iter().position(|output| same_name(&output.title, name)) {
        return Some(place);
    }
    let dimension = writer.semantics.dimension(name);
    let is_meant =
        |field: &str| same_name(field, name) || (dimension.is_some() && writer.semantics.dimension(field) == dimension);
    if let Some(key) = asked.keys.iter().find(|key| is_meant(&key.field)) {
        return at_column(&key.column);
    }
    if ["period", "time", "date"].contains(&name) || name.starts_with(METRIC_TIME) {
        return at_column(asked.period_column.as_ref()?);
    }
    let [metric] = &writer.metrics_called(name, false)[..] else { return None };
    outputs.iter().position(|output| output.title == metric.name)
}

fn order<'m>(writer: &mut Writer, plan: &mut Plan<'m>, asked: &'m Asked, outputs: &[Output]) -> Step<Vec<String>> {
    let mut keys = Vec::new();
    let mut sorted = Vec::new();
    let by_place = |writer: &Writer, place: usize, is_downward: bool| {
        sort_key(writer, &writer.dialect.identifier(&outputs[place].title), &outputs[place].sql, is_downward)
    };
    for given in &asked.request.order {
        let name = given.trim_start_matches(['-', '+']);
        let is_downward = given.starts_with('-');
        if let Some(place) = output_named(writer, asked, outputs, name) {
            keys.push(by_place(writer, place, is_downward));
            sorted.push(place);
            continue;
        }
        let Some(metric) =
            asked.sorting_metrics.iter().find(|metric| same_name(&metric.name, name) || metric.has_synonym(name))
        else {
            let titles: Vec<&str> = outputs.iter().map(|output| output.title.as_str()).collect();
            return Err(sentence!(
                "the result cannot be sorted by `{}`; `order` takes a metric, or one of {}",
                name,
                titles.join(", ")
            )
            .into());
        };
        let sql = plan.value(writer, metric, &asked.timing(), &[], &metric.name)?;
        keys.push(sort_key(writer, &sql, &sql, is_downward));
    }
    // The groups settle any tie, so that a limit always keeps the same rows.
    for place in 0..asked.key_columns().len() {
        if !sorted.contains(&place) {
            keys.push(by_place(writer, place, false));
        }
    }
    Ok(keys)
}

pub(super) fn result<'m>(
    writer: &mut Writer,
    mut plan: Plan<'m>,
    asked: &'m Asked,
    outputs: &[Output],
) -> Step<String> {
    let mut conditions = Vec::new();
    for (metric, test) in &asked.group_conditions {
        conditions.push(test.sql(&plan.value(writer, metric, &asked.timing(), &[], &metric.name)?));
    }
    let order = order(writer, &mut plan, asked, outputs)?;
    let mut sql =
        Select { items: items(writer, outputs), from: writer.write_parts(&plan)?, conditions, grouped: 0 }.to_string();
    if !order.is_empty() {
        sql += &format!("\nORDER BY {}", order.join(", "));
    }
    if let Some(limit) = asked.request.limit {
        sql += &format!("\nLIMIT {limit}");
    }
    Ok(sql)
}

/// Each list of outputs ends with `difference`, and gives rows of its own.
pub(super) fn changes(writer: &mut Writer, plan: Plan, rows: &[Vec<Output>]) -> Step<String> {
    let from = writer.write_parts(&plan)?;
    let arm = |outputs: &Vec<Output>| {
        Select { items: items(writer, outputs), from: from.clone(), ..Select::default() }.to_string()
    };
    let arms = rows.iter().map(arm).collect::<Vec<_>>().join("\nUNION ALL\n");
    let mut columns: Vec<String> =
        rows[0].iter().map(|output| writer.dialect.identifier(&output.title).into_owned()).collect();
    // Sums of floating-point numbers carry noise in their last digits.
    if !writer.dialect.facts().has_exact_decimals {
        columns.iter_mut().rev().take(3).for_each(|column| *column = format!("ROUND({column}, 6) AS {column}"));
    }
    let query =
        Select { items: columns, from: vec![format!("(\n{}\n) AS changes", indented(&arms))], ..Select::default() };
    Ok(format!("{query}\nORDER BY COALESCE(ABS(difference), -1) DESC, 1"))
}
