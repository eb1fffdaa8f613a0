use serde_json::json;
use sqlmend_testing::{Dialect, TestDatabase, servers};

use crate::support::{Desk, finish, saying, service};

const FANNED: &str = "SELECT SUM(o.total_cents) AS cents\nFROM orders o\nJOIN order_items i ON i.order_id = o.id\nWHERE o.status = 'paid'";

#[tokio::test]
async fn a_question_gives_the_promised_json() {
    let (_server, model) = service([
        saying("SELECT nope FROM regions WHERE id = 1"),
        saying("```sql\nSELECT name FROM regions WHERE id = 1\n```\nReason: no such column"),
    ])
    .await;
    let ran = Desk::new().run(&format!("ask --demo --format json {model}"), &["第一个地区是？"]);
    let answer = ran.json();
    assert_eq!(
        (ran.code, &answer["status"], &answer["rows"], &answer["truncated"]),
        (0, &json!("answered"), &json!([["华北"]]), &json!(false))
    );
    assert_eq!(answer["columns"], json!([{"name": "name", "type": "text"}]));
    assert_eq!(
        (&answer["findings"], &answer["unchecked"], &answer["usage"]["model_calls"]),
        (&json!([]), &json!([]), &json!(2))
    );
    assert_eq!(
        (&answer["attempts"][0]["error"]["class"], &answer["attempts"][1]["reason"]),
        (&json!("unknown_column"), &json!("no such column"))
    );
    assert!(answer["record"].is_string() && answer["model"] == "openai:mock");
}

#[test]
fn the_terminal_shows_each_repair_and_aligns_chinese() {
    let without_timing = |out: String| {
        let lines = out.lines().filter(|line| !line.contains(" · "));
        // What follows is a record's id, which is new each time.
        lines.map(|line| line.split(": sqlmend history take").next().unwrap()).collect::<Vec<_>>().join("\n")
    };
    let desk = Desk::new();
    insta::assert_snapshot!("repair", without_timing(desk.run("fix --demo --no-model", &[FANNED]).out));
    insta::assert_snapshot!(
        "chinese",
        without_timing(desk.run("fix --demo --no-model --max-rows 2", &["SELECT * FROM regions"]).out)
    );
    insta::assert_snapshot!(
        "markdown",
        desk.run("fix --demo --no-model --format markdown", &["SELECT name FROM region WHERE id = 2"]).out
    );
}

#[test]
fn text_stays_text_in_every_format() {
    let sql = "SELECT '=1+1' AS \"@x\", char(27) || '[2J<b>|' AS b, -5 AS c, NULL AS d";
    let shown = |format: &str| Desk::new().run(&format!("fix --demo --no-model --format {format}"), &[sql]).out;
    assert!(shown("csv").starts_with("'@x,b,c,d\n'=1+1,") && shown("csv").ends_with(",-5,\n"));
    assert!(shown("table").contains("\\u{1b}[2J") && !shown("table").contains('\u{1b}'));
    assert!(shown("markdown").contains("2J&lt;b>\\| |"));
}

#[test]
fn exit_codes_follow_the_outcome() {
    let desk = Desk::new();
    for (words, sql, code) in [
        ("check", "SELECT COUNT(*) FROM orders", 0),
        ("check", FANNED, 1),
        ("check --no-run", "SELECT nope FROM orders", 1),
        ("fix", FANNED, 0),
        ("fix", "DELETE FROM orders", 1),
        ("fix", "SELECT id FROM orders", 0),
        ("fix --strict", "SELECT id FROM orders", 1),
        ("fix --strict --probe-budget 0", "SELECT COUNT(*) FROM orders WHERE status = 'x'", 1),
    ] {
        assert_eq!(desk.run(&format!("{words} --demo --no-model"), &[sql]).code, code, "{words} {sql}");
    }
    let capped = desk.run("fix --demo --no-model --format csv --max-rows 1", &["SELECT id FROM orders"]);
    assert!(capped.out == "id\n1\n" && capped.err.contains("capped"), "{capped:?}");
}

