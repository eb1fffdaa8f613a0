//! Writes proposals into a file, each under a comment with its evidence. A YAML writer has no comments, so a marker
//! holds each one's place until the text is there.

use serde_json::{Map, Value, json};

use crate::profile::{Proposal, Topic};

const MARKER: &str = "sqlmend_proposal_";

fn scalar(text: &str) -> String {
    let is_wordy = text.chars().all(|c| c.is_alphanumeric() || " _.()*".contains(c));
    let is_plain = is_wordy && serde_saphyr::to_string(&text).is_ok_and(|yaml| yaml.trim_end_matches('\n') == text);
    if is_plain { text.to_owned() } else { json!(text).to_string() }
}

/// As YAML on one line.
fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries: Vec<String> =
                entries.iter().map(|(key, value)| format!("{}: {}", scalar(key), flow(value))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        other => other.to_string(),
    }
}

pub(super) fn as_comment(text: &str) -> String {
    format!("# {}", text.split_whitespace().collect::<Vec<_>>().join(" ").replace(char::is_control, " "))
}

impl Proposal {
    /// As it stands in its place in the file.
    pub fn line(&self) -> String {
        match (self.topic, self.path.last()) {
            (Topic::Relationship, _) | (_, None) => format!("- {}", flow(&self.value)),
            (_, Some(key)) => format!("{}: {}", scalar(key), flow(&self.value)),
        }
    }

    /// On one line, with all the keys that lead to it.
    pub fn whole_line(&self) -> String {
        Self::as_one_line(&[self])
    }

    /// For proposals under the same top key.
    pub fn as_one_line(proposals: &[&Self]) -> String {
        let mut merged = json!({});
        for proposal in proposals {
            let place = proposal.path[1..].iter().fold(&mut merged, |value, key| &mut value[key]);
            *place =
                if proposal.topic == Topic::Relationship { json!([proposal.value]) } else { proposal.value.clone() };
        }
        proposals.first().map(|first| format!("{}: {}", first.path[0], flow(&merged))).unwrap_or_default()
    }

    /// Whether a file already says this, or something in its place.
    pub(super) fn is_answered_in(&self, file: &Value) -> bool {
        let found = self.path.iter().fold(file, |value, key| &value[key]);
        let siblings = self.path[..self.path.len() - 1].iter().fold(file, |value, key| &value[key]);
        let has_same = |key: &str| {
            let mut entries = siblings.as_object().into_iter().flat_map(Map::values);
            entries.any(|entry| entry[key] == self.value[key] && entry["table"] == self.value["table"])
        };
        match self.topic {
            Topic::Relationship => {
                found.as_array().into_iter().flatten().any(|known| known["from"] == self.value["from"])
            }
            Topic::Exclusion => !found.is_null() || has_same("when"),
            Topic::Dimension | Topic::Metric => !found.is_null() || has_same("sql"),
            _ => !found.is_null(),
        }
    }
}

pub(super) fn to_text(mut file: Value, proposals: &[Proposal]) -> Result<String, String> {
    for (index, proposal) in proposals.iter().enumerate() {
        if proposal.is_answered_in(&file) {
            continue;
        }
        let marker = format!("{MARKER}{index}");
        let Some((last, parents)) = proposal.path.split_last() else { continue };
        let parent = parents.iter().fold(&mut file, |value, key| &mut value[key]);
        match parent.get_mut(last) {
            Some(Value::Array(items)) => items.push(marker.into()),
            _ => parent[marker] = 0.into(),
        }
    }
    // What is said of a table's rows goes before its columns, which may be many.
    for table in file["tables"].as_object_mut().into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut) {
        if let Some(columns) = table.shift_remove("columns") {
            table.insert("columns".into(), columns);
        }
    }
    let mut text = String::new();
    for line in serde_saphyr::to_string(&file).map_err(|cause| cause.to_string())?.lines() {
        let content = line.trim_start();
        let indent = &line[..line.len() - content.len()];
        let index = content.trim_start_matches("- ").strip_prefix(MARKER).map(|rest| rest.trim_end_matches(": 0"));
        let Some(proposal) = index.and_then(|index| proposals.get(index.parse::<usize>().ok()?)) else {
            text += &format!("{line}\n");
            continue;
        };
        let own_line = if proposal.is_settled { proposal.line() } else { as_comment(&proposal.line()) };
        text += &format!("{indent}{}\n{indent}{own_line}\n", as_comment(&proposal.evidence));
    }
    Ok(text)
}
