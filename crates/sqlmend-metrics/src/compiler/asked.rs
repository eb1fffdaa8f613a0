//! A request with each of its names looked up.

use std::sync::Arc;

use sqlmend_catalog::ColumnId;
use sqlmend_sql::{Period, Sentence, nearest, sentence};

use super::Unit;
use super::conditions::Test;
use super::frames::{Range, Timing};
use super::layout::Output;
use super::setting::Step;
use super::timed_fields::days_kept;
use super::writer::Writer;
use crate::semantic::{Formula, same_name};
use crate::{Condition, Dimension, Grain, Metric, MetricRequest, Operator};

/// Far more of each than a result can show.
const MAX_ITEMS: usize = 50;
/// dbt's name for the time of each metric.
pub(super) const METRIC_TIME: &str = "metric_time";

/// A column that the result is split by.
pub(super) struct Key {
    pub field: String,
    pub title: String,
    /// Its name in every step.
    pub column: String,
}

pub(super) enum RowCondition {
    Field(String, Test),
    Term(Arc<Metric>),
}

#[derive(Default)]
pub(super) struct Asked {
    pub request: MetricRequest,
    pub period: Option<Period>,
    pub metrics: Vec<Arc<Metric>>,
    pub keys: Vec<Key>,
    /// With a grain, the name of the period's column in every step.
    pub period_column: Option<String>,
    /// How many keys stand before the period in the result.
    period_place: usize,
    pub row_conditions: Vec<RowCondition>,
    pub group_conditions: Vec<(Arc<Metric>, Test)>,
    /// Metrics that only `order` names.
    pub sorting_metrics: Vec<Arc<Metric>>,
}

fn nearest_of<'a>(wanted: &str, names: impl Iterator<Item = &'a String>) -> Sentence {
    let near = nearest(wanted, names.map(|name| (name.clone(), name.as_str())));
    if near.is_empty() {
        sentence!("the semantic file defines none")
    } else {
        sentence!("the nearest are `{}`", near.join("`, `"))
    }
}

impl Writer<'_> {
    /// A metric's own name beats another's synonym.
    pub fn metrics_called(&self, name: &str, is_term: bool) -> Vec<Arc<Metric>> {
        let known = || self.setting.metrics.iter().filter(|metric| metric.is_term == is_term && !metric.is_hidden);
        let exact =
            known().find(|metric| metric.name == name).or_else(|| known().find(|metric| same_name(&metric.name, name)));
        match exact {
            Some(metric) => vec![Arc::clone(metric)],
            None => known().filter(|metric| metric.has_synonym(name)).cloned().collect(),
        }
    }

    fn metric(&self, name: &str, is_term: bool) -> Step<Arc<Metric>> {
        if let Some(why) = self.metrics_called(name, true).first().and_then(|term| term.unanswerable.as_ref()) {
            return Err(sentence!("the data cannot answer this: {}", why).into());
        }
        let known = self.setting.metrics.iter().filter(|metric| metric.is_term == is_term && !metric.is_hidden);
        let cause = match &self.metrics_called(name, is_term)[..] {
            [only] if only.is_term && only.table.is_none() => sentence!("the term `{}` has no `filters`", name),
            [only] => return Ok(Arc::clone(only)),
            [] if is_term => {
                sentence!("there is no term `{}`; {}", name, nearest_of(name, known.map(|term| &term.name)))
            }
            [] => sentence!("there is no metric `{}`; {}", name, nearest_of(name, known.map(|metric| &metric.name))),
            [one, other, ..] => sentence!("`{}` may be `{}` or `{}`; write one", name, one.name, other.name),
        };
        Err(cause.into())
    }

    /// A condition that picks values of the one column that a rule reads has itself said which rows are meant.
    fn lift_rules_about(&mut self, column: Option<ColumnId>, op: Operator) {
        let Some(column) = column else { return };
        for rule in self.semantics.exclusions() {
            let picks_set_rows = rule.tests_presence() && !matches!(op, Operator::NotEqual | Operator::NotIn);
            let picks_values = matches!(op, Operator::Equal | Operator::In);
            if rule.columns().iter().all(|own| *own == column) && (picks_values || picks_set_rows) {
                self.lifted_rules.push(rule.name.clone());
            }
        }
    }

    fn lift(&mut self, name: &str) -> Step<String> {
        let mut rules = self.semantics.exclusions();
        let is_meant =
            |rule: &&crate::Exclusion| rule.synonyms.iter().chain([&rule.name]).any(|known| same_name(known, name));
        let Some(rule) = rules.find(is_meant) else {
            let near = nearest_of(name, self.semantics.exclusions().map(|rule| &rule.name));
            return Err(sentence!("there is no house rule `{}`; {}", name, near).into());
        };
        self.lifted_rules.push(rule.name.clone());
        Ok(rule.name.clone())
    }
}

