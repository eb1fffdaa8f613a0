//! The bounded read of one table, and what is kept of it.

use std::collections::HashSet;

use sqlmend_catalog::{ColumnId, Rows, TableId, Type, Value};
use sqlmend_sql::Guard;

use crate::samples::{Samples, is_private, sample};

/// Together these bound a read, however large or wide the table is.
const MAX_ROWS: usize = 20_000;
const MAX_CELLS: usize = 60_000;
const LONGEST_VALUE: usize = 64;

/// Like any query, it must pass the guard, which applies the row filters.
#[derive(Clone)]
pub struct TableRead {
    pub sql: String,
    pub(super) table: TableId,
    pub(super) estimate: Option<i64>,
    positions: Vec<usize>,
}

/// Dates, amounts and generated keys are not what questions name.
fn is_nameable(text: &str) -> bool {
    let is_key = text.len() >= 16 && !text.contains(' ') && text.bytes().any(|byte| byte.is_ascii_digit());
    text.chars().count() <= LONGEST_VALUE
        && text.chars().any(|c| c.is_alphabetic() && !(text.contains(':') && "TZ".contains(c)))
        && !(is_key && text.is_ascii())
        && !text.chars().any(char::is_control)
}

impl TableRead {
    pub(super) fn of(guard: &Guard, table: TableId) -> Option<Self> {
        let catalog = guard.catalog();
        let dialect = guard.dialect();
        let telling = |&id: &ColumnId| {
            let column = catalog.column(id);
            let spelt = matches!(column.ty, Type::Text | Type::Unknown)
                || (column.ty.is_dated() && dialect.facts().stores_dates_as_text);
            (spelt || !column.enum_values.is_empty()) && !is_private(&column.name)
        };
        let columns: Vec<ColumnId> = guard.access().columns(catalog, table).filter(telling).collect();
        let clipped = |&id: &ColumnId| match catalog.column(id) {
            column if column.enum_values.is_empty() => {
                format!("substr({}, 1, {})", dialect.quote(&column.name), LONGEST_VALUE + 1)
            }
            column => dialect.cast_to_text(&dialect.quote(&column.name)),
        };
        let rows = MAX_ROWS.min(MAX_CELLS.checked_div(columns.len())?);
        let items: Vec<String> = columns.iter().map(clipped).collect();
        Some(Self {
            sql: format!("SELECT {} FROM {} LIMIT {rows}", items.join(", "), catalog.sql_name(table)),
            table,
            estimate: guard.row_estimate(table).and_then(|rows| rows.try_into().ok()),
            positions: columns.iter().map(|id| id.position).collect(),
        })
    }

    pub(super) fn samples(&self, rows: &Rows) -> Samples {
        self.positions.iter().enumerate().map(|(index, &position)| (position, sample(rows.column(index)))).collect()
    }

    /// Each distinct value, with its column's position.
    pub(super) fn values<'a>(&self, rows: &'a Rows) -> Vec<(usize, &'a str)> {
        let of_column = |(index, &position): (usize, &usize)| {
            let mut seen = HashSet::new();
            let texts = rows.column(index).filter_map(Value::as_text);
            texts.filter(move |text| seen.insert(*text) && is_nameable(text)).map(move |text| (position, text))
        };
        self.positions.iter().enumerate().flat_map(of_column).collect()
    }
}
