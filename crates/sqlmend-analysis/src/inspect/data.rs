//! The questions that rules ask of the data. Each is one bounded probe.

use std::borrow::Cow;

use sqlmend_catalog::{ColumnId, Rows, TableId, Type, Value};

use super::{Reach, Scene, Seen};
use crate::links::Link;
use crate::tree::{Origin, SelectId};
use crate::{Edit, Span, text};

/// How many rows a probe reads where a sample will do.
pub(super) const SAMPLE_ROWS: usize = 20_000;
const SEARCHED_COLUMNS: usize = 24;
const LISTED_VALUES: usize = 300;
/// Real keys have a few orphans.
const CONFIRMING_SHARE: f64 = 0.9;

/// Distinct values of a column.
pub(crate) struct Values<'a> {
    pub list: Vec<&'a Value>,
    /// The sample holds no others.
    pub complete: bool,
}

fn same_value(a: &Value, b: &Value) -> bool {
    a.as_f64().zip(b.as_f64()).map_or(a == b, |(a, b)| (a - b).abs() <= 1e-9 * a.abs().max(b.abs()))
}

impl<'a> Scene<'a> {
    pub fn column_sql(&self, column: ColumnId) -> Cow<'a, str> {
        self.dialect.identifier(&self.catalog.column(column).name)
    }

    /// The column as text, for functions that take nothing else.
    pub fn text_sql(&self, column: ColumnId) -> String {
        let stored = self.catalog.column(column);
        let name = self.column_sql(column);
        if stored.ty == Type::Text && stored.enum_values.is_empty() {
            name.into_owned()
        } else {
            self.dialect.cast_to_text(&name)
        }
    }

    /// `SELECT items FROM table rest`.
    pub fn read_table(&self, about: ColumnId, items: &str, rest: &str) -> Seen<&'a Rows> {
        let sql = format!("SELECT {items} FROM {} {rest}", self.catalog.sql_name(about.table));
        self.probe(Reach::BaseTables, sql, || self.catalog.label(about))
    }

    pub fn any_row(&self, about: ColumnId, condition: &str) -> Seen<bool> {
        self.read_table(about, "1", &format!("WHERE {condition} LIMIT 1")).map(|rows| !rows.rows.is_empty())
    }

    fn sample_sql(&self, column: ColumnId) -> String {
        let (name, table) = (self.column_sql(column), self.catalog.sql_name(column.table));
        format!("(SELECT {name} AS v FROM {table} WHERE {name} IS NOT NULL LIMIT {SAMPLE_ROWS}) AS sampled")
    }

    pub fn values(&self, column: ColumnId) -> Seen<Values<'a>> {
        let sql = format!("SELECT DISTINCT v FROM {} LIMIT {LISTED_VALUES}", self.sample_sql(column));
        self.probe(Reach::BaseTables, sql, || self.catalog.label(column)).map(|rows| Values {
            list: rows.column(0).collect(),
            complete: rows.rows.len() < LISTED_VALUES && !rows.truncated,
        })
    }

    /// A few values, for a message.
    pub fn examples(&self, values: &[&Value], count: usize) -> String {
        let shown = |value: &&Value| match value {
            Value::Text(text) => self.dialect.string(&text[..text.floor_char_boundary(60)]),
            other => other.to_string().chars().take(60).collect(),
        };
        let more = if values.len() > count { ", …" } else { "" };
        values.iter().take(count).map(shown).collect::<Vec<_>>().join(", ") + more
    }

    /// The text columns of a table that hold a value, or match a pattern, each with its stored spelling.
    pub fn columns_holding(&self, table: TableId, value: &str, pattern: Option<&str>) -> Vec<(ColumnId, &'a Value)> {
        let is_text = |column: &ColumnId| matches!(self.catalog.column(*column).ty, Type::Text | Type::Unknown);
        let columns: Vec<ColumnId> =
            self.guard.access().columns(self.catalog, table).filter(is_text).take(SEARCHED_COLUMNS).collect();
        if columns.is_empty() {
            return Vec::new();
        }
        let operator = if pattern.is_some() { "LIKE" } else { "=" };
        let wanted = self.dialect.string(pattern.unwrap_or(value.trim()));
        let item = |&column: &ColumnId| {
            format!("MAX(CASE WHEN LOWER(TRIM({0})) {operator} LOWER({wanted}) THEN {0} END)", self.text_sql(column))
        };
        let items = columns.iter().map(item).collect::<Vec<_>>().join(", ");
        let names = columns.iter().map(|&column| self.column_sql(column)).collect::<Vec<_>>().join(", ");
        // Looking further afield is a courtesy, and not worth reading a large table for.
        let sql = format!(
            "SELECT {items} FROM (SELECT {names} FROM {} LIMIT {SAMPLE_ROWS}) AS sampled",
            self.catalog.sql_name(table)
        );
        let rows = self.probe(Reach::BaseTables, sql, || self.catalog.table(table).name.clone()).known();
        let row = rows.and_then(|rows| rows.rows.first()).into_iter().flatten();
        columns.into_iter().zip(row).filter(|(_, value)| !value.is_null()).collect()
    }

    /// The share of one column's values that another holds. Unknown if the first is empty.
    pub fn containment(&self, column: ColumnId, other: ColumnId) -> Seen<f64> {
        let sql = format!(
            "SELECT COUNT(*), COUNT(CASE WHEN v IN (SELECT {} FROM {}) THEN 1 END) FROM (SELECT DISTINCT v FROM {} LIMIT 1000) AS kinds",
            self.column_sql(other),
            self.catalog.sql_name(other.table),
            self.sample_sql(column),
        );
        self.probe(Reach::BaseTables, sql, || self.catalog.label(column)).and_then(|rows| {
            match rows.number(0).zip(rows.number(1)) {
                Some((all, held)) if all > 0.0 => Seen::Known(held / all),
                _ => Seen::Unknown,
            }
        })
    }

    /// Whether no two rows agree on these columns, by a declared key or else by the data.
    pub fn is_unique(&self, table: TableId, positions: &[usize]) -> Seen<bool> {
        let Some(&position) = positions.first() else { return Seen::Unknown };
        if self.catalog.table(table).is_unique_on(positions) {
            return Seen::Known(true);
        }
        let names: Vec<_> = positions.iter().map(|&position| self.column_sql(ColumnId { table, position })).collect();
        let (list, about) = (names.join(", "), ColumnId { table, position });
        let filled = format!("WHERE {} IS NOT NULL", names[0]);
        // A repeat usually shows within a sample, which spares reading a large table.
        let sql = format!(
            "SELECT MAX(n), SUM(n) FROM (SELECT COUNT(*) AS n FROM (SELECT {list} FROM {} {filled} LIMIT {SAMPLE_ROWS}) AS sampled GROUP BY {list}) AS kinds",
            self.catalog.sql_name(table)
        );
        self.probe(Reach::BaseTables, sql, || self.catalog.label(about)).and_then(|rows| {
            match rows.number(0).zip(rows.number(1)) {
                Some((most, _)) if most > 1.0 => Seen::Known(false),
                Some((_, read)) if read >= SAMPLE_ROWS as f64 => self
                    .read_table(about, "1", &format!("{filled} GROUP BY {list} HAVING COUNT(*) > 1 LIMIT 1"))
                    .map(|rows| rows.rows.is_empty()),
                _ => Seen::Known(true),
            }
        })
    }

    /// Whether a link is real. While its probes are pending it counts as real, so that no further ones are asked for.
    pub fn confirms(&self, link: &Link) -> bool {
        let (child, parent) = link.pairs[0];
        link.declared || {
            let (unique, held) = (self.is_unique(parent.table, &[parent.position]), self.containment(child, parent));
            matches!(unique, Seen::Known(true) | Seen::Pending)
                && matches!(held.map(|share| share >= CONFIRMING_SHARE), Seen::Known(true) | Seen::Pending)
        }
    }

    /// Runs a part of the query, under the query's WITH clause.
    pub fn probe_part(&self, select: SelectId, sql: &str) -> Seen<&'a Rows> {
        let entry = self.tree.select(select);
        let in_outer_with =
            |index: usize| self.tree.with.is_some_and(|with| with.contains(self.tree.ctes[index].name.span));
        let reads_inner_cte = self.tree.sources.iter().any(|source| match source.origin {
            Origin::Cte(index) => {
                entry.spans.whole.contains(source.span)
                    && !in_outer_with(index)
                    && !entry.spans.whole.contains(self.tree.ctes[index].name.span)
            }
            _ => false,
        });
        if entry.correlated || reads_inner_cte {
            return Seen::Unknown;
        }
        let with = self.tree.with.map_or("", |with| with.of(self.sql));
        let tables = || entry.sources.iter().map(|&source| self.source_name(source)).collect::<Vec<_>>().join(" with ");
        self.probe(Reach::Query, format!("{with} {sql}"), tables)
    }

    /// A SELECT's FROM and WHERE clauses, with one more condition if it is not empty.
    pub fn rows_sql(&self, select: SelectId, condition: &str) -> String {
        let spans = &self.tree.select(select).spans;
        let from = spans.from.map(|from| format!("FROM {}", from.of(self.sql))).unwrap_or_default();
        match (spans.filter.map(|filter| filter.of(self.sql)), condition) {
            (None, "") => from,
            (None, only) | (Some(only), "") => format!("{from} WHERE {only}"),
            (Some(filter), _) => format!("{from} WHERE ({filter}) AND {condition}"),
        }
    }

    /// The last column of a SELECT's rows, once `item` is added to them.
    pub fn with_extra_item(&self, select: SelectId, item: &str) -> Seen<Vec<&'a Value>> {
        let spans = &self.tree.select(select).spans;
        let (head, tail) = (Span::new(spans.whole.start, spans.items.end), Span::new(spans.items.end, spans.whole.end));
        self.probe_part(select, &format!("{}, {item} {}", head.of(self.sql), tail.of(self.sql)))
            .map(|rows| rows.rows.iter().filter_map(|row| row.last()).collect())
    }

    /// Whether the edits would change the result: the best evidence that a fault matters.
    pub fn would_change(&self, edits: &[Edit]) -> Seen<bool> {
        let Some(rows) = self.rows else { return Seen::Unknown };
        let about =
            || edits.first().map_or("the query".into(), |edit| format!("the query near byte {}", edit.span.start));
        self.probe(Reach::Query, text::apply(self.sql, edits), about).map(|other| {
            let capped = rows.truncated || other.truncated;
            let same_row = |(a, b): (&Vec<Value>, &Vec<Value>)| a.iter().zip(b).all(|(a, b)| same_value(a, b));
            (!capped && rows.rows.len() != other.rows.len()) || !rows.rows.iter().zip(&other.rows).all(same_row)
        })
    }

    /// What a probe of `would_change` found, for a message.
    pub fn changed_result(&self, edits: &[Edit]) -> Option<String> {
        let (before, after) =
            (self.rows?, self.probe(Reach::Query, text::apply(self.sql, edits), || "the query".into()).known()?);
        let shown = |row: &[Value]| self.examples(&row.iter().collect::<Vec<_>>(), 4);
        if before.rows.len() != after.rows.len() && !before.truncated {
            return Some(format!("{} rows would be {}", before.rows.len(), after.rows.len()));
        }
        let (old, new) =
            before.rows.iter().zip(&after.rows).find(|(a, b)| !a.iter().zip(*b).all(|(a, b)| same_value(a, b)))?;
        Some(format!("{} would be {}", shown(old), shown(new)))
    }
}
