//! A model may ask the person what they mean, or say what it assumed.

use sqlmend_core::{Request, Status};
use sqlmend_testing::{Dialect, Script, TestDatabase};
use tempfile::TempDir;

use crate::support::{ask_with, builder, informed};

#[tokio::test]
async fn a_question_back_is_answered_by_choice_or_freely_in_the_same_record() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let replies = [
        "CLARIFY: Best by what?\n- Amount spent\n- Number of orders",
        "Do you mean this year, or all time?",
        "SELECT 7",
    ];
    let script = Script::new(&replies);
    let engine = informed(&shop, &home).model(script.clone()).open().await.unwrap();
    let first = engine.answer(Request::ask("Who is best?")).await;
    assert_eq!((first.status, first.message.as_deref()), (Status::NeedsClarification, Some("Best by what?")));
    let record = first.record.unwrap();
    assert_eq!(engine.answer(Request::clarify(&record, " ")).await.status, Status::Failed);
    let second = engine.answer(Request::clarify(&record, &first.choices[1].id)).await;
    assert_eq!((second.status, second.choices.len()), (Status::NeedsClarification, 0));
    let third = engine.answer(Request::clarify(&record, "since we opened")).await;
    assert_eq!((third.status, third.record), (Status::Answered, Some(record)));
    for told in
        ["Best by what? The person answered: Number of orders", "all time? The person answered: since we opened"]
    {
        assert!(script.prompts()[2].contains(told), "{}", script.prompts()[2]);
    }
}

#[tokio::test]
async fn a_query_beside_a_question_is_an_answer_and_its_stated_assumption_is_shown() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let reply = "```sql\nSELECT COUNT(*) FROM ordrs\n```\nASSUMPTION: unpaid orders count too\nAnything else?";
    let (answer, _) = ask_with(builder(&shop), &[reply]).await;
    let stated = answer.findings.iter().find(|finding| finding.rule == "model-assumption").unwrap();
    assert_eq!(
        (answer.status, stated.message.as_str()),
        (Status::Answered, "the model assumed: unpaid orders count too")
    );
}

#[tokio::test]
async fn a_period_in_the_answer_replaces_the_questions() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let january = "SELECT COUNT(*) FROM orders WHERE ordered_at >= '2024-01-01' AND ordered_at < '2024-02-01'";
    let engine = informed(&shop, &home).model(Script::new(&["请说明您指的是哪些。", january])).open().await.unwrap();
    let record = engine.answer(Request::ask("How many came in last month?")).await.record.unwrap();
    let answer = engine.answer(Request::clarify(record, "Sorry, I meant January 2024")).await;
    assert_eq!((answer.sql.as_deref(), answer.is_doubted()), (Some(january), false));
}
