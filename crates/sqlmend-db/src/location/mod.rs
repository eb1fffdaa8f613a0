//! Where a database is: a file, or a server given by URL.

mod environment;
mod server;
mod settings;
#[cfg(test)]
mod tests;
mod url;

use std::fmt;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;

pub(crate) use self::environment::password_from_file;
pub(crate) use self::server::{Address, Server, ServerKind, WantedServer};
use self::url::decoded;
use crate::import::{Importing, is_importable};

/// Shown without its password, by `Display` and `Debug` alike.
#[derive(Clone)]
pub struct Location(pub(crate) Place);

#[derive(Clone)]
pub(crate) enum Place {
    /// SQLite's or DuckDB's, with the configured zone.
    File(PathBuf, Option<TimeZone>),
    /// A file or a folder to import.
    Files(PathBuf, Importing),
    Server(Box<Server>),
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LocationError(String);

impl Location {
    /// Reads a URL, or else a file's path.
    pub fn parse(text: &str) -> Result<Self, LocationError> {
        let Some((scheme, rest)) = text.split_once("://") else {
            return Ok(Self(match text.strip_prefix("sqlite:").or(text.strip_prefix("duckdb:")) {
                None if is_importable(text.as_ref()) || Path::new(text).is_dir() => {
                    Place::Files(text.into(), Importing::default())
                }
                path => Place::File(path.unwrap_or(text).into(), None),
            }));
        };
        // SQLAlchemy adds its driver, as in `postgresql+psycopg`, and JDBC a prefix.
        let engine = scheme.trim_start_matches("jdbc:").split('+').next().unwrap_or_default().to_ascii_lowercase();
        let kind = match engine.as_str() {
            "sqlite" | "duckdb" | "file" => return Ok(Self(Place::File(file_path(&decoded(rest)), None))),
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
        Ok(Self(Place::Server(Box::new(url::parse(kind, rest, &|name| std::env::var(name).ok())?))))
    }

    pub fn with_password(mut self, password: String) -> Self {
        if let Place::Server(server) = &mut self.0 {
            server.password = Some(password);
        }
        self
    }

    pub fn with_timezone(mut self, timezone: TimeZone) -> Self {
        match &mut self.0 {
            Place::Server(server) => server.timezone = Some(timezone),
            Place::Files(_, importing) => importing.timezone = Some(timezone),
            Place::File(_, own) => *own = Some(timezone),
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

    pub fn is_duckdb(&self) -> bool {
        matches!(&self.0, Place::File(path, _) if crate::duckdb::is_its_file(path))
    }

    pub fn is_on_this_machine(&self) -> bool {
        let Place::Server(server) = &self.0 else { return true };
        server.addresses().all(|address| match address.ip.or_else(|| address.host.parse().ok()) {
            Some(ip) => ip.is_loopback(),
            None => address.is_socket() || address.host == "localhost",
        })
    }

    pub fn has_password(&self) -> bool {
        matches!(&self.0, Place::Server(server) if server.password.is_some() || server.token.is_some())
    }

    /// Names the database itself, whichever account connects to it. It holds no secret.
    pub fn identity(&self) -> String {
        match &self.0 {
            Place::Server(server) => {
                // Under row security, each role that a URL switches to sees another database.
                let options = server.session_options();
                match options
                    .split_whitespace()
                    .find_map(|option| option.trim_start_matches(['-', 'c']).strip_prefix("role="))
                {
                    Some(role) => format!("{}?role={role}", server.identity()),
                    None => server.identity(),
                }
            }
            Place::File(path, _) | Place::Files(path, _) => {
                // The file's own name is kept, because a link to the latest export points elsewhere each night.
                let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
                let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
                let resolved = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
                resolved.unwrap_or(path).display().to_string()
            }
        }
    }

    /// What decides which rows a connection sees: its account, and its settings from the URL or the environment.
    pub fn viewpoint(&self) -> String {
        match &self.0 {
            Place::Server(server) => format!("{} {} {:?}", server.user, server.session_options(), server.catalogs),
            Place::File(..) | Place::Files(..) => String::new(),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        if let Place::File(path, _) | Place::Files(path, _) = &self.0 { Some(path) } else { None }
    }
}

/// `sqlite:///shop.db` is an absolute path to most tools and a relative one to SQLAlchemy.
fn file_path(rest: &str) -> PathBuf {
    let relative = rest.strip_prefix('/').filter(|relative| !Path::new(rest).exists() && Path::new(relative).exists());
    relative.unwrap_or(rest).into()
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path, _) | Place::Files(path, _) => {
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
