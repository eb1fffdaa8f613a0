//! The settings of a connection, under the names that `psql`, `mysql` and common drivers give them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::{Address, LocationError, Server, ServerKind, WantedServer};
use crate::tls::{Authority, Tls, TlsMode};

const USUAL_CONNECT_TIME: Duration = Duration::from_secs(10);
/// What a `connect_timeout` of 0 stands for.
const ENDLESS: Duration = Duration::from_secs(365 * 86_400);
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Setting {
    Host,
    HostAddress,
    Port,
    User,
    Password,
    PasswordFile,
    Token,
    Database,
    Catalogs,
    Service,
    TlsMode,
    TlsSwitch,
    TlsAcceptance,
    TlsAuthority,
    TlsCertificate,
    TlsKey,
    TlsNegotiation,
    GssEncryption,
    ChannelBinding,
    WantedServer,
    ConnectTimeout,
    ApplicationName,
    Options,
    SearchPath,
    /// It tunes another client's pool or driver, and changes neither what is read nor how safely.
    Irrelevant,
}

const NAMES: [(Setting, &str); 25] = [
    (Setting::Host, "host socket unix_socket"),
    (Setting::HostAddress, "hostaddr"),
    (Setting::Port, "port"),
    (Setting::User, "user"),
    (Setting::Password, "password"),
    (Setting::PasswordFile, "passfile"),
    (Setting::Token, "token access_token"),
    (Setting::Database, "dbname"),
    (Setting::Catalogs, "catalogs"),
    (Setting::Service, "service"),
    (Setting::TlsMode, "sslmode"),
    (Setting::TlsSwitch, "ssl tls useSSL"),
    (Setting::TlsAcceptance, "sslaccept"),
    (Setting::TlsAuthority, "sslrootcert ssl-ca"),
    (Setting::TlsCertificate, "sslcert"),
    (Setting::TlsKey, "sslkey"),
    (Setting::TlsNegotiation, "sslnegotiation"),
    (Setting::GssEncryption, "gssencmode"),
    (Setting::ChannelBinding, "channel_binding"),
    (Setting::WantedServer, "target_session_attrs"),
    (Setting::ConnectTimeout, "connect_timeout"),
    (Setting::ApplicationName, "application_name"),
    (Setting::Options, "options"),
    (Setting::SearchPath, "schema currentSchema search_path"),
    // Connections always speak UTF-8, because the guard's reading of a query depends on it.
    (
        Setting::Irrelevant,
        "charset client_encoding characterEncoding useUnicode pgbouncer connection_limit pool_timeout pool_mode supa \
         statement_cache_size prepareThreshold keepalives keepalives_idle keepalives_interval keepalives_count \
         tcp_user_timeout fallback_application_name load_balance_hosts sslcompression sslsni reconnect parseTime \
         allowPublicKeyRetrieval",
    ),
];

fn simplified(name: &str) -> String {
    name.replace(['-', '_'], "").to_ascii_lowercase()
}

impl Setting {
    pub fn named(name: &str) -> Option<Self> {
        let wanted = simplified(name);
        let found = NAMES.iter().find(|(_, names)| names.split_whitespace().any(|name| simplified(name) == wanted));
        found.map(|(setting, _)| *setting)
    }

    fn name(self) -> &'static str {
        let names = NAMES.iter().find(|(setting, _)| *setting == self).map_or("", |(_, names)| names);
        names.split(' ').next().unwrap_or_default()
    }

    /// Only what looks like a setting's name is quoted: in a mistyped URL, anything else may be the password.
    pub fn unknown(name: &str, value: &str) -> LocationError {
        let is_name = !value.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_' || c == '-');
        let which = if is_name { format!("the parameter {name}") } else { "a parameter".to_owned() };
        let known: Vec<&str> = NAMES.iter().map(|(setting, _)| setting.name()).collect();
        LocationError(format!("the database URL has {which}, which is not one of: {}", known.join(", ")))
    }

    /// The others are secret, or are shown before the `?`.
    pub fn is_shown_as_parameter(self) -> bool {
        ![Self::Host, Self::Port, Self::User, Self::Database, Self::Password, Self::Token].contains(&self)
    }

    /// Values are never quoted, for the same reason.
    fn must_be(self, expected: &str) -> LocationError {
        LocationError(format!("the database connection's {} must be {expected}", self.name()))
    }
}

