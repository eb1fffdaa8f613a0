//! A run's figures, and how two runs compare.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::civil::Date;
use minijinja::Environment;
use minijinja::value::Serde;
use serde::Deserialize;
use serde::Serialize;

use crate::statistics::{Rate, paired_interval, paired_p};
use crate::{Mode, Outcome, Verdict};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub mode: Mode,
    /// Those that count: without broken references and failures of a service.
    pub cases: usize,
    pub broken_references: usize,
    pub service_failures: usize,
    pub right: Rate,
    pub first_try_right: Rate,
    /// Of the cases that were not right at first and were repaired.
    pub right_after_repair: Rate,
    /// Of the cases that were right at first.
    pub broken_by_repair: Rate,
    pub wrong_without_warning: Rate,
    /// Of the right answers.
    pub right_with_warning: Rate,
    pub right_by_luck: usize,
    pub table_recall: Option<f64>,
    pub column_recall: Option<f64>,
    pub model_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
    pub median_ms: f64,
    pub slow_ms: f64,
    pub right_by_tag: BTreeMap<String, Rate>,
    pub misses_by_class: BTreeMap<String, usize>,
}

/// Over the cases that count in both.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub before: String,
    pub after: String,
    pub cases: usize,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    /// In percentage points, with its 95% interval.
    pub difference: f64,
    pub interval: (f64, f64),
    pub p_value: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub run: Manifest,
    pub summaries: Vec<Summary>,
    pub comparisons: Vec<Comparison>,
    pub cases: Vec<Outcome>,
}

impl Summary {
    fn new(mode: Mode, all: &[&Outcome], prices: Option<(f64, f64)>) -> Self {
        let counted: Vec<&Outcome> = all.iter().copied().filter(|outcome| outcome.verdict.counts()).collect();
        let rate = |among: &dyn Fn(&Outcome) -> bool, holds: &dyn Fn(&Outcome) -> bool| {
            let among = || counted.iter().filter(|outcome| among(outcome));
            Rate::new(among().filter(|outcome| holds(outcome)).count(), among().count())
        };
        let is_right = |outcome: &Outcome| outcome.verdict == Verdict::Right;
        let with = |verdict: Verdict| all.iter().filter(|outcome| outcome.verdict == verdict).count();
        let mean = |share: fn(&Outcome) -> Option<f64>| {
            let shares: Vec<f64> = counted.iter().filter_map(|outcome| share(outcome)).collect();
            (!shares.is_empty()).then(|| 100.0 * shares.iter().sum::<f64>() / shares.len() as f64)
        };
        let total = |part: fn(&Outcome) -> u64| counted.iter().map(|outcome| part(outcome)).sum::<u64>();
        let input_tokens = total(|outcome| outcome.usage.input_tokens);
        let output_tokens = total(|outcome| outcome.usage.output_tokens);
        let mut times: Vec<f64> = counted.iter().map(|outcome| outcome.elapsed_ms).collect();
        times.sort_by(f64::total_cmp);
        let tags: BTreeSet<&String> = counted.iter().flat_map(|outcome| &outcome.tags).collect();
        let mut misses_by_class = BTreeMap::new();
        counted
            .iter()
            .flat_map(|outcome| &outcome.class)
            .for_each(|class| *misses_by_class.entry(class.clone()).or_default() += 1);
        Self {
            mode,
            cases: counted.len(),
            broken_references: with(Verdict::BrokenReference),
            service_failures: with(Verdict::ServiceFailed),
            right: rate(&|_| true, &is_right),
            first_try_right: rate(&|_| true, &|outcome| outcome.first_right),
            right_after_repair: rate(&|outcome| outcome.was_repaired && !outcome.first_right, &is_right),
            broken_by_repair: rate(&|outcome| outcome.first_right, &|outcome| !is_right(outcome)),
            wrong_without_warning: rate(&|_| true, &|outcome| {
                outcome.verdict == Verdict::Wrong && outcome.warnings.is_empty()
            }),
            right_with_warning: rate(&is_right, &|outcome| !outcome.warnings.is_empty()),
            right_by_luck: counted.iter().filter(|outcome| outcome.is_lucky).count(),
            table_recall: mean(|outcome| outcome.table_recall),
            column_recall: mean(|outcome| outcome.column_recall),
            model_calls: total(|outcome| outcome.usage.model_calls.into()),
            input_tokens,
            output_tokens,
            cost: prices.map(|(input, output)| (input * input_tokens as f64 + output * output_tokens as f64) / 1e6),
            median_ms: times.get(times.len() / 2).copied().unwrap_or(0.0),
            slow_ms: times.get(times.len() * 95 / 100).copied().unwrap_or(0.0),
            right_by_tag: tags
                .into_iter()
                .map(|tag| (tag.clone(), rate(&|outcome| outcome.tags.contains(tag), &is_right)))
                .collect(),
            misses_by_class,
        }
    }

