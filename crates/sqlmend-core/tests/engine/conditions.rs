//! A request's conditions on times and on ordered values, and keys that only the semantic file gives.

use serde_json::{Value, json};
use sqlmend_core::{Answer, Engine, Request};
use sqlmend_testing::{Dialect, TestDatabase, engines};

use crate::support::{builder, rows, warnings};

const SCRIPT: &str = "CREATE TABLE sales (id INT, buyer_id INT, sold DATE, booked DATE, due DATE, sale_year INT, amount INT);
    INSERT INTO sales VALUES (1, 1, '2024-01-10', '2024-01-10', '2024-06-01', 2024, 10), (2, 1, '2024-02-10', '2024-02-10', '2024-03-01', 2024, 20),
        (3, 2, '2024-03-10', '2024-03-10', '2024-07-01', 2024, 30), (4, 2, '2023-02-10', '2023-02-10', '2023-03-01', 2023, 4);
    CREATE TABLE calendar (day DATE, mo INT, kind VARCHAR(9));
    INSERT INTO calendar VALUES ('2023-02-10', 2, 'work'), ('2024-01-10', 1, 'work'), ('2024-01-20', 1, 'rest'), ('2024-01-25', 1, 'work'),
        ('2024-01-31', 1, 'work'), ('2024-02-10', 2, 'rest'), ('2024-02-28', 2, 'work'), ('2024-03-10', 3, 'work');
    INSERT INTO sales VALUES (5, 1, '2024-01-20', '2024-01-20', '2024-02-01', 2024, 0), (6, 1, '2024-01-25', '2024-01-25', '2024-06-01', 2024, 0);
    CREATE TABLE buyers (id INT, area VARCHAR(9));
    INSERT INTO buyers VALUES (1, 'North'), (2, 'South');
    CREATE TABLE shelves (counted DATE, hall VARCHAR(9), units INT);
    INSERT INTO shelves VALUES ('2024-01-31', 'a', 5), ('2024-02-10', 'a', 6), ('2024-02-10', 'b', 2), ('2024-02-28', 'a', 7);
    CREATE TABLE bins (code VARCHAR(9), filled VARCHAR(20), units INT, bay VARCHAR(2));
    INSERT INTO bins VALUES ('10-2-3', '2024-01-31 18:00:00', 1, '09'), ('10-2-4', '2024-02-01', 2, '10'), ('10-2-2', '2024-01-31T06:00:00', 4, '19');";
