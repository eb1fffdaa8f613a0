//! Properties of compiled requests, on generated schemas and data, on each engine.

use std::collections::BTreeMap;

use fastrand::Rng;
use jiff::ToSpan;
use jiff::civil::{Date, date};
use serde_json::{Value, json};
use sqlmend_core::{Engine, Request, Status};
use sqlmend_testing::{TestDatabase, engines};

use crate::support::{builder, settings};

const SEEDS: u64 = 3;
const REQUESTS_A_SCHEMA: usize = 8;
const ROWS_A_LEVEL: usize = 6;
const ADDING_METRICS: [&str; 6] = ["amount", "sales", "net", "earlier amount", "running amount", "held"];
const OTHER_METRICS: [&str; 3] = ["buyers", "share", "mean held"];

/// Facts refer to `level0`, and each level to the next. Keys may be NULL or lead nowhere.
struct Warehouse {
    script: String,
    file: String,
    levels: usize,
    /// The sum of the facts that every house rule keeps, worked out with no SQL.
    amount: f64,
}

fn some_day(random: &mut Rng) -> Date {
    date(2023, 11, 20).saturating_add(random.i32(0..130).days())
}

fn some_key(random: &mut Rng) -> Option<usize> {
    if random.u8(..8) == 0 { None } else { Some(random.usize(..=ROWS_A_LEVEL)) }
}

fn spelt(key: Option<usize>) -> String {
    key.map_or("NULL".into(), |key| key.to_string())
}

fn warehouse(random: &mut Rng) -> Warehouse {
    let levels = random.usize(1..=3);
    let mut script = String::new();
    let mut tables = String::new();
    let mut relationships = "  - {from: facts.owner, to: level0.id}\n  - {from: copies.owner, to: level0.id}\n  - {from: credits.sale, to: facts.id}\n  - {from: versions.owner, to: level0.id}\n  - {from: notes.sale, to: facts.id}\n".to_owned();
    let mut is_excluded = vec![false; ROWS_A_LEVEL + 1];
    for level in (0..levels).rev() {
        let key = if random.bool() { " PRIMARY KEY" } else { "" };
        script += &format!("CREATE TABLE level{level} (id INT{key}, up INT, kind VARCHAR(9), flagged BOOLEAN);");
        let cascades = random.bool();
        let above = std::mem::replace(&mut is_excluded, vec![false; ROWS_A_LEVEL + 1]);
        for (id, excluded) in is_excluded.iter_mut().enumerate().take(ROWS_A_LEVEL) {
            let up = some_key(random);
            let flag = ["TRUE", "FALSE", "FALSE", "NULL", "NULL"][random.usize(..5)];
            let kind = ["'a'", "'b'", "'c'", "NULL"][random.usize(..4)];
            script += &format!("INSERT INTO level{level} VALUES ({id}, {}, {kind}, {flag});", spelt(up));
            *excluded = (cascades && flag == "TRUE") || up.is_some_and(|up| above[up]);
        }
        tables +=
            &format!("  level{level}: {{exclude: {{flagged {level}: {{when: flagged, cascade: {cascades}}}}}}}\n");
        if level + 1 < levels {
            relationships += &format!("  - {{from: level{level}.up, to: level{}.id}}\n", level + 1);
        }
    }
    let mut facts = Vec::new();
    let mut credits = Vec::new();
    let mut amount = 0.0;
    for id in 0..40 {
        let owner = some_key(random);
        let cents = random.i32(-1..400);
        let row = |cents: i32, arrival: u8, day: Date| {
            format!("({id}, {}, {cents}, '{day} 18:30:00', {arrival})", spelt(owner))
        };
        facts.push(row(cents, 2, some_day(random)));
        if random.u8(..4) == 0 {
            facts.push(row(999, 1, some_day(random)));
            credits.push(format!("({id}, {}, '{}')", random.u8(..50), some_day(random)));
        }
        if cents != -1 && !owner.is_some_and(|owner| is_excluded[owner]) {
            amount += f64::from(cents);
        }
    }
    let mut copies = Vec::new();
    let mut versions = Vec::new();
    for owner in 0..ROWS_A_LEVEL {
        let changed = some_day(random);
        versions.push(format!("({owner}, 'old', '2023-12-01', '{changed}'), ({owner}, 'new', '{changed}', NULL)"));
        for week in (0..18).filter(|_week| random.u8(..5) > 0).collect::<Vec<i32>>() {
            copies.push(format!("('{}', {owner}, {})", date(2023, 11, 21).saturating_add(week.weeks()), random.u8(..)));
        }
    }
    for (table, columns, rows) in [
        ("facts", "id INT, owner INT, cents INT, sold DATETIME, arrival INT", facts),
        ("credits", "sale INT, cents INT, given DATE", credits),
        ("copies", "taken DATE, owner INT, units INT", copies),
        ("versions", "owner INT, tier VARCHAR(9), since DATE, upto DATE", versions),
    ] {
        script += &format!("CREATE TABLE {table} ({columns}); INSERT INTO {table} VALUES {};", rows.join(", "));
    }
    script += "CREATE TABLE notes (sale INT, word VARCHAR(9));";
    let file = format!(
        "fiscal_year_start: {}
week_start: {}
tables:
{tables}  facts: {{grain: id, repeats: arrival, time: sold, columns: {{cents: {{missing: [-1]}}}}}}
  credits: {{time: given}}
  copies: {{snapshot: taken}}
  versions: {{valid: [since, upto]}}
relationships:
{relationships}metrics:
  amount: {{table: facts, sql: SUM(cents)}}
  sales: {{table: facts, sql: COUNT(*)}}
  buyers: {{table: facts, sql: COUNT(DISTINCT owner)}}
  credited: {{table: credits, sql: SUM(cents)}}
  net: {{sql: '{{amount}} - {{credited}}'}}
  share: {{sql: '{{credited}} / {{amount}}'}}
  earlier amount: {{of: amount, shift: 1 month}}
  running amount: {{of: amount, since: quarter}}
  held: {{table: copies, sql: SUM(units)}}
  mean held: {{table: copies, sql: SUM(units), over_time: average}}",
        random.u8(1..=12),
        ["monday", "sunday", "saturday"][random.usize(..3)]
    );
    Warehouse { script, file, levels, amount }
}

