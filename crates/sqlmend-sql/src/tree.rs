//! A query with every name bound. The guard, the policy and the rules all read this, and nothing else binds names.

use crate::ids::{QueryId, SelectId, Slot, SourceId};
use sqlmend_catalog::{ColumnId, TableId, Type};

use crate::Span;
use crate::node::{Binding, Name, Node, Op, Reference};

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The outermost query is first.
    pub queries: Vec<Query>,
    pub selects: Vec<Select>,
    pub sources: Vec<Source>,
    pub ctes: Vec<Cte>,
    /// The outermost WITH clause, which a probe of any part of the query must repeat.
    pub with: Option<Span>,
    /// Expressions outside any SELECT's clauses: VALUES, LIMIT, and the ORDER BY of a set operation.
    pub loose: Vec<Node>,
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// One SELECT, or the arms of a set operation from left to right.
    pub arms: Vec<SelectId>,
    pub compound: bool,
    pub outputs: Vec<Field>,
    /// It may have columns that we cannot name.
    pub open: bool,
    pub limited: bool,
    /// The limit, where it is a plain number.
    pub limit: Option<u64>,
}

/// A column that a query or a source offers.
#[derive(Clone, Debug, Default)]
pub struct Field {
    pub name: Option<String>,
    pub ty: Type,
    /// The stored column whose values it passes on unchanged.
    pub base: Option<ColumnId>,
    /// Folded into an earlier source's column by USING or NATURAL.
    pub merged: bool,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub name: Name,
    pub query: QueryId,
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    /// The nearest SELECT whose columns this one can see.
    pub parent: Option<SelectId>,
    pub distinct: bool,
    pub top: bool,
    pub items: Vec<Item>,
    pub sources: Vec<SourceId>,
    pub filter: Option<Node>,
    pub group_by: Vec<Node>,
    pub having: Option<Node>,
    pub order_by: Vec<Ordering>,
    /// GROUP BY ALL. Each key then stands for its item, and has the span of that word.
    pub groups_by_all: bool,
    /// Windows, QUALIFY, DISTINCT ON, samples and the arguments of table functions.
    pub others: Vec<Node>,
    pub limited: bool,
    pub limit: Option<u64>,
    /// It reads a column of an enclosing SELECT, so it cannot run alone.
    pub correlated: bool,
    pub spans: Clauses,
}

/// Where a SELECT's clauses are. Each span leaves out the clause's keywords.
#[derive(Clone, Debug, Default)]
pub struct Clauses {
    /// From its first word to the end of HAVING, WINDOW or QUALIFY.
    pub core: Span,
    /// With ORDER BY and LIMIT, where they are this SELECT's own.
    pub whole: Span,
    /// Empty where `FROM t` stands for `SELECT * FROM t`.
    pub items: Span,
    pub from: Option<Span>,
    pub filter: Option<Span>,
    pub group_by: Option<Span>,
    pub having: Option<Span>,
    pub qualify: Option<Span>,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub node: Node,
    pub alias: Option<String>,
    pub star_changes: Option<StarChanges>,
}

/// What `* EXCLUDE (a) REPLACE (b + 1 AS b)` does to a star. The new values are the star's children.
#[derive(Clone, Debug, Default)]
pub struct StarChanges {
    pub excluded: Vec<Slot>,
    /// The EXCLUDE with its list.
    pub exclusion: Option<Span>,
    /// For each child, the columns whose place it takes.
    pub replaced: Vec<Vec<Slot>>,
}

#[derive(Clone, Debug)]
pub struct Ordering {
    pub node: Node,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub select: SelectId,
    pub origin: Origin,
    /// The table's or function's name as written, schema first. Empty for a subquery.
    pub path: Vec<Name>,
    pub alias: Option<Name>,
    /// The name that columns are qualified with, folded as the engine folds it.
    pub label: Option<String>,
    /// The whole entry, with its alias.
    pub span: Span,
    pub fields: Vec<Field>,
    pub open: bool,
    /// Its alias gives the columns new names by position.
    pub renames_columns: bool,
    /// It names one partition of its table.
    pub is_partition: bool,
    pub join: Join,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Table(TableId),
    Cte(usize),
    Subquery(QueryId),
    Function,
    Missing,
}

