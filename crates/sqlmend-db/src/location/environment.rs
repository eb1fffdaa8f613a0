//! What the engines' own clients read beside the URL: variables, and files in the home folder.

use std::path::{Path, PathBuf};

use super::settings::{Setting, Settings};
use super::{Address, LocationError, Server, ServerKind};
use crate::tls::{Authority, TlsMode};

pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

const POSTGRES_VARIABLES: [(&str, Setting); 18] = [
    ("PGHOST", Setting::Host),
    ("PGHOSTADDR", Setting::HostAddress),
    ("PGPORT", Setting::Port),
    ("PGDATABASE", Setting::Database),
    ("PGUSER", Setting::User),
    ("PGPASSWORD", Setting::Password),
    ("PGPASSFILE", Setting::PasswordFile),
    ("PGOPTIONS", Setting::Options),
    ("PGAPPNAME", Setting::ApplicationName),
    ("PGSSLMODE", Setting::TlsMode),
    ("PGSSLROOTCERT", Setting::TlsAuthority),
    ("PGSSLCERT", Setting::TlsCertificate),
    ("PGSSLKEY", Setting::TlsKey),
    ("PGSSLNEGOTIATION", Setting::TlsNegotiation),
    ("PGGSSENCMODE", Setting::GssEncryption),
    ("PGCHANNELBINDING", Setting::ChannelBinding),
    ("PGTARGETSESSIONATTRS", Setting::WantedServer),
    ("PGCONNECT_TIMEOUT", Setting::ConnectTimeout),
];
const MYSQL_VARIABLES: [(&str, Setting); 5] = [
    ("MYSQL_HOST", Setting::Host),
    ("MYSQL_UNIX_PORT", Setting::Host),
    ("MYSQL_TCP_PORT", Setting::Port),
    ("MYSQL_USER", Setting::User),
    ("MYSQL_PWD", Setting::Password),
];
const TRINO_VARIABLES: [(&str, Setting); 3] =
    [("TRINO_USER", Setting::User), ("TRINO_PASSWORD", Setting::Password), ("TRINO_TOKEN", Setting::Token)];

fn in_home(variables: Variables, name: &str) -> Option<PathBuf> {
    let path = Path::new(&variables("HOME")?).join(name);
    path.exists().then_some(path)
}

/// The `name=value` lines under `[service]`, if the file has that heading.
fn service_lines(file: &Path, service: &str) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(file).ok()?;
    let heading = format!("[{service}]");
    let mut lines = text.lines().map(str::trim);
    lines.find(|line| *line == heading)?;
    let section = lines.take_while(|line| !line.starts_with('['));
    Some(section.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect())
}

fn fill_from_service(settings: &mut Settings, service: &str, variables: Variables) -> Result<(), LocationError> {
    let own_file = variables("PGSERVICEFILE").map(PathBuf::from).or_else(|| in_home(variables, ".pg_service.conf"));
    let shared_file = variables("PGSYSCONFDIR").map(|folder| Path::new(&folder).join("pg_service.conf"));
    let Some(lines) = own_file.iter().chain(&shared_file).find_map(|file| service_lines(file, service)) else {
        return Err(LocationError(format!("the service {service} is not in ~/.pg_service.conf or PGSERVICEFILE")));
    };
    for line in lines {
        let (name, value) = line.split_once('=').unwrap_or((&line, ""));
        let setting = Setting::named(name.trim()).ok_or_else(|| Setting::unknown(name.trim(), value))?;
        settings.set_if_missing(setting, value.trim().to_owned());
    }
    Ok(())
}

