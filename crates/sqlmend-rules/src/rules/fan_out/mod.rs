mod derived;
mod fold;

use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::links::entity;
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Remedy, Sentence, Violation, sentence};

use super::Rule;
use crate::inspect::grain::Fixed;
use crate::inspect::passing::PassedTable;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE, Observed};

pub(super) const RULE: Rule = rule! {
    /// A join repeats rows, and SUM, AVG or COUNT takes each once for every match.
    ///
    /// Summing `orders.total` beside `order_items` counts each order once per item. Keys show where that can happen, and a
    /// probe measures how often it does. Where the keys show it and the probe runs out of time, it still warns. The many
    /// side is folded to one row for each key before the join, where that keeps the meaning.
    ///
    /// That is probable, not proved. A price that is summed over its sales may be meant to count once for each, and so may
    /// a figure where the question speaks only of the many side. Those are choices.
    name: "fan-out", when: Prepared, permits: GroupingAlone, check: check
};

/// The columns whose values an aggregate adds up. Those that only choose between constants count joined rows on purpose.
pub(super) fn measured(node: &Node) -> Vec<Slot> {
    match (&node.op, &node.children[..]) {
        (Op::Case { operand }, branches) => {
            branches[usize::from(*operand)..].chunks(2).filter_map(<[Node]>::last).flat_map(measured).collect()
        }
        (Op::Call(_), [_, results @ ..]) if node.calls(&["if", "iif"]) => results.iter().flat_map(measured).collect(),
        (Op::Call(_), _) => node.arguments().iter().flat_map(measured).collect(),
        (Op::Column(_), _) => node.slot().into_iter().collect(),
        _ if node.ty == sqlmend_catalog::Type::Boolean => Vec::new(),
        (_, operands) => operands.iter().flat_map(measured).collect(),
    }
}

/// Whether a source holds several rows for one key of the join.
fn is_many_side(inspection: &Inspection, fixed: &Fixed, source: SourceId) -> Observed<bool> {
    let own = inspection.tree.source(source);
    let is_absent = |(clause, node): (Clause, &Node)| {
        let tested = node.children.first().and_then(Node::slot).filter(|slot| slot.source == source);
        clause == Clause::Where
            && node.op == (Op::IsNull { negated: false })
            && tested.is_some_and(|slot| {
                let never_null = inspection.tree.field(slot).base.is_some_and(|column| {
                    !inspection.catalog.column(column).nullable
                        || inspection.catalog.table(column.table).primary_key == [column.position]
                });
                never_null || inspection.grain().fixed_positions(fixed, source).contains(&slot.position)
            })
    };
    // Only the rows with no match are kept.
    if own.join.kind == JoinKind::Left && inspection.tree.conditions(own.select).any(is_absent) {
        return Observed::Known(false);
    }
    let Some(PassedTable { table, is_whole: true }) = inspection.passed_table(source) else {
        return Observed::Unknown;
    };
    let fields = &inspection.tree.source(source).fields;
    let stored =
        inspection.grain().fixed_positions(fixed, source).into_iter().map(|at| Some(fields[at].base?.position));
    // A computed column, such as a row's number, may be what leaves one row.
    let Some(positions) = stored.collect::<Option<Vec<usize>>>() else { return Observed::Unknown };
    let refers = |link: &sqlmend_sql::links::Link| {
        link.declared
            && link.child() == table
            && link.pairs.iter().all(|(child, _)| positions.contains(&child.position))
    };
    let mut links = inspection.guard.links().touching(table);
    // A further column, such as a line's number, may leave one row for each key.
    if links.any(|link| refers(link) && link.pairs.len() == positions.len()) {
        return Observed::Known(true);
    }
    match inspection.data().is_unique(table, &positions) {
        Observed::Unknown if inspection.guard.links().touching(table).any(refers) => Observed::Known(true),
        seen => seen.map(|unique| !unique),
    }
}

fn noun(inspection: &Inspection, source: SourceId) -> String {
    inspection.passed_table(source).map_or_else(
        || format!("row of {}", inspection.handle(source)),
        |passed| entity(inspection.catalog.table(passed.table)).join(" "),
    )
}

