//! The parts of a query that would come to mean something else if a filter took rows from beneath them.

use std::collections::BTreeSet;

use sqlmend_catalog::ColumnId;

use super::RowCondition;
use crate::ids::{SelectId, Slot};
use crate::node::{Node, Op};
use crate::syntax::Tokens;
use crate::tree::{Clause, Origin, Tree};
use crate::{Admitted, Guard, dates};

/// Aggregates that choose a row, such as the first, and do not add rows up.
const CHOOSE_A_ROW: [&str; 6] = ["min", "max", "min_by", "max_by", "array_agg", "any_value"];

struct Hazards<'a> {
    guard: &'a Guard,
    tree: &'a Tree,
    filter: &'a RowCondition<'a>,
    is_date_filter: bool,
}

fn is_test(node: &Node) -> bool {
    matches!(node.op, Op::Compare(_) | Op::Between { .. } | Op::InList { .. } | Op::InQuery { .. } | Op::Like { .. })
}

impl Hazards<'_> {
    fn is_dated(&self, node: &Node) -> bool {
        let is_dated = |column: &ColumnId| dates::may_hold_dates(self.guard.catalog().column(*column));
        node.walk().any(|part| part.reference().is_some() && self.tree.lineage(part).iter().any(is_dated))
    }

    /// Whether a condition holds dates of its own. One that compares two dates of one row does not.
    fn bounds_dates(&self, test: &Node) -> bool {
        let dated = test.walk().filter(|part| part.reference().is_some() && self.is_dated(part));
        let slots: BTreeSet<Option<Slot>> = dated.map(Node::slot).collect();
        let sources: BTreeSet<_> = slots.iter().flatten().map(|slot| slot.source).collect();
        let is_within_row = slots.len() > 1 && sources.len() == 1;
        let joins_totals =
            test.equated_slots().is_some() && sources.iter().all(|&source| self.tree.query_behind(source).is_some());
        !slots.is_empty() && !is_within_row && !joins_totals
    }

    /// A second condition on the filter's column just narrows a plain query. It would turn a share into all or nothing.
    fn singles_out_a_value(&self, select: SelectId, test: &Node) -> bool {
        let is_on_column = test.walk().any(|part| self.tree.base(part) == Some(self.filter.column));
        let is_plain_condition = self.tree.main() == Some(select)
            && self.tree.conditions(select).any(|(_, condition)| condition.span.contains(test.span));
        is_on_column && test.equated_slots().is_none() && !is_plain_condition
    }

    /// Whether the filter keeps or drops each group whole, as a customer's region does with that customer's orders.
    fn keeps_groups_whole(&self, select: SelectId) -> bool {
        let catalog = self.guard.catalog();
        let reaches = |column: ColumnId| (self.filter.on_table)(column.table, "t").is_some();
        let mut keys = self.tree.select(select).group_by.iter().filter_map(|key| self.tree.base(key));
        keys.any(|key| {
            key == self.filter.column
                || (catalog.table(key.table).is_unique_on(&[key.position]) && reaches(key))
                || self.guard.links().parents(key).any(|(parent, _)| reaches(parent))
        })
    }

    /// Whether a condition sorts groups by a total of their rows, as "customers with two orders or more" does.
    fn sorts_by_total(&self, select: SelectId, clause: Clause, test: &Node) -> bool {
        if clause == Clause::Having && self.tree.main() != Some(select) {
            return !self.keeps_groups_whole(select);
        }
        test.slots().any(|slot| {
            let behind = self.tree.query_behind(slot.source).and_then(|query| self.tree.only_select(query));
            behind.is_some_and(|inner| {
                let item = self.tree.select(inner).items.get(slot.position);
                item.is_some_and(|item| item.node.has_aggregate()) && !self.keeps_groups_whole(inner)
            })
        })
    }

    fn reads_totals(&self, select: SelectId) -> bool {
        let is_total = |source| {
            let behind = self.tree.query_behind(source).and_then(|query| self.tree.only_select(query));
            behind.is_some_and(|inner| self.tree.is_aggregated(inner))
        };
        self.tree.is_aggregated(select) || self.tree.select(select).sources.iter().copied().all(is_total)
    }

    fn is_hazard(&self, select: SelectId, clause: Clause, node: &Node) -> bool {
        if is_test(node) {
            if self.sorts_by_total(select, clause, node) {
                return true;
            }
            return if self.is_date_filter { self.bounds_dates(node) } else { self.singles_out_a_value(select, node) };
        }
        let Some(call) = node.call() else { return false };
        if call.windowed {
            // A named window's columns are not among the call's children.
            let is_over_time =
                self.is_dated(node) || self.tree.select(select).others.iter().any(|part| self.is_dated(part));
            return (self.is_date_filter && is_over_time) || !self.reads_totals(select);
        }
        if !call.aggregate || !node.calls(&CHOOSE_A_ROW) {
            return false;
        }
        let is_shown = self.tree.main() == Some(select) && clause != Clause::Having;
        if self.is_date_filter && self.is_dated(node) {
            return true;
        }
        !is_shown && !self.keeps_groups_whole(select)
    }

    /// Whether the groups of the filter's own column are set against each other, as in a share or a rank. The one
    /// group that the filter leaves would be all of the total, and first.
    fn compares_filtered_groups(&self) -> bool {
        let filtered = self.filter.column;
        let table = self.guard.catalog().table(filtered.table);
        let names_the_group = |key: &Node| match self.tree.base(key) {
            Some(column) if column.table == filtered.table => {
                column == filtered || table.is_unique_on(&[filtered.position])
            }
            _ => self.tree.lineage(key).contains(&filtered),
        };
        let is_grouped = self.tree.all_selects().any(|(_, select)| select.group_by.iter().any(names_the_group));
        let has_grand_total =
            self.tree.all_selects().any(|(id, select)| self.tree.is_aggregated(id) && select.group_by.is_empty());
        let looks_across_groups = self.tree.nodes().any(|node| {
            node.call().is_some_and(|call| call.windowed)
                && !node.walk().any(|part| self.tree.base(part) == Some(filtered))
        });
        is_grouped && (has_grand_total || looks_across_groups)
    }

    /// A list of dates that the query makes itself would show 0 for those that the filter leaves out.
    fn makes_own_rows(&self) -> bool {
        self.tree.all_sources().any(|(id, source)| {
            let behind = self.tree.query_behind(id).map(|query| &self.tree.queries[query.0]);
            let is_constant = |&arm: &SelectId| {
                let select = self.tree.select(arm);
                select.sources.is_empty() && self.tree.nodes_of(arm).all(|(_, node)| node.subquery().is_none())
            };
            source.origin == Origin::Function
                || behind.is_some_and(|query| query.arms.is_empty() || query.arms.iter().any(is_constant))
        })
    }
}

pub(super) fn would_change_meaning(guard: &Guard, query: &Admitted, filter: &RowCondition) -> bool {
    let tree = &query.tree;
    let is_date_filter = guard.catalog().column(filter.column).ty.is_dated();
    let hazards = Hazards { guard, tree, filter, is_date_filter };
    let tokens = Tokens::new(query.sql(), guard.dialect());
    let compares_sets_or_picks = (0..tokens.len())
        .any(|at| tokens.is_any(at, "except intersect") || (tokens.is(at, "distinct") && tokens.is(at + 1, "on")));
    let limits_inside = tree.queries.iter().skip(1).any(|inner| inner.limited)
        || tree.selects.iter().any(|select| select.spans.qualify.is_some());
    compares_sets_or_picks
        || limits_inside
        || (is_date_filter && hazards.makes_own_rows())
        || (!is_date_filter && hazards.compares_filtered_groups())
        || tree.placed_nodes().any(|(select, clause, node)| hazards.is_hazard(select, clause, node))
}
