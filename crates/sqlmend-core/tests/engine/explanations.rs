//! An explanation's counts are the database's own.

use sqlmend_core::{Engine, Explanation, Language, MetricRequest, Request};
use sqlmend_testing::{Dialect, TestDatabase};
use tempfile::TempDir;

use crate::support::{builder, informed, policy, shops};

async fn explained(engine: &Engine, request: Request) -> Explanation {
    let answer = engine.answer(request).await;
    engine.explain(&answer).await.unwrap_or_else(|cause| panic!("{cause}: {answer:?}"))
}

fn counts(explanation: &Explanation) -> Vec<Option<u64>> {
    explanation.steps.iter().map(|step| step.rows).collect()
}

async fn count(shop: &TestDatabase, rows: &str) -> Option<u64> {
    shop.value(&format!("SELECT COUNT(*) FROM {rows}")).await.parse().ok()
}

#[tokio::test]
async fn each_condition_has_the_count_of_all_conditions_so_far() {
    const CONDITIONS: [&str; 7] = [
        "status = 'paid'",
        "customer_id = 1",
        "amount > 50",
        "(amount < 100 OR status <> 'paid')",
        "customer_id IN (SELECT id FROM customers WHERE city IS NOT NULL)",
        "NOT (id BETWEEN 2 AND 3)",
        "amount IS NOT NULL",
    ];
    let mut random = fastrand::Rng::with_seed(22);
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        for round in 0..12 {
            let mut chosen = CONDITIONS;
            if round > 0 {
                random.shuffle(&mut chosen);
            }
            let chosen = &chosen[..2 + round % 3];
            let mut expected = vec![count(&shop, "orders").await];
            for length in 1..=chosen.len() {
                expected.push(count(&shop, &format!("orders WHERE {}", chosen[..length].join(" AND "))).await);
            }
            let sql = format!("SELECT SUM(amount) FROM orders WHERE {}", chosen.join(" AND "));
            let explanation = explained(&engine, Request::run(&sql)).await;
            assert_eq!((counts(&explanation), explanation.unworded.len()), (expected, 0), "{sql}");
        }
    }
}

#[tokio::test]
async fn however_joins_are_written_the_last_count_is_that_of_the_querys_rows() {
    const JOINS: [&str; 6] = [
        "customers c JOIN orders o ON o.customer_id = c.id WHERE 1 = 1",
        "customers c LEFT JOIN orders o ON o.customer_id = c.id AND o.status = 'paid' WHERE 1 = 1",
        "orders o, customers c WHERE o.customer_id = c.id",
        "regions r JOIN customers c ON c.region_id = r.id LEFT JOIN orders o ON o.customer_id = c.id WHERE 1 = 1",
        "orders o RIGHT JOIN customers c ON o.customer_id = c.id WHERE 1 = 1",
        "orders o CROSS JOIN customers c WHERE 1 = 1",
    ];
    const CONDITIONS: [&str; 4] = ["o.amount > 50", "c.city IS NOT NULL", "(o.id IS NULL OR c.id < 3)", "o.id <> c.id"];
    let mut random = fastrand::Rng::with_seed(23);
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        for from in JOINS.iter().chain(&JOINS) {
            let rows = format!("{from} AND {}", random.choice(CONDITIONS).unwrap());
            let sql = format!("SELECT {} FROM {rows}", random.choice(["SUM(o.amount)", "COUNT(c.id)"]).unwrap());
            let explanation = explained(&engine, Request::run(&sql)).await;
            assert_eq!(counts(&explanation).pop().unwrap(), count(&shop, &rows).await, "{sql}: {explanation:?}");
        }
    }
}

#[tokio::test]
async fn a_step_that_is_named_after_its_table_counts_the_table_and_a_policy_limits_the_counts() {
    for shop in shops().await.iter().filter(|shop| shop.dialect != Dialect::Sqlite) {
        let engine = builder(shop).open().await.unwrap();
        let sql = "WITH orders AS (SELECT * FROM orders WHERE status = 'paid') SELECT COUNT(*) FROM orders";
        let paid = count(shop, "orders WHERE status = 'paid'").await;
        assert_eq!(
            counts(&explained(&engine, Request::run(sql)).await),
            [count(shop, "orders").await, paid, paid, paid]
        );
        let engine = builder(shop).policy(policy("row_filters = { orders = 'customer_id = 1' }")).open().await.unwrap();
        let explanation = explained(&engine, Request::run("SELECT SUM(amount) FROM orders")).await;
        assert_eq!(counts(&explanation), [count(shop, "orders WHERE customer_id = 1").await]);
    }
}

#[tokio::test]
async fn the_words_need_no_sql_in_either_language_and_name_what_they_cannot_say() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let english = informed(&shop, &home).open().await.unwrap();
    let mut request = MetricRequest::new(["revenue"]);
    request.period = Some("this month".into());
    let mut requests = vec![Request::query(request)];
    requests.extend([
        "SELECT c.city, SUM(o.amount) AS total FROM orders o JOIN customers c ON c.id = o.customer_id \
         WHERE o.status <> 'paid' GROUP BY 1 HAVING COUNT(*) > 0 ORDER BY 2 DESC LIMIT 3",
        "SELECT c.name, COUNT(o.id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.name",
        "WITH months AS (SELECT strftime('%Y-%m', ordered_at) AS month, SUM(amount) AS total FROM orders GROUP BY 1) \
         SELECT month, total - LAG(total) OVER (ORDER BY month) FROM months",
        "SELECT id FROM customers EXCEPT SELECT customer_id FROM orders",
        "SELECT hex(name) FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id)",
    ].map(Request::run));
    let mut text = String::new();
    for engine in [english.clone(), english.adjusted(|settings| settings.language = Some(Language::CHINESE))] {
        for request in &requests {
            let explanation = explained(&engine, request.clone()).await;
            text += &format!("{}\n", explanation.summary);
            text.extend(explanation.steps.iter().map(|step| format!("  {:?} {}\n", step.rows, step.text)));
        }
    }
    insta::assert_snapshot!(text);
}
