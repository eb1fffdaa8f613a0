use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Span, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A list may be meant with its repeated rows or without them.
    ///
    /// Where rows repeat, the list with each row once is offered. Where DISTINCT drops rows that a join or a list of
    /// figures brings, and the question does not ask for that, the whole list is offered. It is always a choice.
    name: "distinct-rows", when: Choosing, check: check
};

fn reading(inspection: &Inspection) -> Option<Violation> {
    let main = inspection.tree.main()?;
    let select = inspection.tree.select(main);
    let tokens = inspection.tokens();
    let keyword = tokens.at(select.spans.core.start);
    let rows = &inspection.rows?.rows;
    if !tokens.is(keyword, "select") || inspection.tree.is_aggregated(main) || tokens.is(keyword + 2, "on") {
        return None;
    }
    if select.distinct {
        let is_asked_for = inspection.question.says("distinct|different|unique|kinds|types|不同|去重|哪些");
        let edit = Edit::delete(Span::new(tokens.span(keyword + 1).start, select.spans.items.start));
        return (!is_asked_for)
            .then(|| inspection.choice(edit.span, sentence!("keep the rows that repeat"), [edit.clone()]));
    }
    let mut seen = std::collections::HashSet::new();
    let has_repeats = !rows.iter().all(|row| seen.insert(format!("{row:?}")));
    let edit = Edit::insert(select.spans.items.start, "DISTINCT ");
    has_repeats.then(|| inspection.choice(select.spans.items, sentence!("list each different row once"), [edit]))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    Vec::from_iter(reading(inspection))
}
