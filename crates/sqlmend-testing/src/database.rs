//! A fresh database on any of the engines that `scripts/test-servers` has started.

use std::io::Write;
use std::sync::Once;

use mysql_async::prelude::Queryable;
use sqlmend_catalog::Dialect;
use tempfile::TempDir;
use tokio_postgres::{NoTls, SimpleQueryMessage};

use crate::duckdb_shell;

/// A small shop, in SQL that every engine reads once [`TestDatabase::new`] has adjusted it.
pub const SHOP: &str = include_str!("shop.sql");

fn port(dialect: Dialect) -> Option<u16> {
    let name = if dialect == Dialect::Postgres { "POSTGRES".into() } else { dialect.name().to_uppercase() };
    std::env::var(format!("SQLMEND_TEST_{name}_PORT")).ok()?.parse().ok()
}

/// Set where the tests are to reach PostgreSQL, and no other engine, through PgBouncer.
fn pooler_port() -> Option<u16> {
    std::env::var_os("SQLMEND_TEST_THROUGH_PGBOUNCER")?;
    Some(std::env::var("SQLMEND_TEST_PGBOUNCER_PORT").expect("PgBouncer is not running").parse().unwrap())
}

/// The engines that are missing are named once, past the test harness's capture.
fn is_ready(dialect: Dialect) -> bool {
    static TOLD: Once = Once::new();
    let is_there =
        |dialect| if dialect == Dialect::DuckDb { duckdb_shell::shell().is_some() } else { port(dialect).is_some() };
    if is_there(dialect) {
        return true;
    }
    assert!(std::env::var_os("SQLMEND_TEST_ALL_ENGINES").is_none(), "not running: {}", dialect.name());
    TOLD.call_once(|| {
        let all = [Dialect::Postgres, Dialect::MYSQL, Dialect::MARIADB, Dialect::DuckDb];
        let names: Vec<&str> = all.into_iter().filter(|&dialect| !is_there(dialect)).map(Dialect::name).collect();
        let notice = format!("\nskipped engines: {} (scripts/test-servers starts them)\n", names.join(", "));
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    });
    false
}

/// The servers that are running.
pub fn servers() -> Vec<Dialect> {
    if pooler_port().is_some() {
        return vec![Dialect::Postgres];
    }
    let servers = [Dialect::Postgres, Dialect::MYSQL, Dialect::MARIADB];
    servers.into_iter().filter(|&dialect| is_ready(dialect)).collect()
}

/// DuckDB, if it is installed and is to be tested.
pub fn duckdb() -> Option<Dialect> {
    (pooler_port().is_none() && is_ready(Dialect::DuckDb)).then_some(Dialect::DuckDb)
}

/// Trino is tested by itself, from `scripts/test-cluster`.
pub fn engines() -> Vec<Dialect> {
    if port(Dialect::Trino).is_some() {
        return vec![Dialect::Trino];
    }
    [vec![Dialect::Sqlite], servers(), Vec::from_iter(duckdb())].concat()
}

/// On Trino it is a schema of the PostgreSQL database `trino`, which is where scripts run.
pub struct TestDatabase {
    pub dialect: Dialect,
    pub name: String,
    pub folder: TempDir,
}

impl TestDatabase {
    /// In the script, names are quoted with backticks and timestamps are DATETIME.
    pub async fn new(dialect: Dialect, script: &str) -> Self {
        let database = Self { dialect, name: format!("test_{:x}", fastrand::u64(..)), folder: TempDir::new().unwrap() };
        if dialect == Dialect::Trino {
            database.run(&format!("CREATE SCHEMA {}", database.name)).await;
        } else if port(dialect).is_some() {
            let always_there = if dialect == Dialect::Postgres { "postgres" } else { "mysql" };
            database.run_in(always_there, &format!("CREATE DATABASE {}", database.name)).await;
        }
        let postgres = || script.replace('`', "\"").replace("DATETIME", "TIMESTAMP");
        // DuckDB's generated columns are all virtual.
        let postgres = || if dialect == Dialect::DuckDb { postgres().replace(") STORED", ")") } else { postgres() };
        database.run(&if !dialect.facts().coerces_text { postgres() } else { script.to_owned() }).await;
        if dialect == Dialect::Trino {
            // Trino's estimates come from these statistics.
            let tables = format!("SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = '{}'", database.name);
            database.run(&format!("ANALYZE {}", database.run(&tables).await.concat().join(", "))).await;
        }
        database
    }

    pub async fn shop(dialect: Dialect) -> Self {
        Self::new(dialect, SHOP).await
    }

    fn url_of(&self, credentials: &str, name: &str) -> String {
        match port(self.dialect) {
            Some(port) if self.dialect == Dialect::Postgres => {
                format!("postgres://{credentials}@127.0.0.1:{port}/{name}")
            }
            Some(port) if self.dialect == Dialect::Trino => {
                format!("trino://tester@127.0.0.1:{port}/backed/{name}?catalogs=")
            }
            Some(port) => format!("mysql://{credentials}@127.0.0.1:{port}/{name}"),
            None if self.dialect == Dialect::DuckDb => self.folder.path().join("test.duckdb").display().to_string(),
            None => self.folder.path().join("test.sqlite").display().to_string(),
        }
    }

