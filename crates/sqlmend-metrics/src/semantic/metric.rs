//! A metric or a term with its names looked up, and the queries that compute it.

use std::collections::BTreeSet;
use std::sync::Arc;

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_sql::{Definition, Guard, Period, SelectBuilder};

use crate::joins::{from_clause_requiring, has_one_path};

/// A condition that a question puts on a metric's rows.
#[derive(Clone, Debug)]
pub struct Condition {
    /// Those that it reads.
    pub tables: Vec<TableId>,
    pub sql: String,
    /// It never holds for a row that has no partner in those tables.
    pub needs_partner: bool,
}

/// The rows that a metric is computed on. By default, all that its definition takes.
#[derive(Clone, Copy, Default)]
pub struct RowScope<'a> {
    pub period: Option<&'a Period>,
    /// The time columns that a question or a person chose.
    pub times: &'a [ColumnId],
    pub conditions: &'a [Condition],
}

#[derive(Debug)]
pub struct Metric {
    pub name: String,
    pub synonyms: Vec<String>,
    pub description: Option<String>,
    pub unit: Option<String>,
    pub is_term: bool,
    /// Why the data cannot answer a question about it.
    pub unanswerable: Option<String>,
    /// The measure, with qualified columns; or arithmetic in which `{name}` stands for a part.
    pub sql: String,
    pub parts: Vec<Arc<Metric>>,
    /// The columns that it may be dated by.
    pub times: Vec<ColumnId>,
    pub dimensions: Vec<ColumnId>,
    /// All that it and its parts depend on.
    pub columns: BTreeSet<ColumnId>,
    pub definition: Arc<Definition>,
    pub line: u64,
    pub(super) table: Option<TableId>,
    pub(super) filters: Vec<String>,
}

impl Metric {
    /// Those that measure a table: itself, or else its parts'.
    pub fn leaves(&self) -> Vec<&Self> {
        if self.parts.is_empty() { vec![self] } else { self.parts.iter().flat_map(|part| part.leaves()).collect() }
    }

    /// The definition on one line.
    pub fn statement(&self) -> String {
        match self.definition.forms.first() {
            Some(form) if self.is_term => form.sql().replacen("SELECT 1 FROM", "the rows of", 1),
            Some(form) if self.parts.is_empty() => form.sql().to_owned(),
            _ => self.sql.replace(['{', '}'], ""),
        }
    }

    /// Its time column, given those that a question or a person chose.
    pub fn time(&self, chosen: &[ColumnId]) -> Option<ColumnId> {
        let is_own = |column: &&ColumnId| self.times.iter().any(|time| time.table == column.table);
        chosen.iter().find(is_own).or(self.times.first()).copied()
    }

    /// Whether its definition, or a part's, has a condition on this column.
    pub fn filters_on(&self, column: ColumnId) -> bool {
        let forms = self.leaves().into_iter().flat_map(|leaf| &leaf.definition.forms);
        forms.into_iter().any(|form| form.filtered_columns().contains(&column))
    }

    /// The table whose rows a leaf measures.
    pub fn table(&self) -> Option<TableId> {
        self.table
    }

    /// Whether each row of each leaf leads to one row of this table.
    pub fn reaches(&self, guard: &Guard, table: TableId) -> bool {
        self.leaves().iter().all(|leaf| leaf.table.is_some_and(|own| has_one_path(guard, own, table)))
    }

    /// A leaf's value, or 0 where it is a sum or a count of no rows. An average of no rows has no value.
    pub fn or_zero(&self, value: &str) -> String {
        match self.definition.forms.first() {
            Some(form) if form.is_zero_without_rows() => format!("COALESCE({value}, 0)"),
            _ => value.to_owned(),
        }
    }

    /// A query for a leaf's value on some rows, perhaps for each value of a dimension.
    pub fn query(&self, guard: &Guard, rows: RowScope, by: Option<ColumnId>) -> Option<String> {
        let catalog = guard.catalog();
        let table = self.table?;
        let time = rows.period.zip(self.time(rows.times));
        let mut joined = self.definition.forms.first()?.joined_tables();
        joined.extend(by.map(|column| column.table));
        joined.extend(rows.conditions.iter().flat_map(|condition| condition.tables.clone()));
        let strict_conditions = rows.conditions.iter().filter(|condition| condition.needs_partner);
        let mut required: Vec<TableId> = strict_conditions.flat_map(|condition| condition.tables.clone()).collect();
        required.extend(time.map(|(_, column)| column.table));
        let from = from_clause_requiring(guard, table, &required, joined).ok()?;
        let mut conditions = self.filters.clone();
        conditions.extend(rows.conditions.iter().map(|condition| condition.sql.clone()));
        conditions.extend(time.map(|(period, column)| period.condition(&catalog.sql_column(column))));
        if let Dating::Snapshot(position) = catalog.table(table).dating {
            let date = catalog.sql_column(ColumnId { table, position });
            let last_date = SelectBuilder {
                items: vec![format!("MAX({date})")],
                from: Some(catalog.sql_name(table)),
                conditions: Vec::from_iter(rows.period.map(|period| period.condition(&date))),
                grouping: Vec::new(),
            };
            conditions.push(format!("{date} = ({last_date})"));
        }
        let grouping = Vec::from_iter(by.map(|column| catalog.sql_column(column)));
        let mut items: Vec<String> = grouping.iter().map(|key| format!("{key} AS part")).collect();
        items.push(format!("{} AS value", self.sql));
        Some(SelectBuilder { items, from: Some(from), conditions, grouping }.to_string())
    }

    /// A query for its one value on some rows.
    pub fn value_query(&self, guard: &Guard, rows: RowScope) -> Option<String> {
        Some(SelectBuilder::of_values(vec![self.value(guard, rows)?]).to_string())
    }

    /// A term's filters, as a condition on another metric's rows.
    pub fn as_condition(&self) -> Option<Condition> {
        let tables = self.definition.forms.first()?.joined_tables();
        Some(Condition { tables, sql: self.filters.join(" AND "), needs_partner: false })
    }

    /// Its arithmetic, with an expression in place of each leaf.
    pub fn expression(&self, leaf: &dyn Fn(&Self) -> Option<String>) -> Option<String> {
        if self.parts.is_empty() {
            return leaf(self);
        }
        let with_part =
            |sql: String, part: &Arc<Self>| Some(sql.replace(&format!("{{{}}}", part.name), &part.expression(leaf)?));
        Some(format!("({})", self.parts.iter().try_fold(self.sql.clone(), with_part)?))
    }

    /// An expression for its value on some rows.
    pub fn value(&self, guard: &Guard, rows: RowScope) -> Option<String> {
        self.expression(&|leaf| Some(leaf.or_zero(&format!("({})", leaf.query(guard, rows, None)?))))
    }

    /// Whether the policy allows all that it reads.
    pub fn is_visible(&self, guard: &Guard) -> bool {
        let access = guard.access();
        self.columns.iter().chain(&self.times).all(|&column| access.allows_column(column))
            && self.leaves().iter().flat_map(|leaf| leaf.table).all(|table| access.allows_table(table))
    }

    pub fn tables(&self) -> BTreeSet<TableId> {
        let columns = self.columns.iter().chain(&self.times).map(|column| column.table);
        columns.chain(self.leaves().iter().flat_map(|leaf| leaf.table)).collect()
    }
}
