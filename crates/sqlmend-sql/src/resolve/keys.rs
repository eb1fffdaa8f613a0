//! The keys of GROUP BY and ORDER BY.

use sqlmend_catalog::Type;
use sqlparser::ast::{self, GroupByExpr, OrderByKind, OrderBySort};

use super::items::stands_for_many;
use super::{Resolved, Resolver};
use crate::Span;
use crate::ids::SelectId;
use crate::node::{Binding, Node, Op, Reference};
use crate::tree::{Clause, Item, Ordering};

fn ordering(node: Node, options: &ast::OrderByOptions) -> Ordering {
    Ordering { node, descending: matches!(options.sort, Some(OrderBySort::Desc)), nulls_first: options.nulls_first }
}

impl Resolver<'_> {
    pub(super) fn grouping(&mut self, select: SelectId, group_by: &GroupByExpr) -> Resolved<Vec<Node>> {
        if let GroupByExpr::Expressions(keys, _) = group_by {
            return keys.iter().map(|key| self.key(select, key, Clause::GroupBy)).collect();
        }
        let entry = self.tree.select(select);
        let mut is_total = Vec::new();
        let mut keys = Vec::new();
        for (index, item) in entry.items.iter().enumerate() {
            let names_total = |node: &Node| match node.reference().map(|reference| &reference.binding) {
                Some(Binding::Item(owner, earlier)) => *owner == select && is_total.get(*earlier) == Some(&true),
                _ => false,
            };
            let has_total = item.node.has_aggregate() || item.node.walk().any(names_total);
            let varies = stands_for_many(item)
                || item.node.walk().any(|node| node.reference().is_some() || node.subquery().is_some());
            is_total.push(has_total);
            if varies && !has_total {
                keys.push(self.key_for_item(select, index, entry.spans.group_by.unwrap_or_default()));
            }
        }
        Ok(keys)
    }

    pub(super) fn orderings(&mut self, select: SelectId, order_by: Option<&OrderByKind>) -> Resolved<Vec<Ordering>> {
        let mut orderings = Vec::new();
        match order_by {
            Some(OrderByKind::Expressions(keys)) => {
                for key in keys {
                    orderings.push(ordering(self.key(select, &key.expr, Clause::OrderBy)?, &key.options));
                }
            }
            Some(OrderByKind::All(options)) => {
                let entry = self.tree.select(select);
                // The third word of ORDER BY ALL.
                let span = self.tokens.span(self.tokens.at(entry.spans.core.end) + 2);
                for index in 0..entry.items.len() {
                    orderings.push(ordering(self.key_for_item(select, index, span), options));
                }
            }
            None => {}
        }
        Ok(orderings)
    }

    /// In `SELECT UPPER(a) AS a … GROUP BY 1 HAVING a = 'X'`, the last `a` is the item.
    pub(super) fn prefer_aliases(&self, select: SelectId, keys: &[Node], node: &mut Node) {
        if node.is_aggregate() {
            return;
        }
        let slot = node.slot();
        let is_grouped_by = slot.is_some() && keys.iter().any(|key| self.tree.unaliased(key).slot() == slot);
        if let Op::Column(reference) = &mut node.op
            && reference.qualifier.is_empty()
            && !is_grouped_by
            && let Some(index) = self.aliased_item(select, &self.fold(&reference.name))
        {
            reference.binding = Binding::Item(select, index);
            node.ty = self.tree.select(select).items[index].node.ty;
        }
        node.children.iter_mut().for_each(|child| self.prefer_aliases(select, keys, child));
    }

    /// One of the keys that ALL stands for.
    fn key_for_item(&self, select: SelectId, index: usize, span: Span) -> Node {
        let item = &self.tree.select(select).items[index];
        if stands_for_many(item) {
            return Node { op: Op::Other, children: Vec::new(), span, ty: Type::Unknown };
        }
        Node { op: Op::Position(select, index), children: Vec::new(), span, ty: item.node.ty }
    }

    /// A whole key of GROUP BY or ORDER BY, where a number or a bare name can mean a select item.
    pub(super) fn key(&mut self, select: SelectId, expr: &ast::Expr, clause: Clause) -> Resolved<Node> {
        let mut node = self.expression(expr)?;
        let items = &self.tree.select(select).items;
        let item = match &node.op {
            Op::Number(digits) => digits.parse::<usize>().ok().and_then(|number| number.checked_sub(1)),
            Op::Column(Reference { qualifier, name, binding }) if qualifier.is_empty() => {
                let own_column =
                    matches!(binding, Binding::Slot(slot) if self.tree.source(slot.source).select == select);
                let by_alias = self.aliased_item(select, &self.fold(name));
                // A column that the select list shows under this name settles an otherwise ambiguous key.
                let shown = || {
                    let named = |item: &Item| {
                        self.implicit_name(&item.node).is_some_and(|shown| self.same_column(&shown, &self.fold(name)))
                    };
                    if self.catalog.dialect.facts().orders_by_output_names {
                        items.iter().position(|item| item.alias.is_none() && named(item))
                    } else {
                        None
                    }
                };
                match (clause, own_column) {
                    (Clause::GroupBy, true) => None,
                    // PostgreSQL looks among the tables' columns first, and stops if that is ambiguous.
                    (Clause::GroupBy, _)
                        if matches!(binding, Binding::Ambiguous(_))
                            && !self.catalog.dialect.facts().sees_aliases_in_expressions =>
                    {
                        None
                    }
                    (_, true) => by_alias,
                    (_, false) => by_alias.or_else(shown),
                }
            }
            _ => None,
        };
        let after_star = |index: usize| items.iter().take(index + 1).any(stands_for_many);
        if let Some(index) = item.filter(|&index| index < items.len()) {
            node.ty = items[index].node.ty;
            match &mut node.op {
                Op::Column(reference) => reference.binding = Binding::Item(select, index),
                op if after_star(index) => *op = Op::Other,
                op => *op = Op::Position(select, index),
            }
        }
        Ok(node)
    }
}
