//! `init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use sqlmend_db::Location;

use crate::arguments::Options;
use crate::config::DEFAULT_FILE;
use crate::exit::{Exit, Failure, Outcome};
use crate::output::{print, text::plain};

const TEMPLATE: &str = include_str!("init.toml");

/// Makes one of the template's commented settings real.
fn set(template: &str, key: &str, value: &str) -> String {
    let start = format!("# {key} = ");
    let own = template.lines().find(|line| line.starts_with(&start)).unwrap_or(&start);
    template.replacen(own, &format!("{key} = {}", toml::Value::from(value)), 1)
}

pub fn run(options: &Options) -> Outcome {
    let (path, mut text) = (options.config.as_deref().unwrap_or(Path::new(DEFAULT_FILE)), TEMPLATE.to_owned());
    let mut next = "Put your database in it, then run `sqlmend doctor`.";
    if let Some(db) = &options.db {
        // A location is shown without its password, which must stay out of a file that goes into git.
        let location = Location::parse(db).map_err(Failure::usage)?;
        text = set(&text.replace("# [sources.main", "[sources.main"), "url", &location.to_string());
        next = "Next, run `sqlmend doctor`.";
        if location.has_password() {
            text = set(&text, "password_env", "SQLMEND_DB_PASSWORD");
            next = "The password was left out: put it in SQLMEND_DB_PASSWORD, then run `sqlmend doctor`.";
        }
    }
    for (key, value) in [("name", &options.model), ("base_url", &options.base_url)] {
        text = value.iter().fold(text, |text, value| set(&text, key, value));
    }
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        match cause.kind() {
            ErrorKind::AlreadyExists => Failure::usage(format!(
                "{} exists already, and was left as it is; edit it, or give --config another name",
                path.display()
            )),
            _ => Failure::usage(format!("cannot write {}: {cause}", path.display())),
        }
    })?;
    print(&plain(&format!("Wrote {}. {next}\n", path.display())))?;
    Ok(Exit::Success)
}
