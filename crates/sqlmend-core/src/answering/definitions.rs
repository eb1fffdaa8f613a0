//! Answers that come from the definitions: a request that is given, read from a question, or chosen by a model.

use sqlmend_metrics::Grain;
use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::civil::Date;
use sqlmend_catalog::{Rows, Value};
use sqlmend_metrics::{Compiled, Question, Read, StoredValue, Unread, compile};
use sqlmend_rules::Probed;
use sqlmend_sql::{DefinedAnswer, Fit, RuleId, Sentence, Severity, Violation, sentence};

use super::briefing::Briefer;
use super::budget::Budget;
use super::draft::{Defined, Halt};
use super::log::AttemptLog;
use super::request_context::RequestContext;
use crate::executor::QueryPurpose;
use crate::request::Task;
use crate::{EngineError, MetricRequest};

/// Each of a comparison's metrics adds its earlier value, its change and its relative change.
const COMPARISON_COLUMNS: usize = 3;

/// The inner error says what is wrong with the request.
pub(super) async fn define(
    context: &RequestContext,
    budget: &Budget,
    request: &MetricRequest,
) -> Result<Result<Defined, Sentence>, EngineError> {
    let compiling = context.definer().compiled(context.request.trusts_values, |setting| compile(setting, request));
    let compiled = budget.clock.bound(compiling).await?;
    Ok(compiled.map(|compiled| Defined {
        periods: Vec::from_iter(compiled.period.clone()),
        compiled,
        has_loose_period: false,
    }))
}

fn read_with(context: &RequestContext, values: &[StoredValue]) -> Result<Read, Unread> {
    let understanding = &context.understanding;
    let question = Question {
        text: context.request.question.as_deref().unwrap_or_default(),
        today: understanding.intent.today,
        earlier: understanding.earlier.as_ref().and_then(|earlier| earlier.request.as_ref()),
        chosen_metrics: &understanding.reading.metrics,
        chosen_times: if understanding.open.is_empty() { &understanding.reading.times } else { &[] },
        values,
        change_words: &[],
    };
    context.view.glossary().read(&context.view.guard, &question)
}

/// Stored values are looked for only once the file's own words have not been enough.
async fn read(context: &RequestContext, budget: &mut Budget) -> Result<Result<Read, Unread>, Halt> {
    let is_unread = |outcome: &Result<Read, Unread>| outcome.as_ref().is_err_and(|unread| !unread.words.is_empty());
    let mut outcome = read_with(context, &[]);
    let mut values = Vec::new();
    if is_unread(&outcome) {
        let mut metrics = context.understanding.reading.metrics.clone();
        metrics.retain(|metric| !metric.is_term);
        values = budget.clock.bound(context.definer().dimension_values(&metrics)).await?;
        outcome = read_with(context, &values);
    }
    // A question needs the index for its prompt anyway. Given SQL is not worth building it for.
    if is_unread(&outcome) && context.request.task == Task::Ask {
        let mut briefer = Briefer { context, budget, log: &AttemptLog::default(), notes: None };
        let (_, matches) = briefer.search_index(context.request.question.as_deref().unwrap_or_default()).await?;
        values.extend(context.definer().indexed_values(&matches));
        outcome = read_with(context, &values);
    }
    Ok(outcome)
}

/// Reads the question whole, if it can be, and compiles its request.
pub(super) async fn read_question(context: &mut RequestContext, budget: &mut Budget) -> Result<(), Halt> {
    let understanding = &context.understanding;
    let follows_free_sql = understanding.earlier.as_ref().is_some_and(|earlier| earlier.request.is_none());
    let names_metric = understanding.mentions.metrics.iter().flatten().any(|metric| !metric.is_term);
    let reads_no_data = context.request.task == (Task::Check { run: false });
    // Background may give a word another meaning.
    if !names_metric
        || follows_free_sql
        || reads_no_data
        || context.request.evidence.is_some()
        || !understanding.open.is_empty()
    {
        return Ok(());
    }
    let read = match read(context, budget).await? {
        Ok(read) => read,
        Err(unread) => {
            context.understanding.unread = unread.words;
            return Ok(());
        }
    };
    context.understanding.intent.is_read_whole = true;
    match define(context, budget, &read.request).await? {
        Ok(mut defined) => {
            let inherited = context.understanding.earlier.iter().flat_map(|earlier| &earlier.periods);
            defined.periods = inherited.filter(|period| Some(period.start) == read.request.from).cloned().collect();
            if let Some(dated) = read.period {
                defined.has_loose_period = matches!(dated.fit, Fit::Rolling(..));
                defined.periods = vec![dated.period];
            }
            context.defined = Some(Arc::new(defined));
        }
        Err(cause) => context.understanding.obstacle = Some(cause),
    }
    Ok(())
}

