use sqlmend_metrics::profile::{Flag, FlagKind};
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Sentence, Violation, sentence};

use super::Rule;
use super::house_rule::{Reading, readings};
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Rows that are marked as deleted, as tests or as robots may be meant to stay or to go.
    ///
    /// Where the query does not look at such a column, and the question is not about those rows, the query without them is
    /// offered. Rows that refer to a test row go with it. It is always a choice, until a house rule settles it.
    name: "flagged-rows", when: Choosing, check: check
};

/// A condition for the query, and what it leaves out.
struct Leaving {
    condition: String,
    what: Sentence,
}

fn what(flag: &Flag, table: &str) -> Sentence {
    match flag.kind {
        FlagKind::Deleted => sentence!("the deleted rows of {}", table),
        FlagKind::Test => sentence!("the test rows of {}", table),
        FlagKind::Robot => sentence!("the robots of {}", table),
    }
}

fn is_open(reading: Reading, flag: &Flag) -> bool {
    let rules = reading.inspection.semantics.rules_of(flag.column.table);
    let is_settled =
        rules.is_some_and(|rules| rules.exclusions.iter().any(|rule| rule.columns().contains(&flag.column)));
    let is_read = reading.inspection.tree.nodes().any(|node| reading.inspection.tree.base(node) == Some(flag.column));
    !is_settled && !is_read && !reading.is_lifted_by(flag.kind.asked_by())
}

fn own_flags(reading: Reading) -> Vec<Leaving> {
    let inspection = reading.inspection;
    let mut leavings = Vec::new();
    for flag in inspection.profile().flags(reading.table) {
        // What a customer bought still counts after the customer is deleted.
        if is_open(reading, &flag) && (flag.kind != FlagKind::Deleted || !reading.is_looked_up()) {
            let condition = flag.keeping(inspection.catalog, &reading.spelt(flag.column));
            leavings.push(Leaving { condition, what: what(&flag, reading.name()) });
        }
    }
    leavings
}

/// The test flags of the tables that it refers to and the query does not read.
fn parents_flags(reading: Reading) -> Vec<Leaving> {
    let inspection = reading.inspection;
    let mut leavings = Vec::new();
    for link in inspection.guard.links().touching(reading.table).filter(|link| link.child() == reading.table) {
        let [(own, theirs)] = link.pairs[..] else { continue };
        if inspection.tree.sources.iter().any(|source| source.table() == Some(link.parent())) {
            continue;
        }
        for flag in inspection.profile().flags(link.parent()) {
            if flag.kind == FlagKind::Test && is_open(reading, &flag) {
                let condition = format!(
                    "NOT EXISTS (SELECT 1 FROM {} AS flagged WHERE flagged.{} = {} AND {})",
                    inspection.catalog.sql_name(link.parent()),
                    inspection.data().column_sql(theirs),
                    reading.spelt(own),
                    flag.marking(&format!("flagged.{}", inspection.data().column_sql(flag.column)))
                );
                leavings.push(Leaving { condition, what: what(&flag, &inspection.catalog.table(link.parent()).name) });
            }
        }
    }
    leavings
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut all_edits = Vec::new();
    let mut all_names = Vec::new();
    let mut alone = None;
    for (select, _) in inspection.tree.all_selects() {
        let mut conditions = Vec::new();
        for reading in readings(inspection).filter(|reading| reading.select == select) {
            let is_optional = reading.source.join.kind == JoinKind::Left && !reading.is_looked_up();
            let mut leavings = own_flags(reading);
            if !reading.is_looked_up() && !is_optional {
                leavings.extend(parents_flags(reading));
            }
            for Leaving { condition, what } in leavings {
                let own_edits = reading.adding(&condition).unwrap_or_default();
                alone.get_or_insert_with(|| (what.clone(), own_edits.clone()));
                if is_optional {
                    all_edits.extend(own_edits);
                } else {
                    conditions.push(condition);
                }
                if !all_names.contains(&what) {
                    all_names.push(what);
                }
            }
        }
        if !conditions.is_empty() {
            all_edits.extend(inspection.editor().add_condition(select, &conditions.join(" AND ")));
        }
    }
    let Some((first_name, first_edits)) = alone else { return Vec::new() };
    let span = inspection.tree.sources[0].span;
    let has_several = all_names.len() > 1;
    let mut choices = vec![inspection.choice(
        span,
        sentence!("leave out {}", Sentence::joined(all_names, sentence!(", "))),
        all_edits,
    )];
    choices.extend(has_several.then(|| inspection.choice(span, sentence!("leave out {}", first_name), first_edits)));
    choices
}
