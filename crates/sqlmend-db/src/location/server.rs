//! A database server, and how to connect to it.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::tz::TimeZone;
use sqlmend_catalog::{EngineError, ErrorClass};
use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::url::encoded;
use crate::tls::{Authority, Tls, TlsMode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ServerKind {
    Postgres,
    MySql,
    Trino,
}

/// Which of several PostgreSQL hosts will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WantedServer {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// A name, an address, or the path of a socket.
    pub host: String,
    pub port: u16,
    /// Where to connect, in place of looking the name up.
    pub ip: Option<IpAddr>,
}

#[derive(Clone)]
pub(crate) struct Server {
    pub kind: ServerKind,
    pub address: Address,
    /// Tried in turn, after `address`.
    pub other_addresses: Vec<Address>,
    pub wanted: WantedServer,
    pub user: String,
    pub password: Option<String>,
    pub password_file: Option<PathBuf>,
    /// For Trino, as are `catalogs`: the only ones to read beside the URL's own schema.
    pub token: Option<String>,
    pub catalogs: Option<Vec<String>>,
    /// On Trino, `catalog/schema`.
    pub database: Option<String>,
    pub tls: Tls,
    pub channel_binding: ChannelBinding,
    pub tls_negotiation: SslNegotiation,
    pub connect_timeout: Duration,
    pub application_name: String,
    pub options: Option<String>,
    pub search_path: Option<String>,
    /// The configured time zone.
    pub timezone: Option<TimeZone>,
    /// The URL's parameters as given, less its secrets, so that its shown form connects in the same way.
    pub(super) shown_parameters: Vec<String>,
}

impl ServerKind {
    fn scheme(self) -> &'static str {
        match self {
            Self::Postgres => "postgres",
            Self::MySql => "mysql",
            Self::Trino => "trino",
        }
    }

    pub(super) fn usual_port(self) -> u16 {
        match self {
            Self::Postgres => 5432,
            Self::MySql => 3306,
            Self::Trino => 8080,
        }
    }
}

impl Address {
    pub fn is_socket(&self) -> bool {
        self.host.starts_with('/') && self.ip.is_none()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.host.contains(':') {
            write!(out, "[{}]:{}", self.host, self.port)
        } else {
            write!(out, "{}:{}", encoded(&self.host), self.port)
        }
    }
}

impl Server {
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        std::iter::once(&self.address).chain(&self.other_addresses)
    }

    pub fn catalog_and_schema(&self) -> (Option<&str>, Option<&str>) {
        let mut parts = self.database.as_deref().unwrap_or_default().split(['/', '.']).filter(|part| !part.is_empty());
        (parts.next(), parts.next())
    }

    /// PostgreSQL's `options`, with the schema that a driver's own parameter names.
    pub fn session_options(&self) -> String {
        let mut options = self.options.clone().unwrap_or_default();
        if let Some(path) = &self.search_path {
            options += &format!(" -c search_path={}", path.replace('\\', "\\\\").replace(' ', "\\ "));
        }
        options.trim().to_owned()
    }

    /// HTTP cannot fall back, so `prefer` means TLS, fully verified, wherever there is a secret or a sign of it.
    pub fn trino_tls(&self) -> TlsMode {
        let is_secure = self.password.is_some()
            || self.token.is_some()
            || self.tls.authority != Authority::Unnamed
            || [443, 8443].contains(&self.address.port);
        match self.tls.mode {
            TlsMode::Prefer if is_secure => TlsMode::VerifyFull,
            TlsMode::Prefer => TlsMode::Disable,
            given => given,
        }
    }

    pub(super) fn identity(&self) -> String {
        let mut addresses = Vec::new();
        for address in self.addresses() {
            let is_local = ["127.0.0.1", "::1"].contains(&address.host.as_str());
            let is_postgres_socket = self.kind == ServerKind::Postgres && address.is_socket();
            let host = if is_local || is_postgres_socket { "localhost".into() } else { address.host.to_lowercase() };
            addresses.push(Address { host, ..address.clone() }.to_string());
        }
        addresses.sort();
        let default_database = if self.kind == ServerKind::Postgres { self.user.as_str() } else { "" };
        let database = self.database.as_deref().unwrap_or(default_database);
        format!("{}://{}/{database}", self.kind.scheme(), addresses.join(","))
    }

    /// Says which server a failed connection was to, and what to look at.
    pub fn unreachable(&self, mut cause: EngineError) -> EngineError {
        cause.message = format!("cannot connect to {self}: {}", cause.message);
        let answered = cause.code.is_some() && cause.class != ErrorClass::Connection;
        cause.class = ErrorClass::Connection;
        if cause.hint.is_some() {
            return cause;
        }
        cause.with_hint(if answered {
            "Check the user, the password and the database's name."
        } else {
            "Check that the server is running, and the URL's host, port and TLS settings."
        })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parameters = self.shown_parameters.clone();
        let mut addresses: Vec<String> = self.addresses().map(Address::to_string).collect();
        if self.address.is_socket() && self.other_addresses.is_empty() {
            addresses = vec![format!(":{}", self.address.port)];
            parameters.insert(0, format!("host={}", self.address.host));
        }
        let database = self.database.as_deref().unwrap_or_default();
        let path: Vec<String> = database.split('/').map(encoded).collect();
        write!(out, "{}://{}@{}/{}", self.kind.scheme(), encoded(&self.user), addresses.join(","), path.join("/"))?;
        if !parameters.is_empty() {
            write!(out, "?{}", parameters.join("&"))?;
        }
        Ok(())
    }
}
