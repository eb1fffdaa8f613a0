//! What a view or a generated column may read, going by the names in its definition.

use std::collections::HashSet;
use std::ops::Range;

use sqlmend_catalog::{Catalog, ColumnId, Dialect, Reads, Table, TableId};

use crate::node::{Binding, Node, Op};
use crate::resolve::resolve;
use crate::syntax::{Kind, Tokens, parse_query, with_room_for};
use crate::tree::{Origin, Tree};

/// SQLite takes a string for a name where only a name can stand, so strings count too.
fn names_in(tokens: &Tokens, range: Range<usize>) -> HashSet<String> {
    let is_nameable = |at: &usize| matches!(tokens.kind(*at), Some(Kind::Word | Kind::QuotedName | Kind::Text));
    range.filter(is_nameable).map(|at| tokens.value(at).to_lowercase()).collect()
}

/// The query of a view's definition, with or without the CREATE VIEW before it.
fn query_of(catalog: &Catalog, tokens: &Tokens) -> Option<Tree> {
    let start = if tokens.is(0, "create") { tokens.level(0).find(|&at| tokens.is(at, "as"))? + 1 } else { 0 };
    let end = tokens.len() - usize::from(tokens.follows(tokens.len(), ";"));
    with_room_for(tokens, || resolve(&*parse_query(tokens, start..end)?, tokens, catalog)).ok()
}

/// Whether one name or item may stand for other columns than its position says.
fn may_move_columns(tree: &Tree, tokens: &Tokens) -> bool {
    let matches_by_name = (0..tokens.len()).any(|at| tokens.is(at, "name") && is_set_operation_by(tokens, at));
    let may_be_recursive = tree.sources.iter().any(|source| match source.origin {
        Origin::Cte(index) => tree.queries[tree.ctes[index].query.0].compound,
        _ => false,
    });
    let spreads =
        tokens.dialect.facts().has_dotted_values && tree.nodes().any(|node| node.calls(&["columns", "unnest"]));
    matches_by_name || may_be_recursive || spreads || tree.queries.iter().any(|query| query.open)
}

fn is_set_operation_by(tokens: &Tokens, at: usize) -> bool {
    tokens.follows(at, "by") && tokens.follows(at - 1, "union all distinct")
}

fn columns_passed_on(catalog: &Catalog, view: TableId, tree: &Tree, tokens: &Tokens) -> Vec<usize> {
    let columns = &catalog.table(view).columns;
    let outputs = &tree.queries[0].outputs;
    if outputs.len() != columns.len() || may_move_columns(tree, tokens) {
        return Vec::new();
    }
    let keeps_its_name = |position: &usize| {
        let stored = outputs[*position].base.map(|stored| catalog.column(stored));
        stored.is_some_and(|stored| stored.name.eq_ignore_ascii_case(&columns[*position].name))
    };
    (0..columns.len()).filter(keeps_its_name).collect()
}

/// Whether a query is sure to read no column through a star, a whole row or a pattern.
fn names_all_it_reads(tree: &Tree) -> bool {
    let reads_unnamed = |node: &Node| match &node.op {
        Op::Column(reference) => matches!(reference.binding, Binding::WholeRow(_)),
        Op::Star(..) => true,
        _ => node.calls(&["columns"]),
    };
    !tree.nodes().any(reads_unnamed)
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
    let tree = query_of(catalog, &tokens);
    let names_all = tree.as_ref().is_some_and(names_all_it_reads);
    let has_star = (0..tokens.len()).any(|at| tokens.is(at, "*") && tokens.is_any(at + 1, ", from"));
    let renames_by_position = tree.iter().flat_map(|tree| &tree.sources).any(|source| source.renames_columns);
    let has_star = has_star || renames_by_position || (catalog.dialect.facts().has_row_values && !names_all);
    let passed_on = tree.map(|tree| columns_passed_on(catalog, view, &tree, &tokens));
    let mut reads = Reads { passed_on: passed_on.unwrap_or_default(), ..Reads::default() };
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
