//! Fan-out where the join is in a CTE or subquery, and the aggregate is outside it.

use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Violation, sentence};

use super::{is_many_side, measured, noun, times_counted};
use crate::inspect::{Inspection, Observed};

pub(super) fn finding(inspection: &Inspection, outer: SelectId, call: &Node) -> Option<Violation> {
    let slots: Vec<Slot> = call.arguments().iter().flat_map(measured).collect();
    let source = slots.first().filter(|first| slots.iter().all(|slot| slot.source == first.source))?.source;
    let inner = inspection.tree.only_select(inspection.tree.query_behind(source)?)?;
    let select = inspection.tree.select(inner);
    let has_star = select.items.iter().any(|item| matches!(item.node.op, Op::Star(..)));
    if !call.calls(&["sum", "avg", "total"])
        || call.call()?.distinct
        || has_star
        || select.distinct
        || select.limited
        || inspection.tree.is_aggregated(inner)
    {
        return None;
    }
    let behind = |slot: &Slot| select.items.get(slot.position).map(|item| &item.node);
    let mut kept: Vec<_> = slots.iter().filter_map(behind).flat_map(measured).map(|slot| slot.source).collect();
    kept.sort();
    kept.dedup();
    let &first = kept.first()?;
    let (many, fixed) = inspection.grain().multipliers(inner, &kept);
    // Filtering or grouping by anything from the many side may leave one row of each.
    let narrowing = inspection.tree.nodes_of(outer).filter(|(clause, node)| {
        matches!(clause, Clause::On | Clause::Where | Clause::GroupBy) || call.span.contains(node.span)
    });
    let mut used =
        narrowing.flat_map(|(_, node)| inspection.tree.unaliased(node).slots()).filter(|slot| slot.source == source);
    let is_per_row = |item: &Node| {
        item.slots().all(|slot| fixed.holds(slot))
            && item.walk().all(|part| part.call().is_none_or(|call| !call.windowed))
    };
    let &joined = many.first()?;
    if !used.all(|slot| behind(&slot).is_some_and(is_per_row)) {
        return None;
    }
    let is_many = is_many_side(inspection, &fixed, joined);
    let evidence = match inspection.grain().repetition(inner, &kept, "") {
        Observed::Known(times) if times > 1.0 => Some(times_counted(inspection, first, times)),
        Observed::Unknown if is_many.is_true() => None,
        _ => return None,
    };
    let name = inspection.handle(source);
    let joined = inspection.source_name(joined);
    let message = sentence!(
        "the join with {} inside {} repeats each {}, so {} takes it several times",
        joined,
        name,
        noun(inspection, first),
        inspection.quote(call.span)
    );
    Some(Violation {
        evidence,
        ..inspection.warning(call.span, message).with_hint(sentence!("aggregate {} before joining it", joined))
    })
}
