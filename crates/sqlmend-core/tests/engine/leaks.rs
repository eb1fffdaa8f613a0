//! The policy holds where our picture of the database differs from the database's own.

use sqlmend_core::{Answer, Engine, Example, Request, Status};
use sqlmend_testing::{Dialect, TestDatabase, engines, servers};

use crate::support::{builder, policy, rows};

const SCRIPT: &str = "
    CREATE TABLE staff (id INTEGER PRIMARY KEY, name VARCHAR(20), phone VARCHAR(20), salary INTEGER,
        yearly INTEGER GENERATED ALWAYS AS (salary * 12) STORED, badge INTEGER GENERATED ALWAYS AS (salary - salary) STORED);
    INSERT INTO staff (id, name, phone, salary) VALUES (1, 'Ann', '555-7731', 7731);
    CREATE VIEW staff_pay AS SELECT name, salary AS pay FROM staff;
    CREATE TABLE bills (id INTEGER PRIMARY KEY, tenant INTEGER, total INTEGER);
    INSERT INTO bills VALUES (1, 1, 10), (2, 2, 7731);
    CREATE TABLE bill_lines (id INTEGER PRIMARY KEY, bill INTEGER, amount INTEGER, FOREIGN KEY (bill) REFERENCES bills (id));
    INSERT INTO bill_lines VALUES (1, 1, 10), (2, 2, 7731), (3, NULL, 7731);
    CREATE TABLE taxes (line INTEGER, tax INTEGER, FOREIGN KEY (line) REFERENCES bill_lines (id));
    INSERT INTO taxes VALUES (1, 2), (2, 7731);
    CREATE TABLE bills_backup AS SELECT * FROM bills;
    CREATE TABLE rooms (id INTEGER); INSERT INTO rooms VALUES (4)";
const TENANTS: &str = "row_filters = { bills = 'tenant = :t' }";

fn local_engines() -> Vec<Dialect> {
    engines().into_iter().filter(|dialect| *dialect != Dialect::Trino).collect()
}

async fn open(database: &TestDatabase, text: &str) -> Engine {
    // MySQL's superuser sees the other tests' tables too.
    let url = match database.dialect {
        Dialect::Sqlite | Dialect::Postgres | Dialect::DuckDb => database.url(),
        _ => database.account(&[&format!("SELECT, SHOW VIEW ON {}.*", database.name)]).await,
    };
    Engine::builder(url).policy(policy(text)).attribute("t", "1").open().await.unwrap()
}

/// Every secret in the script holds 7731.
async fn run(engine: &Engine, sql: &str) -> Answer {
    let answer = engine.answer(Request::fix(sql)).await;
    let whole = format!(
        "{:?} {:?} {:?}",
        rows(&answer),
        answer.message,
        answer.attempts.iter().map(|attempt| (&attempt.error, &attempt.findings)).collect::<Vec<_>>()
    );
    assert!(!whole.contains("7731") && !whole.contains("92772"), "{sql}: {whole}");
    answer
}

#[tokio::test]
async fn a_whole_row_holds_no_hidden_column() {
    if !servers().contains(&Dialect::Postgres) {
        return;
    }
    let database = TestDatabase::new(Dialect::Postgres, SCRIPT).await;
    let engine = open(&database, "hidden_columns = ['staff.salary', '*.phone']").await;
    for sql in [
        "SELECT g FROM (SELECT 1 AS s) q, staff s JOIN generate_series(0, 9999) g ON s::text LIKE '%,' || g || ',%'",
        "SELECT j FROM (SELECT 1 AS s) q, staff s JOIN LATERAL (SELECT to_jsonb(s) AS j) x ON true",
        "SELECT 1 FROM (SELECT 1 AS s) q, staff s JOIN rooms r ON s::text::int = r.id",
        "SELECT staff FROM staff",
    ] {
        run(&engine, sql).await;
    }
}

#[tokio::test]
async fn views_and_generated_columns_hide_what_they_are_made_of() {
    for dialect in local_engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine = open(&database, "tables = ['staff*']\nhidden_columns = ['staff.salary', '*.phone']").await;
        assert_eq!(rows(&run(&engine, "SELECT * FROM staff").await), "1, Ann", "{dialect:?}");
        for sql in ["SELECT yearly FROM staff", "SELECT pay FROM staff_pay"] {
            assert_eq!(run(&engine, sql).await.status, Status::Refused, "{sql} on {dialect:?}");
        }
        run(&engine, "SELECT * FROM staff_pay").await;
    }
}