    /// Each figure's name and text.
    pub fn lines(&self) -> Vec<(String, String)> {
        let rate = |rate: &Rate| {
            if rate.of == 0 { "-".into() } else { format!("{:.1}% ({}/{})", rate.percent, rate.count, rate.of) }
        };
        let share = |share: Option<f64>| share.map_or("-".into(), |share| format!("{share:.1}%"));
        let fixed = [
            ("right", rate(&self.right)),
            ("  95% interval", format!("{:.1} to {:.1}", self.right.low, self.right.high)),
            ("right at the first try", rate(&self.first_try_right)),
            ("right after a repair", rate(&self.right_after_repair)),
            ("right, then broken by a repair", rate(&self.broken_by_repair)),
            ("wrong with no warning", rate(&self.wrong_without_warning)),
            ("right with a warning", rate(&self.right_with_warning)),
            ("table recall", share(self.table_recall)),
            ("column recall", share(self.column_recall)),
            ("model calls", self.model_calls.to_string()),
            ("tokens in, out", format!("{}, {}", self.input_tokens, self.output_tokens)),
            ("cost", self.cost.map_or("-".into(), |cost| format!("{cost:.4}"))),
            ("seconds: median, 95th", format!("{:.2}, {:.2}", self.median_ms / 1e3, self.slow_ms / 1e3)),
            ("broken references, not counted", self.broken_references.to_string()),
            ("service failures, not counted", self.service_failures.to_string()),
        ];
        (fixed.into_iter().map(|(name, text)| (name.to_owned(), text)))
            .chain(
                (self.right_by_luck > 0).then(|| ("right only on today's rows".into(), self.right_by_luck.to_string())),
            )
            .chain(self.right_by_tag.iter().map(|(tag, found)| (format!("tag: {tag}"), rate(found))))
            .chain(self.misses_by_class.iter().map(|(class, count)| (format!("miss: {class}"), count.to_string())))
            .collect()
    }
}

impl Comparison {
    fn new(before: (String, Vec<&Outcome>), after: (String, Vec<&Outcome>)) -> Self {
        let earlier: HashMap<_, bool> = before
            .1
            .iter()
            .filter(|old| old.verdict.counts())
            .map(|old| ((&old.id, &old.question), old.verdict == Verdict::Right))
            .collect();
        let counted = after.1.iter().filter(|new| new.verdict.counts());
        let pairs: Vec<_> = counted
            .filter_map(|new| Some((&new.id, *earlier.get(&(&new.id, &new.question))?, new.verdict == Verdict::Right)))
            .collect();
        let changed = |to_right: bool| {
            pairs
                .iter()
                .filter(|(_, was, is)| was != is && *is == to_right)
                .map(|(id, ..)| (*id).clone())
                .collect::<Vec<_>>()
        };
        let gained = changed(true);
        let lost = changed(false);
        Self {
            before: before.0,
            after: after.0,
            cases: pairs.len(),
            difference: 100.0 * (gained.len() as f64 - lost.len() as f64) / pairs.len().max(1) as f64,
            interval: paired_interval(gained.len(), lost.len(), pairs.len()),
            p_value: paired_p(gained.len(), lost.len()),
            gained,
            lost,
        }
    }

