use std::collections::HashMap;

use sqlmend_sql::node::Node;
use sqlmend_sql::tree::{JoinKind, SelectId, SourceId};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Scene;

pub(super) const RULE: Rule = rule! {
    /// Nothing links a table to the others, so each of its rows is paired with each of theirs.
    ///
    /// The keys are added where they are known. A table that gives one row is left alone, and so is an explicit CROSS
    /// JOIN, unless it made the query too slow to run.
    name: "missing-join-condition", when: Prepared, check: check
};

/// For each source, the earliest one that conditions connect it to.
fn islands(scene: &Scene, select: SelectId) -> HashMap<SourceId, SourceId> {
    let mut island: HashMap<SourceId, SourceId> =
        scene.tree.select(select).sources.iter().map(|&source| (source, source)).collect();
    for (_, condition) in scene.tree.conditions(select) {
        // Two tables that are each matched with the same outer row are linked through it.
        let linked: Vec<SourceId> = scene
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

fn fix(scene: &Scene, select: SelectId, joined: SourceId) -> Option<Remedy> {
    let source = scene.tree.source(joined);
    let routes = scene.routes_to(joined, None);
    let nothing =
        Node { op: sqlmend_sql::node::Op::Null, children: Vec::new(), span: source.span, ty: Default::default() };
    let (mut edits, condition) = scene.bridge(joined, routes.first()?, None, &nothing)?;
    match (&source.join.on, source.join.kind) {
        // An ON that compares a column with itself was meant to be this condition.
        (Some(on), _) if on.equated_slots().is_some() || on.slots().next().is_none() => {
            edits.push(Edit::replace(on.span, condition))
        }
        (Some(on), _) => edits.extend(scene.add_to_on(on, &condition)),
        (None, JoinKind::Comma | JoinKind::Cross) => edits.extend(scene.add_condition(select, &condition)),
        (None, _) => edits.push(Edit::insert(source.span.end, format!(" ON {condition}"))),
    }
    Some(scene.along(&routes, "join", edits))
}

fn in_select(scene: &Scene, id: SelectId) -> Option<Violation> {
    let sources = &scene.tree.select(id).sources;
    if sources.len() < 2 || sources.iter().any(|&source| scene.tree.source(source).open) {
        return None;
    }
    let island = islands(scene, id);
    let fixed = scene.fixed_by(id, &[], []);
    let stored: Vec<SourceId> =
        sources.iter().copied().filter(|&source| scene.tree.source(source).table().is_some()).collect();
    let first = *stored.first()?;
    let is_apart = |&source: &SourceId| {
        let is_meant = scene.tree.source(source).join.kind == JoinKind::Cross && scene.error.is_none();
        let gives_one_row = |root: SourceId| {
            sources.iter().filter(|other| island[other] == root).all(|other| fixed.sources.contains(other))
        };
        island[&source] != island[&first]
            && !is_meant
            && !gives_one_row(island[&source])
            && !gives_one_row(island[&first])
    };
    let apart = stored.iter().copied().find(is_apart)?;
    let fix = fix(scene, id, apart);
    // A table of settings often has one row, and no key says so.
    let has_several_rows = |source: SourceId| {
        let column = scene.slots_of(source).find_map(|slot| scene.tree.stored(slot));
        column.is_none_or(|column| {
            !scene.search_column(column, "1", "LIMIT 2").map(|rows| rows.rows.len() > 1).is_false()
        })
    };
    let message = sentence!(
        "nothing links {} to {}, so every row of one is paired with every row of the other",
        scene.source_name(apart),
        scene.source_name(first)
    );
    (fix.is_some() || (has_several_rows(apart) && has_several_rows(first)))
        .then(|| scene.warning(scene.tree.source(apart).span, message).with_remedy(fix))
}

fn check(scene: &Scene) -> Vec<Violation> {
    scene.tree.all_selects().filter_map(|(id, _)| in_select(scene, id)).collect()
}
