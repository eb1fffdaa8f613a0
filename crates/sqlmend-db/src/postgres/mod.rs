//! PostgreSQL: every query in a read-only transaction that is rolled back, and read through a cursor.

mod errors;
mod introspect;
mod plan;
mod privileges;

use std::pin::pin;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, Dialect, EngineError, ErrorClass, ResultColumn, Rows, Type, Value};
use tokio_postgres::config::SslMode;
use tokio_postgres::types::Kind;
use tokio_postgres::{Client, Config, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::errors::classify;
use crate::connector::{Collector, Connector, Limits, Outcome, Plan, Privileges, Sizes, timed_out};
use crate::location::{Location, Place, Server, ServerKind};
use crate::pooled::{Cancelling, Connections, within};
use crate::tls::TlsMode;
use crate::zone::SessionZone;

const DECLARE: &str = "DECLARE sqlmend_rows NO SCROLL CURSOR FOR ";
const EXPLAIN: &str = "EXPLAIN (FORMAT JSON) ";
const INTROSPECTION: Limits = Limits { time: Duration::from_secs(120), rows: usize::MAX, bytes: usize::MAX };

/// Makes connections as a URL says. The store uses it too.
pub struct Dialer {
    config: Config,
    tls: MakeRustlsConnect,
    server: Server,
}

pub(crate) struct Postgres {
    connections: Connections<Dialer>,
    configured_zone: Option<TimeZone>,
    zone: OnceLock<SessionZone>,
}

impl Manager for Dialer {
    type Type = Client;
    type Error = EngineError;

    async fn create(&self) -> Outcome<Client> {
        let connecting = async {
            match self.config.connect(self.tls.clone()).await {
                // As libpq does, `prefer` goes without TLS when the handshake fails.
                Err(error) if self.server.tls.mode == TlsMode::Prefer && error.to_string().contains("TLS") => {
                    self.config.clone().ssl_mode(SslMode::Disable).connect(self.tls.clone()).await
                }
                outcome => outcome,
            }
        };
        let connected = tokio::time::timeout(self.server.connect_timeout, connecting).await;
        let (client, connection) = match connected {
            Ok(outcome) => outcome.map_err(|error| self.server.unreachable(classify(&error, 0)))?,
            Err(_) => {
                return Err(self.server.unreachable(EngineError::new(ErrorClass::Connection, "no answer in time")));
            }
        };
        tokio::spawn(connection);
        // Makes the server notice if this process is killed. Older servers and some systems lack it.
        client.batch_execute("SET client_connection_check_interval = 1000").await.ok();
        Ok(client)
    }

    async fn recycle(&self, client: &mut Client, _: &Metrics) -> RecycleResult<EngineError> {
        if client.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

impl Cancelling for Dialer {
    fn cancel(&self, client: Client) -> BoxFuture<'static, ()> {
        let tls = self.tls.clone();
        Box::pin(async move { client.cancel_token().cancel_query(tls).await.unwrap_or_default() })
    }
}

fn type_of(ty: &tokio_postgres::types::Type) -> Type {
    match ty.kind() {
        Kind::Enum(_) => Type::Text,
        Kind::Domain(base) => type_of(base),
        Kind::Simple => Type::from_declared(ty.name()),
        _ => Type::Other,
    }
}

/// The driver decodes only binary results, which some types lack; a cursor read by FETCH gives every type as text.
/// DECLARE also refuses a write and a second statement.
async fn read(client: &Client, sql: &str, limits: Limits) -> Outcome<Rows> {
    let described = client.prepare(sql).await.map_err(|error| classify(&error, 0))?;
    let mut collector = Collector::new(limits);
    collector.rows.columns =
        described.columns().iter().map(|column| ResultColumn::new(column.name(), type_of(column.type_()))).collect();
    client.execute(&format!("{DECLARE}{sql}"), &[]).await.map_err(|error| classify(&error, DECLARE.len()))?;
    let count = i32::try_from(limits.rows.saturating_add(1)).map_or("ALL".into(), |count| count.to_string());
    let messages = client.simple_query_raw(&format!("FETCH {count} FROM sqlmend_rows")).await;
    let mut messages = pin!(messages.map_err(|error| classify(&error, 0))?);
    while let Some(message) = messages.try_next().await.map_err(|error| classify(&error, 0))? {
        let SimpleQueryMessage::Row(row) = message else { continue };
        let columns = collector.rows.columns.iter().enumerate();
        let values = columns.map(|(index, column)| {
            row.try_get(index).ok().flatten().map_or(Value::Null, |text| Value::from_text(text, column.ty))
        });
        if !collector.push(values.collect()) {
            break;
        }
    }
    Ok(collector.rows)
}

impl Dialer {
    pub fn to(location: &Location) -> Result<Self, EngineError> {
        match &location.0 {
            Place::Server(server) if server.kind == ServerKind::Postgres => Self::new(server),
            _ => Err(EngineError::new(ErrorClass::Input, "it is not a postgres:// URL")),
        }
    }

    fn new(server: &Server) -> Outcome<Self> {
        let mut config = Config::new();
        config.host(&server.host).port(server.port).user(&server.user).application_name(&server.application_name);
        config.ssl_mode(match server.tls.mode {
            _ if server.uses_socket() => SslMode::Disable,
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if let Some(password) = &server.password {
            config.password(password);
        }
        if let Some(database) = &server.database {
            config.dbname(database);
        }
        if let Some(options) = &server.options {
            config.options(options);
        }
        let tls = MakeRustlsConnect::new(server.tls.client_config()?);
        Ok(Self { config, tls, server: server.clone() })
    }
}

impl Postgres {
    pub fn new(server: &Server) -> Outcome<Self> {
        let connections = Connections::new(Dialer::new(server)?)?;
        Ok(Self { connections, configured_zone: server.timezone.clone(), zone: OnceLock::new() })
    }

    async fn choose_zone(&self) -> Outcome<()> {
        let own = self.read_only(INTROSPECTION, |client| {
            Box::pin(async { introspect::zone(client).await.map_err(|error| classify(&error, 0)) })
        });
        let chosen = SessionZone::choose(self.configured_zone.as_ref(), own.await?);
        self.zone.get_or_init(|| chosen);
        Ok(())
    }

    fn zone_setting(&self) -> String {
        match self.zone.get() {
            None | Some(SessionZone { is_servers_own: true, .. }) => String::new(),
            Some(chosen) if chosen.zone.iana_name().is_some() => {
                format!("; SET LOCAL TIME ZONE {}", Dialect::Postgres.string(&chosen.name()))
            }
            // As plain text, an offset would count westwards.
            Some(chosen) => format!("; SET LOCAL TIME ZONE INTERVAL '{}' HOUR TO MINUTE", chosen.name()),
        }
    }

    async fn read_only<T>(
        &self,
        limits: Limits,
        work: impl for<'c> FnOnce(&'c Client) -> BoxFuture<'c, Outcome<T>>,
    ) -> Outcome<T> {
        let lease = self.connections.lease().await?;
        let milliseconds = limits.time.as_millis().clamp(1, i32::MAX as u128);
        // The guard's lexer assumes standard strings. A lock gives up first, so that it is told apart from slowness.
        let begin = format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {milliseconds}; SET LOCAL lock_timeout = {}; \
             SET LOCAL standard_conforming_strings = on; SET LOCAL cursor_tuple_fraction = 1; \
             SET LOCAL extra_float_digits = 3; SET LOCAL DateStyle = ISO{}",
            milliseconds.div_ceil(2),
            self.zone_setting()
        );
        let started = Instant::now();
        let outcome = within(limits, async {
            lease.batch_execute(&begin).await.map_err(|error| classify(&error, 0))?;
            work(&lease).await.map_err(|error| match error.class {
                ErrorClass::Cancelled if started.elapsed() >= limits.time => timed_out(limits.time).with_code("57014"),
                _ => error,
            })
        })
        .await;
        // Advisory locks outlive a rollback.
        let rollback = async || {
            lease.batch_execute("ROLLBACK; SELECT pg_advisory_unlock_all()").await.map_err(|error| classify(&error, 0))
        };
        let rolled_back = outcome.is_some() && matches!(within(limits, rollback()).await, Some(Ok(())));
        lease.finish(outcome, rolled_back, limits)
    }
}

#[async_trait]
impl Connector for Postgres {
    fn zone(&self) -> Option<TimeZone> {
        self.zone.get().map(|chosen| chosen.zone.clone())
    }

    async fn catalog(&self) -> Outcome<Catalog> {
        if self.zone.get().is_none() {
            self.choose_zone().await?;
        }
        self.read_only(INTROSPECTION, |client| {
            Box::pin(async { introspect::catalog(client).await.map_err(|error| classify(&error, 0)) })
        })
        .await
    }

    async fn schema_version(&self) -> Outcome<Option<String>> {
        self.read_only(INTROSPECTION, |client| {
            Box::pin(async { introspect::schema_version(client).await.map(Some).map_err(|error| classify(&error, 0)) })
        })
        .await
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        let sql = sql.to_owned();
        self.read_only(limits, |client| {
            Box::pin(async move { client.prepare(&sql).await.map(drop).map_err(|error| classify(&error, 0)) })
        })
        .await
    }

    async fn plan(&self, sql: &str, limits: Limits, _: Sizes<'_>) -> Outcome<Plan> {
        let sql = format!("{EXPLAIN}{sql}");
        self.read_only(limits, |client| {
            Box::pin(async move {
                let row = client.query_one(&sql, &[]).await.map_err(|error| classify(&error, EXPLAIN.len()))?;
                Ok(row.try_get(0).map(|explained| plan::estimate(&explained)).unwrap_or_default())
            })
        })
        .await
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let sql = sql.to_owned();
        self.read_only(limits, |client| Box::pin(async move { read(client, &sql, limits).await })).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        self.read_only(INTROSPECTION, |client| {
            Box::pin(async { privileges::of(client).await.map_err(|error| classify(&error, 0)) })
        })
        .await
    }

    async fn settle(&self) {
        self.connections.settle().await;
    }
}
