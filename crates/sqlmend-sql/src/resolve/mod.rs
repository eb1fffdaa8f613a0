//! Turns a parse tree into a [`Tree`], binding every name by the engine's own rules.

mod clauses;
mod expression;
mod from;
mod items;
mod keys;
mod lambdas;
mod names;
mod spans;
mod types;

use crate::Sentence;
use crate::sentence;
use std::ops::ControlFlow;

use sqlmend_catalog::Catalog;
use sqlparser::ast::{self, GroupByExpr, LimitClause, OrderByKind, SetExpr, SetQuantifier, Visit, Visitor};

use crate::ids::{QueryId, SelectId};
use crate::node::{Binding, Node, Op, Reference};
use crate::syntax::{Tokens, Unreadable};
use crate::tree::{Clause, Cte, Field, Query, Select, Tree};

type Resolved<T> = Result<T, Unreadable>;

/// One SELECT whose sources a name may belong to.
#[derive(Clone, Copy)]
struct Frame {
    select: SelectId,
    clause: Clause,
}

struct Resolver<'a> {
    catalog: &'a Catalog,
    tokens: &'a Tokens<'a>,
    tree: Tree,
    /// Enclosing SELECTs, innermost last.
    frames: Vec<Frame>,
    /// Indexes into `tree.ctes`, innermost last.
    visible_ctes: Vec<usize>,
    /// The parameters of the enclosing lambdas.
    parameters: Vec<String>,
    depth: usize,
    seen: Census,
}

/// Counts of what can read data. If the resolver's differ from a blind walk's, it has overlooked something.
#[derive(Default, PartialEq)]
struct Census {
    names_and_calls: usize,
    relations: usize,
}

impl Visitor for Census {
    type Break = ();

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        use ast::Expr::{CompoundIdentifier, Function, Identifier};
        self.names_and_calls += usize::from(matches!(expr, Identifier(_) | CompoundIdentifier(_) | Function(_)));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, _: &ast::TableFactor) -> ControlFlow<()> {
        self.relations += 1;
        ControlFlow::Continue(())
    }
}

pub fn resolve(query: &ast::Query, tokens: &Tokens, catalog: &Catalog) -> Resolved<Tree> {
    let tree = Tree::default();
    let seen = Census::default();
    let mut resolver = Resolver {
        catalog,
        tokens,
        tree,
        frames: Vec::new(),
        visible_ctes: Vec::new(),
        parameters: Vec::new(),
        depth: 0,
        seen,
    };
    resolver.query(query)?;
    let mut census = Census::default();
    let _ = query.visit(&mut census);
    if census != resolver.seen {
        return Err(resolver.unsupported(sentence!("part of this query")));
    }
    Ok(resolver.tree)
}

