//! The connectors with no guard above them, so that the engine's own layer is tested alone.

use std::time::Duration;

use sqlmend_catalog::{Catalog, Dialect, ErrorClass, Table, TableKind};
use sqlmend_testing::{TestDatabase, engines, servers};

use crate::connector::Connector;
use crate::{Limits, Location};

pub(crate) const LIMITS: Limits = Limits { time: Duration::from_secs(30), rows: 100, bytes: 1 << 20 };

pub(crate) fn connect(url: &str) -> Box<dyn Connector> {
    crate::database::connector(&Location::parse(url).unwrap()).unwrap()
}

pub(crate) async fn row(connector: &dyn Connector, sql: &str) -> String {
    serde_json::to_string(&connector.fetch(sql, LIMITS).await.unwrap_or_else(|error| panic!("{sql}: {error}")).rows[0])
        .unwrap()
}

fn table<'a>(catalog: &'a Catalog, schema: Option<&str>, name: &str) -> &'a Table {
    catalog.table(catalog.find(schema, name).unwrap_or_else(|| panic!("{name} is missing on {:?}", catalog.dialect)))
}

#[tokio::test]
async fn the_engine_itself_refuses_writes() {
    for dialect in engines() {
        let shop = TestDatabase::shop(dialect).await;
        let connector = connect(&shop.url());
        let file = shop.folder.path().join("other");
        let mut writes = [
            "DELETE FROM refunds",
            "DROP TABLE refunds",
            "CREATE TABLE made (n INTEGER)",
            "SELECT 1; COMMIT; DELETE FROM refunds",
        ]
        .map(str::to_owned)
        .to_vec();
        writes.extend(match dialect {
            Dialect::Sqlite => vec![
                format!("ATTACH '{}' AS other", file.display()),
                format!("VACUUM INTO '{}'", file.display()),
                "PRAGMA query_only = 0".into(),
            ],
            Dialect::DuckDb => vec![
                format!("COPY refunds TO '{}'", file.display()),
                format!("ATTACH '{}' AS other", file.display()),
                "SET enable_external_access = true".into(),
                "CREATE TEMP TABLE made AS SELECT 1".into(),
                "INSTALL httpfs".into(),
                "SELECT 1) a, (SELECT 2".into(),
            ],
            Dialect::Postgres => [
                "WITH gone AS (DELETE FROM refunds RETURNING id) SELECT * FROM gone",
                "SELECT * INTO made FROM refunds",
                "SELECT * FROM refunds FOR UPDATE",
            ]
            .map(str::to_owned)
            .to_vec(),
            _ => [
                "TRUNCATE refunds",
                "RENAME TABLE refunds TO made",
                "SET STATEMENT tx_read_only = 0 FOR DELETE FROM refunds",
            ]
            .map(str::to_owned)
            .to_vec(),
        });
        for sql in writes {
            assert!(connector.fetch(&sql, LIMITS).await.is_err(), "{sql} on {dialect:?}");
        }
        assert_eq!(row(&*connector, "SELECT COUNT(*) FROM refunds").await, "[4]");
        assert!(!file.exists());
    }
}

#[tokio::test]
async fn errors_arrive_whole_and_classed() {
    for dialect in engines() {
        let shop = TestDatabase::shop(dialect).await;
        let connector = connect(&shop.url());
        for (sql, class) in [
            ("SELECT amont FROM orders", ErrorClass::UnknownColumn),
            ("SELECT 1 FROM nowhere", ErrorClass::UnknownTable),
            ("SELECT id FROM orders, items", ErrorClass::AmbiguousColumn),
            ("SELECT nothing_like_it(1)", ErrorClass::Function),
            ("SELECT id FROM orders WHERE COUNT(*) > 1", ErrorClass::Grouping),
            ("SELECT 1 +", ErrorClass::Syntax),
        ] {
            let error = connector.prepare(sql, LIMITS).await.unwrap_err();
            assert_eq!((error.class, error.code.is_some()), (class, true), "{sql} on {dialect:?}: {error}");
        }
        if dialect == Dialect::Postgres {
            let error = connector.prepare("SELECT '名', amont FROM orders", LIMITS).await.unwrap_err();
            assert_eq!((error.code.as_deref(), error.position), (Some("42703"), Some(13)));
            assert!(error.hint.unwrap().contains("orders.amount"));
        }
    }
}

