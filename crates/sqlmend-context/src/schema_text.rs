//! Tables written as the CREATE statements that models know best. Only what the policy allows appears.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use sqlmend_catalog::{ColumnId, TableId, TableKind};
use sqlmend_sql::Guard;

use crate::Samples;

const LONGEST_COMMENT: usize = 400;
const ENUM_VALUES_SHOWN: usize = 20;

/// Keeps a comment on its line, so that it stays a comment whatever it holds.
pub fn one_line(text: &str) -> String {
    text.split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .filter(|c| !c.is_control())
        .take(LONGEST_COMMENT)
        .collect()
}

fn remark(guard: &Guard, id: ColumnId, samples: Option<&Samples>) -> String {
    let column = guard.catalog().column(id);
    let listed = |label: &str, values: &[String]| {
        let literals: Vec<String> = values
            .iter()
            .take(ENUM_VALUES_SHOWN)
            .map(|value| guard.dialect().string(&value.replace(char::is_control, " ")))
            .collect();
        (!values.is_empty()).then(|| format!("{label} {}", literals.join(", ")))
    };
    let whole = column.enum_values.len() <= ENUM_VALUES_SHOWN;
    let values = listed(if whole { "one of" } else { "e.g." }, &column.enum_values)
        .or_else(|| listed("e.g.", samples?.get(&id.position)?));
    let parts: Vec<String> = column.comment.as_deref().map(one_line).into_iter().chain(values).collect();
    if parts.is_empty() { String::new() } else { format!(" -- {}", parts.join("; ")) }
}

pub(crate) fn table_text(
    guard: &Guard,
    id: TableId,
    samples: Option<&Samples>,
    only: Option<&HashSet<usize>>,
) -> String {
    let catalog = guard.catalog();
    let access = guard.access();
    let table = catalog.table(id);
    // A key is left out if any column of it is hidden.
    let names = |table: TableId, positions: &[usize]| -> Option<String> {
        let columns = positions.iter().map(|&position| ColumnId { table, position });
        let names = columns.map(|column| {
            access.allows_column(column).then(|| catalog.dialect.identifier(&catalog.column(column).name))
        });
        Some(names.collect::<Option<Vec<_>>>()?.join(", "))
    };
    let target = |key: &sqlmend_catalog::ForeignKey| {
        Some(format!("REFERENCES {} ({})", catalog.sql_name(key.parent), names(key.parent, &key.parent_columns)?))
    };
    let mut lines: Vec<(String, String)> = Vec::new();
    for column in access.columns(catalog, id).filter(|column| only.is_none_or(|only| only.contains(&column.position))) {
        let alone = [column.position];
        let stored = catalog.column(column);
        let mut definition = [&*catalog.dialect.identifier(&stored.name), &stored.declared_type].join(" ");
        if table.primary_key == alone {
            definition += " PRIMARY KEY";
        }
        for reference in table.foreign_keys.iter().filter(|key| key.columns == alone).filter_map(target) {
            definition.extend([" ", &reference]);
        }
        definition.truncate(definition.trim_end().len());
        lines.push((definition, remark(guard, column, samples)));
    }
    let primary = if table.primary_key.len() > 1 {
        names(id, &table.primary_key).map(|names| format!("PRIMARY KEY ({names})"))
    } else {
        None
    };
    let composite = table.foreign_keys.iter().filter(|key| key.columns.len() > 1);
    let foreign =
        composite.filter_map(|key| Some(format!("FOREIGN KEY ({}) {}", names(id, &key.columns)?, target(key)?)));
    lines.extend(primary.into_iter().chain(foreign).map(|line| (line, String::new())));

    let kind = if matches!(table.kind, TableKind::View | TableKind::MaterializedView) { "VIEW" } else { "TABLE" };
    let comment = table.comment.as_deref().map(|comment| format!(" -- {}", one_line(comment))).unwrap_or_default();
    let mut text = format!("CREATE {kind} {} ({comment}\n", catalog.sql_name(id));
    for (index, (definition, remark)) in lines.iter().enumerate() {
        let comma = if index + 1 < lines.len() { "," } else { "" };
        text.extend(["  ", definition, comma, remark, "\n"]);
    }
    text + if only.is_some() { "  -- and more columns\n);\n" } else { ");\n" }
}

/// Describes the tables within the budget. Sample values are the first thing to give way.
pub fn describe(guard: &Guard, selection: &Selection, samples: &HashMap<TableId, Samples>, budget: usize) -> String {
    let text_of = |id: TableId, samples| table_text(guard, id, samples, selection.narrowed.get(&id));
    let mut spare = budget.saturating_sub(selection.sizes.iter().sum());
    let mut text = String::new();
    for (&id, &size) in selection.tables.iter().zip(&selection.sizes) {
        let sampled = text_of(id, samples.get(&id));
        match spare.checked_sub(sampled.chars().count().saturating_sub(size)) {
            Some(left) => (spare, text) = (left, text + &sampled),
            None => text += &text_of(id, None),
        }
    }
    text
}

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub tables: Vec<TableId>,
    /// The characters that each takes without sample values.
    pub(crate) sizes: Vec<usize>,
    pub recalled: Vec<Recalled>,
    /// For a table that is too wide, the columns that are shown.
    pub narrowed: HashMap<TableId, HashSet<usize>>,
    pub is_whole: bool,
}

/// A table in the prompt, and why it is there.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Recalled {
    pub table: String,
    pub reasons: Vec<String>,
    /// How surely a search is for this very table, and not for a neighbour of it.
    #[serde(skip)]
    #[doc(hidden)]
    pub relevance: f64,
}