#[derive(Clone, Debug, Default)]
pub struct Join {
    pub kind: JoinKind,
    pub on: Option<Node>,
    /// The equalities that USING or NATURAL stand for.
    pub using: Vec<Node>,
    pub natural: bool,
    /// Part of a parenthesised join, whose conditions may be held by a neighbour.
    pub nested: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JoinKind {
    #[default]
    First,
    Comma,
    Inner,
    Cross,
    Left,
    Right,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clause {
    Items,
    On,
    Where,
    GroupBy,
    Having,
    OrderBy,
    Other,
}

impl Clauses {
    /// Where a WHERE starts, or would start. FROM may stand before the items.
    pub fn before_filter(&self) -> usize {
        self.from.map_or(0, |from| from.end).max(self.items.end)
    }

    /// Where a GROUP BY starts, or would start.
    pub fn before_grouping(&self) -> usize {
        self.filter.map_or(self.before_filter(), |filter| filter.end)
    }

    /// Where a HAVING starts, or would start.
    pub fn before_having(&self) -> usize {
        self.group_by.map_or(self.before_grouping(), |grouping| grouping.end)
    }

    /// What would follow the items, up to `end`, if they stood first.
    pub fn after_items(&self, sql: &str, end: usize) -> String {
        match self.from {
            Some(from) if from.start < self.items.end || self.has_implied_star() => {
                format!(" FROM {}{}", from.of(sql), &sql[self.before_filter()..end])
            }
            _ => sql[self.items.end..end].to_owned(),
        }
    }

    pub fn has_implied_star(&self) -> bool {
        self.items.start == self.items.end
    }
}

impl Select {
    /// Whether it drops some of the rows that its FROM, WHERE and grouping give.
    pub fn picks_rows(&self) -> bool {
        self.limited || self.spans.qualify.is_some()
    }
}

impl Source {
    pub fn table(&self) -> Option<TableId> {
        match self.origin {
            Origin::Table(id) => Some(id),
            _ => None,
        }
    }

    pub fn path_span(&self) -> Option<Span> {
        Some(self.path.first()?.span.to(self.path.last()?.span))
    }

    /// The name by which the query refers to it.
    pub fn handle(&self) -> Option<&Name> {
        self.alias.as_ref().or(self.path.last())
    }
}

impl Tree {
    pub fn root(&self) -> &Query {
        &self.queries[0]
    }

    /// The outermost SELECT, unless the query is a set operation.
    pub fn main(&self) -> Option<SelectId> {
        self.only_select(QueryId(0))
    }

    pub fn only_select(&self, query: QueryId) -> Option<SelectId> {
        let query = &self.queries[query.0];
        if !query.compound { query.arms.first().copied() } else { None }
    }

    pub fn select(&self, id: SelectId) -> &Select {
        &self.selects[id.0]
    }

    pub fn source(&self, id: SourceId) -> &Source {
        &self.sources[id.0]
    }

    pub fn field(&self, slot: Slot) -> &Field {
        &self.source(slot.source).fields[slot.position]
    }

    pub fn all_selects(&self) -> impl Iterator<Item = (SelectId, &Select)> {
        self.selects.iter().enumerate().map(|(index, select)| (SelectId(index), select))
    }

    pub fn all_sources(&self) -> impl Iterator<Item = (SourceId, &Source)> {
        self.sources.iter().enumerate().map(|(index, source)| (SourceId(index), source))
    }

    /// The query that a subquery or CTE in FROM reads.
    pub fn query_behind(&self, source: SourceId) -> Option<QueryId> {
        match self.source(source).origin {
            Origin::Subquery(query) => Some(query),
            Origin::Cte(index) => Some(self.ctes[index].query),
            _ => None,
        }
    }

    /// The stored column that a slot reads directly, not through a subquery.
    pub fn stored(&self, slot: Slot) -> Option<ColumnId> {
        self.source(slot.source).table().map(|table| ColumnId { table, position: slot.position })
    }

    /// The stored column whose values a node passes on unchanged.
    pub fn base(&self, node: &Node) -> Option<ColumnId> {
        self.field(self.unaliased(node).slot()?).base
    }

    /// The expression that an alias or a position stands for; else the node, without parentheses.
    pub fn unaliased<'a>(&'a self, node: &'a Node) -> &'a Node {
        match node.bare().op {
            Op::Column(Reference { binding: Binding::Item(select, index), .. }) | Op::Position(select, index) => {
                self.select(select).items.get(index).map_or(node, |item| item.node.bare())
            }
            _ => node.bare(),
        }
    }

    /// The top expression of each part of a SELECT.
    pub fn expressions(&self, id: SelectId) -> impl Iterator<Item = (Clause, &Node)> {
        let select = self.select(id);
        let joins = select.sources.iter().map(|&source| &self.source(source).join);
        let conditions = joins.flat_map(|join| join.on.iter().chain(&join.using));
        (select.items.iter().map(|item| (Clause::Items, &item.node)))
            .chain(conditions.map(|node| (Clause::On, node)))
            .chain(select.filter.iter().map(|node| (Clause::Where, node)))
            .chain(select.group_by.iter().map(|node| (Clause::GroupBy, node)))
            .chain(select.having.iter().map(|node| (Clause::Having, node)))
            .chain(select.order_by.iter().map(|ordering| (Clause::OrderBy, &ordering.node)))
            .chain(select.others.iter().map(|node| (Clause::Other, node)))
    }

    /// Every node of a SELECT, without those of its subqueries.
    pub fn nodes_of(&self, id: SelectId) -> impl Iterator<Item = (Clause, &Node)> {
        self.expressions(id).flat_map(|(clause, top)| top.walk().map(move |node| (clause, node)))
    }

    /// Every node inside some SELECT, with its place.
    pub fn placed_nodes(&self) -> impl Iterator<Item = (SelectId, Clause, &Node)> {
        self.all_selects().flat_map(|(id, _)| self.nodes_of(id).map(move |(clause, node)| (id, clause, node)))
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.placed_nodes().map(|(_, _, node)| node).chain(self.loose.iter().flat_map(Node::walk))
    }

    /// The conditions of ON, USING and WHERE that must all hold.
    pub fn conditions(&self, id: SelectId) -> impl Iterator<Item = (Clause, &Node)> {
        let conditions = self.expressions(id).filter(|(clause, _)| matches!(clause, Clause::On | Clause::Where));
        conditions.flat_map(|(clause, node)| node.conjuncts().into_iter().map(move |part| (clause, part)))
    }

    pub fn has_outer_join(&self, id: SelectId) -> bool {
        self.select(id).sources.iter().any(|&source| self.source(source).join.kind.is_outer())
    }

    /// Whether a SELECT folds its rows into groups, or into one row.
    pub fn is_aggregated(&self, id: SelectId) -> bool {
        let select = self.select(id);
        !select.group_by.is_empty() || select.items.iter().any(|item| item.node.has_aggregate())
    }
}

impl JoinKind {
    pub fn is_outer(self) -> bool {
        matches!(self, Self::Left | Self::Right | Self::Full)
    }
}
