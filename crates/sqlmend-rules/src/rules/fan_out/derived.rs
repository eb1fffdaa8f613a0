//! Fan-out where the join is in a CTE or subquery, and the aggregate is outside it.

use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Violation, sentence};

use super::{is_many_side, is_unit_price, measured, noun, times_counted};
use crate::inspect::passing::{Inner, MOST_LEVELS};
use crate::inspect::{Inspection, Observed};

/// An aggregate's columns, as they are in one SELECT beneath it.
struct Traced {
    select: SelectId,
    measured: Vec<Slot>,
    /// What the SELECTs above filter or group by. Anything from the many side may leave one row of each.
    narrowing: Vec<Slot>,
}

fn narrowing_of(inspection: &Inspection, select: SelectId) -> Vec<Slot> {
    let nodes = inspection.tree.nodes_of(select);
    let conditions = nodes.filter(|(clause, _)| matches!(clause, Clause::On | Clause::Where | Clause::GroupBy));
    conditions.flat_map(|(_, node)| inspection.slots_within(inspection.tree.unaliased(node))).collect()
}

/// One level further in, if all that is measured comes from one subquery that keeps its rows as they are.
fn traced_inward(inspection: &Inspection, outer: &Traced) -> Option<(SourceId, Traced)> {
    let source =
        outer.measured.first().filter(|first| outer.measured.iter().all(|slot| slot.source == first.source))?.source;
    let id = inspection.select_behind(source)?;
    let select = inspection.tree.select(id);
    if select.distinct || select.picks_rows() || inspection.tree.is_aggregated(id) {
        return None;
    }
    let mut traced = Traced { select: id, measured: Vec::new(), narrowing: Vec::new() };
    for &slot in &outer.measured {
        match inspection.inner(slot)? {
            Inner::Expression(node) => traced.measured.extend(measured(node)),
            Inner::Column(slot) => traced.measured.push(slot),
        }
    }
    let own = narrowing_of(inspection, outer.select);
    for &slot in own.iter().chain(&outer.narrowing).chain(&outer.measured).filter(|slot| slot.source == source) {
        match inspection.inner(slot)? {
            Inner::Expression(node) if node.walk().any(|part| part.call().is_some_and(|call| call.windowed)) => {
                return None;
            }
            Inner::Expression(node) => traced.narrowing.extend(node.slots()),
            Inner::Column(slot) => traced.narrowing.push(slot),
        }
    }
    Some((source, traced))
}

pub(super) fn finding(inspection: &Inspection, outer: SelectId, call: &Node) -> Option<Violation> {
    if !call.calls(&["sum", "avg", "total"]) || call.call()?.distinct {
        return None;
    }
    let slots = call.arguments().iter().flat_map(measured).collect();
    let mut traced = Traced { select: outer, measured: slots, narrowing: inspection.slots_within(call) };
    for _ in 0..MOST_LEVELS {
        let (source, inner) = traced_inward(inspection, &traced)?;
        if let Some(found) = repeated_in(inspection, source, &inner, call) {
            return Some(found);
        }
        traced = inner;
    }
    None
}

fn repeated_in(inspection: &Inspection, source: SourceId, traced: &Traced, call: &Node) -> Option<Violation> {
    let inner = traced.select;
    let mut kept: Vec<SourceId> = traced.measured.iter().map(|slot| slot.source).collect();
    kept.sort();
    kept.dedup();
    let &first = kept.first()?;
    let (many, fixed) = inspection.grain().checking_stated_keys().multipliers(inner, &kept);
    let &joined = many.first()?;
    if !traced.narrowing.iter().all(|&slot| fixed.holds(slot))
        || traced.measured.iter().any(|slot| is_unit_price(inspection, slot))
    {
        return None;
    }
    let is_many = is_many_side(inspection, &fixed, joined);
    if is_many == Observed::Pending || (is_many.is_false() && many.len() == 1) {
        return None;
    }
    // A row that an outer join failed to match is all NULLs, and adds nothing.
    let contributes =
        Vec::from_iter(traced.measured.iter().map(|&slot| format!("{} IS NOT NULL", inspection.spelt(slot))));
    let evidence = match inspection.grain().repetition(inner, &kept, &format!("({})", contributes.join(" OR "))) {
        Observed::Known(times) if times > 1.0 => Some(times_counted(inspection, first, times)),
        Observed::Unknown if is_many.is_true() => None,
        _ => return None,
    };
    let name = match inspection.handle(source) {
        "" => sentence!("the subquery"),
        handle => sqlmend_sql::Sentence::verbatim(handle),
    };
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
