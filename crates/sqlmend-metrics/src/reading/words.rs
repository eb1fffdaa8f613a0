//! A question or a name as a row of words, with each Chinese character and each sign as one.

use sqlmend_sql::is_unspaced;
use sqlmend_sql::spelling::singular;

/// These part words or end a sentence, and mean nothing themselves.
const SILENT: &str = "_-'’‘\"“”「」.?!:()。？！：（）";

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// In lower case.
    pub text: String,
    /// The same in the singular.
    pub stem: String,
    pub start: usize,
    pub end: usize,
}

pub(super) fn words(text: &str) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    let mut is_open = false;
    for (start, character) in text.char_indices() {
        let end = start + character.len_utf8();
        let is_minus = character == '-' && !is_open && text[end..].starts_with(|next: char| next.is_ascii_digit());
        let is_letter = character.is_alphanumeric() && !is_unspaced(&text[start..]);
        match words.last_mut() {
            Some(word) if is_open && is_letter => {
                word.text.extend(character.to_lowercase());
                word.end = end;
            }
            _ if character.is_whitespace() || (SILENT.contains(character) && !is_minus) => {}
            _ => words.push(Word { text: character.to_lowercase().collect(), stem: String::new(), start, end }),
        }
        is_open = is_letter;
    }
    for word in &mut words {
        word.stem = singular(&word.text);
    }
    words
}

/// What a name is found by: "Paid orders" and "paid_order" have the same.
pub(super) fn name_key(name: &str) -> String {
    words(name).into_iter().map(|word| word.stem).collect()
}

/// What a value or a keyword is found by. Williams is not William.
pub(super) fn exact_key(phrase: &str) -> String {
    words(phrase).into_iter().map(|word| word.text).collect()
}
