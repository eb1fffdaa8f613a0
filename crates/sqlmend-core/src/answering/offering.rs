//! What a prompt says of the definitions: the metrics that a model may ask for, and the house rules of its tables.

use std::time::Duration;

use serde::Serialize;
use sqlmend_catalog::TableId;
use sqlmend_context::one_line;
use sqlmend_metrics::{Metric, house_rule_lines};
use sqlmend_model::RequestNames;

use super::request_context::RequestContext;
use crate::profiling::Profiling;

/// Metrics, fields and house rules each take at most this share of a prompt.
const SHARE: usize = 8;
const TABLES_PROFILED: usize = 30;
/// What the profile may add to a question. Its probes are cached, so a later question gets further.
const PROFILE_TIME: Duration = Duration::from_millis(180);

/// All that a request may name.
#[derive(Serialize)]
pub(crate) struct Offer {
    /// Each with its other names and its description.
    metrics: Vec<String>,
    fields: Vec<String>,
    terms: Vec<String>,
    house_rules: Vec<String>,
    #[serde(skip)]
    pub(super) names: RequestNames,
}

fn first_that_fit(lines: Vec<String>, room: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |line: &String| {
        used += line.chars().count() + 3;
        used <= room
    };
    lines.into_iter().take_while(fits).collect()
}

fn described(metric: &Metric) -> String {
    let synonyms =
        if metric.synonyms.is_empty() { String::new() } else { format!(" ({})", metric.synonyms.join(", ")) };
    let about = metric.description.as_ref().map(|description| format!(": {description}")).unwrap_or_default();
    one_line(&format!("{}{synonyms}{about}", metric.name))
}

/// `None` if no request could answer. A small model is offered one only where the question names a metric.
pub(super) fn offer(context: &RequestContext, is_embedded: bool, budget: usize) -> Option<Offer> {
    let glossary = context.view.glossary();
    let guard = &context.view.guard;
    let mut metrics = context.understanding.mentions.metrics.concat();
    metrics.retain(|metric| !metric.is_term);
    if (metrics.is_empty() && is_embedded)
        || context.request.task != crate::request::Task::Ask
        || context.understanding.obstacle.is_some()
    {
        return None;
    }
    let all: Vec<_> = glossary.metrics.iter().filter(|metric| !metric.is_term).cloned().collect();
    // The same list for every question lets a service cache it.
    if first_that_fit(all.iter().map(|metric| described(metric)).collect(), budget / SHARE).len() == all.len() {
        metrics.clear();
    } else {
        metrics.extend(glossary.related(context.request.question.as_deref().unwrap_or_default()));
    }
    metrics.extend(all);
    let mut names = RequestNames::default();
    let mut lines = Vec::new();
    let mut used = 0;
    for metric in metrics.iter().filter(|metric| !metric.is_term) {
        if names.metrics.contains(&metric.name) {
            continue;
        }
        used += described(metric).chars().count() + 3;
        if used > budget / SHARE {
            break;
        }
        lines.push(described(metric));
        names.metrics.push(metric.name.clone());
        for (found, known) in [
            (glossary.fields_of(guard, metric), &mut names.fields),
            (glossary.house_rules_of(guard, metric), &mut names.house_rules),
        ] {
            known.extend(found.into_iter().filter(|name| !known.contains(name)).collect::<Vec<_>>());
        }
    }
    names.fields = first_that_fit(names.fields, budget / SHARE / 2);
    let terms = glossary.metrics.iter().filter(|term| term.is_term && term.table().is_some());
    names.terms = first_that_fit(terms.map(|term| term.name.clone()).collect(), budget / SHARE / 4);
    let offer = Offer {
        metrics: lines,
        fields: names.fields.clone(),
        terms: names.terms.clone(),
        house_rules: names.house_rules.clone(),
        names,
    };
    if offer.metrics.is_empty() { None } else { Some(offer) }
}

impl Offer {
    /// A small model follows an example better than a description.
    pub(super) fn lesson(&self, context: &RequestContext) -> (String, String) {
        let glossary = context.view.glossary();
        let name = &self.names.metrics[0];
        let metric = glossary.metrics.iter().find(|metric| metric.name == *name);
        let field = metric.and_then(|metric| glossary.fields_of(&context.view.guard, metric).into_iter().next());
        let (question, request) = match field {
            Some(field) => (format!("{name} by {field}"), serde_json::json!({"metrics": [name], "by": [field]})),
            None => (name.clone(), serde_json::json!({"metrics": [name]})),
        };
        (format!("Question: {question}"), format!("```json\n{request}\n```"))
    }
}

/// The house rules of these tables, in their order, as far as there is room.
pub(super) fn house_rules(
    context: &RequestContext,
    tables: impl Iterator<Item = TableId>,
    budget: usize,
) -> Vec<String> {
    let view = &context.view;
    let lines = tables.flat_map(|table| house_rule_lines(&view.semantics, &view.guard, table));
    first_that_fit(lines.map(|line| one_line(&line)).collect(), 2 * budget / SHARE)
}

/// What the data shows of the first of these tables, where the semantic file has no rules for them.
pub(super) async fn traits(context: &RequestContext, tables: &[TableId], room: usize) -> Vec<String> {
    let view = &context.view;
    let is_undescribed = |table: &TableId| house_rule_lines(&view.semantics, &view.guard, *table).is_empty();
    let tables: Vec<TableId> = tables.iter().copied().take(TABLES_PROFILED).filter(is_undescribed).collect();
    let time = context.shared.settings.probe_budget.min(PROFILE_TIME);
    let profiling = Profiling { shared: &context.shared, view, time, is_in_haste: true };
    let (lines, _) =
        profiling.run(|profiler| Vec::from_iter(tables.iter().flat_map(|&table| profiler.lines(table)))).await;
    first_that_fit(lines.iter().map(|line| one_line(line)).collect(), room)
}

/// The name and the aggregate of each measure that the question names.
pub(super) fn measures_of(context: &RequestContext) -> Vec<(String, String)> {
    let leaves = context.understanding.reading.metrics.iter().flat_map(|metric| metric.leaves());
    leaves.filter_map(|leaf| Some((leaf.name.clone(), leaf.measure_sql(context.view.guard.catalog())?))).collect()
}
