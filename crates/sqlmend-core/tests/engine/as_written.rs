//! What a person wrote runs as written, and no answer differs from its query without saying so.

use jiff::civil::date;
use sqlmend_core::{Answer, Engine, Example, Origin, Request, Severity, Status};
use sqlmend_testing::{Dialect, Script, TestDatabase};
use tempfile::TempDir;

use crate::support::{informed, rows, shops, warnings};

const QUESTION: &str = "What was our revenue this month?";

fn revenue(status: &str, from: &str, until: &str) -> String {
    format!(
        "SELECT SUM(amount) FROM orders WHERE status = '{status}' AND ordered_at >= '{from}' AND ordered_at < '{until}'"
    )
}

/// The engine's model has no reply left, so that another call fails the test.
async fn asked(shop: &TestDatabase, home: &TempDir) -> (Engine, String) {
    let script = Script::new(&[&revenue("paid", "2024-03-01", "2024-04-01")]);
    let engine = informed(shop, home).model(script).open().await.unwrap();
    let answer = engine.answer(Request::ask(QUESTION)).await;
    assert_eq!((rows(&answer).as_str(), answer.definitions.len(), answer.periods.len()), ("300.75", 1, 1));
    (engine, answer.record.unwrap())
}

fn change(answer: &Answer) -> Option<(Severity, &str)> {
    let finding = answer.findings.iter().find(|finding| finding.rule == "changed-result")?;
    Some((finding.severity, finding.evidence.as_deref()?))
}

#[tokio::test]
async fn an_engines_own_short_form_of_a_query_is_no_fault() {
    for shop in shops().await.iter().filter(|shop| shop.dialect.facts().has_table_queries) {
        let home = TempDir::new().unwrap();
        let checked = informed(shop, &home).open().await.unwrap().answer(Request::check("TABLE regions")).await;
        assert_eq!((checked.attempts[0].row_count, checked.findings.len()), (Some(3), 0));
    }
}

#[tokio::test]
async fn an_edit_runs_as_written_and_its_fixes_are_offered() {
    for shop in shops().await.iter().filter(|shop| !shop.dialect.facts().needs_typed_literals) {
        let home = TempDir::new().unwrap();
        let (engine, record) = asked(shop, &home).await;
        let january = revenue("paid", "2024-01-01", "2024-02-01");
        let edited = engine.answer(Request::edit(&record, &january)).await;
        assert_eq!((rows(&edited).as_str(), edited.sql.as_ref()), ("120.75", Some(&january)));
        assert_eq!((warnings(&edited), edited.periods.len()), (vec!["metric-definition", "time-range"], 0));
        assert_eq!(edited.alternatives[0].summary, "300.75 instead of 120.75");
        let taken = engine.answer(Request::edit(&record, &edited.alternatives[0].sql)).await;
        assert_eq!((rows(&taken).as_str(), warnings(&taken)), ("300.75", vec![]));

        let cancelled = engine.answer(Request::edit(&record, revenue("cancelled", "2024-02-01", "2024-03-01"))).await;
        assert_eq!((rows(&cancelled).as_str(), cancelled.definitions.len()), ("35.5", 0));
    }
}

#[tokio::test]
async fn a_failed_edit_is_no_answer_until_a_repair_is_asked_for() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let (engine, record) = asked(&shop, &home).await;
    let misspelt = revenue("paid", "2024-03-01", "2024-04-01").replace("amount", "amont");
    for sql in ["SELECT SUM(nothing_like_it) FROM orders", &misspelt] {
        let failed = engine.answer(Request::edit(&record, sql)).await;
        assert_eq!((failed.status, failed.rows.len(), failed.sql.as_deref()), (Status::Failed, 0, Some(sql)));
    }
    let repaired = engine.answer(Request::repair(&record)).await;
    assert_eq!((repaired.status, rows(&repaired).as_str()), (Status::Answered, "300.75"));
}

#[tokio::test]
async fn a_correction_is_the_records_answer_the_example_and_the_next_answer() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let (engine, record) = asked(&shop, &home).await;
    for broken in ["SELECT nothing FROM orders", "DELETE FROM orders"] {
        let error = engine.mark_right(&record, Some(broken)).await.unwrap_err();
        assert!(error.to_string().starts_with("the correction was not kept"), "{error}");
        assert_eq!(engine.examples().await.unwrap(), []);
    }
    let correction = "SELECT SUM(amount) FROM orders WHERE ordered_at >= '2024-02-01' AND ordered_at < '2024-04-01'";
    let example = engine.mark_right(&record, Some(correction)).await.unwrap().unwrap();
    let again = engine.answer(Request::ask(QUESTION)).await;
    assert_eq!((example.sql.as_str(), again.sql.as_deref()), (correction, Some(correction)));
    assert_eq!((rows(&again).as_str(), again.attempts[0].origin), ("336.25", Origin::Example));
}

