//! `eval`, `stats` and the training export.

use serde_json::{Value, json};
use wiremock::matchers::{body_string_contains, method};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Desk, saying, service};

const CASES: &str = "
- {id: right, question: Case A, sql: 'SELECT id, name FROM regions', tags: easy}
- {id: mended, question: Case B, rows: [[160]]}
- {id: wrong, question: Case C <b>, sql: SELECT id FROM regions ORDER BY id}
- {id: broken, question: Case D, sql: SELECT nothing FROM regions}
- {id: lacking, question: Our profit, status: unanswerable}
- {id: down, question: Case E, rows: [[1]]}";

async fn model(replies: &[(&str, &str)]) -> (MockServer, String) {
    let (server, flags) = service([]).await;
    for (question, sql) in replies {
        Mock::given(body_string_contains(*question)).respond_with(saying(sql)).mount(&server).await;
    }
    Mock::given(method("POST")).respond_with(ResponseTemplate::new(401)).mount(&server).await;
    (server, flags)
}

fn verdicts(report: &Value, mode: &str) -> String {
    let own = report["cases"].as_array().unwrap().iter().filter(|case| case["mode"] == mode);
    own.map(|case| case["verdict"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_run_is_judged_by_results_and_can_be_resumed_replayed_and_compared() {
    let desk = Desk::new();
    desk.write("c.yaml", CASES);
    let mut replies = vec![
        ("Case A", "SELECT name, id FROM regions ORDER BY name"),
        ("Case B", "SELECT count(*) FROM customer"),
        ("Case C", "SELECT id FROM regions ORDER BY id DESC"),
        ("profit", "SELECT 0"),
    ];
    let (_first, flags) = model(&replies).await;
    let ran = desk.run(&format!("eval c.yaml --demo --format json --mode plain,default --out a {flags}"), &[]);
    let report = ran.json();
    assert_eq!(
        (ran.code, verdicts(&report, "default")),
        (3, "right right wrong broken_reference right service_failed".into())
    );
    assert_eq!(verdicts(&report, "plain"), "right no_answer wrong broken_reference wrong service_failed");
    let summary = &report["summaries"][1];
    let figures =
        ["right", "first_try_right", "right_after_repair", "wrong_without_warning"].map(|name| &summary[name]["count"]);
    assert_eq!(
        (json!(figures), &summary["cases"], &summary["table_recall"]),
        (json!([3, 2, 1, 1]), &json!(4), &json!(100.0))
    );
    assert_eq!(report["comparisons"][0]["gained"], json!(["mended", "lacking"]));
    for file in ["report.html", "junit.xml"] {
        assert!(std::fs::read_to_string(desk.0.path().join("a").join(file)).unwrap().contains("Case C &lt;b&gt;"));
    }

    replies.push(("Case E", "SELECT 1"));
    let (second, flags) = model(&replies).await;
    assert_eq!(desk.run(&format!("eval c.yaml --demo --out a --min-accuracy 80 {flags}"), &[]).code, 0);
    assert_eq!(second.received_requests().await.unwrap().len(), 1);
    let replayed = desk.run("eval c.yaml --demo --format json --out b --replay a --no-model --min-accuracy 81", &[]);
    assert_eq!(
        (replayed.code, verdicts(&replayed.json(), "default")),
        (1, "right right wrong broken_reference right right".into())
    );

    replies[0].1 = "SELECT 2";
    let (_third, flags) = model(&replies).await;
    assert_eq!(desk.run(&format!("eval c.yaml --demo --out c --baseline a --max-drop 20 {flags}"), &[]).code, 0);
    let compared = desk.run("eval compare a c --max-drop 19 --format json", &[]);
    assert_eq!((compared.code, &compared.json()["lost"]), (1, &json!(["right"])));
}

#[tokio::test]
async fn a_corrected_record_becomes_a_case_a_figure_and_training_data_but_not_its_own_example() {
    let desk = Desk::new();
    let right = "SELECT count(*) FROM customers WHERE segment = 'Retail'";
    let (server, flags) = model(&[("shoppers", "SELECT count(*) FROM customer")]).await;
    let record = desk.run(&format!("ask --demo --format json {flags}"), &["How many shoppers?"]).json()["record"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(desk.run("eval add", &[&record, "c.yaml"]).err.contains("give --sql"));
    assert_eq!(
        (desk.run("history correct", &[&record, right]).code, desk.run("eval add", &[&record, "c.yaml"]).code),
        (0, 0)
    );
    assert_eq!(
        verdicts(&desk.run(&format!("eval c.yaml --demo --format json {flags}"), &[]).json(), "default"),
        "wrong"
    );
    assert!(
        server
            .received_requests()
            .await
            .unwrap()
            .iter()
            .all(|call| !String::from_utf8_lossy(&call.body).contains(right))
    );
    let stats = desk.run("stats --format json", &[]).json();
    assert_eq!(
        stats["by_rule"]["unknown-table"],
        json!({"requests": 1, "triggered": 1, "mended": 0, "marked_wrong": 1, "unanswerable": 0, "unclear": 0})
    );
    assert!(desk.run("stats", &[]).err.contains("a table `customer`: add it to the `synonyms`"));
    let reply = |form: &str| {
        desk.run("history export --training", &[form]).json()["messages"][2]["content"].as_str().unwrap().to_owned()
    };
    assert_eq!(reply("pairs"), format!("```sql\n{right}\n```"));
    assert!(reply("retry").matches("[BACK]\n").count() == 2 && reply("retry").ends_with(right));
}

#[test]
fn generated_rows_tell_apart_queries_that_agree_by_luck() {
    let desk = Desk::new();
    let search = |first: &str, second: &str| desk.run("eval distinguish --demo --format json", &[first, second]).json();
    for (first, second, rows) in [
        ("SELECT count(*) FROM customers", "SELECT count(DISTINCT name) FROM customers", 2),
        ("SELECT count(*) FROM customers", "SELECT count(*) FROM customers JOIN regions r ON r.id = region_id", 1),
        ("SELECT id FROM products WHERE price_cents > 7777", "SELECT id FROM products WHERE price_cents >= 7777", 1),
        (
            "SELECT id FROM orders WHERE ordered_at < '2020-02-01'",
            "SELECT id FROM orders WHERE ordered_at <= '2020-01-31'",
            2,
        ),
    ] {
        let found = search(first, second);
        let size: usize = found["counterexample"]["tables"]
            .as_array()
            .expect(second)
            .iter()
            .map(|table| table["rows"].as_array().unwrap().len())
            .sum();
        assert_eq!(size, rows, "{found}");
    }
    assert_eq!(
        search(
            "SELECT count(*) FROM orders",
            "SELECT count(o.id) FROM orders o JOIN customers c ON c.id = o.customer_id"
        )["differ"],
        false
    );
    assert_eq!(desk.run("eval distinguish --demo", &["SELECT 1", "DELETE FROM orders"]).code, 2);
}

#[tokio::test]
async fn high_effort_explores_through_the_guard_and_shows_the_outvoted_result() {
    let plan =
        "1. Count the regions.\n```sql\nSELECT max(english_name) FROM regions\n```\n```sql\nDELETE FROM regions\n```";
    let replies = ["SELECT count(*) FROM products", plan, "SELECT count(*) FROM region", "SELECT max(id) FROM regions"];
    let desk = Desk::new();
    let (server, flags) = service(replies.map(saying)).await;
    let answer = desk.run(&format!("ask --demo --effort high --language en --format json {flags}"), &["多少"]).json();
    assert_eq!(
        (&answer["rows"], &answer["candidates"][0]["first_row"], &answer["candidates"][0]["agrees"]),
        (&json!([[5]]), &json!(["12"]), &json!(false))
    );
    assert!(answer["findings"].to_string().contains("1 of 3 queries"));
    let third = String::from_utf8_lossy(&server.received_requests().await.unwrap()[2].body).into_owned();
    assert!(
        third.contains("1. Count the regions") && third.contains("Southwest China\\\"]]") && !third.contains("DELETE")
    );

    let (_server, flags) = service([saying(replies[0])]).await;
    desk.write("sqlmend.toml", "limits.effort_calls = 2");
    assert_eq!(
        desk.run(&format!("ask --demo --effort high --language en --format json {flags}"), &["多少"]).json()["usage"]["model_calls"],
        1
    );
}
