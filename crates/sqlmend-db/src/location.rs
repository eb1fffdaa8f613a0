//! Where a database is: a file, or a server given by URL.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use percent_encoding::percent_decode_str;
use sqlmend_catalog::{EngineError, ErrorClass};

use crate::import::{Importing, is_importable};
use crate::tls::{Tls, TlsMode};

const PARAMETERS: &str = "sslmode, sslrootcert, sslcert, sslkey, ssl-mode, ssl-ca, ssl-cert, ssl-key, host, socket, \
    port, user, password, dbname, connect_timeout, application_name, options, charset, token, catalogs";

/// Shown without its password, by `Display` and `Debug` alike.
#[derive(Clone)]
pub struct Location(pub(crate) Place);

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    /// A file or a folder to import.
    Files(PathBuf, Importing),
    Server(Box<Server>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ServerKind {
    Postgres,
    MySql,
    Trino,
}

#[derive(Clone)]
pub(crate) struct Server {
    pub kind: ServerKind,
    /// A name, an address, or the path of a socket.
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    /// For Trino, as are `catalogs`: the only ones to read beside the URL's own schema.
    pub token: Option<String>,
    pub catalogs: Option<Vec<String>>,
    /// On Trino, `catalog/schema`.
    pub database: Option<String>,
    pub tls: Tls,
    pub connect_timeout: Duration,
    pub application_name: String,
    pub options: Option<String>,
    /// The configured time zone.
    pub timezone: Option<TimeZone>,
    /// The URL's TLS parameters and catalogs as given, so that its shown form connects in the same way.
    shown_parameters: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LocationError(String);

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Splits off `user:password`. People paste passwords unescaped, so it ends at the last `@` before the parameters.
fn split_credentials(rest: &str) -> (&str, &str) {
    let opens_parameters =
        |at: usize| PARAMETERS.split(", ").any(|name| rest[at + 1..].starts_with(&format!("{name}=")));
    let parameters = rest.match_indices('?').map(|(at, _)| at).find(|&at| opens_parameters(at)).unwrap_or(rest.len());
    rest[..parameters].rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]))
}

