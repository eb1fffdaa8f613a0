//! The question, as far as rules can read it without a model.

use std::cell::OnceCell;

use sqlmend_sql::spelling::{singular, squeezed, words};

pub(crate) struct Question {
    /// In lower case, as is the background.
    pub text: String,
    background: String,
    written: String,
    stems: OnceCell<Vec<String>>,
}

/// Whether the phrase stands in the text as whole words. Chinese has no word boundaries to respect.
fn holds(text: &str, phrase: &str) -> bool {
    // This is far quicker than finding each place, and most phrases are absent.
    if !text.contains(phrase) {
        return false;
    }
    let joins = |neighbour: Option<char>| phrase.is_ascii() && neighbour.is_some_and(|c| c.is_ascii_alphanumeric());
    text.match_indices(phrase)
        .any(|(at, _)| !joins(text[..at].chars().next_back()) && !joins(text[at + phrase.len()..].chars().next()))
}

impl Question {
    pub fn new(text: &str, background: &str) -> Self {
        Self {
            text: text.to_lowercase(),
            background: background.to_lowercase(),
            written: text.to_owned(),
            stems: OnceCell::new(),
        }
    }

    pub fn is_english(&self) -> bool {
        let is_common = |word: &String| {
            ["the", "what", "how", "which", "who", "of", "list", "show", "all", "are"].contains(&word.as_str())
        };
        self.text.chars().all(|c| c.is_ascii() || !c.is_alphabetic() || c < '\u{250}')
            && self.stems().iter().any(is_common)
    }

    /// The question's words, in the singular.
    pub fn stems(&self) -> &[String] {
        self.stems.get_or_init(|| words(&self.text).iter().map(|word| singular(word)).collect())
    }

    /// Whether the question has one of these phrases, given with `|` between them.
    pub fn says(&self, phrases: &str) -> bool {
        !self.text.is_empty() && phrases.split('|').any(|phrase| holds(&self.text, phrase))
    }

    pub fn or_background_says(&self, phrases: &str) -> bool {
        self.says(phrases)
            || (!self.background.is_empty() && phrases.split('|').any(|phrase| holds(&self.background, phrase)))
    }

    /// Whether it asks for the number of these things: "how many paid orders" counts orders.
    pub fn counts(&self, thing: &[String]) -> bool {
        let stems = self.stems();
        let asks_at = |at: &usize| {
            matches!([stems[*at].as_str(), stems[at + 1].as_str()], ["how", "many"] | ["number" | "count", "of"])
        };
        let ends_phrase = |word: &String| {
            "of in on at by for with from that who which are is was were do doe did ha have had per and each"
                .split(' ')
                .any(|end| end == word)
        };
        (0..stems.len().saturating_sub(1)).filter(asks_at).any(|at| {
            let phrase: Vec<&str> =
                stems[at + 2..].iter().take(4).take_while(|word| !ends_phrase(word)).map(String::as_str).collect();
            phrase.concat().ends_with(&thing.concat())
                || phrase.first().is_some_and(|first| *first == thing.concat())
                    && phrase.get(1).is_some_and(|next| next.ends_with("ed"))
        })
    }

    /// What the question quotes or capitalises, other than at the start of a sentence.
    pub fn names(&self) -> Vec<&str> {
        let text = self.written.as_str();
        let mut names = Vec::new();
        let mut open = None;
        let mut at = 0;
        let mut starts_sentence = true;
        for piece in text.split_inclusive(' ').chain([""]) {
            let word = piece.trim_matches(|c: char| !c.is_alphanumeric()).trim_end_matches("'s");
            let start = at + piece.find(word).unwrap_or(0);
            let is_name = word.starts_with(char::is_uppercase) && word.len() > 1 && !starts_sentence;
            let ends_name = !is_name || start + word.len() < at + piece.trim_end().len();
            open = if is_name {
                Some(open.map_or(start, |(start, _)| start)).map(|first| (first, start + word.len()))
            } else {
                open
            };
            names.extend(open.take_if(|_| ends_name).map(|(first, end)| &text[first..end]));
            at += piece.len();
            starts_sentence = piece.trim_end().ends_with(['.', '?', '!']);
        }
        names.extend(
            text.split(['"', '“', '”', '「', '」'])
                .skip(1)
                .step_by(2)
                .filter(|quoted| quoted.len() > 1 && !names.contains(quoted))
                .collect::<Vec<_>>(),
        );
        names
    }

    /// Whether a value could have been taken from the question or its background, in any form of its words.
    pub fn suggests(&self, value: &str) -> bool {
        let all = squeezed(&self.text) + &squeezed(&self.background);
        let root = |word: &str| {
            word.chars().take(if word.starts_with(char::is_alphabetic) { 4 } else { usize::MAX }).collect::<String>()
        };
        let value_words = words(value);
        if value_words.is_empty() {
            return self.text.contains(value) || self.background.contains(value);
        }
        value_words.iter().all(|word| all.contains(&root(word)))
    }
}
