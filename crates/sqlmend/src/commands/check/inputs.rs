//! What `check`'s arguments stand for: queries, files, folders, globs and dbt manifests.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use super::dbt;
use super::script::{Script, is_template};
use crate::exit::{Failure, Outcome};
use crate::input;
use crate::setup::Setup;

/// They hold what tools have built or fetched.
const SKIPPED_FOLDERS: [&str; 3] = ["target", "dbt_packages", "node_modules"];

fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("sql"))
}

fn scripts_in(folder: &Path) -> Outcome<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || SKIPPED_FOLDERS.contains(&&*name))
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let path = entry.map_err(Failure::usage)?.into_path();
        if is_script(&path) && path.is_file() {
            found.push(path);
        }
    }
    Ok(found)
}

fn is_glob(argument: &str) -> bool {
    let looks_like_path =
        input::names_script(argument) || (argument.contains('/') && !argument.contains(char::is_whitespace));
    argument.contains(['*', '?', '[']) && looks_like_path && !Path::new(argument).exists()
}

fn matches_of(pattern: &str) -> Outcome<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in glob::glob(pattern).map_err(|cause| Failure::usage(format!("{pattern} is no pattern: {cause}")))? {
        let path = path.map_err(Failure::usage)?;
        if path.is_dir() {
            found.extend(scripts_in(&path)?);
        } else if is_script(&path) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The dbt project that a file or folder is in, if it is in one.
fn project_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join("dbt_project.yml").is_file())
}

/// Every script, and the manifest if they are a dbt project's.
pub fn read(setup: &Setup, arguments: &[String]) -> Outcome<(Vec<Script>, Option<Arc<Value>>)> {
    let mut scripts = Vec::new();
    let mut manifests = Vec::new();
    // Of a project that is not named whole, only these files are checked.
    let mut chosen_models: Option<HashSet<PathBuf>> = Some(HashSet::new());
    let mut seen = HashSet::new();
    for argument in arguments {
        let path = Path::new(argument);
        let is_json = argument.ends_with(".json") && (path.exists() || !argument.contains(char::is_whitespace));
        if is_json {
            manifests.push(path.to_owned());
            chosen_models = None;
            continue;
        }
        let is_named = !path.is_dir() && !is_glob(argument);
        let paths = match (is_named, path.is_dir()) {
            (true, _) if !input::names_script(argument) => {
                scripts.push(Script::new(None, true, input::sql(argument)?, None));
                continue;
            }
            (true, _) => vec![path.to_owned()],
            (false, true) => scripts_in(path)?,
            (false, false) => matches_of(argument)?,
        };
        if paths.is_empty() {
            return Err(Failure::usage(format!("there is no .sql file in {argument}")));
        }
        for path in paths {
            let path = path.strip_prefix(".").map_or(path.clone(), Path::to_owned);
            let text = input::script(&path)?;
            let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
            if !seen.insert(identity.clone()) {
                continue;
            }
            let project = if is_template(&text) { project_around(&path) } else { None };
            match project {
                Some(project) => {
                    manifests.push(project.join("target").join("manifest.json"));
                    chosen_models.iter_mut().for_each(|chosen| _ = chosen.insert(identity.clone()));
                }
                None => scripts.push(Script::new(Some(path.display().to_string()), is_named, text, None)),
            }
        }
    }
    manifests.dedup_by_key(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
    let manifest = match &manifests[..] {
        [] => return Ok((scripts, None)),
        [only] => only,
        _ => return Err(Failure::usage("these are several dbt projects; check one at a time")),
    };
    let json = dbt::read_manifest(manifest)?;
    scripts.extend(dbt::models(setup, manifest, &json, chosen_models.as_ref())?);
    Ok((scripts, Some(Arc::new(json))))
}