    fn superuser(&self) -> &'static str {
        if self.dialect == Dialect::Postgres { "postgres" } else { "root" }
    }

    /// As the superuser.
    pub fn url(&self) -> String {
        if let (Dialect::Postgres, Some(port)) = (self.dialect, pooler_port()) {
            return format!("postgres://postgres@127.0.0.1:{port}/{}?pgbouncer=true", self.name);
        }
        self.url_of(self.superuser(), &self.name)
    }

    /// The URL of a new account with these grants, such as `SELECT ON orders`. Its password needs escaping.
    pub async fn account(&self, grants: &[&str]) -> String {
        let name = format!("user_{:x}", fastrand::u64(..));
        let (create, user) = match self.dialect {
            Dialect::Postgres => (format!("CREATE ROLE {name} LOGIN PASSWORD"), name.clone()),
            _ => (format!("CREATE USER {name}@'127.0.0.1' IDENTIFIED BY"), format!("{name}@'127.0.0.1'")),
        };
        self.run(&format!("{create} 'p@ss/w:rd#1'")).await;
        for grant in grants {
            self.run(&format!("GRANT {grant} TO {user}")).await;
        }
        self.url_of(&format!("{name}:p@ss/w:rd#1"), &self.name)
    }

    /// Runs any SQL, unguarded, and gives the last statement's rows as text.
    pub async fn run(&self, sql: &str) -> Vec<Vec<String>> {
        self.run_in(&self.name, sql).await
    }

    /// The same on PostgreSQL, for SQL that may fail.
    pub async fn try_postgres(&self, sql: &str) -> Result<Vec<Vec<String>>, String> {
        let url = self.url_of(self.superuser(), &self.name);
        let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        let mut rows = Vec::new();
        for message in client.simple_query(sql).await.map_err(|error| format!("{error:?}"))? {
            if let tokio_postgres::SimpleQueryMessage::Row(row) = message {
                rows.push((0..row.len()).map(|column| row.get(column).unwrap_or("NULL").to_owned()).collect());
            }
        }
        Ok(rows)
    }

    /// How many of this database's queries that hold a text Trino has not finished.
    pub async fn running_on_trino(&self, text: &str) -> usize {
        let url = format!("http://127.0.0.1:{}/v1/query", port(Dialect::Trino).unwrap());
        #[allow(deprecated, reason = "the successor needs cmake to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let reply = reqwest::Client::new().get(url).header("x-trino-user", "tester").send().await.unwrap();
        let is_running = |query: &&serde_json::Value| {
            query["session"]["schema"] == *self.name
                && query["state"] == "RUNNING"
                && query["query"].as_str().unwrap().starts_with(text)
        };
        reply.json::<Vec<serde_json::Value>>().await.unwrap().iter().filter(is_running).count()
    }

    pub async fn value(&self, sql: &str) -> String {
        self.run(sql).await.remove(0).remove(0)
    }

    async fn run_in(&self, name: &str, sql: &str) -> Vec<Vec<String>> {
        let url = self.url_of(self.superuser(), name);
        let null = || "NULL".to_owned();
        match self.dialect {
            Dialect::Sqlite => {
                let connection = rusqlite::Connection::open(url).unwrap();
                if !sql.starts_with("SELECT") {
                    connection.execute_batch(sql).unwrap();
                    return Vec::new();
                }
                let text = |value: rusqlite::types::Value| match value {
                    rusqlite::types::Value::Integer(number) => number.to_string(),
                    rusqlite::types::Value::Real(number) => number.to_string(),
                    rusqlite::types::Value::Text(text) => text,
                    _ => null(),
                };
                let mut statement = connection.prepare(sql).unwrap();
                let width = statement.column_count();
                let rows = statement.query_map([], |row| (0..width).map(|at| row.get(at).map(text)).collect());
                rows.unwrap().map(Result::unwrap).collect()
            }
            Dialect::DuckDb => duckdb_shell::run(&url, sql).await,
            Dialect::Postgres | Dialect::Trino => {
                let backing =
                    |port| format!("postgres://postgres@127.0.0.1:{port}/trino?options=-csearch_path%3D{name}");
                let url =
                    if self.dialect == Dialect::Trino { port(Dialect::Postgres).map_or(url, backing) } else { url };
                let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
                tokio::spawn(connection);
                let cells = |message| match message {
                    SimpleQueryMessage::Row(row) => {
                        Some((0..row.len()).map(|at| row.get(at).map_or_else(null, str::to_owned)).collect())
                    }
                    _ => None,
                };
                client
                    .simple_query(sql)
                    .await
                    .unwrap_or_else(|error| panic!("{sql}: {error:?}"))
                    .into_iter()
                    .filter_map(cells)
                    .collect()
            }
            Dialect::MySql(_) | Dialect::MariaDb(_) => {
                let mut connection = mysql_async::Conn::from_url(format!("{url}?prefer_socket=false")).await.unwrap();
                let mut result = connection.query_iter(sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
                let mut rows = Vec::<mysql_async::Row>::new();
                while !result.is_empty() {
                    rows = result.collect().await.unwrap_or_else(|error| panic!("{sql}: {error}"));
                }
                drop(result);
                connection.disconnect().await.unwrap();
                let text = |value| mysql_async::from_value::<Option<String>>(value).unwrap_or_else(null);
                rows.into_iter().map(|row| row.unwrap().into_iter().map(text).collect()).collect()
            }
        }
    }
}
