//! The semantic file, clarification, follow-ups and examples.

use jiff::civil::date;
use sqlmend_catalog::Dialect;
use sqlmend_core::{Example, Origin, Request, Status};
use sqlmend_testing::{Script, TestDatabase};
use tempfile::TempDir;

use crate::support::{builder, informed, policy, rows, shops, warnings};

const LAST_MONTH: &str = "SELECT count(*) FROM orders WHERE ordered_at >= '2024-02-01' AND ordered_at < '2024-03-01'";

#[tokio::test]
async fn a_fault_in_the_semantic_file_gets_its_line_and_cause() {
    let metric = |sql: &str| format!("metrics:\n  a:\n    table: orders\n    sql: {sql}\n");
    for shop in shops().await {
        for (yaml, line, cause) in [
            ("tables:\n  orders:\n    grain: [id\n".to_owned(), 3, "["),
            ("tables:\n  orders:\n    descripton: x\n".into(), 3, "unknown field `descripton`"),
            ("tables:\n  orders:\n    columns:\n      amont:\n".into(), 4, "the nearest is `amount`"),
            ("\ntables:\n  gone:\n".into(), 3, "no table `gone`"),
            ("metrics:\n  a: { sql: '{b} + 1' }\n  b: { sql: '{a}' }\n".into(), 3, "a → b → a"),
            ("fiscal_year_start: 13\n".into(), 1, "from 1 to 12"),
            (metric("SUM(dropped)"), 2, "dropped"),
            (metric("SELECT SUM(amount) FROM orders"), 4, "only the aggregate"),
            (metric("SUM(amount)\n    time: fee_cents"), 5, "not dates"),
            (metric("amount"), 4, "not an aggregate"),
            (metric("SUM(1); DELETE"), 4, "DELETE"),
            (metric("SUM(visits.minutes)"), 4, "no chain of keys"),
        ] {
            let error = builder(&shop).semantic("s.yaml", &yaml).open().await.err().expect(&yaml).to_string();
            assert!(error.starts_with(&format!("s.yaml, line {line}: ")) && error.contains(cause), "{yaml}: {error}");
        }
    }
}

#[tokio::test]
async fn readings_with_different_numbers_are_asked_about_and_the_choice_resumes_the_record() {
    for shop in shops().await {
        let home = TempDir::new().unwrap();
        let engine = informed(&shop, &home).open().await.unwrap();
        let asked = engine.answer(Request::ask("What are our sales?")).await;
        let labels: Vec<&str> = asked.choices.iter().map(|choice| choice.label.as_str()).collect();
        assert_eq!(
            (asked.status, labels, asked.usage.model_calls),
            (Status::NeedsClarification, vec!["revenue", "net revenue"], 0)
        );
        let record = asked.record.unwrap();
        assert!(engine.answer(Request::clarify(&record, "7")).await.message.unwrap().contains("2 (net revenue)"));
        let answer = engine.answer(Request::clarify(&record, "1")).await;
        assert_eq!(
            (rows(&answer).as_str(), answer.record, answer.definitions[0].name.as_str()),
            ("421.5", Some(record), "revenue")
        );
        let grouped = engine.answer(Request::ask("sales by city last month")).await;
        assert_eq!(grouped.status, Status::NeedsClarification);
        // Nothing was paid or repaid last month, so both readings give 0.
        let same = engine.answer(Request::ask("sales last month")).await;
        assert_eq!(same.status, Status::Answered);
        let lacking = engine.answer(Request::ask("What was our profit?")).await;
        assert_eq!((lacking.status, lacking.usage.model_calls), (Status::Unanswerable, 0));
    }
}