#[tokio::test]
async fn every_type_comes_back_exact() {
    for dialect in engines() {
        let (script, wanted) = match dialect {
            Dialect::Sqlite => (
                "CREATE TABLE t (a, b, c, d); INSERT INTO t VALUES (9007199254740993, 0.1 + 0.2, x'ff00', NULL)",
                r#"["9007199254740993",0.30000000000000004,"\\xff00",null]"#,
            ),
            Dialect::Postgres => (
                "CREATE TABLE t AS SELECT 1234567890123456789012345678901234567890.10 a, 'NaN'::numeric b, INTERVAL '1 day' c, ARRAY[1, 2] d, \
                 '\\xff00'::bytea e, 'infinity'::date f, TRUE g, 0.1::float8 + 0.2 h",
                r#"["1234567890123456789012345678901234567890.10","NaN","1 day","{1,2}","\\xff00","infinity",true,0.30000000000000004]"#,
            ),
            Dialect::DuckDb => (
                "CREATE TABLE t AS SELECT 170141183460469231731687303715884105727 a, 123456789012345678901234567890.10 b, \
                 -0.5::DECIMAL(2, 2) c, '\\xff\\x00'::BLOB d, TRUE e, 0.1::DOUBLE + 0.2 f, [1, NULL] g, {'x': 1.50} h, \
                 INTERVAL 1 DAY i, '2024-01-02 03:04:05.123456789'::TIMESTAMP_NS j, '华北' k, NULL l, 1 / 0 m",
                r#"["170141183460469231731687303715884105727","123456789012345678901234567890.10","-0.50","\\xff00",true,0.30000000000000004,"[1, NULL]","{'x': 1.50}","1 day","2024-01-02 03:04:05.123456789","华北",null,"inf"]"#,
            ),
            Dialect::Trino => (
                "CREATE TABLE t AS SELECT 123456789012345678901234567890.10::numeric(32, 2) a, 9007199254740993 b, '\\xff00'::bytea c, \
                 TRUE d, 0.1::float8 + 0.2 e, TIMESTAMP '2024-01-02 03:04:05.123456' f, '华北'::text g",
                r#"["123456789012345678901234567890.10","9007199254740993","\\xff00",true,0.30000000000000004,"2024-01-02 03:04:05.123456","华北"]"#,
            ),
            _ => (
                "CREATE TABLE t (a BIGINT UNSIGNED, b DECIMAL(30, 2), c FLOAT, d TIME, e BLOB, f JSON, g DATETIME(3), h TEXT); \
                 INSERT INTO t VALUES (18446744073709551615, 12.5, 1234567.875, '-838:59:59', x'ff00', '[1]', '2024-01-02 03:04:05.120', '华北')",
                r#"["18446744073709551615","12.50",1234567.875,"-838:59:59","\\xff00","[1]","2024-01-02 03:04:05.120","华北"]"#,
            ),
        };
        let database = TestDatabase::new(dialect, script).await;
        assert_eq!(row(&*connect(&database.url()), "SELECT * FROM t").await, wanted);
    }
}

#[tokio::test]
async fn caps_hold_past_an_explicit_limit_and_on_bytes() {
    for dialect in engines() {
        let shop = TestDatabase::shop(dialect).await;
        let connector = connect(&shop.url());
        let many = "SELECT a.id FROM items a, items b, items c, items d LIMIT 1000";
        let rows = connector.fetch(many, LIMITS).await.unwrap();
        assert_eq!((rows.rows.len(), rows.truncated), (100, true));
        let rows = connector.fetch(many, Limits { bytes: 1_000, ..LIMITS }).await.unwrap();
        assert!(rows.truncated && rows.rows.len() < 100);
        assert_eq!(row(&*connector, "SELECT 1").await, "[1]");
    }
}

