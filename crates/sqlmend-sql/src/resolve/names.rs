//! What a name refers to, by each engine's rules of case and scope.

use crate::sentence;
use sqlmend_catalog::Type;
use sqlparser::ast::{Ident, ObjectName};
use sqlparser::tokenizer;

use super::{Frame, Resolved, Resolver};
use crate::ids::{SelectId, Slot, SourceId};
use crate::node::{Binding, Name, Node, Op, Reference};
use crate::tree::{Clause, Field, Source};

/// PostgreSQL silently cuts longer names.
const POSTGRES_NAME_BYTES: usize = 63;
const MAX_DOTS: usize = 32;

impl Resolver<'_> {
    pub(super) fn name(&self, ident: &Ident) -> Name {
        Name { text: ident.value.clone(), quote: ident.quote_style, span: self.span_at(ident.span).unwrap_or_default() }
    }

    pub(super) fn path(&self, name: &ObjectName) -> Resolved<Vec<Name>> {
        let parts = name.0.iter().map(|part| part.as_ident().map(|ident| self.name(ident)));
        let located = parts.map(|part| part.filter(|name| name.span.end > 0 && name.quote != Some('\'')));
        located.collect::<Option<_>>().ok_or_else(|| self.unsupported(sentence!("a name in single quotes")))
    }

    /// The name as the engine looks it up.
    pub(super) fn fold(&self, name: &Name) -> String {
        if !self.catalog.dialect.facts().folds_unquoted_names {
            return name.text.clone();
        }
        let kept = &name.text[..name.text.floor_char_boundary(POSTGRES_NAME_BYTES)];
        if name.quote.is_some() { kept.to_owned() } else { kept.to_ascii_lowercase() }
    }

    pub(super) fn same_column(&self, a: &str, b: &str) -> bool {
        let dialect = self.catalog.dialect;
        if dialect.facts().folds_unquoted_names {
            return a == b;
        }
        a.eq_ignore_ascii_case(b)
            || (dialect.facts().folds_non_ascii_names && !a.is_ascii() && a.to_lowercase() == b.to_lowercase())
    }

    pub(super) fn is_named(&self, field: &Field, wanted: &str) -> bool {
        field.name.as_ref().is_some_and(|name| self.same_column(name, wanted))
    }

    /// The name of a select item that has no alias.
    pub(super) fn implicit_name(&self, node: &Node) -> Option<String> {
        let postgres_style = self.catalog.dialect.facts().folds_unquoted_names;
        match &node.bare().op {
            Op::Column(reference) => Some(self.fold(&reference.name)),
            Op::Call(call) if postgres_style => Some(call.name.clone()),
            Op::Extract(_) if postgres_style => Some("extract".into()),
            Op::Cast { .. } if postgres_style => self.implicit_name(node.bare().children.first()?),
            Op::Subquery(query) if postgres_style => self.tree.queries[query.0].outputs.first()?.name.clone(),
            _ if postgres_style => None,
            Op::Fields(names) if !names.is_empty() => names.last().map(|name| self.fold(name)),
            _ => Some(node.span.of(self.tokens.sql).to_owned()),
        }
    }

    pub(super) fn aliased_item(&self, select: SelectId, wanted: &str) -> Option<usize> {
        let mut items = self.tree.select(select).items.iter();
        items.position(|item| item.alias.as_ref().is_some_and(|alias| self.same_column(alias, wanted)))
    }

    pub(super) fn answers_to(&self, source: &Source, qualifier: &[Name]) -> bool {
        let same = |stored: &str, written: &Name| self.catalog.same_table_name(stored, &self.fold(written));
        match qualifier {
            [] => true,
            [table] => source.label.as_ref().is_some_and(|label| same(label, table)),
            [.., schema, table] => source.table().is_some_and(|id| {
                let stored = &self.catalog.table(id).schema;
                (same(stored, schema) || stored.split_once('.').is_some_and(|(_, own)| same(own, schema)))
                    && source.label.as_ref().is_some_and(|label| same(label, table))
            }),
        }
    }

    fn sources_named(&self, select: SelectId, qualifier: &[Name]) -> Vec<SourceId> {
        let sources = self.tree.select(select).sources.iter().copied();
        sources.filter(|&source| self.answers_to(self.tree.source(source), qualifier)).collect()
    }

    /// The columns of this name among the sources, one for each source.
    pub(super) fn slots_named(&self, sources: &[SourceId], wanted: &str, with_merged: bool) -> Vec<Slot> {
        let slot_in = |&source: &SourceId| {
            let mut fields = self.tree.source(source).fields.iter();
            let position = fields.position(|field| (with_merged || !field.merged) && self.is_named(field, wanted))?;
            Some(Slot { source, position })
        };
        sources.iter().filter_map(slot_in).collect()
    }

    /// SQLite's `rowid`, which is another name for an integer primary key.
    fn rowid(&self, sources: &[SourceId], wanted: &str) -> Option<Binding> {
        let is_rowid = ["rowid", "oid", "_rowid_"].iter().any(|name| name.eq_ignore_ascii_case(wanted));
        let &[source] = sources else { return None };
        let table = self
            .catalog
            .table(self.tree.source(source).table().filter(|_| is_rowid && self.catalog.dialect.facts().has_rowid)?);
        Some(match table.primary_key[..] {
            [position] if table.columns[position].ty == Type::Integer => Binding::Slot(Slot { source, position }),
            _ => Binding::Opaque,
        })
    }

    fn bind_in(&self, frame: Frame, qualifier: &[Name], wanted: &str) -> Option<Binding> {
        let dialect = self.catalog.dialect;
        let sources = self.sources_named(frame.select, qualifier);
        let sees_aliases = match frame.clause {
            Clause::Where | Clause::On => dialect.facts().sees_aliases_in_where,
            Clause::GroupBy | Clause::Having | Clause::OrderBy => dialect.facts().sees_aliases_in_expressions,
            Clause::Items => dialect.facts().sees_earlier_aliases_in_items,
            Clause::Other => false,
        };
        let alias =
            || if sees_aliases && qualifier.is_empty() { self.aliased_item(frame.select, wanted) } else { None };
        let slots = self.slots_named(&sources, wanted, !qualifier.is_empty());
        // In HAVING, the MySQL family looks in the select list first.
        if dialect.facts().having_sees_only_selected_columns
            && frame.clause == Clause::Having
            && qualifier.is_empty()
            && slots.len() > 1
        {
            let mut items = self.tree.select(frame.select).items.iter();
            let shown = items.position(|item| item.node.slot().is_some_and(|slot| slots.contains(&slot)));
            if let Some(index) = alias().or(shown) {
                return Some(Binding::Item(frame.select, index));
            }
        }
        match slots[..] {
            [slot] => Some(Binding::Slot(slot)),
            [_, ..] => Some(Binding::Ambiguous(slots)),
            [] => alias()
                .map(|index| Binding::Item(frame.select, index))
                .or_else(|| self.rowid(&sources, wanted))
                .or_else(|| {
                    let open = sources.iter().any(|&source| self.tree.source(source).open);
                    let stops_here = dialect.facts().has_row_values && !qualifier.is_empty() && !sources.is_empty();
                    if open { Some(Binding::Opaque) } else { stops_here.then_some(Binding::Missing) }
                }),
        }
    }

    fn bind(&mut self, qualifier: &[Name], name: &Name) -> Binding {
        let wanted = self.fold(name);
        let mut frames = self.frames.iter().enumerate().rev();
        let column = frames.clone().find_map(|(depth, &frame)| Some((depth, self.bind_in(frame, qualifier, &wanted)?)));
        // A name that might be a column of an unknown source must still be treated as the row that it might be.
        let may_be_row =
            self.catalog.dialect.facts().has_row_values && matches!(column, None | Some((_, Binding::Opaque)));
        let path: Vec<Name> = if may_be_row { qualifier.iter().chain([name]).cloned().collect() } else { Vec::new() };
        let row = frames.find_map(|(depth, frame)| {
            let sources = if may_be_row { self.sources_named(frame.select, &path) } else { Vec::new() };
            Some((depth, Binding::WholeRow(*sources.first()?)))
        });
        let Some((depth, binding)) = row.or(column) else { return Binding::Missing };
        for frame in &self.frames[depth + 1..] {
            self.tree.selects[frame.select.0].correlated = true;
        }
        binding
    }

    pub(super) fn column(&mut self, mut path: Vec<Name>) -> Resolved<Node> {
        let span = path.iter().map(|name| name.span).reduce(crate::Span::to).unwrap_or_default();
        if path.first().is_some_and(|first| self.parameters.iter().any(|name| self.same_column(name, &first.text))) {
            return Ok(Node { op: Op::Other, children: Vec::new(), span, ty: Type::Unknown });
        }
        let name = path.pop().ok_or_else(|| self.unsupported(sentence!("an empty name")))?;
        let binding = self.bind(&path, &name);
        if binding == Binding::Missing
            && let Some(value) = self.dotted_value(&path)?
        {
            return Ok(Node { op: Op::Fields(vec![name]), children: vec![value], span, ty: Type::Unknown });
        }
        let ty = match &binding {
            Binding::Slot(slot) => self.tree.field(*slot).ty,
            Binding::Item(select, index) => self.tree.select(*select).items[*index].node.ty,
            _ => Type::Unknown,
        };
        Ok(Node { op: Op::Column(Reference { qualifier: path, name, binding }), children: Vec::new(), span, ty })
    }

    /// The value that stands before the last dot of `address.city` or `name.upper()`.
    pub(super) fn dotted_value(&mut self, path: &[Name]) -> Resolved<Option<Node>> {
        if path.is_empty() || !self.catalog.dialect.facts().has_dotted_values {
            return Ok(None);
        }
        if path.len() > MAX_DOTS {
            return Err(self.unsupported(sentence!("this use of a dot")));
        }
        let value = self.column(path.to_vec())?;
        let binding = value.reference().map(|reference| &reference.binding);
        Ok((!matches!(binding, Some(Binding::Missing | Binding::WholeRow(_)))).then_some(value))
    }

    pub(super) fn star(&mut self, qualifier: Option<&ObjectName>, token: tokenizer::Span) -> Resolved<Node> {
        let path = qualifier.map(|name| self.path(name)).transpose()?.unwrap_or_default();
        let span = match (path.first(), path.last()) {
            (Some(first), Some(last)) => first.span.to(self.tokens.span(self.tokens.at(last.span.end) + 1)),
            _ => self.span_at(token).unwrap_or_default(),
        };
        let scopes = self.frames.iter().rev().take(if path.is_empty() { 1 } else { usize::MAX });
        let sources = scopes.map(|frame| self.sources_named(frame.select, &path)).find(|sources| !sources.is_empty());
        let op = Op::Star(path.last().cloned(), sources.unwrap_or_default());
        Ok(Node { op, children: Vec::new(), span, ty: Type::Unknown })
    }
}