/// The source whose rows a COUNT is meant to count.
fn counted(inspection: &Inspection, select: SelectId, call: &Node, slots: &[Slot]) -> Option<SourceId> {
    let asked_for = |source: &SourceId| {
        inspection
            .tree
            .source(*source)
            .table()
            .is_some_and(|table| inspection.question.counts(&entity(inspection.catalog.table(table))))
    };
    let sources = &inspection.tree.select(select).sources;
    let one_per_group = inspection.grain().fixed_by(select, &[], inspection.grain().grouping_slots(select)).sources;
    // Under a part that takes in joined rows, the whole must count them too.
    let counts_joined_rows =
        |part: &Node| part.is_aggregate() && part.span != call.span && part.call().is_some_and(|other| !other.distinct);
    let mut ratios = inspection
        .tree
        .nodes_of(select)
        .filter(|(_, node)| node.op == Op::Arithmetic(Arithmetic::Divide) && node.span.contains(call.span));
    if ratios.any(|(_, ratio)| ratio.walk().any(counts_joined_rows)) {
        return None;
    }
    let candidate = match slots {
        [] if call.arguments().iter().all(Node::is_literal) => {
            if inspection.tree.main() != Some(select) {
                return None;
            }
            sources.iter().copied().find(asked_for)?
        }
        [only] if !sources.iter().any(|source| *source != only.source && asked_for(source)) => only.source,
        _ => return None,
    };
    // Counting a group's own row is a common way to count its matches.
    let is_grouped = one_per_group.contains(&candidate)
        || inspection.grain().grouping_slots(select).iter().any(|slot| slot.source == candidate)
            && !asked_for(&candidate);
    let is_identified =
        |slot: &Slot| inspection.grain().identity(candidate).known() == Some(vec![inspection.spelt(*slot)]);
    (!is_grouped && (asked_for(&candidate) || slots.iter().all(is_identified))).then_some(candidate)
}

fn distinct_count(inspection: &Inspection, call: &Node, source: SourceId) -> Option<Remedy> {
    let [key] = &inspection.grain().identity(source).known()?[..] else { return None };
    let is_key =
        call.arguments().iter().all(|argument| argument.slot().is_some_and(|slot| inspection.spelt(slot) == *key));
    let noun = noun(inspection, source);
    let doubt = call
        .arguments()
        .is_empty()
        .then(|| sentence!("COUNT(*) was taken to mean the number of {} rows, going by the question", noun));
    let fix = Remedy::likely(
        sentence!("count each {} once", noun),
        [Edit::replace(call.span, format!("COUNT(DISTINCT {key})"))],
    );
    (is_key && !call.call()?.filtered).then(|| fix.doubted(doubt))
}

fn times_counted(inspection: &Inspection, source: SourceId, times: f64) -> Sentence {
    sentence!(
        "each {} is counted {} times on average",
        noun(inspection, source),
        format!("{times:.*}", if times < 1.05 { 3 } else { 1 })
    )
}

/// The terms of a sum or difference. Each can be repeated on its own.
fn terms(node: &Node) -> Vec<&Node> {
    match node.bare().op {
        Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => node.bare().children.iter().flat_map(terms).collect(),
        _ => vec![node],
    }
}

/// A list price that is summed over its sales is meant to count once for each of them.
pub(super) fn is_unit_price(inspection: &Inspection, slot: &Slot) -> bool {
    let name = inspection.tree.field(*slot).name.as_deref().unwrap_or_default().to_lowercase();
    ["price", "rate", "单价", "价格"].iter().any(|word| name.contains(word)) && !name.contains("total")
}

