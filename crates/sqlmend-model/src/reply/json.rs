//! Replies that put their SQL in a JSON object, under whatever key.

use serde_json::Value;
use sqlmend_sql::Statement;

use super::{Reading, shortened};

const ABOUT_THE_OLD_QUERY: [&str; 7] = ["original", "old", "failed", "previous", "wrong", "error", "input"];
const EXPLAINING: [&str; 9] =
    ["reason", "expla", "thought", "rationale", "note", "comment", "message", "descri", "原因"];

/// Models leave raw line breaks inside strings, and escape apostrophes, which JSON allows neither of.
fn with_strict_strings(text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    let mut in_string = false;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_string => match characters.next() {
                Some(known @ ('"' | '\\' | '/' | 'b' | 'f' | 'n' | 'r' | 't' | 'u')) => strict.extend(['\\', known]),
                Some('\'') => strict.push('\''),
                Some('\n') => strict.push_str("\\n"),
                other => strict.extend("\\\\".chars().chain(other)),
            },
            control if in_string && control < ' ' => strict.push_str(&format!("\\u{:04x}", control as u32)),
            other => {
                in_string ^= other == '"';
                strict.push(other);
            }
        }
    }
    strict
}

/// Every string or null in the value, with the key that it stands under.
fn fields<'a>(key: &str, value: &'a Value, found: &mut Vec<(String, Option<&'a str>)>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(key, value)| fields(&key.to_lowercase(), value, found)),
        Value::Array(values) => values.iter().for_each(|value| fields(key, value, found)),
        Value::String(_) | Value::Null => found.push((key.to_owned(), value.as_str())),
        _ => {}
    }
}

/// `None` if the reply is not such an object.
pub(super) fn read(text: &str, statements: &[Statement], read_value: &dyn Fn(&str) -> Reading) -> Option<Reading> {
    let opens_object = |&at: &usize| text[at + 1..].trim_start().starts_with('"');
    let start = text.match_indices('{').map(|(at, _)| at).find(opens_object)?;
    // After a statement, it is a literal of that statement or an example of its result.
    if statements
        .iter()
        .any(|statement| statement.span.start < start && (statement.fenced || statement.span.end > start))
    {
        return None;
    }
    let value =
        match serde_json::Deserializer::from_str(&with_strict_strings(&text[start..])).into_iter::<Value>().next()? {
            Ok(value) => value,
            Err(error) => return error.is_eof().then_some(Reading::CutOff),
        };
    if let Some(request) = [&value, &value["request"]].into_iter().find(|object| object.get("metrics").is_some())
        && value.get("sql").is_none_or(Value::is_null)
    {
        return Some(Reading::Request(request.to_string()));
    }
    let mut found = Vec::new();
    fields("", &value, &mut found);
    let has = |key: &str, parts: &[&str]| parts.iter().any(|part| key.contains(part));
    let (reasons, mut offers): (Vec<_>, Vec<_>) = found.into_iter().partition(|(key, _)| has(key, &EXPLAINING));
    let reason = reasons.iter().find_map(|(_, text)| shortened((*text)?));
    offers.retain(|(key, _)| !has(key, &ABOUT_THE_OLD_QUERY));
    offers.sort_by_key(|(key, _)| {
        (!has(key, &["fix", "correct", "final", "new"]), !has(key, &["sql"]), !has(key, &["query"]))
    });
    let mut readings = offers.iter().filter_map(|(_, text)| Some(read_value((*text)?)));
    match readings.find(|reading| *reading != Reading::Nothing) {
        Some(Reading::Sql { sql, .. }) => Some(Reading::Sql { sql, reason }),
        Some(other) => Some(other),
        None if offers.iter().any(|(key, _)| has(key, &["sql", "query"])) => {
            Some(reason.map_or(Reading::Nothing, Reading::Unanswerable))
        }
        None => (start == 0 && !statements.iter().any(|statement| statement.fenced)).then_some(Reading::Nothing),
    }
}
