//! Tables and metrics as one caller may see them.

use serde_json::{Value, json};
use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_metrics::{Glossary, Metric};
use sqlmend_sql::Guard;

pub(crate) fn table(guard: &Guard, id: TableId) -> Value {
    let catalog = guard.catalog();
    let table = guard.catalog().table(id);
    let column = |id: ColumnId| {
        let column = catalog.column(id);
        let parent = guard.links().parents(id).find(|(_, link)| link.declared);
        json!({
            "name": column.name,
            "type": column.declared_type,
            "description": column.comment,
            "synonyms": column.synonyms,
            "is_key": table.primary_key.contains(&id.position),
            "references": parent.map(|(parent, _)| catalog.label(parent)),
        })
    };
    let columns: Vec<Value> = guard.access().columns(catalog, id).map(column).collect();
    json!({"name": catalog.plain_name(id), "description": table.comment, "synonyms": table.synonyms, "rows": guard.row_estimate(id), "columns": columns})
}

pub(crate) fn metrics(guard: &Guard, glossary: &Glossary) -> Vec<Value> {
    let told = |metric: &Metric| {
        let names = |columns: &[ColumnId]| {
            columns
                .iter()
                .filter(|&&id| guard.access().allows_column(id))
                .map(|&id| guard.catalog().label(id))
                .collect::<Vec<_>>()
        };
        json!({
            "name": metric.name,
            "kind": if metric.is_term { "term" } else { "metric" },
            "synonyms": metric.synonyms,
            "description": metric.description.as_ref().or(metric.unanswerable.as_ref()),
            "sql": sqlmend_metrics::statement(&glossary.semantics, guard, metric),
            "unit": metric.unit,
            "time": names(&metric.times),
            "decimals": metric.decimals,
            "dimensions": glossary.fields_of(guard, metric),
            "house_rules": glossary.house_rules_of(guard, metric),
        })
    };
    glossary.metrics.iter().map(|metric| told(metric)).collect()
}

/// A table that the caller may see, by its name in any letter case.
pub(crate) fn find(guard: &Guard, name: &str) -> Option<TableId> {
    guard
        .access()
        .tables(guard.catalog())
        .map(|(id, _)| id)
        .find(|&id| guard.catalog().plain_name(id).eq_ignore_ascii_case(name))
}
