//! Reads the parts of `information_schema` that a SELECT-only account sees whole.

use std::collections::HashMap;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Result};
use sqlmend_catalog::{Catalog, Column, Dialect, Table, TableId, TableKind};
use sqlmend_sql::{columns_behind_generated, reads_of_view};

type TableRow = (String, String, String, Option<String>, Option<u64>);
type ColumnRow = (String, String, String, String, String, Option<String>, String, Option<String>);
type KeyRow = (String, String, String, u64, String, String, String, String);

const USER_SCHEMAS: &str = "table_schema NOT IN ('information_schema', 'mysql', 'performance_schema', 'sys')";

/// The labels of `enum('a','it''s')`.
fn enum_values(declared: &str) -> Vec<String> {
    let list = declared.strip_prefix("enum('").and_then(|rest| rest.strip_suffix("')"));
    list.into_iter().flat_map(|list| list.split("','")).map(|label| label.replace("''", "'")).collect()
}

fn comment(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty() && text != "VIEW")
}

pub(super) async fn schema_version(connection: &mut Conn) -> Result<String> {
    let parts = [
        ("columns", "column_name, ordinal_position, column_type, is_nullable, generation_expression"),
        ("key_column_usage", "column_name, referenced_table_name"),
        ("views", "view_definition"),
    ];
    let mut sums = Vec::new();
    for (view, fields) in parts {
        let checksum = format!("crc32(concat_ws(' ', table_schema, table_name, {fields}))");
        sums.push(format!("(SELECT sum({checksum}) FROM information_schema.{view} WHERE {USER_SCHEMAS})"));
    }
    let version = connection.query_first(format!("SELECT concat_ws(' ', {})", sums.join(", "))).await?;
    Ok(version.unwrap_or_default())
}

pub(super) async fn catalog(connection: &mut Conn, dialect: Dialect) -> Result<Catalog> {
    let from = |view: &str| format!("FROM information_schema.{view} WHERE {USER_SCHEMAS}");
    let mut tables = Vec::new();
    let mut index_of = HashMap::new();
    let listed: Vec<TableRow> = connection
        .query(format!("SELECT table_schema, table_name, table_type, table_comment, table_rows {} AND table_type <> 'SEQUENCE' ORDER BY 1, 2", from("tables")))
        .await?;
    for (schema, name, kind, remark, row_estimate) in listed {
        index_of.insert((schema.clone(), name.clone()), tables.len());
        let kind = if kind == "VIEW" { TableKind::View } else { TableKind::Table };
        tables.push(Table { schema, name, kind, comment: comment(remark), row_estimate, ..Table::default() });
    }

    let fields = "table_schema, table_name, column_name, column_type, is_nullable, column_comment, privileges, generation_expression";
    let columns: Vec<ColumnRow> =
        connection.query(format!("SELECT {fields} {} ORDER BY ordinal_position", from("columns"))).await?;
    let mut generated = Vec::new();
    for (schema, table, name, declared, nullable, remark, privileges, expression) in columns {
        let Some(&index) = index_of.get(&(schema, table)) else { continue };
        if let Some(expression) = expression.filter(|expression| !expression.is_empty()) {
            generated.push((index, tables[index].columns.len(), expression));
        }
        let enum_values = enum_values(&declared);
        let unreadable = !privileges.contains("select");
        let column = Column::new(name, if enum_values.is_empty() { declared } else { "enum".into() });
        tables[index].columns.push(Column {
            nullable: nullable == "YES",
            comment: comment(remark),
            enum_values,
            unreadable,
            ..column
        });
    }
    for (index, position, expression) in generated {
        // MySQL shows each quote of the expression with a backslash before it.
        let expression = expression.replace("\\'", "'");
        let inputs = columns_behind_generated(&tables[index], position, &expression, dialect);
        tables[index].columns[position].computed_from = inputs;
    }
    tables.iter_mut().for_each(|table| table.unreadable = table.columns.iter().all(|column| column.unreadable));

    let mut parts: Vec<(String, String, String, u64, Option<String>)> = connection
        .query(format!(
            "SELECT table_schema, table_name, index_name, seq_in_index, column_name {} AND non_unique = 0",
            from("statistics")
        ))
        .await?;
    parts.sort();
    for key in parts.chunk_by(|a, b| (&a.0, &a.1, &a.2) == (&b.0, &b.1, &b.2)) {
        let Some(table) = index_of.get(&(key[0].0.clone(), key[0].1.clone())).map(|&index| &mut tables[index]) else {
            continue;
        };
        match key.iter().map(|part| table.position(part.4.as_ref()?)).collect() {
            Some(positions) if key[0].2 == "PRIMARY" => table.primary_key = positions,
            positions => table.unique_keys.extend(positions),
        }
    }

    let (version, database, folds_case): (String, Option<String>, u8) = connection
        .query_first("SELECT substring_index(version(), '-', 1), database(), @@lower_case_table_names")
        .await?
        .unwrap_or_default();
    let mut catalog = Catalog::new(dialect, version, database.into_iter().collect(), tables);
    catalog.tables_are_case_sensitive = folds_case == 0;
    let routines = "SELECT lower(routine_name) FROM information_schema.routines WHERE routine_type = 'FUNCTION'";
    catalog.functions = connection.query::<String, _>(routines).await?.into_iter().collect();

    if catalog.tables().any(|(_, table)| table.kind == TableKind::View) {
        let views: Vec<(String, String, Option<String>)> =
            connection.query(format!("SELECT table_schema, table_name, view_definition {}", from("views"))).await?;
        for (schema, name, definition) in views {
            let Some(&index) = index_of.get(&(schema, name)) else { continue };
            let reads = reads_of_view(&catalog, TableId(index), &definition.unwrap_or_default());
            catalog.table_mut(TableId(index)).reads = reads;
        }
    }
    let fields = "table_schema, table_name, constraint_name, ordinal_position, column_name, referenced_table_schema, \
        referenced_table_name, referenced_column_name";
    let mut parts: Vec<KeyRow> = connection
        .query(format!("SELECT {fields} {} AND referenced_column_name IS NOT NULL", from("key_column_usage")))
        .await?;
    parts.sort();
    for key in parts.chunk_by(|a, b| (&a.0, &a.1, &a.2) == (&b.0, &b.1, &b.2)) {
        let id = |schema: &String, name: &String| index_of.get(&(schema.clone(), name.clone())).copied().map(TableId);
        if let Some((child, parent)) = id(&key[0].0, &key[0].1).zip(id(&key[0].5, &key[0].6)) {
            let (columns, parent_columns): (Vec<_>, Vec<_>) =
                key.iter().map(|part| (part.4.clone(), part.7.clone())).unzip();
            catalog.link(child, &columns, parent, &parent_columns);
        }
    }
    Ok(catalog)
}