#[derive(Default)]
pub(super) struct Settings(HashMap<Setting, String>);

impl Settings {
    /// An empty value is no value, except that a list of catalogs may be empty.
    pub fn set(&mut self, setting: Setting, value: String) {
        if !value.is_empty() || setting == Setting::Catalogs {
            self.0.insert(setting, value);
        }
    }

    pub fn set_if_missing(&mut self, setting: Setting, value: String) {
        if !self.0.contains_key(&setting) {
            self.set(setting, value);
        }
    }

    pub fn get(&self, setting: Setting) -> Option<&str> {
        self.0.get(&setting).map(String::as_str)
    }

    fn text(&self, setting: Setting) -> Option<String> {
        self.0.get(&setting).cloned()
    }

    fn list(&self, setting: Setting) -> Vec<&str> {
        self.get(setting).unwrap_or_default().split(',').collect()
    }

    fn choice<T: Copy>(&self, setting: Setting, choices: &[(&str, T)]) -> Result<Option<T>, LocationError> {
        let Some(value) = self.get(setting) else { return Ok(None) };
        match choices.iter().find(|(name, _)| simplified(name) == simplified(value)) {
            Some((_, chosen)) => Ok(Some(*chosen)),
            None => {
                let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
                Err(setting.must_be(&format!("one of: {}", names.join(", "))))
            }
        }
    }

    fn addresses(&self, kind: ServerKind) -> Result<Vec<Address>, LocationError> {
        let hosts = self.list(Setting::Host);
        let ips = self.list(Setting::HostAddress);
        let ports = self.list(Setting::Port);
        let count = hosts.len().max(ips.len());
        if count > 1 && kind != ServerKind::Postgres {
            return Err(Setting::Host.must_be("a single one for this engine"));
        }
        if ports.len() != 1 && ports.len() != count {
            return Err(Setting::Port.must_be("one number, or one for each host"));
        }
        let mut addresses = Vec::new();
        for index in 0..count {
            let port = match *ports.get(index).unwrap_or(&ports[0]) {
                "" => kind.usual_port(),
                given => given.parse().map_err(|_| Setting::Port.must_be("a number up to 65535"))?,
            };
            let ip = match ips.get(index).copied().unwrap_or_default() {
                "" => None,
                given => Some(given.parse().map_err(|_| Setting::HostAddress.must_be("an IP address"))?),
            };
            let host = match (hosts.get(index).copied().unwrap_or_default(), ip) {
                ("", Some(ip)) => format!("{ip}"),
                ("", None) => usual_host(kind, port),
                (given, _) => given.to_owned(),
            };
            addresses.push(Address { host, port, ip });
        }
        Ok(addresses)
    }

