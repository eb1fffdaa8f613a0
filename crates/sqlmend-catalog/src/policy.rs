//! Who may read what: the policy as configured, and as it applies to one catalog.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Catalog, ColumnId, Table, TableId, TableKind};

/// Limits on what queries may read. The default allows all that the account can read, except system catalogs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Policy {
    /// Tables that may be read, as `name` or `schema.name`, with `*` and `?` as wildcards.
    pub tables: Option<Vec<String>>,
    /// Columns that no query may touch, as `table.column`; wildcards work here too.
    pub hidden_columns: Vec<String>,
    /// For each table, a condition that every row read must meet. `:name` stands for an attribute.
    pub row_filters: BTreeMap<String, String>,
    /// Functions to allow beside the built-in list.
    pub functions: Vec<String>,
    pub system_catalogs: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub String);

/// A policy with every name looked up.
#[derive(Clone, Debug, Default)]
pub struct Access {
    denied: HashSet<TableId>,
    /// Readable by name, but never offered.
    unlisted: HashSet<TableId>,
    hidden: HashSet<ColumnId>,
    row_filters: HashMap<TableId, Vec<String>>,
    functions: HashSet<String>,
    pub system_catalogs: bool,
}

fn matching<'a>(catalog: &'a Catalog, pattern: &str) -> impl Iterator<Item = (TableId, &'a Table)> + use<'a> {
    let glob = WildMatch::new_case_insensitive(pattern);
    let qualified = pattern.contains('.');
    catalog.tables().filter(move |(_, table)| {
        let short = catalog.home_catalog.as_ref().and_then(|home| table.schema.strip_prefix(&format!("{home}.")));
        let mut schemas = short.into_iter().chain([table.schema.as_str()]);
        glob.matches(&table.name)
            || (qualified && schemas.any(|schema| glob.matches(&format!("{schema}.{}", table.name))))
    })
}

fn require<T>(found: Vec<T>, setting: &str, entry: &str, kind: &str) -> Result<Vec<T>, PolicyError> {
    if found.is_empty() {
        return Err(PolicyError(format!(
            "the policy's `{setting}` names `{entry}`, but the account sees no such {kind}; correct or remove the entry"
        )));
    }
    Ok(found)
}

impl Policy {
    pub fn apply(&self, catalog: &Catalog) -> Result<Access, PolicyError> {
        let functions = self.functions.iter().map(|name| name.to_lowercase()).collect();
        let mut access = Access { functions, system_catalogs: self.system_catalogs, ..Access::default() };
        let tables = |setting, pattern| {
            require(matching(catalog, pattern).map(|(id, _)| id).collect(), setting, pattern, "table")
        };
        let mut named = HashSet::new();
        if let Some(patterns) = &self.tables {
            access.denied = catalog.tables().map(|(id, _)| id).collect();
            for pattern in patterns {
                for id in tables("tables", pattern)? {
                    access.denied.remove(&id);
                    if !pattern.contains(['*', '?']) {
                        named.insert(id);
                    }
                }
            }
        }
        if self.tables.is_none() {
            access.unlisted =
                catalog.tables().filter(|(_, table)| catalog.is_elsewhere(table)).map(|(id, _)| id).collect();
        }
        for (pattern, condition) in &self.row_filters {
            for id in tables("row_filters", pattern)? {
                access.row_filters.entry(id).or_default().push(condition.clone());
                named.insert(id);
            }
        }
        for entry in &self.hidden_columns {
            access.hidden.extend(require(columns_matching(catalog, entry), "hidden_columns", entry, "table.column")?);
        }
        // A view would show the rows and columns that were withheld from its tables, so it must be asked for by name.
        if !access.hidden.is_empty() || !access.row_filters.is_empty() {
            let indirect = catalog.tables().filter(|(id, table)| table.kind != TableKind::Table && !named.contains(id));
            access.denied.extend(indirect.map(|(id, _)| id));
        }
        Ok(access)
    }
}

fn columns_matching(catalog: &Catalog, entry: &str) -> Vec<ColumnId> {
    let Some((table_pattern, column_pattern)) = entry.rsplit_once('.') else { return Vec::new() };
    let glob = &WildMatch::new_case_insensitive(column_pattern);
    matching(catalog, table_pattern)
        .flat_map(|(id, table)| {
            let positions = (0..table.columns.len()).filter(|&position| glob.matches(&table.columns[position].name));
            positions.map(move |position| ColumnId { table: id, position })
        })
        .collect()
}

impl Access {
    pub fn allows_table(&self, table: TableId) -> bool {
        !self.denied.contains(&table)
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

    pub fn row_filters(&self, table: TableId) -> &[String] {
        self.row_filters.get(&table).map_or(&[], Vec::as_slice)
    }

    pub fn restricts(&self, table: TableId) -> bool {
        !self.allows_table(table) || self.hides_columns_of(table) || self.row_filters.contains_key(&table)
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
        let tables = self.denied.iter().map(|&id| catalog.table(id).name.as_str());
        tables.chain(self.hidden.iter().map(|&id| catalog.column(id).name.as_str()))
    }
}
