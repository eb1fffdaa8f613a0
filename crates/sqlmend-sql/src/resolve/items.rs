//! A SELECT's items, and the columns that they give.

use sqlparser::ast::{self, ExcludeSelectItem, SelectItem, WildcardAdditionalOptions};

use super::{Resolved, Resolver};
use crate::ids::{SelectId, Slot, SourceId};
use crate::node::{Name, Op};
use crate::sentence;
use crate::syntax::Unreadable;
use crate::tree::{Field, Item, StarChanges};

/// More than any engine allows. Stars over stars could otherwise double the count at each step.
const MAX_OUTPUTS: usize = 4_096;

/// `COLUMNS(…)` repeats its item for each column that matches, and `UNNEST` may spread a struct.
fn gives_unknown_columns(item: &Item) -> bool {
    item.node.walk().any(|node| node.calls(&["columns"]) || (node.calls(&["unnest"]) && item.alias.is_none()))
}

pub(super) fn stands_for_many(item: &Item) -> bool {
    matches!(item.node.op, Op::Star(..)) || item.node.walk().any(|node| node.calls(&["columns"]))
}

impl Resolver<'_> {
    pub(super) fn item(&mut self, select: SelectId, item: &SelectItem) -> Resolved<Item> {
        let (node, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (self.expression(expr)?, None),
            SelectItem::ExprWithAlias { expr, alias } => (self.expression(expr)?, Some(self.fold(&self.name(alias)))),
            SelectItem::Wildcard(options) => return self.star_item(select, None, options),
            SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                return self.star_item(select, Some(name), options);
            }
            _ => return Err(self.unsupported(sentence!("this select item"))),
        };
        Ok(Item { node, alias, star_changes: None })
    }

    fn star_item(
        &mut self,
        select: SelectId,
        qualifier: Option<&ast::ObjectName>,
        options: &WildcardAdditionalOptions,
    ) -> Resolved<Item> {
        let mut node = self.star(qualifier, options.wildcard_token.0.span)?;
        let spans = &self.tree.select(select).spans;
        if spans.has_implied_star() {
            node.span = spans.items;
        }
        if options.opt_exclude.is_none() && options.opt_replace.is_none() {
            return Ok(Item { node, alias: None, star_changes: None });
        }
        let sources = if let Op::Star(_, sources) = &node.op { sources.clone() } else { Vec::new() };
        let mut changes = StarChanges::default();
        let excluded = match &options.opt_exclude {
            Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
            Some(ExcludeSelectItem::Multiple(names)) => names,
            None => &[],
        };
        for name in excluded {
            changes.excluded.extend(self.slots_at(&sources, &self.path(name)?));
        }
        if !excluded.is_empty() {
            let keyword = self.tokens.at(node.span.end);
            let last_name = excluded.last().and_then(|name| self.path(name).ok()?.pop());
            let end = self.tokens.span(self.tokens.group_end(keyword + 1));
            changes.exclusion = last_name.map(|name| self.tokens.span(keyword).to(name.span).to(end));
        }
        for replacement in options.opt_replace.iter().flat_map(|replace| &replace.items) {
            node.children.push(self.expression(&replacement.expr)?);
            changes.replaced.push(self.slots_at(&sources, &[self.name(&replacement.column_name)]));
        }
        Ok(Item { node, alias: None, star_changes: Some(changes) })
    }

    fn slots_at(&self, sources: &[SourceId], path: &[Name]) -> Vec<Slot> {
        let Some((name, qualifier)) = path.split_last() else { return Vec::new() };
        let mut sources = sources.to_vec();
        sources.retain(|&source| self.answers_to(self.tree.source(source), qualifier));
        self.slots_named(&sources, &self.fold(name), true)
    }

    /// Its columns, and whether it may have others.
    pub(super) fn outputs_of(&self, select: SelectId) -> Resolved<(Vec<Field>, bool)> {
        let mut outputs = Vec::new();
        let mut open = false;
        for item in &self.tree.select(select).items {
            if let Op::Star(qualifier, sources) = &item.node.op {
                open |= sources.is_empty();
                for &source in sources {
                    open |= self.tree.source(source).open;
                    for (position, field) in self.tree.source(source).fields.iter().enumerate() {
                        if qualifier.is_some() || !field.merged {
                            outputs.extend(shown_by_star(item, Slot { source, position }, field));
                        }
                    }
                }
            } else {
                open |= self.catalog.dialect.facts().has_dotted_values && gives_unknown_columns(item);
                let name = item.alias.clone().or_else(|| self.implicit_name(&item.node));
                outputs.push(Field { name, ty: item.node.ty, base: self.tree.base(&item.node), merged: false });
            }
            if outputs.len() > MAX_OUTPUTS {
                return Err(Unreadable::TooLarge(sentence!(
                    "a SELECT gives more than {} columns; name fewer",
                    MAX_OUTPUTS
                )));
            }
        }
        Ok((outputs, open))
    }
}

fn shown_by_star(star: &Item, slot: Slot, field: &Field) -> Option<Field> {
    let unchanged = Field { merged: false, ..field.clone() };
    let Some(changes) = &star.star_changes else { return Some(unchanged) };
    if changes.excluded.contains(&slot) {
        return None;
    }
    match changes.replaced.iter().position(|slots| slots.contains(&slot)) {
        Some(index) => Some(Field { ty: star.node.children[index].ty, base: None, ..unchanged }),
        None => Some(unchanged),
    }
}