fn depends_on_grain(metric: &Metric) -> bool {
    let chooses_dates = metric.measure().is_some_and(|measure| measure.snapshot.is_some());
    chooses_dates
        || matches!(metric.formula, Formula::Shifted(_) | Formula::Widened(..))
        || metric.parts.iter().any(|part| depends_on_grain(part))
}

impl Asked {
    pub fn timing(&self) -> Timing {
        let range = Range { start: self.request.from, end: self.request.to };
        match self.request.grain {
            Some(grain) => Timing::Periods(grain, range),
            None => Timing::Range(range),
        }
    }

    /// Of every metric that it computes.
    pub fn leaves(&self) -> Vec<&Metric> {
        let tested = self.group_conditions.iter().map(|(metric, _)| metric);
        self.metrics.iter().chain(tested).chain(&self.sorting_metrics).flat_map(|metric| metric.leaves()).collect()
    }

    pub fn terms(&self) -> Vec<Arc<Metric>> {
        let term = |condition: &RowCondition| {
            if let RowCondition::Term(term) = condition { Some(Arc::clone(term)) } else { None }
        };
        self.row_conditions.iter().filter_map(term).collect()
    }

    /// The period's column, then each key's, as every step has them.
    pub fn key_columns(&self) -> Vec<String> {
        self.period_column.iter().chain(self.keys.iter().map(|key| &key.column)).cloned().collect()
    }

    pub fn key_outputs(&self) -> Vec<Output> {
        let output = |title: &str, column: &String| Output {
            title: title.to_owned(),
            sql: column.clone(),
            unit: Unit::default(),
        };
        let mut outputs: Vec<Output> = self.keys.iter().map(|key| output(&key.title, &key.column)).collect();
        if let Some((grain, column)) = self.request.grain.zip(self.period_column.as_ref()) {
            outputs.insert(self.period_place, output(grain.name(), column));
        }
        outputs
    }

    fn read_period(&mut self, writer: &Writer) -> Step<()> {
        if let Some(words) = self.request.period.take() {
            if self.request.from.is_some() || self.request.to.is_some() {
                return Err(sentence!("give either `period`, or `from` and `to`").into());
            }
            let Some(dated) = writer.semantics.business_calendar.period(&words, writer.setting.today) else {
                let cause = sentence!(
                    "\"{}\" is no period that can be read; write one such as \"last month\" or \"March 2026\", or give `from` and `to`",
                    words
                );
                return Err(cause.into());
            };
            self.request.from = Some(dated.period.start);
            self.request.to = Some(dated.period.end);
            let calendar = writer.semantics.business_calendar;
            self.request.compare_like_with_like(calendar.unit_so_far(&dated.period, writer.setting.today));
            self.period = Some(dated.period);
        }
        if [self.request.from, self.request.to].iter().flatten().any(|day| day.year() < 1_000) {
            return Err(sentence!("`from` and `to` are days such as 2026-03-31, with a year of four digits").into());
        }
        match self.request.from.zip(self.request.to) {
            Some((from, to)) if from >= to => {
                Err(sentence!("`to` is the first day that is left out, so {} must come after `from`, {}", to, from)
                    .into())
            }
            _ => Ok(()),
        }
    }

