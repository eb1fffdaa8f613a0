//! Reads a SQLite file's tables, keys, comments and sizes.

use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::{Connection, Result};
use sqlmend_catalog::{Catalog, Column, Dialect, Table, TableId, TableKind};
use sqlmend_sql::{columns_behind_generated, reads_of_view};

/// Tables up to this size are counted; larger ones are estimated.
const COUNTED_ROWS: i64 = 5_000;
const SMALLEST_ROW_BYTES: i64 = 16;

const TABLES: &str = "SELECT s.name, l.type, coalesce(s.sql, '') FROM sqlite_schema s \
    JOIN pragma_table_list l ON l.name = s.name AND l.schema = 'main' \
    WHERE s.type IN ('table', 'view') AND l.type <> 'shadow' AND s.name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY s.rowid";
const UNIQUE_KEYS: &str = "SELECT l.name, i.cid FROM pragma_index_list(?1) l, pragma_index_info(l.name) i \
    WHERE l.\"unique\" AND NOT l.partial ORDER BY l.name";

fn rows<T>(
    connection: &Connection,
    sql: &str,
    table: &str,
    read: impl FnMut(&rusqlite::Row) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map([table], read)?.collect()
}

/// SQLite keeps comments only inside the CREATE statement. One at the end of a line belongs to what the line defines.
fn attach_comments(table: &mut Table, definition: &str) {
    for (index, line) in definition.lines().enumerate() {
        let outside_quotes = |(code, _): &(&str, &str)| code.matches('\'').count().is_multiple_of(2);
        let Some((code, comment)) = line.split_once("--").or_else(|| line.split_once("/*")).filter(outside_quotes)
        else {
            continue;
        };
        let comment =
            Some(comment.split("*/").next().unwrap_or_default().trim().to_owned()).filter(|text| !text.is_empty());
        let code = if index == 0 { code.split_once('(').map_or("", |(_, columns)| columns) } else { code };
        let defined = |definition: &str| {
            let definition = definition.trim_start_matches([' ', '\t', '(', '"', '`', '[']);
            let is_whole = |rest: &str| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            let named = table
                .columns
                .iter()
                .enumerate()
                .filter(|(_, column)| definition.strip_prefix(&column.name).is_some_and(is_whole));
            named.max_by_key(|(_, column)| column.name.len()).map(|(position, _)| position)
        };
        // A comment is about the last column on its line. A key's list of columns defines none.
        let is_key = code.to_ascii_uppercase().trim_start_matches([' ', '\t', ',']).starts_with("PRIMARY KEY");
        let column = if is_key { None } else { code.rsplit(',').find_map(defined) };
        match column {
            Some(position) => table.columns[position].comment = comment,
            None if index == 0 => table.comment = comment,
            None => {}
        }
    }
}

fn row_estimate(connection: &Connection, name: &str) -> Option<u64> {
    let table = Dialect::Sqlite.quote(name);
    let number = |sql: String| connection.query_row(&sql, [], |row| row.get::<_, i64>(0)).ok();
    let counted = number(format!("SELECT count(*) FROM (SELECT 1 FROM {table} LIMIT {COUNTED_ROWS})"))?;
    let analysed = || {
        number(format!(
            "SELECT max(CAST(stat AS INTEGER)) FROM sqlite_stat1 WHERE tbl = {}",
            Dialect::Sqlite.string(name)
        ))
    };
    // Keys may be sparse, so their range is capped by what the file could hold.
    let key_range = || {
        let capacity =
            format!("(SELECT page_count * page_size / {SMALLEST_ROW_BYTES} FROM pragma_page_count, pragma_page_size)");
        number(format!(
            "SELECT CAST(min((SELECT max(rowid) FROM {table}) - (SELECT min(rowid) FROM {table}) + 1, {capacity}) AS INTEGER)"
        ))
    };
    let estimate =
        if counted < COUNTED_ROWS { counted } else { analysed().or_else(key_range).unwrap_or(counted).max(counted) };
    estimate.try_into().ok()
}

