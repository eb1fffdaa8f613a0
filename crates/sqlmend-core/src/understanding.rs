//! Reads a question without a model: its periods, the metrics that it names, and the readings that it leaves open.

use sqlmend_sql::Language;
use sqlmend_sql::sentence;
use std::sync::Arc;

use jiff::civil::Date;
use sqlmend_catalog::ColumnId;
use sqlmend_metrics::{Dated, Dimension, Mentions, Metric, MetricRequest, Question, speaks_of_time, statement};
use sqlmend_sql::{Fit, Intent, Period, Sentence};

use crate::conversation::Earlier;
use crate::source::View;
use crate::{Choice, Definition};

const MAX_READINGS: usize = 8;

/// One way to take a question.
#[derive(Clone, Default)]
pub(crate) struct Reading {
    pub metrics: Vec<Arc<Metric>>,
    pub times: Vec<ColumnId>,
    /// What tells it from the others.
    labels: Vec<Sentence>,
}

#[derive(Default)]
pub(crate) struct Understanding {
    pub intent: Intent,
    pub mentions: Mentions,
    pub earlier: Option<Earlier>,
    /// What is settled. While there are several readings, only what they share.
    pub reading: Reading,
    pub open: Vec<Reading>,
    pub choice: Option<String>,
    /// The words that kept a question about a metric from being read whole.
    pub unread: Vec<String>,
    /// Why a question that was read whole could not be compiled.
    pub obstacle: Option<Sentence>,
}

impl Reading {
    pub fn of(metrics: Vec<Arc<Metric>>, times: Vec<ColumnId>) -> Self {
        Self { metrics, times, labels: Vec::new() }
    }

    pub fn label(&self) -> Sentence {
        Sentence::joined(self.labels.clone(), sentence!(", "))
    }

    fn branches<T>(self, options: &[T], take: impl Fn(&mut Self, &T) -> Sentence) -> Vec<Self> {
        let branch = |option: &T| {
            let mut reading = self.clone();
            let label = take(&mut reading, option);
            reading.labels.extend((options.len() > 1).then_some(label));
            reading
        };
        if options.is_empty() { vec![self.clone()] } else { options.iter().map(branch).collect() }
    }

    /// The named metrics and terms, and those that they are made of.
    pub fn definitions(&self, view: &View, with_time: bool) -> Vec<Definition> {
        let mut all: Vec<&Metric> = Vec::new();
        let mut pending: Vec<&Metric> = self.metrics.iter().rev().map(|metric| &**metric).collect();
        while let Some(metric) = pending.pop() {
            if all.iter().all(|known| known.name != metric.name) {
                all.push(metric);
                pending.extend(metric.parts.iter().rev().map(|part| &**part));
            }
        }
        let told = |metric: &Metric| Definition {
            name: metric.name.clone(),
            sql: statement(&view.semantics, &view.guard, metric),
            description: metric.description.as_deref().map(sqlmend_context::one_line),
            unit: metric.unit.clone(),
            time: if with_time {
                metric.time(&self.times).map(|column| view.guard.catalog().sql_column(column))
            } else {
                None
            },
        };
        all.into_iter().map(told).collect()
    }
}

fn readings(view: &View, mentions: &Mentions, has_period: bool) -> Vec<Reading> {
    let mut readings = vec![Reading { times: mentions.times.clone(), ..Reading::default() }];
    for senses in &mentions.metrics {
        let take = |reading: &mut Reading, metric: &Arc<Metric>| {
            reading.metrics.push(Arc::clone(metric));
            Sentence::named(&metric.name, &metric.synonyms)
        };
        // "Net sales" beside "sales" has said which is meant.
        let is_settled = senses.len() > 1
            && mentions
                .metrics
                .iter()
                .any(|other| other.len() == 1 && senses.iter().any(|metric| metric.name == other[0].name));
        let senses = if is_settled { &[][..] } else { senses };
        readings = readings.into_iter().flat_map(|reading| reading.branches(senses, take)).take(MAX_READINGS).collect();
    }
    let by_time = |reading: Reading| {
        let is_open = |leaf: &&Metric| {
            has_period
                && leaf.times.len() > 1
                && leaf.time(&reading.times).is_none_or(|time| !reading.times.contains(&time))
        };
        let times =
            reading.metrics.iter().flat_map(|metric| metric.leaves()).find(is_open).map(|leaf| leaf.times.clone());
        reading.branches(&times.unwrap_or_default(), |reading, &time| {
            reading.times.push(time);
            let column = view.guard.catalog().column(time);
            sentence!("by {}", Sentence::named(column.synonyms.first().unwrap_or(&column.name), &column.synonyms))
        })
    };
    readings.into_iter().flat_map(by_time).take(MAX_READINGS).collect()
}