/// The URL outranks a service's settings, and those outrank the variables.
pub(super) fn fill_gaps(settings: &mut Settings, kind: ServerKind, variables: Variables) -> Result<(), LocationError> {
    let service = settings.get(Setting::Service).map(str::to_owned).or_else(|| variables("PGSERVICE"));
    if let Some(service) = service.filter(|name| kind == ServerKind::Postgres && !name.is_empty()) {
        fill_from_service(settings, &service, variables)?;
    }
    if kind == ServerKind::Postgres {
        refuse_unmet_demands(variables)?;
    }
    let own_variables: &[(&str, Setting)] = match kind {
        ServerKind::Postgres => &POSTGRES_VARIABLES,
        ServerKind::MySql => &MYSQL_VARIABLES,
        ServerKind::Trino => &TRINO_VARIABLES,
    };
    for &(name, setting) in own_variables.iter().chain(&[("USER", Setting::User), ("USERNAME", Setting::User)]) {
        if let Some(value) = variables(name) {
            settings.set_if_missing(setting, value);
        }
    }
    if kind == ServerKind::Postgres && variables("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
        settings.set_if_missing(Setting::TlsMode, "require".into());
    }
    Ok(())
}

/// `psql` would check these. To pass over one would connect where it refuses.
fn refuse_unmet_demands(variables: Variables) -> Result<(), LocationError> {
    let mut demands = vec!["PGSSLCRL", "PGSSLCRLDIR", "PGREQUIREPEER", "PGREQUIREAUTH"];
    // No connection uses less than TLS 1.2.
    if variables("PGSSLMINPROTOCOLVERSION").is_some_and(|version| version.ends_with("1.3")) {
        demands.push("PGSSLMINPROTOCOLVERSION");
    }
    if let Some(name) = demands.into_iter().find(|name| variables(name).is_some_and(|value| !value.is_empty())) {
        return Err(LocationError(format!(
            "{name} asks for a check that sqlmend cannot make; unset it to connect without that check"
        )));
    }
    if in_home(variables, ".postgresql/root.crl").is_some() {
        let cause = "~/.postgresql/root.crl lists revoked certificates, which sqlmend cannot check; move it to connect without that check";
        return Err(LocationError(cause.into()));
    }
    Ok(())
}

/// `psql` sends these as settings of the session, unless `options` has its own.
pub(super) fn add_session_variables(server: &mut Server, variables: Variables) {
    for (variable, setting) in [("PGDATESTYLE", "DateStyle"), ("PGTZ", "TimeZone")] {
        if let Some(value) = variables(variable).filter(|value| !value.is_empty()) {
            let escaped = value.replace('\\', "\\\\").replace(' ', "\\ ");
            server.options = Some(format!("-c {setting}={escaped} {}", server.options.as_deref().unwrap_or_default()));
        }
    }
}

pub(super) fn add_home_files(server: &mut Server, variables: Variables) {
    if server.password_file.is_none() {
        server.password_file = in_home(variables, ".pgpass");
    }
    let tls = &mut server.tls;
    if tls.authority == Authority::Unnamed && tls.mode >= TlsMode::Require {
        tls.authority = in_home(variables, ".postgresql/root.crt").map_or(Authority::Unnamed, Authority::File);
    }
    if tls.certificate.is_none() {
        tls.certificate = in_home(variables, ".postgresql/postgresql.crt");
    }
    if tls.key.is_none() {
        tls.key = in_home(variables, ".postgresql/postgresql.key");
    }
}

/// The parts of a line between its colons. A backslash makes the next character plain.
fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => field.push(characters.next().unwrap_or('\\')),
            ':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

/// The password in `.pgpass`. It is read for each connection, because such files are rewritten as passwords expire.
pub(crate) fn password_from_file(server: &Server, address: &Address) -> Option<String> {
    let path = server.password_file.as_ref()?;
    // As in `psql`, a file that others can read is not used.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&path.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let text = std::fs::read_to_string(path).ok()?;
    let matches = |field: &String, wanted: &str| field == "*" || field == wanted;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let fields = fields(line);
        let [host, port, database, user, password, ..] = &fields[..] else { continue };
        if (matches(host, &address.host) || (address.is_socket() && host == "localhost"))
            && matches(port, &address.port.to_string())
            && matches(database, server.database.as_ref().unwrap_or(&server.user))
            && matches(user, &server.user)
        {
            return Some(password.clone());
        }
    }
    None
}
