//! A dbt project's models, each with its compiled SQL and its own file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::script::Script;
use crate::exit::{Failure, Outcome};
use crate::input;
use crate::setup::Setup;

pub fn read_manifest(path: &Path) -> Outcome<Value> {
    let unfit = || {
        Failure::usage(format!("{} is not a dbt manifest; `dbt compile` writes target/manifest.json", path.display()))
    };
    if !path.exists() {
        return Err(Failure::usage(format!("there is no {}; run `dbt compile` first", path.display())));
    }
    let json =
        serde_json::from_str::<Value>(&input::read_up_to(path, input::MAX_MANIFEST_BYTES)?).map_err(|_| unfit())?;
    if json["nodes"].is_object() { Ok(json) } else { Err(unfit()) }
}

/// Each node after those that it depends on, and otherwise by its id.
fn in_dependency_order(nodes: &Value) -> Vec<&Value> {
    let by_id: BTreeMap<&str, &Value> =
        nodes.as_object().into_iter().flatten().map(|(id, node)| (id.as_str(), node)).collect();
    let mut ordered = Vec::new();
    let mut entered = HashSet::new();
    let mut pending: Vec<(&str, bool)> = by_id.keys().rev().map(|&id| (id, false)).collect();
    while let Some((id, has_its_parents)) = pending.pop() {
        let Some(&node) = by_id.get(id) else { continue };
        if has_its_parents {
            ordered.push(node);
        } else if entered.insert(id) {
            pending.push((id, true));
            let parents = node["depends_on"]["nodes"].as_array().into_iter().flatten().filter_map(Value::as_str);
            pending.extend(parents.rev().map(|parent| (parent, false)));
        }
    }
    ordered
}

/// The project's own models: all, or those whose files are chosen.
pub fn models(setup: &Setup, path: &Path, manifest: &Value, chosen: Option<&HashSet<PathBuf>>) -> Outcome<Vec<Script>> {
    let target = path.parent().unwrap_or(Path::new(""));
    let project = match target.parent() {
        Some(parent) => parent.to_owned(),
        None => PathBuf::from(".."),
    };
    let own_package = &manifest["metadata"]["project_name"];
    let mut unknown = chosen.cloned().unwrap_or_default();
    let mut scripts = Vec::new();
    for node in in_dependency_order(&manifest["nodes"]) {
        let is_own = own_package.is_null() || node["package_name"] == *own_package;
        let file = project.join(node["original_file_path"].as_str().unwrap_or_default());
        let is_chosen = chosen.is_none() || file.canonicalize().is_ok_and(|identity| unknown.remove(&identity));
        // A test or an analysis is checked only where its file is named.
        let is_wanted = node["resource_type"] == "model" || (chosen.is_some() && node["compiled_code"].is_string());
        if !is_chosen || !is_own || !is_wanted || node["language"] == "python" {
            continue;
        }
        let name = file.display().to_string();
        let template = node["raw_code"].as_str().unwrap_or_default();
        let text = if file.is_file() { input::script(&file)? } else { template.to_owned() };
        let has_changed = !template.is_empty() && !text.split_whitespace().eq(template.split_whitespace());
        match node["compiled_code"].as_str() {
            _ if has_changed => {
                return Err(Failure::usage(format!("{name} has changed since it was compiled; run `dbt compile`")));
            }
            None => {
                return Err(Failure::usage(format!("{name} is not compiled in {}; run `dbt compile`", path.display())));
            }
            Some(compiled) => scripts.push(Script::new(Some(name), false, text, Some(compiled.to_owned()))),
        }
    }
    let is_macro = |file: &Path| {
        let mut macros = manifest["macros"].as_object().into_iter().flat_map(|macros| macros.values());
        macros.any(|node| node["original_file_path"].as_str().is_some_and(|own| file.ends_with(own)))
    };
    if let Some(file) = unknown.iter().filter(|file| !is_macro(file)).min() {
        return Err(Failure::usage(format!("{} is not in {}; run `dbt compile`", file.display(), path.display())));
    }
    if scripts.is_empty() {
        setup.live.notice(&format!("{} has no model to check", path.display()));
    }
    Ok(scripts)
}