#[tokio::test]
async fn an_example_whose_dates_cannot_all_be_moved_is_set_aside() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let march = "SELECT count(*) FROM orders WHERE ordered_at >= '2024-03-01' AND ordered_at < '2024-04-01'";
    let engine = informed(&shop, &home).model(Script::new(&[march])).open().await.unwrap();
    let by_parts =
        "SELECT count(*) FROM orders WHERE strftime('%Y', ordered_at) = '2024' AND strftime('%m', ordered_at) = '02'";
    engine.add_example(Example::new("How many orders came last month?", by_parts)).await.unwrap();
    let later = engine.adjusted(|settings| settings.today = Some(date(2024, 4, 2)));
    let answer = later.answer(Request::ask("How many orders came last month?")).await;
    assert_eq!((rows(&answer).as_str(), answer.example), ("2", None));
}

#[tokio::test]
async fn a_changed_result_gives_both_numbers_and_warns_unless_the_mistake_was_proved() {
    for shop in shops().await {
        let home = TempDir::new().unwrap();
        let engine = informed(&shop, &home).open().await.unwrap();
        let proved = engine.answer(Request::fix("SELECT COUNT(*) FROM customers WHERE city = NULL")).await;
        assert_eq!(
            (change(&proved), warnings(&proved)),
            (Some((Severity::Note, "as written: 0; repaired: 1")), vec![])
        );
        let written = "SELECT COUNT(*) FROM orders WHERE ordered_at >= '2024-01-01'";
        let likely = engine.answer(Request::fix(written).question("How many orders came this month?")).await;
        assert_eq!(change(&likely), Some((Severity::Warning, "as written: 5; repaired: 2")));
        assert_eq!(likely.alternatives[0].sql.replace("TIMESTAMP ", ""), written);
    }
}

#[tokio::test]
async fn a_question_that_adds_to_a_metrics_name_keeps_its_query_and_claims_no_definition() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let engine = informed(&shop, &home).open().await.unwrap();
    for (question, sql, wanted, is_defined) in [
        (
            "What is our revenue including tax?",
            "SELECT SUM(amount * 2) FROM orders WHERE status = 'paid'",
            "843",
            false,
        ),
        ("Revenue of cancelled orders", "SELECT SUM(amount) FROM orders WHERE status = 'cancelled'", "35.5", false),
        ("Potential revenue", "SELECT SUM(amount) FROM orders", "457", false),
        ("不论状态的收入", "SELECT SUM(amount) FROM orders", "457", false),
        ("What is our total revenue?", "SELECT SUM(amount) FROM orders WHERE status = 'paid'", "421.5", true),
    ] {
        let answer = engine.answer(Request::fix(sql).question(question)).await;
        assert_eq!((rows(&answer).as_str(), warnings(&answer)), (wanted, vec![]), "{question}");
        assert_eq!(!answer.definitions.is_empty(), is_defined, "{question}");
    }
}

#[tokio::test]
async fn a_follow_up_builds_on_the_edit_and_not_on_the_question_that_it_left() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let (_, record) = asked(&shop, &home).await;
    let edit = revenue("cancelled", "2024-02-01", "2024-03-01");
    let by_tenant = edit.replace("SELECT", "SELECT tenant_id,") + " GROUP BY tenant_id";
    let engine = informed(&shop, &home).model(Script::new(&[&by_tenant])).open().await.unwrap();
    engine.answer(Request::edit(&record, edit)).await;
    let answer = engine.answer(Request::ask("and by tenant?").after(record)).await;
    assert_eq!((rows(&answer).as_str(), warnings(&answer), answer.periods.len()), ("1, 35.5", vec![], 0));
}

#[tokio::test]
async fn a_record_that_is_taken_up_later_keeps_its_day() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let engine = informed(&shop, &home).open().await.unwrap();
    let request = Request::fix(revenue("paid", "2024-03-01", "2024-04-01")).question(QUESTION);
    let waiting = engine.adjusted(|settings| settings.confirm = true).answer(request).await;
    let later = engine.adjusted(|settings| settings.today = Some(date(2024, 4, 2)));
    let approved = later.answer(Request::approve(waiting.record.unwrap())).await;
    assert_eq!((rows(&approved).as_str(), warnings(&approved)), ("300.75", vec![]));
}
