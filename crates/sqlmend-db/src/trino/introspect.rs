//! Reads each catalog's tables. Trino has no keys, so joins are inferred from names or given in the semantic file.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, Column, Dialect, EngineError, ErrorClass, Table, TableKind};

use super::client::Client;
use super::values::type_of;
use crate::connector::{Limits, Outcome};
use crate::zone::SessionZone;

const OWN_CATALOG: Duration = Duration::from_secs(120);
/// One that the URL does not name is left out if it is slower than this, or broken.
const OTHER_CATALOG: Duration = Duration::from_secs(10);

async fn texts(client: &Arc<Client>, sql: &str, time: Duration) -> Outcome<Vec<Vec<String>>> {
    let rows = client.statement(None).run("", sql, Limits { time, rows: usize::MAX, bytes: usize::MAX }).await?.rows;
    Ok(rows
        .iter()
        .map(|row| row.iter().map(|value| value.as_text().unwrap_or_default().to_owned()).collect())
        .collect())
}

async fn tables(client: &Arc<Client>, catalog: &str, schema: Option<&str>, time: Duration) -> Outcome<Vec<Table>> {
    let quoted = Dialect::Trino.quote(catalog);
    let literal = Dialect::Trino.string(catalog);
    let within = |column: &str| match schema {
        Some(schema) => format!("{column} = {}", Dialect::Trino.string(schema)),
        None => format!("{column} NOT IN ('information_schema', 'pg_catalog') AND {column} NOT LIKE '%.%'"),
    };
    let listed = format!(
        "SELECT table_schema, table_name, table_type FROM {quoted}.information_schema.tables WHERE {} ORDER BY 1, 2",
        within("table_schema")
    );
    let columns = format!(
        "SELECT table_schema, table_name, column_name, data_type, is_nullable, comment FROM {quoted}.information_schema.columns WHERE {} ORDER BY ordinal_position",
        within("table_schema")
    );
    let comments = format!(
        "SELECT schema_name, table_name, comment FROM system.metadata.table_comments WHERE catalog_name = {literal} AND {}",
        within("schema_name")
    );
    let (listed, columns, comments) = tokio::join!(
        texts(client, &listed, time),
        texts(client, &columns, time),
        texts(client, &comments, time.min(OTHER_CATALOG))
    );
    let mut tables = Vec::new();
    let mut index_of = HashMap::new();
    for [schema, name, kind] in listed?.into_iter().flat_map(<[String; 3]>::try_from) {
        index_of.insert((schema.clone(), name.clone()), tables.len());
        let kind = if kind == "VIEW" { TableKind::View } else { TableKind::Table };
        tables.push(Table { schema: format!("{catalog}.{schema}"), name, kind, ..Table::default() });
    }
    let filled = |text: String| Some(text).filter(|text| !text.is_empty());
    for [schema, table, name, declared, nullable, comment] in columns?.into_iter().flat_map(<[String; 6]>::try_from) {
        let Some(&index) = index_of.get(&(schema, table)) else { continue };
        tables[index].columns.push(Column {
            ty: type_of(&declared),
            nullable: nullable != "NO",
            comment: filled(comment),
            ..Column::new(name, declared)
        });
    }
    for [schema, table, comment] in comments.unwrap_or_default().into_iter().flat_map(<[String; 3]>::try_from) {
        index_of.get(&(schema, table)).into_iter().for_each(|&index| tables[index].comment = filled(comment.clone()));
    }
    tables.retain(|table| !table.columns.is_empty());
    Ok(tables)
}

pub(super) async fn catalog(client: &Arc<Client>) -> Outcome<Catalog> {
    let version = texts(client, "SELECT version()", OWN_CATALOG).await?.concat().concat();
    if client.zone.get().is_none() {
        let name = texts(client, "SELECT current_timezone()", OWN_CATALOG).await?.concat().concat();
        let own = TimeZone::get(&name).ok().or_else(|| DateTimeParser::new().parse_time_zone(&name).ok());
        client.zone.get_or_init(|| SessionZone::choose(client.server.timezone.as_ref(), own.unwrap_or(TimeZone::UTC)));
    }
    let (home, schema) = client.server.catalog_and_schema();
    let mut catalogs = texts(client, "SHOW CATALOGS", OWN_CATALOG).await?.concat();
    catalogs.retain(|name| name != "system");
    let asked = client.server.catalogs.iter().flatten().map(String::as_str);
    if let Some(unknown) = home.into_iter().chain(asked).find(|name| !catalogs.iter().any(|known| known == name)) {
        return Err(EngineError::new(
            ErrorClass::Input,
            format!("this Trino has no catalog {unknown}; it has {}", catalogs.join(", ")),
        ));
    }
    let read = async |name: &String| match client.server.catalogs.as_ref().map(|listed| listed.contains(name)) {
        Some(true) => tables(client, name, None, OWN_CATALOG).await,
        Some(false) if home == Some(name) => tables(client, name, schema, OWN_CATALOG).await,
        Some(false) => Ok(Vec::new()),
        None if home == Some(name) => tables(client, name, None, OWN_CATALOG).await,
        None => Ok(tables(client, name, None, OTHER_CATALOG).await.unwrap_or_default()),
    };
    let mut reads = Vec::new();
    catalogs.iter().for_each(|name| reads.push(read(name)));
    let tables = join_all(reads).await.into_iter().collect::<Outcome<Vec<_>>>()?.concat();
    let search_path = Vec::from_iter(home.zip(schema).map(|(home, schema)| format!("{home}.{schema}")));
    if let Some(path) = search_path.first().filter(|path| tables.iter().all(|table| table.schema != **path)) {
        return Err(EngineError::new(
            ErrorClass::Input,
            format!("{path} has no table that this user can read; check the URL's schema"),
        ));
    }
    let mut catalog = Catalog::new(Dialect::Trino, version, search_path, tables);
    catalog.home_catalog = home.map(str::to_owned);
    Ok(catalog)
}