impl Resolver<'_> {
    fn unsupported(&self, what: Sentence) -> Unreadable {
        let message = sentence!(
            "{} is not {} syntax that sqlmend can check; write it another way",
            what,
            self.catalog.dialect.name()
        );
        Unreadable::Syntax(message, self.tokens.span(0))
    }

    fn new_query(&mut self) -> QueryId {
        self.tree.queries.push(Query { open: true, ..Query::default() });
        QueryId(self.tree.queries.len() - 1)
    }

    fn query(&mut self, query: &ast::Query) -> Resolved<QueryId> {
        let id = self.new_query();
        self.fill_query(id, query).map(|()| id)
    }

    fn fill_query(&mut self, id: QueryId, query: &ast::Query) -> Resolved<()> {
        let outer_ctes = self.visible_ctes.len();
        if let Some(with) = &query.with {
            self.with(with, id)?;
        }
        let order_by = query.order_by.as_ref().map(|order_by| &order_by.kind);
        let limit = match &query.limit_clause {
            Some(LimitClause::LimitOffset { limit, .. }) => limit.as_ref(),
            Some(LimitClause::OffsetCommaLimit { limit, .. }) => Some(limit),
            None => query.fetch.as_ref().and_then(|fetch| fetch.quantity.as_ref()),
        };
        let limited = query.limit_clause.is_some() || query.fetch.is_some();
        let limit = limit.and_then(|count| match count {
            ast::Expr::Value(number) => number.to_string().parse().ok(),
            _ => None,
        });
        if let SetExpr::Select(select) = &*query.body {
            let select = self.select(select, order_by)?;
            let entry = &mut self.tree.selects[select.0];
            entry.limited = limited;
            entry.limit = limit;
            self.add_select(id, select, true)?;
        } else {
            self.set_operation(id, &query.body)?;
            let orderings = if let Some(OrderByKind::Expressions(orderings)) = order_by { &orderings[..] } else { &[] };
            for ordering in orderings {
                let node = self.compound_ordering(id, &ordering.expr)?;
                self.tree.loose.push(node);
            }
        }
        let entry = &mut self.tree.queries[id.0];
        entry.limited = entry.limited || limited;
        entry.limit = limit.or(entry.limit);
        let counts = [self.children(&query.limit_clause)?, self.children(&query.fetch)?];
        self.tree.loose.extend(counts.into_iter().flatten());
        self.visible_ctes.truncate(outer_ctes);
        Ok(())
    }

    fn with(&mut self, with: &ast::With, owner: QueryId) -> Resolved<()> {
        let first = self.tree.ctes.len();
        for cte in &with.cte_tables {
            let name = self.name(&cte.alias.name);
            let query = self.new_query();
            let named = |column: &ast::TableAliasColumnDef| Field {
                name: Some(self.fold(&self.name(&column.name))),
                ..Field::default()
            };
            self.tree.queries[query.0].outputs = cte.alias.columns.iter().map(named).collect();
            self.tree.ctes.push(Cte { name, query });
        }
        // SQLite needs no RECURSIVE for a CTE to see itself and its siblings.
        let see_each_other = with.recursive || self.catalog.dialect.facts().ctes_are_always_recursive;
        if see_each_other {
            self.visible_ctes.extend(first..first + with.cte_tables.len());
        }
        for (offset, cte) in with.cte_tables.iter().enumerate() {
            self.fill_query(self.tree.ctes[first + offset].query, &cte.query)?;
            if !see_each_other {
                self.visible_ctes.push(first + offset);
            }
        }
        if let (QueryId(0), Some(last)) = (owner, with.cte_tables.last()) {
            let ends = [&with.with_token, &last.closing_paren_token].map(|token| self.span_at(token.0.span));
            self.tree.with = ends[0].zip(ends[1]).map(|(start, end)| start.to(end));
        }
        Ok(())
    }

    /// Takes a query's columns from its first arm, keeping names that its CTE declared.
    fn add_outputs(&mut self, id: QueryId, mut outputs: Vec<Field>, open: bool, first: bool) {
        let query = &mut self.tree.queries[id.0];
        if first {
            let declared = std::mem::take(&mut query.outputs);
            outputs.resize(outputs.len().max(declared.len()), Field::default());
            outputs.iter_mut().zip(declared).for_each(|(output, declared)| output.name = declared.name);
            query.outputs = outputs;
            query.open = open;
        } else {
            query.compound = true;
            for (output, other) in query.outputs.iter_mut().zip(outputs) {
                output.base = if output.base == other.base { output.base } else { None };
                output.ty = types::common([output.ty, other.ty]);
            }
        }
    }

    fn add_select(&mut self, id: QueryId, select: SelectId, first: bool) -> Resolved<()> {
        let (outputs, open) = self.outputs_of(select)?;
        self.tree.queries[id.0].arms.push(select);
        self.add_outputs(id, outputs, open, first);
        Ok(())
    }

    fn set_operation(&mut self, id: QueryId, body: &SetExpr) -> Resolved<()> {
        let mut pending = vec![body];
        let mut first = true;
        let mut is_by_name = false;
        while let Some(arm) = pending.pop() {
            match arm {
                SetExpr::SetOperation { left, right, set_quantifier, .. } => {
                    use SetQuantifier::{AllByName, ByName, DistinctByName};
                    is_by_name |= matches!(set_quantifier, ByName | AllByName | DistinctByName);
                    pending.extend([&**right, &**left]);
                    continue;
                }
                SetExpr::Select(select) => {
                    let select = self.select(select, None)?;
                    let spans = &mut self.tree.selects[select.0].spans;
                    spans.whole = spans.core;
                    self.add_select(id, select, first)?;
                }
                SetExpr::Query(inner) => {
                    let inner = self.query(inner)?;
                    let Query { arms, compound, outputs, open, .. } = self.tree.queries[inner.0].clone();
                    self.add_outputs(id, outputs, open, first);
                    self.tree.queries[id.0].arms.extend(arms);
                    self.tree.queries[id.0].compound |= compound;
                }
                SetExpr::Values(values) => {
                    let cells = self.children(values)?;
                    let width = values.rows.first().map_or(0, |row| row.content.len());
                    let outputs =
                        cells.iter().take(width).map(|cell| Field { ty: cell.ty, ..Field::default() }).collect();
                    self.add_outputs(id, outputs, true, first);
                    self.tree.queries[id.0].compound = true;
                    self.tree.loose.extend(cells);
                }
                _ => return Err(self.unsupported(sentence!("this kind of query"))),
            }
            first = false;
        }
        if is_by_name {
            // Its columns are matched by name, where all that reads the tree matches them by position.
            self.tree.queries[id.0].outputs.clear();
            self.tree.queries[id.0].open = true;
        }
        Ok(())
    }

    /// After a set operation, ORDER BY names an output, or repeats an expression of one of the arms.
    fn compound_ordering(&mut self, id: QueryId, expr: &ast::Expr) -> Resolved<Node> {
        let arms = self.tree.queries[id.0].arms.clone();
        self.frames.extend(arms.iter().rev().map(|&select| Frame { select, clause: Clause::OrderBy }));
        let correlated: Vec<bool> = arms.iter().map(|&arm| self.tree.select(arm).correlated).collect();
        let mut node = self.expression(expr)?;
        arms.iter().zip(correlated).for_each(|(arm, was)| self.tree.selects[arm.0].correlated = was);
        self.frames.truncate(self.frames.len() - arms.len());
        if let Op::Column(Reference { qualifier, name, binding }) = &mut node.op {
            let query = &self.tree.queries[id.0];
            let wanted = self.fold(name);
            if qualifier.is_empty() && (query.open || query.outputs.iter().any(|field| self.is_named(field, &wanted))) {
                *binding = Binding::Opaque;
            }
        }
        Ok(node)
    }

    fn enter(&mut self, clause: Clause) {
        if let Some(frame) = self.frames.last_mut() {
            frame.clause = clause;
        }
    }

    fn new_select(&mut self, select: Select) -> SelectId {
        let id = SelectId(self.tree.selects.len());
        self.tree.selects.push(Select { parent: self.frames.last().map(|frame| frame.select), ..select });
        self.frames.push(Frame { select: id, clause: Clause::On });
        id
    }

    fn select(&mut self, select: &ast::Select, order_by: Option<&OrderByKind>) -> Resolved<SelectId> {
        let start = self
            .first_token_of_select(select)
            .ok_or_else(|| self.unsupported(sentence!("a query that does not start with SELECT")))?;
        let id = self.new_select(Select {
            distinct: matches!(select.distinct, Some(ast::Distinct::Distinct | ast::Distinct::On(_))),
            top: select.top.is_some(),
            spans: clauses::locate(self.tokens, start),
            ..Select::default()
        });
        self.from(id, &select.from)?;

        self.enter(Clause::Items);
        for item in &select.projection {
            let item = self.item(id, item)?;
            self.tree.selects[id.0].items.push(item);
        }

        self.enter(Clause::Where);
        let filter = select.selection.as_ref().map(|filter| self.expression(filter)).transpose()?;
        self.enter(Clause::GroupBy);
        let group_by = self.grouping(id, &select.group_by)?;
        self.enter(Clause::Having);
        let mut having = select.having.as_ref().map(|having| self.expression(having)).transpose()?;
        if let Some(having) = &mut having
            && self.catalog.dialect.facts().having_prefers_aliases
        {
            self.prefer_aliases(id, &group_by, having);
        }

        self.enter(Clause::OrderBy);
        let orderings = self.orderings(id, order_by)?;
        let mut others = Vec::new();
        if let Some(ast::Distinct::On(keys)) = &select.distinct {
            others = keys.iter().map(|key| self.key(id, key, Clause::OrderBy)).collect::<Resolved<_>>()?;
        }
        others.extend(self.children(&select.named_window)?);
        others.extend(self.children(&select.qualify)?);
        self.frames.pop();

        let entry = &mut self.tree.selects[id.0];
        entry.filter = filter;
        entry.group_by = group_by;
        entry.groups_by_all = matches!(select.group_by, GroupByExpr::All(_));
        entry.having = having;
        entry.order_by = orderings;
        entry.others.extend(others);
        Ok(id)
    }
}
