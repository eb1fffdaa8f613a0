//! Sees through a subquery or CTE that only passes rows or columns on.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::{Node, Op};

use super::Inspection;

/// A recursive CTE leads back to itself.
pub(crate) const MOST_LEVELS: usize = 32;

/// What a column of a subquery or CTE is, inside it.
pub(crate) enum Inner<'a> {
    Expression(&'a Node),
    /// A star passes it on.
    Column(Slot),
}

/// The table whose rows a source has, each at most once.
pub(crate) struct PassedTable {
    pub table: TableId,
    /// None of its rows is left out.
    pub is_whole: bool,
}

impl<'a> Inspection<'a> {
    pub fn select_behind(&self, source: SourceId) -> Option<SelectId> {
        self.tree.only_select(self.tree.query_behind(source)?)
    }

    pub fn inner(&self, slot: Slot) -> Option<Inner<'a>> {
        if let Some((_, node)) = self.behind(slot) {
            return Some(Inner::Expression(node));
        }
        let select = self.tree.select(self.select_behind(slot.source)?);
        if self.tree.source(slot.source).renames_columns {
            return None;
        }
        let name = self.tree.field(slot).name.as_deref()?;
        let is_named = |other: Option<&str>| other.is_some_and(|other| other.eq_ignore_ascii_case(name));
        let mut namesakes = Vec::new();
        for item in &select.items {
            if let Op::Star(_, sources) = &item.node.op {
                let slots = sources.iter().flat_map(|&source| self.slots_of(source));
                let passed = slots
                    .filter(|&slot| is_named(self.tree.field(slot).name.as_deref()) && !self.tree.field(slot).merged);
                let changes = item.star_changes.clone().unwrap_or_default();
                for slot in passed.filter(|slot| !changes.excluded.contains(slot)) {
                    match changes.replaced.iter().position(|slots| slots.contains(&slot)) {
                        Some(index) => namesakes.push(Inner::Expression(item.node.children[index].bare())),
                        None => namesakes.push(Inner::Column(slot)),
                    }
                }
            } else if is_named(item.alias.as_deref().or(item.node.reference().map(|column| column.name.text.as_str())))
            {
                namesakes.push(Inner::Expression(item.node.bare()));
            }
        }
        if namesakes.len() == 1 { namesakes.pop() } else { None }
    }

    pub fn passed_table(&self, mut source: SourceId) -> Option<PassedTable> {
        let mut is_whole = true;
        for _ in 0..MOST_LEVELS {
            if let Some(table) = self.tree.source(source).table() {
                return Some(PassedTable { table, is_whole });
            }
            let id = self.select_behind(source).filter(|&id| !self.tree.is_aggregated(id))?;
            let select = self.tree.select(id);
            // Such a function gives several rows for one.
            let expands = select.items.iter().flat_map(|item| item.node.walk()).any(|node| node.calls(&EXPANDING));
            if expands {
                return None;
            }
            let &[only] = &select.sources[..] else { return None };
            is_whole &= select.filter.is_none() && !select.distinct && !select.limited && select.others.is_empty();
            source = only;
        }
        None
    }

    /// Where a source shows these columns of its table, if it shows them all.
    pub fn shown_at(&self, source: SourceId, table: TableId, positions: &[usize]) -> Option<Vec<usize>> {
        let fields = &self.tree.source(source).fields;
        let shown =
            |&position: &usize| fields.iter().position(|field| field.base == Some(ColumnId { table, position }));
        positions.iter().map(shown).collect()
    }
}

const EXPANDING: [&str; 8] = [
    "unnest",
    "generate_series",
    "json_array_elements",
    "jsonb_array_elements",
    "json_array_elements_text",
    "jsonb_array_elements_text",
    "regexp_split_to_table",
    "string_to_table",
];
