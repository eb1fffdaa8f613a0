//! Applies a dashboard's filter to a query: to all that the query measures, or not at all.

mod hazards;
mod placing;

use std::collections::BTreeMap;

use sqlmend_catalog::{ColumnId, TableId};

use self::placing::Place;
use crate::{Admitted, Edit, Guard, text};

/// What a filter asks of the rows of each table.
pub struct RowCondition<'a> {
    pub column: ColumnId,
    /// The condition on a table that the query calls by this name. `None` if its keys do not lead to the column.
    pub on_table: &'a dyn Fn(TableId, &str) -> Option<String>,
}

pub struct Narrowed {
    pub sql: String,
    /// For each filter, whether it was applied.
    pub applied: Vec<bool>,
}

impl Admitted {
    /// The query with each filter that can cover the whole of it and keep its meaning.
    pub fn narrowed(&self, guard: &Guard, filters: &[RowCondition]) -> Narrowed {
        let mut conditions: BTreeMap<Place, Vec<String>> = BTreeMap::new();
        let mut applied = Vec::new();
        for filter in filters {
            let is_safe = !hazards::would_change_meaning(guard, self, filter);
            let placed = if is_safe { placing::places(guard, self, filter) } else { None };
            applied.push(placed.is_some());
            for (place, condition) in placed.unwrap_or_default() {
                conditions.entry(place).or_default().push(condition);
            }
        }
        let mut edits = Vec::new();
        // An ON clause may end where a new WHERE begins, and its edits must come first.
        for (place, added) in conditions {
            let added = added.join(" AND ");
            let (existing, spans) = match place {
                Place::On(source) => (self.tree.source(source).join.on.as_ref(), None),
                Place::Where(select) => {
                    (self.tree.select(select).filter.as_ref(), Some(&self.tree.select(select).spans))
                }
            };
            if let Some(existing) = existing {
                edits.push(Edit::insert(existing.span.start, "("));
                edits.push(Edit::insert(existing.span.end, format!(") AND {added}")));
            } else if let Some(spans) = spans {
                edits.push(Edit::insert(spans.before_filter(), format!(" WHERE {added}")));
            }
        }
        Narrowed { sql: text::apply(self.sql(), &edits), applied }
    }
}
