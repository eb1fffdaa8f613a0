//! Reads `pg_catalog`, because `information_schema` hides keys and materialized views from a SELECT-only role.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, Column, Dialect, Table, TableId, TableKind, Type};
use tokio_postgres::{Client, Error};

use super::view_reads::add_view_reads;
use crate::zone;

pub(super) const RELATIONS: &str = "WITH relations AS (
    SELECT c.oid, c.relname, c.relkind, c.reltuples, n.nspname, n.oid AS schema_oid
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname NOT IN ('information_schema', 'sqlmend_store') AND n.nspname !~ '^pg_')";

/// `pg_partition_tree` would wait for the lock of every partition.
const TABLES: &str = "SELECT r.oid, r.nspname::text, r.relname::text, r.relkind::text, d.description,
        CASE r.relkind WHEN 'p' THEN (
            WITH RECURSIVE parts(oid) AS (
                SELECT r.oid UNION SELECT i.inhrelid FROM parts JOIN pg_inherits i ON i.inhparent = parts.oid)
            SELECT sum(p.reltuples) FROM parts JOIN pg_class p ON p.oid = parts.oid
            WHERE p.relkind <> 'p' AND p.reltuples >= 0) ELSE r.reltuples END::float8,
        has_schema_privilege(r.schema_oid, 'USAGE') AND has_any_column_privilege(r.oid, 'SELECT'),
        r.relkind = 'r' AND (r.oid IN (SELECT inhrelid FROM pg_inherits) OR r.oid IN (SELECT inhparent FROM pg_inherits))
    FROM relations r
    LEFT JOIN pg_description d ON d.objoid = r.oid AND d.objsubid = 0 AND d.classoid = 'pg_class'::regclass
    ORDER BY r.oid";

const COLUMNS: &str = "SELECT a.attrelid, a.attname::text, format_type(a.atttypid, a.atttypmod),
        format_type(CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END, NULL), a.attnotnull, d.description,
        CASE t.typtype WHEN 'e' THEN
            ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) ELSE '{}' END,
        has_column_privilege(a.attrelid, a.attnum, 'SELECT')
    FROM relations r JOIN pg_attribute a ON a.attrelid = r.oid JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_description d ON d.objoid = r.oid AND d.objsubid = a.attnum AND d.classoid = 'pg_class'::regclass
    WHERE a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum";

const UNIQUE_KEYS: &str = "SELECT i.indrelid, i.indisprimary, ARRAY(
        SELECT a.attname::text FROM unnest(i.indkey::int2[]) WITH ORDINALITY k(number, place)
        JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.number WHERE k.place <= i.indnkeyatts ORDER BY k.place)
    FROM relations r JOIN pg_index i ON i.indrelid = r.oid
    WHERE i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL";

const FOREIGN_KEYS: &str = "SELECT c.conrelid, c.confrelid, array_agg(child.attname::text ORDER BY k.place),
        array_agg(parent.attname::text ORDER BY k.place)
    FROM relations r JOIN pg_constraint c ON c.conrelid = r.oid AND c.contype = 'f'
    CROSS JOIN unnest(c.conkey, c.confkey) WITH ORDINALITY k(child, parent, place)
    JOIN pg_attribute child ON child.attrelid = c.conrelid AND child.attnum = k.child
    JOIN pg_attribute parent ON parent.attrelid = c.confrelid AND parent.attnum = k.parent
    GROUP BY c.oid, c.conrelid, c.confrelid ORDER BY c.oid";

/// The stored form of an expression is read, because printing it would wait for its table's lock.
const GENERATED_COLUMNS: &str = r"SELECT d.adrelid, a.attname::text, input.attname::text
    FROM relations r JOIN pg_attrdef d ON d.adrelid = r.oid
    JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum
    CROSS JOIN regexp_matches(d.adbin::text, ':varattno (\d+)', 'g') m
    JOIN pg_attribute input ON input.attrelid = d.adrelid AND input.attnum = m[1]::int";

const PARTITIONS: &str = "SELECT pg_partition_root(c.oid)::oid, n.nspname::text, c.relname::text
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relispartition AND c.relkind IN ('r', 'p', 'f')";

/// A row of the catalogs gets a new `xmin` whenever it changes.
const SCHEMA_VERSION: &str = "SELECT concat_ws(' ',
    (SELECT sum(hashtext(concat_ws(' ', oid, nspname, relname, relkind))) FROM relations),
    (SELECT sum(hashtext(concat_ws(' ', a.attrelid, a.attnum, a.xmin))) FROM relations r
        JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum > 0),
    (SELECT sum(c.oid::int8) FROM relations r JOIN pg_constraint c ON c.conrelid = r.oid),
    (SELECT sum(w.xmin::text::int8) FROM relations r JOIN pg_rewrite w ON w.ev_class = r.oid),
    (SELECT sum(i.inhparent::int8) FROM relations r JOIN pg_inherits i ON i.inhrelid = r.oid))";

/// Only of tables that are too large to ask.
const COMMON_VALUES: &str = "SELECT r.oid, s.attname::text, s.most_common_vals::text::text[]
    FROM relations r JOIN pg_stats s ON s.schemaname = r.nspname AND s.tablename = r.relname
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attname = s.attname JOIN pg_type t ON t.oid = a.atttypid
    WHERE r.oid = ANY($1) AND t.typcategory = 'S' AND s.most_common_vals IS NOT NULL";
const ROWS_OF_A_LARGE_TABLE: u64 = 50_000;

