//! Answers one case, and judges the answer by its result.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use sqlmend_catalog::same_result;
use sqlmend_core::{Answer, Effort, Engine, ErrorClass, Finding, Model, Request, Severity, Status, Usage, Value};

use crate::replay::REPLAYED_MS;
use crate::{Case, distinguish, plain};

/// Results are compared whole, so the usual cap on rows is lifted to this.
const MAX_ROWS: usize = 200_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Paste the error or "0 rows" back, three tries.
    Plain,
    /// One free draft, then rules.
    Rules,
    /// The loop without constrained decoding.
    Unconstrained,
    #[default]
    Default,
    High,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Right,
    Wrong,
    /// It failed, or was refused or declined, where an answer was expected.
    #[default]
    NoAnswer,
    /// These two are not the model's misses, and count towards no rate.
    BrokenReference,
    ServiceFailed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub id: String,
    pub mode: Mode,
    /// Changes with the case, so that a resumed run redoes one that was edited.
    pub stamp: String,
    pub question: String,
    pub tags: Vec<String>,
    pub verdict: Verdict,
    pub class: Option<String>,
    pub status: Status,
    pub message: Option<String>,
    pub sql: Option<String>,
    pub reference: Option<String>,
    pub warnings: Vec<String>,
    pub first_ran: bool,
    pub first_right: bool,
    pub was_repaired: bool,
    /// It is right on today's rows, but generated ones tell it from the reference.
    pub is_lucky: bool,
    /// The share of the reference's tables, and of its columns, that the prompt held.
    pub table_recall: Option<f64>,
    pub column_recall: Option<f64>,
    pub usage: Usage,
    pub elapsed_ms: f64,
}

struct Reference<'a> {
    sql: Option<&'a str>,
    rows: Vec<Vec<Value>>,
    is_ordered: bool,
}

impl Mode {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Verdict {
    pub fn counts(self) -> bool {
        !matches!(self, Self::BrokenReference | Self::ServiceFailed)
    }
}

/// The kind of fault that a finding or an error shows.
pub(crate) fn class_of(error: Option<ErrorClass>, findings: &[Finding]) -> Option<&'static str> {
    use ErrorClass::*;
    let by_rule = findings.iter().filter(|finding| finding.severity > Severity::Note).find_map(|finding| match finding
        .rule
        .as_str()
    {
        "fan-out" | "missing-join-condition" | "repeated-key" | "count-above-rows" => Some("join duplication"),
        "unmatched-literal" | "date-format" | "unused-value" | "range-outside-data" | "numbers-as-text"
        | "text-as-number" => Some("wrong value"),
        "metric-definition" | "time-range" | "between-last-day" | "dropped-filter" => Some("definition"),
        "unrelated-join" | "empty-join" | "outer-binding" => Some("wrong table or column"),
        _ => None,
    });
    match error {
        Some(UnknownTable | UnknownColumn | AmbiguousColumn) => Some("wrong table or column"),
        Some(Syntax | Function | Grouping | Type | Model) => Some("syntax or dialect"),
        Some(Data) => Some("wrong value"),
        Some(Permission | Refused) => Some("permission"),
        Some(Timeout | Cost) => Some("too slow"),
        _ => by_rule,
    }
}

fn given_value(json: &serde_json::Value, found: Option<&Value>) -> Value {
    match (json, found) {
        (serde_json::Value::Null, _) => Value::Null,
        (serde_json::Value::Bool(truth), _) => Value::Boolean(*truth),
        (serde_json::Value::Number(number), _) => Value::Decimal(number.to_string()),
        // Our own JSON writes decimals as text.
        (serde_json::Value::String(text), Some(_)) if text.parse::<f64>().is_ok() => Value::Decimal(text.clone()),
        (other, _) => Value::Text(other.as_str().map_or_else(|| other.to_string(), str::to_owned)),
    }
}

