//! Splits a metric's change between two periods among the values of each dimension. No model is involved.

use jiff::ToSpan;
use serde::{Deserialize, Serialize};
use sqlmend_catalog::{ColumnId, TableId, Type};
use sqlmend_metrics::{Metric, compile_change};
use sqlmend_sql::{Fit, Guard, stems, words};

use super::Planned;
use super::subject::{Declined, Subject};
use crate::Period;
use crate::defining::Definer;
use crate::source::View;
use crate::understanding::Understanding;

pub(super) const ASKS_ABOUT_CHANGE: &str = "why explain cause caused driver drove drive change changed fall fell drop dropped decline declined \
    decrease decreased rise rose increase increased grow grew growth jump jumped spike compare compared versus vs happened \
    为什么 为何 原因 变化 下降 下滑 上升 增长 减少 增加 环比 同比 对比";
const MAX_DIMENSIONS: usize = 6;
/// A table with no more rows than this is a list of kinds, so its names are a dimension.
const LOOKUP_ROWS: u64 = 60;
const KINDS: [&str; 14] = [
    "category", "type", "kind", "status", "segment", "region", "country", "state", "city", "channel", "reason", "plan",
    "tier", "group",
];

/// What a breakdown's steps are about. The first step is the total; with parts, the second lists them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub(super) metric: String,
    pub(super) unit: Option<String>,
    pub(super) periods: [Period; 2],
    pub(super) is_unfinished: bool,
    pub(super) has_parts: bool,
    /// Each part's difference has the sign and the scale that it has in the metric.
    #[serde(default)]
    pub(super) parts_add_up: bool,
    pub(super) dimensions: Vec<String>,
    pub(super) in_chinese: bool,
}

/// For a metric that lists none: columns that look like kinds, in its tables and those that they refer to.
fn likely_dimensions(guard: &Guard, metric: &Metric) -> Vec<ColumnId> {
    let catalog = guard.catalog();
    let mut tables = metric.tables().into_iter().collect::<Vec<TableId>>();
    for index in 0..3 * MAX_DIMENSIONS {
        let Some(&table) = tables.get(index) else { break };
        let parents: Vec<TableId> = guard
            .links()
            .touching(table)
            .filter(|link| link.child() == table && !tables.contains(&link.parent()))
            .map(|link| link.parent())
            .collect();
        tables.extend(parents);
    }
    let is_kind = |id: &ColumnId| {
        let column = catalog.column(*id);
        let is_lookup = guard.row_estimate(id.table).is_some_and(|rows| rows <= LOOKUP_ROWS);
        let ending = stems(&column.name).pop().unwrap_or_default();
        let is_named_so = KINDS.contains(&ending.as_str()) || (is_lookup && ending == "name");
        !metric.columns.contains(id) && (!column.enum_values.is_empty() || (column.ty == Type::Text && is_named_so))
    };
    let mut found: Vec<ColumnId> =
        tables.into_iter().flat_map(|table| guard.access().columns(catalog, table)).filter(is_kind).collect();
    // One of a table's names is enough.
    found.dedup_by(|a, b| {
        a.table == b.table && [*a, *b].iter().all(|&id| catalog.column(id).name.to_lowercase().ends_with("name"))
    });
    found
}

/// An English question may name a Chinese value.
fn is_chinese(question: &str) -> bool {
    question.chars().filter(|&c| c > '\u{3400}').count() > words(question).iter().filter(|word| word.is_ascii()).count()
}

/// "Revenue per customer" is not the metric that it names.
pub(super) fn is_about_change(question: &str) -> bool {
    let words = words(question);
    !words.iter().any(|word| word == "per" || word.contains("人均"))
        && ASKS_ABOUT_CHANGE
            .split_whitespace()
            .any(|sign| if sign.is_ascii() { words.iter().any(|word| word == sign) } else { question.contains(sign) })
}