/// The first metric's value for each group that has one other than 0.
async fn values(engine: &Engine, request: &Value) -> BTreeMap<Vec<String>, f64> {
    let answer = engine.answer(Request::query(serde_json::from_value(request.clone()).unwrap())).await;
    assert_eq!(answer.status, Status::Answered, "{request}: {:?}\n{}", answer.message, answer.sql.unwrap_or_default());
    let keys = answer.columns.len() - request["metrics"].as_array().unwrap().len();
    let mut values = BTreeMap::new();
    for row in answer.rows.iter().filter(|row| row[keys].as_f64().is_some_and(|number| number != 0.0)) {
        let number = (row[keys].as_f64().unwrap() * 1e6).round() / 1e6;
        assert!(
            values.insert(row[..keys].iter().map(ToString::to_string).collect(), number).is_none(),
            "{request} repeats a group"
        );
    }
    values
}

fn with(request: &Value, key: &str, value: Value) -> Value {
    let mut changed = request.clone();
    changed[key] = value;
    changed
}

#[tokio::test]
async fn groups_add_up_and_neither_another_metric_nor_an_unasked_table_changes_a_number() {
    for seed in 0..SEEDS {
        let mut on_first_engine = Vec::new();
        for (place, dialect) in engines().into_iter().enumerate() {
            let mut random = Rng::with_seed(seed);
            let warehouse = warehouse(&mut random);
            let database = TestDatabase::new(dialect, &warehouse.script).await;
            let dated = settings(|settings| settings.today = Some(date(2024, 4, 10)));
            let engine = builder(&database).settings(dated).semantic("s.yaml", &warehouse.file).open().await.unwrap();
            assert_eq!(
                values(&engine, &json!({"metrics": ["amount"]})).await.values().sum::<f64>(),
                warehouse.amount,
                "{seed} on {dialect:?}"
            );
            let mut results = Vec::new();
            for _ in 0..REQUESTS_A_SCHEMA {
                let all = [&ADDING_METRICS[..], &OTHER_METRICS].concat();
                let metric = all[random.usize(..all.len())];
                let grain = [json!(null), json!("day"), json!("week"), json!("month"), json!("quarter"), json!("year")]
                    [random.usize(..6)]
                .clone();
                let from = some_day(&mut random);
                let to = from.saturating_add(random.i32(1..70).days());
                let is_open = !grain.is_null() && random.bool();
                let whole = json!({"metrics": [metric], "grain": grain, "from": (!is_open).then_some(from), "to": (!is_open).then_some(to)});
                let field = if random.bool() {
                    "versions.tier".into()
                } else {
                    format!("level{}.kind", random.usize(..warehouse.levels))
                };
                let split = with(&whole, "by", json!([field]));
                let groups = values(&engine, &split).await;
                if ADDING_METRICS.contains(&metric) {
                    let mut sums: BTreeMap<Vec<String>, f64> = BTreeMap::new();
                    groups
                        .iter()
                        .for_each(|(key, value)| *sums.entry(key[..key.len() - 1].to_vec()).or_default() += value);
                    sums.retain(|_, sum| *sum != 0.0);
                    assert_eq!(sums, values(&engine, &whole).await, "{split} on {dialect:?}");
                }
                let others = all.iter().filter(|other| **other != metric).skip(random.usize(..6)).take(2);
                let wider = with(&split, "metrics", json!([&metric].into_iter().chain(others).collect::<Vec<_>>()));
                let mut beside_others = values(&engine, &wider).await;
                // Other metrics' rows may reach into more periods.
                beside_others.retain(|key, _| !is_open || groups.contains_key(key));
                assert_eq!(beside_others, groups, "{wider} on {dialect:?}");
                results.push((split, groups));
            }
            database
                .run(&format!(
                    "INSERT INTO notes VALUES {}",
                    (0..80).map(|id| format!("({}, 'x')", id / 3)).collect::<Vec<_>>().join(", ")
                ))
                .await;
            for (request, groups) in &results {
                assert_eq!(values(&engine, request).await, *groups, "{request} on {dialect:?}");
            }
            if place == 0 {
                on_first_engine = results.clone();
            }
            assert_eq!(results, on_first_engine, "{seed} on {dialect:?}");
            engine.close().await;
        }
    }
}