impl Server {
    fn parse(kind: ServerKind, rest: &str) -> Result<Self, LocationError> {
        let (credentials, rest) = split_credentials(rest);
        let (user, password) =
            credentials.split_once(':').map_or((credentials, None), |(user, password)| (user, Some(password)));
        let (rest, parameters) = rest.split_once('?').unwrap_or((rest, ""));
        let (address, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
        let (default_port, user_variable, password_variable) = match kind {
            ServerKind::Postgres => (5432, "PGUSER", "PGPASSWORD"),
            ServerKind::MySql => (3306, "MYSQL_USER", "MYSQL_PWD"),
            ServerKind::Trino => (8080, "TRINO_USER", "TRINO_PASSWORD"),
        };
        let default_user = || [user_variable, "USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let mut server = Self {
            kind,
            host: if host.is_empty() { "localhost".into() } else { decoded(host.trim_matches(['[', ']'])) },
            port: default_port,
            user: if user.is_empty() { default_user().unwrap_or_default() } else { decoded(user) },
            password: password.map(decoded).or_else(|| std::env::var(password_variable).ok()),
            token: std::env::var("TRINO_TOKEN").ok().filter(|_| kind == ServerKind::Trino),
            catalogs: None,
            database: (!database.is_empty()).then(|| decoded(database)),
            tls: Tls::default(),
            connect_timeout: Duration::from_secs(10),
            application_name: "sqlmend".into(),
            options: None,
            timezone: None,
            shown_parameters: parameters
                .split('&')
                .filter(|pair| pair.to_ascii_lowercase().starts_with("ssl") || pair.starts_with("catalogs="))
                .map(str::to_owned)
                .collect(),
        };
        let port = (!port.is_empty()).then_some(("port", port));
        let pairs = parameters
            .split('&')
            .filter(|pair| !pair.is_empty())
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        port.into_iter().chain(pairs).try_for_each(|(name, value)| server.set(name, decoded(value)))?;
        server.database =
            server.database.map(|path| if kind == ServerKind::Trino { path.to_lowercase() } else { path });
        Ok(server)
    }

    /// Values are never quoted in errors: in a mistyped URL, any of them may be the password.
    fn set(&mut self, name: &str, value: String) -> Result<(), LocationError> {
        let invalid = |expected: &str| LocationError(format!("the database URL's {name} must be {expected}"));
        match name.replace(['-', '_'], "").to_ascii_lowercase().as_str() {
            "sslmode" => {
                let modes = "disable, prefer, require, verify-ca or verify-full";
                self.tls.mode = TlsMode::parse(&value).ok_or_else(|| invalid(modes))?;
            }
            "sslrootcert" | "sslca" => self.tls.root_certificate = (value != "system").then(|| value.into()),
            "sslcert" => self.tls.certificate = Some(value.into()),
            "sslkey" => self.tls.key = Some(value.into()),
            "host" | "socket" | "unixsocket" => self.host = value,
            "port" => self.port = value.parse().map_err(|_| invalid("a number up to 65535"))?,
            "user" => self.user = value,
            "password" => self.password = Some(value),
            "token" | "accesstoken" => self.token = Some(value),
            "catalogs" => {
                self.catalogs = Some(value.split(',').filter(|name| !name.is_empty()).map(str::to_lowercase).collect())
            }
            "dbname" => self.database = Some(value),
            "connecttimeout" => {
                self.connect_timeout = Duration::from_secs(value.parse().map_err(|_| invalid("whole seconds"))?)
            }
            "applicationname" => self.application_name = value,
            "options" => self.options = Some(value),
            // Connections always speak UTF-8, because the guard's reading of a query depends on it.
            "charset" => {}
            _ => {
                return Err(LocationError(format!(
                    "the database URL has a parameter that is not one of: {PARAMETERS}"
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn catalog_and_schema(&self) -> (Option<&str>, Option<&str>) {
        let mut parts = self.database.as_deref().unwrap_or_default().split(['/', '.']).filter(|part| !part.is_empty());
        (parts.next(), parts.next())
    }

    /// HTTP cannot fall back, so `prefer` means TLS, fully verified, wherever there is a secret or a sign of it.
    pub(crate) fn trino_tls(&self) -> TlsMode {
        let is_secure = self.password.is_some()
            || self.token.is_some()
            || self.tls.root_certificate.is_some()
            || [443, 8443].contains(&self.port);
        match self.tls.mode {
            TlsMode::Prefer if is_secure => TlsMode::VerifyFull,
            TlsMode::Prefer => TlsMode::Disable,
            given => given,
        }
    }

    pub(crate) fn uses_socket(&self) -> bool {
        self.host.starts_with('/')
    }

    /// Says which server a failed connection was to, and what to look at.
    pub(crate) fn unreachable(&self, mut cause: EngineError) -> EngineError {
        cause.message = format!("cannot connect to {self}: {}", cause.message);
        let answered = cause.code.is_some() && cause.class != ErrorClass::Connection;
        cause.class = ErrorClass::Connection;
        cause.with_hint(if answered {
            "Check the user, the password and the database's name."
        } else {
            "Check that the server is running, and the URL's host, port and TLS settings."
        })
    }
}

impl Location {
    /// Reads a URL, or else a file's path.
    pub fn parse(text: &str) -> Result<Self, LocationError> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self(match text.strip_prefix("sqlite:") {
                None if is_importable(text.as_ref()) || Path::new(text).is_dir() => {
                    Place::Files(text.into(), Importing::default())
                }
                path => Place::File(path.unwrap_or(text).into()),
            }));
        };
        // SQLAlchemy adds its driver, as in `postgresql+psycopg`, and JDBC a prefix.
        let engine = scheme.trim_start_matches("jdbc:").split('+').next().unwrap_or_default().to_ascii_lowercase();
        let kind = match engine.as_str() {
            "sqlite" | "file" => return Ok(Self(Place::File(sqlite_path(&decoded(rest))))),
            "postgres" | "postgresql" => ServerKind::Postgres,
            "mysql" | "mariadb" => ServerKind::MySql,
            "trino" => ServerKind::Trino,
            _ => {
                let known = "give a file, or a postgres://, mysql://, mariadb:// or trino:// URL";
                return Err(LocationError(format!(
                    "{engine}:// is not a kind of database that sqlmend reads; {known}"
                )));
            }
        };
        Ok(Self(Place::Server(Box::new(Server::parse(kind, rest)?))))
    }

    pub fn with_password(mut self, password: String) -> Self {
        if let Place::Server(server) = &mut self.0 {
            server.password = Some(password);
        }
        self
    }

    pub fn with_timezone(mut self, timezone: TimeZone) -> Self {
        if let Place::Server(server) = &mut self.0 {
            server.timezone = Some(timezone);
        }
        self
    }

    pub fn importing(mut self, importing: Importing) -> Self {
        if let Place::Files(_, own) = &mut self.0 {
            *own = importing;
        }
        self
    }

    /// Whether queries are slow here by nature: on a cluster, or over imported files, which have no indexes.
    pub fn is_slow(&self) -> bool {
        matches!(&self.0, Place::Files(..))
            || matches!(&self.0, Place::Server(server) if server.kind == ServerKind::Trino)
    }

    pub fn has_password(&self) -> bool {
        matches!(&self.0, Place::Server(server) if server.password.is_some() || server.token.is_some())
    }

    pub fn file(&self) -> Option<&Path> {
        if let Place::File(path) | Place::Files(path, _) = &self.0 { Some(path) } else { None }
    }
}

/// `sqlite:///shop.db` is an absolute path to most tools and a relative one to SQLAlchemy.
fn sqlite_path(rest: &str) -> PathBuf {
    let relative = rest.strip_prefix('/').filter(|relative| !Path::new(rest).exists() && Path::new(relative).exists());
    relative.unwrap_or(rest).into()
}

impl fmt::Display for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.kind {
            ServerKind::Postgres => "postgres",
            ServerKind::MySql => "mysql",
            ServerKind::Trino => "trino",
        };
        let (user, host, port, database) =
            (&self.user, &self.host, self.port, self.database.as_deref().unwrap_or_default());
        let tls = self.shown_parameters.join("&");
        let tls = if tls.is_empty() { tls } else { format!("?{tls}") };
        match (self.uses_socket(), host.contains(':')) {
            (true, _) => write!(out, "{scheme}://{user}@:{port}/{database}?host={host}"),
            (_, true) => write!(out, "{scheme}://{user}@[{host}]:{port}/{database}{tls}"),
            _ => write!(out, "{scheme}://{user}@{host}:{port}/{database}{tls}"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) | Place::Files(path, _) => {
                std::path::absolute(path).as_deref().unwrap_or(path).display().fmt(out)
            }
            Place::Server(server) => server.fmt(out),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(url: &str) -> Server {
        match Location::parse(url).unwrap().0 {
            Place::Server(server) => *server,
            _ => panic!("{url} was read as a file"),
        }
    }

    #[test]
    fn passwords_may_hold_anything_and_are_never_shown() {
        for (written, meant) in
            [("p@ss/w?rd#1:x", "p@ss/w?rd#1:x"), ("a%40b%25", "a@b%"), ("100%", "100%"), ("密码", "密码")]
        {
            let parsed = server(&format!(
                "postgresql+psycopg://ann:{written}@db.example:6432/shop?sslmode=require&application_name=a@b"
            ));
            assert_eq!(parsed.password.as_deref(), Some(meant));
            assert_eq!(parsed.to_string(), "postgres://ann@db.example:6432/shop?sslmode=require");
            assert_eq!((parsed.tls.mode, parsed.application_name.as_str()), (TlsMode::Require, "a@b"));
        }
    }

    #[test]
    fn sockets_and_ipv6_are_hosts() {
        assert_eq!(server("postgres://ann@/shop?host=/run/postgresql").host, "/run/postgresql");
        assert_eq!(server("postgres://ann@%2Frun%2Fpg/shop").host, "/run/pg");
        assert_eq!(server("mysql://ann@[::1]/shop").to_string(), "mysql://ann@[::1]:3306/shop");
    }

    #[test]
    fn mistakes_are_named_without_quoting_the_url() {
        for (url, cause) in [
            ("postgres://ann:hunter2/shop", "port"),
            ("mysql://h/db?hunter2", "parameter"),
            ("oracle://a:hunter2@h", "oracle"),
        ] {
            let message = Location::parse(url).unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
        }
    }
}