fn finding(inspection: &Inspection, select: SelectId, node: &Node, term: Option<&Node>) -> Option<Violation> {
    let call =
        node.call().filter(|call| call.aggregate && !call.distinct && node.calls(&["sum", "avg", "total", "count"]))?;
    let mut slots: Vec<Slot> = term.map(measured).unwrap_or_default();
    slots.retain(|slot| inspection.tree.source(slot.source).select == select);
    let mut kept: Vec<SourceId> = if call.name == "count" {
        vec![counted(inspection, select, node, &slots)?]
    } else {
        slots.iter().map(|slot| slot.source).collect()
    };
    kept.sort();
    kept.dedup();
    let &first = kept.first()?;
    // The average of one row's value is that value, however often it is repeated.
    let grouped = inspection.grain().grouping_slots(select);
    if call.name == "avg"
        && kept.iter().all(|source| inspection.grain().fixed_by(select, &[], grouped.clone()).sources.contains(source))
    {
        return None;
    }
    let (many, fixed) = inspection.grain().checking_stated_keys().multipliers(select, &kept);
    // A row that an outer join failed to match is all NULLs, and adds nothing.
    let is_optional = inspection
        .tree
        .select(select)
        .sources
        .iter()
        .any(|&source| matches!(inspection.tree.source(source).join.kind, JoinKind::Right | JoinKind::Full))
        || kept.iter().any(|&source| inspection.tree.source(source).join.kind == JoinKind::Left);
    let argument = node.arguments().first().filter(|argument| is_optional || !matches!(argument.op, Op::Column(_)));
    // A default of 0 for an unmatched row adds nothing either.
    let argument = argument.map(|argument| match argument.arguments() {
        [value, default]
            if argument.calls(&["coalesce", "ifnull"]) && default.number() == Some(0.0) && call.name != "avg" =>
        {
            value
        }
        _ => argument,
    });
    let mut contributes = argument
        .map(|argument| {
            format!(
                "{} {}",
                inspection.editor().operand(argument),
                if matches!(argument.op, Op::Case { .. }) && call.name == "sum" { "<> 0" } else { "IS NOT NULL" }
            )
        })
        .unwrap_or_default();
    if call.filtered {
        contributes = inspection.editor().operand(node.children.last()?);
    }
    let joined = many
        .iter()
        .copied()
        .find(|&source| !inspection.grain().fixed_positions(&fixed, source).is_empty())
        .or(many.first().copied())?;
    // Asked first, because a sample settles it where measuring the join could use up the budget.
    let sides: Vec<Observed<bool>> = many.iter().map(|&source| is_many_side(inspection, &fixed, source)).collect();
    if sides.contains(&Observed::Pending) || sides.iter().all(|side| side.is_false()) {
        return None;
    }
    let evidence = match inspection.grain().repetition(select, &kept, &contributes) {
        Observed::Known(times) if times > 1.0 => Some(times_counted(inspection, first, times)),
        Observed::Unknown if sides.iter().any(|side| side.is_true()) => None,
        _ => return None,
    };
    let consequence =
        if call.name == "avg" { sentence!("is weighted by the number of matches") } else { sentence!("is too large") };
    let message = sentence!(
        "the join with {} repeats each {}, so {} {}",
        inspection.source_name(joined),
        noun(inspection, first),
        inspection.quote(node.span),
        consequence
    );
    let recount = if call.name == "count" { distinct_count(inspection, node, first) } else { None };
    let is_named = |source: SourceId| {
        let thing = inspection
            .tree
            .source(source)
            .table()
            .map(|table| entity(inspection.catalog.table(table)))
            .unwrap_or_default();
        !thing.is_empty() && inspection.question.stems().windows(thing.len()).any(|run| run == thing)
    };
    let is_only_joined = inspection
        .tree
        .nodes_of(select)
        .all(|(clause, node)| clause == Clause::On || node.slot().is_none_or(|slot| slot.source != joined));
    let is_meant_for_each = call.name != "count"
        && many.len() == 1
        && (slots.iter().any(|slot| is_unit_price(inspection, slot))
            || (is_only_joined && is_named(joined) && !is_named(first)));
    let fix = recount.or_else(|| fold::many_side(inspection, select, first, &many)).unwrap_or_else(|| {
        Remedy::hint(sentence!(
            "aggregate {} in a subquery before joining it, or test it with EXISTS",
            inspection.source_name(joined)
        ))
    });
    let is_harmless = call.name == "avg"
        && !fix.edits.is_empty()
        && matches!(inspection.data().would_change(&fix.edits), Observed::Known(false) | Observed::Pending);
    (!is_harmless).then(|| {
        Violation { evidence, ..inspection.warning(node.span, message).with_remedy(fix) }
            .into_choice_if(is_meant_for_each)
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let in_join = |select: SelectId, call: &Node| match call.arguments().first() {
        _ if inspection.tree.select(select).sources.len() < 2 => None,
        Some(argument) if call.calls(&["sum", "total"]) => {
            terms(argument).into_iter().find_map(|term| finding(inspection, select, call, Some(term)))
        }
        argument => finding(inspection, select, call, argument),
    };
    let aggregates = inspection.nodes.iter().filter(|(_, _, node)| node.is_aggregate());
    let findings = aggregates
        .filter_map(|&(select, _, call)| in_join(select, call).or_else(|| derived::finding(inspection, select, call)));
    findings.take(MAX_FINDINGS_A_RULE).collect()
}
