//! What a compiled query rests on that no declared key or type proves. Each is asked of the data, and a request
//! whose premise is false is refused.

use jiff::civil::Date;
use sqlmend_catalog::{ColumnId, Dating, Type, Value};
use sqlmend_sql::{Guard, is_snapshot_date, may_hold_stocks, sentence};

use super::frames::Range;
use super::setting::Step;
use super::writer::{Looked, Writer};
use crate::Metric;
use crate::profile::{LEAST_DATES_A_THING, is_identifier};
use crate::semantic::{Hop, Located};

const SAMPLED_TIMES: usize = 200;
const SAMPLED_KEYS: usize = 1_000;
/// Real keys have a few orphans.
const CONFIRMING_SHARE: f64 = 0.9;

fn day_of(value: &Value) -> Option<Date> {
    Date::strptime("%Y-%m-%d", value.as_text()?.get(..10)?).ok().filter(|day| day.year() >= 1_000)
}

impl Metric {
    /// Where no key is declared, the columns that tell one thing from another on a date.
    pub fn likely_key_beside(&self, guard: &Guard, date: ColumnId) -> Vec<ColumnId> {
        let catalog = guard.catalog();
        let mut columns: Vec<ColumnId> = guard.access().columns(catalog, date.table).collect();
        columns.retain(|&column| column != date);
        let has_identifier = columns.iter().any(|&column| is_identifier(catalog.column(column)));
        columns.retain(|&id| {
            let column = catalog.column(id);
            let may_be_number_of_thing = !has_identifier && column.ty == Type::Integer && !self.columns.contains(&id);
            is_identifier(column) || column.ty == Type::Text || may_be_number_of_thing
        });
        columns
    }
}

