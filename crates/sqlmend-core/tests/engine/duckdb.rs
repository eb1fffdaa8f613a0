//! DuckDB's own syntax runs as written, and the rules and the policy see through it.

use sqlmend_core::{Request, Status};
use sqlmend_testing::{TestDatabase, duckdb};

use crate::support::{ask_with, builder, informed, policy, rows, warnings};

#[tokio::test]
async fn its_own_syntax_runs_untouched_and_gives_the_shells_rows() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let open = builder(&shop).open().await.unwrap();
    let filtered = builder(&shop).policy(policy("shared_tables = ['regions', 'customers', 'orders']\nrow_filters = { items = 'id > 0', moves = 'net_weight > 0' }"));
    let filtered = filtered.open().await.unwrap();
    let mut failures = Vec::new();
    for sql in include_str!("cases/duckdb.txt").lines() {
        let wanted = shop.run(&format!("SELECT * FROM ({sql})")).await;
        for engine in [&open, &filtered] {
            let answer = engine.answer(Request::fix(sql)).await;
            let given: Vec<Vec<String>> =
                answer.rows.iter().map(|row| row.iter().map(ToString::to_string).collect()).collect();
            if given != wanted || answer.attempts.len() != 1 || answer.is_doubted() || !answer.unchecked.is_empty() {
                failures.push(format!(
                    "{sql}: {given:?} {wanted:?} {:?} {:?} {:?}",
                    answer.message,
                    warnings(&answer),
                    answer.unchecked
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn syntax_that_cannot_be_checked_is_never_cut_down_to_another_query() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let engine = builder(&shop).open().await.unwrap();
    for sql in [
        "SELECT COUNT(*) FROM orders ANTI JOIN items ON order_id = orders.id",
        "SELECT COUNT(*) FROM orders o\nASOF JOIN items i ON i.order_id <= o.id",
        "FROM orders\nPIVOT (SUM(amount) FOR status IN ('paid'))\nSELECT paid",
        "PIVOT (SELECT status, amount FROM orders) ON status USING SUM(amount)",
        "WITH t AS (SELECT status, amount FROM orders)\nPIVOT t ON status",
        "SELECT COUNT(*) FROM orders\nUSING SAMPLE 1",
        "SELECT [n * 2 for n in [id]] FROM orders",
        "SELECT total: SUM(amount) FROM orders",
        "SELECT COALESCE(*COLUMNS(['id'])) FROM orders",
        "SELECT * RENAME (id AS n) FROM orders",
        "FROM orders LIMIT 10%",
        "WITH \"summarize\" AS (SELECT 1) SELECT * FROM (SUMMARIZE orders)",
    ] {
        let answer = engine.answer(Request::fix(sql)).await;
        assert!(
            answer.rows.is_empty() && answer.message.as_ref().unwrap().contains("sqlmend can check"),
            "{sql}: {answer:?}"
        );
    }
}

#[tokio::test]
async fn the_rules_mend_it_as_they_mend_plain_sql() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let home = tempfile::TempDir::new().unwrap();
    let engine = informed(&shop, &home).open().await.unwrap();
    let joined = "orders o JOIN items i ON i.order_id = o.id";
    for (own, plain) in [
        ("FROM orders SELECT amont WHERE id = 1", "SELECT amont FROM orders WHERE id = 1"),
        ("FROM customers WHERE city = 'beijing'", "SELECT * FROM customers WHERE city = 'beijing'"),
        (
            "FROM orders SELECT COUNT(*) WHERE status IN ['PAID', 'shipped']",
            "SELECT COUNT(*) FROM orders WHERE status IN ('PAID', 'shipped')",
        ),
        ("FROM custmers SELECT COUNT(*)", "SELECT COUNT(*) FROM custmers"),
        ("FROM JOINED SELECT SUM(o.amount)", "SELECT SUM(o.amount) FROM JOINED"),
        (
            "SELECT o.customer_id, SUM(o.amount), SUM(i.quantity) FROM JOINED GROUP BY ALL ORDER BY ALL",
            "SELECT o.customer_id, SUM(o.amount), SUM(i.quantity) FROM JOINED GROUP BY 1 ORDER BY 1",
        ),
        (
            "SELECT SUM(amount) FROM (SELECT o.* EXCLUDE (status) FROM JOINED)",
            "SELECT SUM(amount) FROM (SELECT o.* FROM JOINED) t",
        ),
        ("FROM orders SELECT id ORDER BY fee_cents LIMIT 2", "SELECT id FROM orders ORDER BY fee_cents LIMIT 2"),
    ] {
        let mut outcomes = Vec::new();
        for sql in [own, plain] {
            let answer = engine.answer(Request::fix(sql.replace("JOINED", joined))).await;
            assert!(answer.attempts.len() > 1 || answer.is_doubted() || !answer.alternatives.is_empty(), "{sql}");
            outcomes.push((rows(&answer), warnings(&answer).join(" "), answer.alternatives.len()));
        }
        assert_eq!(outcomes[0], outcomes[1], "{own}");
    }
}

#[tokio::test]
async fn the_policy_holds_in_its_own_syntax() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let rules =
        "tables = ['customers']\nhidden_columns = ['customers.phone']\nrow_filters = { customers = 'tenant_id = 1' }";
    let engine = builder(&shop).policy(policy(rules)).open().await.unwrap();
    for sql in [
        "FROM customers",
        "SELECT COLUMNS(*) FROM test.customers",
        "SELECT * EXCLUDE (vip, phone) FROM Main.CUSTOMERS",
        "SELECT c.* EXCLUDE phone FROM customers c",
    ] {
        let answer = engine.answer(Request::fix(sql)).await;
        assert!(answer.rows.len() == 3 && !rows(&answer).contains("555"), "{sql}: {answer:?}");
    }
    for sql in [
        "SELECT [(FROM refunds SELECT MAX(repaid))]",
        "SELECT * REPLACE (phone AS name) FROM customers",
        "SELECT phone.upper() FROM customers",
        "SELECT phone -> '$' FROM customers",
        "SELECT list_transform([1], x -> phone) FROM customers",
        "SELECT {'p': phone} FROM customers",
        "SELECT id FROM customers QUALIFY MAX(phone) OVER () > ''",
    ] {
        assert_eq!(engine.answer(Request::fix(sql)).await.status, Status::Refused, "{sql}");
    }
    // To DuckDB, that is no alias.
    assert!(engine.answer(Request::run("SELECT COUNT(*)\u{a0}FROM\u{a0}refunds")).await.rows.is_empty());
    let mistaken = engine.answer(Request::fix("SELECT phon FROM customers, refund")).await;
    assert!(!format!("{mistaken:?}").contains("refunds"), "{mistaken:?}");
}

#[tokio::test]
async fn a_model_may_open_its_query_with_from() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    for reply in [
        "From the schema, this will do:\n```sql\nFROM regions\nSELECT COUNT(*)\n```",
        "FROM regions SELECT COUNT(*)",
        "From regions, we need a count.\n\nSELECT COUNT(*) FROM regions",
    ] {
        assert_eq!(rows(&ask_with(builder(&shop), &[reply]).await.0), "3", "{reply}");
    }
}

#[tokio::test]
async fn a_field_of_a_struct_can_be_a_dimension() {
    let Some(dialect) = duckdb() else { return };
    let script = "CREATE TABLE people AS SELECT {'city': city} AS home FROM unnest(['Leeds', 'Leeds', 'Hull']) t(city)";
    let database = TestDatabase::new(dialect, script).await;
    let file =
        "dimensions: { town: { sql: people.home.city } }\nmetrics: { headcount: { table: people, sql: COUNT(*) } }";
    let engine = builder(&database).semantic("people.yaml", file).open().await.unwrap();
    assert_eq!(rows(&engine.answer(Request::ask("headcount by town")).await), "Hull, 1; Leeds, 2");
}

#[tokio::test]
async fn a_definition_must_say_which_of_two_schemas_it_means() {
    let Some(dialect) = duckdb() else { return };
    let script = "CREATE SCHEMA raw; CREATE TABLE raw.sales AS SELECT 1000 AS amount, 'x' AS kind;
        CREATE SCHEMA marts; CREATE TABLE marts.sales AS SELECT 10 AS amount, {'name': 'a'} AS kind;
        CREATE TABLE marts.fees AS SELECT 3 AS amount";
    let database = TestDatabase::new(dialect, script).await;
    let open = async |table: &str, kind: &str| {
        let file = format!(
            "metrics: {{ takings: {{ table: {table}, sql: SUM(amount) }}, charges: {{ table: fees, sql: SUM(amount) }} }}\n\
             dimensions: {{ sort: {{ sql: {kind} }} }}"
        );
        builder(&database).semantic("sales.yaml", &file).open().await
    };
    let engine = open("marts.sales", "marts.sales.kind.name").await.unwrap();
    assert_eq!(rows(&engine.answer(Request::ask("takings by sort")).await), "a, 10");
    assert_eq!(rows(&engine.answer(Request::ask("charges")).await), "3");
    for (table, kind) in [("sales", "marts.sales.kind"), ("marts.sales", "sales.kind")] {
        let fault = open(table, kind).await.err().unwrap().to_string();
        assert!(fault.contains("`sales` may be marts.sales or raw.sales"), "{fault}");
    }
}
