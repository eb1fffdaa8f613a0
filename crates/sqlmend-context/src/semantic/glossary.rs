//! Finds the semantic file's words in a question. The longest phrase wins: "net revenue" does not name revenue.

use std::collections::HashMap;
use std::sync::Arc;

use sqlmend_analysis::Guard;
use sqlmend_catalog::{ColumnId, TableId};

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
    pub fn new(semantics: &Semantics, guard: &Guard) -> Self {
        let (catalog, access) = (guard.catalog(), guard.access());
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
        Self { metrics, phrases }
    }

    pub fn mentions(&self, guard: &Guard, question: &str) -> Mentions {
        let units = if self.phrases.is_empty() { Vec::new() } else { units(question) };
        let (mut found, mut at) = (Mentions::default(), 0);
        while at < units.len() {
            let mut lengths = (1..=LONGEST_PHRASE.min(units.len() - at)).rev();
            let longest = lengths.find_map(|length| Some((length, self.phrases.get(&units[at..at + length])?)));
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