async fn references<'a>(engine: &Engine, case: &'a Case) -> Result<Vec<Reference<'a>>, String> {
    // Only the rows matter, so no probe runs.
    let engine = engine.adjusted(|settings| settings.probe_budget = Default::default());
    let mut found = Vec::new();
    let mut broken = None;
    for sql in &case.sql {
        let answer = engine.answer(Request::run(sql)).await;
        let sorts =
            engine.with_guard(|guard, _| guard.admit(sql).is_ok_and(|query| query.is_ordered())).await.unwrap_or(false);
        match answer.status {
            Status::Answered if answer.truncated => {
                broken = Some(format!("its result has more than {MAX_ROWS} rows, or is too large"))
            }
            Status::Answered => {
                found.push(Reference { sql: Some(sql), rows: answer.rows, is_ordered: case.ordered.unwrap_or(sorts) })
            }
            _ => broken = answer.message,
        }
    }
    if found.is_empty() && case.rows.is_none() { broken } else { None }
        .map_or(Ok(found), |cause| Err(format!("the reference query is broken: {cause}")))
}

fn matching<'a>(case: &Case, references: &'a [Reference<'a>], answer: &Answer) -> Option<Option<&'a Reference<'a>>> {
    let decimal = answer.rows.iter().flatten().find(|value| matches!(value, Value::Decimal(_)));
    let is_given = |rows: &Vec<Vec<serde_json::Value>>| {
        [None, decimal].into_iter().any(|like| {
            let rows: Vec<Vec<Value>> =
                rows.iter().map(|row| row.iter().map(|json| given_value(json, like)).collect()).collect();
            same_result(&rows, &answer.rows, case.ordered.unwrap_or(false))
        })
    };
    let reference =
        references.iter().find(|reference| same_result(&reference.rows, &answer.rows, reference.is_ordered));
    (answer.status == Status::Answered && !answer.truncated && (reference.is_some() || case.rows.iter().any(is_given)))
        .then_some(reference)
}

/// For a wrong answer that nothing flagged: how its query differs from the reference.
async fn class_by_difference(engine: &Engine, ours: Option<&str>, theirs: Option<&str>) -> Option<&'static str> {
    let ours = ours?;
    let theirs = theirs?;
    let compare = |guard: &sqlmend_sql::Guard, _: &_| {
        let [a, b] = [guard.admit(ours).ok()?, guard.admit(theirs).ok()?];
        let [own, wanted] = [&a, &b].map(|query| {
            query.compared_literals().into_iter().map(|(_, value)| value.to_string()).collect::<BTreeSet<_>>()
        });
        if a.columns() != b.columns() {
            Some("wrong table or column")
        } else {
            (own != wanted).then_some("wrong value")
        }
    };
    engine.with_guard(compare).await.ok()?
}

async fn recall(engine: &Engine, request: Request, reference: Option<&str>) -> Option<(f64, f64)> {
    let context = engine.context(request, drop).await.ok()?;
    let reference = reference?;
    let measure = |guard: &sqlmend_sql::Guard, _: &_| {
        let query = guard.admit(reference).ok()?;
        let catalog = guard.catalog();
        let share = |held: Vec<bool>| held.iter().filter(|held| **held).count() as f64 / held.len() as f64;
        let definition = |table| {
            context
                .prompt
                .split(&format!(" {} (", catalog.sql_name(table)))
                .skip(1)
                .filter_map(|rest| rest.split("\n);").next())
                .collect::<String>()
        };
        let has_table = |table| context.tables.contains(&catalog.plain_name(table));
        let has_column = |column: sqlmend_catalog::ColumnId| {
            has_table(column.table)
                && definition(column.table).contains(&*catalog.dialect.identifier(&catalog.column(column).name))
        };
        let tables: BTreeSet<_> = query.tables().map(|(table, _)| table).collect();
        Some((
            share(tables.into_iter().map(has_table).collect()),
            share(query.columns().into_iter().map(has_column).collect()),
        ))
    };
    engine.with_guard(measure).await.ok()?
}

