//! Prompts as the model reads them.

use jiff::tz::TimeZone;
use sqlmend_core::{Purpose, Request};
use sqlmend_testing::{Dialect, Script, TestDatabase};

use crate::support::{ask_with, builder, settings};

const SCHEMA: &str = "
    CREATE TABLE customers (id INTEGER PRIMARY KEY, city TEXT, password TEXT);
    CREATE TABLE orders ( -- one row for each purchase
      id INTEGER PRIMARY KEY,
      customer_id INTEGER REFERENCES customers,
      amount INTEGER -- in yuan
    );
    INSERT INTO customers VALUES (1, '北京', 'hunter2'), (2, 'Lyon', 'hunter3');
    INSERT INTO orders VALUES (1, 1, 30);";

#[tokio::test]
async fn each_prompt_reads_as_recorded() {
    let database = TestDatabase::new(Dialect::Sqlite, SCHEMA).await;
    let script = Script::new(&[
        "SELECT SUM(takings) FROM orders",
        "SELECT SUM(earnings) FROM orders",
        "SELECT SUM(amount) FROM orders",
        "It was 30.",
    ]);
    let clock = settings(|limits| (limits.today, limits.timezone) = ("2026-03-09".parse().ok(), Some(TimeZone::UTC)));
    let engine = builder(&database).settings(clock).model(script.clone()).open().await.unwrap();
    let question = "What did we sell last month?";
    let answer = engine.answer(Request::ask(question).evidence("Sales are gross.")).await;
    assert_eq!(script.prompts().len(), 3, "the interpretation must not delay the rows");
    assert_eq!(engine.interpret(Some(question), &answer).await.unwrap(), "It was 30.");
    let version = database.value("SELECT sqlite_version()").await;
    let prompts = script.prompts();
    let prefix = |prompt: &str| prompt.split("\n---\n").next().unwrap().to_owned();
    assert_eq!(prefix(&prompts[0]), prefix(&prompts[2]));
    insta::assert_snapshot!("generation", prompts[0].replace(&version, "VERSION"));
    insta::assert_snapshot!("repair", prompts[2].replace(&prefix(&prompts[2]), ""));
    insta::assert_snapshot!("interpretation", prompts[3]);
}

#[tokio::test]
async fn a_large_schema_is_cut_to_the_budget_and_keeps_what_is_asked_about() {
    let filler: String =
        (0..300).map(|n| format!("CREATE TABLE archive_{n} (id INTEGER, payload TEXT, created TEXT);")).collect();
    let database = TestDatabase::new(Dialect::Sqlite, &(filler + SCHEMA)).await;
    let script = Script::new(&["SELECT 1"]);
    let engine =
        builder(&database).settings(settings(|limits| limits.context_characters = 2_000)).model(script.clone());
    engine.open().await.unwrap().answer(Request::ask("What is the amount of orders?")).await;
    let prompt = &script.prompts()[0];
    assert!(
        prompt.len() < 3_000 && prompt.contains("CREATE TABLE orders") && prompt.contains("CREATE TABLE customers"),
        "{prompt}"
    );
}

#[tokio::test]
async fn each_purpose_can_have_its_own_model_and_template() {
    let database = TestDatabase::new(Dialect::Sqlite, SCHEMA).await;
    let repairer = Script::new(&["SELECT amount FROM orders"]);
    let engine = builder(&database)
        .model_for(Purpose::Repair, repairer.clone())
        .template_for(Purpose::Repair, "Mend {{ failed.sql }}");
    let (answer, _) = ask_with(engine, &["SELECT takings FROM orders"]).await;
    assert_eq!(answer.rows.len(), 1);
    assert!(repairer.prompts()[0].ends_with("Mend SELECT takings FROM orders"));
}
