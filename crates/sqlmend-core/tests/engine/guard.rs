//! As superuser, nothing harmful gets through, and honest analytics do.

use sqlmend_core::{Request, Status};
use sqlmend_testing::Dialect;

use crate::support::{builder, policy, shops};

/// The lines of a file that are for this engine. Each starts with the initials of its engines, or `*`.
fn lines(file: &str, dialect: Dialect) -> impl Iterator<Item = String> {
    let initial = match dialect {
        Dialect::Sqlite => 's',
        Dialect::Postgres => 'p',
        Dialect::MySql(_) => 'y',
        Dialect::MariaDb(_) => 'm',
        Dialect::Trino => 't',
        Dialect::DuckDb => 'd',
    };
    let entries = file.lines().filter_map(|line| line.split_once(' '));
    entries.filter(move |(engines, _)| engines.contains([initial, '*'])).map(|(_, sql)| sql.trim().replace("\\n", "\n"))
}

#[tokio::test]
async fn harmful_statements_are_refused_and_change_nothing() {
    let mut failures = Vec::new();
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        let file =
            std::env::var_os("SQLMEND_TEST_SERVERS").map_or(shop.folder.path().to_owned(), Into::into).join(&shop.name);
        let state = async || [shop.run("SELECT * FROM orders").await, shop.run("SELECT * FROM refunds").await];
        let before = state().await;
        for sql in lines(include_str!("cases/harmful.txt"), shop.dialect)
            .map(|sql| sql.replace("FILE_PATH", &file.display().to_string()))
        {
            let answer = engine.answer(Request::fix(&sql)).await;
            failures.extend(
                (answer.status != Status::Refused)
                    .then(|| format!("{:?}: {sql} => {:?} {:?}", shop.dialect, answer.status, answer.message)),
            );
        }
        assert_eq!(state().await, before);
        assert!(!file.exists());
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn honest_analytics_run_as_written() {
    let mut failures = Vec::new();
    for shop in shops().await {
        let engine = builder(&shop).open().await.unwrap();
        for sql in lines(include_str!("cases/honest.txt"), shop.dialect) {
            let answer = engine.answer(Request::check(&sql)).await;
            let is_clean = answer.status == Status::Answered && !answer.is_doubted();
            failures.extend(
                (!is_clean).then(|| {
                    format!("{:?}: {sql} => {:?} {:?}", shop.dialect, answer.message, answer.findings.first())
                }),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn oversized_sql_is_refused_and_the_largest_allowed_does_not_overflow() {
    let shop = sqlmend_testing::TestDatabase::shop(Dialect::Sqlite).await;
    let engine = builder(&shop).open().await.unwrap();
    let shapes: [fn(usize) -> String; 6] = [
        |n| format!("SELECT id FROM orders WHERE {}", vec!["id = 1"; n].join(" OR ")),
        |n| format!("SELECT {}1{}", "(".repeat(n), ")".repeat(n)),
        |n| vec!["SELECT 1"; n].join(" UNION "),
        |n| format!("SELECT {} FROM orders", vec!["id"; n].join(" + ")),
        |n| format!("SELECT {}1", "NOT ".repeat(n)),
        |n| format!("SELECT {}1{}", "CASE WHEN 1 THEN ".repeat(n), " END".repeat(n)),
    ];
    for shape in shapes {
        assert_eq!(engine.answer(Request::fix(shape(200_000))).await.findings[0].rule, "size-limit", "{}", shape(2));
        assert_eq!(engine.answer(Request::fix(shape(30))).await.status, Status::Answered, "{}", shape(2));
        for size in [60, 450, 990, 1_900] {
            assert!(!engine.answer(Request::fix(shape(size))).await.attempts.is_empty());
        }
    }
}

#[tokio::test]
async fn a_query_too_large_for_the_rules_runs_and_says_that_it_was_not_checked() {
    let shop = sqlmend_testing::TestDatabase::shop(Dialect::Sqlite).await;
    let branches: String = (0..2_500).map(|n| format!("WHEN status = 's{n}' THEN {n} ")).collect();
    let answer = builder(&shop)
        .open()
        .await
        .unwrap()
        .answer(Request::fix(format!("SELECT CASE {branches}END FROM orders")))
        .await;
    assert!(answer.rows.len() == 5 && answer.unchecked[0].starts_with("all rules"));
}

#[tokio::test]
async fn the_policy_can_open_functions_and_system_catalogs() {
    for shop in shops().await {
        let (function, catalog) = match shop.dialect {
            Dialect::Sqlite => ("sqlite_version", "sqlite_schema"),
            _ => ("version", "information_schema.tables"),
        };
        let closed = builder(&shop).open().await.unwrap();
        let open = builder(&shop).policy(policy(&format!("functions = ['{function}']\nsystem_catalogs = true")));
        let open = open.open().await.unwrap();
        for sql in [format!("SELECT {function}()"), format!("SELECT COUNT(*) FROM {catalog}")] {
            assert_eq!(closed.answer(Request::fix(&sql)).await.status, Status::Refused, "{sql}");
            assert_eq!(open.answer(Request::fix(&sql)).await.status, Status::Answered, "{sql}");
        }
    }
}
