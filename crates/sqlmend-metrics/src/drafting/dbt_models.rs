//! dbt's semantic models, as the entities of tables and as named dimensions.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use sqlmend_catalog::TableId;
use sqlmend_sql::Guard;

use super::manifest::{Manifest, entry, items, text};
use crate::Grain;

pub(super) struct Model<'a> {
    pub json: &'a Value,
    pub table: TableId,
    /// What its dimensions' names begin with.
    pub entity: &'a str,
}

#[derive(Default)]
pub(super) struct Models<'a> {
    pub all: Vec<Model<'a>>,
    pub table_entries: BTreeMap<TableId, Map<String, Value>>,
    pub dimensions: Map<String, Value>,
}

pub(super) fn name_of(element: &Value) -> &str {
    text(element, "name").unwrap_or_default()
}

/// An entity's, a dimension's or a measure's SQL, which is its name unless it says more.
pub(super) fn sql_of(element: &Value) -> String {
    match &element["expr"] {
        Value::Null => name_of(element).to_owned(),
        Value::String(sql) => sql.trim().to_owned(),
        constant => constant.to_string(),
    }
}

pub(super) fn kind_of(element: &Value, key: &str) -> String {
    text(element, key).unwrap_or_default().to_lowercase()
}

impl Model<'_> {
    fn column(&self, guard: &Guard, element: &Value) -> Option<String> {
        let table = guard.catalog().table(self.table);
        Some(table.columns[table.position(sql_of(element).trim_matches(['"', '`']))?].name.clone())
    }

    /// The keys that this model gives its table. An error if one of them cannot be said.
    fn table_entry(&self, guard: &Guard, left_out: &mut Vec<String>) -> Result<Map<String, Value>, String> {
        let mut entities = Map::new();
        entities.insert(self.entity.into(), json!({"type": "primary"}));
        for entity in items(&self.json["entities"]) {
            match self.column(guard, entity) {
                Some(column) => {
                    _ = entities
                        .insert(name_of(entity).into(), json!({"type": kind_of(entity, "type"), "column": column}))
                }
                None => left_out.push(format!(
                    "entity {} of {}: it is no plain column, so nothing is joined by it",
                    name_of(entity),
                    name_of(self.json)
                )),
            }
        }
        let mut valid = [None, None];
        let mut partitions = Map::new();
        for dimension in items(&self.json["dimensions"]) {
            let column = || {
                self.column(guard, dimension)
                    .ok_or(format!("its dimension {} decides its joins, and is no plain column", name_of(dimension)))
            };
            let validity = &dimension["type_params"]["validity_params"];
            for (bound, key) in valid.iter_mut().zip(["is_start", "is_end"]) {
                if validity[key] == true {
                    *bound = Some(column()?);
                }
            }
            if dimension["is_partition"] == true {
                partitions.insert(name_of(dimension).into(), column()?.into());
            }
        }
        Ok(entry([
            ("entities", entities.into()),
            ("valid", if valid.iter().all(Option::is_some) { json!(valid) } else { Value::Null }),
            ("partitions", if partitions.is_empty() { Value::Null } else { partitions.into() }),
        ]))
    }

    fn dimension_entry(&self, guard: &Guard, dimension: &Value) -> Result<Value, String> {
        let mut grain = None;
        if kind_of(dimension, "type") == "time" {
            let finest = text(&dimension["type_params"], "time_granularity").unwrap_or("day");
            grain = Some(Grain::named(finest).ok_or(format!("its grain, {finest}, is shorter than a day"))?);
        }
        let label = text(dimension, "label").filter(|label| *label != name_of(dimension));
        let sql = self
            .column(guard, dimension)
            .map_or_else(|| sql_of(dimension), |column| guard.dialect().identifier(&column).into_owned());
        Ok(entry([
            ("description", json!(text(dimension, "description"))),
            ("synonyms", json!(label)),
            ("table", guard.catalog().plain_name(self.table).into()),
            ("sql", sql.into()),
            ("grain", json!(grain)),
        ])
        .into())
    }

    pub fn field(&self, dimension: &str) -> String {
        format!("{}__{dimension}", self.entity)
    }
}

impl<'a> Models<'a> {
    fn add(
        &mut self,
        guard: &Guard,
        manifest: &Manifest<'a>,
        json: &'a Value,
        left_out: &mut Vec<String>,
    ) -> Result<(), String> {
        let table = manifest.table_of(json).ok_or("no table of this database is clearly its model")?;
        let entities = items(&json["entities"]);
        let with_kind =
            |kind: &str| entities.iter().find(|entity| kind_of(entity, "type") == kind).map(|entity| name_of(entity));
        let entity =
            with_kind("primary").or(text(json, "primary_entity")).or(with_kind("unique")).or(with_kind("natural"));
        let model = Model { json, table, entity: entity.unwrap_or(name_of(json)) };
        let own = model.table_entry(guard, left_out)?;
        // Two models of one table would share their joins, which dbt keeps apart.
        if self.table_entries.get(&table).is_some_and(|other| *other != own) {
            return Err("another semantic model has the same table, with other entities".into());
        }
        self.table_entries.insert(table, own);
        self.all.push(model);
        Ok(())
    }

    pub fn read(
        guard: &Guard,
        manifest: &Manifest<'a>,
        rejected: &BTreeMap<String, String>,
        left_out: &mut Vec<String>,
    ) -> Self {
        let mut models = Self::default();
        for json in manifest.all("semantic_models") {
            if let Err(why) = models.add(guard, manifest, json, left_out) {
                left_out.push(format!("semantic model {}: {why}", name_of(json)));
            }
        }
        for model in &models.all {
            for dimension in items(&model.json["dimensions"]) {
                let name = model.field(name_of(dimension));
                let written = match rejected.get(&name) {
                    Some(cause) => Err(cause.clone()),
                    None => model.dimension_entry(guard, dimension),
                };
                match written {
                    Ok(written) if models.dimensions.get(&name).is_none_or(|other| *other == written) => {
                        _ = models.dimensions.insert(name, written)
                    }
                    // The name must differ, and its last part must not.
                    Ok(written) => {
                        _ = models
                            .dimensions
                            .insert(format!("{}__{}", name_of(model.json), name_of(dimension)), written)
                    }
                    Err(why) => left_out.push(format!("dimension {name}: {why}")),
                }
            }
        }
        models
    }

    /// The name that the file gives a dimension of this model.
    pub fn name_in_file(&self, guard: &Guard, model: &Model, dimension: &str) -> Option<String> {
        let table = guard.catalog().plain_name(model.table);
        let names = [model.field(dimension), format!("{}__{dimension}", name_of(model.json))];
        names.into_iter().find(|name| self.dimensions.get(name).is_some_and(|written| written["table"] == table))
    }
}