    /// The grain that a field stands for, if it is the metrics' own time.
    fn grain_of(&self, writer: &Writer, field: &str) -> Step<Option<Grain>> {
        if let Some(rest) = field.strip_prefix(METRIC_TIME) {
            return Ok(if rest.is_empty() { Some(Grain::Day) } else { Grain::named(rest.trim_start_matches('_')) });
        }
        if !self.metrics.iter().any(|metric| depends_on_grain(metric)) && self.request.compare.is_none() {
            return Ok(None);
        }
        let mut grain = None;
        for leaf in self.leaves() {
            let scope = writer.scope_of(leaf, self)?;
            let Ok(located) = writer.locate(&scope, field) else { return Ok(None) };
            if !scope.time.as_ref().is_some_and(|time| time.reads_same_as(&located)) {
                return Ok(None);
            }
            grain = Some(located.grain.unwrap_or(Grain::Day));
        }
        Ok(grain)
    }

    /// Where the period matters beyond which rows count, a condition on the metrics' own time becomes part of it.
    fn take_into_period(&mut self, writer: &Writer, condition: &Condition) -> Step<bool> {
        let (Some(field), None, Some(kept)) = (&condition.field, &condition.term, days_kept(condition)) else {
            return Ok(false);
        };
        if field.starts_with(METRIC_TIME) || self.grain_of(writer, field)? != Some(Grain::Day) {
            return Ok(false);
        }
        let from = self.request.from.max(kept.start);
        let to = self.request.to.into_iter().chain(kept.end).min();
        if from.zip(to).is_some_and(|(from, to)| from >= to) {
            return Err(sentence!("the condition on `{}` leaves no day of the period; widen one of them", field).into());
        }
        if (from, to) != (self.request.from, self.request.to) {
            self.period = None;
        }
        self.request.from = from;
        self.request.to = to;
        Ok(true)
    }

    pub fn add_key(&mut self, writer: &mut Writer, field: &str) -> Step<()> {
        let located = writer.locate(&writer.scope_of(self.leaves()[0], self)?, field)?;
        let dimension = &located.dimension;
        let mut title = match dimension.column() {
            _ if field.contains("__") => field.to_owned(),
            Some(column) if !dimension.is_named() => writer.catalog.dimension_name(column, false),
            _ => dimension.name.clone(),
        };
        let mut titles = self.keys.iter().map(|key| &key.title).chain(self.metrics.iter().map(|metric| &metric.name));
        if titles.any(|known| same_name(known, &title)) {
            title = dimension.column().map_or(format!("{title} group"), |column| writer.catalog.label(column));
        }
        self.keys.push(Key { field: field.to_owned(), column: writer.column_name(&title), title });
        Ok(())
    }

    fn read_keys(&mut self, writer: &mut Writer) -> Step<()> {
        let mut fields: Vec<String> = Vec::new();
        for field in std::mem::take(&mut self.request.by) {
            let is_known =
                |leaf: &&Metric| writer.scope_of(leaf, self).is_ok_and(|scope| writer.locate(&scope, &field).is_ok());
            let spelt_grain = if self.leaves().iter().any(is_known) { None } else { Grain::named(&field) };
            match spelt_grain.or(self.grain_of(writer, &field)?) {
                Some(grain) if self.request.grain.is_some_and(|other| other != grain) => {
                    return Err(sentence!("`{}` is a second grain; leave it out, or leave out `grain`", field).into());
                }
                Some(grain) => {
                    self.request.grain = Some(grain);
                    self.period_place = if spelt_grain.is_some() { 0 } else { fields.len() };
                }
                None if fields.iter().any(|known| same_name(known, &field)) => {}
                None => fields.push(field),
            }
        }
        self.period_column = self.request.grain.map(|grain| writer.column_name(grain.name()));
        for field in &fields {
            self.add_key(writer, field)?;
        }
        self.request.by = fields;
        Ok(())
    }