async fn respond(engine: &Engine, model: &dyn Model, mode: Mode, request: Request) -> Answer {
    if mode == Mode::Plain {
        let dialect = engine.with_guard(|guard, _| guard.dialect()).await.unwrap_or(sqlmend_catalog::Dialect::Sqlite);
        return plain::answer(engine, model, request, dialect).await;
    }
    let engine = engine.adjusted(|settings| {
        settings.constrain = mode >= Mode::Default;
        settings.effort = if mode == Mode::High { Effort::High } else { Effort::Normal };
        settings.max_attempts = if mode == Mode::Rules { 1 } else { settings.max_attempts };
    });
    engine.answer(request).await
}

pub(crate) async fn judge(engine: &Engine, model: &dyn Model, case: &Case, mode: Mode, seeks_luck: bool) -> Outcome {
    let engine = &engine.adjusted(|settings| {
        (settings.today, settings.max_rows, settings.confirm) = (case.today.or(settings.today), MAX_ROWS, false)
    });
    let mut outcome = Outcome {
        id: case.id.clone(),
        mode,
        question: case.question.clone(),
        tags: case.tags.clone(),
        reference: case.sql.first().cloned(),
        ..Outcome::default()
    };
    let references = match references(engine, case).await {
        Ok(references) => references,
        Err(cause) => return Outcome { verdict: Verdict::BrokenReference, message: Some(cause), ..outcome },
    };
    let request = Request::ask(&case.question)
        .evidence(case.evidence.clone().unwrap_or_default())
        .choice(case.choice.clone().unwrap_or_default())
        .trial();
    let started = Instant::now();
    let timed = async { (respond(engine, model, mode, request.clone()).await, REPLAYED_MS.with(Cell::get)) };
    let (answer, replayed_ms) = REPLAYED_MS.scope(Cell::new(0.0), timed).await;
    outcome.elapsed_ms = started.elapsed().as_secs_f64() * 1e3 + replayed_ms;
    let expected = case.status.unwrap_or(Status::Answered);
    let matched = matching(case, &references, &answer);
    let error = answer.error.as_ref().or(answer.repair_error.as_ref());
    let is_outage = error.is_some_and(|error| {
        error.class == ErrorClass::Connection || error.code.as_deref().is_some_and(|code| code.starts_with("model_"))
    });
    outcome.verdict = match answer.status {
        _ if is_outage => Verdict::ServiceFailed,
        status if status == expected && (status != Status::Answered || matched.is_some()) => Verdict::Right,
        Status::Answered => Verdict::Wrong,
        _ => Verdict::NoAnswer,
    };
    let first = answer.attempts.first();
    outcome.was_repaired = answer.attempts.len() > 1;
    outcome.first_ran = first.is_some_and(|first| first.row_count.is_some());
    outcome.first_right = match if outcome.was_repaired { first } else { None } {
        Some(first) => {
            outcome.first_ran && matching(case, &references, &engine.answer(Request::run(&first.sql)).await).is_some()
        }
        None => outcome.verdict == Verdict::Right,
    };
    if matches!(outcome.verdict, Verdict::Wrong | Verdict::NoAnswer) {
        let class = match class_of(answer.error.as_ref().map(|error| error.class), &answer.findings) {
            None => class_by_difference(engine, answer.sql.as_deref(), outcome.reference.as_deref()).await,
            class => class,
        };
        outcome.class = Some(
            class
                .unwrap_or(if answer.definitions.is_empty() && answer.choices.is_empty() {
                    "other"
                } else {
                    "definition"
                })
                .into(),
        );
    }
    if let (Some(ours), Some(theirs), true) =
        (&answer.sql, matched.flatten().and_then(|reference| reference.sql), seeks_luck)
    {
        outcome.is_lucky = engine
            .with_guard(|guard, _| matches!(distinguish(guard, theirs, ours), Ok(Some(_))))
            .await
            .unwrap_or(false);
    }
    let recalled = recall(engine, request, outcome.reference.as_deref()).await.unzip();
    outcome.table_recall = recalled.0.filter(|share| share.is_finite());
    outcome.column_recall = recalled.1.filter(|share| share.is_finite());
    outcome.warnings = answer
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note)
        .map(|finding| finding.rule.clone())
        .collect();
    let message = answer.message.clone().or(error.map(|error| error.message.clone()));
    Outcome { status: answer.status, message, sql: answer.sql, usage: answer.usage, ..outcome }
}
