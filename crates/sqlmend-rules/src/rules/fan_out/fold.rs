//! Folds the many side of a join to one row for each key, so that the join repeats nothing.

use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::{Clause, JoinKind};
use sqlmend_sql::{Edit, Remedy, Span, sentence};

use crate::inspect::Inspection;

/// The many side, with the tables that hang from it, as one subquery.
struct Branch<'s, 'a> {
    inspection: &'s Inspection<'a>,
    select: SelectId,
    root: SourceId,
    /// The root and the sources right after it that are joined only to it.
    members: Vec<SourceId>,
    items: Vec<String>,
    edits: Vec<Edit>,
    /// The parts of the query whose use of the branch is dealt with.
    settled: Vec<Span>,
}

impl<'a> Branch<'_, 'a> {
    fn owns(&self, slot: &Slot) -> bool {
        self.members.contains(&slot.source)
    }

    fn reads_only_branch(&self, node: &Node) -> bool {
        let slots = self.inspection.slots_within(node);
        !slots.is_empty() && slots.iter().all(|slot| self.owns(slot))
    }

    /// Adds an aggregate to the subquery, and gives its name outside.
    fn push(&mut self, aggregate: String) -> String {
        let name = format!("part_{}", self.items.len() + 1);
        self.items.push(format!("{aggregate} AS {name}"));
        format!("{}.{name}", self.inspection.handle(self.root))
    }

    fn split_aggregates(&mut self) -> Option<()> {
        let inspection = self.inspection;
        for (_, node) in inspection.tree.nodes_of(self.select).filter(|(_, node)| node.is_aggregate()) {
            let call = node.call()?;
            if !self.reads_only_branch(node) {
                // Whether COUNT(*) means the joined rows or the repeated ones is not ours to say.
                node.slots().next()?;
                continue;
            }
            if call.distinct || call.filtered {
                return None;
            }
            let argument = inspection.text(node.arguments().first()?);
            let whole = match call.name.as_str() {
                "count" => format!("COALESCE(SUM({}), 0)", self.push(format!("COUNT({argument})"))),
                "avg" => format!(
                    "(SUM({}) * 1{} / NULLIF(SUM({}), 0))",
                    self.push(format!("SUM({argument})")),
                    inspection.dialect.fraction(),
                    self.push(format!("COUNT({argument})"))
                ),
                name @ ("sum" | "min" | "max") => {
                    format!("{0}({1})", name.to_uppercase(), self.push(format!("{}({argument})", name.to_uppercase())))
                }
                _ => return None,
            };
            // Over an unmatched row, the argument must give NULL, as the folded column does.
            let is_outer = inspection.tree.source(self.root).join.kind == JoinKind::Left;
            let fills_in = node.walk().any(|part| {
                matches!(part.op, Op::IsNull { .. })
                    || part.calls(&["coalesce", "ifnull"])
                    || matches!(part.op, Op::Case { .. })
            });
            (!(is_outer && fills_in)).then_some(())?;
            self.edits.push(Edit::replace(node.span, whole));
            self.settled.push(node.span);
        }
        Some(())
    }

    fn rewrite(mut self) -> Option<Vec<Edit>> {
        let inspection = self.inspection;
        let tree = self.inspection.tree;
        let root = tree.source(self.root);
        let select = tree.select(self.select);
        let on = if root.join.using.is_empty() && !root.join.nested && root.path.len() <= 2 {
            root.join.on.as_ref()
        } else {
            None
        };
        let (mut keys, mut in_on, mut in_where): (Vec<String>, Vec<&Node>, Vec<&Node>) = Default::default();
        let own_conditions = on.into_iter().flat_map(Node::conjuncts).map(|part| (Clause::On, part));
        let later_conditions = tree.conditions(self.select).filter(|(clause, part)| {
            *clause == Clause::Where || (root.join.kind == JoinKind::First && part.equated_slots().is_some())
        });
        for (clause, part) in own_conditions.chain(later_conditions) {
            let key = part.equated_slots().and_then(|(a, b)| {
                [(a, b), (b, a)].into_iter().find(|(own, other)| own.source == self.root && !self.owns(other))
            });
            match key {
                Some((own, _)) => keys.push(inspection.spelt(own)),
                None if !self.reads_only_branch(part) => continue,
                None if clause == Clause::On => in_on.push(part),
                None if root.join.kind == JoinKind::Left => return None,
                None => in_where.push(part),
            }
            self.settled.push(part.span);
        }
        keys.dedup();
        self.split_aggregates()?;
        let last = tree.source(*self.members.last()?);
        let tail = Span::new(on.map_or(root.span, |on| on.span).end, last.join.on.as_ref().map_or(0, |on| on.span.end));
        let tail = if self.members.len() > 1 { Some(tail) } else { None };
        self.settled.extend(tail);
        let is_loose = |(_, _, node): &&(_, _, &Node)| {
            let reads_branch = node.reference().is_some() && node.slot().is_some_and(|slot| self.owns(&slot))
                || matches!(node.op, Op::Star(..));
            reads_branch
                && select.spans.whole.contains(node.span)
                && !self.settled.iter().any(|span| span.contains(node.span))
        };
        if keys.is_empty()
            || inspection.nodes.iter().any(|entry| is_loose(&entry))
            || (on.is_none() && !matches!(root.join.kind, JoinKind::Comma | JoinKind::First))
        {
            return None;
        }
        let filters: Vec<&str> = in_on.iter().chain(&in_where).map(|part| inspection.text(part)).collect();
        let filter = if filters.is_empty() { String::new() } else { format!(" WHERE {}", filters.join(" AND ")) };
        let list = [&keys[..], &self.items[..]].concat().join(", ");
        let tables = root.span.of(inspection.sql).to_owned() + tail.map_or("", |tail| tail.of(inspection.sql));
        let subquery = format!(
            "(SELECT {list} FROM {tables}{filter} GROUP BY {}) AS {}",
            keys.join(", "),
            inspection.handle(self.root)
        );
        self.edits.push(Edit::replace(root.span, subquery));
        self.edits.extend(tail.map(Edit::delete));
        self.edits.extend(on.and_then(|on| inspection.editor().remove_conditions(on, &in_on)));
        self.edits
            .extend(select.filter.as_ref().and_then(|filter| inspection.editor().remove_conditions(filter, &in_where)));
        Some(self.edits)
    }
}

