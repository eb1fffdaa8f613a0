//! `query`.

use clap::Args;
use jiff::civil::Date;
use serde_json::Value;
use sqlmend_core::{Comparison, Condition, Grain, MetricRequest, Operator, Request};

use super::{answer, batch};
use crate::exit::Outcome;
use crate::options::named;
use crate::setup::{Models, Setup};

/// Each stands before any that it begins with.
const OPERATORS: [(&str, Operator); 12] = [
    (" is not null", Operator::IsNotNull),
    (" is null", Operator::IsNull),
    (" not in ", Operator::NotIn),
    (" in ", Operator::In),
    (" contains ", Operator::Contains),
    ("!=", Operator::NotEqual),
    ("<>", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
];

#[derive(Args)]
pub struct Query {
    /// Metrics of the semantic file, by name or synonym. With none, they are listed
    #[arg(conflicts_with = "batch", value_delimiter = ',')]
    metrics: Vec<String>,
    /// A named dimension, or table.column
    #[arg(long, value_name = "FIELD", value_delimiter = ',', requires = "metrics")]
    by: Vec<String>,
    /// day, week, month, quarter or year
    #[arg(long, value_parser = named::<Grain>, requires = "metrics")]
    grain: Option<Grain>,
    /// Such as "segment = Retail", "region in 华东, 华南", "revenue > 1000", "coupon is null", or a term's name
    #[arg(long = "where", value_name = "CONDITION", value_parser = condition, requires = "metrics")]
    conditions: Vec<Condition>,
    /// Such as "last month" or "Q2 2026"
    #[arg(long, value_name = "WORDS", conflicts_with_all = ["from", "to"], requires = "metrics")]
    period: Option<String>,
    /// The first day
    #[arg(long, value_name = "DATE", requires = "metrics")]
    from: Option<Date>,
    /// The first day that is left out
    #[arg(long, value_name = "DATE", requires = "metrics")]
    to: Option<Date>,
    /// The time column to use, for a metric that lists several
    #[arg(long, value_name = "COLUMN", requires = "metrics")]
    time: Option<String>,
    /// A house rule to lift
    #[arg(long, value_name = "RULE", value_delimiter = ',', requires = "metrics")]
    include: Vec<String>,
    /// previous, or a year, quarter, month or week earlier: add the earlier value, the change and the relative change
    #[arg(long, value_parser = named::<Comparison>, requires = "metrics")]
    compare: Option<Comparison>,
    /// A metric or a field to sort by; -NAME sorts downward
    #[arg(long, value_name = "NAME", value_delimiter = ',', allow_hyphen_values = true, requires = "metrics")]
    order: Vec<String>,
    #[arg(long, value_name = "N", requires = "metrics")]
    limit: Option<u32>,
    /// Read JSON Lines of requests, each with an id (- is standard input), and write one answer a line
    #[arg(long, value_name = "FILE")]
    batch: Option<String>,
    /// How many lines of a batch to work on at once
    #[arg(long, default_value = "1", value_name = "N")]
    jobs: std::num::NonZeroUsize,
}

/// Text in quotes stays text. So does a number that would be written back otherwise, such as 007.
fn value(text: &str) -> Value {
    let text = text.trim();
    for quote in ['\'', '"'] {
        if let Some(quoted) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote)) {
            return quoted.into();
        }
    }
    let constant = text.parse::<Value>().ok().filter(|value| value.is_number() || value.is_boolean());
    constant
        .filter(|value| value.to_string().as_str() == text || text.contains('.') && text.ends_with('0'))
        .unwrap_or(text.into())
}

/// The items between commas. A comma in quotes is part of its item.
fn list(text: &str) -> Value {
    let text = text.trim();
    let bare =
        [('(', ')'), ('[', ']')].into_iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let mut items = vec![String::new()];
    let mut quote = None;
    for character in bare.unwrap_or(text).chars() {
        let item = items.len() - 1;
        match character {
            ',' | '，' if quote.is_none() => items.push(String::new()),
            _ => {
                if quote == Some(character) {
                    quote = None;
                } else if items[item].trim().is_empty() && ['\'', '"'].contains(&character) {
                    quote = Some(character);
                }
                items[item].push(character);
            }
        }
    }
    items.iter().map(|item| value(item)).collect()
}

