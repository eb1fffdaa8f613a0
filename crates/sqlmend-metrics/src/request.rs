//! What is asked of the definitions: which metrics, split how, and for when.

use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::fmt;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Grain;

/// Which metrics to compute, split how, and for when. sqlmend writes the SQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct MetricRequest {
    /// By name or synonym.
    pub metrics: Vec<String>,
    /// Each a named dimension, or `table.column`.
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<String>,
    /// Gives a row for each such period.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grain: Option<Grain>,
    /// Conditions that must all hold. One on a metric filters groups.
    #[serde(default, rename = "where", deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The first day, such as 2026-01-01.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub from: Option<Date>,
    /// The first day that is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub to: Option<Date>,
    /// Words in place of `from` and `to`, such as "last month".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period: Option<String>,
    /// For a metric that lists several time columns, the one to use. By default, its first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
    /// House rules to lift, by name.
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// Adds each metric's earlier value, its change and its relative change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compare: Option<Comparison>,
    /// Metrics or fields. A leading `-` sorts downward.
    #[serde(default, deserialize_with = "list", skip_serializing_if = "Vec::is_empty")]
    pub order: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

/// A test of a field or a metric, or else a term of the semantic file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Condition {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// By default, `=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub op: Option<Operator>,
    /// Data, never SQL. A list for `in` and `not in`.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub value: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub term: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum Operator {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=", alias = "<>")]
    NotEqual,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    AtMost,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "in")]
    In,
    #[serde(rename = "not in")]
    NotIn,
    #[serde(rename = "contains")]
    Contains,
    #[serde(rename = "is null")]
    IsNull,
    #[serde(rename = "is not null")]
    IsNotNull,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Comparison {
    Previous,
    Year,
    Quarter,
    Month,
    Week,
}

/// A list that is null is empty.
fn list<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

impl Operator {
    /// As a request spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::In => "in",
            Self::NotIn => "not in",
            Self::Contains => "contains",
            Self::IsNull => "is null",
            Self::IsNotNull => "is not null",
        }
    }

    pub(crate) fn tests_order(self) -> bool {
        matches!(self, Self::Less | Self::AtMost | Self::Greater | Self::AtLeast)
    }

    /// As opposed to leaving a few out, or asking whether there is a value.
    pub(crate) fn picks_values(self) -> bool {
        self.tests_order() || matches!(self, Self::Equal | Self::In | Self::Contains)
    }

    pub(crate) fn tests_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::In | Self::NotIn)
    }
}

impl Comparison {
    /// How far it looks back, where that does not depend on the request.
    pub(crate) fn unit(self) -> Option<Grain> {
        match self {
            Self::Previous => None,
            Self::Year => Some(Grain::Year),
            Self::Quarter => Some(Grain::Quarter),
            Self::Month => Some(Grain::Month),
            Self::Week => Some(Grain::Week),
        }
    }
}

impl Condition {
    pub fn new(field: impl Into<String>, op: Operator, value: impl Into<Value>) -> Self {
        Self { field: Some(field.into()), op: Some(op), value: value.into(), term: None }
    }

    pub fn term(name: impl Into<String>) -> Self {
        Self { term: Some(name.into()), ..Self::default() }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(field) = &self.field else { return out.write_str(self.term.as_deref().unwrap_or_default()) };
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        write!(out, "{field} {}", self.op.unwrap_or(Operator::Equal).name())?;
        match &self.value {
            Value::Null => Ok(()),
            Value::Array(values) => write!(out, " {}", values.iter().map(plain).collect::<Vec<_>>().join(", ")),
            value => write!(out, " {}", plain(value)),
        }
    }
}

impl MetricRequest {
    pub fn new<T: Into<String>>(metrics: impl IntoIterator<Item = T>) -> Self {
        Self { metrics: metrics.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// The period before "the month to date" is as much of last month, and not the days just before it.
    pub(crate) fn compare_like_with_like(&mut self, unit_so_far: Option<Grain>) {
        if self.compare == Some(Comparison::Previous) && self.grain.is_none() {
            self.compare = Some(match unit_so_far {
                Some(Grain::Year) => Comparison::Year,
                Some(Grain::Quarter) => Comparison::Quarter,
                Some(Grain::Month) => Comparison::Month,
                Some(Grain::Week) => Comparison::Week,
                Some(Grain::Day) | None => Comparison::Previous,
            });
        }
    }

    /// All that it says beside its metrics, one phrase for each thing.
    #[doc(hidden)]
    pub fn phrases(&self) -> Vec<String> {
        self.phrase_words().iter().map(Sentence::english).collect()
    }

    #[doc(hidden)]
    pub fn words(&self) -> Sentence {
        let metrics = Sentence::joined(self.metrics.iter().map(Sentence::verbatim), sentence!(" and "));
        Sentence::joined([metrics].into_iter().chain(self.phrase_words()), sentence!(", "))
    }

    fn phrase_words(&self) -> Vec<Sentence> {
        let mut phrases = Vec::new();
        phrases.extend(self.grain.map(|grain| sentence!("by {}", grain.word())));
        phrases.extend(self.by.iter().map(|field| sentence!("by {}", field)));
        phrases.extend(self.conditions.iter().map(|condition| Sentence::verbatim(condition.to_string())));
        phrases.extend(self.period.iter().map(Sentence::verbatim));
        match (self.from, self.to) {
            (Some(from), Some(to)) => phrases.push(sentence!("from {} up to {}", from, to)),
            (Some(from), None) => phrases.push(sentence!("from {} on", from)),
            (None, Some(to)) => phrases.push(sentence!("before {}", to)),
            (None, None) => {}
        }
        phrases.extend(self.time.iter().map(|time| sentence!("dated by {}", time)));
        phrases.extend(self.include.iter().map(|rule| sentence!("including {}", rule)));
        match self.compare {
            Some(Comparison::Previous) => phrases.push(sentence!("compared with the previous period")),
            Some(other) => {
                phrases.extend(other.unit().map(|unit| sentence!("compared with a {} earlier", unit.word())))
            }
            None => {}
        }
        for key in &self.order {
            phrases.push(
                key.strip_prefix('-')
                    .map_or(sentence!("lowest {} first", key), |key| sentence!("highest {} first", key)),
            );
        }
        phrases.extend(self.limit.map(|limit| sentence!("only the first {}", limit)));
        phrases
    }
}

impl fmt::Display for MetricRequest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.words().english())
    }
}
