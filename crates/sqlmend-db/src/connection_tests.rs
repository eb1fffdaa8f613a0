//! What becomes of a connection on a real server: its settings, its sign-in and its outages.

use std::time::Duration;

use sqlmend_catalog::{Dialect, ErrorClass};
use sqlmend_testing::{TestDatabase, servers};
use tokio::net::{TcpListener, TcpStream};

use crate::engine_tests::{LIMITS, connect, row};

async fn on(dialect: Dialect, script: &str) -> Option<TestDatabase> {
    if servers().contains(&dialect) { Some(TestDatabase::new(dialect, script).await) } else { None }
}

#[tokio::test]
async fn a_role_keeps_its_own_shorter_time_limit() {
    let Some(database) = on(Dialect::Postgres, "SELECT 1").await else { return };
    let url = database.account(&[]).await;
    let role = url.split(['/', ':']).nth(3).unwrap();
    database.run(&format!("ALTER ROLE {role} SET statement_timeout = '200ms'")).await;
    let connector = connect(&format!("{url}?connect_timeout=0&channel_binding=prefer&target_session_attrs=any"));
    assert_eq!(connector.fetch("SELECT pg_sleep(5)", LIMITS).await.unwrap_err().class, ErrorClass::Timeout);
}

#[tokio::test]
async fn a_large_aggregate_gets_its_parallel_workers() {
    let script = "CREATE TABLE numbers AS SELECT generate_series(1, 300000) AS n; ANALYZE numbers;
        CREATE FUNCTION worker() RETURNS integer LANGUAGE plpgsql PARALLEL SAFE AS 'BEGIN RETURN pg_backend_pid(); END'";
    let Some(database) = on(Dialect::Postgres, script).await else { return };
    let options =
        "-c%20min_parallel_table_scan_size=0%20-c%20parallel_setup_cost=0%20-c%20parallel_leader_participation=off";
    let connector = connect(&format!("{}?options={options}", database.url()));
    assert_eq!(row(&*connector, "SELECT (SELECT MIN(worker()) FROM numbers) <> pg_backend_pid()").await, "[true]");
}

#[tokio::test]
async fn a_locked_partition_does_not_hold_up_the_catalog() {
    let script = "CREATE TABLE events (day INTEGER) PARTITION BY RANGE (day);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (9); CREATE VIEW seen AS SELECT day FROM events";
    let Some(database) = on(Dialect::Postgres, script).await else { return };
    let (locker, connection) = tokio_postgres::connect(&database.url(), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    locker.batch_execute("BEGIN; LOCK early IN ACCESS EXCLUSIVE MODE").await.unwrap();
    let catalog = connect(&database.url()).catalog().await.unwrap();
    assert!(catalog.find(None, "events").is_some() && catalog.find(None, "seen").is_some());
}

#[tokio::test]
async fn bits_are_numbers() {
    for dialect in [Dialect::MYSQL, Dialect::MARIADB] {
        let script = "CREATE TABLE flags (paid BIT(1), mask BIT(16)); INSERT INTO flags VALUES (1, 300), (0, 12594)";
        let Some(database) = on(dialect, script).await else { continue };
        let connector = connect(&database.url());
        for (sql, wanted) in [
            ("SELECT paid, mask FROM flags ORDER BY paid DESC", "[1,300]"),
            ("SELECT paid, mask FROM flags ORDER BY paid", "[0,12594]"),
            ("SELECT MAX(paid), MIN(mask), COALESCE(MIN(paid), MIN(paid)) FROM flags", "[1,300,0]"),
            ("SELECT paid, MAX(mask) FROM flags WHERE paid GROUP BY paid", "[1,300]"),
            ("SELECT m FROM (SELECT MIN(mask) AS m FROM flags) AS least_mask", "[300]"),
            ("SELECT mask FROM flags UNION SELECT mask FROM flags ORDER BY 1", "[300]"),
            ("SELECT COALESCE(mask, mask), (SELECT MIN(mask) FROM flags) FROM flags WHERE paid", "[300,300]"),
        ] {
            assert_eq!(row(&*connector, sql).await, wanted, "{sql} on {dialect:?}");
        }
    }
}

#[tokio::test]
async fn mariadb_s_own_sign_in_works() {
    let Some(database) = on(Dialect::MARIADB, "INSTALL SONAME 'auth_ed25519'").await else { return };
    let user = &database.name;
    database.run(&format!("CREATE USER {user}@'127.0.0.1' IDENTIFIED VIA ed25519 USING PASSWORD('secret')")).await;
    database.run(&format!("GRANT SELECT ON {user}.* TO {user}@'127.0.0.1'")).await;
    assert_eq!(row(&*connect(&database.url().replace("root@", &format!("{user}:secret@"))), "SELECT 1").await, "[1]");
}

/// Passes connections on to a port. Once told to, it goes silent on those that are open, as a firewall does.
async fn forgetful_relay(port: u16) -> (u16, tokio::sync::watch::Sender<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let (forget, told) = tokio::sync::watch::channel(());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut told = told.clone();
            told.mark_unchanged();
            tokio::spawn(async move {
                let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server) => {}
                    _ = told.changed() => std::future::pending().await,
                }
            });
        }
    });
    (own_port, forget)
}

#[tokio::test]
async fn a_silently_dropped_connection_is_replaced_and_not_called_slow() {
    for dialect in servers() {
        let database = TestDatabase::new(dialect, "SELECT 1").await;
        let url = database.url();
        let port: u16 = url.rsplit(['/', ':']).nth(1).unwrap().parse().unwrap();
        let (relayed, forget) = forgetful_relay(port).await;
        let connector = connect(&url.replace(&format!(":{port}/"), &format!(":{relayed}/")));
        assert_eq!(row(&*connector, "SELECT 1").await, "[1]");
        tokio::time::sleep(Duration::from_millis(100)).await;
        forget.send(()).unwrap();
        // `Database` tries again after an error of this class.
        assert_eq!(connector.fetch("SELECT 2", LIMITS).await.unwrap_err().class, ErrorClass::Connection);
        assert_eq!(row(&*connector, "SELECT 2").await, "[2]", "{dialect:?}");
    }
}
