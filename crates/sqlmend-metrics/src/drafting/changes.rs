//! What a new draft would say that an existing file does not.

use serde_json::Value;
use sqlmend_sql::Guard;

use crate::profile::Proposal;

/// The file's tables under the names that a draft gives them, since a person may add or leave out a schema.
fn with_plain_names(guard: &Guard, file: &mut Value, changes: &mut Vec<String>) {
    let catalog = guard.catalog();
    let Some(tables) = file["tables"].as_object_mut() else { return };
    for (name, entry) in std::mem::take(tables) {
        let found = match name.rsplit_once('.') {
            Some((schema, table)) => catalog.find(Some(schema), table),
            None => catalog.find(None, &name),
        };
        let Some(id) = found.or_else(|| catalog.namesakes(&name).first().copied()) else {
            changes.push(format!("Gone: the table {name}."));
            continue;
        };
        for column in entry["columns"].as_object().into_iter().flat_map(|columns| columns.keys()) {
            if catalog.table(id).position(column).is_none() {
                changes.push(format!("Gone: the column {name}.{column}."));
            }
        }
        tables.insert(catalog.plain_name(id), entry);
    }
}

/// One line for each difference. A question that the file still has as a comment is none.
pub fn changes(guard: &Guard, existing: &str, proposals: &[Proposal]) -> Result<Vec<String>, String> {
    let mut file: Value = serde_saphyr::from_str(existing).map_err(|cause| cause.to_string())?;
    if !file.is_object() {
        file = serde_json::json!({});
    }
    let mut changes = Vec::new();
    with_plain_names(guard, &mut file, &mut changes);
    let catalog = guard.catalog();
    for (id, _) in guard.access().tables(catalog) {
        let name = catalog.plain_name(id);
        let Some(entry) = file["tables"].get(&name) else {
            changes.push(format!("New: the table {name}."));
            continue;
        };
        for column in guard.access().columns(catalog, id).map(|column| &catalog.column(column).name) {
            if entry["columns"].as_object().is_some_and(|columns| !columns.contains_key(column)) {
                changes.push(format!("New: the column {name}.{column}."));
            }
        }
    }
    for proposal in proposals {
        let is_asked = existing.contains(&format!("# {}", proposal.line()));
        if !proposal.is_answered_in(&file) && !is_asked {
            let kind = if proposal.is_settled { "Found" } else { "To decide" };
            changes.push(format!("{kind}: {}\n  {}", proposal.evidence, proposal.whole_line()));
        }
    }
    Ok(changes)
}
