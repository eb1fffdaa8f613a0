//! Places where a query matches one stored column with another: joins, and comparisons with a subquery.

use sqlmend_catalog::ColumnId;
use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::routes::Route;
use sqlmend_sql::sentence;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy};

use super::joining::Joins;

pub(crate) struct Pairing<'a> {
    pub select: SelectId,
    pub node: &'a Node,
    pub sides: [&'a Node; 2],
    pub slots: [Slot; 2],
    pub columns: [ColumnId; 2],
    /// The subquery whose only item is the second side.
    pub subquery: Option<SelectId>,
}

impl<'a> Joins<'_, 'a> {
    /// The value and the subquery of `x IN (…)` or `x = (…)`, with the subquery's only item.
    pub fn subquery_match(self, node: &'a Node) -> Option<(&'a Node, SelectId, &'a Node)> {
        let (value, query) = match (&node.op, &node.children[..]) {
            (Op::InQuery { query, .. }, [value]) => (value, *query),
            (Op::Compare(Comparison::Equal | Comparison::NotEqual), [value, Node { op: Op::Subquery(query), .. }]) => {
                (value, *query)
            }
            _ => return None,
        };
        let inner = self.inspection.tree.only_select(query)?;
        let [item] = &self.inspection.tree.select(inner).items[..] else { return None };
        Some((value, inner, &item.node))
    }

    pub fn pairings(self) -> Vec<Pairing<'a>> {
        let conditions =
            self.inspection.nodes.iter().filter(|(_, clause, _)| matches!(clause, Clause::On | Clause::Where));
        let pairing = |&(select, _, node): &(SelectId, Clause, &'a Node)| {
            let (sides, subquery) = match (self.subquery_match(node), &node.op, &node.children[..]) {
                (Some((value, inner, item)), ..) => ([value, item], Some(inner)),
                (None, Op::Compare(Comparison::Equal), [left, right]) => ([left, right], None),
                _ => return None,
            };
            let slots = [sides[0].slot()?, sides[1].slot()?];
            let columns = [self.inspection.tree.field(slots[0]).base?, self.inspection.tree.field(slots[1]).base?];
            (slots[0].source != slots[1].source && columns[0] != columns[1]).then_some(Pairing {
                select,
                node,
                sides,
                slots,
                columns,
                subquery,
            })
        };
        conditions.filter_map(pairing).collect()
    }

    /// Matches a value with a subquery through the keys that link their tables.
    pub fn rematch(self, value: &Node, outer: Slot, item: &Node, inner: SelectId) -> Option<Remedy> {
        let from = self.inspection.tree.source(outer.source).table()?;
        let inner_id = inner;
        let inner = self.inspection.tree.select(inner);
        let target = |table| self.source_of(&inner.sources, table);
        let routes = self.routes(&[from], &|table| target(table).is_some());
        let Route { steps } = routes.first()?;
        let pairs: Vec<(ColumnId, ColumnId)> = steps.iter().map(|step| step.only_pair()).collect::<Option<_>>()?;
        let first = pairs.first()?.0;
        let last = pairs.last()?.1;
        let own = self.inspection.spelt(Slot { source: outer.source, position: first.position });
        let theirs = self.inspection.spelt(Slot { source: target(last.table)?, position: last.position });
        let mut edits = vec![Edit::replace(value.span, own)];
        // The subquery often groups or counts by the same name.
        let follows = |(clause, node): &(Clause, &Node)| {
            node.span == item.span
                || (!matches!(clause, Clause::On | Clause::Where)
                    && self.inspection.text(node).eq_ignore_ascii_case(self.inspection.text(item)))
        };
        edits.extend(
            self.inspection.tree.nodes_of(inner_id).filter(follows).map(|(_, node)| Edit::replace(node.span, &theirs)),
        );
        // Each table between the two becomes one more level of IN.
        for bridge in pairs.windows(2) {
            let enters = bridge[0].1;
            let leaves = bridge[1].0;
            let enters_sql = self.inspection.data().column_sql(enters);
            let table = self.inspection.catalog.sql_name(enters.table);
            edits.push(Edit::insert(
                inner.spans.whole.start,
                format!("SELECT {enters_sql} FROM {table} WHERE {} IN (", self.inspection.data().column_sql(leaves)),
            ));
            edits.push(Edit::insert(inner.spans.whole.end, ")"));
        }
        Some(self.along(&routes, sentence!("match"), edits))
    }

    /// Replaces a pairing by the keys that link its two tables.
    pub fn repair(self, pairing: &Pairing) -> Option<Remedy> {
        match pairing.subquery {
            Some(inner) => self.rematch(pairing.sides[0], pairing.slots[0], pairing.sides[1], inner),
            None => self.rejoin(pairing.select, pairing.node, pairing.slots.map(|slot| slot.source)),
        }
    }
}
