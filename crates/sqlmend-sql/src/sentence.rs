//! A sentence that has not been put into words yet, so that no code can read it.

use std::borrow::Cow;
use std::fmt;

/// Who will read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A person, or a model that may be shown the data.
    Trusted,
    /// A hosted model, under `share_values = false`.
    WithoutValues,
}

/// Text that came from rows. It has no `Display`, and its `Debug` shows nothing, so only `Sentence` can print it.
#[derive(Clone, PartialEq)]
pub struct StoredText(String);

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A name, a number, or a part of the query.
    Plain(String),
    Stored(StoredText),
    Clause(Sentence),
}

/// A template in which each `{}` stands for the next argument. `sentence!` makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    template: Cow<'static, str>,
    arguments: Vec<Argument>,
}

/// Like `format!` with `{}` alone, but the arguments stay apart from the template.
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

impl From<&'static str> for Sentence {
    fn from(sentence: &'static str) -> Self {
        Self::new(sentence, Vec::new())
    }
}

impl Sentence {
    pub fn new(template: &'static str, arguments: Vec<Argument>) -> Self {
        Self { template: template.into(), arguments }
    }

    /// For text that is someone else's, such as an engine's error, or that the history kept.
    pub fn verbatim(text: impl Into<String>) -> Self {
        Self::new("{}", vec![Argument::Plain(text.into())])
    }

    pub fn joined(parts: Vec<Self>, separator: &str) -> Self {
        let template = vec!["{}"; parts.len()].join(separator);
        Self { template: template.into(), arguments: parts.into_iter().map(Argument::Clause).collect() }
    }

    pub fn render(&self, audience: Audience) -> String {
        let mut pieces = self.template.splitn(self.arguments.len() + 1, "{}");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for (argument, piece) in self.arguments.iter().zip(pieces) {
            match (argument, audience) {
                (Argument::Plain(plain), _) => text += plain,
                (Argument::Stored(stored), Audience::Trusted) => text += &stored.0,
                (Argument::Stored(_), Audience::WithoutValues) => text += "(withheld)",
                (Argument::Clause(clause), _) => text += &clause.render(audience),
            }
            text += piece;
        }
        text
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
}
