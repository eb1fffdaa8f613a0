use sqlmend_catalog::Dating;
use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A sum or a count adds up several dates of a table that the semantic file calls a snapshot.
    ///
    /// Each date holds a whole copy, so the total counts the same things once for each date. Averages, totals for each date
    /// and totals that are divided by something are left alone.
    ///
    /// This is probable, since a total of daily copies, such as bed-days, may be meant. Nothing is changed.
    name: "snapshot-total", when: Answered, check: check
};

/// Whether the total is divided, as a daily average is, or divides, as the whole of a share does.
fn is_part_of_ratio(inspection: &Inspection, total: &Node) -> bool {
    inspection.nodes.iter().any(|(_, _, node)| {
        let divides = matches!(node.op, Op::Arithmetic(Arithmetic::Divide)) && node.span.contains(total.span);
        divides
            && !node
                .children
                .iter()
                .any(|side| side.bare().number().is_some_and(|number| number.log10().fract() == 0.0))
    })
}

fn finding(inspection: &Inspection, select: SelectId, date: Slot) -> Option<Violation> {
    let adds_copies = |node: &Node| {
        let is_total =
            node.is_aggregate() && node.calls(&["sum", "count"]) && node.call().is_some_and(|call| !call.distinct);
        let reads_copies = node.slots().all(|slot| slot.source == date.source && slot != date);
        is_total && reads_copies && !is_part_of_ratio(inspection, node)
    };
    let (_, total) =
        inspection.tree.nodes_of(select).find(|(clause, node)| *clause == Clause::Items && adds_copies(node))?;
    let date_name = inspection.spelt(date);
    let counts = inspection.data().with_extra_item(select, &format!("COUNT(DISTINCT {date_name})")).known()?;
    let most_dates = counts.iter().filter_map(|count| count.as_f64()).fold(0.0, f64::max);
    if most_dates <= 1.0 {
        return None;
    }
    let table = inspection.source_name(date.source);
    let message = sentence!("{} holds a whole copy for each {}, and this adds the copies together", table, date_name);
    let finding = inspection
        .warning(total.span, message)
        .with_evidence(sentence!("it covers {} dates", most_dates))
        .with_hint(sentence!("keep only the last {} of the period", date_name));
    Some(finding)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for (id, source) in inspection.tree.all_sources() {
        let Some(table) = source.table() else { continue };
        let Dating::Snapshot(position) = inspection.catalog.table(table).dating else { continue };
        let is_date = |slot: &Slot| inspection.tree.stored(*slot).is_some_and(|column| column.position == position);
        let Some(date) = inspection.slots_of(id).find(is_date) else { continue };
        findings.extend(finding(inspection, source.select, date));
    }
    findings
}
