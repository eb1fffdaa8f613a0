//! What an expression is made of, in terms of stored columns, so that parts of two queries can be compared.

use std::collections::BTreeSet;

use sqlmend_catalog::{Catalog, ColumnId, TableId, Value};

use crate::ids::SelectId;
use crate::node::{Binding, Comparison, Node, Op};
use crate::tree::{Clause, Tree};
use crate::{Admitted, Edit, Span, text};

/// Recursive CTEs lead back to themselves.
const MAX_VISITS: usize = 2_000;

impl Tree {
    /// The expressions that a column of a subquery or CTE, or a subquery itself, stands for.
    fn behind<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let place = match (node.slot(), node.subquery()) {
            (Some(slot), _) => self.query_behind(slot.source).map(|query| (query, slot.position)),
            (_, query) => query.map(|query| (query, 0)),
        };
        let items = place.into_iter().flat_map(|(query, position)| {
            self.queries[query.0].arms.iter().filter_map(move |&arm| self.select(arm).items.get(position))
        });
        items.map(|item| &item.node).collect()
    }

    /// The stored columns whose values make up a node's value. The conditions of CASE and FILTER do not count.
    pub fn lineage(&self, node: &Node) -> BTreeSet<ColumnId> {
        let mut found = BTreeSet::new();
        let mut pending = vec![node];
        for _ in 0..MAX_VISITS {
            let Some(node) = pending.pop().map(|node| self.unaliased(node)) else { break };
            if let Some(column) = self.base(node) {
                found.insert(column);
                continue;
            }
            pending.extend(self.behind(node));
            match node.op {
                Op::Call(_) => pending.extend(node.arguments()),
                Op::Case { operand } => {
                    let arms = node.children[usize::from(operand)..].chunks(2);
                    pending.extend(arms.filter_map(<[Node]>::last));
                }
                _ => pending.extend(&node.children),
            }
        }
        found
    }

    /// The same text for two expressions that differ only in aliases, parentheses or the order of their sides.
    pub fn canonical(&self, node: &Node) -> String {
        let node = self.unaliased(node);
        let mut parts: Vec<String> = node.children.iter().map(|child| self.canonical(child)).collect();
        let head = match &node.op {
            Op::Column(_) | Op::Subquery(_) | Op::Exists(_) => format!("{:?}", self.lineage(node)),
            Op::InQuery { negated, .. } => format!("in {negated} {:?}", self.lineage(node)),
            Op::Number(_) => node.number().unwrap_or_default().to_string(),
            Op::Boolean(truth) => u8::from(*truth).to_string(),
            Op::Call(call) => format!("{} {}", call.name, call.distinct),
            Op::Compare(comparison) if node.children[0].is_literal() => {
                parts.reverse();
                format!("{:?}", comparison.flipped())
            }
            Op::Compare(comparison) => format!("{comparison:?}"),
            Op::InList { negated } => {
                parts[1..].sort();
                format!("{:?}", if *negated { Comparison::NotEqual } else { Comparison::Equal })
            }
            other => format!("{other:?}"),
        };
        format!("{head}({})", parts.join(","))
    }

    /// The conditions of the outermost WHERE that do more than join.
    pub fn own_filters(&self) -> Vec<&Node> {
        let filter = self.main().and_then(|main| self.select(main).filter.as_ref());
        filter.into_iter().flat_map(Node::conjuncts).filter(|part| part.equated_slots().is_none()).collect()
    }

    pub fn tables_read_by(&self, select: SelectId) -> impl Iterator<Item = TableId> {
        self.select(select).sources.iter().filter_map(|&source| self.source(source).table())
    }
}

impl Admitted {
    /// A part of the outermost SELECT, with its columns qualified by the names that `handle` gives their tables.
    pub fn requalified(
        &self,
        catalog: &Catalog,
        node: &Node,
        handle: &dyn Fn(TableId) -> Option<String>,
    ) -> Option<String> {
        let tree = &self.tree;
        let mut edits = Vec::new();
        for part in tree.nodes().filter(|part| part.reference().is_some() && node.span.contains(part.span)) {
            let Some(slot) = part.slot().filter(|slot| Some(tree.source(slot.source).select) == tree.main()) else {
                continue;
            };
            let column = tree.stored(slot)?;
            let name = catalog.dialect.identifier(&catalog.column(column).name);
            let span = Span::new(part.span.start - node.span.start, part.span.end - node.span.start);
            edits.push(Edit::replace(span, format!("{}.{name}", handle(column.table)?)));
        }
        Some(text::apply(node.span.of(self.sql()), &edits))
    }

    /// Every stored column that it names.
    pub fn columns(&self) -> BTreeSet<ColumnId> {
        self.tree.nodes().filter_map(|node| self.tree.base(node)).collect()
    }

    /// Each filter and grouping key, as a form to compare and as it is written.
    pub fn restrictions(&self) -> Vec<(String, String)> {
        let told = |(_, clause, node): (SelectId, Clause, &Node)| {
            let written = |node: &Node| node.span.of(self.sql()).split_whitespace().collect::<Vec<_>>().join(" ");
            match clause {
                Clause::GroupBy => {
                    vec![(self.tree.canonical(node), format!("by {}", written(self.tree.unaliased(node))))]
                }
                Clause::Where | Clause::Having => {
                    let filters = node.conjuncts().into_iter().filter(|part| part.equated_slots().is_none());
                    filters.map(|part| (self.tree.canonical(part), written(part))).collect()
                }
                _ => Vec::new(),
            }
        };
        let tops = self
            .tree
            .all_selects()
            .flat_map(|(id, _)| self.tree.expressions(id).map(move |(clause, node)| (id, clause, node)));
        tops.flat_map(told).collect()
    }

    /// Each literal that a stored column is compared with, perhaps through a function.
    pub fn compared_literals(&self) -> Vec<(ColumnId, Value)> {
        let tests = self.tree.nodes().flat_map(crate::comparisons::tests);
        let pair = |(subject, _, other): (&Node, _, &Node)| {
            let quoted = other
                .reference()
                .filter(|found| found.binding == Binding::Missing)
                .map(|found| found.name.text.as_str());
            let value =
                other.text().or(quoted).map(|text| Value::Text(text.into())).or(other.number().map(Value::Float))?;
            Some((self.tree.lineage(subject).pop_first()?, value))
        };
        tests.filter_map(pair).collect()
    }

    pub fn reads_clock(&self) -> bool {
        self.tree.nodes().any(|node| {
            let takes_now =
                node.call().is_some() && node.arguments().iter().any(|argument| argument.text() == Some("now"));
            takes_now || node.calls(&crate::dates::GIVE_THE_DAY) || node.calls(&crate::dates::GIVE_THE_MOMENT)
        })
    }

    /// Whether the outermost query sorts its rows.
    pub fn is_ordered(&self) -> bool {
        let tokens = crate::syntax::Tokens::new(self.sql(), sqlmend_catalog::Dialect::Sqlite);
        tokens.level(0).any(|index| tokens.is(index, "order") && tokens.is(index + 1, "by"))
    }
}