    fn tls_mode(&self) -> Result<Option<TlsMode>, LocationError> {
        let modes = [
            ("disable", TlsMode::Disable),
            ("allow", TlsMode::Prefer),
            ("prefer", TlsMode::Prefer),
            ("require", TlsMode::Require),
            ("verify-ca", TlsMode::VerifyAuthority),
            ("verify-full", TlsMode::VerifyFull),
            ("disabled", TlsMode::Disable),
            ("preferred", TlsMode::Prefer),
            ("required", TlsMode::Require),
            ("verify_identity", TlsMode::VerifyFull),
        ];
        let switches = [
            ("true", TlsMode::Require),
            ("false", TlsMode::Disable),
            (r#"{"rejectUnauthorized":true}"#, TlsMode::VerifyFull),
        ];
        let acceptances = [("strict", TlsMode::VerifyFull), ("accept_invalid_certs", TlsMode::Require)];
        let mode = self.choice(Setting::TlsMode, &modes)?;
        let switch = self.choice(Setting::TlsSwitch, &switches)?;
        let acceptance = self.choice(Setting::TlsAcceptance, &acceptances)?;
        // Where they disagree, the strictest holds.
        Ok(mode.max(switch).max(acceptance))
    }

    fn tls(&self, kind: ServerKind) -> Result<Tls, LocationError> {
        let authority = match self.get(Setting::TlsAuthority) {
            None => Authority::Unnamed,
            Some("system") => Authority::System,
            Some(path) => Authority::File(path.into()),
        };
        let mode = match (self.tls_mode()?, &authority) {
            (None | Some(TlsMode::VerifyFull), Authority::System) => TlsMode::VerifyFull,
            // Anyone can get a certificate from a public authority, so only the name on it proves anything.
            (Some(_), Authority::System) => return Err(Setting::TlsMode.must_be("verify-full with sslrootcert=system")),
            (Some(given), _) => given,
            (None, Authority::File(_)) if kind != ServerKind::Trino => TlsMode::VerifyAuthority,
            (None, _) => TlsMode::Prefer,
        };
        let certificate = self.get(Setting::TlsCertificate).map(PathBuf::from);
        let key = self.get(Setting::TlsKey).map(PathBuf::from);
        Ok(Tls { mode, authority, certificate, key })
    }

    fn connect_timeout(&self) -> Result<Duration, LocationError> {
        let Some(given) = self.get(Setting::ConnectTimeout) else { return Ok(USUAL_CONNECT_TIME) };
        let seconds: i32 = given.trim().parse().map_err(|_| Setting::ConnectTimeout.must_be("whole seconds"))?;
        Ok(if seconds <= 0 { ENDLESS } else { Duration::from_secs(seconds.unsigned_abs().into()) })
    }

    pub fn into_server(self, kind: ServerKind) -> Result<Server, LocationError> {
        let wanted_servers = [
            ("any", WantedServer::Any),
            ("read-write", WantedServer::ReadWrite),
            ("read-only", WantedServer::ReadOnly),
            ("primary", WantedServer::Primary),
            ("standby", WantedServer::Standby),
            ("prefer-standby", WantedServer::PreferStandby),
        ];
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let negotiations = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        // GSSAPI encryption is not built in, so a connection that requires it must not go ahead.
        self.choice(Setting::GssEncryption, &[("disable", ()), ("prefer", ())])?;
        let mut other_addresses = self.addresses(kind)?;
        let address = other_addresses.remove(0);
        let mut database = self.text(Setting::Database);
        if kind == ServerKind::Trino {
            database = database.map(|path| path.to_lowercase());
        }
        let catalogs = self
            .get(Setting::Catalogs)
            .map(|names| names.split(',').filter(|name| !name.is_empty()).map(str::to_lowercase).collect());
        Ok(Server {
            kind,
            address,
            other_addresses,
            wanted: self.choice(Setting::WantedServer, &wanted_servers)?.unwrap_or(WantedServer::Any),
            user: self.text(Setting::User).unwrap_or_default(),
            password: self.text(Setting::Password),
            password_file: self.get(Setting::PasswordFile).map(PathBuf::from),
            token: self.text(Setting::Token),
            catalogs,
            database,
            tls: self.tls(kind)?,
            channel_binding: self.choice(Setting::ChannelBinding, &bindings)?.unwrap_or(ChannelBinding::Prefer),
            tls_negotiation: self.choice(Setting::TlsNegotiation, &negotiations)?.unwrap_or(SslNegotiation::Postgres),
            connect_timeout: self.connect_timeout()?,
            application_name: self.text(Setting::ApplicationName).unwrap_or_else(|| "sqlmend".into()),
            options: self.text(Setting::Options),
            // It is the default, and PgBouncer refuses to be told a search path.
            search_path: self.text(Setting::SearchPath).filter(|path| path != "public"),
            timezone: None,
            shown_parameters: Vec::new(),
        })
    }
}

/// Without a host, `psql` uses the local socket.
fn usual_host(kind: ServerKind, port: u16) -> String {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    match SOCKET_FOLDERS.into_iter().find(has_socket) {
        Some(folder) if kind == ServerKind::Postgres => folder.to_owned(),
        _ => "localhost".to_owned(),
    }
}
