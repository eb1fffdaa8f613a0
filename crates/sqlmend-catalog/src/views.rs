//! What views and generated columns would show of the rows and columns that a policy withholds.

use std::collections::HashSet;

use crate::{Access, Catalog, ColumnId, Table, TableId, TableKind};

#[derive(Default)]
pub(crate) struct Exposure {
    filtered_rows: HashSet<TableId>,
    hidden_columns: HashSet<TableId>,
}

impl Exposure {
    /// Also hides the columns that are made from hidden ones.
    pub fn of(catalog: &Catalog, shared: &HashSet<TableId>, access: &mut Access) -> Self {
        let mut exposure = Self::default();
        if access.hidden.is_empty() && access.row_filters.is_empty() {
            return exposure;
        }
        // A view may read a view, so this goes on until nothing more is found.
        loop {
            let found_before = exposure.size() + access.hidden.len();
            for (id, table) in catalog.tables() {
                hide_generated_columns(id, table, access);
                if table.kind != TableKind::Table {
                    exposure.look_into(catalog, id, shared.contains(&id), access);
                }
            }
            if exposure.size() + access.hidden.len() == found_before {
                return exposure;
            }
        }
    }

    fn size(&self) -> usize {
        self.filtered_rows.len() + self.hidden_columns.len()
    }

    pub fn shows_filtered_rows(&self, view: TableId) -> bool {
        self.filtered_rows.contains(&view)
    }

    pub fn reaches_hidden_columns(&self, view: TableId) -> bool {
        self.hidden_columns.contains(&view)
    }

    fn look_into(&mut self, catalog: &Catalog, id: TableId, is_shared: bool, access: &mut Access) {
        let view = catalog.table(id);
        let is_filtered = |table: &TableId| access.filters_rows_of(*table) || self.filtered_rows.contains(table);
        let shows_filtered_rows = match &view.reads {
            Some(reads) => reads.tables.iter().any(is_filtered),
            None => !access.row_filters.is_empty(),
        };
        let is_hidden =
            |column: &ColumnId| access.hidden.contains(column) || self.hidden_columns.contains(&column.table);
        let reaches_hidden_columns = match &view.reads {
            Some(reads) => reads.columns.iter().any(is_hidden),
            None => !access.hidden.is_empty(),
        };
        if shows_filtered_rows {
            self.filtered_rows.insert(id);
        }
        if reaches_hidden_columns {
            self.hidden_columns.insert(id);
            if !is_shared {
                hide_view_columns(catalog, id, access);
            }
        }
    }
}

fn hide_generated_columns(id: TableId, table: &Table, access: &mut Access) {
    for (position, column) in table.columns.iter().enumerate() {
        if column.computed_from.iter().any(|&position| access.hidden.contains(&ColumnId { table: id, position })) {
            access.hidden.insert(ColumnId { table: id, position });
        }
    }
}

/// A view that reads a hidden column keeps only the allowed columns that it passes on as they are.
fn hide_view_columns(catalog: &Catalog, id: TableId, access: &mut Access) {
    let view = catalog.table(id);
    let name_of = |column: &ColumnId| catalog.column(*column).name.to_lowercase();
    let hidden_names: HashSet<String> = match &view.reads {
        Some(reads) => reads.columns.iter().filter(|column| access.hidden.contains(column)).map(name_of).collect(),
        None => access.hidden.iter().map(name_of).collect(),
    };
    if hidden_names.is_empty() {
        return;
    }
    for (position, column) in view.columns.iter().enumerate() {
        let may_be_computed = view.reads.as_ref().is_some_and(|reads| !reads.passed_on.contains(&position));
        if hidden_names.contains(&column.name.to_lowercase()) || may_be_computed {
            access.hidden.insert(ColumnId { table: id, position });
        }
    }
}
