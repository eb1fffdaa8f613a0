use std::collections::HashMap;

use sqlmend_sql::ids::{SelectId, SourceId};
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Nothing links a table to the others, so each of its rows is paired with each of theirs.
    ///
    /// The keys are added where they are known. A table that gives one row is left alone, and so is an explicit CROSS
    /// JOIN, unless it made the query too slow to run.
    ///
    /// It is probable, because every pairing may be wanted.
    name: "missing-join-condition", when: Prepared, check: check
};

/// For each source, the earliest one that conditions connect it to.
fn islands(inspection: &Inspection, select: SelectId) -> HashMap<SourceId, SourceId> {
    let mut island: HashMap<SourceId, SourceId> =
        inspection.tree.select(select).sources.iter().map(|&source| (source, source)).collect();
    for (_, condition) in inspection.tree.conditions(select) {
        // Two tables that are each matched with the same outer row are linked through it.
        let linked: Vec<SourceId> = inspection
            .slots_within(condition)
            .iter()
            .map(|slot| *island.entry(slot.source).or_insert(slot.source))
            .collect();
        let Some(&first) = linked.iter().min().filter(|first| linked.iter().any(|other| other != *first)) else {
            continue;
        };
        island.values_mut().filter(|root| linked.contains(root)).for_each(|root| *root = first);
    }
    island
}

fn fix(inspection: &Inspection, select: SelectId, joined: SourceId) -> Option<Remedy> {
    let source = inspection.tree.source(joined);
    let routes = inspection.joins().routes_to(joined, None);
    let nothing =
        Node { op: sqlmend_sql::node::Op::Null, children: Vec::new(), span: source.span, ty: Default::default() };
    let (mut edits, condition) = inspection.joins().bridge(joined, routes.first()?, None, &nothing)?;
    match (&source.join.on, source.join.kind) {
        // An ON that compares a column with itself was meant to be this condition.
        (Some(on), _) if on.equated_slots().is_some() || on.slots().next().is_none() => {
            edits.push(Edit::replace(on.span, condition))
        }
        (Some(on), _) => edits.extend(inspection.editor().add_to_on(on, &condition)),
        (None, JoinKind::Comma | JoinKind::Cross) => {
            edits.extend(inspection.editor().add_condition(select, &condition))
        }
        (None, _) => edits.push(Edit::insert(source.span.end, format!(" ON {condition}"))),
    }
    Some(inspection.joins().along(&routes, sentence!("join"), edits))
}

/// Whether the data shows that its own conditions leave one row of a table, which nothing is linked to.
fn is_narrowed_to_one_row(inspection: &Inspection, source: SourceId, island: &HashMap<SourceId, SourceId>) -> bool {
    if island.values().filter(|root| **root == island[&source]).count() > 1 {
        return false;
    }
    let table = inspection.tree.source(source);
    let mut own_conditions = Vec::new();
    for (_, condition) in inspection.tree.conditions(table.select) {
        if inspection.slots_within(condition).iter().any(|slot| slot.source == source) {
            own_conditions.push(condition);
        }
    }
    if own_conditions.is_empty() {
        return false;
    }
    let filter = inspection.editor().conjunction(&own_conditions);
    let sql = format!("SELECT 1 FROM {} WHERE {filter} LIMIT 2", table.span.of(inspection.sql));
    inspection.data().probe_part(table.select, &sql).map(|rows| rows.rows.len() == 1).is_true()
}

fn in_select(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let sources = &inspection.tree.select(id).sources;
    if sources.len() < 2 || sources.iter().any(|&source| inspection.tree.source(source).open) {
        return None;
    }
    // Counts of different values come out the same however the rows are paired.
    let select = inspection.tree.select(id);
    let mut aggregates = inspection.tree.nodes_of(id).filter_map(|(_, node)| node.call()).filter(|call| call.aggregate);
    let is_unfiltered_total =
        select.filter.is_none() && select.group_by.is_empty() && inspection.tree.is_aggregated(id);
    if is_unfiltered_total && inspection.error.is_none() && aggregates.all(|call| call.distinct) {
        return None;
    }
    let island = islands(inspection, id);
    let fixed = inspection.grain().fixed_by(id, &[], []);
    let stored: Vec<SourceId> =
        sources.iter().copied().filter(|&source| inspection.tree.source(source).table().is_some()).collect();
    let first = *stored.first()?;
    let is_narrowed = |source: SourceId| is_narrowed_to_one_row(inspection, source, &island);
    let is_apart = |&source: &SourceId| {
        let is_meant = inspection.tree.source(source).join.kind == JoinKind::Cross && inspection.error.is_none();
        let gives_one_row = |root: SourceId| {
            sources.iter().filter(|other| island[other] == root).all(|other| fixed.sources.contains(other))
        };
        if island[&source] == island[&first] || is_meant {
            return false;
        }
        let has_single_side = gives_one_row(island[&source]) || gives_one_row(island[&first]);
        !(has_single_side || (is_narrowed(source) && is_narrowed(first)))
    };
    let apart = stored.iter().copied().find(is_apart)?;
    let fix = fix(inspection, id, apart);
    // A table of settings often has one row, and no key says so.
    let has_several_rows = |source: SourceId| {
        if is_narrowed(source) {
            return false;
        }
        let column = inspection.slots_of(source).find_map(|slot| inspection.tree.stored(slot));
        column.is_none_or(|column| {
            !inspection.data().search_column(column, "1", "LIMIT 2").map(|rows| rows.rows.len() > 1).is_false()
        })
    };
    let message = sentence!(
        "nothing links {} to {}, so every row of one is paired with every row of the other",
        inspection.source_name(apart),
        inspection.source_name(first)
    );
    (fix.is_some() || (has_several_rows(apart) && has_several_rows(first)))
        .then(|| inspection.warning(inspection.tree.source(apart).span, message).with_remedy(fix))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_selects().filter_map(|(id, _)| in_select(inspection, id)).collect()
}
