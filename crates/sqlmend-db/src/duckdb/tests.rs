//! What only DuckDB's connector must do, with no guard above it.

use std::io::Read;

use sqlmend_catalog::{ColumnId, ErrorClass, Type};
use sqlmend_testing::{TestDatabase, duckdb, start_duckdb_shell};

use crate::Limits;
use crate::engine_tests::{LIMITS, connect, row};

#[tokio::test]
async fn the_engine_itself_reads_nothing_outside_the_file() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let outside = shop.folder.path().join("outside.csv").display().to_string();
    std::fs::write(&outside, "n\n7731\n").unwrap();
    shop.run(&format!("CREATE VIEW window_on_it AS FROM '{outside}'")).await;
    let connector = connect(&shop.url());
    for source in ["'FILE'", "read_text('FILE')", "glob('FILE')", "query($$FROM 'FILE'$$)", "window_on_it"] {
        let error = connector.fetch(&format!("FROM {}", source.replace("FILE", &outside)), LIMITS).await.unwrap_err();
        assert_eq!(error.class, ErrorClass::Refused, "{source}: {error}");
    }
    assert!(connector.fetch("SELECT getenv('HOME')", LIMITS).await.is_err());
    let settings = "SELECT current_setting('lock_configuration'), current_setting('autoload_known_extensions')";
    assert_eq!(row(&*connector, settings).await, "[true,false]");
    assert!(connector.catalog().await.unwrap().find(None, "window_on_it").is_some());
}

#[tokio::test]
async fn a_writer_is_named_as_the_cause_and_is_let_in_when_we_are_idle() {
    let Some(dialect) = duckdb() else { return };
    let shop = TestDatabase::shop(dialect).await;
    let connector = connect(&shop.url());
    let mut writer = start_duckdb_shell(&shop.url(), "DELETE FROM refunds RETURNING id");
    writer.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let error = connector.fetch("SELECT 1", LIMITS).await.unwrap_err();
    assert!(error.class == ErrorClass::Locked && error.message.contains("dbt"), "{error}");
    writer.wait().unwrap();
    assert_eq!(row(&*connector, "SELECT COUNT(*) FROM refunds").await, "[0]");
    shop.run("CREATE TABLE made AS SELECT 7 AS n").await;
    assert_eq!(row(&*connector, "FROM made").await, "[7]");
}

#[tokio::test]
async fn order_and_repeated_names_survive_the_cap() {
    let Some(dialect) = duckdb() else { return };
    let database =
        TestDatabase::new(dialect, "CREATE TABLE t AS SELECT range * 7919 % 400000 AS n FROM range(400000)").await;
    let sql = "SELECT n, n FROM t ORDER BY 1 DESC -- the largest first";
    let rows = connect(&database.url()).fetch(sql, Limits { rows: 150_000, bytes: 1 << 30, ..LIMITS }).await.unwrap();
    assert!(rows.truncated && rows.columns.iter().all(|column| column.name == "n"));
    assert!(rows.column(1).map(ToString::to_string).eq((250_000..400_000).rev().map(|n| n.to_string())));
}

#[tokio::test]
async fn a_join_that_no_equality_serves_costs_every_pair() {
    let Some(dialect) = duckdb() else { return };
    let database = TestDatabase::new(dialect, "CREATE TABLE t AS SELECT range AS n FROM range(5000)").await;
    let connector = connect(&database.url());
    let cost = async |operator: &str| {
        let sql = format!("SELECT COUNT(*) FROM t a JOIN t b ON a.n {operator} b.n");
        connector.plan(&sql, LIMITS, &|_| Some(5_000)).await.unwrap().cost.unwrap()
    };
    assert!(cost("<").await >= 25e6 && cost("=").await < 25e3);
}

#[tokio::test]
async fn the_catalog_has_keys_comments_and_what_views_read() {
    let Some(dialect) = duckdb() else { return };
    let script = "CREATE SCHEMA test; CREATE TABLE test.test.people (id HUGEINT PRIMARY KEY, \"e mail\" TEXT, pay INT,
            yearly INT AS (pay * 12), mood ENUM('it''s fine', 'a, b'), home STRUCT(city TEXT));
        CREATE UNIQUE INDEX one_mail ON test.test.people (\"e mail\"); COMMENT ON COLUMN test.test.people.pay IS '月薪';
        CREATE MACRO top_pay() AS (SELECT MAX(pay) FROM test.test.people); CREATE VIEW by_macro AS SELECT top_pay();
        CREATE VIEW by_name AS SELECT id FROM test.test.people; CREATE VIEW by_row AS SELECT p FROM test.test.people p;
        CREATE VIEW by_pattern AS SELECT COLUMNS('p.*') FROM test.test.people";
    let database = TestDatabase::new(dialect, script).await;
    let catalog = connect(&database.url()).catalog().await.unwrap();
    let id = catalog.find(Some("test"), "PEOPLE").unwrap();
    let people = catalog.table(id);
    assert_eq!(catalog.sql_name(id), "test.test.people");
    assert_eq!(people.keys().collect::<Vec<_>>(), [&[0], &[1]]);
    assert_eq!((people.columns[0].ty, people.columns[5].ty), (Type::Integer, Type::Other));
    assert_eq!((people.columns[2].comment.as_deref(), &people.columns[3].computed_from[..]), (Some("月薪"), &[2][..]));
    assert_eq!(people.columns[4].enum_values, ["it's fine", "a, b"]);
    let reads_pay = |view: &str| {
        let reads = catalog.table(catalog.find(None, view).unwrap()).reads.as_ref();
        reads.map(|reads| reads.columns.contains(&ColumnId { table: id, position: 2 }))
    };
    assert_eq!(
        ["by_name", "by_row", "by_pattern", "by_macro"].map(reads_pay),
        [Some(false), Some(true), Some(true), None]
    );
}