fn table(connection: &Connection, name: String, kind: &str, definition: &str) -> Result<Table> {
    let sql = "SELECT name, type, \"notnull\", pk FROM pragma_table_xinfo(?1) WHERE hidden <> 1";
    let described = rows(connection, sql, &name, |row| {
        let column = Column::new(row.get::<_, String>(0)?, row.get::<_, String>(1)?);
        let key_order = row.get::<_, i64>(3)?;
        // Any primary key but an INTEGER one may hold NULL, unless it says NOT NULL.
        let is_row_number = key_order > 0 && column.declared_type.eq_ignore_ascii_case("integer");
        Ok((Column { nullable: !row.get::<_, bool>(2)? && !is_row_number, ..column }, key_order))
    })?;
    let mut primary_key: Vec<usize> = (0..described.len()).filter(|&position| described[position].1 > 0).collect();
    primary_key.sort_by_key(|&position| described[position].1);
    let parts = rows(connection, UNIQUE_KEYS, &name, |row| Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?)))?;
    let indexes = parts.chunk_by(|a, b| a.0 == b.0);
    let kind = match kind {
        "view" => TableKind::View,
        "virtual" => TableKind::Linked,
        _ => TableKind::Table,
    };
    let mut table = Table {
        schema: "main".into(),
        kind,
        columns: described.into_iter().map(|(column, _)| column).collect(),
        primary_key,
        unique_keys: indexes
            .filter_map(|parts| parts.iter().map(|part| usize::try_from(part.1).ok()).collect())
            .collect(),
        row_estimate: (kind == TableKind::Table).then(|| row_estimate(connection, &name)).flatten(),
        name,
        ..Table::default()
    };
    attach_comments(&mut table, definition);
    let sql = "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden IN (2, 3)";
    for generated in rows(connection, sql, &table.name, |row| row.get::<_, String>(0))? {
        if let Some(position) = table.position(&generated) {
            let inputs = columns_behind_generated(&table, position, definition, Dialect::Sqlite);
            table.columns[position].computed_from = inputs;
        }
    }
    Ok(table)
}

/// The file's own counter of schema changes would be the same in two exports with different columns.
pub(super) fn schema_version(connection: &Connection) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    let mut definitions = connection.prepare("SELECT coalesce(sql, '') FROM sqlite_schema")?;
    for definition in definitions.query_map([], |row| row.get::<_, String>(0))? {
        definition?.hash(&mut hasher);
    }
    Ok(hasher.finish().to_string())
}

pub(super) fn catalog(connection: &Connection) -> Result<Catalog> {
    let listed: Vec<(String, String, String)> =
        connection.prepare(TABLES)?.query_map([], |row| row.try_into())?.collect::<Result<_>>()?;
    // A view over a dropped table, or a virtual table whose module we lack, must not hide the rest.
    let tables =
        listed.iter().filter_map(|(name, kind, definition)| table(connection, name.clone(), kind, definition).ok());
    let mut catalog = Catalog::new(Dialect::Sqlite, rusqlite::version().into(), vec!["main".into()], tables.collect());
    catalog.functions = connection
        .prepare("SELECT name FROM pragma_function_list")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_>>()?;
    for (name, kind, definition) in &listed {
        if let Some(view) = catalog.find(None, name)
            && kind == "view"
        {
            catalog.table_mut(view).reads = reads_of_view(&catalog, view, definition);
        }
    }
    let count = catalog.tables().len();
    for child in (0..count).map(TableId) {
        let sql = "SELECT id, \"table\", \"from\", \"to\" FROM pragma_foreign_key_list(?1) ORDER BY id DESC, seq";
        let parts: Vec<(i64, String, String, Option<String>)> =
            rows(connection, sql, &catalog.table(child).name, |row| row.try_into())?;
        for key in parts.chunk_by(|a, b| a.0 == b.0) {
            let columns: Vec<String> = key.iter().map(|part| part.2.clone()).collect();
            let parent_columns: Vec<String> = key.iter().filter_map(|part| part.3.clone()).collect();
            if let Some(parent) = catalog.find(None, &key[0].1) {
                catalog.link(child, &columns, parent, &parent_columns);
            }
        }
    }
    Ok(catalog)
}
