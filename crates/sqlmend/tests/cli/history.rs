use std::time::Duration;

use serde_json::json;

use crate::support::{Desk, saying, service};

#[tokio::test]
async fn all_of_a_question_is_recorded_exported_and_pruned() {
    let desk = Desk::new();
    let (_server, model) = service([saying("Try SELECT 7 AS n"), saying("It is 7.")]).await;
    let ran = desk.run(&format!("ask --demo --format json --interpret {model}"), &["A number?"]);
    assert!(ran.err.contains("It is 7."));
    let id = ran.json()["record"].as_str().unwrap().to_owned();
    let record = desk.run("history show --format json", &[&id[..6]]).json();
    let [call, attempt, outcome] = [0, 1, 2].map(|index| &record["entries"][index]["body"]);
    assert!(
        call["prompt"]["user"].as_str().unwrap().contains("A number?") && call["reply"]["text"] == "Try SELECT 7 AS n"
    );
    assert_eq!(
        (&attempt["sql"], &outcome["row_count"], &outcome["usage"]["model_calls"]),
        (&json!("SELECT 7 AS n"), &json!(1), &json!(1))
    );
    assert_eq!(desk.run("history export", &[]).lines(), [record]);
    assert!(
        desk.run("history", &[]).out.contains(&id) && desk.run("history show", &[&id]).out.contains("SELECT 7 AS n")
    );
    assert!(desk.run("history prune --older-than 1d", &[]).out.contains(": 0"));
    assert!(desk.run("history prune --older-than 0s", &[]).out.contains(": 1"));
    assert_eq!(desk.run("history export", &[]).out, "");
}

#[test]
fn without_a_terminal_a_query_waits_and_is_approved_later() {
    let desk = Desk::new();
    let waiting = desk.run("fix --demo --no-model --confirm --format json", &["SELECT COUNT(*) FROM regions"]);
    assert_eq!(
        (waiting.code, &waiting.json()["status"], &waiting.json()["rows"]),
        (1, &json!("awaiting_approval"), &json!([]))
    );
    let approved = desk.run("history approve --no-model --format json", &[waiting.json()["record"].as_str().unwrap()]);
    assert_eq!((approved.code, &approved.json()["rows"]), (0, &json!([[5]])));
}

#[test]
fn processes_write_at_once_and_lose_nothing() {
    let desk = Desk::new();
    desk.write("lines.jsonl", "{\"sql\": \"SELECT 1\"}\n".repeat(60));
    let children = [(); 4].map(|()| desk.command("check --demo --batch lines.jsonl", &[]).spawn().unwrap());
    children.into_iter().for_each(|child| assert_eq!(child.wait_with_output().unwrap().stderr, b""));
    assert_eq!(
        desk.run("history export", &[]).lines().iter().filter(|record| record["status"] == "answered").count(),
        240
    );
}

#[tokio::test]
async fn killing_the_process_loses_no_finished_attempt() {
    let never = saying("SELECT 1").set_delay(Duration::from_secs(600));
    let desk = Desk::new();
    let (server, model) = service([saying("SELECT nope FROM orders"), never]).await;
    let mut child = desk.command(&format!("ask --demo {model}"), &["Why?"]).spawn().unwrap();
    while server.received_requests().await.unwrap().len() < 2 {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    let record = desk.run("history export", &[]).json();
    assert_eq!(
        (&record["status"], &record["entries"][1]["body"]["sql"]),
        (&json!(null), &json!("SELECT nope FROM orders"))
    );
}

#[test]
fn a_history_that_cannot_be_written_costs_no_answer() {
    let desk = Desk::new();
    std::fs::create_dir_all(desk.0.path().join("home/history.sqlite")).unwrap();
    let ran = desk.run("fix --demo --no-model --format json", &["SELECT 1"]);
    assert_eq!((ran.code, &ran.json()["rows"], &ran.json()["record"]), (0, &json!([[1]]), &json!(null)));
    assert!(ran.err.contains("not recorded"));
}

#[test]
fn a_history_from_before_documents_opens_whole() {
    let desk = Desk::new();
    std::fs::create_dir(desk.0.path().join("home")).unwrap();
    let file = rusqlite::Connection::open(desk.0.path().join("home/history.sqlite")).unwrap();
    file.execute_batch(include_str!("history-1.sql")).unwrap();
    let bodies: Vec<String> = file
        .prepare("SELECT body FROM entries ORDER BY record DESC, number")
        .unwrap()
        .query_map([], |row| row.get(0))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    drop(file);
    let records = desk.run("history export", &[]).lines();
    let entries = records.iter().flat_map(|record| record["entries"].as_array().unwrap());
    assert_eq!(entries.map(|entry| entry["body"].to_string()).collect::<Vec<_>>(), bodies);
    let [waiting, mended] = [0, 1].map(|index| records[index]["id"].as_str().unwrap());
    assert_eq!(desk.run("history approve --no-model --format json", &[waiting]).json()["rows"][0][0], 12);
    assert!(desk.run("history right", &[mended]).out.contains("Kept as example"));
}
