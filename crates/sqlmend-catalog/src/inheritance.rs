//! Which tables inherit row filters, and along which keys.

use std::collections::{BTreeMap, BTreeSet};

use crate::{ForeignKey, TableId};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParentKey {
    pub child: TableId,
    pub key: ForeignKey,
    /// If not, only the columns' names suggest it.
    pub is_declared: bool,
}

/// Each filtered table with the keys that it inherits along. Parents come first.
pub(crate) fn in_order(with_own_filter: &BTreeSet<TableId>, keys: &[ParentKey]) -> Vec<(TableId, Vec<ParentKey>)> {
    let mut waiting = keys_to_filtered_tables(with_own_filter, keys);
    let mut settled = BTreeSet::new();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let mut ready = Vec::new();
        for (&table, keys) in &waiting {
            if keys.iter().all(|link| settled.contains(&link.key.parent)) {
                ready.push(table);
            }
        }
        if ready.is_empty() {
            ready.push(where_to_cut_a_cycle(&waiting, &settled, with_own_filter));
        }
        for table in ready {
            let mut keys = waiting.remove(&table).unwrap_or_default();
            keys.retain(|link| settled.contains(&link.key.parent));
            ordered.push((table, keys));
            settled.insert(table);
        }
    }
    ordered
}

type KeysByChild = BTreeMap<TableId, Vec<ParentKey>>;

fn keys_to_filtered_tables(with_own_filter: &BTreeSet<TableId>, keys: &[ParentKey]) -> KeysByChild {
    let mut keys_by_parent: BTreeMap<TableId, Vec<&ParentKey>> = BTreeMap::new();
    for link in keys.iter().filter(|link| link.child != link.key.parent) {
        keys_by_parent.entry(link.key.parent).or_default().push(link);
    }
    let mut found: KeysByChild = with_own_filter.iter().map(|&table| (table, Vec::new())).collect();
    let mut unvisited = Vec::from_iter(with_own_filter.iter().copied());
    while let Some(parent) = unvisited.pop() {
        for &link in keys_by_parent.get(&parent).into_iter().flatten() {
            if !found.contains_key(&link.child) {
                unvisited.push(link.child);
            }
            found.entry(link.child).or_default().push(link.clone());
        }
    }
    found
}

/// A table that stays filtered without its keys to the tables that are still waiting.
fn where_to_cut_a_cycle(
    waiting: &KeysByChild,
    settled: &BTreeSet<TableId>,
    with_own_filter: &BTreeSet<TableId>,
) -> TableId {
    let mut candidates = Vec::new();
    for (&table, keys) in waiting {
        if with_own_filter.contains(&table) || keys.iter().any(|link| settled.contains(&link.key.parent)) {
            candidates.push(table);
        }
    }
    candidates.sort_by_key(|table| !with_own_filter.contains(table));
    let on_a_cycle = candidates.iter().find(|&&table| reaches_itself(waiting, table));
    // Every waiting table was reached from an own filter, so there is a candidate.
    *on_a_cycle.unwrap_or(&candidates[0])
}

fn reaches_itself(waiting: &KeysByChild, start: TableId) -> bool {
    let mut seen = BTreeSet::new();
    let mut unvisited = vec![start];
    while let Some(table) = unvisited.pop() {
        for link in waiting.get(&table).into_iter().flatten() {
            if seen.insert(link.key.parent) {
                unvisited.push(link.key.parent);
            }
        }
    }
    seen.contains(&start)
}
