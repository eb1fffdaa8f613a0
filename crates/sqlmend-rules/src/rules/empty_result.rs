use sqlmend_sql::Sentence;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// The query found nothing, and this is the condition that matched no row (a note).
    ///
    /// An empty result may be the true answer, so this never causes a repair, and no filter is ever loosened. If there is
    /// evidence of a mistake, another rule warns.
    ///
    /// Nothing is proved by it.
    name: "empty-result", when: Answered, check: check
};

const MAX_CONDITIONS: usize = 10;

fn cause(inspection: &Inspection, id: SelectId) -> Option<(Span, Sentence)> {
    let select = inspection.tree.select(id);
    let from = select.spans.from?;
    let conditions = select.filter.as_ref().map(Node::conjuncts).unwrap_or_default();
    let (joins, filters): (Vec<&Node>, Vec<&Node>) = conditions.iter().partition(|part| part.equated_slots().is_some());
    let any_row = |parts: &[&Node]| {
        let all: Vec<String> = joins.iter().chain(parts).map(|part| inspection.editor().operand(part)).collect();
        let filter = if all.is_empty() { String::new() } else { format!("WHERE {}", all.join(" AND ")) };
        // With no filter, the first row is usually at hand.
        let extent = if parts.is_empty() { crate::inspect::Extent::LikeQuery } else { crate::inspect::Extent::Whole };
        inspection
            .data()
            .probe_under_with(id, extent, &format!("SELECT 1 FROM {} {filter} LIMIT 1", from.of(inspection.sql)))
            .map(|rows| !rows.rows.is_empty())
    };
    let whole = any_row(&filters);
    let reads_one_large_table = match select.sources[..] {
        [source] => inspection
            .slots_of(source)
            .filter_map(|slot| inspection.tree.stored(slot))
            .any(|column| inspection.data().is_large(column.table)),
        _ => false,
    };
    let unfiltered = if reads_one_large_table { Observed::Unknown } else { any_row(&[]) };
    let alone: Vec<Observed<bool>> = filters.iter().take(MAX_CONDITIONS).map(|part| any_row(&[part])).collect();
    match (whole, alone.iter().position(|seen| seen.is_false())) {
        (Observed::Known(true), _) => {
            select.spans.having.map(|having| (having, sentence!("no group has {}", inspection.quote(having))))
        }
        _ if unfiltered.is_false() && select.sources.len() == 1 => {
            Some((from, sentence!("{} has no rows", inspection.quote(from))))
        }
        _ if unfiltered.is_false() => Some((from, sentence!("the join matches no rows, before any filter"))),
        (_, Some(index)) => {
            Some((filters[index].span, sentence!("no row has {}", inspection.quote(filters[index].span))))
        }
        (Observed::Known(false), None) => select
            .spans
            .filter
            .map(|filter| (filter, sentence!("no row meets all of {} together", inspection.quote(filter)))),
        _ => None,
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if !inspection.found_nothing() {
        return Vec::new();
    }
    let finding = match inspection.tree.main().and_then(|main| cause(inspection, main)) {
        Some((span, why)) => Some(inspection.note(span, sentence!("the query found nothing: {}", why))),
        None => inspection
            .rows
            .filter(|rows| rows.rows.is_empty())
            .map(|_| inspection.note(Span::default(), sentence!("the query found nothing"))),
    };
    finding.into_iter().collect()
}
