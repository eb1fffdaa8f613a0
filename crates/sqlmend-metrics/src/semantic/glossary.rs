//! Finds the semantic file's words in a question. The longest phrase wins: "net revenue" does not name revenue.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Guard, Period, WordRole, Wording};

use super::fillers::mark_fillers;
use super::{Metric, Semantics};
use crate::{terms, units};

const LONGEST_PHRASE: usize = 12;
const RELATED_METRICS: usize = 4;

#[derive(Clone, Debug)]
enum Sense {
    Metric(Arc<Metric>),
    Table(TableId),
    Column(ColumnId),
    Code(ColumnId, String),
    /// A column's own name, which needs no explaining.
    Name(ColumnId),
}

/// The words that one caller may know.
#[derive(Debug, Default)]
pub struct Glossary {
    pub metrics: Vec<Arc<Metric>>,
    phrases: HashMap<Vec<String>, Vec<(String, Sense)>>,
    /// The names of tables, and of columns that rows can be grouped by.
    grouping_names: HashSet<Vec<String>>,
}

/// What a question names, each with the words that named it.
#[derive(Clone, Debug, Default)]
pub struct Mentions {
    /// For each phrase, the metrics or terms that it may mean.
    pub metrics: Vec<Vec<Arc<Metric>>>,
    pub tables: Vec<(String, TableId)>,
    pub columns: Vec<(String, ColumnId)>,
    pub codes: Vec<(String, ColumnId, String)>,
    pub times: Vec<ColumnId>,
}

impl Sense {
    fn role(&self, metrics: &[Arc<Metric>]) -> Option<WordRole> {
        match self {
            Self::Metric(_) => Some(WordRole::Defined),
            Self::Code(column, _) if metrics.iter().any(|metric| metric.filters_on(*column)) => None,
            Self::Code(..) => Some(WordRole::Value),
            Self::Table(_) | Self::Column(_) | Self::Name(_) => Some(WordRole::Name),
        }
    }
}

fn grouping_names(guard: &Guard) -> HashSet<Vec<String>> {
    let catalog = guard.catalog();
    let mut names = HashSet::new();
    for (id, table) in guard.access().tables(catalog) {
        names.insert(units(&table.name));
        for column in guard.access().columns(catalog, id).map(|id| catalog.column(id)) {
            let mut name = units(&column.name);
            let is_key = name.last().is_some_and(|last| ["id", "code", "key", "name"].contains(&last.as_str()));
            if is_key || !column.ty.is_number() {
                names.insert(name.clone());
            }
            if is_key {
                name.pop();
                names.insert(name);
            }
        }
    }
    names
}

impl Glossary {
    pub fn new(semantics: &Semantics, guard: &Guard) -> Self {
        let catalog = guard.catalog();
        let access = guard.access();
        let metrics: Vec<Arc<Metric>> =
            semantics.metrics.iter().filter(|metric| metric.is_visible(guard)).cloned().collect();
        let mut phrases: HashMap<Vec<String>, Vec<(String, Sense)>> = HashMap::new();
        let mut add = |text: &String, sense: Sense| phrases.entry(units(text)).or_default().push((text.clone(), sense));
        for metric in &metrics {
            [&metric.name]
                .into_iter()
                .chain(&metric.synonyms)
                .for_each(|name| add(name, Sense::Metric(Arc::clone(metric))));
        }
        for (id, table) in access.tables(catalog) {
            table.synonyms.iter().for_each(|name| add(name, Sense::Table(id)));
            for id in access.columns(catalog, id) {
                let column = catalog.column(id);
                column.synonyms.iter().for_each(|name| add(name, Sense::Column(id)));
                // So that "sales rep" is not taken for the metric "sales".
                if !metrics.is_empty() && column.name.contains(['_', ' ']) {
                    add(&column.name, Sense::Name(id));
                }
            }
        }
        for (column, code, name) in semantics.labels.iter().filter(|(column, ..)| access.allows_column(*column)) {
            add(name, Sense::Code(*column, code.clone()));
        }
        let grouping_names = if metrics.is_empty() { HashSet::new() } else { grouping_names(guard) };
        Self { metrics, phrases, grouping_names }
    }