    pub fn sentence(&self) -> String {
        let Self { before, after, cases, gained, lost, difference, interval: (low, high), p_value } = self;
        let verdict = if *p_value < 0.05 { "" } else { ", which chance could explain" };
        format!(
            "{after} against {before}, on {cases} cases: {difference:+.1} points (95% interval {low:+.1} to {high:+.1}); {} gained, {} lost; p = {p_value:.4}{verdict}",
            gained.len(),
            lost.len()
        )
    }
}

impl Report {
    pub(crate) fn new(run: Manifest, cases: Vec<Outcome>) -> Self {
        let mut report = Self { run, summaries: Vec::new(), comparisons: Vec::new(), cases };
        let modes: BTreeSet<Mode> = report.cases.iter().map(|outcome| outcome.mode).collect();
        report.summaries = modes.iter().map(|&mode| Summary::new(mode, &report.of(mode), report.run.prices)).collect();
        let against = |&mode: &Mode| {
            let base =
                if mode == Mode::High && modes.contains(&Mode::Default) { Mode::Default } else { *modes.first()? };
            (base != mode).then(|| Comparison::new((base.name(), report.of(base)), (mode.name(), report.of(mode))))
        };
        report.comparisons = modes.iter().filter_map(against).collect();
        report
    }

    fn of(&self, mode: Mode) -> Vec<&Outcome> {
        self.cases.iter().filter(|outcome| outcome.mode == mode).collect()
    }

    /// The mode that thresholds and other runs are held to: the default, or else the last.
    pub fn main(&self) -> Option<&Summary> {
        self.summaries.iter().find(|summary| summary.mode == Mode::Default).or(self.summaries.last())
    }

    pub fn against(&self, own_name: &str, baseline: &Self, baseline_name: &str) -> Comparison {
        let [before, after] =
            [baseline, self].map(|report| report.main().map(|main| report.of(main.mode)).unwrap_or_default());
        Comparison::new((baseline_name.into(), before), (own_name.into(), after))
    }

    /// One row for each figure, with a cell for each mode.
    pub fn table(&self) -> Vec<Vec<String>> {
        let mut rows: Vec<Vec<String>> = Vec::new();
        for (column, summary) in self.summaries.iter().enumerate() {
            for (name, text) in summary.lines() {
                let at = rows.iter().position(|row| row[0] == name).unwrap_or(rows.len());
                if at == rows.len() {
                    rows.push([vec![name], vec!["-".into(); self.summaries.len()]].concat());
                }
                rows[at][column + 1] = text;
            }
        }
        rows
    }

    /// The name's ending makes the template escape what it is given.
    fn render(&self, name: &str, template: &str) -> Result<String, String> {
        let sentences: Vec<String> = self.comparisons.iter().map(Comparison::sentence).collect();
        let values = serde_json::json!({"report": self, "table": self.table(), "sentences": sentences});
        let text = Environment::new()
            .render_named_str(name, template, Serde(values))
            .map_err(|cause| format!("{name} cannot be written: {cause}"))?;
        // XML has no way to write these.
        Ok(text.replace(|c: char| c.is_control() && !c.is_ascii_whitespace() || c == '\x0c', "\u{fffd}"))
    }

    pub fn html(&self) -> Result<String, String> {
        self.render("report.html", include_str!("../templates/report.html"))
    }

    pub fn junit(&self) -> Result<String, String> {
        self.render("junit.xml", include_str!("../templates/junit.xml"))
    }
}

/// What a run's results depend on, beside its cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub model: String,
    pub is_embedded: bool,
    pub today: Date,
    /// A digest of the database, the settings, the templates and the semantic file.
    pub setup: String,
    /// For a million tokens in, and a million out.
    pub prices: Option<(f64, f64)>,
}
