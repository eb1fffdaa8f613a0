//! JSON Lines: each key of any line is a column, and a nested value stays JSON.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::text::{MAX_ROW_BYTES, Text, too_long};
use super::{MAX_COLUMNS, Row, Sheet, Visitor, too_wide};
use crate::import::notes::Notes;
use crate::import::{Fallible, Fault};

pub(super) struct JsonLines {
    text: Text,
    keys: Vec<String>,
    positions: HashMap<String, usize>,
}

/// Values are left as they were written, so that no number is rounded on the way.
type Object<'a> = IndexMap<String, &'a RawValue>;

/// Python writes `NaN` and `Infinity`, which JSON lacks. The first is no value, and the second becomes a word.
fn in_strict_json(line: &str) -> std::borrow::Cow<'_, str> {
    const WORDS: [(&str, &str); 3] = [("NaN", "null"), ("-Infinity", "\"-Infinity\""), ("Infinity", "\"Infinity\"")];
    if !WORDS.iter().any(|(word, _)| line.contains(word)) {
        return line.into();
    }
    let mut strict = String::new();
    let mut rest = line;
    let mut is_in_string = false;
    let mut is_escaped = false;
    while let Some(character) = rest.chars().next() {
        if !is_in_string && let Some((word, replacement)) = WORDS.iter().find(|(word, _)| rest.starts_with(word)) {
            strict += replacement;
            rest = &rest[word.len()..];
            continue;
        }
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        strict.push(character);
        rest = &rest[character.len_utf8()..];
    }
    strict.into()
}

fn each_object(text: &Text, mut each: impl FnMut(u64, Object) -> Fallible<bool>) -> Fallible<()> {
    let mut reader = BufReader::new(text.reader()?);
    let mut line = String::new();
    for number in 1.. {
        line.clear();
        let not_object = |cause| {
            Fault::Refused(format!("row {number} is not a JSON object ({cause}); write one whole object on each line"))
        };
        match reader.by_ref().take(MAX_ROW_BYTES).read_line(&mut line)? as u64 {
            0 => break,
            MAX_ROW_BYTES => return Err(too_long(number)),
            _ if line.trim().is_empty()
                || each(number, serde_json::from_str(&in_strict_json(&line)).map_err(not_object)?)? => {}
            _ => break,
        }
    }
    Ok(())
}

impl JsonLines {
    pub fn open(text: Text) -> Fallible<Self> {
        let mut keys = Vec::new();
        let mut positions = HashMap::new();
        each_object(&text, |_, object| {
            for key in object.into_keys() {
                positions.entry(key).or_insert_with_key(|key| {
                    keys.push(key.clone());
                    keys.len() - 1
                });
            }
            if keys.len() > MAX_COLUMNS { Err(too_wide()) } else { Ok(true) }
        })?;
        Ok(Self { text, keys, positions })
    }
}

impl Sheet for JsonLines {
    fn read(&mut self, each: Visitor) -> Fallible<()> {
        let mut row = Row::default();
        each_object(&self.text, |line, object| {
            let mut values = vec!["null"; self.keys.len()];
            for (key, value) in &object {
                self.positions.get(key).inspect(|position| values[**position] = value.get());
            }
            row.start(line);
            for value in values {
                match value.as_bytes()[0] {
                    b'n' => row.push("", false),
                    b'"' => row.push(&serde_json::from_str::<String>(value)?, false),
                    first => row.push(value, first == b'-' || first.is_ascii_digit()),
                }
            }
            each(&row)
        })
    }

    fn expected_rows(&self) -> u64 {
        self.text.expected_lines
    }

    fn declared_headings(&self) -> Option<Vec<String>> {
        Some(self.keys.clone())
    }

    fn notes(&self) -> Notes {
        self.text.notes()
    }
}
