//! The subquery that takes a restricted table's place, and shows only its allowed rows and columns.

use sqlmend_catalog::TableId;

use super::{Guard, aliases, pushdown, seasons};
use crate::Edit;
use crate::ids::{Slot, SourceId};
use crate::syntax::Tokens;
use crate::tree::Tree;

pub(super) fn subquery(
    guard: &Guard,
    tree: &Tree,
    tokens: &Tokens,
    id: SourceId,
    table: TableId,
    filter: Option<&str>,
    query_may_fail: bool,
) -> String {
    let catalog = &guard.catalog;
    let dialect = guard.dialect();
    let alias = aliases::of_table(table);
    let qualified = |name: &str| format!("{alias}.{}", dialect.quote(name));
    let mut columns = Vec::new();
    for column in guard.access.columns(catalog, table).map(|column| catalog.column(column)) {
        let value = match &catalog.seasons {
            Some(zone) if seasons::holds_moments(column) => seasons::local_time(&qualified(&column.name), zone),
            _ => qualified(&column.name),
        };
        columns.push(format!("{value} AS {}", dialect.quote(&column.name)));
    }
    if columns.is_empty() {
        columns.push(format!("1 AS {}", dialect.quote("none")));
    }
    let mut conditions = Vec::from_iter(filter.map(str::to_owned));
    for pushed in pushdown::conditions_on(catalog, tree, tokens, id) {
        let column = catalog.column(pushed.column);
        if catalog.seasons.is_some() && seasons::holds_moments(column) {
            conditions.extend(pushed.widened(&qualified(&column.name), tokens.sql));
        } else if filter.is_some() && pushed.cannot_fail(catalog) {
            conditions.push(pushed.written(&qualified(&column.name), tokens.sql, dialect));
        }
    }
    let condition = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
    // Without the fence, the caller's conditions could run first, and their errors would quote other tenants' values.
    let fence = if filter.is_some() && query_may_fail { dialect.facts().planner_fence } else { "" };
    format!("(SELECT {} FROM {} AS {alias}{condition} {fence})", columns.join(", "), catalog.qualified_sql_name(table))
}

/// Grouping by a table's key lets a query show its other columns. A stand-in has no key, so they join the grouping.
pub(super) fn dependent_keys(guard: &Guard, tree: &Tree, id: SourceId, all: bool, sql: &str) -> Option<Edit> {
    let source = tree.source(id);
    let select = tree.select(source.select);
    if select.groups_by_all {
        return None;
    }
    let table = source.table()?;
    let keys = select.group_by.iter().filter_map(|key| tree.unaliased(key).slot());
    let grouped: Vec<usize> = keys.filter(|slot| slot.source == id).map(|slot| slot.position).collect();
    let grouping = select.spans.group_by.filter(|span| !span.of(sql).to_lowercase().contains("rollup"))?;
    let is_used = |position| all || tree.nodes().any(|node| node.slot() == Some(Slot { source: id, position }));
    let handle = source.handle()?.span.of(sql);
    let columns = guard
        .access
        .columns(&guard.catalog, table)
        .filter(|column| !grouped.contains(&column.position) && is_used(column.position));
    // PostgreSQL's `json` has no equality, so it cannot be grouped by.
    let names = columns.map(|column| guard.catalog.column(column)).filter(|column| column.declared_type != "json");
    let added = names.map(|column| format!(", {handle}.{}", guard.dialect().quote(&column.name)));
    let key = &guard.catalog.table(table).primary_key;
    (!key.is_empty() && key.iter().all(|part| grouped.contains(part)) && !guard.dialect().facts().accepts_bare_columns)
        .then(|| Edit::insert(grouping.end, added.collect::<String>()))
}
