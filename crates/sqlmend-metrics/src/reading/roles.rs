//! Gives each phrase the one role that it can have beside the question's metrics.

use std::sync::Arc;

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Guard, stems};

use super::keywords::Keyword;
use super::scanning::Phrase;
use super::vocabulary::Sense;
use super::{Question, Unread};
use crate::{Dated, Dimension, Glossary, Metric};

/// A value that is one of these words more often describes the number: "low satisfaction", "new revenue".
const COMMON_WORDS: &str = "high low medium normal new old other large small big open active none unknown all average net gross \
    real first last next best worst good bad actual expected standard annual recurring direct full \
    target budget forecast goal plan quota share trend rate margin cost loss profit return gap 目标 预算 预测 计划 高 低 中 新 老 其他 全部 平均 净";
/// A value of a column that the file does not name counts only in the measured table, or this many keys from it.
const NEAR_HOPS: usize = 1;

#[derive(Clone, Debug)]
pub(super) enum Role {
    Metric(Arc<Metric>),
    Term(Arc<Metric>),
    HouseRule(String),
    Field(Arc<Dimension>),
    Time(ColumnId),
    /// With the field that names its rows, if it has one.
    Table(TableId, Option<Arc<Dimension>>),
    Value(Arc<Dimension>, Vec<String>),
    Period(Dated),
    Number(String),
    Keyword(Keyword),
}

pub(super) struct Caster<'a> {
    pub glossary: &'a Glossary,
    pub guard: &'a Guard,
    pub question: &'a Question<'a>,
    pub phrases: &'a [Phrase],
    /// Those that the request will have.
    pub metrics: Vec<Arc<Metric>>,
    /// The phrases that name them, each with its metric.
    named: Vec<(usize, Arc<Metric>)>,
}

fn is_metric(sense: &Sense) -> bool {
    matches!(sense, Sense::Metric(_))
}

fn is_value(sense: &Sense) -> bool {
    matches!(sense, Sense::Value { .. })
}

/// Whether a metric's name stands where it is something else: "by customer", "enterprise customers", "the sales channel".
fn is_something_else(phrases: &[Phrase], index: usize) -> bool {
    let phrase = &phrases[index];
    let before = index.checked_sub(1).map(|before| &phrases[before]);
    let follows_value = before.is_some_and(|before| before.has(is_value) && !before.has(is_metric));
    let is_grouped = before.is_some_and(|before| {
        before.number().is_some() || matches!(before.keyword(), Some(Keyword::By | Keyword::Which))
    });
    let is_table = phrase.has(|sense| matches!(sense, Sense::Table(_)));
    let is_field = phrase.has(|sense| matches!(sense, Sense::Field(_)));
    let is_in_list = index >= 2 && phrases[index - 2].keyword() == Some(Keyword::And);
    let precedes_field = phrases.get(index + 1).is_some_and(|next| next.has(|sense| matches!(sense, Sense::Field(_))));
    (follows_value && is_table && !is_in_list)
        || (is_grouped && (is_table || is_field))
        || (phrase.has(is_value) && precedes_field)
}

