//! What is learnt from the data where there is no semantic file.

use sqlmend_core::{Answer, Request};
use sqlmend_testing::{Dialect, Script, TestDatabase};
use tempfile::TempDir;

use crate::support::{builder, policy, rows, warnings};

async fn ferries() -> TestDatabase {
    TestDatabase::new(Dialect::Sqlite, include_str!("../rules/ferries.sql")).await
}

#[tokio::test]
async fn the_prompt_tells_of_traps_but_not_of_hidden_columns() {
    let database = ferries().await;
    for (hidden, tells_of_deletions) in [("", true), ("hidden_columns = ['fares.deleted_at']", false)] {
        let script = Script::new(&["SELECT COUNT(*) FROM fares"]);
        let engine = builder(&database).policy(policy(hidden)).model(script.clone()).open().await.unwrap();
        engine.answer(Request::ask("How many fares are there?")).await;
        let prompt = script.prompts().concat();
        assert!(prompt.contains("fares: its amounts are in several currencies"), "{prompt}");
        assert_eq!(prompt.contains("deleted_at"), tells_of_deletions, "{prompt}");
    }
}

#[tokio::test]
async fn an_alternative_that_is_taken_again_suggests_its_house_rule() {
    let database = ferries().await;
    let home = TempDir::new().unwrap();
    let engine = builder(&database).history(home.path().join("history")).open().await.unwrap();
    let mut suggestions = Vec::new();
    for sql in ["SELECT COUNT(*) FROM fares", "SELECT SUM(amount_usd) FROM fares"] {
        let answer = engine.answer(Request::fix(sql)).await;
        let taken: Answer = engine.answer(Request::edit(answer.record.unwrap(), &answer.alternatives[0].sql)).await;
        let suggestion = taken.findings.into_iter().find(|finding| finding.rule == "suggested-rule");
        suggestions.push(suggestion.and_then(|finding| finding.evidence));
    }
    assert_eq!(suggestions[0], None);
    assert!(suggestions[1].as_ref().unwrap().contains("when: deleted_at IS NOT NULL"), "{suggestions:?}");
}

#[tokio::test]
async fn a_chinese_short_name_is_found_for_the_prompt_and_offered_for_a_filter() {
    let database = ferries().await;
    let script = Script::new(&["SELECT COUNT(*) FROM 旅客 WHERE 公司 = '中国远洋运输集团'"]);
    let engine = builder(&database).model(script.clone()).open().await.unwrap();
    engine.answer(Request::ask("中远集团有几位旅客？")).await;
    let prompt = script.prompts().concat();
    assert!(prompt.split("Words of the question").nth(1).unwrap().contains("中国远洋运输集团"), "{prompt}");
    let engine = builder(&database).open().await.unwrap();
    let answer = engine.answer(Request::fix("SELECT COUNT(*) FROM 旅客 WHERE 公司 = '中远集团'")).await;
    assert_eq!((rows(&answer).as_str(), warnings(&answer)), ("0", vec!["unmatched-literal"]));
    assert_eq!(answer.alternatives[0].summary, "1 instead of 0");
}

#[tokio::test]
async fn a_text_primary_key_of_sqlite_can_hold_the_null_that_empties_not_in() {
    let script = "CREATE TABLE barred (code TEXT PRIMARY KEY); INSERT INTO barred VALUES ('a'), (NULL);
        CREATE TABLE passes (code TEXT NOT NULL); INSERT INTO passes VALUES ('a'), ('b');";
    let database = TestDatabase::new(Dialect::Sqlite, script).await;
    let engine = builder(&database).open().await.unwrap();
    let answer =
        engine.answer(Request::fix("SELECT code FROM passes WHERE code NOT IN (SELECT code FROM barred)")).await;
    assert_eq!(rows(&answer), "b");
}
