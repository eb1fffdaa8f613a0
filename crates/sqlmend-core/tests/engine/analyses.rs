//! Multi-step analysis.

use std::future::pending;

use jiff::civil::date;
use sqlmend_catalog::Dialect;
use sqlmend_core::{Analysis, Engine, Inquiry, Request, Status, StepState};
use sqlmend_testing::{Script, TestDatabase, engines};
use tempfile::TempDir;

use crate::support::{builder, informed, rows, settings};

async fn analyze(engine: &Engine, inquiry: Inquiry) -> Analysis {
    engine.analyze(inquiry, pending(), drop).await.unwrap()
}

fn claims(analysis: &Analysis) -> Vec<&str> {
    analysis.claims.iter().map(|claim| claim.text.as_str()).collect()
}

/// Twelve rows in each of February and March, from their number, their day, and whether they are in March.
fn generated(table: &str, row: impl Fn(usize, &str, bool) -> Option<String>) -> String {
    let rows = (0..24).filter_map(|number| {
        row(number % 12, &format!("'2024-0{}-{:02}'", 2 + number / 12, 1 + number % 12), number >= 12)
            .map(|row| format!("({number}, {row})"))
    });
    format!("INSERT INTO {table} VALUES {};", rows.collect::<Vec<_>>().join(", "))
}

#[tokio::test]
async fn a_planted_cause_is_named_with_its_amounts_and_no_model() {
    let retail = "CREATE TABLE areas (id INT PRIMARY KEY, name VARCHAR(9)); INSERT INTO areas VALUES (0, 'North'), (1, 'South'), (2, 'West');
        CREATE TABLE sales (id INT PRIMARY KEY, area_id INT, channel VARCHAR(9), cents INT, sold DATE, FOREIGN KEY (area_id) REFERENCES areas (id));
        CREATE TABLE credits (id INT PRIMARY KEY, sale_id INT, cents INT, given DATE, FOREIGN KEY (sale_id) REFERENCES sales (id));"
        .to_owned()
        + &generated("sales", |n, day, march| Some(format!("{}, 'c{}', {}, {day}", n % 3, n % 2, 10_000 + 25 * usize::from(march))))
        + &generated("credits", |n, day, march| Some(format!("{}, {}, {day}", n + 12 * usize::from(march), if march && n % 3 == 1 { 5_110 } else { 100 })));
    let retail_file = "metrics:
  takings: {table: sales, sql: SUM(cents) / 100.0, time: sold}
  credited: {table: credits, sql: SUM(cents) / 100.0, time: given}
  net takings: {sql: '{takings} - {credited}', dimensions: [sales.channel, areas.name]}";
    let signups = "CREATE TABLE signups (id INT PRIMARY KEY, country VARCHAR(9), tier VARCHAR(9), joined DATE);"
        .to_owned()
        + &generated("signups", |n, day, march| {
            (!march || n % 4 != 2).then(|| format!("'k{}', 't{}', {day}", n % 3, n % 4))
        });
    let power = "CREATE TABLE plants (id INT PRIMARY KEY, city VARCHAR(9)); INSERT INTO plants VALUES (0, '苏州'), (1, '成都'), (2, NULL);
        CREATE TABLE readings (id INT PRIMARY KEY, plant_id INT, kwh DECIMAL(8, 2), taken DATE);"
        .to_owned()
        + &generated("readings", |n, day, march| Some(format!("{}, {}, {day}", n % 3, if march && n % 3 == 1 { "310.10" } else { "10.10" })));
    let power_file = "tables: {plants: {columns: {city: {synonyms: 城市}}}}\nmetrics: {用电量: {table: readings, sql: SUM(kwh), time: taken}}";
    for (sql, file, question, cause, listing) in [
        (
            retail,
            retail_file,
            "Why did net takings fall in March?",
            "The area South moved most for its size: it went from 396 to 196.6, which is -199.4, or 101% of the change.",
            "together -197.4.",
        ),
        (
            signups,
            "metrics: {new users: {table: signups, sql: COUNT(*), time: joined}}",
            "Why did new users drop last month?",
            "The tier t2 moved most for its size: it went from 3 to 0, which is -3, or 100% of the change.",
            "together -3.",
        ),
        (
            power,
            power_file,
            "3月用电量为什么上升？",
            "相对其规模变化最大的是城市“成都”：从 40.4 变为 1,240.4，变化 +1,200，占总变化的 100%。",
            "总计 +1,200。",
        ),
    ] {
        for dialect in engines() {
            let database = TestDatabase::new(dialect, &sql).await;
            let engine = builder(&database)
                .semantic("s", file)
                .settings(settings(|settings| settings.today = Some(date(2024, 4, 10))))
                .open()
                .await
                .unwrap();
            let analysis = analyze(&engine, Inquiry::new(question)).await;
            assert_eq!(
                (analysis.cautions(), claims(&analysis).get(1)),
                (vec![], Some(&cause)),
                "{dialect:?}\n{}",
                analysis.report
            );
            assert!(claims(&analysis).last().unwrap().ends_with(listing), "{}", analysis.report);
        }
    }
}

