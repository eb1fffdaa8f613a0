//! Reads the catalog from DuckDB's own table functions.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use sqlmend_catalog::{Catalog, Column, Dialect, Table, TableId, TableKind};
use sqlmend_sql::syntax::{Kind, Tokens};
use sqlmend_sql::{columns_behind_generated, reads_of_view};

use super::handles::{Called, Connection};

const TABLES: &str = "SELECT table_oid::VARCHAR AS id, schema_name, table_name, comment, estimated_size::VARCHAR, sql
        FROM duckdb_tables() WHERE database_name = current_database() AND NOT internal
    UNION ALL SELECT view_oid::VARCHAR, schema_name, view_name, comment, NULL, sql
        FROM duckdb_views() WHERE database_name = current_database() AND NOT internal
    ORDER BY 2, 3";

const COLUMNS: &str = "SELECT table_oid::VARCHAR, column_name, data_type, is_nullable::VARCHAR, comment, column_default
    FROM duckdb_columns() WHERE database_name = current_database() AND NOT internal ORDER BY table_oid, column_index";

const KEYS: &str = "SELECT table_oid::VARCHAR, constraint_type, array_to_string(constraint_column_names, chr(31)),
        referenced_table, array_to_string(referenced_column_names, chr(31))
    FROM duckdb_constraints() WHERE database_name = current_database() ORDER BY table_oid, constraint_index";

const UNIQUE_INDEXES: &str =
    "SELECT table_oid::VARCHAR, sql FROM duckdb_indexes() WHERE database_name = current_database() AND is_unique";

const FUNCTIONS: &str = "SELECT DISTINCT lower(function_name), internal::VARCHAR FROM duckdb_functions()";

/// Each reads a table that is named in a string.
const READ_ANYTHING: [&str; 5] =
    ["query", "query_table", "json_execute_serialized_sql", "histogram", "histogram_values"];

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn names(joined: &str) -> Vec<String> {
    joined.split('\u{1f}').map(str::to_owned).collect()
}

fn enum_values(declared: &str) -> Vec<String> {
    if !declared.starts_with("ENUM(") || !declared.ends_with(')') {
        return Vec::new();
    }
    let tokens = Tokens::new(declared, Dialect::DuckDb);
    (0..tokens.len()).filter(|&at| tokens.kind(at) == Some(Kind::Text)).map(|at| tokens.value(at)).collect()
}

/// `None` if the index is on an expression.
fn indexed_columns(table: &Table, definition: &str) -> Option<Vec<usize>> {
    let tokens = Tokens::new(definition, Dialect::DuckDb);
    let opening = (0..tokens.len()).find(|&at| tokens.is(at, "("))?;
    let parts = tokens.level(opening + 1).filter(|&at| !tokens.is(at, ","));
    parts.map(|at| table.position(&tokens.value(at))).collect()
}

fn calls_any(definition: &str, functions: &HashSet<&str>) -> bool {
    let tokens = Tokens::new(definition, Dialect::DuckDb);
    (0..tokens.len()).any(|at| tokens.is(at + 1, "(") && functions.contains(tokens.value(at).to_lowercase().as_str()))
}

/// Row counts and identifiers are left out, because each rebuild of the same tables changes them.
pub(super) fn schema_version(connection: &Connection) -> Called<String> {
    let mut hasher = DefaultHasher::new();
    for table in connection.texts(TABLES)? {
        (&table[1..4], &table[5]).hash(&mut hasher);
    }
    let mut columns: Vec<_> = connection.texts(COLUMNS)?.into_iter().map(|mut column| column.split_off(1)).collect();
    columns.sort();
    columns.hash(&mut hasher);
    Ok(hasher.finish().to_string())
}

fn add_columns(connection: &Connection, tables: &mut [Table], index_of: &HashMap<&str, usize>) -> Called<()> {
    let mut expressions = Vec::new();
    for row in connection.texts(COLUMNS)? {
        let Some(&index) = index_of.get(row[0].as_str()) else { continue };
        // A generated column's expression is given as its default.
        if !row[5].is_empty() {
            expressions.push((index, tables[index].columns.len(), row[5].clone()));
        }
        tables[index].columns.push(Column {
            nullable: row[3] == "true",
            comment: unless_empty(&row[4]),
            enum_values: enum_values(&row[2]),
            ..Column::new(&row[1], &row[2])
        });
    }
    for (index, position, expression) in expressions {
        let inputs = columns_behind_generated(&tables[index], position, &expression, Dialect::DuckDb);
        tables[index].columns[position].computed_from = inputs;
    }
    Ok(())
}

fn add_keys(connection: &Connection, catalog: &mut Catalog, index_of: &HashMap<&str, usize>) -> Called<()> {
    for row in connection.texts(KEYS)? {
        let Some(id) = index_of.get(row[0].as_str()).copied().map(TableId) else { continue };
        let columns = names(&row[2]);
        let table = catalog.table_mut(id);
        let key = columns.iter().filter_map(|name| table.position(name)).collect();
        match row[1].as_str() {
            "PRIMARY KEY" => table.primary_key = key,
            "UNIQUE" => table.unique_keys.push(key),
            "FOREIGN KEY" => {
                // A key cannot leave its schema.
                if let Some(parent) = catalog.find(Some(&catalog.table(id).schema), &row[3]) {
                    catalog.link(id, &columns, parent, &names(&row[4]));
                }
            }
            _ => {}
        }
    }
    for row in connection.texts(UNIQUE_INDEXES)? {
        let Some(&index) = index_of.get(row[0].as_str()) else { continue };
        let table = catalog.table_mut(TableId(index));
        table.unique_keys.extend(indexed_columns(table, &row[1]));
    }
    Ok(())
}

pub(super) fn catalog(connection: &Connection, version: String) -> Called<Catalog> {
    let listed = connection.texts(TABLES)?;
    let mut tables = Vec::new();
    let mut index_of = HashMap::new();
    for row in &listed {
        index_of.insert(row[0].as_str(), tables.len());
        tables.push(Table {
            schema: row[1].clone(),
            name: row[2].clone(),
            kind: if row[5].starts_with("CREATE TABLE") { TableKind::Table } else { TableKind::View },
            comment: unless_empty(&row[3]),
            row_estimate: row[4].parse().ok(),
            ..Table::default()
        });
    }
    add_columns(connection, &mut tables, &index_of)?;
    let mut catalog = Catalog::new(Dialect::DuckDb, version, vec!["main".into()], tables);
    catalog.database = connection.texts("SELECT current_database()")?.concat().pop();
    add_keys(connection, &mut catalog, &index_of)?;

    let functions = connection.texts(FUNCTIONS)?;
    let macros = functions.iter().filter(|function| function[1] == "false").map(|function| function[0].as_str());
    let hide_their_reads: HashSet<&str> = macros.chain(READ_ANYTHING).collect();
    catalog.functions = functions.iter().map(|function| function[0].clone()).collect();
    for (index, row) in listed.iter().enumerate() {
        let view = TableId(index);
        if catalog.table(view).kind == TableKind::View && !calls_any(&row[5], &hide_their_reads) {
            catalog.table_mut(view).reads = reads_of_view(&catalog, view, &row[5]);
        }
    }
    Ok(catalog)
}
