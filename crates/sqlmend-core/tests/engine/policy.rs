//! The access policy covers queries, and all that is derived from data.

use sqlmend_core::{Builder, Request, Status};
use sqlmend_testing::{Dialect, TestDatabase};

use crate::support::{ask_with, builder, policy, rows, settings, shops};

const POLICY: &str = r#"
    tables = ["orders", "item*", "customers"]
    hidden_columns = ["customers.phone"]
    row_filters = { orders = "tenant_id = :tenant", customers = "tenant_id = :tenant" }
"#;

fn first_tenant(shop: &TestDatabase) -> Builder {
    builder(shop).policy(policy(POLICY)).attribute("tenant", "1")
}

#[tokio::test]
async fn what_is_not_allowed_is_refused_however_it_is_reached() {
    for shop in shops().await {
        let engine = first_tenant(&shop).open().await.unwrap();
        let mut refused = vec![
            "SELECT * FROM refunds",
            "SELECT id FROM orders WHERE id IN (SELECT order_id FROM refunds)",
            "WITH orders AS (SELECT * FROM refunds) SELECT * FROM orders",
            "SELECT phone FROM customers",
            "SELECT id FROM customers WHERE phone LIKE '555%'",
            "SELECT id FROM customers ORDER BY phone",
            "SELECT t.phone FROM (SELECT * FROM customers) t",
            "SELECT o.phone FROM orders o JOIN customers c ON c.id = o.customer_id",
            "SELECT a.id FROM customers a JOIN (SELECT '555-0101' AS phone) b USING (phone)",
            "SELECT id FROM customers NATURAL JOIN (SELECT '555-0101' AS phone) b",
            "SELECT (SELECT MAX(phone) FROM orders) FROM customers",
        ];
        if matches!(shop.dialect, Dialect::Postgres | Dialect::DuckDb) {
            refused.extend([
                "SELECT c FROM customers c",
                "SELECT row_to_json(c) FROM customers c",
                "SELECT e FROM customers c (a, b, x, d, e)",
            ]);
        }
        for sql in refused {
            assert_eq!(engine.answer(Request::fix(sql)).await.status, Status::Refused, "{sql} on {:?}", shop.dialect);
        }
        for sql in ["SELECT * FROM customers", "SELECT t.* FROM (SELECT c.* FROM customers c) t"] {
            let answer = engine.answer(Request::fix(sql)).await;
            assert_eq!((answer.rows.len(), answer.columns.len()), (3, 6), "{sql}");
            assert!(!rows(&answer).contains("555"));
        }
    }
}

#[tokio::test]
async fn grouping_by_a_key_still_shows_its_row_under_a_filter() {
    // Trino and DuckDB reject these queries with no filter too.
    for shop in shops().await.into_iter().filter(|shop| !matches!(shop.dialect, Dialect::Trino | Dialect::DuckDb)) {
        let engine = first_tenant(&shop).open().await.unwrap();
        for items in ["c.*", "c.name"] {
            let sql = format!(
                "SELECT {items}, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id"
            );
            let answer = engine.answer(Request::fix(sql)).await;
            assert_eq!((answer.rows.len(), answer.attempts.len()), (3, 1), "{:?}: {:?}", shop.dialect, answer.message);
        }
    }
}

#[tokio::test]
async fn attributes_stay_values_and_a_missing_one_refuses() {
    for shop in shops().await {
        let by_status = || builder(&shop).policy(policy("row_filters = { orders = 'status = :status' }"));
        for (value, wanted) in [("paid", "3"), ("x' OR '1'='1", "0"), ("x\\' OR 1=1 -- ", "0")] {
            let engine = by_status().attribute("status", value).open().await.unwrap();
            assert_eq!(rows(&engine.answer(Request::fix("SELECT COUNT(*) FROM orders")).await), wanted, "{value}");
        }
        let answer = by_status().open().await.unwrap().answer(Request::fix("SELECT COUNT(*) FROM orders")).await;
        assert_eq!(answer.status, Status::Refused);
        assert!(answer.message.unwrap().contains("--attr status="));
    }
}

