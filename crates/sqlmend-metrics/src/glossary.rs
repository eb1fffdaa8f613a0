//! Finds the semantic file's words in a question. The longest phrase wins: "net revenue" does not name revenue.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::Guard;

use crate::compiler::is_computable;
use crate::reading::Vocabulary;
use crate::{Metric, Semantics, terms, units};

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
    pub semantics: Arc<Semantics>,
    pub metrics: Vec<Arc<Metric>>,
    phrases: HashMap<Vec<String>, Vec<(String, Sense)>>,
    vocabulary: OnceLock<Vocabulary>,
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

impl Glossary {
    pub fn new(semantics: &Arc<Semantics>, guard: &Guard) -> Self {
        let catalog = guard.catalog();
        let access = guard.access();
        let mut metrics = semantics.metrics.clone();
        metrics.retain(|metric| !metric.is_hidden && is_computable(semantics, guard, metric));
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
        Self { semantics: Arc::clone(semantics), metrics, phrases, vocabulary: OnceLock::new() }
    }

    pub(crate) fn vocabulary(&self, guard: &Guard) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::new(&self.semantics, &self.metrics, guard))
    }

    /// The named fields that a metric can be split by, and the columns that it lists.
    pub fn fields_of(&self, guard: &Guard, metric: &Metric) -> Vec<String> {
        let Some(first) = metric.leaves()[0].table() else { return Vec::new() };
        let mut names: Vec<String> = metric.dimensions.iter().map(|dimension| dimension.name.clone()).collect();
        for name in self.semantics.field_names(first) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.retain(|name| self.reaches(guard, metric, name));
        names
    }

    /// Whether each row that a metric measures has one value of this field.
    pub fn reaches(&self, guard: &Guard, metric: &Metric, field: &str) -> bool {
        metric.leaves().iter().all(|leaf| {
            let located =
                leaf.table().and_then(|table| self.semantics.locate(guard.catalog(), table, field, &leaf.via).ok());
            located.is_some_and(|located| located.is_visible(guard.access()))
        })
    }

    /// The names of the house rules that leave out rows of a metric.
    pub fn house_rules_of(&self, guard: &Guard, metric: &Metric) -> Vec<String> {
        let mut names = Vec::new();
        for table in metric.leaves().iter().filter_map(|leaf| leaf.table()) {
            for (_, rule) in self.semantics.exclusions_for(guard.catalog(), table).unwrap_or_default() {
                if !names.contains(&rule.name) {
                    names.push(rule.name.clone());
                }
            }
        }
        names
    }

    /// The longest phrase that these words begin with, as its length and its senses.
    fn phrase_at(&self, units: &[String]) -> Option<(usize, &Vec<(String, Sense)>)> {
        let mut lengths = (1..=LONGEST_PHRASE.min(units.len())).rev();
        lengths.find_map(|length| Some((length, self.phrases.get(&units[..length])?)))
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
