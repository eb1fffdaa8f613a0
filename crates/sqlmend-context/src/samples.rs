//! A few stored values of each column, so that a model sees how they are spelt.

use std::collections::BTreeMap;

use sqlmend_catalog::Value;
use sqlmend_sql::words;

const ROWS_READ: usize = 200;
const LONGEST_VALUE: usize = 40;
/// A column with no more values than this is probably a category, and all that were seen are shown.
const CATEGORY_VALUES: usize = 6;
const OTHER_VALUES: usize = 2;

/// Columns with one of these words in their name are never sampled.
const PRIVATE: [&str; 18] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "credential",
    "hash",
    "salt",
    "ssn",
    "iban",
    "cvv",
    "otp",
    "phone",
    "mobile",
    "email",
    "密码",
];

/// The sampled values of one table, as text, by the column's position.
pub type Samples = BTreeMap<usize, Vec<String>>;

pub(crate) fn is_private(name: &str) -> bool {
    let words = words(name);
    let is_key = words
        .windows(2)
        .any(|pair| ["api", "access", "private", "secret"].contains(&pair[0].as_str()) && pair[1] == "key");
    is_key || words.iter().any(|word| PRIVATE.contains(&word.as_str())) || name.to_lowercase().contains("password")
}

pub(crate) fn sample<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut seen: Vec<String> = Vec::new();
    let short = values.take(ROWS_READ).filter_map(Value::as_text).filter(|text| text.chars().count() <= LONGEST_VALUE);
    for text in short.filter(|text| !text.chars().any(char::is_control)) {
        if !seen.iter().any(|known| known == text) {
            seen.push(text.to_owned());
        }
        if seen.len() > CATEGORY_VALUES {
            seen.truncate(if text.starts_with(|c: char| c.is_ascii_digit()) { 1 } else { OTHER_VALUES });
            break;
        }
    }
    seen
}
