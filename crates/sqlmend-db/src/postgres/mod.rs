//! PostgreSQL: every query in a read-only transaction that is rolled back. Nothing is set for the session, so that a
//! pooler may hand each transaction to another connection.

mod dialer;
mod errors;
mod introspect;
mod plan;
mod privileges;
mod view_reads;

use std::pin::pin;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::TryStreamExt;
use futures_util::future::BoxFuture;
use jiff::tz::TimeZone;
use sqlmend_catalog::{Catalog, Dialect, ErrorClass, ResultColumn, Rows, Type, Value};
use tokio_postgres::types::Kind;
use tokio_postgres::{Client, SimpleQueryMessage};

pub use self::dialer::Dialer;
use self::errors::classify;
use crate::connector::{Collector, Connector, INTROSPECTION, Limits, Outcome, Plan, Privileges, Sizes, timed_out};
use crate::location::Server;
use crate::pooled::{Connections, begun, within};
use crate::tls::Encryption;
use crate::zone::SessionZone;

const CAPPED: &str = "SELECT * FROM (";
const EXPLAIN: &str = "EXPLAIN (FORMAT JSON) ";
/// Makes the server notice if this process is killed. Older servers and some systems lack it.
const WATCH_CLIENT: &str = "; SET LOCAL client_connection_check_interval = 1000";

pub(crate) struct Postgres {
    connections: Connections<Dialer>,
    configured_zone: Option<TimeZone>,
    zone: OnceLock<SessionZone>,
    can_watch_client: OnceLock<bool>,
}

fn type_of(ty: &tokio_postgres::types::Type) -> Type {
    match ty.kind() {
        Kind::Enum(_) => Type::Text,
        Kind::Domain(base) => type_of(base),
        Kind::Simple => Type::from_declared(ty.name()),
        _ => Type::Other,
    }
}

/// Has the server parse the query by itself, which refuses a second statement.
async fn described(client: &Client, sql: &str) -> Outcome<Vec<ResultColumn>> {
    let statement = client.prepare(sql).await.map_err(|error| classify(&error, 0))?;
    let columns = statement.columns();
    // To learn of such a type, the driver leaves statements prepared, which a pooler's next client would collide with.
    if columns.iter().any(|column| tokio_postgres::types::Type::from_oid(column.type_().oid()).is_none()) {
        client.batch_execute("DEALLOCATE ALL").await.map_err(|error| classify(&error, 0))?;
    }
    Ok(columns.iter().map(|column| ResultColumn::new(column.name(), type_of(column.type_()))).collect())
}

/// The driver decodes only binary results, which some types lack, so the rows are read as text. A LIMIT caps them,
/// because a cursor would forgo parallel workers. As a subquery, the statement cannot be a write.
async fn read(client: &Client, sql: &str, limits: Limits) -> Outcome<Rows> {
    let mut collector = Collector::new(limits);
    collector.rows.columns = described(client, sql).await?;
    let count = i32::try_from(limits.rows.saturating_add(1)).map_or("ALL".into(), |count| count.to_string());
    let messages = client.simple_query_raw(&format!("{CAPPED}{sql}\n) AS sqlmend_rows LIMIT {count}")).await;
    let mut messages = pin!(messages.map_err(|error| classify(&error, 0))?);
    while let Some(message) = messages.try_next().await.map_err(|error| classify(&error, CAPPED.len()))? {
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

/// An expression that sets a time limit for the transaction, unless the account's own is shorter.
fn shortened(setting: &str, milliseconds: u128) -> String {
    let own = format!("(extract(epoch FROM current_setting('{setting}')::interval) * 1000)::bigint");
    format!(
        "(extract(epoch FROM set_config('{setting}', least(nullif({own}, 0), {milliseconds})::text, true)::interval) * 1000)::bigint"
    )
}

/// Starts the transaction, and gives the time limit that then holds.
async fn begin(client: &Client, settings: &str, time: Duration) -> Outcome<Duration> {
    let milliseconds = time.as_millis().clamp(1, i32::MAX as u128);
    // A lock gives up first, so that it is told apart from slowness.
    let lock_limit = shortened("lock_timeout", milliseconds.div_ceil(2));
    let time_limit = shortened("statement_timeout", milliseconds);
    // The guard's lexer assumes standard strings.
    let statements = format!(
        "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SET LOCAL extra_float_digits = 3; \
         SET LOCAL DateStyle = ISO{settings}; SELECT {time_limit}, {lock_limit}"
    );
    for message in client.simple_query(&statements).await.map_err(|error| classify(&error, 0))? {
        if let SimpleQueryMessage::Row(row) = message {
            return Ok(row.get(0).and_then(|limit| limit.parse().ok()).map_or(time, Duration::from_millis));
        }
    }
    Ok(time)
}

impl Postgres {
    pub fn new(server: &Server) -> Outcome<Self> {
        let connections = Connections::new(Dialer::new(server)?)?;
        let configured_zone = server.timezone.clone();
        Ok(Self { connections, configured_zone, zone: OnceLock::new(), can_watch_client: OnceLock::new() })
    }

    async fn choose_settings(&self) -> Outcome<()> {
        let own = self.read_only(INTROSPECTION, |client| {
            Box::pin(async { introspect::zone(client).await.map_err(|error| classify(&error, 0)) })
        });
        let chosen = SessionZone::choose(self.configured_zone.as_ref(), own.await?);
        self.zone.get_or_init(|| chosen);
        let watching = self.read_only(INTROSPECTION, |client| {
            Box::pin(async { Ok(client.batch_execute(WATCH_CLIENT).await.is_ok()) })
        });
        let can_watch_client = watching.await?;
        self.can_watch_client.get_or_init(|| can_watch_client);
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
        let mut settings = self.zone_setting();
        if self.can_watch_client.get() == Some(&true) {
            settings += WATCH_CLIENT;
        }
        // An account's limit is meant for its queries. Without the catalog there would be none.
        if limits == INTROSPECTION {
            settings += "; SET LOCAL statement_timeout = 0";
        }
        let time = match begun(lease.patience(limits), begin(&lease, &settings, limits.time)).await {
            Ok(time) => time,
            Err(error) => return lease.finish(Some(Err(error)), false, limits),
        };
        let started = Instant::now();
        let outcome = within(limits, async {
            work(&lease).await.map_err(|error| match error.class {
                ErrorClass::Cancelled if started.elapsed() >= time => timed_out(time).with_code("57014"),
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

    fn encryption(&self) -> Option<Encryption> {
        self.connections.dialer().encryption()
    }

    async fn catalog(&self) -> Outcome<Catalog> {
        if self.zone.get().is_none() {
            self.choose_settings().await?;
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
        self.read_only(limits, |client| Box::pin(async move { described(client, &sql).await.map(drop) })).await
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