impl<'a> Caster<'a> {
    pub fn new(
        glossary: &'a Glossary,
        guard: &'a Guard,
        question: &'a Question<'a>,
        phrases: &'a [Phrase],
    ) -> Result<Self, Unread> {
        let candidates: Vec<usize> = (0..phrases.len()).filter(|&index| phrases[index].has(is_metric)).collect();
        let mut places: Vec<usize> =
            candidates.iter().copied().filter(|&index| !is_something_else(phrases, index)).collect();
        if places.is_empty() && question.earlier.is_none() {
            places = candidates;
        }
        let mut named = Vec::new();
        for index in places {
            let mut meant: Vec<&Arc<Metric>> = phrases[index]
                .senses
                .iter()
                .filter_map(|sense| if let Sense::Metric(metric) = sense { Some(metric) } else { None })
                .collect();
            if meant.len() > 1 {
                meant.retain(|metric| question.chosen_metrics.iter().any(|chosen| chosen.name == metric.name));
            }
            let [only] = meant[..] else { return Err(Unread::at(&phrases[index].text)) };
            named.push((index, Arc::clone(only)));
        }
        let mut metrics = Vec::new();
        let adds = phrases.iter().any(|phrase| phrase.keyword() == Some(Keyword::Also));
        if let Some(earlier) = question.earlier
            && (named.is_empty() || adds)
        {
            for name in &earlier.metrics {
                metrics.push(
                    glossary.metrics.iter().find(|metric| metric.name == *name).cloned().ok_or_else(Unread::default)?,
                );
            }
        }
        for (_, metric) in &named {
            if metrics.iter().all(|known| known.name != metric.name) {
                metrics.push(Arc::clone(metric));
            }
        }
        Ok(Self { glossary, guard, question, phrases, metrics, named })
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Metric> {
        self.metrics.iter().flat_map(|metric| metric.leaves())
    }

    fn reaches(&self, field: &Dimension) -> bool {
        self.metrics.iter().all(|metric| self.glossary.reaches(self.guard, metric, &field.name))
    }

    fn is_declared(&self, field: &Arc<Dimension>) -> bool {
        field.is_named() || self.metrics.iter().any(|metric| metric.dimensions.contains(field))
    }

    fn is_near(&self, field: &Dimension) -> bool {
        self.leaves().filter_map(Metric::table).all(|home| {
            let located = self.glossary.semantics.locate(self.guard.catalog(), home, &field.name, &[]);
            located.is_ok_and(|located| located.path.len() <= NEAR_HOPS)
        })
    }

    /// The fields that a phrase may name. A dimension of the file beats a column that happens to have the name.
    fn fields(&self, phrase: &Phrase) -> Vec<Arc<Dimension>> {
        let mut fields: Vec<Arc<Dimension>> = Vec::new();
        for sense in &phrase.senses {
            if let Sense::Field(field) = sense
                && !fields.contains(field)
            {
                fields.push(Arc::clone(field));
            }
        }
        // Where the business has given the word a meaning that this metric lacks, no other will do.
        if fields.iter().any(|field| self.is_declared(field)) {
            fields.retain(|field| self.is_declared(field));
        }
        fields.retain(|field| self.reaches(field));
        fields
    }

    /// The field that stands for a table's rows: one that the metrics list, or a name that no two rows share.
    fn naming_field(&self, id: TableId) -> Option<Arc<Dimension>> {
        let catalog = self.guard.catalog();
        let position = catalog.table(id).position("name")?;
        let field = self.glossary.semantics.dimension_of(catalog, ColumnId { table: id, position });
        let is_listed = self.metrics.iter().any(|metric| metric.dimensions.contains(&field));
        ((is_listed || catalog.table(id).is_unique_on(&[position])) && self.reaches(&field)).then_some(field)
    }

    fn table(&self, phrase: &Phrase) -> Option<Role> {
        let catalog = self.guard.catalog();
        let is_reached = |table: &TableId| {
            self.leaves()
                .filter_map(Metric::table)
                .all(|home| self.glossary.semantics.tables_above(catalog, home).contains(table))
        };
        let tables: Vec<TableId> = phrase
            .senses
            .iter()
            .filter_map(|sense| if let Sense::Table(table) = sense { Some(*table) } else { None })
            .filter(is_reached)
            .collect();
        let [only] = tables[..] else { return None };
        Some(Role::Table(only, self.naming_field(only)))
    }

    /// Whether a condition on this field would fight the definition or a house rule: "revenue from cancelled orders".
    fn is_defining(&self, field: &Dimension) -> bool {
        let mut columns: Vec<ColumnId> = self.metrics.iter().flat_map(|metric| metric.filtered_columns()).collect();
        columns.extend(self.leaves().filter_map(Metric::measure).flat_map(|measure| measure.expression.columns()));
        columns.extend(self.glossary.semantics.exclusions().flat_map(crate::Exclusion::columns));
        let is_in_filter = |metric: &Metric| {
            metric.filters.iter().flat_map(|filter| filter.names()).any(|name| name.ends_with(field.short_name()))
        };
        field.column().is_some_and(|column| columns.contains(&column)) || self.leaves().any(is_in_filter)
    }

    /// "In euros" may ask for a conversion.
    fn may_be_unit(&self, field: &Dimension, phrase: &Phrase) -> bool {
        let is_split_by_it = self.leaves().all(|leaf| {
            leaf.measure().is_some_and(|measure| measure.currency.is_some() && measure.currency == field.column())
        });
        let name = field
            .column()
            .map_or(field.name.clone(), |column| format!("{} {}", field.name, self.guard.catalog().label(column)));
        let is_currency = stems(&name)
            .iter()
            .any(|word| ["currency", "ccy", "unit", "uom"].contains(&word.as_str()) || word.contains('币'));
        let is_own_unit = self
            .metrics
            .iter()
            .any(|metric| metric.unit.as_ref().is_some_and(|unit| unit.eq_ignore_ascii_case(&phrase.text)));
        (is_currency || is_own_unit) && !is_split_by_it
    }

    /// The fields that are named beside a value, or beside the list of values that it stands in.
    fn fields_beside(&self, index: usize) -> Vec<Arc<Dimension>> {
        let is_in_list = |phrase: &&Phrase| {
            (phrase.has(is_value) && self.fields(phrase).is_empty())
                || matches!(phrase.keyword(), Some(Keyword::And | Keyword::Or | Keyword::Not))
        };
        let before = self.phrases[..index].iter().rev().find(|phrase| !is_in_list(phrase));
        let after = self.phrases[index + 1..].iter().find(|phrase| !is_in_list(phrase));
        before.into_iter().chain(after).flat_map(|phrase| self.fields(phrase)).collect()
    }

    fn value(&self, index: usize) -> Option<Role> {
        let phrase = &self.phrases[index];
        let mut found: Vec<(&Arc<Dimension>, &String, bool)> = Vec::new();
        for sense in &phrase.senses {
            if let Sense::Value { field, stored, is_label } = sense
                && self.reaches(field)
            {
                found.push((field, stored, *is_label));
            }
        }
        let beside = self.fields_beside(index);
        let is_field_named = found.iter().any(|(field, ..)| beside.contains(field));
        let has_versions = |field: &Dimension| self.glossary.semantics.validity_of(field.table).is_some();
        type Preference<'a> = &'a dyn Fn(&(&Arc<Dimension>, &String, bool)) -> bool;
        let preferences: [Preference; 3] = [
            &|(field, ..)| beside.contains(field),
            &|(field, _, is_label)| *is_label || self.is_declared(field),
            &|(field, ..)| !has_versions(field),
        ];
        for is_preferred in preferences {
            if found.iter().any(is_preferred) {
                found.retain(is_preferred);
            }
        }
        let &(field, _, is_label) = found.first()?;
        let is_before_table = self
            .phrases
            .get(index + 1)
            .is_some_and(|next| next.has(|sense| matches!(sense, Sense::Table(table) if *table == field.table)));
        let is_common = COMMON_WORDS.split_whitespace().any(|word| word.eq_ignore_ascii_case(&phrase.text));
        let is_doubtful = (is_common && !is_before_table)
            || self.may_be_unit(field, phrase)
            || !(is_label || self.is_declared(field) || self.is_near(field));
        if found.iter().any(|(other, ..)| *other != field)
            || self.is_defining(field)
            || (is_doubtful && !is_field_named)
        {
            return None;
        }
        let mut stored: Vec<String> = found.iter().map(|(_, stored, _)| (*stored).clone()).collect();
        stored.sort();
        stored.dedup();
        Some(Role::Value(Arc::clone(field), stored))
    }

    fn role(&self, index: usize) -> Option<Role> {
        if let Some((_, metric)) = self.named.iter().find(|(place, _)| *place == index) {
            return Some(Role::Metric(Arc::clone(metric)));
        }
        let phrase = &self.phrases[index];
        let before = index.checked_sub(1).and_then(|before| self.phrases[before].keyword());
        if let Some(number) = phrase.number()
            && (phrase.senses.len() == 1 || matches!(before, Some(Keyword::Compare(_) | Keyword::Top(_))))
        {
            return Some(Role::Number(number.to_owned()));
        }
        let value = self.value(index);
        for sense in &phrase.senses {
            match sense {
                Sense::HouseRule(name)
                    if matches!(before, Some(Keyword::Including | Keyword::Not | Keyword::With | Keyword::And)) =>
                {
                    return Some(Role::HouseRule(name.clone()));
                }
                Sense::Term(term) if term.table().is_some() => return Some(Role::Term(Arc::clone(term))),
                // A customer may be called April.
                Sense::Period(dated) if dated.is_named && phrase.has(is_value) => return None,
                Sense::Period(dated) => return Some(Role::Period(dated.clone())),
                Sense::Time(column)
                    if self.leaves().all(|leaf| leaf.times.contains(column)) && phrase.keyword().is_none() =>
                {
                    return Some(Role::Time(*column));
                }
                _ => {}
            }
        }
        match &self.fields(phrase)[..] {
            [] => {}
            [only] if phrase.keyword().is_none() || only.is_named() => return Some(Role::Field(Arc::clone(only))),
            _ if phrase.keyword().is_none() => return None,
            _ => {}
        }
        phrase.keyword().map(Role::Keyword).or_else(|| self.table(phrase)).or(value)
    }

    pub fn roles(&self) -> Result<Vec<Role>, Unread> {
        (0..self.phrases.len())
            .map(|index| self.role(index).ok_or_else(|| Unread::at(&self.phrases[index].text)))
            .collect()
    }
}