#[tokio::test]
async fn an_attribute_can_be_compared_with_a_column_of_any_type() {
    for shop in shops().await {
        for (filter, value, wanted) in [
            ("customer_id IN (:value, 3)", "2", "2"),
            (":value < amount", "100.49", "2"),
            ("ordered_at >= :value", "2024-02-10", "3"),
            ("ordered_at >= :value AND ordered_at < DATE('2024-03-02')", "2024-02-10 12:00:01", "1"),
        ] {
            let filtered = builder(&shop).policy(policy(&format!("row_filters = {{ orders = {filter:?} }}")));
            let engine = filtered.attribute("value", value).open().await.unwrap();
            let answer = engine.answer(Request::fix("SELECT COUNT(*) FROM orders")).await;
            assert_eq!(rows(&answer), wanted, "{filter} on {:?}: {:?}", shop.dialect, answer.message);
        }
    }
}

#[tokio::test]
async fn a_policy_that_names_what_does_not_exist_is_an_error() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    for (text, blamed) in [
        ("tables = ['ordres']", "ordres"),
        ("hidden_columns = ['customers.fone']", "fone"),
        ("row_filters = { orders = 'tennant = 1' }", "tennant"),
    ] {
        assert!(builder(&shop).policy(policy(text)).open().await.err().unwrap().to_string().contains(blamed));
    }
}

#[tokio::test]
async fn samples_probes_suggestions_and_errors_leak_nothing() {
    for shop in shops().await {
        for sql in [
            "SELECT id FROM customers WHERE city = 'Shangha'",
            "SELECT id FROM customers WHERE name = 'Cy'",
            "SELECT phon FROM customers",
            "SELECT COUNT(*) FROM refund",
            "SELECT id FROM orders WHERE ordered_at > '2030-01-01'",
            "SELECT id FROM orders WHERE id = 5 AND CAST(status AS DECIMAL) > 0",
        ] {
            let (answer, script) = ask_with(first_tenant(&shop), &[sql, sql]).await;
            let seen = script.prompts().concat() + &serde_json::to_string(&answer).unwrap();
            for secret in ["Shanghai", "Diaz", "New York", "shipped", "2024-03", "phone", "555-", "refunds", "repaid"] {
                assert!(!seen.contains(secret), "{secret} after {sql} on {:?}: {seen}", shop.dialect);
            }
        }
    }
}

#[tokio::test]
async fn stored_values_can_be_kept_from_a_hosted_model() {
    for shop in shops().await {
        for sql in [
            "SELECT SUM(CAST(title AS DECIMAL)) FROM products",
            "SELECT id FROM products WHERE title = 'Tea'",
            "SELECT id FROM customers WHERE city = 'NewYork' AND id = 1 AND id = 2",
        ] {
            let (_, script) = ask_with(
                builder(&shop).settings(settings(|limits| limits.share_values = false)),
                &[sql, "UNANSWERABLE: no"],
            )
            .await;
            let prompts = script.prompts();
            assert_eq!(prompts.len(), 2, "{sql}");
            for value in ["Green Tea", "Teapot", "New York", "Beijing"] {
                assert!(!prompts.concat().contains(value), "{value} after {sql} on {:?}: {}", shop.dialect, prompts[1]);
            }
        }
    }
}

#[tokio::test]
async fn a_closed_view_s_refusal_names_the_line_that_opens_it() {
    let script = "CREATE TABLE people (id INT, email TEXT); INSERT INTO people VALUES (1, 'a@example.com'), (2, NULL);
        CREATE VIEW reachable AS SELECT COUNT(email) AS total FROM people;";
    let database = TestDatabase::new(Dialect::Sqlite, script).await;
    let read_under = async |lines: &str| {
        let engine = builder(&database).policy(policy(lines)).open().await.unwrap();
        engine.answer(Request::fix("SELECT * FROM reachable")).await
    };
    for lines in [
        "tables = ['people', 'reachable']\nhidden_columns = ['people.email']",
        "tables = ['people']\nrow_filters = { people = 'id = 2' }",
    ] {
        let refused = read_under(lines).await;
        assert!(refused.message.as_ref().is_some_and(|told| told.contains("shared_tables")), "{refused:#?}");
        assert_eq!(rows(&read_under(&format!("{lines}\nshared_tables = ['reachable']")).await), "1");
    }
}