const SERVER: &str = "SELECT split_part(current_setting('server_version'), ' ', 1), current_schemas(false)::text[],
    ARRAY(SELECT DISTINCT lower(proname::text COLLATE \"C\") FROM pg_proc), current_database()::text AS database";

pub(super) async fn zone(client: &Client) -> Result<TimeZone, Error> {
    let row = client.query_one("SELECT current_setting('TimeZone'), EXTRACT(TIMEZONE FROM now())::int4", &[]).await?;
    let name: &str = row.try_get(0)?;
    let offset: i32 = row.try_get(1)?;
    let known = TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
    Ok(known.filter(|known| zone::offset_now(known) == offset).unwrap_or_else(|| zone::fixed(offset)))
}

pub(super) async fn schema_version(client: &Client) -> Result<String, Error> {
    client.batch_execute("SET LOCAL jit = off").await?;
    client.query_one(&format!("{RELATIONS} {SCHEMA_VERSION}"), &[]).await?.try_get(0)
}

async fn add_common_values(client: &Client, tables: &mut [Table], index_of: &HashMap<u32, usize>) -> Result<(), Error> {
    let is_large = |index: usize| tables[index].row_estimate.is_some_and(|rows| rows >= ROWS_OF_A_LARGE_TABLE);
    let large: Vec<u32> = index_of.iter().filter(|(_, index)| is_large(**index)).map(|(&oid, _)| oid).collect();
    if large.is_empty() {
        return Ok(());
    }
    for row in client.query(&format!("{RELATIONS} {COMMON_VALUES}"), &[&large]).await? {
        let Some(&index) = index_of.get(&row.try_get(0)?) else { continue };
        if let Some(position) = tables[index].position(row.try_get(1)?) {
            tables[index].columns[position].common_values = row.try_get(2)?;
        }
    }
    Ok(())
}

pub(super) async fn catalog(client: &Client) -> Result<Catalog, Error> {
    let about_relations = async |sql: &str| client.query(&format!("{RELATIONS} {sql}"), &[]).await;
    // Compiling these short queries would take longer than running them.
    client.batch_execute("SET LOCAL jit = off").await?;
    let mut tables = Vec::new();
    let mut index_of = HashMap::<u32, usize>::new();
    for row in about_relations(TABLES).await? {
        index_of.insert(row.try_get(0)?, tables.len());
        let kind = match (row.try_get(3)?, row.try_get(7)?) {
            ("v", _) => TableKind::View,
            ("m", _) => TableKind::MaterializedView,
            ("f", _) | (_, true) => TableKind::Linked,
            _ => TableKind::Table,
        };
        tables.push(Table {
            schema: row.try_get(1)?,
            name: row.try_get(2)?,
            kind,
            comment: row.try_get(4)?,
            row_estimate: row
                .try_get::<_, Option<f64>>(5)?
                .filter(|rows| *rows >= 0.0 && kind != TableKind::View)
                .map(|rows| rows as u64),
            unreadable: !row.try_get::<_, bool>(6)?,
            ..Table::default()
        });
    }
    for row in about_relations(COLUMNS).await? {
        let Some(&index) = index_of.get(&row.try_get(0)?) else { continue };
        let enum_values: Vec<String> = row.try_get(6)?;
        tables[index].columns.push(Column {
            name: row.try_get(1)?,
            declared_type: row.try_get(2)?,
            ty: if enum_values.is_empty() { Type::from_declared(row.try_get(3)?) } else { Type::Text },
            nullable: !row.try_get::<_, bool>(4)?,
            comment: row.try_get(5)?,
            enum_values,
            unreadable: !row.try_get::<_, bool>(7)?,
            ..Column::default()
        });
    }
    for row in about_relations(GENERATED_COLUMNS).await? {
        let Some(table) = index_of.get(&row.try_get(0)?).map(|&index| &mut tables[index]) else { continue };
        if let Some((generated, input)) = table.position(row.try_get(1)?).zip(table.position(row.try_get(2)?)) {
            table.columns[generated].computed_from.push(input);
        }
    }
    add_view_reads(client, &mut tables, &index_of).await?;
    add_common_values(client, &mut tables, &index_of).await?;
    for row in about_relations(UNIQUE_KEYS).await? {
        let Some(table) = index_of.get(&row.try_get(0)?).map(|&index| &mut tables[index]) else { continue };
        let key = row.try_get::<_, Vec<&str>>(2)?.into_iter().filter_map(|name| table.position(name)).collect();
        if row.try_get(1)? { table.primary_key = key } else { table.unique_keys.push(key) }
    }
    let server = client.query_one(SERVER, &[]).await?;
    let mut catalog = Catalog::new(Dialect::Postgres, server.try_get(0)?, server.try_get(1)?, tables);
    catalog.database = Some(server.try_get("database")?);
    catalog.functions = server.try_get::<_, Vec<String>>(2)?.into_iter().collect();
    for row in client.query(PARTITIONS, &[]).await? {
        if let Some(&root) = index_of.get(&row.try_get(0)?) {
            catalog.partitions.insert((row.try_get(1)?, row.try_get(2)?), TableId(root));
        }
    }
    for row in about_relations(FOREIGN_KEYS).await? {
        if let Some((&child, &parent)) = index_of.get(&row.try_get(0)?).zip(index_of.get(&row.try_get(1)?)) {
            catalog.link(
                TableId(child),
                &row.try_get::<_, Vec<String>>(2)?,
                TableId(parent),
                &row.try_get::<_, Vec<String>>(3)?,
            );
        }
    }
    Ok(catalog)
}
