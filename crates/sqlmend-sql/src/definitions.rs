//! What a view or a generated column may read, going by the names in its definition.

use std::collections::HashSet;
use std::ops::Range;

use sqlmend_catalog::{Catalog, ColumnId, Dialect, Reads, Table, TableId};

use crate::syntax::{Kind, Tokens};

/// SQLite takes a string for a name where only a name can stand, so strings count too.
fn names_in(tokens: &Tokens, range: Range<usize>) -> HashSet<String> {
    let is_nameable = |at: &usize| matches!(tokens.kind(*at), Some(Kind::Word | Kind::QuotedName | Kind::Text));
    range.filter(is_nameable).map(|at| tokens.value(at).to_lowercase()).collect()
}

/// `None` if the definition is withheld, or calls a stored function, which may read anything.
pub fn reads_of_view(catalog: &Catalog, view: TableId, definition: &str) -> Option<Reads> {
    let tokens = Tokens::new(definition, catalog.dialect);
    let names = names_in(&tokens, 0..tokens.len());
    let calls_stored_function =
        catalog.dialect.facts().views_hide_function_calls && !names.is_disjoint(&catalog.functions);
    if names.is_empty() || calls_stored_function {
        return None;
    }
    let has_star = (0..tokens.len()).any(|at| tokens.is(at, "*") && tokens.is_any(at + 1, ", from"));
    let mut reads = Reads::default();
    for name in &names {
        reads.tables.extend(catalog.namesakes(name).iter().filter(|&&table| table != view));
    }
    reads.tables.sort();
    for &table in &reads.tables {
        for (position, column) in catalog.table(table).columns.iter().enumerate() {
            if has_star || names.contains(&column.name.to_lowercase()) {
                reads.columns.push(ColumnId { table, position });
            }
        }
    }
    Some(reads)
}

/// `definition` is the column's expression, or on SQLite the whole CREATE TABLE statement.
pub fn columns_behind_generated(table: &Table, generated: usize, definition: &str, dialect: Dialect) -> Vec<usize> {
    let tokens = Tokens::new(definition, dialect);
    let mut range = 0..tokens.len();
    if dialect.facts().keeps_whole_table_definitions {
        range = column_definition(&tokens, generated).unwrap_or(range);
    }
    let names = names_in(&tokens, range);
    let is_read = |position: &usize| names.contains(&table.columns[*position].name.to_lowercase());
    (0..table.columns.len()).filter(|&position| position != generated).filter(is_read).collect()
}

fn column_definition(tokens: &Tokens, position: usize) -> Option<Range<usize>> {
    let opening = (0..tokens.len()).find(|&at| tokens.is(at, "("))?;
    let mut bounds = vec![opening];
    bounds.extend(tokens.level(opening + 1).filter(|&at| tokens.is(at, ",")));
    bounds.push(tokens.partner(opening));
    Some(*bounds.get(position)?..*bounds.get(position + 1)?)
}
