use sqlmend_sql::ids::Slot;
use sqlmend_sql::{Remedy, Violation, sentence};

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A join uses only a part of a key of several columns, so it matches other things' rows too.
    ///
    /// Invoice 1 of one branch meets the lines of invoice 1 of every branch. The rest of the key is added, where the other table
    /// has it: as a declared key, or under the same names.
    ///
    /// This is probable, since rows may be paired across the rest of the key on purpose. A query that has a condition on it is
    /// left alone.
    name: "half-key", when: Answered, permits: Everything, check: check
};

/// Each column of the parent's key, with the child's column for it.
fn key_pairs(parent: Reading, child: Reading) -> Option<Vec<(Slot, Slot)>> {
    let inspection = parent.inspection;
    let slots = |own: usize, theirs: usize| {
        (Slot { source: parent.id, position: own }, Slot { source: child.id, position: theirs })
    };
    let child_table = inspection.catalog.table(child.table);
    if let Some(key) = child_table.foreign_keys.iter().find(|key| key.parent == parent.table) {
        return Some(key.parent_columns.iter().zip(&key.columns).map(|(&own, &theirs)| slots(own, theirs)).collect());
    }
    let parent_table = inspection.catalog.table(parent.table);
    let by_name = |&own: &usize| Some(slots(own, child_table.position(&parent_table.columns[own].name)?));
    parent_table.primary_key.iter().map(by_name).collect()
}

fn finding<'s, 'a>(parent: Reading<'s, 'a>, child: Reading<'s, 'a>) -> Option<Violation> {
    let inspection = parent.inspection;
    let pairs = key_pairs(parent, child).filter(|pairs| pairs.len() > 1)?;
    let conditions = || inspection.tree.conditions(parent.select).map(|(_, condition)| condition);
    let is_joined = |&&(own, theirs): &&(Slot, Slot)| {
        conditions()
            .filter_map(|condition| condition.equated_slots())
            .any(|pair| pair == (own, theirs) || pair == (theirs, own))
    };
    let joined = pairs.iter().find(is_joined)?;
    let missing: Vec<&(Slot, Slot)> = pairs.iter().filter(|pair| !is_joined(pair)).collect();
    let is_left_open = |&&(own, theirs): &&(Slot, Slot)| {
        let is_tested = conditions().flat_map(|condition| condition.slots()).any(|slot| slot == own);
        !is_tested && inspection.may_show(own) && inspection.may_show(theirs)
    };
    if missing.is_empty() || !missing.iter().all(is_left_open) {
        return None;
    }
    let equalities: Vec<String> = missing
        .iter()
        .map(|(own, theirs)| format!("{} = {}", inspection.spelt(*theirs), inspection.spelt(*own)))
        .collect();
    let rest = equalities.join(" AND ");
    let later = if parent.id > child.id { parent } else { child };
    let edits = match &later.source.join.on {
        Some(on) => inspection.editor().add_to_on(on, &rest),
        None => later.adding(&rest)?,
    };
    let message = sentence!(
        "{} is only a part of the key of {}, so this join matches other rows too",
        inspection.spelt(joined.0),
        parent.name()
    );
    inspection.warning_if_it_matters(
        later.source.span,
        message,
        Remedy::likely(sentence!("join on {} too", rest), edits),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for parent in
        readings(inspection).filter(|parent| inspection.catalog.table(parent.table).keys().any(|key| key.len() > 1))
    {
        let children =
            readings(inspection).filter(|child| child.select == parent.select && child.table != parent.table);
        findings.extend(children.filter_map(|child| finding(parent, child)));
    }
    findings
}
