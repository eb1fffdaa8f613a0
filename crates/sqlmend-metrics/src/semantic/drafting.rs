//! A first semantic file, from the database and perhaps a dbt manifest.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use sqlmend_catalog::{Catalog, ColumnId, TableId};
use sqlmend_sql::{Guard, stems};

const HEADER: &str = "# What this database means, for sqlmend. Keep it in git.
# Tables and columns also take `synonyms`; columns take `labels`, such as { P: paid }.
# `sqlmend init --json-schema` describes every key, and `sqlmend doctor` checks this file against the database.
";
const FOOTER: &str = "
# metrics:
#   revenue:
#     synonyms: [sales, 收入]
#     table: orders
#     sql: SUM(total_cents) / 100.0
#     filters: status = 'paid'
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

/// What a manifest says of the tables that exist.
#[derive(Default)]
struct Imported {
    tables: HashMap<TableId, String>,
    columns: HashMap<ColumnId, String>,
    keys: Vec<(ColumnId, ColumnId)>,
}

fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().map(str::trim).filter(|text| !text.is_empty())
}

fn import(catalog: &Catalog, manifest: &Value) -> Imported {
    let nodes = || ["nodes", "sources"].into_iter().filter_map(|key| manifest[key].as_object()).flatten();
    let table_of = |node: &Value| {
        let name = text(node, "identifier").or(text(node, "alias")).or(text(node, "name"))?;
        catalog.find(text(node, "schema"), name).or_else(|| catalog.namesakes(name).first().copied())
    };
    let tables: HashMap<&str, (TableId, &Value)> = nodes()
        .filter(|(_, node)| {
            ["model", "seed", "snapshot", "source"].contains(&text(node, "resource_type").unwrap_or_default())
        })
        .filter_map(|(id, node)| Some((id.as_str(), (table_of(node)?, node))))
        .collect();
    let column = |table: TableId, name: &str| {
        Some(ColumnId { table, position: catalog.table(table).position(name.trim_matches('"'))? })
    };
    let mut imported = Imported::default();
    for &(table, node) in tables.values() {
        imported.tables.extend(text(node, "description").map(|description| (table, description.to_owned())));
        for (name, entry) in node["columns"].as_object().into_iter().flatten() {
            imported.columns.extend(column(table, name).zip(text(entry, "description").map(str::to_owned)));
        }
    }
    let key = |test: &Value| {
        let arguments = Some(&test["test_metadata"])
            .filter(|about| about["name"] == "relationships")
            .map(|about| &about["kwargs"])?;
        let used: Vec<_> =
            test["depends_on"]["nodes"].as_array()?.iter().filter_map(|id| tables.get(id.as_str()?)).collect();
        // `to` is a call such as ref('customers'), whose last text is the parent's name.
        let parent_name = text(arguments, "to")?.split(['\'', '"']).skip(1).step_by(2).last()?;
        let parent = used.iter().find(|(_, node)| node["name"] == parent_name)?.0;
        let attached = text(test, "attached_node").and_then(|id| tables.get(id));
        let child = attached.or_else(|| used.iter().copied().find(|(table, _)| *table != parent))?.0;
        column(child, text(test, "column_name").or(text(arguments, "column_name"))?)
            .zip(column(parent, text(arguments, "field")?))
    };
    imported.keys = nodes().filter_map(|(_, node)| key(node)).collect();
    imported
}

fn without_nulls<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(
        fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value)).collect(),
    )
}

/// The file's text, and how many tables the manifest described.
pub fn draft(guard: &Guard, manifest: Option<&Value>) -> Result<(String, usize), String> {
    let catalog = guard.catalog();
    let access = guard.access();
    let imported = manifest.map(|manifest| import(catalog, manifest)).unwrap_or_default();
    let name = |id: TableId| catalog.plain_name(id);
    let mut tables = Map::new();
    let mut keys = Vec::new();
    for (id, table) in access.tables(catalog) {
        let describe = |id: ColumnId| {
            let column = catalog.column(id);
            let ending = if column.ty.is_number() { stems(&column.name).pop() } else { None };
            let unit = UNITS.iter().find(|(word, _)| Some(*word) == ending.as_deref()).map(|(_, unit)| unit);
            let description = imported.columns.get(&id).or(column.comment.as_ref());
            (column.name.clone(), without_nulls([("description", json!(description)), ("unit", json!(unit))]))
        };
        let dated: Vec<&str> = access
            .columns(catalog, id)
            .map(|id| catalog.column(id))
            .filter(|column| column.ty.is_dated())
            .map(|column| column.name.as_str())
            .collect();
        let key = table.primary_key.iter().map(|&position| {
            access.allows_column(ColumnId { table: id, position }).then(|| &table.columns[position].name)
        });
        let entry = without_nulls([
            ("description", json!(imported.tables.get(&id).or(table.comment.as_ref()))),
            ("grain", json!(key.collect::<Option<Vec<_>>>().filter(|key| !key.is_empty()))),
            ("time", json!(if dated.len() == 1 { dated.first() } else { None })),
            ("columns", Value::Object(access.columns(catalog, id).map(describe).collect())),
        ]);
        tables.insert(name(id), entry);
        keys.extend(
            guard
                .links()
                .touching(id)
                .filter(|link| link.declared && link.child() == id)
                .map(|link| link.pairs.clone()),
        );
    }
    for pair in
        imported.keys.iter().filter(|(child, parent)| access.allows_column(*child) && access.allows_column(*parent))
    {
        keys.extend((!keys.contains(&vec![*pair])).then(|| vec![*pair]));
    }
    let side = |columns: Vec<ColumnId>| {
        let mut names: Vec<String> =
            columns.iter().map(|&id| format!("{}.{}", name(id.table), catalog.column(id).name)).collect();
        if names.len() == 1 { json!(names.pop()) } else { json!(names) }
    };
    let relationship = |pairs: Vec<(ColumnId, ColumnId)>| {
        let (from, to) = pairs.into_iter().unzip();
        json!({"from": side(from), "to": side(to)})
    };
    let file = json!({"fiscal_year_start": 1, "tables": tables, "relationships": keys.into_iter().map(relationship).collect::<Vec<_>>()});
    let body = serde_saphyr::to_string(&file).map_err(|cause| cause.to_string())?;
    Ok((format!("{HEADER}{body}{FOOTER}"), imported.tables.len()))
}
