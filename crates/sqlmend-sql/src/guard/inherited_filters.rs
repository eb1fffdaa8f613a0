//! The condition that keeps a child table to the rows whose parents the caller may see.

use crate::Sentence;
use crate::sentence;
use std::collections::{BTreeSet, HashMap};

use sqlmend_catalog::{Catalog, ColumnId, ParentKey, TableId};

use super::aliases;

/// Each path to a filtered table repeats its condition, so a dense schema could otherwise grow one without end.
const MAX_CONDITION_BYTES: usize = 64 * 1024;

#[derive(Debug)]
pub(super) struct Filter {
    /// The condition, or why this caller cannot read the table.
    pub condition: Result<String, Sentence>,
    attributes: BTreeSet<String>,
    /// The tables whose own filters it holds.
    roots: BTreeSet<TableId>,
}

impl Filter {
    pub fn own(table: TableId, condition: Result<String, Sentence>, attributes: BTreeSet<String>) -> Self {
        Self { condition, attributes, roots: BTreeSet::from([table]) }
    }
}

fn is_required(catalog: &Catalog, link: &ParentKey) -> bool {
    link.key.columns.iter().all(|&position| !catalog.table(link.child).columns[position].nullable)
}

/// The keys that add something to the table's own filter and to one another.
fn keys_to_follow<'a>(
    catalog: &Catalog,
    own: Option<&Filter>,
    keys: &'a [ParentKey],
    filters: &HashMap<TableId, Filter>,
) -> Vec<&'a ParentKey> {
    let mut shortest_first = Vec::from_iter(keys);
    shortest_first.sort_by_key(|link| filters[&link.key.parent].condition.as_ref().map_or(0, String::len));
    let mut followed = Vec::new();
    let mut checked_roots = BTreeSet::new();
    for link in shortest_first {
        let parent = &filters[&link.key.parent];
        let is_said_by_own = own.is_some_and(|own| own.attributes.is_superset(&parent.attributes));
        let is_said_by_other_key = !parent.roots.contains(&link.key.parent) && parent.roots.is_subset(&checked_roots);
        if is_said_by_own || is_said_by_other_key {
            continue;
        }
        if is_required(catalog, link) {
            checked_roots.extend(&parent.roots);
        }
        followed.push(link);
    }
    followed
}

fn qualified(catalog: &Catalog, table: TableId, position: usize) -> String {
    let name = &catalog.column(ColumnId { table, position }).name;
    format!("{}.{}", aliases::of_table(table), catalog.dialect.quote(name))
}

fn parent_is_visible(catalog: &Catalog, link: &ParentKey, parent_condition: &str) -> String {
    let parent = link.key.parent;
    let mut tests = Vec::new();
    for (&own, &theirs) in link.key.columns.iter().zip(&link.key.parent_columns) {
        tests.push(format!("{} = {}", qualified(catalog, parent, theirs), qualified(catalog, link.child, own)));
    }
    let from = format!("{} AS {}", catalog.qualified_sql_name(parent), aliases::of_table(parent));
    format!("EXISTS (SELECT 1 FROM {from} WHERE {} AND {parent_condition})", tests.join(" AND "))
}

fn has_no_parent(catalog: &Catalog, link: &ParentKey) -> String {
    let is_null = |&position: &usize| format!("{} IS NULL", qualified(catalog, link.child, position));
    format!("({})", link.key.columns.iter().map(is_null).collect::<Vec<_>>().join(" OR "))
}

/// Every parent that a row has must be visible. Without a filter of its own, a row with no parent is nobody's.
fn condition(
    catalog: &Catalog,
    own: Option<&Filter>,
    keys: &[&ParentKey],
    filters: &HashMap<TableId, Filter>,
) -> Result<String, Sentence> {
    let mut tests = Vec::new();
    if let Some(own) = own {
        tests.push(own.condition.clone()?);
    }
    let needs_a_parent = own.is_none() && !keys.iter().any(|link| is_required(catalog, link));
    for link in keys {
        let parent_condition = filters[&link.key.parent].condition.as_ref().map_err(Sentence::clone)?;
        let visible = parent_is_visible(catalog, link, parent_condition);
        if is_required(catalog, link) || (needs_a_parent && keys.len() == 1) {
            tests.push(visible);
        } else {
            tests.push(format!("({} OR {visible})", has_no_parent(catalog, link)));
        }
    }
    if needs_a_parent && keys.len() > 1 {
        let orphaned: Vec<String> = keys.iter().map(|link| has_no_parent(catalog, link)).collect();
        tests.push(format!("NOT ({})", orphaned.join(" AND ")));
    }
    Ok(tests.join(" AND "))
}

/// `filters` must hold every parent's.
pub(super) fn with_parents(
    catalog: &Catalog,
    table: TableId,
    own: Option<Filter>,
    keys: &[ParentKey],
    filters: &HashMap<TableId, Filter>,
) -> Filter {
    let keys = keys_to_follow(catalog, own.as_ref(), keys, filters);
    let mut condition = condition(catalog, own.as_ref(), &keys, filters);
    if !keys.is_empty() && condition.as_ref().is_ok_and(|text| text.len() > MAX_CONDITION_BYTES) {
        let name = &catalog.table(table).name;
        condition =
            Err(sentence!("{} inherits row filters along too many keys; give it a row filter of its own", name));
    }
    let mut filter = Filter { condition, attributes: BTreeSet::new(), roots: BTreeSet::new() };
    for part in own.iter().chain(keys.iter().map(|link| &filters[&link.key.parent])) {
        filter.attributes.extend(part.attributes.iter().cloned());
        filter.roots.extend(&part.roots);
    }
    filter
}
