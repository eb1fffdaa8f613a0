//! Makes connections as a URL says. The store uses it too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::future::BoxFuture;
use sqlmend_catalog::{EngineError, ErrorClass};
use tokio::io::DuplexStream;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::classify;
use crate::connector::Outcome;
use crate::location::{Address, Location, Place, Server, ServerKind, WantedServer, password_from_file};
use crate::pooled::Cancelling;
use crate::tls::{Encryption, TlsMode};

/// Firewalls forget a connection that is silent for a few minutes.
const KEEPALIVE: Duration = Duration::from_secs(60);

const CANCEL_TIME: Duration = Duration::from_secs(5);

pub struct Dialer {
    server: Server,
    encryption: Mutex<Option<Encryption>>,
}

async fn is_wanted(client: &Client, wanted: WantedServer) -> Outcome<bool> {
    let test = match wanted {
        WantedServer::Any => return Ok(true),
        WantedServer::ReadWrite => "current_setting('transaction_read_only') = 'off'",
        WantedServer::ReadOnly => "current_setting('transaction_read_only') = 'on'",
        WantedServer::Primary => "NOT pg_is_in_recovery()",
        WantedServer::Standby | WantedServer::PreferStandby => "pg_is_in_recovery()",
    };
    let rows = client.query_typed(&format!("SELECT 1 WHERE {test}"), &[]).await.map_err(|error| classify(&error, 0))?;
    Ok(!rows.is_empty())
}

impl Dialer {
    pub fn to(location: &Location) -> Result<Self, EngineError> {
        match &location.0 {
            Place::Server(server) if server.kind == ServerKind::Postgres => Self::new(server),
            _ => Err(EngineError::new(ErrorClass::Input, "it is not a postgres:// URL")),
        }
    }

    pub(super) fn new(server: &Server) -> Outcome<Self> {
        let dialer = Self { server: server.clone(), encryption: Mutex::default() };
        // A file that cannot be read is the user's to mend, and no outage.
        dialer.tls(Arc::default())?;
        Ok(dialer)
    }

    pub(super) fn encryption(&self) -> Option<Encryption> {
        *self.encryption.lock().ok()?
    }

    fn tls(&self, saw_certificate: Arc<AtomicBool>) -> Outcome<MakeRustlsConnect> {
        let mut config = self.server.tls.client_config(saw_certificate)?;
        if self.server.tls_negotiation == SslNegotiation::Direct {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }

    fn config(&self, address: &Address) -> Config {
        let server = &self.server;
        let mut config = Config::new();
        config.host(&address.host).port(address.port).user(&server.user).application_name(&server.application_name);
        config
            .channel_binding(server.channel_binding)
            .ssl_negotiation(server.tls_negotiation)
            .keepalives_idle(KEEPALIVE);
        // `prefer` goes without TLS only if the server offers none, and never after a handshake that failed.
        config.ssl_mode(match server.tls.mode {
            _ if address.is_socket() => SslMode::Disable,
            TlsMode::Disable => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if let Some(ip) = address.ip {
            config.hostaddr(ip);
        }
        if let Some(password) = server.password.clone().or_else(|| password_from_file(server, address)) {
            config.password(password);
        }
        if let Some(database) = &server.database {
            config.dbname(database);
        }
        let options = server.session_options();
        if !options.is_empty() {
            config.options(options);
        }
        config
    }

    async fn connect(&self, address: &Address, wanted: WantedServer) -> Outcome<Client> {
        let saw_certificate = Arc::new(AtomicBool::new(false));
        let tls = self.tls(Arc::clone(&saw_certificate))?;
        let (client, connection) = self.config(address).connect(tls).await.map_err(|error| classify(&error, 0))?;
        tokio::spawn(connection);
        if !is_wanted(&client, wanted).await? {
            let error = EngineError::new(ErrorClass::Connection, "the server is not of the kind that is asked for");
            return Err(error.with_hint("Check target_session_attrs."));
        }
        let encryption = if address.is_socket() {
            Encryption::LocalSocket
        } else if saw_certificate.load(Ordering::Relaxed) {
            self.server.tls.encryption()
        } else {
            Encryption::None
        };
        if let Ok(mut latest) = self.encryption.lock() {
            *latest = Some(encryption);
        }
        Ok(client)
    }

    async fn connect_to_first(&self, wanted: WantedServer) -> Outcome<Client> {
        let mut failure = None;
        for address in self.server.addresses() {
            match tokio::time::timeout(self.server.connect_timeout, self.connect(address, wanted)).await {
                Ok(Ok(client)) => return Ok(client),
                Ok(Err(error)) => failure = Some(error),
                Err(_) => {}
            }
        }
        Err(failure.unwrap_or_else(|| EngineError::new(ErrorClass::Connection, "no answer in time")))
    }
}

impl Manager for Dialer {
    type Type = Client;
    type Error = EngineError;

    async fn create(&self) -> Outcome<Client> {
        let mut outcome = self.connect_to_first(self.server.wanted).await;
        if outcome.is_err() && self.server.wanted == WantedServer::PreferStandby {
            outcome = self.connect_to_first(WantedServer::Any).await;
        }
        outcome.map_err(|error| self.server.unreachable(error))
    }

    async fn recycle(&self, client: &mut Client, _: &Metrics) -> RecycleResult<EngineError> {
        if client.is_closed() { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

/// Sends a cancel request, and leaves the connection for the other end to close, as `psql` does.
/// The driver hangs up at once, and PgBouncer 1.18 then drops the request, or crashes.
async fn cancel_patiently(client: &Client, address: &Address, mut tls: MakeRustlsConnect) -> Option<()> {
    let host = address.ip.map_or(address.host.clone(), |ip| ip.to_string());
    let mut socket = TcpStream::connect((host, address.port)).await.ok()?;
    let (mut from_server, mut to_server) = socket.split();
    let (drivers_end, our_end) = tokio::io::duplex(4096);
    let (mut from_driver, mut to_driver) = tokio::io::split(our_end);
    let tls = MakeTlsConnect::<DuplexStream>::make_tls_connect(&mut tls, &address.host).ok()?;
    let token = client.cancel_token();
    let answers = async {
        tokio::io::copy(&mut from_server, &mut to_driver).await.ok();
        // Passes the server's hang-up on, so that the driver does not wait for an answer.
        tokio::io::AsyncWriteExt::shutdown(&mut to_driver).await.ok();
    };
    let (sent, ..) = tokio::join!(
        token.cancel_query_raw(drivers_end, tls),
        tokio::io::copy(&mut from_driver, &mut to_server),
        answers
    );
    sent.ok()
}

impl Cancelling for Dialer {
    fn cancel(&self, client: Client) -> BoxFuture<'static, ()> {
        let tls = self.tls(Arc::default());
        let addresses: Vec<Address> = self.server.addresses().cloned().collect();
        Box::pin(async move {
            let Ok(tls) = tls else { return };
            if addresses.iter().any(|address| address.host.starts_with('/')) {
                client.cancel_token().cancel_query(tls.clone()).await.ok();
            }
            // The client does not say which host it reached. The others do not know its key, and ignore the request.
            let hosts = addresses.iter().filter(|address| !address.host.starts_with('/'));
            let requests = hosts.map(|address| timeout(CANCEL_TIME, cancel_patiently(&client, address, tls.clone())));
            futures_util::future::join_all(requests).await;
        })
    }
}
