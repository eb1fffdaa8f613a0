use sqlmend_sql::Sentence;
use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::{Binding, Node};
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE};

pub(super) const RULE: Rule = rule! {
    /// Several of the query's tables have a column of this name.
    ///
    /// Where the join makes them equal, any will do. Where the query qualifies the name elsewhere, that table is taken.
    /// Otherwise the choice is a guess, and leaves a warning.
    name: "ambiguous-column", when: Failed, permits: Names, check: check
};

fn choice(inspection: &Inspection, select: SelectId, node: &Node, slots: &[Slot]) -> Option<Remedy> {
    let qualify = |slot: Slot| {
        (
            sentence!("use {} for {}", inspection.spelt(slot), inspection.text(node)),
            [Edit::replace(node.span, inspection.spelt(slot))],
        )
    };
    let &first = slots.first()?;
    if !node.reference().is_some_and(|found| found.qualifier.is_empty()) {
        return None;
    }
    let equalities: Vec<(Slot, Slot)> =
        inspection.tree.conditions(select).filter_map(|(_, condition)| condition.equated_slots()).collect();
    let mut equal = vec![first];
    for _ in 0..equalities.len() {
        let reached = equalities
            .iter()
            .flat_map(|&(a, b)| [(a, b), (b, a)])
            .find(|(a, b)| equal.contains(a) && !equal.contains(b));
        equal.extend(reached.map(|(_, next)| next));
    }
    let kinds =
        || inspection.tree.select(select).sources.iter().map(|&source| inspection.tree.source(source).join.kind);
    if slots.iter().all(|slot| equal.contains(slot))
        && !kinds().any(|kind| matches!(kind, JoinKind::Right | JoinKind::Full))
    {
        let mut shown = inspection.tree.select(select).items.iter().filter_map(|item| item.node.slot());
        let (description, edits) = qualify(
            shown.find(|slot| slots.contains(slot) && !inspection.tree.has_outer_join(select)).unwrap_or(first),
        );
        // Under an outer join, counting one side or the other gives different numbers.
        let counted = inspection.tree.has_outer_join(select)
            && inspection
                .tree
                .nodes_of(select)
                .any(|(_, outer)| outer.is_aggregate() && outer.span.contains(node.span));
        let doubt = sentence!("{} was counted, which includes rows without a match", inspection.spelt(first));
        return Some(if counted {
            Remedy::likely(description, edits).doubted(doubt)
        } else {
            Remedy::certain(description, edits)
        });
    }
    let mut conditions = inspection.tree.conditions(select).filter_map(|(_, condition)| condition.comparison());
    let partner = conditions.find_map(|(left, _, right)| {
        [(left, right), (right, left)].into_iter().find(|(side, _)| side.span == node.span)?.1.slot()
    });
    let in_joins = |slot: &Slot| equalities.iter().any(|(a, b)| a == slot || b == slot);
    let used: Vec<Slot> = inspection.tree.nodes_of(select).filter_map(|(_, other)| other.slot()).collect();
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
    let doubt = rival.map(|&rival| {
        sentence!("{} was used, but {} would fit too", inspection.spelt(chosen), inspection.spelt(rival))
    });
    Some(Remedy::likely(description, edits).doubted(doubt))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let finding = |&(select, _, node): &(SelectId, _, &Node)| {
        let Binding::Ambiguous(slots) = &node.reference()?.binding else { return None };
        let slots: Vec<Slot> = slots.iter().copied().filter(|&slot| inspection.may_show(slot)).collect();
        let names: Vec<String> = slots.iter().map(|&slot| inspection.spelt(slot)).collect();
        let finding = inspection.error(
            node.span,
            sentence!(
                "{} could be {}",
                inspection.text(node),
                Sentence::joined(names.into_iter().map(Sentence::verbatim), sentence!(" or "))
            ),
        );
        Some(
            finding.with_remedy(
                choice(inspection, select, node, &slots)
                    .unwrap_or_else(|| Remedy::hint(sentence!("give each table its own alias"))),
            ),
        )
    };
    inspection.nodes.iter().filter_map(finding).take(MAX_FINDINGS_A_RULE).collect()
}