#[tokio::test]
async fn a_select_only_account_sees_the_whole_catalog() {
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let postgres = dialect == Dialect::Postgres;
        shop.run(if postgres {
            r#"CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('good', 'bad');
               CREATE TABLE sales."订单Log" ("Id" INTEGER PRIMARY KEY, mood mood) PARTITION BY RANGE ("Id");
               CREATE TABLE sales.part PARTITION OF sales."订单Log" FOR VALUES FROM (0) TO (10);
               COMMENT ON COLUMN sales."订单Log".mood IS '心情'; CREATE VIEW paid AS SELECT id FROM orders;
               CREATE MATERIALIZED VIEW kept AS SELECT id FROM orders; ANALYZE"#
        } else {
            "CREATE TABLE `订单Log` (Id INTEGER PRIMARY KEY, mood ENUM('good', 'bad') COMMENT '心情') PARTITION BY HASH (Id) PARTITIONS 2;
             CREATE VIEW paid AS SELECT id FROM orders; ANALYZE TABLE items"
        })
        .await;
        let everything = format!("SELECT ON {}.*", shop.name);
        let grants = if postgres {
            vec!["USAGE ON SCHEMA sales", "SELECT ON ALL TABLES IN SCHEMA public, sales"]
        } else {
            vec![everything.as_str()]
        };
        let reader = connect(&shop.account(&grants).await);
        let catalog = reader.catalog().await.unwrap();
        let log = table(&catalog, postgres.then_some("sales"), "订单Log");
        assert_eq!(
            (log.columns[0].name.as_str(), &log.primary_key[..], log.columns[1].comment.as_deref()),
            ("Id", &[0][..], Some("心情"))
        );
        assert_eq!(log.columns[1].enum_values, ["good", "bad"]);
        assert_eq!(
            (table(&catalog, None, "items").foreign_keys.len(), table(&catalog, None, "items").row_estimate),
            (2, Some(6))
        );
        assert_eq!(table(&catalog, None, "paid").kind, TableKind::View);
        assert!(catalog.namesakes("part").is_empty());
        assert!(!postgres || table(&catalog, None, "kept").kind == TableKind::MaterializedView);

        assert_eq!(reader.privileges().await.unwrap().excess, Vec::<String>::new(), "{dialect:?}");
        let superuser = connect(&shop.url()).privileges().await.unwrap();
        assert!(!superuser.excess.is_empty() && superuser.reader_sql.unwrap().contains("GRANT SELECT"));
    }
}

#[tokio::test]
async fn tls_and_sockets_follow_the_url() {
    for dialect in servers() {
        let shop = TestDatabase::shop(dialect).await;
        let root = std::env::var("SQLMEND_TEST_SERVERS").unwrap();
        let (cipher, socket) = match dialect {
            Dialect::Postgres => {
                ("SELECT COALESCE(cipher, '') FROM pg_stat_ssl WHERE pid = pg_backend_pid()", "postgres")
            }
            Dialect::MySql(_) => (
                "SELECT variable_value FROM performance_schema.session_status WHERE variable_name = 'Ssl_cipher'",
                "mysql/socket",
            ),
            _ => (
                "SELECT variable_value FROM information_schema.session_status WHERE variable_name = 'Ssl_cipher'",
                "mariadb/socket",
            ),
        };
        let by_address = shop.url();
        let by_name = shop.url().replace("127.0.0.1", "localhost");
        for (url, encrypted) in [
            (format!("{by_address}?sslmode=disable"), Some(false)),
            (format!("{by_address}?sslmode=require"), Some(true)),
            (format!("{by_name}?sslmode=verify-full&sslrootcert={root}/ca.pem"), Some(true)),
            (format!("{by_address}?sslmode=verify-ca&sslrootcert={root}/ca.pem"), Some(true)),
            // To name an authority is to ask for it, and never ends in clear text.
            (format!("{by_address}?sslrootcert={root}/ca.pem"), Some(true)),
            (format!("{by_address}?sslrootcert={root}/stranger.pem"), None),
            (format!("{by_name}?sslrootcert=system"), None),
            (format!("{by_address}?sslmode=verify-full&sslrootcert={root}/ca.pem"), None),
            (format!("{by_name}?sslmode=verify-full"), None),
            (format!("{by_address}?host={root}/{socket}"), Some(false)),
        ] {
            let outcome = connect(&url).fetch(cipher, LIMITS).await;
            assert_eq!(
                outcome.as_ref().ok().map(|rows| rows.first().unwrap().to_string().contains("SHA")),
                encrypted,
                "{url}: {outcome:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_locked_file_is_reported_as_locked() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let writer = rusqlite::Connection::open(shop.url()).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_eq!(connect(&shop.url()).catalog().await.unwrap_err().class, ErrorClass::Locked);
}

#[tokio::test]
async fn preparing_waits_for_a_lock_without_holding_up_the_runtime() {
    let shop = TestDatabase::shop(Dialect::Sqlite).await;
    let connector = connect(&shop.url());
    let writer = rusqlite::Connection::open(shop.url()).unwrap();
    connector.catalog().await.unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE; CREATE TABLE late (id)").unwrap();
    let commit = async { writer.execute_batch("COMMIT").unwrap() };
    let (prepared, ()) = tokio::join!(biased; connector.prepare("SELECT id FROM late", LIMITS), commit);
    assert_eq!(prepared, Ok(()));
}

#[test]
fn sqlite_is_built_to_find_a_table_quickly_among_many() {
    let connection = rusqlite::Connection::open_in_memory().unwrap();
    let is_uncapped =
        connection.query_row("SELECT sqlite_compileoption_used('MALLOC_SOFT_LIMIT=0')", [], |row| row.get(0));
    assert_eq!(is_uncapped, Ok(true), "LIBSQLITE3_FLAGS must hold what .cargo/config.toml gives it");
}
