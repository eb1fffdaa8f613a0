//! Who may read what: the policy as configured, and how its names are looked up.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use wildmatch::WildMatch;

use crate::{Access, Catalog, ColumnId, Denial, ParentKey, Table, TableId, TableKind, inheritance, views};

/// Limits on what queries may read. The default allows all that the account can read, except system catalogs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Policy {
    /// Tables that may be read, as `name` or `schema.name`, with `*` and `?` as wildcards.
    pub tables: Option<Vec<String>>,
    /// Tables and views that every caller may read, and that inherit no row filter and no hidden column.
    pub shared_tables: Vec<String>,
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

fn is_wildcard(pattern: &str) -> bool {
    pattern.contains(['*', '?'])
}

/// The tables that one setting matches.
#[derive(Default)]
struct Matched {
    all: HashSet<TableId>,
    by_exact_name: HashSet<TableId>,
}

impl Matched {
    fn add(&mut self, catalog: &Catalog, setting: &str, pattern: &str) -> Result<Vec<TableId>, PolicyError> {
        let found = require(matching(catalog, pattern).map(|(id, _)| id).collect(), setting, pattern, "table")?;
        self.all.extend(&found);
        if !is_wildcard(pattern) {
            self.by_exact_name.extend(&found);
        }
        Ok(found)
    }
}

/// What each setting names.
#[derive(Default)]
struct Entries {
    listed: Matched,
    filtered: Matched,
    shared: Matched,
}

impl Policy {
    /// Whether what it allows depends on the database's tables and columns.
    #[doc(hidden)]
    pub fn restricts_data(&self) -> bool {
        self.tables.is_some() || !self.hidden_columns.is_empty() || !self.row_filters.is_empty()
    }

    /// `suggested_keys` are those that the database does not declare, but that columns' names point to.
    #[doc(hidden)]
    pub fn apply(&self, catalog: &Catalog, suggested_keys: &[ParentKey]) -> Result<Access, PolicyError> {
        let functions = self.functions.iter().map(|name| name.to_lowercase()).collect();
        let mut access = Access { functions, system_catalogs: self.system_catalogs, ..Access::default() };
        let mut entries = Entries::default();
        for pattern in self.tables.iter().flatten() {
            entries.listed.add(catalog, "tables", pattern)?;
        }
        for pattern in &self.shared_tables {
            entries.shared.add(catalog, "shared_tables", pattern)?;
        }
        for (pattern, condition) in &self.row_filters {
            for id in entries.filtered.add(catalog, "row_filters", pattern)? {
                access.row_filters.entry(id).or_default().push(condition.clone());
            }
        }
        for entry in &self.hidden_columns {
            access.hidden.extend(require(columns_matching(catalog, entry), "hidden_columns", entry, "table.column")?);
            let (table_pattern, _) = entry.rsplit_once('.').unwrap_or_default();
            access.guarded.extend(matching(catalog, table_pattern).map(|(id, _)| id));
        }
        inherit_row_filters(catalog, &entries, suggested_keys, &mut access);
        let exposure = views::Exposure::of(catalog, &entries.shared.all, &mut access);
        for (id, table) in catalog.tables() {
            if let Some(denial) = self.denial(id, table, &entries, &access, &exposure) {
                access.denied.insert(id, denial);
            }
            if self.tables.is_none() && catalog.is_elsewhere(table) {
                access.unlisted.insert(id);
            }
        }
        access.guarded.extend(access.hidden.iter().map(|column| column.table));
        Ok(access)
    }

    fn denial(
        &self,
        id: TableId,
        table: &Table,
        entries: &Entries,
        access: &Access,
        exposure: &views::Exposure,
    ) -> Option<Denial> {
        let is_shared = entries.shared.all.contains(&id);
        let is_view = table.kind != TableKind::Table;
        if is_shared && (!is_view || entries.shared.by_exact_name.contains(&id)) {
            return None;
        }
        if is_view && exposure.shows_filtered_rows(id) && !access.filters_rows_of(id) {
            return Some(Denial::ViewNotFiltered);
        }
        if self.tables.is_some() && !entries.listed.all.contains(&id) {
            return Some(Denial::NotListed);
        }
        if self.tables.is_none() && !self.row_filters.is_empty() && !access.filters_rows_of(id) {
            return Some(Denial::NotFiltered);
        }
        if !is_view || (self.hidden_columns.is_empty() && self.row_filters.is_empty()) {
            return None;
        }
        let is_named = entries.listed.by_exact_name.contains(&id) || entries.filtered.by_exact_name.contains(&id);
        let is_safely_matched = entries.filtered.all.contains(&id) && !exposure.reaches_hidden_columns(id);
        if is_named || is_safely_matched { None } else { Some(Denial::ViewNotNamed) }
    }
}

fn inherit_row_filters(catalog: &Catalog, entries: &Entries, suggested_keys: &[ParentKey], access: &mut Access) {
    if entries.filtered.all.is_empty() {
        return;
    }
    let mut keys = Vec::new();
    for (child, table) in catalog.tables() {
        keys.extend(table.foreign_keys.iter().map(|key| ParentKey { child, key: key.clone(), is_declared: true }));
    }
    // A guess may narrow a table that the policy opens. It never opens one.
    for link in suggested_keys {
        let is_table = catalog.table(link.child).kind == TableKind::Table;
        if is_table && entries.listed.all.contains(&link.child) && !entries.filtered.all.contains(&link.child) {
            keys.push(link.clone());
        }
    }
    keys.retain(|link| !entries.shared.all.contains(&link.child));
    let with_own_filter = entries.filtered.all.iter().copied().collect();
    for (table, keys) in inheritance::in_order(&with_own_filter, &keys) {
        access.filtered.push(table);
        if !keys.is_empty() {
            access.parent_keys.insert(table, keys);
        }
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
