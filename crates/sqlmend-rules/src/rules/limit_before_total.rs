use sqlmend_sql::ids::SourceId;
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A subquery is cut off by a LIMIT with no ORDER BY, and its rows are then counted or added up.
    ///
    /// The total is of whichever rows came first. The query without that LIMIT is offered.
    ///
    /// This is probable, since a sample or a capped count may be meant. A question that says so is left alone.
    name: "limit-before-total", when: Answered, permits: Nesting, check: check
};

fn finding(inspection: &Inspection, id: SourceId) -> Option<Violation> {
    let tree = inspection.tree;
    let inner = tree.select(tree.only_select(tree.query_behind(id)?)?);
    let limit = inner.limit.filter(|limit| *limit > 1)?;
    let is_meant = inspection.question.says("sample|at least|at most|抽样|样本|至少")
        || inspection.question.says(&limit.to_string());
    if !inner.order_by.is_empty() || !tree.is_aggregated(tree.source(id).select) || is_meant {
        return None;
    }
    let span = Span::new(inner.spans.core.end, inner.spans.whole.end);
    let message = sentence!("the total covers only {} rows, chosen by chance", limit);
    let remedy = Remedy::likely(sentence!("take every row"), [Edit::delete(span)]).only_offered();
    inspection.warning_if_it_matters(span, message, remedy)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_sources().filter_map(|(id, _)| finding(inspection, id)).collect()
}