#[tokio::test]
async fn steps_are_repaired_failed_refused_or_skipped_and_invented_numbers_are_removed() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let plan = "1. Count orders\n2. Count gizmos (needs 1)\n3. Use gizmos (needs 2)\n4. Clear up (needs 1, 2)";
    let broken = "SELECT zzz(1) FROM qqq";
    let report = "There are 5 orders <b>. [1]\nThey brought 9,999 yuan. [1]\nGizmos are up. [2]";
    let script = Script::new(&[
        plan,
        "SELECT count(*) FROM qqq",
        "SELECT count(*) FROM orders",
        "2. Wipe them (needs 1)\n3. Use them (needs 2)",
        "DELETE FROM orders",
        "KEEP",
        report,
    ]);
    let engine = informed(&shop, &home).model(script.clone()).open().await.unwrap();
    let analysis = analyze(&engine, Inquiry::new("How are things?")).await;
    let outcomes =
        |analysis: &Analysis| analysis.steps.iter().map(|step| (step.state, step.answer.status)).collect::<Vec<_>>();
    assert_eq!(
        outcomes(&analysis),
        [(StepState::Done, Status::Answered), (StepState::Done, Status::Refused), (StepState::Skipped, Status::Failed)]
    );
    assert_eq!(
        (analysis.status, claims(&analysis), analysis.steps[0].answer.usage.model_calls),
        (Status::Answered, vec!["There are 5 orders <b>."], 2)
    );
    assert!(script.prompts()[4].contains("Step 1: Count orders\nIt gave 1 rows of count(*)\n[5]"));
    assert!(
        ["removed: 2", "Step 2 refused", "Step 3 was skipped"]
            .iter()
            .all(|text| analysis.report.contains(text) && analysis.html().contains(text))
    );
    assert!(!analysis.html().contains("<b>") && !analysis.report.contains("9,999"));

    let script = Script::new(&[broken, "SELECT zzz(2) FROM qqq"]);
    let engine = informed(&shop, &home).model(script).open().await.unwrap();
    let analysis =
        analyze(&engine, Inquiry::new("How are things?").plan("1. Count gizmos\n2. Use them (needs 1)")).await;
    assert_eq!(
        (analysis.status, outcomes(&analysis)[1].0, analysis.steps[0].answer.error.is_some()),
        (Status::Failed, StepState::Skipped, true)
    );
}

#[tokio::test]
async fn a_plan_waits_for_approval_and_an_edited_step_voids_what_was_built_on_it() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let home = TempDir::new().unwrap();
    let replies = [
        "1. Count orders\n2. Double it (needs 1)",
        "SELECT count(*) FROM orders",
        "SELECT 10",
        "It is 10. [2]",
        "SELECT 6",
        "It is 6. [2]",
    ];
    let engine = informed(&shop, &home).model(Script::new(&replies)).open().await.unwrap();
    let waiting = analyze(&engine.adjusted(|settings| settings.confirm = true), Inquiry::new("How are things?")).await;
    assert_eq!((waiting.status, waiting.plan.len(), waiting.steps.len()), (Status::AwaitingApproval, 2, 0));
    let done = analyze(&engine, Inquiry::resume(&waiting.id)).await;
    assert_eq!(claims(&done), ["It is 10."]);
    engine.answer(Request::edit(done.steps[0].answer.record.as_deref().unwrap(), "SELECT count(*) FROM regions")).await;
    let voided = engine.analysis(&done.id).await.unwrap();
    assert_eq!(
        (rows(&voided.steps[0].answer).as_str(), voided.steps[1].state, claims(&voided)),
        ("3", StepState::Void, vec![])
    );
    assert!(!voided.report.contains("10") && engine.acting_as("other", [].into()).analysis(&done.id).await.is_err());
    assert_eq!(claims(&analyze(&engine, Inquiry::resume(&done.id)).await), ["It is 6."]);
}

#[tokio::test]
async fn an_analysis_is_bounded_and_can_be_cancelled() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let plan = "1. First one\n2. Second one (needs 1)";
    let with = async |replies: &[&str]| builder(&shop).model(Script::new(replies)).open().await.unwrap();
    let planless = analyze(&with(&["SELECT 1", "I cannot"]).await, Inquiry::new("How are things?")).await;
    assert_eq!((planless.status, planless.steps.len(), planless.usage.model_calls), (Status::Failed, 0, 2));
    let poor = with(&["SELECT 1", "It is 1. [1]"]).await.adjusted(|settings| settings.analysis_calls = 2);
    let cut = analyze(&poor, Inquiry::new("How are things?").plan(plan)).await;
    assert!(cut.steps[1].state == StepState::Pending && cut.message.unwrap().contains("analysis_calls"));
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    let soon = tokio::time::sleep(std::time::Duration::from_millis(200));
    let stopped = with(&[endless]).await.analyze(Inquiry::new("How are things?").plan(plan), soon, drop).await.unwrap();
    assert_eq!(
        (stopped.status, stopped.is_cancelled, stopped.steps[0].state),
        (Status::Failed, true, StepState::Pending)
    );
}