impl Understanding {
    pub fn of(view: &View, question: &str, earlier: Option<Earlier>, today: Date) -> Self {
        let mut mentions = Mentions::default();
        let mut periods = Vec::<Dated>::new();
        let mut replaced = Vec::new();
        // A follow-up inherits each kind of thing that it does not name itself.
        let mut texts: Vec<&str> = earlier.iter().flat_map(|earlier| &earlier.questions).map(String::as_str).collect();
        texts.push(question);
        for (index, &text) in texts.iter().enumerate() {
            let is_own = index + 1 == texts.len();
            let day = if is_own { today } else { earlier.as_ref().and_then(|earlier| earlier.today).unwrap_or(today) };
            let mut own = view.glossary().mentions(&view.guard, text);
            let names_metric = own.metrics.iter().flatten().any(|metric| !metric.is_term);
            if is_own && earlier.as_ref().is_some_and(|earlier| earlier.periods.is_empty()) {
                periods.clear();
            }
            let (gone, kept): (Vec<_>, Vec<_>) =
                mentions.metrics.into_iter().partition(|senses| names_metric && !senses[0].is_term);
            own.metrics.extend(kept);
            own.times = if own.times.is_empty() { mentions.times } else { own.times };
            mentions = own;
            replaced = gone;
            let own = view.semantics.business_calendar.periods(text, day, periods.first().map(|dated| &dated.period));
            periods = if own.is_empty() && !speaks_of_time(text) { periods } else { own };
        }
        let is_dated = |metric: &Arc<Metric>| metric.leaves().iter().any(|leaf| !leaf.times.is_empty());
        let names_dated_metric = mentions.metrics.iter().flatten().any(is_dated);
        // Beside a period that is left out, the others are no longer all that a query's ranges are for.
        let has_unplaced = !names_dated_metric && periods.iter().any(|dated| dated.is_named);
        periods.retain(|dated| names_dated_metric || !dated.is_named);
        let intent = Intent {
            periods: periods
                .into_iter()
                .map(|dated| (dated.period, if has_unplaced { Fit::Landmark } else { dated.fit }))
                .collect(),
            today,
            usual_times: Arc::clone(&view.semantics.usual_times),
            earlier: earlier.as_ref().and_then(|earlier| view.guard.admit(&earlier.sql).ok()),
            released: replaced.iter().flatten().flat_map(|metric| metric.filtered_columns()).collect(),
            ..Intent::default()
        };
        let open = readings(view, &mentions, !intent.periods.is_empty());
        let mut shared =
            Reading { times: open.iter().flat_map(|reading| reading.times.clone()).collect(), ..open[0].clone() };
        shared
            .metrics
            .retain(|metric| open.iter().all(|reading| reading.metrics.iter().any(|own| own.name == metric.name)));
        let inherited = earlier.as_ref().and_then(|earlier| earlier.choice.clone());
        let mut understanding = Self { intent, mentions, earlier, ..Self::default() };
        understanding.settle(shared);
        understanding.open = if open.len() > 1 { open } else { Vec::new() };
        inherited.inspect(|choice| _ = understanding.choose(choice));
        understanding
    }

    fn settle(&mut self, reading: Reading) {
        self.intent.definitions = reading.metrics.iter().map(|metric| metric.name.clone()).collect();
        self.intent.names_derived_metric = reading.metrics.iter().any(|metric| !metric.parts.is_empty());
        let leaves = reading.metrics.iter().flat_map(|metric| metric.leaves());
        self.intent.metric_times =
            leaves.filter_map(|leaf| leaf.time(&reading.times)).chain(reading.times.iter().copied()).collect();
        self.intent.metric_times.dedup();
        self.reading = reading;
    }

    /// Takes the reading with this number or label, and says whether there is one.
    pub fn choose(&mut self, choice: &str) -> bool {
        let is_meant = |(number, reading): &(usize, &Reading)| {
            let is_label = |language| reading.label().in_language(language).eq_ignore_ascii_case(choice.trim());
            number.to_string() == choice.trim() || Language::all().any(is_label)
        };
        let Some((_, reading)) = (1..).zip(&self.open).find(is_meant) else { return false };
        self.choice = Some(reading.label().english());
        self.settle(reading.clone());
        self.open.clear();
        true
    }

    pub fn periods(&self) -> Vec<Period> {
        self.intent.periods.iter().map(|(period, _)| period.clone()).collect()
    }

    pub fn definitions(&self, view: &View) -> Vec<Definition> {
        self.reading.definitions(view, !self.intent.periods.is_empty())
    }

    pub fn choices(&self, view: &View, voice: &crate::voice::Voice) -> Vec<Choice> {
        let choice = |(number, reading): (usize, &Reading)| Choice {
            id: number.to_string(),
            label: voice.say(&reading.label()),
            definitions: reading.definitions(view, !self.intent.periods.is_empty()),
        };
        (1..).zip(&self.open).map(choice).collect()
    }

    /// Whether the question, under its first reading, is a request with groups or conditions.
    pub fn asks_for_more_than_totals(&self, view: &View, text: &str) -> bool {
        let question = Question {
            text,
            today: self.intent.today,
            earlier: None,
            chosen_metrics: &self.open[0].metrics,
            chosen_times: &self.open[0].times,
            values: &[],
            change_words: &[],
        };
        view.glossary().read(&view.guard, &question).is_ok_and(|read| {
            let request = read.request;
            !request.by.is_empty()
                || !request.conditions.is_empty()
                || request.grain.is_some()
                || request.compare.is_some()
        })
    }

    /// For each open reading, a request for its numbers in each period.
    pub fn requests(&self, view: &View) -> Option<Vec<Vec<MetricRequest>>> {
        let periods = self.periods();
        let of_reading = |reading: &Reading| {
            if reading.metrics.iter().any(|metric| metric.is_term) {
                return None;
            }
            let mut request = MetricRequest::new(reading.metrics.iter().map(|metric| &metric.name));
            let leaves = reading.metrics.iter().flat_map(|metric| metric.leaves());
            let time = leaves.filter(|leaf| leaf.times.len() > 1).find_map(|leaf| leaf.time(&reading.times));
            request.time = time.map(|time| Dimension::of_column(view.guard.catalog(), time).name.clone());
            let in_period = |period: &Period| {
                let mut request = request.clone();
                request.from = Some(period.start);
                request.to = Some(period.end);
                request
            };
            Some(if periods.is_empty() { vec![request.clone()] } else { periods.iter().map(in_period).collect() })
        };
        self.open.iter().map(of_reading).collect()
    }

    /// Why the semantic file says that the data cannot answer.
    pub fn unanswerable(&self) -> Option<String> {
        self.reading.metrics.iter().find_map(|term| term.unanswerable.clone())
    }
}
