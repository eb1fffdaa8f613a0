//! MySQL and MariaDB: a read-only session and transaction, and prepared statements only.

mod errors;
mod introspect;
mod plan;
mod privileges;
mod profile;
mod values;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use deadpool::managed::{Manager, Metrics, RecycleResult};
use futures_util::future::BoxFuture;
use mysql_async::prelude::Queryable;
use mysql_async::{ClientIdentity, Conn, DriverError, OptsBuilder, SslOpts};
use sqlmend_catalog::{Catalog, Dialect, EngineError, ErrorClass, Rows};
use tokio::sync::OnceCell;

use self::errors::classify;
use self::profile::Profile;
use crate::connector::{Collector, Connector, Limits, Outcome, Plan, Privileges, Sizes, timed_out};
use crate::location::Server;
use crate::pooled::{Cancelling, Connections, within};
use crate::tls::TlsMode;

const INTROSPECTION: Limits = Limits { time: Duration::from_secs(120), rows: usize::MAX, bytes: usize::MAX };
const MAX_WARNINGS: usize = 16;

#[derive(Clone)]
struct Dialer {
    options: OptsBuilder,
    server: Server,
    profile: Arc<OnceCell<Arc<Profile>>>,
}

struct Session {
    connection: Conn,
    profile: Arc<Profile>,
    /// A statement was left open, by an error or by a cap.
    abandoned: bool,
}

pub(crate) struct MySql {
    connections: Connections<Dialer>,
    profile: Arc<OnceCell<Arc<Profile>>>,
}

impl Dialer {
    async fn dial(&self) -> mysql_async::Result<Conn> {
        match Conn::new(self.options.clone()).await {
            Err(
                mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)
                | mysql_async::Error::Io(mysql_async::IoError::Tls(_)),
            ) if self.server.tls.mode == TlsMode::Prefer => Conn::new(self.options.clone().ssl_opts(None)).await,
            outcome => outcome,
        }
    }

    async fn session(&self) -> mysql_async::Result<Session> {
        let mut connection = self.dial().await?;
        connection.query_drop("SET NAMES utf8mb4, group_concat_max_len = 1048576").await?;
        let read = async { Profile::read(&mut connection, self.server.timezone.as_ref()).await.map(Arc::new) };
        let profile = Arc::clone(self.profile.get_or_try_init(|| read).await?);
        Ok(Session { connection, profile, abandoned: false })
    }
}

impl Manager for Dialer {
    type Type = Session;
    type Error = EngineError;

    async fn create(&self) -> Outcome<Session> {
        match tokio::time::timeout(self.server.connect_timeout, self.session()).await {
            Ok(outcome) => outcome.map_err(|error| self.server.unreachable(classify(error))),
            Err(_) => Err(self.server.unreachable(EngineError::new(ErrorClass::Connection, "no answer in time"))),
        }
    }

    async fn recycle(&self, _: &mut Session, _: &Metrics) -> RecycleResult<EngineError> {
        Ok(())
    }
}

impl Cancelling for Dialer {
    fn cancel(&self, session: Session) -> BoxFuture<'static, ()> {
        let dialer = self.clone();
        Box::pin(async move {
            if let Ok(mut second) = dialer.dial().await {
                second.query_drop(format!("KILL CONNECTION {}", session.connection.id())).await.ok();
                second.disconnect().await.ok();
            }
        })
    }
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
        // The driver builds its own TLS configuration from the process-wide provider.
        #[allow(deprecated, reason = "the successor needs cmake to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let tls = &server.tls;
        let roots = tls.roots()?;
        let identity = tls
            .certificate
            .clone()
            .zip(tls.key.clone())
            .map(|(certificate, key)| ClientIdentity::new(certificate.into(), key.into()));
        let encryption = SslOpts::default()
            .with_danger_accept_invalid_certs(roots.is_none())
            .with_danger_skip_domain_validation(tls.mode != TlsMode::VerifyFull)
            .with_disable_built_in_roots(roots.is_some())
            .with_root_certs(roots.into_iter().flatten().map(|root| root.to_vec().into()).collect())
            .with_client_identity(identity);
        let options = OptsBuilder::default()
            .user(Some(&server.user))
            .pass(server.password.as_ref())
            .db_name(server.database.as_ref())
            .prefer_socket(false)
            .stmt_cache_size(0);
        let options = if server.uses_socket() {
            options.socket(Some(&server.host))
        } else {
            options
                .ip_or_hostname(&server.host)
                .tcp_port(server.port)
                .ssl_opts((tls.mode != TlsMode::Disable).then_some(encryption))
        };
        let profile = Arc::default();
        let dialer = Dialer { options, server: server.clone(), profile: Arc::clone(&profile) };
        Ok(Self { connections: Connections::new(dialer)?, profile })
    }

    async fn read_only<T>(
        &self,
        limits: Limits,
        work: impl for<'s> FnOnce(&'s mut Session) -> BoxFuture<'s, mysql_async::Result<T>>,
    ) -> Outcome<T> {
        let mut lease = self.connections.lease().await?;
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
        let outcome = within(limits, async {
            lease.connection.query_drop(begin).await.map_err(classify)?;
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
        self.profile.get().map(|profile| profile.zone.zone.clone())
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
