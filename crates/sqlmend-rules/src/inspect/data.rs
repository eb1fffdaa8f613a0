//! The questions that rules ask of the data. Where a whole table costs too much to read, a sample may answer
//! "yes", but never "no".

use std::borrow::Cow;

use sqlmend_catalog::{ColumnId, Rows, TableId, Type, Value};
use sqlmend_metrics::profile::{Look, Profiler};
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::links::Link;
use sqlmend_sql::tree::Origin;
use sqlmend_sql::{Edit, Sentence, Span, StoredText, sentence, text};

use super::{Extent, Inspection, Observed, Reach};

/// How many rows a probe reads where a sample will do.
pub(crate) const SAMPLE_ROWS: usize = 20_000;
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

/// What rules ask of the rows.
#[derive(Clone, Copy)]
pub(crate) struct Data<'s, 'a> {
    pub(super) inspection: &'s Inspection<'a>,
}

impl<'a> Inspection<'a> {
    pub fn data(&self) -> Data<'_, 'a> {
        Data { inspection: self }
    }

    pub fn profile(&self) -> Profiler<'_, 'a> {
        let look = |look: Look| {
            let extent = if look.reads_whole_table { Extent::Whole } else { Extent::Sample };
            self.probe(Reach::BaseTables, extent, look.sql, || self.catalog.table(look.table).name.clone()).known()
        };
        Profiler { guard: self.guard, look: Box::new(look) }
    }
}