    fn read_condition(&mut self, writer: &mut Writer, condition: &Condition) -> Step<Condition> {
        let field = match (&condition.field, &condition.term) {
            (Some(field), None) => field,
            (None, Some(term)) if condition.op.is_none() && condition.value.is_null() => {
                let term = writer.metric(term, true)?;
                self.row_conditions.push(RowCondition::Term(Arc::clone(&term)));
                return Ok(Condition::term(&term.name));
            }
            _ => {
                return Err(sentence!("a condition has `field`, `op` and `value`, or else only `term`").into());
            }
        };
        if field.starts_with(METRIC_TIME) {
            return Err(
                sentence!("a period is no condition; give `from` and `to` in place of the one on `{}`", field).into()
            );
        }
        let is_dimension = writer.semantics.dimensions.iter().any(|dimension| same_name(&dimension.name, field));
        if !is_dimension && !writer.metrics_called(field, false).is_empty() {
            let metric = writer.metric(field, false)?;
            let test = writer.test_of_metric(field, condition)?;
            let restated = test.restated(&metric.name);
            self.group_conditions.push((metric, test));
            return Ok(restated);
        }
        let located = writer.locate(&writer.scope_of(self.leaves()[0], self)?, field)?;
        let test = writer.test_of_field(field, &located, condition)?;
        writer.lift_rules_about(located.dimension.column(), test.op);
        let restated = test.restated(field);
        self.row_conditions.push(RowCondition::Field(field.clone(), test));
        Ok(restated)
    }

    /// Whether a leaf's rows are already split by their currency, or kept to one.
    fn settles_currency(&self, writer: &Writer, leaf: &Metric, currency: ColumnId) -> Step<bool> {
        let scope = writer.scope_of(leaf, self)?;
        let is_currency = |field: &str| {
            writer.locate(&scope, field).is_ok_and(|located| located.dimension.column() == Some(currency))
        };
        let fixes_it = |condition: &RowCondition| match condition {
            RowCondition::Field(field, test) => {
                matches!(test.op, Operator::Equal | Operator::In) && test.values.len() == 1 && is_currency(field)
            }
            RowCondition::Term(_) => false,
        };
        let is_one_by_definition = leaf.filters.iter().any(|filter| {
            filter.columns().eq([currency])
                && filter.constants.len() == 1
                && filter.spelt(|_| String::new()).trim_start().starts_with('=')
        });
        Ok(is_one_by_definition
            || self.keys.iter().any(|key| is_currency(&key.field))
            || self.row_conditions.iter().any(fixes_it))
    }

    fn split_by_currency(&mut self, writer: &mut Writer) -> Step<()> {
        for index in 0..self.leaves().len() {
            let leaf = self.leaves()[index];
            let Some(currency) = leaf.measure().and_then(|measure| measure.currency) else { continue };
            if !self.settles_currency(writer, leaf, currency)? {
                let field = &Dimension::of_column(writer.catalog, currency).name;
                if self.request.limit.is_some() && !self.sorting_metrics.is_empty() {
                    let cause = sentence!(
                        "`{}` is in several currencies, which cannot be ranked together; keep one with a condition on `{}`",
                        leaf.name,
                        field
                    );
                    return Err(cause.into());
                }
                self.add_key(writer, field)?;
            }
        }
        Ok(())
    }

    pub fn read(writer: &mut Writer, request: &MetricRequest) -> Step<Self> {
        let lengths = [
            request.metrics.len(),
            request.by.len(),
            request.conditions.len(),
            request.include.len(),
            request.order.len(),
        ];
        if lengths.iter().any(|&length| length > MAX_ITEMS) {
            return Err(sentence!("each list of a request holds at most {} items; split the request", MAX_ITEMS).into());
        }
        if request.metrics.is_empty() {
            return Err(sentence!("`metrics` is empty; name at least one").into());
        }
        if request.limit == Some(0) {
            return Err(sentence!("`limit` is at least 1").into());
        }
        let mut asked = Self { request: request.clone(), ..Self::default() };
        for name in &request.metrics {
            let metric = writer.metric(name, false)?;
            if asked.metrics.iter().all(|known| known.name != metric.name) {
                asked.metrics.push(metric);
            }
        }
        asked.request.metrics = asked.metrics.iter().map(|metric| metric.name.clone()).collect();
        asked.request.include = request.include.iter().map(|name| writer.lift(name)).collect::<Step<_>>()?;
        asked.read_period(writer)?;
        asked.read_keys(writer)?;
        asked.request.conditions.clear();
        for condition in &request.conditions {
            if !asked.take_into_period(writer, condition)? {
                let restated = asked.read_condition(writer, condition)?;
                asked.request.conditions.push(restated);
            }
        }
        for key in &request.order {
            asked.sorting_metrics.extend(writer.metrics_called(key.trim_start_matches(['-', '+']), false));
        }
        asked.split_by_currency(writer)?;
        Ok(asked)
    }
}
