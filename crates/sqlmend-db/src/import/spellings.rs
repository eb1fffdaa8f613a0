//! One category that was typed in several ways, such as `North`, `north` and `NORTH`.

use std::collections::{BTreeMap, HashMap};

use rusqlite::Connection;
use sqlmend_catalog::{ImportNote, sentence};

use super::notes::{doubt, note, quoted};

/// A column with more different values holds no categories.
const MOST_VALUES: usize = 1_000;
/// In a shorter word, case may be the whole difference, as in `mW` and `MW`.
const LEAST_LETTERS: usize = 3;

#[derive(Default)]
pub(super) struct Spellings {
    counts: HashMap<Box<str>, u64, foldhash::fast::RandomState>,
    pub is_off: bool,
}

impl Spellings {
    pub fn add(&mut self, text: &str) {
        if self.is_off {
            return;
        }
        if let Some(count) = self.counts.get_mut(text) {
            *count += 1;
        } else if self.counts.len() < MOST_VALUES && text.len() < 200 {
            self.counts.insert(text.into(), 1);
        } else {
            *self = Self { is_off: true, ..Self::default() };
        }
    }

    /// Gives each category its commonest spelling. `table` and `column` are quoted.
    pub fn unify(&self, connection: &Connection, table: &str, column: &str) -> rusqlite::Result<Vec<ImportNote>> {
        let mut categories = BTreeMap::<String, Vec<&str>>::new();
        for text in self.counts.keys() {
            categories
                .entry(text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" "))
                .or_default()
                .push(text);
        }
        let mut notes = Vec::new();
        let mut changes = Vec::new();
        for spellings in categories.values_mut().filter(|spellings| spellings.len() > 1) {
            let is_capitalised = |text: &str| text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase);
            spellings
                .sort_by_key(|text| (std::cmp::Reverse((self.counts[*text], is_capitalised(text))), text.len(), *text));
            let listed = spellings.iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", ");
            let is_word = spellings[0].len() >= LEAST_LETTERS
                && !spellings[0].contains(|character: char| character.is_ascii_digit());
            if is_word {
                changes.extend(spellings[1..].iter().flat_map(|other| [*other, spellings[0]]));
                notes.push(note(sentence!(
                    "has one value in several spellings, which all became the first: {}",
                    listed
                )));
            } else {
                notes.push(doubt(sentence!(
                    "has values that differ only in case or spaces, and they were kept apart: {}",
                    listed
                )));
            }
        }
        if !changes.is_empty() {
            let branches = "WHEN ? THEN ? ".repeat(changes.len() / 2);
            let update = format!("UPDATE {table} SET {column} = CASE {column} {branches} ELSE {column} END");
            connection.execute(&update, rusqlite::params_from_iter(changes))?;
        }
        notes.sort_by_key(|note| !note.is_doubt);
        notes.truncate(3);
        Ok(notes)
    }
}
