//! The summary of a defined answer, from its request.

use serde_json::Value;
use sqlmend_metrics::{Comparison, Compiled, Condition, Grain, Metric, MetricRequest, Operator};
use sqlmend_sql::{Sentence, sentence};

use crate::explainer::Explainer;
use crate::names::plain;

fn days(request: &MetricRequest) -> Option<Sentence> {
    Some(match (request.from, request.to.and_then(|end| end.yesterday().ok())) {
        (Some(first), Some(last)) => sentence!("from {} through {}", first, last),
        (Some(first), None) => sentence!("from {} on", first),
        (None, Some(last)) => sentence!("through {}", last),
        (None, None) => return None,
    })
}

fn comparison(comparison: Comparison) -> Sentence {
    let unit = match comparison {
        Comparison::Year => Grain::Year,
        Comparison::Quarter => Grain::Quarter,
        Comparison::Month => Grain::Month,
        Comparison::Week => Grain::Week,
        _ => return sentence!("compared with the period before"),
    };
    sentence!("compared with a {} earlier", unit.word())
}

impl Explainer<'_> {
    pub fn rule_name(&self, name: &str) -> String {
        let tables = self.subject.query.tables().filter_map(|(table, _)| self.subject.semantics.rules_of(table));
        let rule = tables.flat_map(|rules| &rules.exclusions).find(|rule| rule.name == name);
        self.best_name(name, rule.map_or(&[], |rule| &rule.synonyms), None)
    }

    /// Of a metric, a term or a dimension.
    fn field_name(&self, name: &str) -> String {
        let semantics = self.subject.semantics;
        let metric = semantics.metrics.iter().find(|metric| metric.name == name).map(|metric| &metric.synonyms);
        let dimension = semantics.dimensions.iter().find(|known| known.name == name).map(|known| &known.synonyms);
        metric.or(dimension).map_or_else(|| plain(name), |synonyms| self.best_name(name, synonyms, None))
    }

    fn metric_words(&self, metric: &Metric) -> Sentence {
        let name = self.field_name(&metric.name);
        match metric.unit.as_deref() {
            Some("percent") => sentence!("{} (a percentage)", name),
            Some(unit) => sentence!("{} (in {})", name, unit),
            None => Sentence::verbatim(name),
        }
    }

    fn request_condition(&self, condition: &Condition) -> Sentence {
        let Some(field) = &condition.field else {
            return sentence!("only {}", self.field_name(condition.term.as_deref().unwrap_or_default()));
        };
        let dimension = self.subject.semantics.dimensions.iter().find(|known| known.name == *field);
        let shown = |value: &Value| {
            let code = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            Sentence::verbatim(dimension.and_then(|known| self.label(known.column()?, &code)).unwrap_or(code))
        };
        let field = self.field_name(field);
        let value = condition
            .value
            .as_array()
            .map_or_else(|| shown(&condition.value), |list| Sentence::any_of(list.iter().map(shown)));
        let test = match condition.op.unwrap_or(Operator::Equal) {
            Operator::NotEqual | Operator::NotIn => sentence!("{} is missing, or is not {}", field, value),
            Operator::Less => sentence!("{} is less than {}", field, value),
            Operator::AtMost => sentence!("{} is at most {}", field, value),
            Operator::Greater => sentence!("{} is more than {}", field, value),
            Operator::AtLeast => sentence!("{} is at least {}", field, value),
            Operator::Contains => sentence!("{} contains “{}”", field, value),
            Operator::IsNull => sentence!("{} is missing", field),
            Operator::IsNotNull => sentence!("{} has a value", field),
            _ => sentence!("{} is {}", field, value),
        };
        sentence!("where {}", test)
    }

    pub fn request_summary(&self, compiled: &Compiled) -> Vec<Sentence> {
        let request = &compiled.request;
        let mut parts = vec![Sentence::all_of(compiled.metrics.iter().map(|metric| self.metric_words(metric)))];
        parts.extend(days(request));
        let fields = request.by.iter().map(|field| Sentence::verbatim(self.field_name(field)));
        let splits: Vec<Sentence> = request.grain.map(Grain::word).into_iter().chain(fields).collect();
        if !splits.is_empty() {
            parts.push(sentence!("by {}", Sentence::all_of(splits)));
        }
        parts.extend(request.conditions.iter().map(|condition| self.request_condition(condition)));
        parts.extend(request.include.iter().map(|rule| sentence!("including {}", self.rule_name(rule))));
        parts.extend(request.compare.map(comparison));
        for key in &request.order {
            let name = self.field_name(key.trim_start_matches('-'));
            let key = if key.starts_with('-') {
                sentence!("{} (highest first)", name)
            } else {
                sentence!("{} (lowest first)", name)
            };
            parts.push(sentence!("sorted by {}", key));
        }
        parts.extend(request.limit.map(|limit| sentence!("keeping only the first {} row(s)", limit)));
        let mut sentences = vec![sentence!("Shows {}", Sentence::joined(parts, sentence!(", ")))];
        for metric in &compiled.metrics {
            let description = metric.description.clone().filter(|description| self.suits_reader(description));
            for meaning in description.into_iter().chain(metric.recipe()) {
                sentences.push(sentence!(
                    "“{}” is defined as: {}",
                    self.field_name(&metric.name),
                    meaning.trim_end_matches('.')
                ));
            }
        }
        sentences
    }
}
