//! What a dbt project's models and tests say of its tables: descriptions, and the keys that its tests really prove.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use sqlmend_catalog::{Catalog, ColumnId, ForeignKey, TableId};
use sqlmend_sql::Guard;

use super::manifest::{Manifest, text};

#[derive(Default)]
pub(super) struct Imported {
    pub tables: BTreeMap<TableId, String>,
    pub columns: BTreeMap<ColumnId, String>,
    pub unique: BTreeSet<ColumnId>,
    pub keys: Vec<(ColumnId, ColumnId)>,
}

fn column(catalog: &Catalog, table: TableId, name: &str) -> Option<ColumnId> {
    Some(ColumnId { table, position: catalog.table(table).position(name.trim_matches(['"', '`']))? })
}

/// A test of only some rows, or one that tolerates failures, proves nothing of the table.
fn is_partial(test: &Value) -> bool {
    let config = &test["config"];
    let tolerates = text(config, "error_if").is_some_and(|limit| limit.replace(' ', "") != "!=0");
    text(config, "where").is_some()
        || text(&test["test_metadata"]["kwargs"], "where").is_some()
        || tolerates
        || config["enabled"] == false
}

struct Test<'a> {
    json: &'a Value,
    arguments: &'a Value,
    /// The models that it reads, each with its table.
    reads: Vec<(&'a Value, TableId)>,
    attached: Option<TableId>,
}

impl<'a> Test<'a> {
    fn all(manifest: &Manifest<'a>, name: &str) -> Vec<Self> {
        let stored = |id: &Value| {
            let node = manifest.node(id.as_str()?)?;
            Some((node, manifest.table_of(node)?))
        };
        let test = |json: &'a Value| Self {
            json,
            arguments: &json["test_metadata"]["kwargs"],
            reads: json["depends_on"]["nodes"].as_array().into_iter().flatten().filter_map(stored).collect(),
            attached: stored(&json["attached_node"]).map(|(_, table)| table),
        };
        manifest.all("nodes").into_iter().filter(|node| node["test_metadata"]["name"] == name).map(test).collect()
    }

    fn column_of(&self, catalog: &Catalog, table: TableId) -> Option<ColumnId> {
        column(catalog, table, text(self.json, "column_name").or(text(self.arguments, "column_name"))?)
    }

    fn key(&self, catalog: &Catalog) -> Option<(ColumnId, ColumnId)> {
        // `to` is a call such as ref('customers'), whose last text is the parent's name.
        let parent_name = text(self.arguments, "to")?.split(['\'', '"']).skip(1).step_by(2).last()?;
        let mut namesakes = self.reads.iter().filter(|(node, _)| node["name"] == parent_name);
        let is_source = text(self.arguments, "to")?.contains("source(");
        let (_, parent) = namesakes.find(|(node, _)| (node["resource_type"] == "source") == is_source)?;
        let child =
            self.attached.or_else(|| self.reads.iter().map(|(_, table)| *table).find(|table| table != parent))?;
        self.column_of(catalog, child).zip(column(catalog, *parent, text(self.arguments, "field")?))
    }
}

pub(super) fn import(catalog: &Catalog, manifest: &Manifest, left_out: &mut Vec<String>) -> Imported {
    let mut imported = Imported::default();
    for node in
        [manifest.all("nodes"), manifest.all("sources")].concat().into_iter().filter(|node| Manifest::is_stored(node))
    {
        let Some(table) = manifest.table_of(node) else {
            let name = text(node, "name").unwrap_or_default();
            left_out.push(format!(
                "{} {name}: no table of this database is clearly it",
                text(node, "resource_type").unwrap_or_default()
            ));
            continue;
        };
        imported.tables.extend(text(node, "description").map(|description| (table, description.to_owned())));
        for (name, entry) in node["columns"].as_object().into_iter().flatten() {
            imported.columns.extend(column(catalog, table, name).zip(text(entry, "description").map(str::to_owned)));
        }
    }
    for test in Test::all(manifest, "unique").iter().filter(|test| !is_partial(test.json)) {
        let table = test.attached.or(test.reads.first().map(|(_, table)| *table));
        imported.unique.extend(table.and_then(|table| test.column_of(catalog, table)));
    }
    for test in Test::all(manifest, "relationships") {
        let Some((child, parent)) = test.key(catalog) else { continue };
        let name = format!("relationship {} to {}", catalog.label(child), catalog.label(parent));
        if is_partial(test.json) {
            left_out.push(format!("{name}: its test holds for only some rows"));
        } else if !imported.unique.contains(&parent) && !catalog.table(parent.table).is_unique_on(&[parent.position]) {
            left_out.push(format!("{name}: no `unique` test says that the parent has one row for each value"));
        } else {
            imported.keys.push((child, parent));
        }
    }
    imported
}

/// The guard's catalog, with the keys that a project's `unique` and `relationships` tests give.
pub fn add_tested_keys(guard: &Guard, manifest: &Value) -> Catalog {
    let mut catalog = Catalog::clone(guard.catalog());
    let imported = import(&catalog, &Manifest::new(guard, manifest), &mut Vec::new());
    for column in imported.unique {
        catalog.table_mut(column.table).unique_keys.push(vec![column.position]);
    }
    for (child, parent) in imported.keys {
        let key =
            ForeignKey { columns: vec![child.position], parent: parent.table, parent_columns: vec![parent.position] };
        let keys = &mut catalog.table_mut(child.table).foreign_keys;
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    catalog
}
