use sqlmend_catalog::{ColumnId, Dating};
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Remedy, Violation, sentence};

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A sum or a count adds up several dates of a snapshot.
    ///
    /// Each date holds a whole copy, so the total counts the same things once for each date. The semantic file says which tables
    /// are snapshots. Where it is silent, names suggest one and the data must show the same things on date after date; columns
    /// that are named for a movement are then left alone. So are averages, totals for each date, and totals that are divided.
    ///
    /// This is probable, since a total of daily copies, such as bed-days, may be meant. The last date is offered.
    name: "snapshot-total", when: Answered, check: check
};

const ABOUT_EVERY_DATE: &str = "rows|records|snapshots|days|nights|记录|人天|天数";

/// The totals in the result that read nothing but this table.
fn totals<'a>(reading: Reading<'_, 'a>) -> Vec<&'a Node> {
    let inspection = reading.inspection;
    let mut totals = Vec::new();
    for (clause, node) in inspection.tree.nodes_of(reading.select) {
        let is_total =
            node.is_aggregate() && node.calls(&["sum", "count"]) && node.call().is_some_and(|call| !call.distinct);
        let reads_copies = node.slots().all(|slot| slot.source == reading.id);
        if clause == Clause::Items && is_total && reads_copies && !inspection.is_part_of_ratio(node) {
            totals.push(node);
        }
    }
    totals
}

/// The snapshot's date, and a total that must not cross it.
fn total_of_levels<'a>(reading: Reading<'_, 'a>) -> Option<(ColumnId, &'a Node)> {
    let inspection = reading.inspection;
    let mut totals = totals(reading);
    totals.first()?;
    let date = match inspection.catalog.table(reading.table).dating {
        Dating::Snapshot(position) => ColumnId { table: reading.table, position },
        _ if inspection.question.says(ABOUT_EVERY_DATE) => return None,
        _ => {
            let profile = inspection.profile();
            let snapshot = profile.snapshot(reading.table)?;
            let is_level =
                |slot: Slot| inspection.tree.stored(slot).is_some_and(|column| profile.is_level(&snapshot, column));
            totals.retain(
                |total| if total.calls(&["count"]) { snapshot.is_called_so } else { total.slots().any(is_level) },
            );
            snapshot.date
        }
    };
    let total = totals.into_iter().find(|total| total.slots().all(|slot| slot.position != date.position))?;
    inspection.guard.access().allows_column(date).then_some((date, total))
}

fn last_date(reading: Reading, date: ColumnId) -> Remedy {
    let inspection = reading.inspection;
    let label = sentence!("keep only the last {} of the period", inspection.catalog.column(date).name);
    let own = Slot { source: reading.id, position: date.position };
    let reads_date = |node: &Node| node.slots().any(|slot| slot == own);
    let select = inspection.tree.select(reading.select);
    if select.group_by.iter().any(|key| reads_date(inspection.tree.unaliased(key))) {
        return Remedy::hint(label);
    }
    // Under the same name, the query's own conditions on the date hold in the subquery too.
    let conditions = inspection.tree.conditions(reading.select).map(|(_, condition)| condition);
    let on_date: Vec<&Node> =
        conditions.filter(|node| reads_date(node) && node.slots().all(|slot| slot == own)).collect();
    let filter = if on_date.is_empty() {
        String::new()
    } else {
        format!(" WHERE {}", inspection.editor().conjunction(&on_date))
    };
    let spelt = reading.spelt(date);
    let condition = format!("{spelt} = (SELECT MAX({spelt}) FROM {}{filter})", reading.source.span.of(inspection.sql));
    Remedy::likely(label, reading.adding(&condition).unwrap_or_default()).only_offered()
}

fn finding(reading: Reading) -> Option<Violation> {
    let inspection = reading.inspection;
    let (date, total) = total_of_levels(reading)?;
    let date_name = reading.spelt(date);
    let counts = inspection.data().with_extra_item(reading.select, &format!("COUNT(DISTINCT {date_name})")).known()?;
    let most_dates = counts.iter().filter_map(|count| count.as_f64()).fold(0.0, f64::max);
    if most_dates <= 1.0 {
        return None;
    }
    let message =
        sentence!("{} holds a whole copy for each {}, and this adds the copies together", reading.name(), date_name);
    let finding = inspection.warning(total.span, message).with_evidence(sentence!("it covers {} dates", most_dates));
    Some(finding.with_remedy(last_date(reading, date)))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    readings(inspection).filter_map(finding).collect()
}
