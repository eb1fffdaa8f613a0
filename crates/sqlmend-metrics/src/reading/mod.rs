//! From a question to a request, with no model. Every word must be accounted for, and no word may have two
//! readings: otherwise this declines. It never guesses.

mod assembling;
mod doubts;
mod keywords;
mod roles;
mod scanning;
mod vocabulary;
mod words;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::civil::Date;
use sqlmend_catalog::{ColumnId, Type};
use sqlmend_sql::Guard;

use self::keywords::Keyword;
use self::roles::Caster;
use self::scanning::{Phrase, Scanner};
use self::vocabulary::Sense;
use self::words::exact_key;
use crate::compiler::values_query;
use crate::{Dated, Dimension, Glossary, Metric, MetricRequest, Setting};

pub(crate) use self::vocabulary::Vocabulary;

/// A longer text is no question for a metric.
const LONGEST_QUESTION_BYTES: usize = 600;
const MAX_FIELDS_SEARCHED: usize = 24;

/// A value that a field is known to hold.
#[derive(Clone, Debug)]
pub struct StoredValue {
    pub field: Arc<Dimension>,
    pub text: String,
}

/// A question, and all that is known beside its words.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub text: &'a str,
    pub today: Date,
    /// The request that it follows up.
    pub earlier: Option<&'a MetricRequest>,
    /// What a person chose, where a word names several metrics or a metric has several times.
    pub chosen_metrics: &'a [Arc<Metric>],
    pub chosen_times: &'a [ColumnId],
    pub values: &'a [StoredValue],
    /// For a question about a change: words that ask why. Its periods are then the caller's to read.
    pub change_words: &'a [&'a str],
}

#[derive(Clone, Debug)]
pub struct Read {
    pub request: MetricRequest,
    /// The question's own, if it has one.
    pub period: Option<Dated>,
    /// The question's words for its conditions.
    pub condition_words: Vec<String>,
}

/// Why a question was not read.
#[derive(Clone, Debug, Default)]
pub struct Unread {
    /// Empty if it names no metric.
    pub words: Vec<String>,
}

impl Unread {
    fn at(text: &str) -> Self {
        Self { words: vec![text.to_owned()] }
    }
}

impl Glossary {
    fn phrases(&self, guard: &Guard, question: &Question) -> Vec<Phrase> {
        let mut values: HashMap<String, Vec<Sense>> = HashMap::new();
        for value in question.values.iter().filter(|value| value.text.contains(char::is_alphabetic)) {
            let sense = Sense::Value { field: Arc::clone(&value.field), stored: value.text.clone(), is_label: false };
            values.entry(exact_key(&value.text)).or_default().push(sense);
        }
        let extra_fillers: Vec<String> = question.change_words.iter().map(|phrase| exact_key(phrase)).collect();
        let calendar = self.semantics.business_calendar;
        Scanner {
            vocabulary: self.vocabulary(guard),
            values: &values,
            extra_fillers: &extra_fillers,
            calendar,
            today: question.today,
        }
        .phrases(question.text)
    }

    pub fn read(&self, guard: &Guard, question: &Question) -> Result<Read, Unread> {
        if question.text.len() > LONGEST_QUESTION_BYTES || self.metrics.iter().all(|metric| metric.is_term) {
            return Err(Unread::default());
        }
        let phrases = self.phrases(guard, question);
        let names_metric = phrases.iter().any(|phrase| phrase.has(|sense| matches!(sense, Sense::Metric(_))));
        if !names_metric && question.earlier.is_none() {
            return Err(Unread::default());
        }
        let mut unread = Vec::new();
        for (index, phrase) in phrases.iter().enumerate().filter(|(_, phrase)| phrase.senses.is_empty()) {
            // "Including tax" says more than "tax".
            let lead = phrases[..index]
                .last()
                .filter(|before| matches!(before.keyword(), Some(Keyword::Including | Keyword::Not)));
            let space = if phrase.text.is_ascii() { " " } else { "" };
            unread.push(lead.map_or(phrase.text.clone(), |lead| format!("{}{space}{}", lead.text, phrase.text)));
        }
        if !unread.is_empty() {
            return Err(Unread { words: unread });
        }
        let caster = Caster::new(self, guard, question, &phrases)?;
        let roles = caster.roles()?;
        assembling::assemble(&caster, &roles)
    }

    /// For each dimension of these metrics that holds text, a query for its values.
    pub fn value_queries(&self, guard: &Guard, metrics: &[Arc<Metric>]) -> Vec<(Arc<Dimension>, String)> {
        let setting = Setting::without_data(&self.semantics, guard);
        let mut queries: Vec<(Arc<Dimension>, String)> = Vec::new();
        for metric in metrics {
            for dimension in metric.dimensions.iter().chain(&self.semantics.dimensions) {
                let holds_text =
                    matches!(dimension.expression.ty, Type::Text | Type::Unknown) && dimension.grain.is_none();
                let is_new = queries.iter().all(|(known, _)| known != dimension);
                if holds_text
                    && is_new
                    && queries.len() < MAX_FIELDS_SEARCHED
                    && self.reaches(guard, metric, &dimension.name)
                {
                    queries.extend(values_query(&setting, dimension).map(|sql| (Arc::clone(dimension), sql)));
                }
            }
        }
        queries
    }
}
