//! Takes a server's URL apart.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::environment::{self, Variables};
use super::settings::{Setting, Settings};
use super::{LocationError, Server, ServerKind};

const RESERVED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'/').add(b':').add(b'?').add(b'@').add(b',').add(b'#');

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Letters of other scripts are left readable.
pub(super) fn encoded(text: &str) -> String {
    let mut written = String::new();
    for character in text.chars() {
        if character.is_ascii() {
            written.extend(utf8_percent_encode(&character.to_string(), RESERVED));
        } else {
            written.push(character);
        }
    }
    written
}

/// Splits off `user:password`. People paste passwords unescaped, so it ends at the last `@` before the parameters.
fn split_credentials(rest: &str) -> (&str, &str) {
    let opens_parameters =
        |at: usize| rest[at + 1..].split_once('=').is_some_and(|(name, _)| Setting::named(name).is_some());
    let parameters = rest.match_indices('?').map(|(at, _)| at).find(|&at| opens_parameters(at)).unwrap_or(rest.len());
    rest[..parameters].rfind('@').map_or(("", rest), |at| (&rest[..at], &rest[at + 1..]))
}

fn set_addresses(settings: &mut Settings, addresses: &str) {
    let mut hosts = Vec::new();
    let mut ports = Vec::new();
    for address in addresses.split(',') {
        let (host, port) = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((address, ""));
        hosts.push(decoded(host.trim_matches(['[', ']'])));
        ports.push(port);
    }
    settings.set(Setting::Host, hosts.join(","));
    settings.set(Setting::Port, ports.join(","));
}

/// `rest` is what follows `://`.
pub(super) fn parse(kind: ServerKind, rest: &str, variables: Variables) -> Result<Server, LocationError> {
    let (credentials, rest) = split_credentials(rest);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, parameters) = rest.split_once('?').unwrap_or((rest, ""));
    let (addresses, database) = rest.split_once('/').unwrap_or((rest, ""));

    let mut settings = Settings::default();
    settings.set(Setting::User, decoded(user));
    settings.set(Setting::Password, decoded(password));
    settings.set(Setting::Database, decoded(database));
    set_addresses(&mut settings, addresses);
    let mut shown_parameters = Vec::new();
    for pair in parameters.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let setting = Setting::named(name).ok_or_else(|| Setting::unknown(name, value))?;
        settings.set(setting, decoded(value));
        if setting.is_shown_as_parameter() {
            shown_parameters.push(pair.to_owned());
        }
    }
    environment::fill_gaps(&mut settings, kind, variables)?;
    let mut server = settings.into_server(kind)?;
    server.shown_parameters = shown_parameters;
    if kind == ServerKind::Postgres {
        environment::add_home_files(&mut server, variables);
        crate::location::environment::add_session_variables(&mut server, variables);
    }
    Ok(server)
}
