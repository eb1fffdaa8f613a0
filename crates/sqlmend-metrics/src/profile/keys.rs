//! What tells a table's rows apart, and rows that were delivered twice.

use sqlmend_catalog::{ColumnId, TableId, Type};
use sqlmend_sql::Link;
use sqlmend_sql::links::key_position;

use super::names::{column_says, is_identifier, is_time};
use super::{Look, Profiler};

const ARRIVAL: &str = "received recv loaded load ingested ingest synced sync etl arrived inserted imported batch extracted \
    接收 入库 同步 加载 jieshou ruku";
const OWN_IDS: &str = "event message msg uuid guid request 流水号 事件 liushuihao lsh";
const COLUMNS_COMPARED: usize = 6;
const LONGEST_KEY: usize = 4;
/// Real keys have a few orphans.
const CONFIRMING_SHARE: f64 = 0.9;

#[derive(Clone, Debug)]
pub struct Repeats {
    pub key: ColumnId,
    /// When each row came.
    pub arrival: ColumnId,
    /// How many keys were seen twice or more.
    pub count: u64,
}

impl Profiler<'_, '_> {
    /// The column whose name says that it identifies a row.
    fn named_key(&self, table: TableId) -> Option<ColumnId> {
        let catalog = self.catalog();
        let by_table_name = key_position(catalog.table(table)).map(|position| ColumnId { table, position });
        let is_own_id = |&id: &ColumnId| {
            let column = catalog.column(id);
            is_identifier(column) && column_says(column, OWN_IDS) && self.guard.links().parents(id).next().is_none()
        };
        by_table_name
            .filter(|&key| self.guard.access().allows_column(key))
            .or_else(|| self.columns(table).find(is_own_id))
    }

    /// Those that refer to other things: the rest of a key that has a date in it.
    pub(super) fn identifiers(&self, table: TableId) -> Vec<ColumnId> {
        let is_reference = |&id: &ColumnId| {
            let column = self.catalog().column(id);
            let refers = is_identifier(column) || self.guard.links().parents(id).next().is_some();
            refers && !column.ty.is_dated() && !self.catalog().table(table).is_unique_on(&[id.position])
        };
        self.columns(table).filter(is_reference).collect()
    }

    /// Whether no two rows agree on these columns. A large table's first rows can only say that some do.
    pub fn is_unique(&self, columns: &[ColumnId]) -> Option<bool> {
        let table = columns[0].table;
        let positions: Vec<usize> = columns.iter().map(|column| column.position).collect();
        if self.catalog().table(table).is_unique_on(&positions) {
            return Some(true);
        }
        let list = self.list(columns);
        let counting = |rows: &str| {
            format!("SELECT MAX(n) FROM (SELECT COUNT(*) AS n FROM {rows} AS first_rows GROUP BY {list}) AS kinds")
        };
        if self.rows(table, counting(&self.first_rows(columns)))?.number(0)? > 1.0 {
            return Some(false);
        }
        let sql = counting(&self.catalog().sql_name(table));
        Some((self.look)(Look { sql, table, reads_whole_table: true })?.number(0)? <= 1.0)
    }

    /// The declared key, or else the first of the likely ones that the data bears out.
    pub fn grain(&self, table: TableId) -> Option<Vec<ColumnId>> {
        let declared = self.catalog().table(table).keys().next();
        if let Some(key) = declared {
            let key: Vec<ColumnId> = key.iter().map(|&position| ColumnId { table, position }).collect();
            return key.iter().all(|&column| self.guard.access().allows_column(column)).then_some(key);
        }
        let identifiers = self.identifiers(table);
        let time = self.versions(table).map(|versions| versions.from).or_else(|| Some(self.snapshot(table)?.date));
        let mut candidates = Vec::from_iter(self.named_key(table).map(|key| vec![key]));
        for length in 1..=identifiers.len().min(LONGEST_KEY) {
            // One reference that happens not to repeat is a key only where it leads the table.
            if time.is_some() || identifiers[0].position == 0 {
                candidates.push(identifiers[..length].iter().copied().chain(time).collect());
            }
        }
        candidates.into_iter().find(|key| self.is_unique(key) == Some(true))
    }

