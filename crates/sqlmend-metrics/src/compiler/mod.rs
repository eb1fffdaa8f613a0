//! From a request to SQL. Each part of a metric is computed on its own rows, and the parts are then put side by side,
//! so no join can repeat a row.

mod asked;
mod bounds;
mod conditions;
mod conversion;
mod dates;
mod frames;
mod layout;
mod parts;
mod planning;
mod premises;
mod rows;
mod scope;
mod setting;
mod timed_fields;
mod trials;
mod writer;

use sqlmend_sql::Sentence;
use std::sync::Arc;

use jiff::civil::Date;
use sqlmend_sql::{Period, sentence};

use self::asked::Asked;
use self::frames::{Range, Timing};
use self::layout::Output;
use self::planning::Plan;
use self::setting::Step;
use self::timed_fields::OtherDays;
use self::writer::Writer;
use crate::semantic::{Formula, Length, Shift};
use crate::{Grain, Metric, MetricRequest};

pub use self::setting::{Lookups, Setting, Stop};
pub(crate) use self::trials::{is_computable, values_query};
pub use self::trials::{statement, trial_queries};

/// How a column of the result is shown.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub name: Option<String>,
    pub decimals: Option<u8>,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub sql: String,
    /// With each metric under its own name, its period as days, and its values as they are stored.
    pub request: MetricRequest,
    /// If the request gave it in words.
    pub period: Option<Period>,
    /// The one range that `compare` looks back to: its first day, and the first that is left out.
    pub compared_days: Option<(Date, Date)>,
    pub metrics: Vec<Arc<Metric>>,
    /// Those that its conditions name.
    pub terms: Vec<Arc<Metric>>,
    /// How many columns come before the metrics.
    pub key_count: usize,
    /// One for each column.
    pub units: Vec<Unit>,
    /// The names of those that it applies.
    pub house_rules: Vec<String>,
    /// What it rests on that the data could not confirm in time.
    pub unchecked: Vec<Sentence>,
    pub landmarks: Landmarks,
}

/// What parts of the SQL are for, so that it can be explained in the request's terms.
#[derive(Clone, Debug, Default)]
pub struct Landmarks {
    /// Each condition that applies a house rule, with the rule's name.
    pub rule_conditions: Vec<(String, String)>,
    /// Each step that only serves others, with what reading or joining it does.
    pub helper_steps: Vec<(String, Sentence)>,
    /// The steps whose first columns are the result's keys.
    pub part_steps: Vec<String>,
}

const PERCENT: &str = "percent";

impl Unit {
    fn of(metric: &Metric) -> Self {
        Self { name: metric.unit.clone(), decimals: metric.decimals }
    }
}

fn comparison_outputs<'m>(
    writer: &mut Writer,
    plan: &mut Plan<'m>,
    asked: &'m Asked,
    values: &[Output],
) -> Step<Vec<Output>> {
    let Some(comparison) = asked.request.compare else { return Ok(Vec::new()) };
    let shift = comparison.unit().map_or(Shift::Periods(1), |unit| Shift::By(Length { count: 1, unit }));
    let when = comparison.unit().map_or("previous".into(), |unit| format!("{} earlier", unit.name()));
    let exact_one = writer.dialect.facts().exact_one;
    let mut outputs = Vec::new();
    for (metric, now) in asked.metrics.iter().zip(values) {
        let name = &metric.name;
        let earlier_timing = plan.shifted(writer, &asked.timing(), shift, metric, &sentence!("a comparison"))?;
        if let Timing::Range(Range { start: Some(start), end: Some(end) }) = earlier_timing {
            writer.compared_days = Some((start, end));
        }
        let earlier = plan.value(writer, metric, &earlier_timing, &[], &format!("{when} {name}"))?;
        let change = format!("{} - {earlier}", now.sql);
        // Over a negative base, a rise must still be positive.
        let relative = format!("{exact_one} * ({change}) / NULLIF(ABS({earlier}), 0)");
        outputs.push(Output { title: format!("{name} {when}"), sql: earlier, unit: Unit::of(metric) });
        outputs.push(Output { title: format!("{name} change"), sql: change, unit: Unit::of(metric) });
        let unit = Unit { name: Some(PERCENT.into()), decimals: None };
        outputs.push(Output { title: format!("{name} relative change"), sql: relative, unit });
    }
    Ok(outputs)
}

