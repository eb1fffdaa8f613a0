//! The business's own words that one caller may use, each with all that it can mean.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sqlmend_catalog::{ColumnId, TableId, Type};
use sqlmend_sql::Guard;

use super::keywords::Keyword;
use super::words::{exact_key, name_key};
use crate::{Dated, Dimension, Metric, Semantics};

#[derive(Clone, Debug)]
pub(super) enum Sense {
    Metric(Arc<Metric>),
    Term(Arc<Metric>),
    HouseRule(String),
    Field(Arc<Dimension>),
    /// One of the columns that a metric may be dated by.
    Time(ColumnId),
    Table(TableId),
    Value {
        field: Arc<Dimension>,
        stored: String,
        is_label: bool,
    },
    Period(Dated),
    Number(String),
    Keyword(Keyword),
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    pub(super) names: HashMap<String, Vec<Sense>>,
    pub(super) labels: HashMap<String, Vec<Sense>>,
}

impl Vocabulary {
    fn add(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>, sense: &Sense) {
        let keys: BTreeSet<String> = names.into_iter().map(|name| name_key(name.as_ref())).collect();
        for key in keys {
            self.names.entry(key).or_default().push(sense.clone());
        }
    }

    fn add_table(&mut self, semantics: &Semantics, guard: &Guard, id: TableId) {
        let catalog = guard.catalog();
        let table = catalog.table(id);
        let entity = sqlmend_sql::links::entity(table).join(" ");
        self.add(table.synonyms.iter().chain([&table.name, &entity]), &Sense::Table(id));
        for rule in semantics.rules_of(id).into_iter().flat_map(|rules| &rules.exclusions) {
            self.add(rule.synonyms.iter().chain([&rule.name]), &Sense::HouseRule(rule.name.clone()));
        }
        for id in guard.access().columns(catalog, id) {
            let column = catalog.column(id);
            let names = column.synonyms.iter().chain([&column.name]);
            let has_labels = semantics.labels.iter().any(|(labelled, ..)| *labelled == id);
            if column.ty.is_dated() || semantics.usual_times.contains(&id) {
                self.add(names, &Sense::Time(id));
            } else if (column.ty == Type::Text || has_labels) && !column.name.eq_ignore_ascii_case("name") {
                self.add(names, &Sense::Field(semantics.dimension_of(catalog, id)));
            }
        }
    }

    pub fn new(semantics: &Semantics, metrics: &[Arc<Metric>], guard: &Guard) -> Self {
        let catalog = guard.catalog();
        let access = guard.access();
        let mut vocabulary = Self::default();
        let mut homes = BTreeSet::new();
        for metric in metrics {
            let sense =
                if metric.is_term { Sense::Term(Arc::clone(metric)) } else { Sense::Metric(Arc::clone(metric)) };
            vocabulary.add(metric.synonyms.iter().chain([&metric.name]), &sense);
            homes.extend(metric.leaves().iter().filter_map(|leaf| leaf.table()));
        }
        for dimension in semantics.dimensions.iter().filter(|dimension| dimension.is_visible(access)) {
            let names =
                dimension.synonyms.iter().map(String::as_str).chain([dimension.name.as_str(), dimension.short_name()]);
            vocabulary.add(names, &Sense::Field(Arc::clone(dimension)));
        }
        let tables: BTreeSet<TableId> =
            homes.into_iter().flat_map(|home| semantics.tables_above(catalog, home)).collect();
        for table in tables.into_iter().filter(|&table| access.allows_table(table)) {
            vocabulary.add_table(semantics, guard, table);
        }
        for (column, code, label) in semantics.labels.iter().filter(|(column, ..)| access.allows_column(*column)) {
            let sense =
                Sense::Value { field: semantics.dimension_of(catalog, *column), stored: code.clone(), is_label: true };
            vocabulary.labels.entry(exact_key(label)).or_default().push(sense);
        }
        vocabulary
    }
}
