//! Finds the stored values that a question names, whole or in part.

use std::collections::HashSet;

use sqlmend_catalog::ColumnId;
use sqlmend_metrics::{is_stop_word, terms, units};
use sqlmend_sql::spelling::{is_short_for, is_unspaced};

use super::{IndexError, State, VALUE_BITS, ValueIndex};

const QUESTION_UNITS: usize = 120;
const LONGEST_PHRASE: usize = 12;
/// A phrase that more values hold than this tells little about which is meant.
const WHOLE_HITS: usize = 60;
const PARTIAL_HITS: usize = 12;
/// Chinese names of these lengths are shortened, to their first character and some of the next.
const SHORTENED_LENGTHS: std::ops::RangeInclusive<usize> = 4..=16;
const SECOND_CHARACTERS: usize = 3;
const SHORT_NAME_LENGTHS: std::ops::RangeInclusive<usize> = 3..=6;

#[derive(Clone, Debug, PartialEq)]
pub struct ValueMatch {
    pub column: ColumnId,
    pub value: String,
    /// The question has all of the value, and not just a rare word of it.
    pub is_whole: bool,
    /// How much the match says about its table.
    pub weight: f64,
}

fn whole_token(units: &[String]) -> String {
    format!("0w{}", units.concat())
}

/// How a short name begins.
fn short_token(first: char, second: char) -> String {
    format!("0s{first}{second}")
}

/// What a value is found by.
pub(super) fn tokens(value: &str) -> String {
    let mut tokens = terms(value);
    tokens.push(whole_token(&units(value)));
    let characters: Vec<char> = value.chars().collect();
    if is_unspaced(value) && SHORTENED_LENGTHS.contains(&characters.len()) {
        let seconds = characters[1..].iter().take(SECOND_CHARACTERS).filter(|second| second.is_alphabetic());
        tokens.extend(seconds.map(|&second| short_token(characters[0], second)));
    }
    tokens.join(" ")
}

impl ValueIndex {
    /// The strongest first.
    pub fn matches(&self, question: &str) -> Result<Vec<ValueMatch>, IndexError> {
        let state = self.state();
        let _reading = state.reading()?;
        state.matches(question)
    }
}

impl State {
    fn holders(&self, token: &str, limit: usize) -> Result<Vec<(ColumnId, String)>, IndexError> {
        // With a bound LIMIT, SQLite would plan the statement again for each lookup.
        let mut search = self.connection.prepare_cached("SELECT rowid, position, value FROM stored(?)")?;
        let rows = search.query_map([format!("\"{token}\"")], |row| <(i64, u32, String)>::try_from(row))?;
        let mut found = Vec::new();
        for row in rows.take(limit) {
            let (id, position, value) = row?;
            let table = self.current.get(&(id >> VALUE_BITS));
            found.extend(table.map(|&table| (ColumnId { table, position: position as usize }, value)));
        }
        Ok(found)
    }

    /// The values that the question has a short name of, such as 浦发银行 for 浦东发展银行.
    fn shortened(&self, question: &str) -> Result<Vec<ValueMatch>, IndexError> {
        let characters: Vec<char> = question.chars().take(QUESTION_UNITS).collect();
        let mut found = Vec::new();
        for (start, pair) in characters.windows(2).enumerate() {
            if !pair.iter().all(|character| is_unspaced(&character.to_string())) {
                continue;
            }
            let names: Vec<String> = SHORT_NAME_LENGTHS
                .filter_map(|length| characters.get(start..start + length))
                .map(String::from_iter)
                .collect();
            for (column, value) in self.holders(&short_token(pair[0], pair[1]), WHOLE_HITS)? {
                if names.iter().any(|name| is_short_for(name, &value)) {
                    found.push(ValueMatch { column, value, is_whole: false, weight: 0.6 });
                }
            }
        }
        found.truncate(PARTIAL_HITS);
        Ok(found)
    }

    fn matches(&self, question: &str) -> Result<Vec<ValueMatch>, IndexError> {
        let mut units = units(question);
        units.truncate(QUESTION_UNITS);
        let mut found = Vec::<ValueMatch>::new();
        let mut tried = HashSet::new();
        let mut explained = Vec::new();
        let mut reach = 0;
        for start in 0..units.len() {
            for end in (start + 1..=units.len().min(start + LONGEST_PHRASE)).rev() {
                let phrase = &units[start..end];
                let token = whole_token(&units[start..end]);
                if end <= reach || phrase.iter().all(|unit| is_stop_word(unit)) || !tried.insert(token.clone()) {
                    continue;
                }
                // A short code counts only if the question spells it exactly so.
                let is_meant = |value: &str| {
                    phrase.concat().len() > 2
                        || question.split(|c: char| !c.is_alphanumeric()).any(|word| word == value)
                };
                let mut holders = self.holders(&token, WHOLE_HITS)?;
                holders.retain(|(_, value)| is_meant(value));
                let length = if is_unspaced(&phrase[0]) { phrase.len() as f64 / 2.0 } else { phrase.len() as f64 };
                let weight = length.min(4.0).sqrt() / (holders.len() as f64).powf(0.35);
                if !holders.is_empty() {
                    reach = end;
                    explained.push(phrase.concat());
                }
                found.extend(holders.into_iter().map(|(column, value)| ValueMatch {
                    column,
                    value,
                    is_whole: true,
                    weight,
                }));
            }
        }
        let asked = terms(&question[..question.floor_char_boundary(8 * QUESTION_UNITS)]);
        let is_open = |term: &&String| term.len() > 3 && !explained.iter().any(|phrase| phrase.contains(*term));
        for term in asked.iter().filter(is_open) {
            let holders = self.holders(term, PARTIAL_HITS + 1)?;
            let rarity = if holders.len() > PARTIAL_HITS { continue } else { (holders.len() as f64).powf(-0.35) };
            for (column, value) in holders {
                let own = terms(&value);
                let share = own.iter().filter(|term| asked.contains(term)).count() as f64 / own.len() as f64;
                if share >= 0.3 && !found.iter().any(|known| (known.column, &known.value) == (column, &value)) {
                    found.push(ValueMatch { column, value, is_whole: false, weight: 0.6 * share * rarity });
                }
            }
        }
        for short in self.shortened(question)? {
            if !found.iter().any(|known| known.column == short.column && (known.is_whole || known.value == short.value))
            {
                found.push(short);
            }
        }
        found.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Ok(found)
    }
}