/// The earlier and the later. `None` unless the question names one period, or two that can be compared.
fn compared_periods(view: &View, understanding: &Understanding) -> Option<[Period; 2]> {
    let mut periods = match &understanding.intent.periods[..] {
        [(only, fit)] if *fit != Fit::Landmark => [view.semantics.business_calendar.before(only), only.clone()],
        [(first, _), (second, _)] => [first.clone(), second.clone()],
        _ => return None,
    };
    periods.sort_by_key(|period| period.start);
    let [earlier, later] = periods.each_ref().map(|period| (period.end - period.start).get_days());
    // Beside a month, "last year" means the same month of last year. No other unequal periods can be compared.
    if earlier > later + 3 && ["last year", "去年"].contains(&periods[0].phrase.as_str()) {
        periods[0] = Period::new(
            &periods[0].phrase,
            periods[1].start.saturating_sub(1.year()),
            periods[1].end.saturating_sub(1.year()),
        );
    } else if (earlier - later).abs() > 3
        && !understanding.intent.periods.iter().any(|(period, _)| period.end > understanding.intent.today)
    {
        return None;
    }
    Some(periods)
}

impl Change {
    pub(super) async fn plan(
        definer: Definer<'_>,
        understanding: &Understanding,
        subject: &Subject,
        question: &str,
    ) -> Result<(Self, Vec<Planned>), Declined> {
        let view = definer.view;
        let catalog = view.guard.catalog();
        let metric = &subject.metric;
        let periods = compared_periods(view, understanding).ok_or(Declined::OtherQuestion)?;
        let in_chinese = is_chinese(question);
        let mut name =
            metric.synonyms.iter().find(|synonym| in_chinese && !synonym.is_ascii()).unwrap_or(&metric.name).clone();
        if !subject.labels.is_empty() {
            name += &format!(" ({})", subject.labels.join(", "));
        }
        let step = async |english: String, chinese: String, by: Option<&String>, by_parts: bool| {
            let mut request = subject.request.clone();
            request.from = Some(periods[1].start);
            request.to = Some(periods[1].end);
            request.by.extend(by.cloned());
            let compiled =
                definer.compiled(false, |setting| compile_change(setting, &request, &periods[0], by_parts)).await;
            let compiled = compiled.map_err(|cause| Declined::NotCompiled(definer.shared.voice.say(&cause)))?;
            if compiled.key_count > usize::from(by.is_some() || by_parts) {
                return Err(Declined::NotCompiled(format!("{} has a value for each currency; name one", metric.name)));
            }
            let question = if in_chinese { chinese } else { english };
            Ok(Planned { question, needs: Vec::new(), sql: Some(compiled.sql), request: Some(compiled.request) })
        };
        let mut plan = vec![step(format!("{name} in both periods"), format!("两个期间的{name}"), None, false).await?];
        if metric.is_arithmetic() {
            plan.push(
                step(format!("The metrics that {name} is made of"), format!("{name}的组成部分"), None, true).await?,
            );
        }
        let mut fields: Vec<(String, String)> =
            subject.asked_fields.iter().map(|field| (field.clone(), field.clone())).collect();
        let mut listed = metric.dimensions.clone();
        if listed.is_empty() {
            listed.extend(view.semantics.dimensions.iter().filter(|dimension| dimension.is_kind(catalog)).cloned());
            listed.extend(
                likely_dimensions(&view.guard, metric).into_iter().map(|id| view.semantics.dimension_of(catalog, id)),
            );
        }
        for dimension in listed {
            if fields.iter().all(|(known, _)| *known != dimension.name)
                && view.glossary().reaches(&view.guard, metric, &dimension.name)
            {
                fields.push((dimension.name.clone(), dimension.title(catalog, in_chinese)));
            }
        }
        let mut dimensions = Vec::new();
        for (field, title) in fields.into_iter().take(MAX_DIMENSIONS) {
            let english = format!("The change in {name} by {title}");
            if let Ok(planned) = step(english, format!("按{title}拆分{name}的变化"), Some(&field), false).await {
                plan.push(planned);
                dimensions.push(title);
            }
        }
        let change = Self {
            metric: name.clone(),
            unit: metric.unit.clone(),
            is_unfinished: periods[1].end.yesterday().is_ok_and(|last| last > understanding.intent.today),
            has_parts: metric.is_arithmetic(),
            parts_add_up: metric.is_sum_of_parts(),
            dimensions,
            in_chinese,
            periods: periods.clone(),
        };
        Ok((change, plan))
    }
}