impl<'a> Data<'_, 'a> {
    pub fn column_sql(self, column: ColumnId) -> Cow<'a, str> {
        self.inspection.dialect.identifier(&self.inspection.catalog.column(column).name)
    }

    /// The column as text, for functions that take nothing else.
    pub fn text_sql(self, column: ColumnId) -> String {
        let stored = self.inspection.catalog.column(column);
        let name = self.column_sql(column);
        if stored.ty == Type::Text && stored.enum_values.is_empty() {
            name.into_owned()
        } else {
            self.inspection.dialect.cast_to_text(&name)
        }
    }

    fn probe_column(self, about: ColumnId, extent: Extent, sql: String) -> Observed<&'a Rows> {
        self.inspection.probe(Reach::BaseTables, extent, sql, || self.inspection.catalog.label(about))
    }

    /// `SELECT items FROM table rest`, of the whole table.
    pub fn read_table(self, about: ColumnId, items: &str, rest: &str) -> Observed<&'a Rows> {
        self.probe_column(
            about,
            Extent::Whole,
            format!("SELECT {items} FROM {} {rest}", self.inspection.catalog.sql_name(about.table)),
        )
    }

    /// The column in the table's first rows, as something to select from.
    fn first_rows_sql(self, column: ColumnId) -> String {
        let table = self.inspection.catalog.sql_name(column.table);
        format!("(SELECT {} FROM {table} LIMIT {SAMPLE_ROWS}) AS first_rows", self.column_sql(column))
    }

    /// Looks for rows by one column: in the whole table or, if that costs too much, in its first rows.
    pub fn search_column(self, column: ColumnId, items: &str, rest: &str) -> Observed<&'a Rows> {
        let whole = format!("SELECT {items} FROM {} {rest}", self.inspection.catalog.sql_name(column.table));
        if self.inspection.is_too_costly(&whole) {
            let sql = format!("SELECT {items} FROM {} {rest}", self.first_rows_sql(column));
            let sampled = self.probe_column(column, Extent::Sample, sql);
            let found_nothing = sampled.map(|rows| rows.rows.is_empty()).is_true();
            if !found_nothing {
                return sampled;
            }
        }
        self.probe_column(column, Extent::Whole, whole)
    }

    /// Whether a row meets a condition that reads this column and nothing else.
    pub fn any_row(self, column: ColumnId, condition: &str) -> Observed<bool> {
        self.search_column(column, "1", &format!("WHERE {condition} LIMIT 1")).map(|rows| !rows.rows.is_empty())
    }

    /// Whether `any_row` had only a sample to look at, and found nothing there.
    pub fn is_missing_from_sample(self, column: ColumnId, condition: &str) -> bool {
        let rest = format!("WHERE {condition} LIMIT 1");
        if !self
            .inspection
            .is_too_costly(&format!("SELECT 1 FROM {} {rest}", self.inspection.catalog.sql_name(column.table)))
        {
            return false;
        }
        let sql = format!("SELECT 1 FROM {} {rest}", self.first_rows_sql(column));
        self.probe_column(column, Extent::Sample, sql).map(|rows| rows.rows.is_empty()).is_true()
    }

    /// Whether a row meets a condition that may read other columns and tables.
    pub fn any_row_in_table(self, about: ColumnId, condition: &str) -> Observed<bool> {
        self.read_table(about, "1", &format!("WHERE {condition} LIMIT 1")).map(|rows| !rows.rows.is_empty())
    }

    /// Whether the engine's statistics list the value. They describe every tenant's rows, so a filtered table has none.
    /// A small table is read instead, which is exact.
    pub fn is_common_value(self, column: ColumnId, value: &str) -> bool {
        self.is_large(column.table)
            && !self.inspection.guard.access().filters_rows_of(column.table)
            && self.inspection.catalog.column(column).common_values.iter().any(|common| common == value)
    }

    pub fn is_large(self, table: TableId) -> bool {
        self.inspection.catalog.table(table).row_estimate.is_some_and(|rows| rows > 5 * SAMPLE_ROWS as u64)
    }

    /// The first values of a column, named `v`. To pass over NULLs can take a whole table, so in a large one they count.
    fn sample_sql(self, column: ColumnId) -> String {
        let name = self.column_sql(column);
        if self.is_large(column.table) {
            return format!(
                "(SELECT {name} AS v FROM {} WHERE {name} IS NOT NULL) AS sampled",
                self.first_rows_sql(column)
            );
        }
        let table = self.inspection.catalog.sql_name(column.table);
        format!("(SELECT {name} AS v FROM {table} WHERE {name} IS NOT NULL LIMIT {SAMPLE_ROWS}) AS sampled")
    }

    pub fn values(self, column: ColumnId) -> Observed<Values<'a>> {
        let sql = format!("SELECT DISTINCT v FROM {} LIMIT {LISTED_VALUES}", self.sample_sql(column));
        self.probe_column(column, Extent::Sample, sql).map(|rows| Values {
            list: rows.column(0).collect(),
            complete: rows.rows.len() < LISTED_VALUES && !rows.truncated,
        })
    }

    /// A few values, for a message.
    pub fn examples(self, values: &[&Value], count: usize) -> StoredText {
        let shown = |value: &&Value| match value {
            Value::Text(text) => self.inspection.dialect.string(&text[..text.floor_char_boundary(60)]),
            other => other.to_string().chars().take(60).collect(),
        };
        let more = if values.len() > count { ", …" } else { "" };
        StoredText::new(values.iter().take(count).map(shown).collect::<Vec<_>>().join(", ") + more)
    }

    /// The text columns of a table that hold a value, or match a pattern, each with its stored spelling.
    pub fn columns_holding(self, table: TableId, value: &str, pattern: Option<&str>) -> Vec<(ColumnId, &'a Value)> {
        let is_text =
            |column: &ColumnId| matches!(self.inspection.catalog.column(*column).ty, Type::Text | Type::Unknown);
        let columns: Vec<ColumnId> = self
            .inspection
            .guard
            .access()
            .columns(self.inspection.catalog, table)
            .filter(is_text)
            .take(SEARCHED_COLUMNS)
            .collect();
        if columns.is_empty() {
            return Vec::new();
        }
        let operator = if pattern.is_some() { "LIKE" } else { "=" };
        let wanted = self.inspection.dialect.string(pattern.unwrap_or(value.trim()));
        let item = |&column: &ColumnId| {
            format!("MAX(CASE WHEN LOWER(TRIM({0})) {operator} LOWER({wanted}) THEN {0} END)", self.text_sql(column))
        };
        let items = columns.iter().map(item).collect::<Vec<_>>().join(", ");
        let names = columns.iter().map(|&column| self.column_sql(column)).collect::<Vec<_>>().join(", ");
        // Looking further afield is a courtesy, and not worth reading a large table for.
        let sql = format!(
            "SELECT {items} FROM (SELECT {names} FROM {} LIMIT {SAMPLE_ROWS}) AS sampled",
            self.inspection.catalog.sql_name(table)
        );
        let rows = self
            .inspection
            .probe(Reach::BaseTables, Extent::Sample, sql, || self.inspection.catalog.table(table).name.clone())
            .known();
        let row = rows.and_then(|rows| rows.rows.first()).into_iter().flatten();
        columns.into_iter().zip(row).filter(|(_, value)| !value.is_null()).collect()
    }

    /// The share of one column's values that another holds. Unknown if the first is empty.
    pub fn containment(self, column: ColumnId, other: ColumnId) -> Observed<f64> {
        let counting = |test: String| {
            format!(
                "SELECT COUNT(*), COUNT(CASE WHEN {test} THEN 1 END) FROM (SELECT DISTINCT v FROM {} LIMIT 1000) AS kinds",
                self.sample_sql(column)
            )
        };
        let other_name = self.column_sql(other);
        let other_table = self.inspection.catalog.sql_name(other.table);
        let by_reading = counting(format!("v IN (SELECT {other_name} FROM {other_table})"));
        let has_index = self.inspection.catalog.table(other.table).is_surely_unique_on(&[other.position]);
        let seen = if has_index && self.inspection.is_too_costly(&by_reading) {
            let by_lookup =
                counting(format!("EXISTS (SELECT 1 FROM {other_table} AS other WHERE other.{other_name} = kinds.v)"));
            self.probe_column(column, Extent::Sample, by_lookup)
        } else {
            self.probe_column(column, Extent::LikeQuery, by_reading)
        };
        seen.and_then(|rows| match rows.number(0).zip(rows.number(1)) {
            Some((all, held)) if all > 0.0 => Observed::Known(held / all),
            _ => Observed::Unknown,
        })
    }

    /// Whether no two rows agree on these columns, by a key of the database or else by the data.
    pub fn is_unique(self, table: TableId, positions: &[usize]) -> Observed<bool> {
        let Some(&position) = positions.first() else { return Observed::Unknown };
        if self.inspection.catalog.table(table).is_surely_unique_on(positions) {
            return Observed::Known(true);
        }
        let names: Vec<_> = positions.iter().map(|&position| self.column_sql(ColumnId { table, position })).collect();
        let list = names.join(", ");
        let about = ColumnId { table, position };
        let filled = format!("WHERE {} IS NOT NULL", names[0]);
        // A repeat usually shows within a sample, which spares reading a large table.
        let sql = format!(
            "SELECT MAX(n), SUM(n) FROM (SELECT COUNT(*) AS n FROM (SELECT {list} FROM {} {filled} LIMIT {SAMPLE_ROWS}) AS sampled GROUP BY {list}) AS kinds",
            self.inspection.catalog.sql_name(table)
        );
        self.probe_column(about, Extent::Sample, sql).and_then(|rows| match rows.number(0).zip(rows.number(1)) {
            Some((most, _)) if most > 1.0 => Observed::Known(false),
            Some((_, read)) if read >= SAMPLE_ROWS as f64 => self
                .read_table(about, "1", &format!("{filled} GROUP BY {list} HAVING COUNT(*) > 1 LIMIT 1"))
                .map(|rows| rows.rows.is_empty()),
            _ => Observed::Known(true),
        })
    }

    /// Whether a link is real. While its probes are pending it counts as real, so that no further ones are asked for.
    pub fn confirms(self, link: &Link) -> bool {
        let (child, parent) = link.pairs[0];
        link.declared || {
            let unique = self.is_unique(parent.table, &[parent.position]);
            let held = self.containment(child, parent);
            matches!(unique, Observed::Known(true) | Observed::Pending)
                && matches!(held.map(|share| share >= CONFIRMING_SHARE), Observed::Known(true) | Observed::Pending)
        }
    }

    /// Runs a part of the query, under the query's WITH clause.
    pub fn probe_part(self, select: SelectId, sql: &str) -> Observed<&'a Rows> {
        self.probe_under_with(select, Extent::Whole, sql)
    }

    pub fn probe_under_with(self, select: SelectId, extent: Extent, sql: &str) -> Observed<&'a Rows> {
        let entry = self.inspection.tree.select(select);
        let in_outer_with = |index: usize| {
            self.inspection.tree.with.is_some_and(|with| with.contains(self.inspection.tree.ctes[index].name.span))
        };
        let reads_inner_cte = self.inspection.tree.sources.iter().any(|source| match source.origin {
            Origin::Cte(index) => {
                entry.spans.whole.contains(source.span)
                    && !in_outer_with(index)
                    && !entry.spans.whole.contains(self.inspection.tree.ctes[index].name.span)
            }
            _ => false,
        });
        if entry.correlated || reads_inner_cte {
            return Observed::Unknown;
        }
        let with = self.inspection.tree.with.map_or("", |with| with.of(self.inspection.sql));
        let tables = || {
            entry.sources.iter().map(|&source| self.inspection.source_name(source)).collect::<Vec<_>>().join(" with ")
        };
        self.inspection.probe(Reach::Query, extent, format!("{with} {sql}"), tables)
    }

    /// A SELECT's FROM and WHERE clauses, with one more condition if it is not empty.
    pub fn rows_sql(self, select: SelectId, condition: &str) -> String {
        let spans = &self.inspection.tree.select(select).spans;
        let from = spans.from.map(|from| format!("FROM {}", from.of(self.inspection.sql))).unwrap_or_default();
        match (spans.filter.map(|filter| filter.of(self.inspection.sql)), condition) {
            (None, "") => from,
            (None, only) | (Some(only), "") => format!("{from} WHERE {only}"),
            (Some(filter), _) => format!("{from} WHERE ({filter}) AND {condition}"),
        }
    }

    /// The last column of a SELECT's rows, once `item` is added to them.
    pub fn with_extra_item(self, select: SelectId, item: &str) -> Observed<Vec<&'a Value>> {
        self.with_extra_items(select, item).map(|rows| rows.rows.iter().filter_map(|row| row.last()).collect())
    }

    /// A SELECT's rows, with more items after its own.
    pub fn with_extra_items(self, select: SelectId, items: &str) -> Observed<&'a Rows> {
        let spans = &self.inspection.tree.select(select).spans;
        let written = Span::new(spans.whole.start, spans.items.end).of(self.inspection.sql);
        let head = if spans.has_implied_star() { "SELECT *" } else { written };
        let tail = Span::new(spans.items.end, spans.whole.end).of(self.inspection.sql);
        self.probe_under_with(select, Extent::LikeQuery, &format!("{head}, {items} {tail}"))
    }

    /// The query's rows after these edits.
    pub fn edited_rows(self, edits: &[Edit]) -> Option<&'a Rows> {
        let sql = text::apply(self.inspection.sql, edits);
        self.inspection.probe(Reach::Query, Extent::LikeQuery, sql, || "the query".into()).known()
    }

    /// The rows to set beside those of an edit. A probe keeps each quotient's fraction, so where the query itself does not,
    /// it is run as a probe too. Otherwise every edit would seem to change the result.
    fn unedited_rows(self) -> Observed<&'a Rows> {
        let inspection = self.inspection;
        let Some(rows) = inspection.rows else { return Observed::Unknown };
        let is_rounded =
            inspection.tree.nodes().any(|node| sqlmend_sql::typing::loses_places(inspection.dialect, node));
        if !is_rounded || inspection.rule.get() == crate::rules::integer_division::RULE.id() {
            return Observed::Known(rows);
        }
        inspection.probe(Reach::Query, Extent::LikeQuery, inspection.sql.to_owned(), || "the query".into())
    }

    /// Whether the edits would change the result: the best evidence that a fault matters.
    pub fn would_change(self, edits: &[Edit]) -> Observed<bool> {
        let rows = match self.unedited_rows() {
            Observed::Known(rows) => rows,
            unknown => return unknown.map(|_| false),
        };
        let about =
            || edits.first().map_or("the query".into(), |edit| format!("the query near byte {}", edit.span.start));
        self.inspection.probe(Reach::Query, Extent::LikeQuery, text::apply(self.inspection.sql, edits), about).map(
            |other| {
                let capped = rows.truncated || other.truncated;
                let same_row = |(a, b): (&Vec<Value>, &Vec<Value>)| a.iter().zip(b).all(|(a, b)| same_value(a, b));
                (!capped && rows.rows.len() != other.rows.len()) || !rows.rows.iter().zip(&other.rows).all(same_row)
            },
        )
    }

    /// How the edits change the result's rows, whatever their order. `None` if they do not, or that is not known.
    pub fn other_rows(self, edits: &[Edit]) -> Option<Sentence> {
        let before = self.unedited_rows().known()?;
        let after = self.edited_rows(edits)?;
        let tree = self.inspection.tree;
        let is_arbitrary =
            tree.main().is_some_and(|main| tree.select(main).limited && tree.select(main).order_by.is_empty());
        if before.truncated || after.truncated || (is_arbitrary && before.rows.len() > 1) {
            return None;
        }
        if before.rows.len() != after.rows.len() {
            return Some(sentence!("{} rows would be {}", before.rows.len(), after.rows.len()));
        }
        let sorted = |rows: &'a Rows| {
            let key =
                |value: &Value| value.as_f64().map_or_else(|| value.to_string(), |number| format!("{number:.6e}"));
            let mut rows: Vec<&Vec<Value>> = rows.rows.iter().collect();
            rows.sort_by_cached_key(|row| row.iter().map(key).collect::<Vec<_>>());
            rows
        };
        let differs = |(a, b): &(&Vec<Value>, &Vec<Value>)| !a.iter().zip(*b).all(|(a, b)| same_value(a, b));
        let (old, new) = sorted(before).into_iter().zip(sorted(after)).find(differs)?;
        let shown = |row: &[Value]| self.examples(&row.iter().collect::<Vec<_>>(), 4);
        Some(sentence!("{} would be {}", shown(old), shown(new)))
    }

    /// What a probe of `would_change` found, for a message.
    pub fn changed_result(self, edits: &[Edit]) -> Option<Sentence> {
        let before = self.unedited_rows().known()?;
        let after = self.edited_rows(edits)?;
        let shown = |row: &[Value]| self.examples(&row.iter().collect::<Vec<_>>(), 4);
        if before.rows.len() != after.rows.len() && !before.truncated {
            return Some(sentence!("{} rows would be {}", before.rows.len(), after.rows.len()));
        }
        let (old, new) =
            before.rows.iter().zip(&after.rows).find(|(a, b)| !a.iter().zip(*b).all(|(a, b)| same_value(a, b)))?;
        Some(sentence!("{} would be {}", shown(old), shown(new)))
    }
}