impl Writer<'_> {
    /// Whether the data shows that a key which only names suggest is none.
    pub fn refutes(&mut self, hop: &Hop) -> bool {
        let Some((child, parent)) = hop.guess else { return false };
        let access = self.setting.guard.access();
        if !access.allows_column(child) || !access.allows_column(parent) {
            return false;
        }
        let sql = format!(
            "SELECT COUNT(*), COUNT(CASE WHEN sampled_key IN (SELECT {0} FROM {1}) THEN 1 END) FROM (SELECT {2} AS sampled_key FROM {3} WHERE {2} IS NOT NULL LIMIT {SAMPLED_KEYS}) AS sampled",
            self.bare_name(parent),
            self.catalog.sql_name(parent.table),
            self.bare_name(child),
            self.catalog.sql_name(child.table)
        );
        match self.look_up(sql) {
            Looked::Rows(rows) => {
                rows.number(0).zip(rows.number(1)).is_some_and(|(all, held)| held < CONFIRMING_SHARE * all)
            }
            Looked::Pending => false,
            Looked::Unknown => {
                self.leave_unchecked(sentence!("the key {}", self.catalog.label(child)));
                false
            }
        }
    }

    /// A lookup must follow a real key, and find at most one row.
    pub fn require_one_match(&mut self, hop: &Hop) -> Step<()> {
        if let Some((child, parent)) = hop.guess
            && self.refutes(hop)
        {
            let [child, parent] = [child, parent].map(|column| self.catalog.label(column));
            return Err(sentence!("only its name says that {} refers to {}, and many of its values are not there; if it does, add it to `relationships`", child, parent).into());
        }
        let table = hop.enters();
        let rules = self.semantics.rules_of(table);
        let key: Vec<ColumnId> = hop.pairs.iter().map(|(_, column)| *column).collect();
        let valid = self.semantics.validity_of(table);
        let mut positions: Vec<usize> = key.iter().map(|column| column.position).collect();
        positions.extend(valid.map(|[from, _]| from.position));
        let repeats = rules.and_then(|rules| rules.repeats.as_ref());
        let is_made_unique = repeats.is_some_and(|(grain, _)| grain.iter().all(|column| key.contains(column)));
        if is_made_unique || (valid.is_none() && self.catalog.table(table).is_surely_unique_on(&positions)) {
            return Ok(());
        }
        let names: Vec<String> = key.iter().map(|&column| self.bare_name(column)).collect();
        let mut conditions: Vec<String> = names.iter().map(|name| format!("{name} IS NOT NULL")).collect();
        let mut grouping = names.clone();
        // Two versions that end together overlap.
        if let Some([from, to]) = valid.map(|valid| valid.map(|column| self.bare_name(column))) {
            conditions.push(format!("({to} IS NULL OR {from} < {to})"));
            grouping.push(to);
        }
        let counted = match repeats {
            Some((grain, _)) if grain.len() == 1 => format!("DISTINCT {}", self.bare_name(grain[0])),
            _ => "*".into(),
        };
        let sql = format!(
            "SELECT 1 FROM {} WHERE {} GROUP BY {} HAVING COUNT({counted}) > 1 LIMIT 1",
            self.catalog.sql_name(table),
            conditions.join(" AND "),
            grouping.join(", ")
        );
        let table_name = self.catalog.plain_name(table);
        match self.look_up(sql) {
            Looked::Rows(rows) if !rows.rows.is_empty() && valid.is_some() => Err(sentence!(
                "versions of one {} overlap in {}, so a join to it would count rows twice; mend the data, or its `valid` in the semantic file",
                names.join(", "),
                table_name
            )
            .into()),
            Looked::Rows(rows) if !rows.rows.is_empty() => Err(sentence!(
                "{} has several rows for one {}, so a join to it would count rows twice; in the semantic file, give it `repeats` or `valid`, or correct the relationship",
                table_name,
                names.join(", ")
            )
            .into()),
            Looked::Unknown => {
                self.leave_unchecked(sentence!("the key of {}", table_name));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn first_values_sql(&self, column: ColumnId) -> String {
        let name = self.bare_name(column);
        let table = self.catalog.sql_name(column.table);
        format!("SELECT {name} FROM {table} WHERE {name} IS NOT NULL LIMIT {SAMPLED_TIMES}")
    }

    /// Whether a column of text holds dates with a time after them.
    pub fn holds_times_of_day(&mut self, field: &Located) -> Step<bool> {
        let Some(column) = field.dimension.column() else { return Ok(false) };
        let looked = self.look_up(self.first_values_sql(column));
        self.wait_for_lookups()?;
        let Looked::Rows(rows) = looked else { return Ok(false) };
        let has_time =
            |value: &Value| day_of(value).is_some() && value.as_text().is_some_and(|text| text.contains(':'));
        Ok(rows.column(0).any(has_time))
    }

    /// A time that is stored as text is compared as text, so another spelling would silently match the wrong days.
    pub fn require_iso_days(&mut self, time: &Located) -> Step<()> {
        let Some(column) = time.dimension.column() else { return Ok(()) };
        if self.catalog.column(column).ty != Type::Text && !self.dialect.facts().stores_dates_as_text {
            return Ok(());
        }
        let is_other = |value: &Value| day_of(value).is_none() && value.as_text() != Some("");
        match self.look_up(self.first_values_sql(column)) {
            Looked::Rows(rows) if rows.column(0).any(is_other) => Err(sentence!(
                "{} does not hold dates such as 2026-03-31; define a dimension that converts it, and name that as the metric's `time`",
                self.catalog.label(column)
            )
            .into()),
            _ => Ok(()),
        }
    }

    /// Whether the date is part of the table's key: each thing has one row on a date, and comes back on others.
    fn completes_key(&mut self, leaf: &Metric, date: ColumnId) -> bool {
        let table = self.catalog.table(date.table);
        if table.keys().next().is_some() {
            return table.keys().any(|key| key.contains(&date.position));
        }
        if !self.setting.guard.access().allows_column(date) {
            return false;
        }
        let things = leaf.likely_key_beside(self.setting.guard, date);
        let names: Vec<String> = things.into_iter().map(|column| self.bare_name(column)).collect();
        let grouping = if names.is_empty() { String::new() } else { format!(" GROUP BY {}", names.join(", ")) };
        let sql = format!(
            "SELECT COUNT(*) FROM (SELECT COUNT(DISTINCT {0}) AS dates, COUNT({0}) AS dated_rows FROM {1}{grouping}) AS things \
             HAVING SUM(dates) = SUM(dated_rows) AND SUM(dates) >= {LEAST_DATES_A_THING} * COUNT(*)",
            self.bare_name(date),
            self.catalog.sql_name(date.table)
        );
        match self.look_up(sql) {
            Looked::Rows(rows) => !rows.rows.is_empty(),
            Looked::Pending => false,
            Looked::Unknown => {
                self.leave_unchecked(sentence!("the key of {}", self.catalog.plain_name(date.table)));
                false
            }
        }
    }

    /// Refuses to add up the dates of a table whose names say that it holds copies, until the file has settled that.
    pub fn require_dates_add_up(&mut self, leaf: &Metric) -> Step<()> {
        let Some(id) = leaf.table else { return Ok(()) };
        let table = self.catalog.table(id);
        let adds = leaf.measure().is_some_and(|measure| measure.is_total && measure.snapshot.is_none());
        if !adds || leaf.follows_dbt || table.dating != Dating::Unknown || self.setting.lookups.is_none() {
            return Ok(());
        }
        for position in 0..table.columns.len() {
            let date = ColumnId { table: id, position };
            let is_time = leaf.times.contains(&date) || table.columns[position].ty.is_dated();
            if !is_time || leaf.filtered_columns().contains(&date) {
                continue;
            }
            let may_hold_copies = may_hold_stocks(self.catalog, id, &leaf.name);
            if is_snapshot_date(self.catalog, date) || (may_hold_copies && self.completes_key(leaf, date)) {
                return Err(sentence!(
                    "{} seems to hold a whole copy for each {}, and those must not be added together. In the semantic file, give that table `snapshot: {}` to use each period's last date, or `additive: true` if its dates add up",
                    self.catalog.plain_name(id),
                    table.columns[position].name,
                    table.columns[position].name
                )
                .into());
            }
        }
        Ok(())
    }

    /// The first and the last day that any of these times has. `None` if that could not be read.
    pub fn extent(&mut self, times: &[Located]) -> Step<Option<Range>> {
        let mut days = Vec::new();
        let mut is_known = true;
        for time in times {
            let mut scope = super::scope::Scope::new(time.dimension.table, &time.dimension.name);
            scope.is_for_show = true;
            let value = self.spell(&mut scope, &[], &time.dimension.expression)?;
            let sql = format!("SELECT MIN({value}), MAX({value}) FROM {}", scope.from.join(" "));
            match self.look_up(sql) {
                Looked::Rows(rows) => days.extend(rows.rows.iter().flatten().filter_map(day_of)),
                _ => is_known = false,
            }
        }
        self.wait_for_lookups()?;
        Ok(is_known.then(|| Range { start: days.iter().min().copied(), end: days.iter().max().copied() }))
    }
}