const FILE: &str = "tables: {sales: {time: sold}, buyers: {grain: id}, shelves: {time: counted, snapshot: counted}}
relationships: [{from: sales.buyer_id, to: buyers.id}, {from: sales.sold, to: calendar.day}, {from: shelves.counted, to: calendar.day}]
metrics:
  revenue: {table: sales, sql: SUM(amount)}
  ytd: {of: revenue, since: year}
  held: {table: shelves, sql: SUM(units)}
  opening: {table: shelves, sql: SUM(units), over_time: first}
  mean held: {table: shelves, sql: SUM(units), over_time: average}
  held early: {table: shelves, sql: SUM(units), filters: [\"counted < '2024-02-15'\"]}
  binned: {table: bins, sql: SUM(units)}";

async fn informed(database: &TestDatabase, file: &str) -> Engine {
    builder(database).semantic("s", file).open().await.unwrap()
}

/// Each condition is `field op value`.
async fn query(engine: &Engine, mut request: Value, conditions: &[&str]) -> Answer {
    let condition = |text: &&str| {
        let [field, op, value] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{text}") };
        json!({"field": field, "op": op, "value": value})
    };
    request["where"] = conditions.iter().map(condition).collect();
    engine.answer(Request::query(serde_json::from_value(request).unwrap())).await
}

#[tokio::test]
async fn a_condition_on_time_does_not_cut_the_other_days_that_a_metric_reads() {
    let compared = json!({"metrics": ["revenue"], "compare": "previous"});
    let running = json!({"metrics": ["ytd"], "grain": "month", "to": "2024-04-01"});
    let balances = json!({"metrics": ["held", "opening", "mean held"]});
    let held = json!({"metrics": ["held"]});
    for dialect in engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine = informed(&database, FILE).await;
        for (request, conditions, expected) in [
            (&compared, &["sales.sold >= 2024-02-01", "sales.sold <= 2024-02-29"][..], "20, 10, 10, 1"),
            (&running, &["sales.sold > 2024-01-31"], "2024-02-01, 30; 2024-03-01, 60"),
            (&running, &["sales.sold >= 2024-03-01", "sales.due >= 2024-05-01"], "2024-03-01, 40"),
            (&running, &["sales.sold >= 2024-03-01", "sales.sold != 2024-01-10"], "2024-03-01, 50"),
            (&running, &["sales.sold >= 2024-03-01", "buyers.area = North"], "2024-03-01, 30"),
            (&json!({"metrics": ["revenue"]}), &["sales.booked >= 2024-02-01"], "50"),
            (&held, &["shelves.counted = 2024-02-10"], "8"),
            (&held, &["shelves.counted != 2024-02-28"], "8"),
            (&held, &["shelves.hall = b"], "NULL"),
            (&balances, &["calendar.mo = 2"], "7, 8, 7.5"),
            (
                &json!({"metrics": ["held", "opening", "mean held"], "by": ["calendar.mo"]}),
                &[],
                "1, 5, 5, 5; 2, 7, 8, 7.5",
            ),
            (&running, &["sales.sold >= 2024-03-01", "calendar.kind = work"], "2024-03-01, 40"),
            (&json!({"metrics": ["ytd"], "by": ["calendar.kind"], "period": "March 2024"}), &[], "rest, 20; work, 40"),
            (
                &json!({"metrics": ["revenue"], "period": "2024", "compare": "year"}),
                &["calendar.mo = 2"],
                "20, 4, 16, 4",
            ),
            (
                &json!({"metrics": ["revenue"], "by": ["calendar.mo"], "period": "February 2024", "compare": "year"}),
                &[],
                "2, 20, 4, 16, 4",
            ),
            (&json!({"metrics": ["held early"]}), &[], "8"),
            (
                &json!({"metrics": ["held"], "grain": "month"}),
                &["shelves.counted <= 2024-02-10"],
                "2024-01-01, 5; 2024-02-01, 8",
            ),
        ] {
            let answer = query(&engine, request.clone(), conditions).await;
            assert_eq!(rows(&answer), expected, "{request} {conditions:?} on {dialect:?}: {answer:#?}");
        }
        let yearly = json!({"metrics": ["revenue"], "grain": "year", "compare": "year"});
        for (request, condition, cause) in [
            (&running, "sales.sold >= 2024-02-01 09:00", "picks a stretch of time"),
            (&running, "sales.booked >= 2024-02-01", "picks a stretch of time"),
            (&yearly, "sales.sale_year = 2024", "picks a stretch of time"),
            (
                &json!({"metrics": ["revenue"], "period": "February 2024", "compare": "previous"}),
                "calendar.mo = 2",
                "picks a stretch of time",
            ),
            (
                &json!({"metrics": ["ytd"], "by": ["calendar.mo"], "period": "2024"}),
                "sales.amount >= 0",
                "splits time into stretches",
            ),
            (&json!({"metrics": ["binned"]}), "bins.filled >= 2024/01/31", "as in 2026-03-31"),
            (&running, "sales.sold >= 2024-05-01", "leaves no day"),
        ] {
            let answer = query(&engine, request.clone(), &[condition]).await;
            assert!(
                answer.message.as_ref().is_some_and(|told| told.contains(cause)),
                "{condition} on {dialect:?}: {answer:#?}"
            );
        }
    }
}

#[tokio::test]
async fn text_is_ordered_as_what_it_holds() {
    for dialect in engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine = informed(&database, FILE).await;
        for (metric, condition, expected) in [
            ("binned", "bins.code <= 10-2-3", "5"),
            ("binned", "bins.code > 10-2-3", "2"),
            ("binned", "bins.filled <= 2024-01-31", "5"),
            ("binned", "bins.filled > 2024-01-31", "2"),
            ("revenue", "sales.sold < 2024-03-10 12:00", "64"),
            ("revenue", "sales.sold >= 2024-02-10 00:00", "50"),
            ("revenue", "buyers.area >= south", "34"),
            ("revenue", "buyers.area < P", "30"),
        ] {
            let answer = query(&engine, json!({"metrics": [metric]}), &[condition]).await;
            assert_eq!(rows(&answer), expected, "{condition} on {dialect:?}: {answer:#?}");
        }
        let ninth = json!({"metrics": ["binned"], "where": [{"field": "bins.bay", "op": "!=", "value": 9}]});
        assert_eq!(
            rows(&engine.answer(Request::query(serde_json::from_value(ninth).unwrap())).await),
            "6",
            "{dialect:?}"
        );
        // Trino cannot read the T, and says so.
        if dialect != Dialect::Trino {
            for (condition, expected) in [
                ("bins.filled < 2024-01-31T12:00", "4"),
                ("bins.filled < 2024-01-31 12:00", "4"),
                ("bins.filled = 2024-01-31", "5"),
            ] {
                assert_eq!(
                    rows(&query(&engine, json!({"metrics": ["binned"]}), &[condition]).await),
                    expected,
                    "{dialect:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn an_enumeration_is_compared_in_its_own_order() {
    let listed = "ENUM ('bronze', 'silver', 'gold')";
    for dialect in engines() {
        let table = match dialect {
            Dialect::Sqlite | Dialect::Trino => continue,
            Dialect::Postgres => format!("CREATE TYPE metal AS {listed}; CREATE TABLE cards (tier metal, fee INT);"),
            _ => format!("CREATE TABLE cards (tier {listed}, fee INT);"),
        };
        let script = format!("{table} INSERT INTO cards VALUES ('bronze', 1), ('silver', 2), ('gold', 4);");
        let database = TestDatabase::new(dialect, &script).await;
        let engine = informed(&database, "metrics: {fees: {table: cards, sql: SUM(fee)}}\ndimensions: {level: {table: cards, sql: \"COALESCE(tier, 'bronze')\"}}").await;
        for (condition, expected) in [
            ("cards.tier >= Silver", "6"),
            ("cards.tier < gold", "3"),
            ("level >= silver", "6"),
            ("cards.tier <= bronze", "1"),
            ("cards.tier > gold", "0"),
        ] {
            let answer = query(&engine, json!({"metrics": ["fees"]}), &[condition]).await;
            assert_eq!(rows(&answer), expected, "{condition} on {dialect:?}: {answer:#?}");
        }
    }
}

#[tokio::test]
async fn a_grain_that_the_rows_break_is_not_relied_on() {
    let by_area = json!({"metrics": ["revenue"], "by": ["buyers.area"]});
    let joined = "SELECT b.area, SUM(s.amount) FROM sales s JOIN buyers b ON b.id = s.buyer_id GROUP BY b.area";
    for dialect in engines() {
        let sound = TestDatabase::new(dialect, SCRIPT).await;
        let engine = informed(&sound, FILE).await;
        assert_eq!(rows(&query(&engine, by_area.clone(), &[]).await), "North, 30; South, 34", "{dialect:?}");
        assert_eq!(warnings(&engine.answer(Request::check(joined)).await), [""; 0], "{dialect:?}");

        let broken = TestDatabase::new(dialect, &format!("{SCRIPT} INSERT INTO buyers VALUES (1, 'North');")).await;
        let engine = informed(&broken, FILE).await;
        let refused = query(&engine, by_area.clone(), &[]).await;
        assert!(refused.message.as_ref().is_some_and(|told| told.contains("several rows for one id")), "{refused:#?}");
        assert_eq!(warnings(&engine.answer(Request::check(joined)).await), ["fan-out"], "{dialect:?}");
    }
}

#[tokio::test]
async fn dates_in_another_spelling_are_not_compared_as_text() {
    let script = "CREATE TABLE bins (filled DATE, emptied TEXT, units INT); INSERT INTO bins VALUES ('12/31/2024', '12/31/2024', 1);";
    let database = TestDatabase::new(Dialect::Sqlite, script).await;
    let engine = informed(&database, "metrics: {binned: {table: bins, sql: SUM(units)}}").await;
    for condition in ["bins.filled >= 2024-01-01", "bins.emptied >= 2024-01-01"] {
        let answer = query(&engine, json!({"metrics": ["binned"]}), &[condition]).await;
        assert!(answer.message.as_ref().is_some_and(|told| told.contains("does not hold dates")), "{answer:#?}");
    }
}
