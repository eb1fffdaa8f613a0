//! A policy as it applies to one catalog.

use std::collections::{HashMap, HashSet};

use crate::{Catalog, ColumnId, ParentKey, Table, TableId};

/// Why a table is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// The policy has a list of tables, and this one is not on it.
    NotListed,
    /// The policy has row filters and no list, and no filter reaches this table.
    NotFiltered,
    /// A view, which only its exact name opens.
    ViewNotNamed,
    /// A view that may show filtered rows, and has no filter of its own.
    ViewNotFiltered,
}

/// A policy with every name looked up.
#[derive(Clone, Debug, Default)]
pub struct Access {
    pub(crate) denied: HashMap<TableId, Denial>,
    /// Readable by name, but never offered.
    pub(crate) unlisted: HashSet<TableId>,
    pub(crate) hidden: HashSet<ColumnId>,
    pub(crate) guarded: HashSet<TableId>,
    pub(crate) row_filters: HashMap<TableId, Vec<String>>,
    pub(crate) parent_keys: HashMap<TableId, Vec<ParentKey>>,
    pub(crate) filtered: Vec<TableId>,
    pub(crate) functions: HashSet<String>,
    pub system_catalogs: bool,
}

impl Access {
    pub fn allows_table(&self, table: TableId) -> bool {
        !self.denied.contains_key(&table)
    }

    pub fn denial(&self, table: TableId) -> Option<Denial> {
        self.denied.get(&table).copied()
    }

    pub fn allows_column(&self, column: ColumnId) -> bool {
        self.allows_table(column.table) && !self.hidden.contains(&column)
    }

    pub fn allows_function(&self, lowercase_name: &str) -> bool {
        self.functions.contains(lowercase_name)
    }

    pub fn hides_columns_of(&self, table: TableId) -> bool {
        self.hidden.iter().any(|column| column.table == table)
    }

    /// Whether it has a hidden column, or a migration could give it one.
    pub fn guards_columns_of(&self, table: TableId) -> bool {
        self.guarded.contains(&table)
    }

    /// Whether it has a row filter, its own or an inherited one.
    pub fn filters_rows_of(&self, table: TableId) -> bool {
        self.row_filters.contains_key(&table) || self.parent_keys.contains_key(&table)
    }

    /// The tables with filtered rows, each after those that it inherits from.
    pub fn filtered_tables(&self) -> &[TableId] {
        &self.filtered
    }

    /// The keys along which it inherits row filters.
    pub fn parent_keys(&self, table: TableId) -> &[ParentKey] {
        self.parent_keys.get(&table).map_or(&[], Vec::as_slice)
    }

    /// The conditions that the policy itself gives it.
    pub fn row_filters(&self, table: TableId) -> &[String] {
        self.row_filters.get(&table).map_or(&[], Vec::as_slice)
    }

    pub fn restricts(&self, table: TableId) -> bool {
        !self.allows_table(table) || self.hides_columns_of(table) || self.filters_rows_of(table)
    }

    pub fn restricts_anything(&self) -> bool {
        !(self.denied.is_empty() && self.hidden.is_empty() && self.row_filters.is_empty())
    }

    /// The tables that may be shown and suggested: those that both the policy and the account allow.
    pub fn tables<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = (TableId, &'a Table)> {
        catalog
            .tables()
            .filter(|(id, table)| self.allows_table(*id) && !table.unreadable && !self.unlisted.contains(id))
    }

    pub fn columns<'a>(&'a self, catalog: &'a Catalog, table: TableId) -> impl Iterator<Item = ColumnId> + use<'a> {
        let all = (0..catalog.table(table).columns.len()).map(move |position| ColumnId { table, position });
        all.filter(|&column| self.allows_column(column) && !catalog.column(column).unreadable)
    }

    /// The names that must not reach a prompt or a suggestion.
    pub fn withheld_names<'a>(&'a self, catalog: &'a Catalog) -> impl Iterator<Item = &'a str> {
        let tables = self.denied.keys().map(|&id| catalog.table(id).name.as_str());
        tables.chain(self.hidden.iter().map(|&id| catalog.column(id).name.as_str()))
    }
}
