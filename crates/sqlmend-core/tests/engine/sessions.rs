//! Text, time and files mean to us what they mean to the user's own database.

use jiff::tz::TimeZone;
use sqlmend_core::Request;
use sqlmend_testing::{Dialect, TestDatabase, duckdb, servers};

use crate::support::{builder, rows, settings, warnings};

#[tokio::test]
async fn a_moment_of_either_season_has_that_seasons_offset() {
    for dialect in servers().into_iter().chain(duckdb()) {
        let has_zoned_type = matches!(dialect, Dialect::Postgres | Dialect::DuckDb);
        let script = if has_zoned_type {
            "CREATE TABLE logins (id INT, seen TIMESTAMPTZ); SET TIME ZONE 'UTC';"
        } else {
            "CREATE TABLE logins (id INT, seen TIMESTAMP NULL); SET time_zone = '+00:00';"
        };
        // In Berlin: 23:30 on 31 January, 00:30 on 1 February, and 00:30 on 1 August.
        let moments = "INSERT INTO logins VALUES (1, '2024-01-31 22:30:00'), (2, '2024-01-31 23:30:00'), (3, '2024-07-31 22:30:00')";
        let database = TestDatabase::new(dialect, &format!("{script} {moments}")).await;
        let in_berlin = settings(|settings| settings.timezone = TimeZone::get("Europe/Berlin").ok());
        let engine = builder(&database).settings(in_berlin).open().await.unwrap();
        let mut cases = vec![
            ("SELECT id FROM logins WHERE seen >= '2024-01-01' AND seen < '2024-02-01'", "1"),
            ("SELECT id FROM logins WHERE seen BETWEEN '2024-08-01' AND '2024-08-31'", "3"),
            ("SELECT CAST(seen AS DATE) FROM logins ORDER BY id", "2024-01-31; 2024-02-01; 2024-08-01"),
        ];
        if !has_zoned_type {
            cases.push((
                "SELECT FROM_UNIXTIME(1722465000), FROM_UNIXTIME(1706740200)",
                "2024-08-01 00:30:00, 2024-01-31 23:30:00",
            ));
            cases.push(("SELECT UNIX_TIMESTAMP(seen) FROM logins WHERE id <> 2 ORDER BY id", "1706740200; 1722465000"));
        }
        for (sql, wanted) in cases {
            let answer = engine.answer(Request::run(sql)).await;
            assert_eq!(rows(&answer), wanted, "{sql} on {dialect:?}: {:?}", answer.message);
        }
    }
}

#[tokio::test]
async fn a_file_that_is_renamed_over_the_open_one_is_read_at_once() {
    let script =
        |amount: u8| format!("CREATE TABLE sales (kind TEXT, amount INT); INSERT INTO sales VALUES ('a', {amount})");
    let served = TestDatabase::new(Dialect::Sqlite, &script(1)).await;
    let engine = builder(&served).open().await.unwrap();
    for amount in [1, 2, 3] {
        std::fs::rename(TestDatabase::new(Dialect::Sqlite, &script(amount)).await.url(), served.url()).unwrap();
        assert_eq!(rows(&engine.answer(Request::fix("SELECT SUM(amount) FROM sales")).await), amount.to_string());
    }
    let wider = TestDatabase::new(
        Dialect::Sqlite,
        "CREATE TABLE sales (kind TEXT, tax INT); INSERT INTO sales VALUES ('A', 9)",
    )
    .await;
    std::fs::rename(wider.url(), served.url()).unwrap();
    let answer = engine.answer(Request::fix("SELECT tax FROM sales WHERE kind = 'A'")).await;
    assert_eq!((rows(&answer).as_str(), warnings(&answer)), ("9", vec![]));
}

const PATHS: &str = r"CREATE TABLE files (status VARCHAR(9), paid VARCHAR(9), path VARCHAR(9));
    INSERT INTO files VALUES ('paid', 'no', 'C:\\new'), ('paid', 'no', 'x'), ('yes', 'yes', 'y')";

#[tokio::test]
async fn double_quotes_make_a_string_on_mysql_even_if_a_column_has_that_name() {
    for dialect in servers().into_iter().filter(|dialect| dialect.facts().schemas_are_databases) {
        let database = TestDatabase::new(dialect, PATHS).await;
        let engine = builder(&database).open().await.unwrap();
        let answer = engine.answer(Request::fix(r#"SELECT COUNT(*) FROM files WHERE status = "paid""#)).await;
        assert_eq!((rows(&answer).as_str(), warnings(&answer)), ("2", vec![]));
    }
}

#[tokio::test]
#[ignore = "it changes a setting of the whole server, so it must run alone"]
async fn text_is_read_under_the_servers_own_sql_mode() {
    for dialect in servers().into_iter().filter(|dialect| dialect.facts().schemas_are_databases) {
        let database = TestDatabase::new(dialect, PATHS).await;
        let usual = database.value("SELECT @@GLOBAL.sql_mode").await;
        for (mode, condition, wanted) in [
            ("NO_BACKSLASH_ESCAPES", r"path = 'C:\new'", "1"),
            ("NO_BACKSLASH_ESCAPES", r"path <> 'C:\' AND status = 'paid'", "2"),
            ("ANSI_QUOTES", r#"status = "paid""#, "1"),
            ("PIPES_AS_CONCAT", "status || paid = 'paidno'", "2"),
        ] {
            database.run(&format!("SET GLOBAL sql_mode = '{mode}'")).await;
            let engine = builder(&database).open().await;
            database.run(&format!("SET GLOBAL sql_mode = '{usual}'")).await;
            let answer =
                engine.unwrap().answer(Request::fix(format!("SELECT COUNT(*) FROM files WHERE {condition}"))).await;
            assert_eq!((rows(&answer).as_str(), answer.attempts.len()), (wanted, 1), "{mode} on {dialect:?}");
        }
    }
}
