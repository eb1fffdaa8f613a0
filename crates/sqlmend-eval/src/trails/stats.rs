//! How often repairs are needed and how often they work, and what would remove the commonest cause.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use sqlmend_core::{Attempt, Finding, Origin, Severity, Status};

use super::Trail;
use crate::judging::class_of;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub requests: usize,
    /// The first query failed or was doubted.
    pub triggered: usize,
    /// Of those, the ones that ended with an answer, no warning, and nobody marking it wrong.
    pub mended: usize,
    /// A person marked it wrong or corrected it, at any time.
    pub marked_wrong: usize,
    pub unanswerable: usize,
    /// It still waits for a clarification.
    pub unclear: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    pub total: Tally,
    pub by_day: BTreeMap<String, Tally>,
    pub by_class: BTreeMap<String, Tally>,
    pub by_rule: BTreeMap<String, Tally>,
    pub by_table: BTreeMap<String, Tally>,
    /// Each change to the semantic file, with the number of repairs that it might have spared.
    pub advice: BTreeMap<String, usize>,
}

impl Tally {
    pub fn trigger_rate(&self) -> f64 {
        100.0 * self.triggered as f64 / self.requests.max(1) as f64
    }

    pub fn success_rate(&self) -> Option<f64> {
        (self.triggered > 0).then(|| 100.0 * self.mended as f64 / self.triggered as f64)
    }
}

fn advice(attempt: &Attempt, finding: &Finding) -> Option<String> {
    let blamed = finding.span.map(|span| span.of(&attempt.sql)).unwrap_or_default();
    let bare = blamed.rsplit('.').next().unwrap_or(blamed).to_lowercase();
    let tables = attempt.tables.join(", ");
    Some(match finding.rule.as_str() {
        "unknown-column" => format!(
            "models look for a column `{bare}`: add it to the `synonyms` of the column that is meant, in {tables}, or define it as a metric"
        ),
        "unknown-table" => {
            format!("models look for a table `{bare}`: add it to the `synonyms` of the table that is meant")
        }
        "unmatched-literal" => format!(
            "models filter {tables} on {blamed}, which is not stored: add `labels` that name the column's stored values"
        ),
        "fan-out" => format!(
            "models repeat rows when they compute {blamed} over {tables}: define it as a metric, and give each table its `grain`"
        ),
        "unrelated-join" | "missing-join-condition" | "empty-join" => {
            format!("models join {tables} wrongly: add their keys to `relationships`")
        }
        "time-range" | "between-last-day" | "date-format" => format!(
            "models get the dates of {tables} wrong: give the table its `time` column, and describe how it is stored"
        ),
        "metric-definition" => format!(
            "models depart from a metric on {tables}: give it the synonyms that people use, so that their questions are read whole"
        ),
        "text-as-number" | "numbers-as-text" | "integer-division" => {
            format!("models misread {blamed} in {tables}: give the column a `description` and a `unit`")
        }
        _ => return None,
    })
}

impl Stats {
    pub fn add(&mut self, trail: &Trail) {
        let saved = &trail.saved;
        let status = saved.outcome.answer.status;
        let no_attempt = Attempt::default();
        let first = saved.attempts.first().unwrap_or(&no_attempt);
        let has_ended =
            !saved.attempts.is_empty() || matches!(status, Status::Unanswerable | Status::NeedsClarification);
        if !["ask", "fix"].contains(&saved.record.task.as_str()) || !has_ended {
            return;
        }
        let doubts = |attempt: &'_ Attempt| {
            attempt
                .findings
                .iter()
                .filter(|finding| finding.severity > Severity::Note)
                .cloned()
                .collect::<Vec<Finding>>()
        };
        let causes = doubts(first);
        let last = saved.outcome.answer.final_attempt.and_then(|index| saved.attempts.get(index));
        let is_triggered = first.error.is_some() || !causes.is_empty();
        let is_wrong = trail.was_ever_wrong();
        let is_clean = saved.outcome.answer.status == Status::Answered
            && last.is_some_and(|last| doubts(last).is_empty() && last.origin != Origin::User);
        let count = |tally: &mut Tally| {
            tally.requests += 1;
            tally.triggered += usize::from(is_triggered);
            tally.mended += usize::from(is_triggered && is_clean && !is_wrong);
            tally.marked_wrong += usize::from(is_wrong);
            tally.unanswerable += usize::from(status == Status::Unanswerable);
            tally.unclear += usize::from(status == Status::NeedsClarification);
        };
        count(&mut self.total);
        let day = saved.record.created_at.to_zoned_datetime(jiff::tz::TimeZone::system()).date().to_string();
        let class = is_triggered
            .then(|| class_of(first.error.as_ref().map(|error| error.class), &causes).unwrap_or("other").to_owned());
        let rules = causes.iter().map(|finding| finding.rule.clone()).collect();
        let tables = first.tables.iter().chain(last.iter().flat_map(|last| &last.tables)).cloned().collect();
        let groups: [(_, BTreeSet<String>); 4] = [
            (&mut self.by_day, [day].into()),
            (&mut self.by_class, class.into_iter().collect()),
            (&mut self.by_rule, rules),
            (&mut self.by_table, tables),
        ];
        for (group, keys) in groups {
            keys.into_iter().for_each(|key| count(group.entry(key).or_default()));
        }
        let advised: BTreeSet<String> = causes.iter().filter_map(|finding| advice(first, finding)).collect();
        advised.into_iter().for_each(|text| *self.advice.entry(text).or_default() += 1);
    }

    /// The commonest first.
    pub fn ranked_advice(&self) -> Vec<(&String, usize)> {
        let mut ranked: Vec<_> = self.advice.iter().map(|(text, count)| (text, *count)).collect();
        ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        ranked
    }
}
