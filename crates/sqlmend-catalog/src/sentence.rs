//! A sentence that has not been put into words yet, so that no code can read it, and any language can say it.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Language;

/// Who will read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A person, or a model that may be shown the data.
    Trusted,
    /// A hosted model, under `share_values = false`.
    WithoutValues,
}

/// Text that came from rows. It has no `Display`, and its `Debug` shows nothing, so only `Sentence` can print it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StoredText(String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// A name, a number, or a part of the query.
    Plain(String),
    Stored(StoredText),
    Clause(Sentence),
    /// A name of the business's, and its synonym in another script.
    Name(String, String),
    List {
        parts: Vec<Sentence>,
        separator: Sentence,
    },
}

/// A template in which each `{}` stands for the next argument. `sentence!` makes one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sentence {
    template: Cow<'static, str>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<Argument>,
}

/// Like `format!` with `{}` alone, but the arguments stay apart from the template. Each template needs an entry in
/// every file of `locales/`.
#[macro_export]
macro_rules! sentence {
    ($template:literal $(, $argument:expr)* $(,)?) => {{
        // This makes the compiler count the arguments.
        _ = format_args!(concat!($template) $(, stringify!($argument))*);
        $crate::Sentence::new($template, vec![$($crate::ToArgument::to_argument(&$argument)),*])
    }};
}

pub trait ToArgument {
    fn to_argument(&self) -> Argument;
}

impl<T: fmt::Display> ToArgument for T {
    fn to_argument(&self) -> Argument {
        Argument::Plain(self.to_string())
    }
}

impl ToArgument for StoredText {
    fn to_argument(&self) -> Argument {
        Argument::Stored(self.clone())
    }
}

impl ToArgument for Sentence {
    fn to_argument(&self) -> Argument {
        Argument::Clause(self.clone())
    }
}

impl ToArgument for &Sentence {
    fn to_argument(&self) -> Argument {
        Argument::Clause((*self).clone())
    }
}

impl StoredText {
    pub fn new(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for StoredText {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("StoredText")
    }
}

impl Sentence {
    #[doc(hidden)]
    pub fn new(template: &'static str, arguments: Vec<Argument>) -> Self {
        Self { template: template.into(), arguments }
    }

    /// For a name, or text that is someone else's, such as an engine's error.
    pub fn verbatim(text: impl Into<String>) -> Self {
        Self::new("{}", vec![Argument::Plain(text.into())])
    }

    /// A reader of Chinese gets the first synonym that is not in Latin letters.
    pub fn named(name: &str, synonyms: &[String]) -> Self {
        match synonyms.iter().find(|synonym| name.is_ascii() && !synonym.is_ascii()) {
            Some(synonym) => Self::new("{}", vec![Argument::Name(name.into(), synonym.clone())]),
            None => Self::verbatim(name),
        }
    }

    pub fn joined(parts: impl IntoIterator<Item = Self>, separator: Self) -> Self {
        Self::new("{}", vec![Argument::List { parts: parts.into_iter().collect(), separator }])
    }

    /// "a, b and c".
    pub fn all_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::listed(parts, |first, last| sentence!("{} and {}", first, last))
    }

    /// "a, b or c".
    pub fn any_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::listed(parts, |first, last| sentence!("{} or {}", first, last))
    }

    fn listed(parts: impl IntoIterator<Item = Self>, ending: fn(Self, Self) -> Self) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        let last = parts.pop().unwrap_or_else(|| Self::verbatim(""));
        if parts.is_empty() { last } else { ending(Self::joined(parts, sentence!(", ")), last) }
    }

    pub fn english(&self) -> String {
        self.render(Audience::Trusted)
    }

    pub fn render(&self, audience: Audience) -> String {
        self.words(audience, Language::ENGLISH)
    }

    pub fn in_language(&self, language: Language) -> String {
        self.words(Audience::Trusted, language)
    }

    /// A translation may put the arguments in another order, as `{2}` and `{1}`.
    fn words(&self, audience: Audience, language: Language) -> String {
        let mut rest = language.translation(&self.template).unwrap_or(&self.template);
        let mut text = String::new();
        let mut next_index = 0;
        while let Some((before, after)) = rest.split_once('{')
            && let Some((number, after)) = after.split_once('}')
        {
            let index = number.parse::<usize>().map_or(next_index, |number| number.saturating_sub(1));
            next_index += 1;
            text += before;
            text.extend(self.arguments.get(index).map(|argument| argument.words(audience, language)));
            rest = after;
        }
        text + rest
    }
}

impl Argument {
    fn words(&self, audience: Audience, language: Language) -> String {
        match (self, audience) {
            (Self::Name(_, synonym), _) if language == Language::CHINESE => synonym.clone(),
            (Self::Plain(plain) | Self::Name(plain, _), _) => plain.clone(),
            (Self::Stored(stored), Audience::Trusted) => stored.0.clone(),
            (Self::Stored(_), Audience::WithoutValues) => "(withheld)".into(),
            (Self::Clause(clause), _) => clause.words(audience, language),
            (Self::List { parts, separator }, _) => {
                let parts: Vec<String> = parts.iter().map(|part| part.words(audience, language)).collect();
                parts.join(&separator.words(audience, language))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_text_is_printed_only_for_those_who_may_see_it() {
        let words = sentence!("{} holds {}", "a{}b", sentence!("only {}", StoredText::new("'x'".into())));
        assert_eq!(words.render(Audience::Trusted), "a{}b holds only 'x'");
        assert_eq!(words.render(Audience::WithoutValues), "a{}b holds only (withheld)");
        assert!(!format!("{words:?}").contains("'x'"));
    }

    #[test]
    fn a_translation_may_reorder_the_arguments() {
        let words = sentence!("write {} for {}", "a", Sentence::all_of(["b", "c", "d"].map(Sentence::verbatim)));
        assert_eq!(words.english(), "write a for b, c and d");
        assert_eq!(words.in_language(Language::CHINESE), "把 b、c和d 改写为 a");
    }
}