fn finish(writer: Writer, asked: Asked, body: &str, key_count: usize, outputs: Vec<Output>) -> Step<Compiled> {
    let house_rules = writer.applied_rules.clone();
    let unchecked = writer.unchecked.clone();
    let mut landmarks = writer.landmarks.clone();
    for (&table, (step, _)) in &writer.latest_rows {
        let name = sqlmend_sql::words(&writer.catalog.table(table).name).join(" ");
        landmarks.helper_steps.push((step.clone(), sentence!("{}, each once however often it arrived", name)));
    }
    Ok(Compiled {
        compared_days: writer.compared_days,
        sql: writer.finish(body)?,
        terms: asked.terms(),
        request: asked.request,
        period: asked.period,
        metrics: asked.metrics,
        key_count,
        units: outputs.into_iter().map(|output| output.unit).collect(),
        house_rules,
        unchecked,
        landmarks,
    })
}

pub fn compile(setting: &Setting, request: &MetricRequest) -> Result<Compiled, Stop> {
    let mut writer = Writer::new(setting);
    let asked = Asked::read(&mut writer, request)?;
    let mut plan = Plan::new(&asked);
    let timing = asked.timing();
    let mut values = Vec::new();
    for metric in &asked.metrics {
        let sql = plan.value(&mut writer, metric, &timing, &[], &metric.name)?;
        values.push(Output { title: metric.name.clone(), sql, unit: Unit::of(metric) });
    }
    let comparisons = comparison_outputs(&mut writer, &mut plan, &asked, &values)?;
    let mut outputs = asked.key_outputs();
    let key_count = outputs.len();
    outputs.extend(values);
    outputs.extend(comparisons);
    let body = layout::result(&mut writer, plan, &asked, &outputs)?;
    finish(writer, asked, &body, key_count, outputs)
}

/// The request's first metric beside itself in an earlier period, as `earlier`, `later` and `difference`, with the
/// largest difference first. With `by_parts`, each row is one of the metrics that it is made of.
pub fn compile_change(
    setting: &Setting,
    request: &MetricRequest,
    earlier: &Period,
    by_parts: bool,
) -> Result<Compiled, Stop> {
    let mut writer = Writer::new(setting);
    let asked = Asked::read(&mut writer, request)?;
    let mut plan = Plan::new(&asked);
    let metric = &asked.metrics[0];
    let earlier_timing = Timing::Range(Range { start: Some(earlier.start), end: Some(earlier.end) });
    let is_year_earlier =
        asked.request.from.is_some_and(|from| from.saturating_sub(Grain::Year.times(1)) == earlier.start);
    let others = if is_year_earlier { OtherDays::SameInEarlierYear } else { OtherDays::Any };
    writer.require_other_days_kept(metric, &asked, others)?;
    let factors = match &metric.formula {
        _ if !by_parts => vec![1.0],
        Formula::Arithmetic { factors, .. } => factors.clone().unwrap_or_else(|| vec![1.0; metric.parts.len()]),
        _ => return Err(sentence!("`{}` has no parts", metric.name).into()),
    };
    let measured = if by_parts { &metric.parts[..] } else { std::slice::from_ref(metric) };
    let filters: Vec<_> = if by_parts { metric.filters.iter().collect() } else { Vec::new() };
    let mut rows = Vec::new();
    for (part, factor) in measured.iter().zip(factors) {
        let before = plan.value(&mut writer, part, &earlier_timing, &filters, &format!("earlier {}", part.name))?;
        let after = plan.value(&mut writer, part, &asked.timing(), &filters, &format!("later {}", part.name))?;
        let mut outputs = asked.key_outputs();
        if by_parts {
            outputs.push(Output {
                title: "metric".into(),
                sql: writer.dialect.string(&part.name),
                unit: Unit::default(),
            });
        }
        let difference =
            if factor == 1.0 { format!("{after} - {before}") } else { format!("{factor} * ({after} - {before})") };
        for (title, sql) in [("earlier", before), ("later", after), ("difference", difference)] {
            outputs.push(Output { title: title.into(), sql, unit: Unit::of(part) });
        }
        rows.push(outputs);
    }
    let body = layout::changes(&mut writer, plan, &rows)?;
    let outputs = rows.swap_remove(0);
    finish(writer, asked, &body, outputs.len() - 3, outputs)
}