#[tokio::test]
async fn a_view_cannot_show_a_hidden_column_under_an_allowed_name() {
    let everywhere = [
        ("SELECT id, name, phone FROM staff", "1, Ann"),
        ("SELECT s.name, s.phone, r.id FROM staff s JOIN rooms r ON r.id > s.id", "Ann, 4"),
        ("WITH t AS (SELECT * FROM staff) SELECT name, id FROM t", "Ann, 1"),
        ("SELECT id, UPPER(name) AS name FROM staff", "1, ANN"),
        ("SELECT id, phone AS name FROM staff", "1"),
        ("SELECT id, COALESCE(phone, name) AS name FROM staff", "1"),
        ("SELECT id, (SELECT MAX(phone) AS name FROM staff) AS name FROM staff", "1"),
        ("WITH t AS (SELECT id, phone AS name FROM staff) SELECT id, name FROM t", "1"),
        ("SELECT name FROM staff UNION ALL SELECT phone FROM staff", ""),
        (
            "WITH RECURSIVE t(name, b, c, n) AS (SELECT name, name, phone, 0 FROM staff
                UNION ALL SELECT b, c, c, n + 1 FROM t WHERE n < 2) SELECT name FROM t",
            "",
        ),
    ];
    let on_duckdb = [
        ("SELECT * REPLACE (COALESCE(phone, name) AS name) FROM (SELECT id, name, phone FROM staff)", "1"),
        ("SELECT id, phone AS z, z AS name FROM (SELECT id, phone FROM staff)", "1"),
        ("SELECT name FROM (SELECT * EXCLUDE (name) RENAME (phone AS name) FROM staff)", ""),
        ("SELECT name FROM (SELECT UNNEST({'name': phone}), name FROM staff)", ""),
        ("SELECT s.*, id FROM (SELECT id, {'name': phone} s FROM staff)", ""),
        ("SELECT name, id FROM staff UNION ALL BY NAME SELECT name AS id, phone AS name FROM staff", ""),
        ("UNPIVOT (SELECT name, phone FROM staff) ON name, phone", ""),
    ];
    for dialect in local_engines() {
        let mut cases = everywhere.to_vec();
        if dialect == Dialect::DuckDb {
            cases.extend(on_duckdb);
        }
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let mut names = Vec::new();
        for (number, (query, _)) in cases.iter().enumerate() {
            database.run(&format!("CREATE VIEW v{number} AS {query}")).await;
            names.push(format!("v{number}"));
        }
        let engine = open(&database, &format!("tables = {names:?}\nhidden_columns = ['staff.phone']")).await;
        for (name, (query, expected)) in names.iter().zip(cases) {
            let answer = run(&engine, &format!("SELECT * FROM {name}")).await;
            let status = if expected.is_empty() { Status::Refused } else { Status::Answered };
            assert_eq!((rows(&answer).as_str(), answer.status), (expected, status), "{query} on {dialect:?}");
        }
    }
}

#[tokio::test]
async fn children_inherit_a_row_filter_and_copies_are_closed() {
    for dialect in local_engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine = open(&database, TENANTS).await;
        assert_eq!(rows(&run(&engine, "SELECT SUM(amount) FROM bill_lines").await), "10", "{dialect:?}");
        let notes = run(&engine, "SELECT amount FROM bill_lines").await.findings;
        assert!(notes.iter().any(|note| note.message.contains("with no bill have no parent")), "{dialect:?}");
        assert_eq!(rows(&run(&engine, "SELECT tax FROM taxes").await), "2", "{dialect:?}");
        let refused = run(&engine, "SELECT total FROM bills_backup").await;
        assert!(refused.message.unwrap().contains("tables = ["), "{dialect:?}");
        let listing = open(&database, &format!("tables = ['bills', 'rooms']\n{TENANTS}")).await;
        assert_eq!(rows(&run(&listing, "SELECT id FROM rooms").await), "4");
    }
}

#[tokio::test]
async fn a_migration_opens_nothing_and_needs_no_restart() {
    for dialect in local_engines() {
        let database = TestDatabase::new(dialect, SCRIPT).await;
        let engine =
            open(&database, &format!("tables = ['bills', 'rooms']\nhidden_columns = ['*.phone']\n{TENANTS}")).await;
        assert_eq!(rows(&run(&engine, "SELECT * FROM rooms").await), "4");
        database
            .run("ALTER TABLE rooms ADD phone INTEGER DEFAULT 7731; ALTER TABLE rooms ADD seats INTEGER DEFAULT 6")
            .await;
        run(&engine, "SELECT * FROM rooms").await;
        assert_eq!(rows(&run(&engine, "SELECT seats FROM rooms").await), "6", "{dialect:?}");
        // DuckDB alters no table that a foreign key leads to.
        if dialect == Dialect::DuckDb {
            database.run("DROP TABLE taxes; DROP TABLE bill_lines").await;
        }
        database.run("ALTER TABLE bills RENAME COLUMN tenant TO owner").await;
        let answer = run(&engine, "SELECT (SELECT MAX(total) FROM bills) FROM (SELECT 1 AS tenant) q").await;
        assert_ne!(answer.status, Status::Answered, "{dialect:?}");
    }
}

#[tokio::test]
async fn a_child_stays_filtered_when_its_parent_is_swapped_for_a_new_table() {
    if !servers().contains(&Dialect::Postgres) {
        return;
    }
    let database = TestDatabase::new(Dialect::Postgres, SCRIPT).await;
    let swap = "ALTER TABLE bills RENAME TO bills_old; CREATE TABLE bills (LIKE bills_old INCLUDING ALL);
        INSERT INTO bills SELECT * FROM bills_old";
    database.run(swap).await;
    let engine = open(&database, &format!("tables = ['bills', 'bill_lines']\n{TENANTS}")).await;
    assert_eq!(rows(&run(&engine, "SELECT amount FROM bill_lines").await), "10");
}

#[tokio::test]
async fn examples_belong_to_the_database_and_not_to_its_name() {
    for dialect in local_engines() {
        let home = tempfile::TempDir::new().unwrap();
        let first = TestDatabase::new(dialect, SCRIPT).await;
        let second = TestDatabase::new(dialect, SCRIPT).await;
        let named = async |database, name: &str| {
            builder(database).name(name).history(home.path().join("store")).open().await.unwrap()
        };
        for (database, sql) in [(&first, "SELECT COUNT(*) FROM rooms"), (&second, "SELECT COUNT(*) FROM staff")] {
            let engine = named(database, "main").await;
            assert!(engine.examples().await.unwrap().is_empty(), "{dialect:?}");
            engine.add_example(Example::new("How many?", sql)).await.unwrap();
        }
        for name in ["main", "renamed"] {
            let examples = named(&first, name).await.examples().await.unwrap();
            assert_eq!(
                examples.iter().map(|example| &example.sql[..]).collect::<Vec<_>>(),
                ["SELECT COUNT(*) FROM rooms"]
            );
        }
    }
}
