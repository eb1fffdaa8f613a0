//! The files that make up one Parquet table: a file, or a folder of parts, perhaps under `key=value` folders.

use std::path::{Path, PathBuf};

use super::formats::Format;
use super::{Fallible, Fault};

const MAX_PARTS: usize = 100_000;
const MAX_DEPTH: usize = 8;
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

pub(super) struct Part {
    pub path: PathBuf,
    /// What its folders say of all its rows.
    pub partitions: Vec<(String, Option<String>)>,
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Without markers such as `_SUCCESS`, and checksums.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<PathBuf> = all.filter(|path| !name_of(path).starts_with(['.', '_'])).collect();
    entries.sort();
    entries
}

fn is_parquet(path: &Path) -> bool {
    Format::of(path) == Some(Format::Parquet)
}

/// A folder of files with names of their own is a table for each.
pub(super) fn is_one_table(path: &Path) -> bool {
    let is_part = |entry: &PathBuf| {
        let name = name_of(entry);
        let rest = ["part", "data"].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(&name);
        let is_numbered = rest.trim_start_matches(['-', '_', '.']).starts_with(|first: char| first.is_ascii_digit());
        let is_dated = rest.len() == name.len() && (name.starts_with("19") || name.starts_with("20"));
        if entry.is_dir() { name.contains('=') } else { is_parquet(entry) && is_numbered && !is_dated }
    };
    let has_only_parts = || {
        let entries = entries(path);
        !entries.is_empty() && entries.iter().all(is_part)
    };
    is_parquet(path) || (path.is_dir() && has_only_parts())
}

fn collect(
    path: &Path,
    partitions: Vec<(String, Option<String>)>,
    depth: usize,
    parts: &mut Vec<Part>,
) -> Fallible<()> {
    if parts.len() > MAX_PARTS || depth > MAX_DEPTH {
        return Err(Fault::Refused(format!(
            "it has more than {MAX_PARTS} parts or {MAX_DEPTH} levels of folders; give a part of it"
        )));
    }
    if !path.is_dir() {
        parts.push(Part { path: path.to_owned(), partitions });
        return Ok(());
    }
    if path.join("_delta_log").exists() {
        return Err(Fault::Refused(
            "it is a Delta table, whose folder also holds rows that were replaced; export it as plain Parquet".into(),
        ));
    }
    for entry in
        entries(path).into_iter().filter(|entry| entry.is_dir() || is_parquet(entry) || entry.extension().is_none())
    {
        let mut own = partitions.clone();
        if let Some((key, value)) = name_of(&entry).split_once('=').filter(|_| entry.is_dir()) {
            let value = percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned();
            own.push((key.to_owned(), Some(value).filter(|value| value != NO_VALUE)));
        }
        collect(&entry, own, depth + 1, parts)?;
    }
    Ok(())
}

pub(super) fn parts(path: &Path) -> Fallible<Vec<Part>> {
    let mut parts = Vec::new();
    collect(path, Vec::new(), 0, &mut parts)?;
    if parts.is_empty() { Err(Fault::Refused("it holds no Parquet file".into())) } else { Ok(parts) }
}