    /// A key that repeats, in rows that agree in all but when they came.
    pub fn repeats(&self, table: TableId) -> Option<Repeats> {
        let catalog = self.catalog();
        let key = self.named_key(table)?;
        if catalog.table(table).is_unique_on(&[key.position]) || !catalog.table(table).primary_key.is_empty() {
            return None;
        }
        let is_arrival = |&id: &ColumnId| is_time(catalog.column(id)) && column_says(catalog.column(id), ARRIVAL);
        let arrival = self.columns(table).find(is_arrival)?;
        let is_compared = |&id: &ColumnId| {
            let ty = catalog.column(id).ty;
            id != key
                && !column_says(catalog.column(id), ARRIVAL)
                && (ty.is_number() || ty.is_dated() || ty == Type::Text)
        };
        let mut columns: Vec<ColumnId> = self.columns(table).filter(is_compared).take(COLUMNS_COMPARED).collect();
        let agreements: Vec<String> =
            columns.iter().map(|&id| format!("COUNT(DISTINCT {}) <= 1", self.sql(id))).collect();
        if agreements.is_empty() {
            return None;
        }
        columns.push(key);
        let reads_whole_table = self.is_small(table);
        let rows = if reads_whole_table { catalog.sql_name(table) } else { self.first_rows(&columns) };
        let name = self.sql(key);
        let sql = format!(
            "SELECT COUNT(*), SUM(agrees) FROM (SELECT CASE WHEN {} THEN 1 ELSE 0 END AS agrees FROM {rows} AS first_rows \
             WHERE {name} IS NOT NULL GROUP BY {name} HAVING COUNT(*) > 1) AS repeated",
            agreements.join(" AND ")
        );
        let counts = (self.look)(Look { sql, table, reads_whole_table })?;
        let repeated = counts.number(0)?;
        let is_confirmed = repeated > 0.0 && counts.number(1)? >= CONFIRMING_SHARE * repeated;
        is_confirmed.then_some(Repeats { key, arrival, count: repeated as u64 })
    }

    /// The share of a column's first values that another column holds.
    pub fn containment(&self, column: ColumnId, other: ColumnId) -> Option<f64> {
        let name = self.sql(column);
        let sql = format!(
            "SELECT COUNT(*), COUNT(CASE WHEN v IN (SELECT {} FROM {}) THEN 1 END) FROM \
             (SELECT DISTINCT {name} AS v FROM {} AS first_rows WHERE {name} IS NOT NULL LIMIT 1000) AS kinds",
            self.sql(other),
            self.catalog().sql_name(other.table),
            self.first_rows(&[column])
        );
        let counts = (self.look)(Look { sql, table: other.table, reads_whole_table: true })?;
        let all = counts.number(0).filter(|all| *all > 0.0)?;
        Some(counts.number(1)? / all)
    }

    /// The share of its values that a link finds, if the data bears the link out.
    pub fn confirmed_share(&self, link: &Link) -> Option<f64> {
        let (child, parent) = link.pairs[0];
        let is_unique = self.is_unique(&[parent]);
        let share = self.containment(child, parent)?;
        (is_unique? && share >= CONFIRMING_SHARE).then_some(share)
    }

    /// Whether its name says that it refers to something, and no table's name says what.
    pub fn is_loose_reference(&self, column: ColumnId) -> bool {
        let words = sqlmend_sql::stems(&self.catalog().column(column).name);
        words.len() > 1
            && words.last().is_some_and(|word| word == "id")
            && self.named_key(column.table) != Some(column)
            && !self.catalog().table(column.table).is_unique_on(&[column.position])
            && self.guard.links().parents(column).next().is_none()
    }
}