#[test]
fn a_batch_answers_each_line_in_order_and_a_bad_one_fails_alone() {
    let input = b"\xef\xbb\xbf{\"id\": \"a\", \"sql\": \"SELECT 1\"}\r\n\nnot json\n{\"id\": 3, \"sql\": 5}\n\xff\n{\"id\": 5}\n{\"id\": 6, \"sql\": \"DROP TABLE orders\"}";
    let ran = finish(&mut Desk::new().command("fix --demo --no-model --jobs 3 --batch -", &[]), input);
    let seen: Vec<_> = ran.lines().iter().map(|answer| json!([answer["id"], answer["status"]])).collect();
    assert_eq!(
        json!(seen),
        json!([["a", "answered"], [null, "failed"], [3, "failed"], [null, "failed"], [5, "failed"], [6, "refused"]])
    );
    assert_eq!(ran.code, 0);
}

#[test]
fn check_reads_scripts_as_editors_save_them() {
    let desk = Desk::new();
    let script =
        "-- 报表; monthly\r\nSELECT ';' FROM orders;\r\n\r\nSELECT id\r\nFROM customers WHERE phone = NULL;\r\n";
    desk.write("plain.sql", script);
    desk.write(
        "WIDE.SQL",
        [0xfeff].into_iter().chain(script.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
    );
    desk.write("returns.sql", script.replace('\n', ""));
    for file in ["plain.sql", "WIDE.SQL", "returns.sql"] {
        let ran = desk.run("check --demo", &[file]);
        assert!(
            ran.code == 1 && ran.out.contains("warning[equals-null]") && ran.out.contains(&format!("{file}:5:")),
            "{ran:?}"
        );
    }
    assert_eq!(finish(&mut desk.command("check --demo -", &[]), b"SELECT 1").code, 0);
}

#[cfg(unix)]
#[test]
fn ctrl_c_cancels_the_query_and_is_recorded() {
    let desk = Desk::new();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n";
    let child = desk.command("fix --demo --no-model --format json", &[endless]).spawn().unwrap();
    while desk.run("history --format json", &[]).json() == json!([]) {}
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(130) && String::from_utf8_lossy(&output.stdout).contains("cancelled"));
    assert_eq!(desk.run("history --format json", &[]).json()[0]["status"], "failed");
}

#[tokio::test]
#[ignore = "restarts the servers, so it must run alone; .ci/run includes it"]
async fn a_server_restarted_in_mid_batch_costs_no_answer() {
    use std::io::{BufRead, BufReader, Write};
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let desk = Desk::new();
        let mut child = desk.command("fix --no-model --batch - --db", &[&shop.url()]).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for restarts in [true, false] {
            writeln!(input, r#"{{"sql": "SELECT COUNT(*) FROM orders"}}"#).unwrap();
            assert!(answers.next().unwrap().unwrap().contains(r#""rows":[[5]]"#), "{dialect:?}");
            let engine = if dialect == Dialect::Postgres { "postgres".into() } else { dialect.name().to_lowercase() };
            let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/test-servers");
            assert!(
                !restarts || std::process::Command::new(script).args(["restart", &engine]).status().unwrap().success()
            );
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn an_answer_from_a_file_says_what_it_rests_on() {
    let desk = Desk::new();
    desk.write(
        "sales.csv",
        "Sales, 2026\n\ncode,region,amount\n01,East,\"¥1,200.10\"\n02,West,0.20\n,合计,\"1,200.30\"\n",
    );
    let ask = || desk.run("fix --no-model --format json --db sales.csv", &["SELECT sum(amount) FROM sales"]);
    let first = ask();
    let again = ask();
    assert!(first.err.contains("code") && again.err.is_empty(), "{first:?} {again:?}");
    let answer = again.json();
    let notes = answer["findings"].to_string();
    assert_eq!(answer["rows"][0][0], 1200.3);
    assert!(notes.contains("imported") && notes.contains("total") && !notes.contains("leading zero"), "{notes}");
}
