//! The languages that sqlmend speaks: English, and one for each gettext catalog in `locales/`.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::OnceLock;

/// Each language's code with its catalog, as `build.rs` found them.
const CATALOGS: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/catalogs.rs"));

static TRANSLATIONS: [OnceLock<HashMap<String, String>>; CATALOGS.len()] = [const { OnceLock::new() }; CATALOGS.len()];

/// The language of what sqlmend itself says. Parse one from a code such as `zh`, `zh-CN` or `en_GB.UTF-8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language(&'static str);

fn read_catalog(text: &str) -> HashMap<String, String> {
    let catalog = polib::po_file::parse_from_reader(text.as_bytes()).expect("a test reads each built-in catalog");
    let mut translations = HashMap::new();
    for message in catalog.messages().filter(|message| message.is_translated()) {
        translations.insert(message.msgid().to_owned(), message.msgstr().unwrap_or_default().to_owned());
    }
    translations
}

impl Language {
    pub const ENGLISH: Self = Self("en");
    pub const CHINESE: Self = Self("zh");

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::ENGLISH].into_iter().chain(CATALOGS.iter().map(|(code, _)| Self(code)))
    }

    pub fn code(self) -> &'static str {
        self.0
    }

    /// An English question may name a Chinese value, and a Chinese one an English metric, so the larger part decides.
    #[doc(hidden)]
    pub fn of_question(question: &str) -> Option<Self> {
        let characters = question.chars().filter(|character| ('\u{4e00}'..='\u{9fff}').contains(character)).count();
        let words: Vec<String> = question
            .split(|character: char| !character.is_ascii_alphabetic())
            .filter(|word| word.len() > 1)
            .map(str::to_lowercase)
            .collect();
        let is_english_grammar =
            |word: &String| "the of in for by what how is was are did only and".split(' ').any(|own| own == word);
        if characters > 0 && !words.iter().any(is_english_grammar) && characters >= words.len() {
            Some(Self::CHINESE)
        } else {
            (!words.is_empty()).then_some(Self::ENGLISH)
        }
    }

    /// Of a template, or of a text that has no arguments.
    #[doc(hidden)]
    pub fn translation(self, english: &str) -> Option<&'static str> {
        let index = CATALOGS.iter().position(|(code, _)| *code == self.0)?;
        TRANSLATIONS[index].get_or_init(|| read_catalog(CATALOGS[index].1)).get(english).map(String::as_str)
    }

    #[doc(hidden)]
    pub fn translated_templates(self) -> Vec<String> {
        let catalog = CATALOGS.iter().find(|(code, _)| *code == self.0);
        catalog.into_iter().flat_map(|(_, text)| read_catalog(text).into_keys()).collect()
    }
}

impl Default for Language {
    fn default() -> Self {
        Self::ENGLISH
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(tag: &str) -> Result<Self, String> {
        let code = tag.trim().split(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
        Self::all().find(|language| language.0.eq_ignore_ascii_case(code)).ok_or_else(|| {
            let codes: Vec<&str> = Self::all().map(Self::code).collect();
            format!("there is no language `{tag}`; the languages are {}", codes.join(", "))
        })
    }
}

impl<'de> serde::Deserialize<'de> for Language {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_questions_language_is_that_of_most_of_it() {
        for (question, code) in [
            ("各地区上月收入", Some("zh")),
            ("上月 MRR", Some("zh")),
            ("Revenue in 华东", Some("en")),
            ("revenue last month 华东", Some("en")),
            ("2026?", None),
        ] {
            assert_eq!(Language::of_question(question).map(Language::code), code, "{question}");
        }
    }
}
