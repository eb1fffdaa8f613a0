//! What an agent is told of tables: which ones a search is for, and all that a query of one should know.

use serde_json::{Value, json};
use sqlmend_catalog::TableId;
use sqlmend_core::{Engine, Request};
use sqlmend_metrics::profile::Profiler;
use sqlmend_metrics::{Glossary, house_rule_lines};
use sqlmend_sql::{Guard, Link};

use crate::problem::{Problem, Reply};
use crate::schema;

const TABLES_DESCRIBED: usize = 6;
const TABLES_NAMED: usize = 100;
const MOST_JOINS: usize = 24;

pub(crate) async fn search(engine: &Engine, query: String) -> Reply<Value> {
    let context = engine.context(Request::ask(query), drop).await?;
    let mut ranked: Vec<_> = context.recalled.iter().collect();
    ranked.sort_by(|one, other| other.relevance.total_cmp(&one.relevance));
    let (best, others) = ranked.split_at(ranked.len().min(TABLES_DESCRIBED));
    let describe = |guard: &Guard, glossary: &Glossary| {
        let mut tables = Vec::new();
        for found in best {
            let Some(id) = schema::find(guard, &found.table) else { continue };
            let mut table = schema::table(guard, id);
            table["why"] =
                if found.is_match() { json!(found.reasons) } else { json!(["nothing in the search points to it"]) };
            table["house_rules"] = house_rule_lines(&glossary.semantics, guard, id).into();
            tables.push(table);
        }
        json!({
            "dialect": guard.dialect().name(), "today": engine.today(), "timezone": engine.zone_name(), "tables": tables,
            "other_tables": Vec::from_iter(others.iter().take(TABLES_NAMED).map(|found| &found.table)),
            "values": context.values, "definitions": context.definitions, "periods": context.periods,
        })
    };
    Ok(engine.with_guard(describe).await?)
}

/// A link that names only suggest is given if the data bears it out.
fn join(profiler: &Profiler, table: TableId, link: &Link) -> Option<Value> {
    let catalog = profiler.guard.catalog();
    let share = if link.declared { None } else { Some(profiler.confirmed_share(link)?) };
    let conditions = Vec::from_iter(
        link.pairs
            .iter()
            .map(|&(child, parent)| format!("{} = {}", catalog.sql_column(child), catalog.sql_column(parent))),
    );
    let is_child = link.child() == table;
    Some(json!({
        "table": catalog.plain_name(if is_child { link.parent() } else { link.child() }),
        "on": conditions.join(" AND "),
        "matches": if is_child || profiler.is_unique(&Vec::from_iter(link.pairs.iter().map(|pair| pair.0))) == Some(true) { "at most one row" } else { "may be many rows, which repeats this table's" },
        "source": share.map_or("a key".into(), |share| format!("its name; {:.0}% of sampled values match", 100.0 * share)),
    }))
}

fn seen_in_data(profiler: &Profiler, table: TableId) -> [(&'static str, Value); 3] {
    let catalog = profiler.guard.catalog();
    let grain = profiler.grain(table).map(|key| Vec::from_iter(key.iter().map(|&column| &catalog.column(column).name)));
    let mut links: Vec<&Link> = profiler.guard.links().touching(table).collect();
    links.sort_by_key(|link| (link.child() != table, !link.declared));
    let joins = links.into_iter().take(MOST_JOINS).filter_map(|link| join(profiler, table, link));
    [("grain", json!(grain)), ("traps", profiler.lines(table).into()), ("joins", joins.collect())]
}

pub(crate) async fn describe(engine: &Engine, name: &str) -> Reply<Value> {
    let declared = |guard: &Guard, glossary: &Glossary| {
        let id = schema::find(guard, name)?;
        let mut table = schema::table(guard, id);
        table["house_rules"] = house_rule_lines(&glossary.semantics, guard, id).into();
        Some(table)
    };
    let missing = || Problem::invalid(format!("there is no table `{name}`; search_schema finds tables"));
    let mut table = engine.with_guard(declared).await?.ok_or_else(missing)?;
    let seen = engine.profiled(|profiler| Some(seen_in_data(profiler, schema::find(profiler.guard, name)?))).await?;
    for (key, value) in seen.into_iter().flatten() {
        table[key] = value;
    }
    Ok(table)
}
