//! A result as an agent should get it: what it must know first, and no more than its context can hold.

use serde_json::{Map, Value, json};
use sqlmend_core::Answer;

pub(crate) const USUAL_CHARACTERS: usize = 20_000;
pub(crate) const FEWEST_CHARACTERS: usize = 2_000;
/// A client that shows only the start of a result still shows these.
const FIRST: [&str; 9] =
    ["status", "message", "sql_changed", "cut", "truncated", "findings", "unchecked", "alternatives", "sql"];
/// Cutting one of these could hide that a number is wrong.
const NEVER_CUT: [&str; 4] = ["cut", "findings", "unchecked", "columns"];

/// `sent` is the agent's own query, if it gave one.
pub(crate) fn answer(answer: &Answer, sent: Option<&str>) -> Value {
    let mut body = json!(answer);
    if let Some(sent) = sent {
        body["sql_changed"] = answer.sql.as_deref().is_some_and(|ran| ran.trim() != sent.trim()).into();
    }
    if body["sql_changed"] == true && answer.message.is_none() {
        let reasons = Vec::from_iter(
            answer
                .attempts
                .iter()
                .take(answer.final_attempt.unwrap_or_default() + 1)
                .filter_map(|attempt| attempt.reason.as_deref()),
        );
        body["message"] =
            format!("The query that ran is in `sql`, and is not the one that you sent: {}", reasons.join("; ")).into();
    }
    body
}

fn length(value: &Value) -> usize {
    value.to_string().chars().count()
}

/// Takes about `excess` characters from the end of the longest list or text. Says whether there was anything to take.
fn shorten(value: &mut Value, excess: usize) -> bool {
    match value {
        Value::String(text) if text.chars().count() > 80 => {
            *text = text.chars().take(text.chars().count().saturating_sub(excess + 1).max(60)).chain(['…']).collect();
            true
        }
        Value::Array(items) if items.len() > 1 => {
            let mut freed = 0;
            while freed < excess && items.len() > 1 {
                freed += items.pop().map_or(0, |item| length(&item) + 1);
            }
            true
        }
        Value::Array(items) => items.iter_mut().any(|item| shorten(item, excess)),
        Value::Object(fields) => {
            let mut parts: Vec<_> = fields.iter_mut().filter(|(key, _)| !NEVER_CUT.contains(&key.as_str())).collect();
            parts.sort_by_cached_key(|(_, part)| std::cmp::Reverse(length(part)));
            parts.into_iter().any(|(_, part)| shorten(part, excess))
        }
        _ => false,
    }
}

/// Rows go whole, so that none is shown with a part of its cells or of a value.
fn drop_rows(holder: &mut Value, excess: usize) -> bool {
    let Some(rows) = holder.get_mut("rows").and_then(Value::as_array_mut).filter(|rows| !rows.is_empty()) else {
        return false;
    };
    let mut freed = 0;
    while freed < excess
        && let Some(row) = rows.pop()
    {
        freed += length(&row) + 1;
    }
    holder["truncated"] = true.into();
    true
}

fn cut(body: &mut Value, most: usize) {
    let all_rows = body["rows"].as_array().map(Vec::len);
    let were_capped = body["truncated"] == true;
    let notice = |shown: usize| match all_rows {
        Some(all) => format!(
            "Only {shown} of {}{all} rows fit in {most} characters, so do not total or count these. Aggregate in SQL, select \
             fewer columns, page with ORDER BY, LIMIT and OFFSET, or raise `max_characters`.",
            if were_capped { "more than " } else { "" }
        ),
        None => {
            format!("Lists and texts were cut to fit in {most} characters. Ask for less, or raise `max_characters`.")
        }
    };
    body["cut"] = notice(all_rows.unwrap_or_default()).into();
    while let Some(excess) = length(body).checked_sub(most).filter(|&excess| excess > 0) {
        let longest_step = body
            .get_mut("steps")
            .and_then(Value::as_array_mut)
            .and_then(|steps| steps.iter_mut().max_by_key(|step| length(&step["rows"])));
        if !(longest_step.is_some_and(|step| drop_rows(step, excess))
            || drop_rows(body, excess)
            || shorten(body, excess))
        {
            break;
        }
    }
    body["cut"] = notice(body["rows"].as_array().map_or(0, Vec::len)).into();
}

pub(crate) fn fitted(mut body: Value, most: usize) -> Value {
    // The attempts repeat the query and its findings, and an agent has more use for rows.
    if length(&body) > most
        && let Some(attempts) = body.get_mut("attempts").and_then(Value::as_array_mut)
    {
        for attempt in attempts {
            attempt["findings"] = json!([]);
        }
    }
    if length(&body) > most {
        cut(&mut body, most);
    }
    let Value::Object(mut fields) = body else { return body };
    let mut ordered: Map<String, Value> = FIRST.iter().filter_map(|key| fields.shift_remove_entry(*key)).collect();
    let last =
        ["columns", "rows"].map(|key| fields.contains_key("status").then(|| fields.shift_remove_entry(key)).flatten());
    ordered.extend(fields);
    ordered.extend(last.into_iter().flatten());
    ordered.into()
}
