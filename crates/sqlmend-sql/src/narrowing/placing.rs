//! Where a filter's conditions must go, so that every number of a query is computed from filtered rows.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use sqlmend_catalog::TableId;

use super::RowCondition;
use crate::ids::{QueryId, SelectId, Slot, SourceId};
use crate::node::{Node, Op};
use crate::tree::{Clause, JoinKind, Tree};
use crate::{Admitted, Guard};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// In WHERE it would drop the rows that an outer join keeps.
    On(SourceId),
    Where(SelectId),
}

/// How far the filter covers a part of the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cover {
    /// It reads no table.
    Constant,
    Filtered,
    /// The filter cannot reach it, and it only looks rows up.
    Lookup,
}

struct Placing<'a> {
    guard: &'a Guard,
    sql: &'a str,
    tree: &'a Tree,
    filter: &'a RowCondition<'a>,
    conditions: BTreeMap<Place, String>,
    /// `None` while a query is being placed, and if it cannot be.
    covers: HashMap<QueryId, Option<Cover>>,
}

/// One entry of a FROM clause.
struct Entry {
    source: SourceId,
    is_optional: bool,
    /// For a stored table that the filter reaches.
    condition: Option<String>,
    is_filtered_inside: bool,
}

impl Placing<'_> {
    fn reaches(&self, table: TableId) -> bool {
        (self.filter.on_table)(table, "t").is_some()
    }

    fn subqueries(&self, select: SelectId) -> impl Iterator<Item = (Clause, &Node, QueryId)> {
        self.tree.nodes_of(select).filter_map(|(clause, node)| Some((clause, node, node.subquery()?)))
    }

    /// A query and all that it reads from.
    fn beneath(&self, query: QueryId) -> BTreeSet<QueryId> {
        let mut found = BTreeSet::new();
        let mut pending = vec![query];
        while let Some(query) = pending.pop() {
            if !found.insert(query) {
                continue;
            }
            for &arm in &self.tree.queries[query.0].arms {
                let sources = self.tree.select(arm).sources.iter();
                pending.extend(sources.filter_map(|&source| self.tree.query_behind(source)));
                pending.extend(self.subqueries(arm).map(|(_, _, inner)| inner));
            }
        }
        found
    }

    fn selects_beneath(&self, query: QueryId) -> Vec<SelectId> {
        self.beneath(query).into_iter().flat_map(|inner| self.tree.queries[inner.0].arms.clone()).collect()
    }

    fn totals_reached_rows(&self, query: QueryId) -> bool {
        let selects = self.selects_beneath(query);
        selects.iter().any(|&select| self.tree.is_aggregated(select))
            && selects.iter().flat_map(|&select| self.tree.tables_read_by(select)).any(|table| self.reaches(table))
    }

    fn query(&mut self, query: QueryId) -> Option<Cover> {
        if let Some(known) = self.covers.get(&query) {
            return *known;
        }
        self.covers.insert(query, None);
        let mut whole = Cover::Constant;
        for &arm in &self.tree.queries[query.0].arms {
            match (whole, self.select(arm)?) {
                (_, Cover::Constant) => {}
                (Cover::Constant, cover) => whole = cover,
                (earlier, cover) if earlier == cover => {}
                _ => return None,
            }
        }
        self.covers.insert(query, Some(whole));
        Some(whole)
    }

    fn entries(&mut self, select: SelectId) -> Option<Vec<Entry>> {
        let tree = self.tree;
        let mut entries = Vec::new();
        let mut reached_tables = Vec::new();
        for &id in &tree.select(select).sources {
            let source = tree.source(id);
            let mut entry = Entry {
                source: id,
                is_optional: source.join.kind == JoinKind::Left,
                condition: None,
                is_filtered_inside: false,
            };
            if let Some(table) = source.table() {
                entry.condition = (self.filter.on_table)(table, source.handle()?.span.of(self.sql));
                reached_tables.extend(entry.condition.as_ref().map(|_| table));
                if matches!(source.join.kind, JoinKind::Right | JoinKind::Full) || source.join.nested {
                    return None;
                }
            } else if let Some(query) = tree.query_behind(id) {
                entry.is_filtered_inside = self.query(query)? == Cover::Filtered;
                let selects = self.selects_beneath(query);
                if selects.iter().all(|&inner| !tree.is_aggregated(inner)) {
                    let tables: BTreeSet<TableId> =
                        selects.iter().flat_map(|&inner| tree.tables_read_by(inner)).collect();
                    reached_tables.extend(tables.into_iter().filter(|&table| self.reaches(table)));
                }
            }
            entries.push(entry);
        }
        // Of a table that is joined to itself, the filter may be meant for either side.
        let distinct: BTreeSet<&TableId> = reached_tables.iter().collect();
        let keeps_right_side =
            entries.iter().any(|entry| matches!(tree.source(entry.source).join.kind, JoinKind::Right | JoinKind::Full));
        if distinct.len() < reached_tables.len()
            || (keeps_right_side && entries.iter().any(|entry| !entry.is_filtered_inside))
        {
            return None;
        }
        Some(entries)
    }

    /// Whether a column of an unfiltered table only names the rows, as opposed to being a number among the results.
    fn is_label(&self, slot: Slot) -> bool {
        let field = self.tree.field(slot);
        let is_key = field.base.is_some_and(|column| {
            self.guard.catalog().table(column.table).is_unique_on(&[column.position])
                || self.guard.links().parents(column).next().is_some()
        });
        is_key || !field.ty.is_number()
    }

    /// Whether a SELECT that keeps all rows of its first tables takes its numbers from the filtered sources alone.
    fn only_lists_the_rest(&self, select: SelectId, filtered: &[SourceId]) -> bool {
        let is_filtered = |slot: Slot| filtered.contains(&slot.source);
        for (clause, node) in self.tree.nodes_of(select) {
            let is_sound = match &node.op {
                Op::Star(..) => false,
                Op::Call(call) if call.aggregate => node.slots().next().is_some() && node.slots().all(is_filtered),
                Op::Column(_) => match (clause, node.slot()) {
                    (Clause::Where, Some(slot)) => !is_filtered(slot),
                    (Clause::Items, Some(slot)) => is_filtered(slot) || self.is_label(slot),
                    _ => true,
                },
                _ => true,
            };
            if !is_sound {
                return false;
            }
        }
        // Beneath another query, the rows that have lost their matches would be counted.
        self.tree.main() == Some(select)
    }

    /// Whether the SELECT shows a subquery's total, which is then filtered. `None` if one cannot be.
    fn place_in_subqueries(&mut self, select: SelectId) -> Option<bool> {
        let mut shows_filtered_total = false;
        let subqueries: Vec<(bool, QueryId)> = self
            .subqueries(select)
            .map(|(clause, node, query)| (clause == Clause::Items && matches!(node.op, Op::Subquery(_)), query))
            .collect();
        for (is_shown, query) in subqueries {
            let selects = self.selects_beneath(query);
            let is_total = selects.iter().any(|&inner| self.tree.is_aggregated(inner));
            if is_shown && !is_total && self.tree.select(select).sources.is_empty() {
                return None;
            } else if is_shown && is_total {
                shows_filtered_total |= self.query(query)? == Cover::Filtered;
            } else if self.totals_reached_rows(query) {
                // A threshold, such as an average, may be meant of all rows or of the filtered ones.
                return None;
            }
        }
        Some(shows_filtered_total)
    }

    fn select(&mut self, select: SelectId) -> Option<Cover> {
        let tree = self.tree;
        let entries = self.entries(select)?;
        let shows_filtered_total = self.place_in_subqueries(select)?;
        let own_table = Some(self.filter.column.table);
        let required = entries.iter().filter(|entry| !entry.is_optional);
        let reached = required.filter_map(|entry| Some((entry.source, entry.condition.as_ref()?)));
        let nearest =
            reached.min_by_key(|(source, condition)| (tree.source(*source).table() != own_table, condition.len()));
        if let Some((_, condition)) = nearest {
            self.conditions.insert(Place::Where(select), condition.clone());
            return Some(Cover::Filtered);
        }
        if let Some(anchor) = entries.iter().find(|entry| !entry.is_optional && entry.is_filtered_inside) {
            // A total beside a number that the filter does not reach, such as a target, would be half filtered.
            let is_total = tree.query_behind(anchor.source).is_some_and(|query| self.totals_reached_rows(query));
            let is_unfiltered =
                |slot: &Slot| entries.iter().any(|entry| entry.source == slot.source && !entry.is_filtered_inside);
            let shown = tree.select(select).items.iter().flat_map(|item| item.node.slots());
            let shows_other_numbers = shown.filter(is_unfiltered).any(|slot| !self.is_label(slot));
            return if is_total && shows_other_numbers { None } else { Some(Cover::Filtered) };
        }
        let mut filtered = Vec::new();
        for entry in &entries {
            if let Some(condition) = &entry.condition {
                tree.source(entry.source).join.on.as_ref()?;
                self.conditions.insert(Place::On(entry.source), condition.clone());
            }
            if entry.condition.is_some() || entry.is_filtered_inside {
                filtered.push(entry.source);
            }
        }
        if entries.is_empty() {
            return Some(if shows_filtered_total { Cover::Filtered } else { Cover::Constant });
        }
        if shows_filtered_total || !filtered.is_empty() {
            return self.only_lists_the_rest(select, &filtered).then_some(Cover::Filtered);
        }
        if tree.is_aggregated(select) { None } else { Some(Cover::Lookup) }
    }

    /// Whether a CTE that has been filtered also serves a condition, such as "has ever ordered".
    fn filters_a_condition(&self) -> bool {
        self.tree.all_selects().any(|(select, _)| {
            let untouched = self.subqueries(select).filter(|(_, _, query)| !self.covers.contains_key(query));
            let mut read = untouched.flat_map(|(_, _, query)| self.beneath(query));
            read.any(|query| self.covers.get(&query) == Some(&Some(Cover::Filtered)))
        })
    }
}

/// `None` unless the filter covers all of the query.
pub(super) fn places(guard: &Guard, query: &Admitted, filter: &RowCondition) -> Option<BTreeMap<Place, String>> {
    let mut placing = Placing {
        guard,
        sql: query.sql(),
        tree: &query.tree,
        filter,
        conditions: BTreeMap::new(),
        covers: HashMap::new(),
    };
    let is_covered = placing.query(QueryId(0))? == Cover::Filtered;
    (is_covered && !placing.filters_a_condition()).then_some(placing.conditions)
}
