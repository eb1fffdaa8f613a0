//! A few stored values of each column, so that a model sees how they are spelt.

use std::collections::HashMap;

use sqlmend_analysis::{Guard, words};
use sqlmend_catalog::{ColumnId, Rows, TableId, Type, Value};

const ROWS_READ: usize = 200;
const LONGEST_VALUE: usize = 40;
/// A column with no more values than this is probably a category, and all that were seen are shown.
const CATEGORY_VALUES: usize = 6;
const OTHER_VALUES: usize = 2;

/// Columns with one of these words in their name are never sampled.
const PRIVATE: [&str; 18] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "credential",
    "hash",
    "salt",
    "ssn",
    "iban",
    "cvv",
    "otp",
    "phone",
    "mobile",
    "email",
    "密码",
];

/// The sampled values of one table, as text, by the column's position.
pub type Samples = HashMap<usize, Vec<String>>;

/// A bounded read of one table. Like any query, it must pass the guard, which applies the row filters.
pub struct SampleQuery {
    pub sql: String,
    positions: Vec<usize>,
}

fn is_private(name: &str) -> bool {
    let words = words(name);
    let is_key = words
        .windows(2)
        .any(|pair| ["api", "access", "private", "secret"].contains(&pair[0].as_str()) && pair[1] == "key");
    is_key || words.iter().any(|word| PRIVATE.contains(&word.as_str())) || name.to_lowercase().contains("password")
}

impl SampleQuery {
    pub fn of(guard: &Guard, table: TableId) -> Option<Self> {
        let (catalog, dialect) = (guard.catalog(), guard.dialect());
        let telling = |&id: &ColumnId| {
            let column = catalog.column(id);
            let spelt = matches!(column.ty, Type::Text | Type::Unknown)
                || (column.ty.is_dated() && dialect.stores_dates_as_text());
            spelt && column.enum_values.is_empty() && !is_private(&column.name)
        };
        let columns: Vec<ColumnId> = guard.access().columns(catalog, table).filter(telling).collect();
        let clipped = columns
            .iter()
            .map(|&id| format!("substr({}, 1, {})", dialect.quote(&catalog.column(id).name), LONGEST_VALUE + 1));
        let sql = format!(
            "SELECT {} FROM {} LIMIT {ROWS_READ}",
            clipped.collect::<Vec<_>>().join(", "),
            catalog.sql_name(table)
        );
        (!columns.is_empty()).then(|| Self { sql, positions: columns.iter().map(|id| id.position).collect() })
    }

    pub fn read(&self, rows: &Rows) -> Samples {
        let sample = |index: usize| {
            let mut seen: Vec<String> = Vec::new();
            let short =
                rows.column(index).filter_map(Value::as_text).filter(|text| text.chars().count() <= LONGEST_VALUE);
            for text in short.filter(|text| !text.chars().any(char::is_control)) {
                if !seen.iter().any(|known| known == text) {
                    seen.push(text.to_owned());
                }
                if seen.len() > CATEGORY_VALUES {
                    seen.truncate(if text.starts_with(|c: char| c.is_ascii_digit()) { 1 } else { OTHER_VALUES });
                    break;
                }
            }
            seen
        };
        self.positions.iter().enumerate().map(|(index, &position)| (position, sample(index))).collect()
    }
}