#[tokio::test]
async fn a_follow_up_keeps_the_metric_the_period_and_the_filters() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let script = Script::new(&[
        "SELECT SUM(amount) FROM orders WHERE tenant_id = 1 AND status = 'paid'",
        "SELECT SUM(o.amount) FROM orders o JOIN customers c ON c.id = o.customer_id WHERE c.city = 'Beijing'",
    ]);
    let engine = informed(&shop, &home).model(script.clone()).open().await.unwrap();
    let first = engine.answer(Request::ask("Revenue of tenant 1 this quarter")).await;
    let second = engine.answer(Request::ask("and only Beijing?").after(first.record.unwrap())).await;
    let read = second.follow_up.clone().unwrap();
    assert_eq!((rows(&second).as_str(), warnings(&second)), ("120.75", vec!["changed-result"]));
    assert_eq!((read.added, read.kept.len(), read.dropped.len()), (vec!["c.city = 'Beijing'".to_owned()], 4, 0));
    assert!(script.prompts()[0].contains("```sql\nSELECT SUM(amount) FROM orders WHERE status = 'paid'"));
    assert!(
        script.prompts()[1].contains(&first.sql.unwrap())
            && script.prompts()[1].contains("- customers.city = 'Beijing'")
    );
}

#[tokio::test]
async fn a_verified_answer_is_reused_with_its_dates_moved_and_only_by_its_tenant() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let script = Script::new(&[LAST_MONTH, "SELECT 1", "SELECT 2"]);
    let engine = informed(&shop, &home).model(script.clone()).open().await.unwrap();
    let first = engine.answer(Request::ask("How many orders came last month?")).await;
    engine.mark_right(first.record.as_deref().unwrap(), None).await.unwrap();
    let later = engine.adjusted(|settings| settings.today = Some(date(2024, 4, 2)));
    let again = later.answer(Request::ask("how many orders came  last month")).await;
    assert_eq!((rows(&again).as_str(), again.attempts[0].origin, again.attempts.len()), ("2", Origin::Example, 1));
    engine.answer(Request::ask("How many paid orders came last month?")).await;
    let stranger = engine.acting_as("b", [("tenant".into(), "2".into())].into());
    stranger.answer(Request::ask("How many orders came last month?")).await;
    let shown: Vec<bool> = script.prompts().iter().map(|prompt| prompt.contains(LAST_MONTH)).collect();
    assert_eq!(shown, [false, true, false]);
    assert!(stranger.mark_wrong(first.record.as_deref().unwrap()).await.is_err());
    engine.mark_wrong(again.record.as_deref().unwrap()).await.unwrap();
    assert_eq!(engine.examples().await.unwrap(), []);
}

#[tokio::test]
async fn an_example_passes_the_guard_and_is_set_aside_once_it_cannot() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let engine = informed(&shop, &home).open().await.unwrap();
    assert!(engine.add_example(Example::new("Clear up", "DELETE FROM orders")).await.is_err());
    engine.add_example(Example::new("Phones", "SELECT phone FROM customers")).await.unwrap();
    let hiding =
        informed(&shop, &home).policy(policy("hidden_columns = ['customers.phone']")).model(Script::new(&["SELECT 7"]));
    let hiding = hiding.open().await.unwrap();
    assert_eq!(rows(&hiding.answer(Request::ask("Phones")).await), "7");
    assert!(hiding.examples().await.unwrap()[0].outdated.is_some());
}

#[tokio::test]
async fn the_source_time_zone_is_the_sessions() {
    for shop in shops().await.iter().filter(|shop| shop.dialect != Dialect::Sqlite) {
        let settings =
            crate::support::settings(|settings| settings.timezone = jiff::tz::TimeZone::get("Asia/Shanghai").ok());
        let sql = if matches!(shop.dialect, Dialect::Postgres | Dialect::DuckDb) {
            "SELECT to_timestamp(0)"
        } else {
            "SELECT from_unixtime(0)"
        };
        let answer = builder(shop).settings(settings).open().await.unwrap().answer(Request::fix(sql)).await;
        assert!(rows(&answer).starts_with("1970-01-01 08:00:00"), "{answer:?}");
    }
}
