//! MySQL and MariaDB: a read-only session and transaction, and prepared statements only.

mod dialer;
mod errors;
mod introspect;
mod plan;
mod privileges;
mod profile;
mod values;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use mysql_async::prelude::Queryable;
use sqlmend_catalog::{Catalog, Dialect, EngineError, ErrorClass, Rows};

use self::dialer::{Dialer, Session};
use self::errors::classify;
use crate::connector::{Collector, Connector, INTROSPECTION, Limits, Outcome, Plan, Privileges, Sizes, timed_out};
use crate::location::Server;
use crate::pooled::{Connections, begun, within};
use crate::tls::Encryption;

const MAX_WARNINGS: usize = 16;

pub(crate) struct MySql {
    connections: Connections<Dialer>,
}

impl Session {
    /// A prepared statement cannot carry a second one, and its binary rows keep every digit of a FLOAT.
    async fn read(&mut self, sql: &str, limits: Limits) -> mysql_async::Result<Rows> {
        let statement = self.connection.prep(sql).await?;
        let mut collector = Collector::new(limits);
        // While the statement is open, the connection is of no use to the next query.
        self.abandoned = true;
        let mut result = self.connection.exec_iter(&statement, ()).await?;
        let columns = result.columns().unwrap_or_default();
        collector.rows.columns = columns.iter().map(values::describe).collect();
        while let Some(row) = result.next().await? {
            // The server stops one row past the cap, unless the query has a larger LIMIT of its own.
            if collector.rows.truncated {
                return Ok(collector.rows);
            }
            collector.push(
                row.unwrap()
                    .into_iter()
                    .zip(columns.iter())
                    .map(|(value, column)| values::convert(value, column))
                    .collect(),
            );
        }
        if self.connection.get_warnings() > 0 {
            let remarks: Vec<(String, u16, String)> =
                self.connection.query(format!("SHOW WARNINGS LIMIT {MAX_WARNINGS}")).await?;
            let warnings = remarks.into_iter().filter(|(level, ..)| level != "Note");
            collector.rows.warnings = warnings.map(|(_, code, message)| errors::from_server(code, message)).collect();
        }
        self.connection.close(statement).await?;
        self.abandoned = false;
        // MariaDB may report its time limit as a warning beside a partial result.
        match collector
            .rows
            .warnings
            .iter()
            .find(|warning| matches!(warning.class, ErrorClass::Timeout | ErrorClass::Cancelled))
        {
            Some(stopped) => Err(mysql_async::ServerError {
                code: errors::MARIADB_TIMEOUT,
                message: stopped.message.clone(),
                state: String::new(),
            }
            .into()),
            None => Ok(collector.rows),
        }
    }
}

impl MySql {
    pub fn new(server: &Server) -> Outcome<Self> {
        Ok(Self { connections: Connections::new(Dialer::new(server)?)? })
    }

    async fn read_only<T>(
        &self,
        mut limits: Limits,
        work: impl for<'s> FnOnce(&'s mut Session) -> BoxFuture<'s, mysql_async::Result<T>>,
    ) -> Outcome<T> {
        let mut lease = self.connections.lease().await?;
        // An account's limit is meant for its queries. Without the catalog there would be none.
        if let Some(own) = lease.own_time_limit
            && limits != INTROSPECTION
        {
            limits.time = limits.time.min(own);
        }
        let time_limit = match lease.profile.dialect {
            Dialect::MariaDb(_) => format!("max_statement_time = {:.3}", limits.time.as_secs_f64().max(0.001)),
            _ => format!("max_execution_time = {}", limits.time.as_millis().clamp(1, u32::MAX.into())),
        };
        // DROP and TRUNCATE commit their way out of a read-only transaction; the session's setting stops them.
        let begin = format!(
            "SET SESSION TRANSACTION READ ONLY; SET SESSION {}, {time_limit}, lock_wait_timeout = {}, sql_select_limit = {}; \
             START TRANSACTION READ ONLY",
            lease.profile.settings(),
            (limits.time.as_secs() / 2).max(1),
            limits.rows.saturating_add(1)
        );
        let patience = lease.patience(limits);
        if let Err(error) = begun(patience, async { lease.connection.query_drop(begin).await.map_err(classify) }).await
        {
            return lease.finish(Some(Err(error)), false, limits);
        }
        let outcome = within(limits, async {
            work(&mut lease).await.map_err(|error| match classify(error) {
                EngineError { class: ErrorClass::Timeout, code: Some(code), .. } => {
                    timed_out(limits.time).with_code(code)
                }
                error => error,
            })
        })
        .await;
        let rolled_back = outcome.is_some()
            && !lease.abandoned
            && matches!(
                within(limits, async { lease.connection.query_drop("ROLLBACK").await.map_err(classify) }).await,
                Some(Ok(()))
            );
        lease.finish(outcome, rolled_back, limits)
    }
}

#[async_trait]
impl Connector for MySql {
    async fn catalog(&self) -> Outcome<Catalog> {
        self.read_only(INTROSPECTION, |session| {
            Box::pin(async move {
                let mut catalog = introspect::catalog(&mut session.connection, session.profile.dialect).await?;
                catalog.seasons = session.profile.seasons();
                Ok(catalog)
            })
        })
        .await
    }

    async fn schema_version(&self) -> Outcome<Option<String>> {
        let version =
            self.read_only(INTROSPECTION, |session| Box::pin(introspect::schema_version(&mut session.connection)));
        version.await.map(Some)
    }

    fn zone(&self) -> Option<jiff::tz::TimeZone> {
        self.connections.dialer().profile.get().map(|profile| profile.zone.zone.clone())
    }

    fn encryption(&self) -> Option<Encryption> {
        self.connections.dialer().encryption()
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        let sql = sql.to_owned();
        self.read_only(limits, |session| {
            Box::pin(async move {
                let statement = session.connection.prep(sql).await?;
                session.connection.close(statement).await
            })
        })
        .await
    }

    async fn plan(&self, sql: &str, limits: Limits, _: Sizes<'_>) -> Outcome<Plan> {
        match self.fetch(&format!("EXPLAIN FORMAT=TRADITIONAL {sql}"), Limits { rows: usize::MAX, ..limits }).await {
            Ok(steps) => Ok(plan::estimate(&steps)),
            // An account may be allowed to read a view but not to see its plan.
            Err(error) if error.class == ErrorClass::Permission => Ok(Plan::default()),
            Err(error) => Err(error),
        }
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let sql = sql.to_owned();
        self.read_only(limits, |session| Box::pin(async move { session.read(&sql, limits).await })).await
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        self.read_only(INTROSPECTION, |session| Box::pin(privileges::of(&mut session.connection))).await
    }

    async fn settle(&self) {
        self.connections.settle().await;
    }
}
