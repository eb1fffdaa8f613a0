use std::sync::Arc;

use sqlmend_core::{Answer, Builder, Engine, ErrorClass, Policy, Request, Settings, Severity, Value};
use sqlmend_testing::{Script, TestDatabase, engines};

pub async fn shops() -> Vec<TestDatabase> {
    let mut shops = Vec::new();
    for dialect in engines() {
        shops.push(TestDatabase::shop(dialect).await);
    }
    shops
}

pub fn settings(change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    // A busy machine must not turn a finding into an unchecked item.
    settings.probe_budget = std::time::Duration::from_secs(60);
    settings.query_timeout = std::time::Duration::from_secs(60);
    settings.language = Some(sqlmend_core::Language::ENGLISH);
    change(&mut settings);
    settings
}

pub fn builder(database: &TestDatabase) -> Builder {
    Engine::builder(database.url()).settings(settings(|_| {}))
}

/// With the shop's semantic file and a history, on 20 March 2024.
pub fn informed(database: &TestDatabase, home: &tempfile::TempDir) -> Builder {
    let dated = settings(|settings| settings.today = Some(jiff::civil::date(2024, 3, 20)));
    builder(database)
        .settings(dated)
        .semantic("shop.yaml", include_str!("shop.yaml"))
        .history(home.path().join("history"))
}

pub fn policy(text: &str) -> Policy {
    toml::from_str(text).unwrap()
}

/// Asks a question of a model that gives these replies.
pub async fn ask_with(builder: Builder, replies: &[&str]) -> (Answer, Arc<Script>) {
    let script = Script::new(replies);
    let engine = builder.model(script.clone()).open().await.unwrap();
    let answer = engine.answer(Request::ask("请回答")).await;
    engine.close().await;
    (answer, script)
}

/// As `1, a; 2, b`, with numbers spelt alike on every engine.
pub fn rows(answer: &Answer) -> String {
    let cell = |value: &Value| value.as_f64().map_or(value.to_string(), |number| number.to_string());
    answer.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(", ")).collect::<Vec<_>>().join("; ")
}

pub fn warnings(answer: &Answer) -> Vec<&str> {
    answer
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note)
        .map(|finding| finding.rule.as_str())
        .collect()
}

pub fn class(answer: &Answer) -> Option<ErrorClass> {
    answer.error.as_ref().map(|error| error.class)
}