    /// The longest phrase that these words begin with, as its length and its senses.
    fn phrase_at(&self, units: &[String]) -> Option<(usize, &Vec<(String, Sense)>)> {
        let mut lengths = (1..=LONGEST_PHRASE.min(units.len())).rev();
        lengths.find_map(|length| Some((length, self.phrases.get(&units[..length])?)))
    }

    /// The question's words with their roles, if it asks for these metrics and terms. Stored values are left unread.
    pub fn wording(&self, question: &str, periods: &[Period], metrics: &[Arc<Metric>]) -> Wording {
        let mut wording = Wording::of(question);
        for period in periods {
            wording.mark(&period.phrase, WordRole::Defined);
        }
        let units = wording.stems();
        let mut at = 0;
        while at < units.len() {
            let Some((length, senses)) = self.phrase_at(&units[at..]) else {
                at += 1;
                continue;
            };
            let roles: Vec<WordRole> = senses.iter().filter_map(|(_, sense)| sense.role(metrics)).collect();
            let strongest =
                [WordRole::Defined, WordRole::Value, WordRole::Name].into_iter().find(|role| roles.contains(role));
            if let Some(role) = strongest {
                wording.mark_words(at..at + length, role);
            }
            at += length;
        }
        mark_fillers(&mut wording);
        for start in 0..units.len() {
            for end in start + 1..=units.len().min(start + LONGEST_PHRASE) {
                if self.grouping_names.contains(&units[start..end]) {
                    wording.mark_words(start..end, WordRole::Name);
                }
            }
        }
        wording
    }

    pub fn mentions(&self, guard: &Guard, question: &str) -> Mentions {
        let units = if self.phrases.is_empty() { Vec::new() } else { units(question) };
        let mut found = Mentions::default();
        let mut at = 0;
        while at < units.len() {
            let longest = self.phrase_at(&units[at..]);
            let mut metrics: Vec<Arc<Metric>> = Vec::new();
            for (text, sense) in longest.into_iter().flat_map(|(_, senses)| senses.iter().cloned()) {
                if let Sense::Column(column) | Sense::Name(column) = sense
                    && guard.catalog().column(column).ty.is_dated()
                {
                    found.times.push(column);
                }
                match sense {
                    Sense::Metric(metric) if metrics.iter().all(|other| other.name != metric.name) => {
                        metrics.push(metric)
                    }
                    Sense::Table(table) if !found.tables.iter().any(|(_, other)| *other == table) => {
                        found.tables.push((text, table))
                    }
                    Sense::Column(column) if !found.columns.iter().any(|(_, other)| *other == column) => {
                        found.columns.push((text, column))
                    }
                    Sense::Code(column, code) if !found.codes.iter().any(|(other, ..)| *other == text) => {
                        found.codes.push((text, column, code))
                    }
                    _ => {}
                }
            }
            let is_known = |known: &Vec<Arc<Metric>>| {
                known.iter().map(|metric| &metric.name).eq(metrics.iter().map(|metric| &metric.name))
            };
            if !metrics.is_empty() && !found.metrics.iter().any(is_known) {
                found.metrics.push(metrics);
            }
            at += longest.map_or(1, |(length, _)| length);
        }
        found
    }

    /// Metrics that share most of a name, or several words of their description, with the question.
    pub fn related(&self, question: &str) -> Vec<Arc<Metric>> {
        let asked = if self.metrics.is_empty() { Vec::new() } else { terms(question) };
        let shared = |text: &String| {
            let own = terms(text);
            (own.iter().filter(|term| asked.contains(term)).count(), own.len())
        };
        let is_related = |metric: &&Arc<Metric>| {
            [&metric.name].into_iter().chain(&metric.synonyms).map(shared).any(|(common, all)| 2 * common > all)
                || metric.description.iter().any(|text| shared(text).0 > 2)
        };
        self.metrics
            .iter()
            .filter(|metric| metric.unanswerable.is_none())
            .filter(is_related)
            .take(RELATED_METRICS)
            .cloned()
            .collect()
    }
}
