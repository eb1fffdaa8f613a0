//! Reads the text that a command is given.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::exit::{Failure, Outcome};

pub const MAX_BYTES: u64 = 16 << 20;
pub const MAX_MANIFEST_BYTES: u64 = 512 << 20;

/// A file, or standard input for `-`, without its byte order mark.
pub fn open(path: &Path) -> Outcome<impl Read + Send + use<>> {
    let unreadable = |cause| Failure::usage(format!("cannot read {}: {cause}", path.display()));
    let bytes: Box<dyn Read + Send> = match path {
        _ if path == Path::new("-") => Box::new(io::stdin()),
        _ if path.is_dir() => return Err(unreadable(io::ErrorKind::IsADirectory.into())),
        _ => Box::new(File::open(path).map_err(unreadable)?),
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

pub fn read_file(path: &Path) -> Outcome<String> {
    read_up_to(path, MAX_BYTES)
}

pub fn read_up_to(path: &Path, most_bytes: u64) -> Outcome<String> {
    let name = if path == Path::new("-") { "standard input".into() } else { path.display().to_string() };
    let mut text = String::new();
    match open(path)?.take(most_bytes + 1).read_to_string(&mut text) {
        Ok(length) if length as u64 > most_bytes => {
            Err(Failure::usage(format!("{name} is larger than {} MB; split it", most_bytes >> 20)))
        }
        Ok(_) => Ok(text),
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Err(Failure::usage(format!("{name} is not UTF-8 text; save it as UTF-8")))
        }
        Err(cause) => Err(Failure::usage(format!("cannot read {name}: {cause}"))),
    }
}

pub fn read_yaml<T: serde::de::DeserializeOwned>(path: &Path) -> Outcome<T> {
    serde_saphyr::from_str(&read_file(path)?)
        .map_err(|cause| Failure::usage(format!("{}: {}", path.display(), cause.without_snippet())))
}

/// Whether an argument names a file of SQL, and is not SQL itself.
pub fn names_script(argument: &str) -> bool {
    argument.to_lowercase().ends_with(".sql")
        && (Path::new(argument).exists() || !argument.contains(char::is_whitespace))
}

pub fn sql(argument: &str) -> Outcome<String> {
    if argument != "-" && !names_script(argument) {
        return Ok(argument.to_owned());
    }
    script(Path::new(argument))
}

pub fn script(path: &Path) -> Outcome<String> {
    let text = read_file(path)?;
    // Where lines end in a bare carriage return, a comment would swallow all that follows it.
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}