pub(super) fn many_side(
    inspection: &Inspection,
    select: SelectId,
    repeated: SourceId,
    many: &[SourceId],
) -> Option<Remedy> {
    let sources = &inspection.tree.select(select).sources;
    if sources
        .iter()
        .any(|&source| matches!(inspection.tree.source(source).join.kind, JoinKind::Right | JoinKind::Full))
    {
        return None;
    }
    let fold = |&root: &SourceId| {
        inspection.tree.source(root).table()?;
        let mut members = vec![root];
        for &next in sources.iter().filter(|&&source| source > root) {
            let join = &inspection.tree.source(next).join;
            let hangs = join
                .on
                .as_ref()
                .is_some_and(|on| on.slots().all(|slot| slot.source == next || members.contains(&slot.source)));
            // A lookup that is joined to the many side adds no rows, so it can move inside.
            let is_lookup = inspection.grain().fixed_by(select, &members, []).sources.contains(&next);
            if !(hangs
                && is_lookup
                && many.contains(&next)
                && join.kind == JoinKind::Inner
                && inspection.tree.source(root).join.kind == JoinKind::Inner)
            {
                break;
            }
            members.push(next);
        }
        let edits =
            Branch { inspection, select, root, members, items: Vec::new(), edits: Vec::new(), settled: Vec::new() }
                .rewrite()?;
        let name = inspection.source_name(root);
        let own = inspection.source_name(repeated);
        // A query that starts from the many side may mean to take the other's value once for each of its rows.
        let doubt = (sources.first() == Some(&root)).then(|| sentence!("each row of {} is now taken once; if it should count once for each row of {}, the first query was right", own, name));
        Some(
            Remedy::likely(sentence!("fold {} to one row for each row of {} before joining it", name, own), edits)
                .doubted(doubt)
                .restructuring(),
        )
    };
    many.iter().find_map(fold)
}
