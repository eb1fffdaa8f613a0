//! A first semantic file, from the database and perhaps a dbt manifest.

mod annotating;
mod changes;
mod dbt_filters;
mod dbt_metrics;
mod dbt_models;
mod dbt_nodes;
mod manifest;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Guard, stems};

use self::dbt_models::Models;
use self::manifest::{Manifest, entry};
use crate::profile::Proposal;

pub use self::changes::changes;
pub use self::dbt_nodes::add_tested_keys;
pub use self::manifest::is_manifest;

const HEADER: &str = "# What this database means, for sqlmend. Keep it in git.
# A line under a question is switched off. If the answer is yes, take away its `#`.
# Tables and columns also take `synonyms`; columns take `labels`, such as { P: paid }.
# `sqlmend init --json-schema` describes every key, and `sqlmend doctor` checks this file against the database.
";
const UNITS: [(&str, &str); 7] = [
    ("cent", "cents"),
    ("fen", "fen"),
    ("ms", "milliseconds"),
    ("second", "seconds"),
    ("kg", "kilograms"),
    ("km", "kilometres"),
    ("byte", "bytes"),
];

pub struct Draft {
    pub text: String,
    /// How many tables the manifest's models were found as.
    pub tables_matched: usize,
    pub metrics_imported: usize,
    /// What the manifest has and the file does not, each with its name and the reason.
    pub left_out: Vec<String>,
}

/// When a row was changed, loaded or deleted is not when its thing happened.
fn dates_its_row(column: &sqlmend_catalog::Column) -> bool {
    const OTHER_TIMES: &str = "deleted removed updated modified synced loaded etl expires expiry due birth birthday \
        删除 更新 修改 同步 到期 出生 shanchu gengxin xiugai";
    column.ty.is_dated() && !crate::profile::column_says(column, OTHER_TIMES)
}

fn table_entry(guard: &Guard, id: TableId, imported: &dbt_nodes::Imported) -> Map<String, Value> {
    let catalog = guard.catalog();
    let access = guard.access();
    let table = catalog.table(id);
    let describe = |id: ColumnId| {
        let column = catalog.column(id);
        let ending = if column.ty.is_number() { stems(&column.name).pop() } else { None };
        let unit = UNITS.iter().find(|(word, _)| Some(*word) == ending.as_deref()).map(|(_, unit)| unit);
        let description = imported.columns.get(&id).or(column.comment.as_ref());
        (column.name.clone(), entry([("description", json!(description)), ("unit", json!(unit))]).into())
    };
    let columns = access.columns(catalog, id).map(|id| catalog.column(id));
    let dated: Vec<&str> = columns.filter(|column| dates_its_row(column)).map(|column| column.name.as_str()).collect();
    let mut key = table.primary_key.clone();
    if key.is_empty() {
        key.extend(imported.unique.iter().find(|column| column.table == id).map(|column| column.position));
    }
    let key = key
        .iter()
        .map(|&position| access.allows_column(ColumnId { table: id, position }).then(|| &table.columns[position].name));
    entry([
        ("description", json!(imported.tables.get(&id).or(table.comment.as_ref()))),
        ("grain", json!(key.collect::<Option<Vec<_>>>().filter(|key| !key.is_empty()))),
        ("time", json!(if dated.len() == 1 { dated.first() } else { None })),
        ("columns", Value::Object(access.columns(catalog, id).map(describe).collect())),
    ])
}

fn relationships(guard: &Guard, imported: &dbt_nodes::Imported) -> Vec<Value> {
    let catalog = guard.catalog();
    let access = guard.access();
    let mut keys = Vec::new();
    for (id, _) in access.tables(catalog) {
        keys.extend(
            guard
                .links()
                .touching(id)
                .filter(|link| link.declared && link.child() == id)
                .map(|link| link.pairs.clone()),
        );
    }
    for &(child, parent) in &imported.keys {
        if access.allows_column(child) && access.allows_column(parent) && !keys.contains(&vec![(child, parent)]) {
            keys.push(vec![(child, parent)]);
        }
    }
    let side = |columns: Vec<ColumnId>| {
        let mut names: Vec<String> =
            columns.iter().map(|&id| format!("{}.{}", catalog.plain_name(id.table), catalog.column(id).name)).collect();
        if names.len() == 1 { json!(names.pop()) } else { json!(names) }
    };
    let relationship = |pairs: Vec<(ColumnId, ColumnId)>| {
        let (from, to) = pairs.into_iter().unzip();
        json!({"from": side(from), "to": side(to)})
    };
    keys.into_iter().map(relationship).collect()
}

/// `rejected` are the metrics and dimensions of an earlier draft that the database could not compute, each with its error.
pub fn draft(
    guard: &Guard,
    manifest: Option<&Value>,
    rejected: &BTreeMap<String, String>,
    proposals: &[Proposal],
) -> Result<Draft, String> {
    let catalog = guard.catalog();
    let manifest = Manifest::new(guard, manifest.unwrap_or(&Value::Null));
    let mut left_out = Vec::new();
    let imported = dbt_nodes::import(catalog, &manifest, &mut left_out);
    let mut models = Models::read(guard, &manifest, rejected, &mut left_out);
    let metrics = dbt_metrics::import(guard, &manifest, &models, rejected, &mut left_out);
    let mut tables = Map::new();
    for (id, _) in guard.access().tables(catalog) {
        let mut table = table_entry(guard, id, &imported);
        table.extend(models.table_entries.remove(&id).unwrap_or_default());
        tables.insert(catalog.plain_name(id), table.into());
    }
    let metrics_imported = metrics.values().filter(|metric| metric["hidden"].is_null()).count();
    // House rules would change what dbt's metrics mean.
    let proposals = if metrics.is_empty() { proposals } else { &[] };
    let unless_empty = |entries: Map<String, Value>| if entries.is_empty() { Value::Null } else { entries.into() };
    let file = entry([
        ("fiscal_year_start", 1.into()),
        ("tables", tables.into()),
        ("relationships", relationships(guard, &imported).into()),
        ("dimensions", unless_empty(models.dimensions)),
        ("metrics", unless_empty(metrics)),
    ]);
    let mut text = format!("{HEADER}{}", annotating::to_text(file.into(), proposals)?);
    if !left_out.is_empty() {
        text += "\n# Not carried over from dbt:\n";
    }
    for item in &left_out {
        text += &format!("{}\n", annotating::as_comment(&format!("- {item}")));
    }
    Ok(Draft { text, tables_matched: manifest.tables_matched(), metrics_imported, left_out })
}
