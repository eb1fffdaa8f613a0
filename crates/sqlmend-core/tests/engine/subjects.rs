//! A breakdown uses the rows that the question is about, or declines.

use std::future::pending;

use jiff::civil::date;
use sqlmend_core::{Inquiry, Request};
use sqlmend_testing::{TestDatabase, engines};

use crate::support::{builder, rows, settings};

const SCRIPT: &str = "CREATE TABLE seats (day DATE, account INT, area VARCHAR(9), fee INT, PRIMARY KEY (day, account));
    INSERT INTO seats VALUES ('2024-02-27', 1, 'North', 100), ('2024-02-28', 1, 'North', 100), ('2024-02-29', 1, 'North', 100),
        ('2024-02-29', 2, 'South', 50), ('2024-03-30', 1, 'North', 130), ('2024-03-30', 2, 'South', 50),
        ('2024-03-31', 1, 'North', 130), ('2024-03-31', 2, 'South', 50);
    CREATE TABLE tills (day DATE, shop INT, area VARCHAR(9), cash INT, PRIMARY KEY (day, shop));
    INSERT INTO tills VALUES ('2024-02-27', 1, 'North', 10), ('2024-02-28', 1, 'North', 30), ('2024-02-28', 2, 'South', 7),
        ('2024-03-30', 1, 'North', 5), ('2024-03-31', 1, 'North', 20), ('2024-03-31', 2, 'South', 90);";
const METRICS: &str = "metrics:
  subscribed: {table: seats, sql: SUM(fee), time: day, dimensions: [area]}
  takings: {table: tills, sql: SUM(cash), time: day, dimensions: [area]}\n";

/// The first claim, or why there is none.
async fn headline(database: &TestDatabase, tables: &str, question: &str) -> String {
    let dated = settings(|settings| settings.today = Some(date(2024, 4, 10)));
    let engine = builder(database).semantic("s", format!("{METRICS}{tables}")).settings(dated).open().await.unwrap();
    match engine.analyze(Inquiry::new(question), pending(), drop).await {
        Ok(analysis) => analysis.claims.first().map(|claim| claim.text.clone()).or(analysis.message).unwrap(),
        Err(error) => error.to_string(),
    }
}

#[tokio::test]
async fn copies_are_never_added_together_and_a_named_value_limits_the_rows() {
    for dialect in engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        for (tables, question, wanted) in [
            ("", "Why did subscribed change last month?", ["seems to hold a whole copy for each day", "snapshot: day"]),
            ("tables: {seats: {snapshot: day}}", "Why did subscribed change last month?", ["from 150", "to 180"]),
            ("tables: {seats: {additive: true}}", "Why did subscribed change last month?", ["from 350", "to 360"]),
            ("", "Why did takings change last month?", ["from 47", "to 115"]),
            ("", "Why did takings change from February to March?", ["from 47", "to 115"]),
            ("", "Why did takings fall in the North last month?", ["from 40", "to 25"]),
            ("", "Why did takings including tips change last month?", ["needs a model", "\"including tips\""]),
        ] {
            let told = headline(&database, tables, question).await;
            assert!(wanted.iter().all(|text| told.contains(text)), "{question} on {dialect:?}: {told}");
        }
    }
}

#[tokio::test]
async fn a_snapshot_is_known_without_declared_keys() {
    let script = format!(
        "{}
        CREATE TABLE inventory (day DATE, sku VARCHAR(9), units INT, reserved INT);
        INSERT INTO inventory VALUES ('2024-03-30', 'a', 10, 1), ('2024-03-30', 'b', 5, 2), ('2024-03-31', 'a', 9, 3), ('2024-03-31', 'b', 5, 4);
        CREATE TABLE outstanding_bills (bill_id INT, day DATE, payer VARCHAR(9), owed INT);
        INSERT INTO outstanding_bills VALUES (1, '2024-03-30', 'a', 10), (2, '2024-03-31', 'a', 7);
        CREATE TABLE stock_picks (day DATE, sku VARCHAR(9), units INT);
        INSERT INTO stock_picks VALUES ('2024-03-30', 'a', 1), ('2024-03-30', 'a', 2), ('2024-03-31', 'a', 4);
        CREATE TABLE stock_movements (day DATE, sku VARCHAR(9), units INT);
        INSERT INTO stock_movements VALUES ('2024-03-30', 'a', 3), ('2024-03-31', 'a', 5);",
        SCRIPT.replace(", PRIMARY KEY (day, account)", "").replace(", PRIMARY KEY (day, shop)", "")
    );
    let metrics = "  held: {table: inventory, sql: SUM(units), time: day}
  owed: {table: outstanding_bills, sql: SUM(owed), time: day}
  picked: {table: stock_picks, sql: SUM(units), time: day}
  moved: {table: stock_movements, sql: SUM(units), time: day}";
    for dialect in engines() {
        let database = TestDatabase::new(dialect, &script).await;
        let engine = builder(&database).semantic("s", format!("{METRICS}{metrics}")).open().await.unwrap();
        let held = engine.answer(Request::ask("held")).await;
        assert!(held.message.as_ref().is_some_and(|told| told.contains("a whole copy for each day")), "{held:?}");
        for (flow, total) in [("owed", "17"), ("picked", "7"), ("moved", "8")] {
            assert_eq!(rows(&engine.answer(Request::ask(flow)).await), total, "{dialect:?}");
        }
        assert!(headline(&database, "", "Why did subscribed change last month?").await.contains("a whole copy"));
        assert!(headline(&database, "", "Why did takings change last month?").await.contains("from 47"));
    }
}

#[tokio::test]
async fn a_query_that_adds_up_a_snapshot_s_dates_is_warned_about() {
    for dialect in engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine = builder(&database).semantic("s", "tables: {seats: {snapshot: day}}").open().await.unwrap();
        for (sql, adds_copies) in [
            ("SELECT SUM(fee) FROM seats", true),
            ("SELECT area, COUNT(*) FROM seats GROUP BY area", true),
            ("SELECT SUM(fee) / 100.0 FROM seats", true),
            ("SELECT day, SUM(fee) FROM seats GROUP BY day", false),
            ("SELECT SUM(fee) FROM seats WHERE day = (SELECT MAX(day) FROM seats)", false),
            ("SELECT 1.0 * SUM(fee) / COUNT(DISTINCT day) FROM seats", false),
            ("SELECT AVG(fee), COUNT(DISTINCT account) FROM seats", false),
            ("SELECT SUM(cash) FROM tills", false),
        ] {
            let answer = engine.answer(Request::run(sql)).await;
            let is_flagged = answer.findings.iter().any(|finding| finding.rule == "snapshot-total");
            assert_eq!(is_flagged, adds_copies, "{sql} on {dialect:?}");
        }
    }
}
