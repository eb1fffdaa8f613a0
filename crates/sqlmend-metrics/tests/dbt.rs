//! What is taken from a dbt project, and what is not.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use sqlmend_catalog::{Catalog, Column, Dialect, Policy, Table};
use sqlmend_metrics::{Draft, draft};
use sqlmend_sql::Guard;

fn drafted(manifest: &Value) -> (Draft, Value) {
    let table = |schema: &str, name: &str| Table {
        schema: schema.into(),
        name: name.into(),
        columns: vec![Column::new("id", "int"), Column::new("buyer", "int"), Column::new("sold", "date")],
        ..Table::default()
    };
    let tables = vec![table("raw", "sales"), table("marts", "sales"), table("marts", "buyers")];
    let catalog = Catalog::new(Dialect::Postgres, String::new(), Vec::new(), tables);
    let guard = Guard::new(Arc::new(catalog), &Policy::default(), &BTreeMap::new()).unwrap();
    let draft = draft(&guard, Some(manifest), &BTreeMap::new(), &[]).unwrap();
    let file = serde_saphyr::from_str(&draft.text).unwrap();
    (draft, file)
}

fn project(relationship_config: Value, has_unique_test: bool) -> Value {
    let model = |name: &str| json!({"resource_type": "model", "name": name, "schema": "dev_one", "description": format!("All {name}")});
    let mut nodes = json!({
        "model.sales": model("sales"),
        "model.buyers": model("buyers"),
        "test.link": {
            "resource_type": "test", "attached_node": "model.sales", "column_name": "buyer", "config": relationship_config,
            "depends_on": {"nodes": ["model.buyers", "model.sales"]},
            "test_metadata": {"name": "relationships", "kwargs": {"to": "ref('buyers')", "field": "id"}},
        },
    });
    if has_unique_test {
        nodes["test.key"] = json!({"resource_type": "test", "attached_node": "model.buyers", "column_name": "id", "test_metadata": {"name": "unique"}});
    }
    json!({"nodes": nodes})
}

#[test]
fn only_a_whole_test_to_a_unique_parent_makes_a_key() {
    let (_, file) = drafted(&project(json!({}), true));
    assert_eq!(file["relationships"], json!([{"from": "marts.sales.buyer", "to": "marts.buyers.id"}]));
    for (manifest, why) in
        [(project(json!({"where": "id > 5"}), true), "only some rows"), (project(json!({}), false), "no `unique` test")]
    {
        let (draft, file) = drafted(&manifest);
        assert!(file["relationships"] == json!([]) && draft.left_out[0].contains(why), "{:?}", draft.left_out);
    }
}

#[test]
fn a_developers_schema_is_the_one_that_holds_most_of_its_models() {
    let (_, file) = drafted(&project(json!({}), true));
    assert_eq!(
        (&file["tables"]["marts.sales"]["description"], &file["tables"]["raw.sales"]["description"]),
        (&json!("All sales"), &Value::Null)
    );
    let lone = json!({"nodes": {"model.sales": project(json!({}), true)["nodes"]["model.sales"]}});
    let (draft, _) = drafted(&lone);
    assert_eq!(
        (draft.tables_matched, &draft.left_out[..]),
        (0, &["model sales: no table of this database is clearly it".to_owned()][..])
    );
}

#[test]
fn a_metric_keeps_its_meaning_or_is_listed_with_those_that_need_it() {
    let derived = |name: &str, input: Value| json!({"name": name, "type": "derived", "type_params": {"expr": "2 * earlier", "metrics": [input]}});
    let manifest = json!({
        "semantic_models": [{
            "name": "sales", "node_relation": {"schema_name": "marts", "alias": "sales"}, "defaults": {"agg_time_dimension": "sold"},
            "entities": [{"name": "sale", "type": "primary", "expr": "id"}],
            "measures": [{"name": "count", "agg": "sum", "expr": 1}],
            "dimensions": [{"name": "sold", "type": "time", "type_params": {"time_granularity": "day"}}],
        }],
        "metrics": [
            {"name": "late", "type": "simple", "type_params": {"measure": {"name": "count"}},
             "filter": {"where_filters": [{"where_sql_template": "{{ TimeDimension('sale__sold', 'month') }} > '2024-01-01'"}]}},
            derived("weekly", json!({"name": "late", "alias": "earlier", "offset_window": {"count": 1, "granularity": "week"}})),
            derived("hourly", json!({"name": "late", "alias": "earlier", "offset_window": {"count": 1, "granularity": "hour"}})),
            derived("on hourly", json!({"name": "hourly", "alias": "earlier"})),
        ],
    });
    let (draft, file) = drafted(&manifest);
    assert_eq!(file["metrics"]["late"]["filters"], json!(["{sale__sold__month} > '2024-01-01'"]));
    assert_eq!(file["metrics"]["weekly"]["sql"], "2 * {earlier in weekly}");
    assert_eq!(
        file["metrics"]["earlier in weekly"],
        json!({"of": "late", "shift": "1 week", "meaning": "dbt", "hidden": true})
    );
    let left_out: Vec<&str> = draft.left_out.iter().filter_map(|item| item.split(':').next()).collect();
    assert_eq!((draft.metrics_imported, left_out), (2, vec!["metric hourly", "metric on hourly"]));
}
