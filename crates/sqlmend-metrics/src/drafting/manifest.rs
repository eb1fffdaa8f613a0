//! Either of dbt's manifests, and which of this database's tables each of its relations is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use sqlmend_catalog::TableId;
use sqlmend_sql::Guard;

/// A schema and a name, as the manifest has them.
type Relation<'a> = (&'a str, &'a str);

pub(super) struct Manifest<'a> {
    json: &'a Value,
    tables: BTreeMap<Relation<'a>, TableId>,
}

pub fn is_manifest(json: &Value) -> bool {
    json["nodes"].is_object() || json["semantic_models"].is_array()
}

pub(super) fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value[key].as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// `manifest.json` keeps things by id, and `semantic_manifest.json` in a list.
pub(super) fn items(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(items) => items.iter().collect::<BTreeMap<_, _>>().into_values().collect(),
        _ => Vec::new(),
    }
}

/// An entry of the semantic file, without the keys that have no value.
pub(super) fn entry<const N: usize>(fields: [(&str, Value); N]) -> Map<String, Value> {
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.into(), value)).collect()
}

fn relation(node: &Value) -> Option<Relation<'_>> {
    if node["node_relation"].is_object() {
        return Some((
            text(&node["node_relation"], "schema_name").unwrap_or_default(),
            text(&node["node_relation"], "alias")?,
        ));
    }
    let is_stored = ["model", "seed", "snapshot", "source"].contains(&text(node, "resource_type")?);
    let name = text(node, "identifier").or(text(node, "alias")).or(text(node, "name"))?;
    (is_stored && node["config"]["materialized"] != "ephemeral")
        .then(|| (text(node, "schema").unwrap_or_default(), name))
}

impl<'a> Manifest<'a> {
    /// A relation is the table with its schema and name. A schema that this database lacks, such as a developer's, is
    /// taken for the one schema that holds most of its relations.
    pub fn new(guard: &Guard, json: &'a Value) -> Self {
        let catalog = guard.catalog();
        let in_schema = |schema: &str, name: &str| {
            let is_there = |id: &TableId| {
                let own = &catalog.table(*id).schema;
                guard.access().allows_table(*id)
                    && own.rsplit('.').next().is_some_and(|own| own.eq_ignore_ascii_case(schema))
            };
            catalog.namesakes(name).iter().copied().find(is_there)
        };
        let mut names_by_schema: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (schema, name) in
            ["nodes", "sources", "semantic_models"].into_iter().flat_map(|key| items(&json[key])).filter_map(relation)
        {
            names_by_schema.entry(schema).or_default().insert(name);
        }
        let mut tables = BTreeMap::new();
        for (&schema, names) in &names_by_schema {
            tables.extend(names.iter().filter_map(|&name| Some(((schema, name), in_schema(schema, name)?))));
        }
        let own_schemas: BTreeSet<&str> =
            catalog.tables().filter_map(|(_, table)| table.schema.rsplit('.').next()).collect();
        let exact: BTreeSet<TableId> = tables.values().copied().collect();
        let mut guesses: BTreeMap<TableId, Vec<Relation>> = BTreeMap::new();
        for (&schema, names) in
            names_by_schema.iter().filter(|(schema, _)| !own_schemas.iter().any(|own| own.eq_ignore_ascii_case(schema)))
        {
            let unclaimed = |own: &str| -> Vec<(TableId, Relation)> {
                let found = names.iter().filter_map(|&name| Some((in_schema(own, name)?, (schema, name))));
                found.filter(|(table, _)| !exact.contains(table)).collect()
            };
            let mut candidates: Vec<_> = own_schemas.iter().map(|own| unclaimed(own)).collect();
            candidates.sort_by_key(Vec::len);
            let best = candidates.pop().unwrap_or_default();
            let is_clear = candidates.last().is_none_or(|second| second.len() < best.len());
            if is_clear && 2 * best.len() >= names.len() {
                best.into_iter().for_each(|(table, relation)| guesses.entry(table).or_default().push(relation));
            }
        }
        for (table, claims) in guesses {
            if let [only] = claims[..] {
                tables.insert(only, table);
            }
        }
        Self { json, tables }
    }

    pub fn all(&self, key: &str) -> Vec<&'a Value> {
        items(&self.json[key])
    }

    /// A model, a source or a test, by its unique id.
    pub fn node(&self, id: &str) -> Option<&'a Value> {
        self.json["nodes"].get(id).or(self.json["sources"].get(id))
    }

    pub fn is_stored(node: &Value) -> bool {
        relation(node).is_some()
    }

    pub fn table_of(&self, node: &'a Value) -> Option<TableId> {
        self.tables.get(&relation(node)?).copied()
    }

    pub fn tables_matched(&self) -> usize {
        self.tables.len()
    }
}
