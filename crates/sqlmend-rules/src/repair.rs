//! Applies the fixes that rules propose. Overlapping ones wait for the next round.

use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Guard, Rejection, Remedy, RuleId, Sentence, Severity, Trust, Violation, text};

use crate::assumption::Assumption;

/// Each fix is tried on its own against the guard, so their number is bounded.
const MAX_FIXES_A_ROUND: usize = 64;

pub struct Mended {
    pub sql: String,
    pub reason: Sentence,
    pub assumptions: Vec<Assumption>,
    /// Every fix that was applied is certain.
    pub is_proved: bool,
}

/// A query with one rule's fixes, which were not applied.
pub struct Offer {
    pub rule: RuleId,
    pub label: Sentence,
    pub sql: String,
}

/// `None` if no finding has a fix that may be applied.
pub fn mend(guard: &Guard, sql: &str, findings: &[Violation]) -> Option<Mended> {
    let applicable = findings.iter().filter(|finding| finding.severity > Severity::Note);
    let fixes = applicable.filter_map(with_edits).filter(|(_, remedy)| remedy.trust != Trust::Hint);
    apply_fixes(guard, sql, fixes.collect())
}

/// The edits of each proved fix that can be made together. Each fix's own stay together.
pub fn proved_edits(findings: &[Violation]) -> Vec<Vec<Edit>> {
    let mut taken: Vec<Vec<Edit>> = Vec::new();
    for (finding, remedy) in findings.iter().filter_map(with_edits) {
        let collides = remedy.edits.iter().any(|new| taken.iter().flatten().any(|old| old.collides_with(new)));
        // What is stray in a model's reply may be a misspelt clause, or a command for another tool, in a person's file.
        let is_for_files = finding.rule != crate::rules::STRAY_TEXT;
        if finding.severity > Severity::Note && remedy.trust == Trust::Certain && is_for_files && !collides {
            taken.push(remedy.edits.clone());
        }
    }
    taken
}

fn with_edits(finding: &Violation) -> Option<(&Violation, &Remedy)> {
    let remedy = finding.remedy.as_ref()?;
    if remedy.edits.is_empty() { None } else { Some((finding, remedy)) }
}

/// One offer for each rule that has a fix left: for a warning or an error, or one that is only ever offered.
pub fn offers(guard: &Guard, sql: &str, findings: &[Violation]) -> Vec<Offer> {
    let mut fixes_by_rule: Vec<Vec<(&Violation, &Remedy)>> = Vec::new();
    for (finding, remedy) in findings.iter().filter_map(with_edits) {
        if finding.severity == Severity::Note && remedy.trust != Trust::Hint {
            continue;
        }
        match fixes_by_rule.iter_mut().find(|fixes| fixes[0].0.rule == finding.rule) {
            Some(fixes) => fixes.push((finding, remedy)),
            None => fixes_by_rule.push(vec![(finding, remedy)]),
        }
    }
    let mut offers = Vec::new();
    for fixes in fixes_by_rule {
        let rule = fixes[0].0.rule;
        if let Some(mended) = apply_fixes(guard, sql, fixes) {
            offers.push(Offer { rule, label: mended.reason, sql: mended.sql });
        }
    }
    offers
}

fn apply_fixes(guard: &Guard, sql: &str, mut fixes: Vec<(&Violation, &Remedy)>) -> Option<Mended> {
    fixes.truncate(MAX_FIXES_A_ROUND);
    // A sure fix may make a guess needless.
    fixes.sort_by_key(|(_, remedy)| (remedy.is_guess(), remedy.trust != Trust::Certain));
    let parsed = !fixes.is_empty() && guard.admit(sql).is_ok();
    let (mut edits, mut taken): (Vec<Edit>, Vec<(&Violation, &Remedy)>) = Default::default();
    for (finding, remedy) in fixes {
        let waits = taken.first().is_some_and(|(_, first)| {
            first.restructures || remedy.restructures || first.is_guess() != remedy.is_guess()
        });
        if waits || remedy.edits.iter().any(|new| edits.iter().any(|old| old.collides_with(new))) {
            continue;
        }
        let together = [&edits[..], &remedy.edits[..]].concat();
        match guard.admit(&text::apply(sql, &together)) {
            Err(Rejection::Refused(_)) => continue,
            Err(Rejection::Syntax(_)) if parsed => continue,
            _ => edits = together,
        }
        taken.push((finding, remedy));
    }
    let is_proved = taken.iter().all(|(_, remedy)| remedy.trust == Trust::Certain);
    let mut descriptions: Vec<Sentence> = Vec::new();
    taken.retain(|(_, remedy)| {
        let is_new = !descriptions.contains(&remedy.description);
        descriptions.extend(is_new.then(|| remedy.description.clone()));
        is_new
    });
    let assumptions = taken.iter().filter_map(|(finding, remedy)| Assumption::of_remedy(finding, remedy)).collect();
    let mended = text::apply(sql, &edits);
    (mended != sql).then(|| Mended {
        sql: mended,
        reason: Sentence::joined(descriptions, sentence!("; ")),
        assumptions,
        is_proved,
    })
}
