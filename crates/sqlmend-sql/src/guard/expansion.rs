//! Refuses a query that is short, but that an engine would make huge by writing out its subqueries where they are used.

use std::collections::HashMap;

use sqlmend_catalog::Dialect;

use super::refusal;
use crate::ids::{QueryId, SelectId, Slot};
use crate::node::{Binding, Node, Op};
use crate::syntax::Tokens;
use crate::tree::{Origin, Tree};
use crate::{Span, Violation};

/// An engine needs a few hundred bytes for each.
const MAX_TERMS: u64 = 200_000;
/// What planning one more table or subquery costs, in terms.
const TERMS_OF_A_SOURCE: u64 = 10;
const STACK_RESERVE: usize = 64 * 1024;
const STACK_GROWTH: usize = 1024 * 1024;

struct Sizes<'a> {
    tree: &'a Tree,
    tokens: &'a Tokens<'a>,
    dialect: Dialect,
    of_outputs: HashMap<(QueryId, usize), u64>,
    of_items: HashMap<(SelectId, usize), u64>,
    of_queries: HashMap<QueryId, u64>,
}

pub(super) fn check(tree: &Tree, tokens: &Tokens, dialect: Dialect) -> Result<(), Box<Violation>> {
    let mut sizes = Sizes {
        tree,
        tokens,
        dialect,
        of_outputs: HashMap::new(),
        of_items: HashMap::new(),
        of_queries: HashMap::new(),
    };
    let mut added = 0_u64;
    for node in tree.nodes() {
        added = added.saturating_add(sizes.of_term(node) - 1);
    }
    if !dialect.facts().computes_shared_ctes_once {
        added = added.saturating_add(sizes.of_query(QueryId(0)));
    }
    if added <= MAX_TERMS {
        return Ok(());
    }
    let message = crate::sentence!(
        "the database would write out each subquery wherever it is used, which makes this query more than {} \
         terms long; use each computed column and WITH query fewer times, or take fewer steps",
        MAX_TERMS
    );
    Err(refusal(crate::RuleId::SIZE_LIMIT, message, Span::default()).into())
}

impl Sizes<'_> {
    fn of_expression(&mut self, expression: &Node) -> u64 {
        let mut size = 0_u64;
        for node in expression.walk() {
            size = size.saturating_add(self.of_term(node));
        }
        size
    }

    /// One, unless it names an expression that the engine copies here.
    fn of_term(&mut self, node: &Node) -> u64 {
        match node.reference().map(|reference| &reference.binding) {
            Some(Binding::Slot(slot)) => self.of_column(*slot),
            Some(Binding::Item(select, index)) => self.of_item(*select, *index),
            _ => 1,
        }
    }

    fn of_column(&mut self, slot: Slot) -> u64 {
        let Some(query) = self.tree.query_behind(slot.source) else { return 1 };
        if let Some(&size) = self.of_outputs.get(&(query, slot.position)) {
            return size;
        }
        // A recursive query meets this entry, and stops.
        self.of_outputs.insert((query, slot.position), 1);
        if self.is_materialized(slot) {
            return 1;
        }
        let mut size = 1;
        for &select in &self.tree.queries[query.0].arms {
            let of_arm = stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, || self.of_output(select, slot.position));
            size = size.max(of_arm);
        }
        self.of_outputs.insert((query, slot.position), size);
        size
    }

    fn is_materialized(&self, slot: Slot) -> bool {
        let Origin::Cte(index) = self.tree.source(slot.source).origin else { return false };
        let name = self.tokens.at(self.tree.ctes[index].name.span.start);
        let keyword = self.tokens.level(name).find(|&at| self.tokens.is(at, "as"));
        keyword.is_some_and(|at| self.tokens.is(at + 1, "materialized"))
    }

    fn of_output(&mut self, id: SelectId, position: usize) -> u64 {
        let select = self.tree.select(id);
        if select.limited && !self.dialect.facts().flattens_limited_subqueries {
            return 1;
        }
        let mut first_position = 0;
        for (index, item) in select.items.iter().enumerate() {
            let Op::Star(name, sources) = &item.node.op else {
                if first_position == position {
                    return self.of_item(id, index);
                }
                first_position += 1;
                continue;
            };
            let changes = item.star_changes.clone().unwrap_or_default();
            for &source in sources {
                for (field_position, field) in self.tree.source(source).fields.iter().enumerate() {
                    let slot = Slot { source, position: field_position };
                    if (field.merged && name.is_none()) || changes.excluded.contains(&slot) {
                        continue;
                    }
                    if first_position == position {
                        let is_replaced = changes.replaced.iter().any(|slots| slots.contains(&slot));
                        return if is_replaced { self.of_item(id, index) } else { self.of_column(slot) };
                    }
                    first_position += 1;
                }
            }
        }
        1
    }

    fn of_item(&mut self, select: SelectId, index: usize) -> u64 {
        if let Some(&size) = self.of_items.get(&(select, index)) {
            return size;
        }
        self.of_items.insert((select, index), 1);
        let node = &self.tree.select(select).items[index].node;
        let is_computed_once =
            node.walk().any(|part| part.is_aggregate() || part.call().is_some_and(|call| call.windowed));
        let size = if is_computed_once { 1 } else { self.of_expression(node) };
        self.of_items.insert((select, index), size);
        size
    }

    /// The sources that it holds once every WITH query is written out.
    fn of_query(&mut self, query: QueryId) -> u64 {
        if let Some(&size) = self.of_queries.get(&query) {
            return size;
        }
        self.of_queries.insert(query, 0);
        let tree = self.tree;
        let mut size = 0_u64;
        for &select in &tree.queries[query.0].arms {
            let sources = &tree.select(select).sources;
            size = size.saturating_add(sources.len() as u64 * TERMS_OF_A_SOURCE);
            let in_from = sources.iter().filter_map(|&source| tree.query_behind(source));
            let in_expressions = tree.nodes_of(select).filter_map(|(_, node)| node.subquery());
            for inner in in_from.chain(in_expressions) {
                let of_inner = stacker::maybe_grow(STACK_RESERVE, STACK_GROWTH, || self.of_query(inner));
                size = size.saturating_add(of_inner);
            }
        }
        self.of_queries.insert(query, size);
        size
    }
}