/// Gives each column of a compiled query's result its unit.
pub(super) fn add_units(compiled: &Compiled, rows: &mut Rows) {
    for (column, unit) in rows.columns.iter_mut().zip(&compiled.units) {
        column.unit = unit.name.clone();
        column.decimals = unit.decimals;
    }
}

/// Runs the defined query, for other SQL to be compared with. `None` if it did not finish.
pub(super) async fn defined_answer(
    context: &RequestContext,
    budget: &Budget,
    defined: &Defined,
) -> Option<DefinedAnswer> {
    let compiled = &defined.compiled;
    let reading = context.executor().read(QueryPurpose::Comparison, &compiled.sql, context.shared.settings.limits());
    let Ok(Probed::Rows(rows)) = budget.clock.bound(reading).await else { return None };
    let mut rows = Arc::unwrap_or_clone(rows);
    add_units(compiled, &mut rows);
    let mut metrics = Vec::new();
    for (index, metric) in compiled.metrics.iter().enumerate() {
        let mut columns = vec![compiled.key_count + index];
        if compiled.request.compare.is_some() {
            let first = compiled.key_count + compiled.metrics.len() + COMPARISON_COLUMNS * index;
            columns.extend(first + 1..first + COMPARISON_COLUMNS);
        }
        metrics.push((metric.name.clone(), columns));
    }
    let has_loose_period = defined.has_loose_period || !compiled.unchecked.is_empty();
    Some(DefinedAnswer { sql: compiled.sql.clone(), rows: Arc::new(rows), metrics, has_loose_period })
}

fn comparison_note(compiled: &Compiled, today: Date) -> Option<Violation> {
    let (start, end) = compiled.compared_days?;
    let last = end.yesterday().ok()?;
    let is_unfinished = compiled.request.to?.yesterday().ok()? > today;
    if is_unfinished && !compiled.metrics.iter().all(|metric| metric.is_level()) {
        let message = sentence!("the period is not over yet, and is compared with the whole of {} to {}", start, last);
        let finding = Violation::new(RuleId::METRIC_QUERY, Severity::Warning, message);
        return Some(
            finding.with_hint(sentence!(
                "ask for the period to date, such as \"month to date\", to compare like with like"
            )),
        );
    }
    Some(Violation::new(
        RuleId::METRIC_QUERY,
        Severity::Note,
        sentence!("the earlier value is for {} to {}", start, last),
    ))
}

/// What a reader of a compiled query's rows should know.
pub(super) fn notes(compiled: &Compiled, rows: &Rows, today: Date) -> Vec<Violation> {
    let note = |message: Sentence| Violation::new(RuleId::METRIC_QUERY, Severity::Note, message);
    let is_nothing = |value: &Value| value.is_null() || value.as_f64() == Some(0.0);
    if rows.rows.is_empty() || (compiled.key_count == 0 && rows.rows.iter().flatten().all(is_nothing)) {
        return vec![note(sentence!("there may be no rows for this period and these conditions"))];
    }
    let mut notes = Vec::from_iter(comparison_note(compiled, today));
    notes.extend(partial_periods(compiled, rows, today).into_iter().map(note));
    let ranked_keys = if compiled.request.limit.is_some() { compiled.key_count } else { 0 };
    for column in 0..ranked_keys {
        if let Some(place) = rows.column(column).position(Value::is_null) {
            let name = &rows.columns[column].name;
            notes.push(note(sentence!(
                "row {} is no single {}: it is all the rows that have none, taken together",
                place + 1,
                name
            )));
        }
    }
    notes
}

/// A period that is only partly counted looks like a fall.
fn partial_periods(compiled: &Compiled, rows: &Rows, today: Date) -> Vec<Sentence> {
    let Some(grain) = compiled.request.grain else { return Vec::new() };
    let length = match grain {
        Grain::Day => return Vec::new(),
        Grain::Week => jiff::Span::new().days(7),
        Grain::Month => jiff::Span::new().months(1),
        Grain::Quarter => jiff::Span::new().months(3),
        _ => jiff::Span::new().years(1),
    };
    let starts: BTreeSet<Date> = rows.column(0).filter_map(|value| value.to_string().get(..10)?.parse().ok()).collect();
    let mut notes = Vec::new();
    for start in starts {
        let end = start.saturating_add(length);
        if let Some(from) = compiled.request.from.filter(|&from| from > start) {
            notes.push(sentence!(
                "the {} of {} is counted only from {}",
                grain.word(),
                start.to_string(),
                from.to_string()
            ));
        }
        if let Some(to) = compiled.request.to.filter(|&to| to < end && to <= today) {
            let last = to.yesterday().unwrap_or(to);
            notes.push(sentence!(
                "the {} of {} is counted only through {}",
                grain.word(),
                start.to_string(),
                last.to_string()
            ));
        } else if start <= today && today < end {
            notes.push(sentence!("the {} of {} has not ended", grain.word(), start.to_string()));
        }
    }
    notes
}
