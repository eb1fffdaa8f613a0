//! Makes connections as a URL says, and ends the ones that are abandoned.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleResult};
use futures_util::future::BoxFuture;
use mysql_async::prelude::Queryable;
use mysql_async::{ClientIdentity, Conn, DriverError, Error, IoError, OptsBuilder, SslOpts};
use sqlmend_catalog::{Dialect, EngineError, ErrorClass};
use tokio::sync::OnceCell;

use super::errors::classify;
use super::profile::Profile;
use crate::connector::Outcome;
use crate::location::Server;
use crate::pooled::Cancelling;
use crate::tls::{Encryption, TlsMode};

/// Behind a load balancer, a new connection may reach another server than the one that runs the query.
const KILL_ATTEMPTS: usize = 8;
/// The driver overlooks a wrong host name only if the error's text holds this word, and rustls now quotes the name there.
const OVERLOOKED_NAME: &str = "NotValidForName";

#[derive(Clone)]
pub(super) struct Dialer {
    server: Server,
    options: OptsBuilder,
    tls: SslOpts,
    encryption: Arc<Mutex<Option<Encryption>>>,
    pub profile: Arc<OnceCell<Arc<Profile>>>,
}

pub(super) struct Session {
    pub connection: Conn,
    pub profile: Arc<Profile>,
    /// The limit that the server or the account sets for a statement.
    pub own_time_limit: Option<Duration>,
    /// A statement was left open, by an error or by a cap.
    pub abandoned: bool,
    /// The name of a lock that only this session holds. Its number alone may be a stranger's on another server.
    badge: String,
}

async fn own_time_limit(connection: &mut Conn, dialect: Dialect) -> mysql_async::Result<Option<Duration>> {
    let sql = match dialect {
        Dialect::MariaDb(_) => "SELECT CAST(@@max_statement_time * 1000 AS UNSIGNED)",
        _ => "SELECT @@max_execution_time",
    };
    let milliseconds: Option<u64> = connection.query_first(sql).await?;
    Ok(milliseconds.filter(|&limit| limit > 0).map(Duration::from_millis))
}

fn explained(error: Error) -> EngineError {
    let way_in = "Give the account caching_sha2_password, mysql_native_password, ed25519 or parsec.";
    let lacking = |method: &str| {
        let message = format!("the account signs in with {method}, which sqlmend does not support");
        EngineError::new(ErrorClass::Permission, message).with_hint(way_in)
    };
    match error {
        Error::Driver(DriverError::UnknownAuthPlugin { name }) => lacking(&name),
        Error::Driver(DriverError::CleartextPluginDisabled) => lacking("mysql_clear_password"),
        Error::Driver(DriverError::MysqlOldPasswordDisabled) => lacking("mysql_old_password"),
        other => classify(other),
    }
}

impl Dialer {
    pub fn new(server: &Server) -> Outcome<Self> {
        // The driver builds its own TLS configuration from the process-wide provider.
        #[allow(deprecated, reason = "the successor needs cmake to build")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let roots = server.tls.roots()?;
        let files = server.tls.identity_files();
        let identity =
            files.map(|(certificate, key)| ClientIdentity::new(certificate.clone().into(), key.clone().into()));
        let tls = SslOpts::default()
            .with_danger_accept_invalid_certs(roots.is_none())
            .with_danger_skip_domain_validation(server.tls.mode != TlsMode::VerifyFull)
            .with_disable_built_in_roots(roots.is_some())
            .with_root_certs(roots.into_iter().flatten().map(|root| root.to_vec().into()).collect())
            .with_client_identity(identity);
        let options = OptsBuilder::default()
            .user(Some(&server.user))
            .pass(server.password.as_ref())
            .db_name(server.database.as_ref())
            .prefer_socket(false)
            .stmt_cache_size(0);
        let options = if server.address.is_socket() {
            options.socket(Some(&server.address.host))
        } else {
            options.ip_or_hostname(&server.address.host).tcp_port(server.address.port)
        };
        Ok(Self { server: server.clone(), options, tls, encryption: Arc::default(), profile: Arc::default() })
    }

    pub fn encryption(&self) -> Option<Encryption> {
        *self.encryption.lock().ok()?
    }

    async fn dial(&self) -> mysql_async::Result<(Conn, Encryption)> {
        let connect = |tls: Option<SslOpts>| Conn::new(self.options.clone().ssl_opts(tls));
        let mode = self.server.tls.mode;
        if self.server.address.is_socket() {
            return Ok((connect(None).await?, Encryption::LocalSocket));
        }
        if mode == TlsMode::Disable {
            return Ok((connect(None).await?, Encryption::None));
        }
        let encryption = self.server.tls.encryption();
        match connect(Some(self.tls.clone())).await {
            // `prefer` goes without TLS only if the server offers none, and never after a handshake that failed.
            Err(Error::Driver(DriverError::NoClientSslFlagFromServer)) if mode == TlsMode::Prefer => {
                Ok((connect(None).await?, Encryption::None))
            }
            Err(Error::Io(IoError::Tls(_) | IoError::Io(_))) if encryption == Encryption::VerifiedAuthority => {
                let any_name = self.tls.clone().with_danger_tls_hostname_override(Some(OVERLOOKED_NAME));
                Ok((connect(Some(any_name)).await?, encryption))
            }
            outcome => Ok((outcome?, encryption)),
        }
    }

    async fn session(&self) -> mysql_async::Result<Session> {
        let (mut connection, encryption) = self.dial().await?;
        if let Ok(mut latest) = self.encryption.lock() {
            *latest = Some(encryption);
        }
        connection.query_drop("SET NAMES utf8mb4, group_concat_max_len = 1048576").await?;
        let read = async { Profile::read(&mut connection, self.server.timezone.as_ref()).await.map(Arc::new) };
        let profile = Arc::clone(self.profile.get_or_try_init(|| read).await?);
        let own_time_limit = own_time_limit(&mut connection, profile.dialect).await?;
        let badge = format!("sqlmend_{:032x}", fastrand::u128(..));
        // Some clusters have no such locks. There an abandoned query runs until its time limit.
        connection.query_drop(format!("DO GET_LOCK('{badge}', 0)")).await.ok();
        Ok(Session { connection, profile, own_time_limit, abandoned: false, badge })
    }

    /// Whether the server that answered has the session.
    async fn kill_holder_of(&self, badge: &str) -> mysql_async::Result<bool> {
        let (mut killer, _) = self.dial().await?;
        let holder: Option<Option<u64>> = killer.query_first(format!("SELECT IS_USED_LOCK('{badge}')")).await?;
        let holder = holder.flatten();
        if let Some(id) = holder {
            killer.query_drop(format!("KILL CONNECTION {id}")).await?;
        }
        killer.disconnect().await?;
        Ok(holder.is_some())
    }
}

impl Manager for Dialer {
    type Type = Session;
    type Error = EngineError;

    async fn create(&self) -> Outcome<Session> {
        match tokio::time::timeout(self.server.connect_timeout, self.session()).await {
            Ok(outcome) => outcome.map_err(|error| self.server.unreachable(explained(error))),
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
            for _ in 0..KILL_ATTEMPTS {
                if !matches!(dialer.kill_holder_of(&session.badge).await, Ok(false)) {
                    break;
                }
            }
            drop(session);
        })
    }
}
