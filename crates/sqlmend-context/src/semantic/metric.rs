//! A metric or a term with its names looked up, and the queries that compute it.

use std::collections::BTreeSet;
use std::sync::Arc;

use sqlmend_analysis::{Definition, Guard, Period};
use sqlmend_catalog::{ColumnId, TableId};

use crate::joins::from_clause;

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

    /// A query for a leaf's value in a period, perhaps for each value of a dimension.
    pub fn query(
        &self,
        guard: &Guard,
        period: Option<&Period>,
        chosen: &[ColumnId],
        by: Option<ColumnId>,
    ) -> Option<String> {
        let (catalog, table) = (guard.catalog(), self.table?);
        let time = period.zip(self.time(chosen));
        let form = self.definition.forms.first()?;
        let joined = form
            .joined_tables()
            .into_iter()
            .chain(time.map(|(_, column)| column.table))
            .chain(by.map(|column| column.table));
        let from = from_clause(guard, table, joined).ok()?;
        let mut conditions = self.filters.clone();
        conditions.extend(time.map(|(period, column)| period.condition(&catalog.sql_column(column))));
        let filter = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
        Some(match by.map(|column| catalog.sql_column(column)) {
            Some(key) => format!("SELECT {key} AS part, {} AS value FROM {from}{filter} GROUP BY {key}", self.sql),
            None => format!("SELECT {} AS value FROM {from}{filter}", self.sql),
        })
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

    /// An expression for its value in a period.
    pub fn value(&self, guard: &Guard, period: Option<&Period>, chosen: &[ColumnId]) -> Option<String> {
        self.expression(&|leaf| Some(format!("COALESCE(({}), 0)", leaf.query(guard, period, chosen, None)?)))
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
