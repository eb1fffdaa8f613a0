//! Which words of a question are accounted for. A question that adds any other to a metric's name is not that metric.

use crate::spelling::{is_unspaced, stems, words};

/// What a word does in a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordRole {
    /// A metric, a term or a period.
    Defined,
    /// A stored value, a code's label or a number.
    Value,
    /// "What", "our", "是多少".
    Filler,
    /// "By", "each", "top", "各".
    Grouping,
    /// A table or a column. It is accounted for only as a grouping or beside a value: "sales team" is not sales.
    Name,
}

#[derive(Clone, Debug)]
struct Word {
    written: String,
    stem: String,
    role: Option<WordRole>,
}

/// A question as words in the singular and single Chinese characters, each with its role if that is known.
#[derive(Clone, Debug, Default)]
pub struct Wording {
    words: Vec<Word>,
    /// Something beside the question changes its meaning: background, or the question that it follows up.
    pub is_qualified: bool,
}

impl Wording {
    pub fn of(question: &str) -> Self {
        let mut all = Vec::new();
        for (written, stem) in words(question).into_iter().zip(stems(question)) {
            if is_unspaced(&written) {
                all.extend(written.chars().map(|one| Word { written: one.into(), stem: one.into(), role: None }));
            } else {
                all.push(Word { written, stem, role: None });
            }
        }
        Self { words: all, is_qualified: false }
    }

    pub fn stems(&self) -> Vec<String> {
        self.words.iter().map(|word| word.stem.clone()).collect()
    }

    /// Gives a role to those of these words that have none.
    pub fn mark_words(&mut self, range: std::ops::Range<usize>, role: WordRole) {
        for word in &mut self.words[range] {
            word.role.get_or_insert(role);
        }
    }

    /// Gives a role to a phrase wherever it stands. A value outranks a name, and no other role replaces one.
    pub fn mark(&mut self, phrase: &str, role: WordRole) {
        let wanted = Self::of(phrase).stems();
        if wanted.is_empty() || wanted.len() > self.words.len() {
            return;
        }
        for start in 0..=self.words.len() - wanted.len() {
            let found = &mut self.words[start..start + wanted.len()];
            if !found.iter().map(|word| &word.stem).eq(&wanted) {
                continue;
            }
            for word in found {
                if word.role.is_none() || (role == WordRole::Value && word.role == Some(WordRole::Name)) {
                    word.role = Some(role);
                }
            }
        }
    }

    /// Whether a phrase stands in the question on words that are not yet accounted for.
    pub fn leaves_unread(&self, phrase: &str) -> bool {
        let mut marked = self.clone();
        marked.mark(phrase, WordRole::Value);
        marked.unread() != self.unread()
    }

    fn is_name_placed(&self, index: usize) -> bool {
        let is_skipped = |word: &&Word| matches!(word.role, Some(WordRole::Name | WordRole::Filler));
        let before = self.words[..index].iter().rev().find(|word| !is_skipped(word));
        let after = self.words[index..].iter().find(|word| word.role != Some(WordRole::Name));
        before.is_some_and(|word| matches!(word.role, Some(WordRole::Grouping | WordRole::Value)))
            || after.is_some_and(|word| word.role == Some(WordRole::Value))
    }

    /// Each run of words that nothing accounts for.
    pub fn unread(&self) -> Vec<String> {
        let mut runs: Vec<String> = Vec::new();
        let mut is_in_run = false;
        for (index, word) in self.words.iter().enumerate() {
            let is_unread = match word.role {
                None => true,
                Some(WordRole::Name) => !self.is_name_placed(index),
                Some(_) => false,
            };
            match runs.last_mut() {
                Some(run) if is_unread && is_in_run => {
                    if !is_unspaced(&word.written) {
                        run.push(' ');
                    }
                    run.push_str(&word.written);
                }
                _ if is_unread => runs.push(word.written.clone()),
                _ => {}
            }
            is_in_run = is_unread;
        }
        runs
    }

    pub fn is_read_whole(&self) -> bool {
        !self.is_qualified && self.unread().is_empty()
    }
}