fn condition(text: &str) -> Result<Condition, String> {
    let lowercase = text.to_ascii_lowercase();
    let found = OPERATORS.iter().filter_map(|&(spelling, op)| Some((lowercase.find(spelling)?, spelling, op)));
    // "Units in stock > 5" names a metric, and "city in A, B" does not.
    let is_in = |op: Operator| op == Operator::In;
    let Some((at, spelling, op)) = found.min_by_key(|&(at, _, op)| (is_in(op), at)) else {
        return Ok(Condition::term(text.trim()));
    };
    let rest = text[at + spelling.len()..].trim();
    let given = match op {
        Operator::IsNull | Operator::IsNotNull if rest.is_empty() => Value::Null,
        _ if rest.is_empty() => return Err("a value must follow the operator".into()),
        Operator::In | Operator::NotIn => list(rest),
        _ => value(rest),
    };
    Ok(Condition::new(text[..at].trim(), op, given))
}

async fn list_metrics(setup: &Setup) -> Outcome {
    let engine = setup.engine(Models::None).await?;
    let describe = |guard: &sqlmend_sql::Guard, glossary: &sqlmend_metrics::Glossary| {
        let row = |metric: &sqlmend_metrics::Metric| {
            [
                metric.name.clone(),
                metric.description.clone().unwrap_or_default(),
                glossary.fields_of(guard, metric).join(", "),
            ]
        };
        glossary.metrics.iter().filter(|metric| !metric.is_term).map(|metric| row(metric)).collect::<Vec<_>>()
    };
    let rows = engine.with_guard(describe).await?;
    if rows.is_empty() {
        return Err(crate::exit::Failure::usage(
            "no metrics are defined; `sqlmend init` drafts a semantic file to add them to",
        ));
    }
    let header = ["metric", "description", "dimensions"];
    if setup.format() == crate::options::Format::Json {
        let objects: Vec<Value> =
            rows.iter().map(|row| header.iter().zip(row).map(|(key, text)| (*key, text.clone())).collect()).collect();
        crate::output::print_json(&objects)?;
    } else {
        let cells: Vec<Vec<_>> = rows.into_iter().map(|row| row.map(sqlmend_core::Value::Text).into()).collect();
        crate::output::print_rows(setup.format(), &header, &cells)?;
    }
    Ok(crate::exit::Exit::Success)
}

pub async fn run(setup: &Setup, query: Query) -> Outcome {
    if let Some(file) = &query.batch {
        return batch::answer_each(setup, Models::None, file, query.jobs.get(), batch::Line::metric_request).await;
    }
    if query.metrics.is_empty() {
        return list_metrics(setup).await;
    }
    let mut request = MetricRequest::new(query.metrics);
    request.by = query.by;
    request.grain = query.grain;
    request.conditions = query.conditions;
    request.period = query.period;
    request.from = query.from;
    request.to = query.to;
    request.time = query.time;
    request.include = query.include;
    request.compare = query.compare;
    request.order = query.order;
    request.limit = query.limit;
    answer::run(setup, Models::None, Request::query(request), None).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_condition_is_a_field_an_operator_and_data() {
        for (text, expected) in [
            ("city=O'Neil", json!({"field": "city", "op": "=", "value": "O'Neil"})),
            ("units in stock >= 5", json!({"field": "units in stock", "op": ">=", "value": 5})),
            ("code NOT IN (007, 'a, b', 3)", json!({"field": "code", "op": "not in", "value": ["007", "a, b", 3]})),
            ("coupon is not null", json!({"field": "coupon", "op": "is not null"})),
            ("large order", json!({"term": "large order"})),
        ] {
            assert_eq!(json!(condition(text).unwrap()), expected);
        }
    }
}
