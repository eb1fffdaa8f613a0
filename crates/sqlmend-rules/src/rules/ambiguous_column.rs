use sqlmend_sql::node::{Binding, Node};
use sqlmend_sql::tree::{JoinKind, SelectId, Slot};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::{MAX_FINDINGS_A_RULE, Scene};

pub(super) const RULE: Rule = rule! {
    /// Several of the query's tables have a column of this name.
    ///
    /// Where the join makes them equal, any will do. Where the query qualifies the name elsewhere, that table is taken.
    /// Otherwise the choice is a guess, and leaves a warning.
    name: "ambiguous-column", when: Failed, permits: Names, check: check
};

fn choice(scene: &Scene, select: SelectId, node: &Node, slots: &[Slot]) -> Option<Remedy> {
    let qualify = |slot: Slot| {
        (sentence!("use {} for {}", scene.spelt(slot), scene.text(node)), [Edit::replace(node.span, scene.spelt(slot))])
    };
    let &first = slots.first()?;
    if !node.reference().is_some_and(|found| found.qualifier.is_empty()) {
        return None;
    }
    let equalities: Vec<(Slot, Slot)> =
        scene.tree.conditions(select).filter_map(|(_, condition)| condition.equated_slots()).collect();
    let mut equal = vec![first];
    for _ in 0..equalities.len() {
        let reached = equalities
            .iter()
            .flat_map(|&(a, b)| [(a, b), (b, a)])
            .find(|(a, b)| equal.contains(a) && !equal.contains(b));
        equal.extend(reached.map(|(_, next)| next));
    }
    let kinds = || scene.tree.select(select).sources.iter().map(|&source| scene.tree.source(source).join.kind);
    if slots.iter().all(|slot| equal.contains(slot))
        && !kinds().any(|kind| matches!(kind, JoinKind::Right | JoinKind::Full))
    {
        let mut shown = scene.tree.select(select).items.iter().filter_map(|item| item.node.slot());
        let (description, edits) =
            qualify(shown.find(|slot| slots.contains(slot) && !scene.tree.has_outer_join(select)).unwrap_or(first));
        // Under an outer join, counting one side or the other gives different numbers.
        let counted = scene.tree.has_outer_join(select)
            && scene.tree.nodes_of(select).any(|(_, outer)| outer.is_aggregate() && outer.span.contains(node.span));
        let doubt = sentence!("{} was counted, which includes rows without a match", scene.spelt(first));
        return Some(if counted {
            Remedy::likely(description, edits).doubted(doubt)
        } else {
            Remedy::certain(description, edits)
        });
    }
    let mut conditions = scene.tree.conditions(select).filter_map(|(_, condition)| condition.comparison());
    let partner = conditions.find_map(|(left, _, right)| {
        [(left, right), (right, left)].into_iter().find(|(side, _)| side.span == node.span)?.1.slot()
    });
    let in_joins = |slot: &Slot| equalities.iter().any(|(a, b)| a == slot || b == slot);
    let used: Vec<Slot> = scene.tree.nodes_of(select).filter_map(|(_, other)| other.slot()).collect();
    let tests: [&dyn Fn(&Slot) -> bool; 3] = [
        &|slot| partner.is_some_and(|partner| partner.source != slot.source),
        &|slot| used.contains(slot) && !in_joins(slot),
        // A key that only serves the join is not what a reader wants to see.
        &|slot| !in_joins(slot),
    ];
    let only = |test: &&dyn Fn(&Slot) -> bool| {
        Some(slots.iter().copied().filter(test).collect::<Vec<_>>()).filter(|left| left.len() == 1)?.pop()
    };
    let settled = tests[..2].iter().find_map(only);
    let chosen = settled.or_else(|| only(&tests[2])).unwrap_or(first);
    let (description, edits) = qualify(chosen);
    let rival = slots.iter().find(|&&slot| slot != chosen && settled.is_none());
    let doubt =
        rival.map(|&rival| sentence!("{} was used, but {} would fit too", scene.spelt(chosen), scene.spelt(rival)));
    Some(Remedy::likely(description, edits).doubted(doubt))
}

fn check(scene: &Scene) -> Vec<Violation> {
    let finding = |&(select, _, node): &(SelectId, _, &Node)| {
        let Binding::Ambiguous(slots) = &node.reference()?.binding else { return None };
        let slots: Vec<Slot> = slots.iter().copied().filter(|&slot| scene.may_show(slot)).collect();
        let names: Vec<String> = slots.iter().map(|&slot| scene.spelt(slot)).collect();
        let finding = scene.error(node.span, sentence!("{} could be {}", scene.text(node), names.join(" or ")));
        Some(finding.with_remedy(
            choice(scene, select, node, &slots).unwrap_or_else(|| Remedy::hint("give each table its own alias")),
        ))
    };
    scene.nodes.iter().filter_map(finding).take(MAX_FINDINGS_A_RULE).collect()
}
