//! Cuts a question into phrases, from left to right. The longest wins, and keeps every sense that it has.

use std::collections::HashMap;

use jiff::civil::Date;

use super::keywords::{Keyword, keyword};
use super::vocabulary::{Sense, Vocabulary};
use super::words::{Word, words};
use crate::BusinessCalendar;

const LONGEST_PHRASE: usize = 16;
const SMALL_NUMBERS: &str = "one 一|two 两 二|three 三|four 四|five 五|six 六|seven 七|eight 八|nine 九|ten 十";

#[derive(Clone, Debug)]
pub(super) struct Phrase {
    /// As the question has it.
    pub text: String,
    /// Empty if nothing accounts for it.
    pub senses: Vec<Sense>,
}

pub(super) struct Scanner<'a> {
    pub vocabulary: &'a Vocabulary,
    /// Stored values, by their exact keys.
    pub values: &'a HashMap<String, Vec<Sense>>,
    /// Exact keys that are fillers here, whatever else they are.
    pub extra_fillers: &'a [String],
    pub calendar: BusinessCalendar,
    pub today: Date,
}

/// The number that a text begins with, such as 30,000.5, and how many bytes it takes.
fn number_at(text: &str) -> Option<(String, usize)> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_digit() || b",.".contains(byte)).count();
    let written = text[..length].trim_end_matches([',', '.']);
    let is_grouped = written.split('.').next()?.split(',').skip(1).all(|group| group.len() == 3);
    let plain = written.replace(',', "");
    (is_grouped && plain.parse::<f64>().is_ok()).then_some((plain, written.len()))
}

impl Phrase {
    pub fn keyword(&self) -> Option<Keyword> {
        self.senses.iter().find_map(|sense| if let Sense::Keyword(keyword) = sense { Some(*keyword) } else { None })
    }

    pub fn has(&self, is_wanted: impl Fn(&Sense) -> bool) -> bool {
        self.senses.iter().any(is_wanted)
    }

    pub fn number(&self) -> Option<&str> {
        self.senses
            .iter()
            .find_map(|sense| if let Sense::Number(number) = sense { Some(number.as_str()) } else { None })
    }
}

impl Scanner<'_> {
    fn senses_of(&self, question: &str, phrase: &[Word]) -> Vec<Sense> {
        let exact: String = phrase.iter().map(|word| word.text.as_str()).collect();
        let stems: String = phrase.iter().map(|word| word.stem.as_str()).collect();
        let written = &question[phrase[0].start..phrase[phrase.len() - 1].end];
        let mut senses = self.vocabulary.names.get(&stems).cloned().unwrap_or_default();
        // A short code counts only if the question spells it exactly so.
        let is_spelt_so = |sense: &&Sense| {
            exact.len() > 2 || matches!(sense, Sense::Value { stored, is_label, .. } if *is_label || stored == written)
        };
        senses.extend(
            [&self.vocabulary.labels, self.values]
                .into_iter()
                .filter_map(|all| all.get(&exact))
                .flatten()
                .filter(is_spelt_so)
                .cloned(),
        );
        // "US", "IT" and "OR" are no keywords in a question that also has small letters.
        let is_code = written.len() == 2
            && written.bytes().all(|byte| byte.is_ascii_uppercase())
            && question.contains(char::is_lowercase);
        let is_defined = senses.iter().any(|sense| matches!(sense, Sense::Metric(_) | Sense::Term(_)));
        if self.extra_fillers.contains(&exact) && !is_defined {
            return vec![Sense::Keyword(Keyword::Filler)];
        }
        match keyword(&exact) {
            Some(_) if is_code || is_defined => {}
            // "Region" may be a dimension and "month" too, but "total" is never a value.
            Some(keyword @ Keyword::Grain(_)) => senses.push(Sense::Keyword(keyword)),
            Some(keyword) => senses = vec![Sense::Keyword(keyword)],
            None => {}
        }
        let small = (1..).zip(SMALL_NUMBERS.split('|')).find(|(_, names)| names.split(' ').any(|name| name == exact));
        senses.extend(small.map(|(number, _): (u32, _)| Sense::Number(number.to_string())));
        senses
    }

    /// The longest phrase that the words begin with, as its number of words and its senses.
    fn longest(&self, question: &str, lowercase: &str, words: &[Word]) -> (usize, Vec<Sense>) {
        let start = words[0].start;
        let words_in = |bytes: usize| words.iter().position(|word| word.end == start + bytes).map(|last| last + 1);
        let mut candidates = Vec::new();
        for length in (1..=LONGEST_PHRASE.min(words.len())).rev() {
            let senses = self.senses_of(question, &words[..length]);
            if !senses.is_empty() {
                candidates.extend(senses.into_iter().map(|sense| (length, sense)));
                break;
            }
        }
        if let Some((dated, bytes)) = self.calendar.period_at(&lowercase[start..], self.today) {
            candidates.extend(words_in(bytes).map(|length| (length, Sense::Period(dated))));
        }
        if let Some((number, bytes)) = number_at(&question[start..]) {
            candidates.extend(words_in(bytes).map(|length| (length, Sense::Number(number))));
        }
        let longest = candidates.iter().map(|(length, _)| *length).max().unwrap_or(1);
        (longest, candidates.into_iter().filter(|(length, _)| *length == longest).map(|(_, sense)| sense).collect())
    }

    pub fn phrases(&self, question: &str) -> Vec<Phrase> {
        let lowercase = question.to_ascii_lowercase();
        let words = words(question);
        let mut phrases: Vec<Phrase> = Vec::new();
        let mut at = 0;
        let mut unread_from = None;
        while at < words.len() {
            let (length, senses) = self.longest(question, &lowercase, &words[at..]);
            let mut start = words[at].start;
            // Words that nothing accounts for are kept together.
            if senses.is_empty() {
                if unread_from.is_some() {
                    phrases.pop();
                }
                start = *unread_from.get_or_insert(start);
            } else {
                unread_from = None;
            }
            phrases.push(Phrase { text: question[start..words[at + length - 1].end].to_owned(), senses });
            at += length;
        }
        // "Over" is a filler before a period, and a comparison before a number.
        for index in 1..phrases.len() {
            let is_only_number = phrases[index].senses.iter().all(|sense| matches!(sense, Sense::Number(_)));
            if phrases[index - 1].text.eq_ignore_ascii_case("over") && is_only_number {
                phrases[index - 1].senses = vec![Sense::Keyword(Keyword::Compare(crate::Operator::Greater))];
            }
        }
        phrases.retain(|phrase| phrase.keyword() != Some(Keyword::Filler));
        phrases
    }
}
