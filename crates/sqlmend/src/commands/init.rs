//! `init`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use sqlmend_core::Engine;
use sqlmend_db::Location;
use sqlmend_metrics::{Draft, SemanticFile};

use crate::config::DEFAULT_FILE;
use crate::exit::{Exit, Failure, Outcome};
use crate::input;
use crate::options::Options;
use crate::output::{print, text::plain};
use crate::setup::{Models, Setup};

const SEMANTIC_FILE: &str = "semantic.yaml";
const MAX_MANIFEST_BYTES: u64 = 512 << 20;
const TEMPLATE: &str = include_str!("init.toml");

/// Makes one of the template's commented settings real.
fn set(template: &str, key: &str, value: &str) -> String {
    let start = format!("# {key} = ");
    let own = template.lines().find(|line| line.starts_with(&start)).unwrap_or(&start);
    template.replacen(own, &format!("{key} = {}", toml::Value::from(value)), 1)
}

fn write_new(path: &Path, text: &str, flag: &str) -> Outcome<()> {
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| match cause.kind() {
        ErrorKind::AlreadyExists => Failure::usage(format!(
            "{} exists already, and was left as it is; edit it, or give {flag} another name",
            path.display()
        )),
        _ => Failure::usage(format!("cannot write {}: {cause}", path.display())),
    })
}

fn write_config(options: &Options, path: &Path, semantic: Option<&Path>) -> Outcome<()> {
    let mut text = TEMPLATE.to_owned();
    let mut next = "Put your database in it, then run `sqlmend doctor`.";
    if let Some(db) = &options.db {
        // A location is shown without its password, which must stay out of a file that goes into git.
        let location = Location::parse(db).map_err(Failure::usage)?;
        text = set(&text.replace("# [sources.main", "[sources.main"), "url", &location.to_string());
        text = semantic.iter().fold(text, |text, file| set(&text, "semantic", &file.display().to_string()));
        next = "Next, run `sqlmend doctor`.";
        if location.has_password() {
            text = set(&text, "password_env", "SQLMEND_DB_PASSWORD");
            next = "The password was left out: put it in SQLMEND_DB_PASSWORD, then run `sqlmend doctor`.";
        }
    }
    for (key, value) in [("name", &options.model), ("base_url", &options.base_url)] {
        text = value.iter().fold(text, |text, value| set(&text, key, value));
    }
    write_new(path, &text, "--config")?;
    Ok(print(&plain(&format!("Wrote {}. {next}\n", path.display())))?)
}

/// Drafts again without each metric or dimension that the database cannot compute.
async fn checked_draft(engine: &Engine, manifest: Option<&serde_json::Value>) -> Outcome<Draft> {
    let mut rejected = BTreeMap::new();
    loop {
        let draft = engine
            .with_guard(|guard, _| sqlmend_metrics::draft(guard, manifest, &rejected))
            .await?
            .map_err(Failure::usage)?;
        if manifest.is_none() {
            return Ok(draft);
        }
        let file = SemanticFile::parse(SEMANTIC_FILE, &draft.text).map_err(Failure::usage)?;
        let Some(fault) = engine.fault_of_draft(&file).await? else { return Ok(draft) };
        match file.entry_at(fault.line) {
            Some(name) if !rejected.contains_key(name) => _ = rejected.insert(name.to_owned(), fault.cause),
            _ => return Err(Failure::usage(format!("the manifest does not fit this database: {}", fault.cause))),
        }
    }
}

async fn draft(setup: &Setup, manifest: Option<&Path>) -> Outcome<String> {
    let read = |path: &Path| {
        let manifest = serde_json::from_str::<serde_json::Value>(&input::read_up_to(path, MAX_MANIFEST_BYTES)?).ok();
        let unfit = || {
            Failure::usage(format!(
                "{} is not a dbt manifest; give target/manifest.json or target/semantic_manifest.json, which `dbt parse` writes",
                path.display()
            ))
        };
        manifest.filter(sqlmend_metrics::is_manifest).ok_or_else(unfit)
    };
    let manifest = manifest.map(read).transpose()?;
    if setup.options.demo && manifest.is_none() {
        return Ok(sqlmend_db::demo::SEMANTICS.into());
    }
    let mut target = setup.target()?;
    target.source.semantic = None;
    let engine = setup.builder(target, Models::None)?.open().await?;
    let draft = checked_draft(&engine, manifest.as_ref()).await?;
    if manifest.is_some() && draft.tables_matched == 0 {
        setup.live.notice("the manifest describes no table of this database; check that its models are built here");
    }
    if draft.metrics_imported > 0 {
        print(&format!("Metrics imported: {}.\n", draft.metrics_imported))?;
    }
    for item in &draft.left_out {
        print(&plain(&format!("Not carried over: {item}\n")))?;
    }
    Ok(draft.text)
}

pub async fn run(mut options: Options, manifest: Option<&Path>, json_schema: bool) -> Outcome {
    if json_schema {
        print(&format!("{:#}\n", sqlmend_metrics::SemanticFile::json_schema()))?;
        return Ok(Exit::Success);
    }
    let config = options.config.clone().unwrap_or(DEFAULT_FILE.into());
    let is_configured = config.exists();
    let named = options.semantic.take();
    let semantic = named.clone().unwrap_or_else(|| config.with_file_name(SEMANTIC_FILE));
    options.config = if is_configured { Some(config.clone()) } else { None };
    let setup = Setup::new(options)?;
    let is_insisted = named.is_some() || manifest.is_some();
    let has_database = setup.options.db.is_some() || setup.options.demo || !setup.config.sources.is_empty();
    let drafted = match is_insisted || (has_database && !semantic.exists()) {
        true => draft(&setup, manifest).await.and_then(|text| write_new(&semantic, &text, "--semantic")).map(|()| true),
        false => Ok(false),
    };
    let is_drafted = match drafted {
        Err(failure) if is_insisted || is_configured => return Err(failure),
        Err(failure) => {
            (
                setup.live.notice(&format!(
                    "no semantic file was drafted: {}. Run `sqlmend init` again once it connects",
                    failure.message
                )),
                false,
            )
                .1
        }
        Ok(is_drafted) => is_drafted,
    };
    if is_drafted {
        let next = if is_configured || setup.options.demo {
            "Name it with `semantic` in the source's settings, or with --semantic."
        } else {
            "Add your metrics to it."
        };
        print(&plain(&format!("Wrote {}. {next}\n", semantic.display())))?;
    }
    if !(is_configured && is_drafted) {
        let from_config = semantic
            .strip_prefix(config.parent().unwrap_or(Path::new("")))
            .map(Path::to_owned)
            .or_else(|_| std::path::absolute(&semantic))?;
        write_config(&setup.options, &config, if is_drafted { Some(&*from_config) } else { None })?;
    }
    Ok(Exit::Success)
}
