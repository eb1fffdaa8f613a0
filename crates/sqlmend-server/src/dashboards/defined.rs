//! Tiles that hold a metric request, whose dates and filters are part of that request.

use jiff::civil::Date;
use sqlmend_catalog::ColumnId;
use sqlmend_core::{Answer, Condition, MetricRequest, Operator, Period};
use sqlmend_metrics::{Dimension, Glossary};
use sqlmend_sql::Guard;

/// What a viewer has set a filter to.
pub(super) enum Narrowing {
    Value(String),
    /// From a day, up to but not including another.
    Days(Option<Date>, Option<Date>),
}

/// An answer's request, with its period in words if those count from today.
pub(crate) fn moving_request(glossary: &Glossary, answer: &Answer, asked_on: Option<Date>) -> Option<MetricRequest> {
    let mut request = answer.request.clone()?;
    if let ([period], Some(asked_on)) = (&answer.periods[..], asked_on)
        && let Some(dated) = glossary.semantics.business_calendar.period(&period.phrase, asked_on)
        && !dated.is_named
        && request.from == Some(dated.period.start)
    {
        // A comparison with last year stops at today.
        let is_cut = request.to != Some(dated.period.end);
        request.period = Some(if is_cut { format!("{} so far", period.phrase) } else { period.phrase.clone() });
        request.from = None;
        request.to = None;
    }
    Some(request)
}

/// Puts today's days in place of the request's words, and gives that period.
pub(super) fn fix_days(glossary: &Glossary, request: &mut MetricRequest, today: Date) -> Option<Period> {
    let period = glossary.semantics.business_calendar.period(request.period.as_ref()?, today)?.period;
    request.period = None;
    request.from = Some(period.start);
    request.to = Some(period.end);
    Some(period)
}

/// Adds a filter to a request. False if some metric's rows do not lead to its column.
pub(super) fn narrow(
    guard: &Guard,
    glossary: &Glossary,
    request: &mut MetricRequest,
    column: ColumnId,
    narrowing: &Narrowing,
) -> bool {
    let field = Dimension::of_column(guard.catalog(), column).name.clone();
    let metrics: Vec<_> = glossary.metrics.iter().filter(|metric| request.metrics.contains(&metric.name)).collect();
    let leaves: Vec<_> = metrics.iter().flat_map(|metric| metric.leaves()).collect();
    let dates_it = |leaf: &&sqlmend_metrics::Metric| match &request.time {
        Some(time) if leaf.times.len() > 1 => *time == field,
        _ => leaf.times.first() == Some(&column),
    };
    // As a condition, it would also cut the earlier days that a shifted or cumulative metric reads.
    if let Narrowing::Days(from, to) = narrowing
        && leaves.iter().any(dates_it)
        && leaves.iter().all(|leaf| !leaf.times.is_empty())
    {
        request.from = request.from.max(*from);
        request.to = request.to.into_iter().chain(*to).min();
        return true;
    }
    if !metrics.iter().all(|metric| glossary.reaches(guard, metric, &field)) {
        return false;
    }
    match narrowing {
        Narrowing::Value(value) => request.conditions.push(Condition::new(field, Operator::Equal, value.as_str())),
        Narrowing::Days(from, to) => {
            request.conditions.extend(from.map(|day| Condition::new(&field, Operator::AtLeast, day.to_string())));
            request.conditions.extend(to.map(|day| Condition::new(&field, Operator::Less, day.to_string())));
        }
    }
    true
}
