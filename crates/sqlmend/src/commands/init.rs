//! `init`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use sqlmend_core::Engine;
use sqlmend_db::Location;
use sqlmend_metrics::profile::Proposal;
use sqlmend_metrics::{Draft, SemanticFile};

use crate::config::DEFAULT_FILE;
use crate::exit::{Exit, Failure, Outcome};
use crate::input::{self, MAX_MANIFEST_BYTES};
use crate::options::Options;
use crate::output::{print, text::plain};
use crate::setup::{Models, Setup};

const SEMANTIC_FILE: &str = "semantic.yaml";
const PROFILE_TIME: Duration = Duration::from_secs(120);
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
async fn checked_draft(
    engine: &Engine,
    manifest: Option<&serde_json::Value>,
    proposals: &[Proposal],
) -> Outcome<Draft> {
    let mut rejected = BTreeMap::new();
    loop {
        let draft = engine
            .with_guard(|guard, _| sqlmend_metrics::draft(guard, manifest, &rejected, proposals))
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

/// Opens the database without its semantic file, and looks at its tables.
async fn profile(setup: &Setup) -> Outcome<(Engine, Vec<Proposal>)> {
    let mut target = setup.target()?;
    target.source.semantic = None;
    let engine = setup.builder(target, Models::None)?.open().await?;
    let (proposals, is_complete) = engine.proposals(PROFILE_TIME).await?;
    if !is_complete {
        setup.live.notice("there was no time to look at every table; narrow them with the policy's `tables`");
    }
    Ok((engine, proposals))
}

async fn show_changes(setup: &Setup, semantic: &Path) -> Outcome<()> {
    let existing = input::read_up_to(semantic, MAX_MANIFEST_BYTES)?;
    let name = semantic.display().to_string();
    SemanticFile::parse(&name, &existing).map_err(Failure::usage)?;
    let (engine, proposals) = profile(setup).await?;
    let changes = engine.with_guard(|guard, _| sqlmend_metrics::changes(guard, &existing, &proposals)).await?;
    let changes = changes.map_err(Failure::usage)?;
    for change in &changes {
        print(&plain(&format!("{change}\n")))?;
    }
    let verdict = if changes.is_empty() { "The database shows nothing new." } else { "Add what you want to keep." };
    Ok(print(&plain(&format!("{name} exists already, and was left as it is. {verdict}\n")))?)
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
    let (engine, proposals) = profile(setup).await?;
    let draft = checked_draft(&engine, manifest.as_ref(), &proposals).await?;
    let question_count = proposals.iter().filter(|proposal| !proposal.is_settled).count();
    if question_count > 0 && draft.metrics_imported == 0 {
        print(&format!("Questions that the data cannot settle, as comments in the file: {question_count}.\n"))?;
    }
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
    if has_database
        && manifest.is_none()
        && semantic.exists()
        && !setup.options.demo
        && (is_configured || named.is_some())
    {
        show_changes(&setup, &semantic).await?;
        return Ok(Exit::Success);
    }
    let drafted = match is_insisted || (has_database && !semantic.exists()) {
        true => draft(&setup, manifest).await.and_then(|text| write_new(&semantic, &text, "--semantic")).map(|()| true),
        false => Ok(false),
    };
    let is_drafted = match drafted {
        Err(failure) if is_insisted || is_configured => return Err(failure),
        Err(failure) => {
            let cause = failure.message;
            setup
                .live
                .notice(&format!("no semantic file was drafted: {cause}. Run `sqlmend init` again once it connects"));
            false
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
