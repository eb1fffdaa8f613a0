//! What sqlmend says is in the reader's language, and what it tells a model is not affected.

use sqlmend_core::{Answer, Engine, Language, Request};
use sqlmend_testing::{Dialect, Script, TestDatabase};
use tempfile::TempDir;

use crate::support::informed;

fn texts(answer: &Answer) -> Vec<String> {
    let mut texts = Vec::from_iter(answer.message.clone());
    for finding in answer.attempts.iter().flat_map(|attempt| &attempt.findings).chain(&answer.findings) {
        texts.push(finding.message.clone());
        texts.extend(finding.fix.iter().map(|fix| fix.description.clone()));
    }
    texts.extend(answer.alternatives.iter().flat_map(|other| [other.label.clone(), other.summary.clone()]));
    texts
}

fn following_the_question(engine: Engine) -> Engine {
    engine.adjusted(|settings| settings.language = None)
}

#[tokio::test]
async fn a_chinese_question_gets_chinese_findings_refusals_and_alternatives_and_an_english_one_none() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let engine = following_the_question(informed(&shop, &home).open().await.unwrap());
    for sql in [
        "DELETE FROM orders",
        "SELECT COUNT(*) FROM customers WHERE city = NULL",
        "SELECT phone FROM customers",
        "SELECT (",
    ] {
        let chinese = engine.answer(Request::fix(sql).question("有哪些？")).await;
        let english = engine.answer(Request::fix(sql).question("Which are there?")).await;
        assert!(
            !texts(&chinese).is_empty() && texts(&chinese).iter().all(|text| !text.is_ascii()),
            "{:#?}",
            texts(&chinese)
        );
        assert!(texts(&english).iter().all(|text| text.is_ascii()), "{:#?}", texts(&english));
        assert_eq!(texts(&chinese.in_language(Language::ENGLISH)), texts(&english));
    }
}

#[tokio::test]
async fn a_record_goes_on_in_another_language_and_the_model_is_told_in_english() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let english = informed(&shop, &home).open().await.unwrap();
    let failed = english.answer(Request::fix("SELECT zzz FROM orders")).await;
    let script = Script::new(&["SELECT id FROM orders"]);
    let chinese = informed(&shop, &home).model(script.clone()).open().await.unwrap();
    let chinese = chinese.adjusted(|settings| settings.language = Some(Language::CHINESE));
    let repaired = chinese.answer(Request::repair(failed.record.unwrap())).await;
    assert!(!repaired.attempts[0].findings[0].message.is_ascii(), "{repaired:?}");
    assert!(script.prompts()[0].contains(&failed.attempts[0].findings[0].message));
}
