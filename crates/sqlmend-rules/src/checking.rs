//! Runs the rules over a query.

use sqlmend_catalog::{EngineError, ErrorClass};
use sqlmend_sql::sentence;
use sqlmend_sql::tree::Tree;
use sqlmend_sql::{Permits, RuleId, Sentence, Severity, Violation};

use crate::inspect::{Evidence, Inspection, MAX_FINDINGS_A_RULE, Probe, Subject};
use crate::rules::{ABOUT_THE_DATA, Agreement, METRIC_DEFINITION, When, agreement, rules};

/// Some rules compare each part of a query with every other.
const MAX_PARTS: usize = 4_000;
const MAX_READINGS_A_RULE: usize = 2;

#[derive(Debug, Default)]
pub struct Report {
    pub violations: Vec<Violation>,
    /// Probes to run before checking again.
    pub wanted: Vec<Probe>,
    pub unchecked: Vec<Sentence>,
    /// The question was read whole, and the query gives the numbers that the definitions give.
    pub follows_definitions: bool,
    pub follows_periods: bool,
}

/// The engine's own words, for an error that no rule explains.
fn unexplained(inspection: &Inspection, error: &EngineError) -> Violation {
    let byte = error.position.and_then(|position| inspection.sql.char_indices().nth(position.saturating_sub(1)));
    let span = byte.map(|(byte, _)| inspection.tokens().span(inspection.tokens().at(byte)));
    Violation::new(RuleId::DATABASE, Severity::Error, Sentence::verbatim(&error.message))
        .permitting(Permits::LeavingOutBadRows)
        .at(span.unwrap_or_default())
}

pub fn check(subject: &Subject, evidence: &Evidence) -> Report {
    let unparsed = Tree::default();
    let inspection = Inspection::new(subject, subject.admitted.map_or(&unparsed, |admitted| &admitted.tree), evidence);
    let fault = subject.error.filter(|error| error.class.is_fault_of_sql());
    let parsed = subject.admitted.is_some();
    let is_too_large = inspection.nodes.iter().filter(|(_, _, node)| !node.is_literal()).count() > MAX_PARTS;
    let applies = |when: When| match when {
        _ if is_too_large => false,
        When::Unreadable => fault.is_some_and(|error| error.class == ErrorClass::Syntax),
        When::Failed => parsed && fault.is_some(),
        When::Parsed => parsed,
        When::Always => true,
        When::Prepared => parsed && fault.is_none_or(|error| error.class == ErrorClass::Data),
        When::Answered => subject.rows.is_some(),
        When::Choosing | When::Elsewhere => false,
    };
    let mut findings: Vec<Violation> = Vec::new();
    let mut follows_periods = true;
    let is_disabled = |rule: RuleId| subject.disabled.iter().any(|name| name == rule.name());
    let defined = if is_disabled(METRIC_DEFINITION) { None } else { subject.intent.defined.as_ref() };
    let agreement = agreement(defined, subject.rows);
    let follows_definitions = agreement == Some(Agreement::Same);
    // The definitions have judged its numbers, so no rule need guess at them.
    let is_confirmed = follows_definitions
        && defined.zip(subject.rows).is_some_and(|(defined, rows)| {
            let has_numbers =
                rows.rows.iter().flatten().any(|value| value.as_f64().is_some_and(|number| number != 0.0));
            has_numbers && rows.columns.len() <= defined.rows.columns.len()
        });
    for rule in rules().filter(|rule| applies(rule.when) && !is_disabled(rule.id())) {
        if (subject.is_compiled || is_confirmed) && !ABOUT_THE_DATA.contains(&rule.id()) {
            continue;
        }
        let mut found = inspection.run(rule.id(), rule.permits, rule.check);
        follows_periods &= found.iter().all(|finding| !finding.leaves_period);
        found.dedup();
        found.truncate(MAX_FINDINGS_A_RULE);
        // A fault that an earlier rule has explained needs no second opinion.
        found.retain(|new| {
            !findings.iter().any(|old| old.span.is_some() && old.span == new.span && old.severity >= new.severity)
        });
        findings.extend(found);
    }
    if findings.iter().all(|finding| finding.severity != Severity::Error) {
        findings.extend(subject.syntax_error.cloned().or_else(|| fault.map(|error| unexplained(&inspection, error))));
    }
    findings.extend(subject.admitted.iter().flat_map(|admitted| admitted.notes()).cloned());
    let (wanted, mut unchecked) = inspection.into_open_questions();
    unchecked.extend(
        is_too_large.then(|| sentence!("all rules: the query has more than {} names and operators", MAX_PARTS)),
    );
    Report { violations: findings, wanted, unchecked, follows_definitions, follows_periods }
}

/// Other readings of a query that ran, likeliest first. They ask nothing of the data, and are yet to be run.
pub fn other_readings(subject: &Subject) -> Vec<Violation> {
    let Some(admitted) = subject.admitted else { return Vec::new() };
    let evidence = Evidence::default();
    let inspection = Inspection::new(subject, &admitted.tree, &evidence);
    let mut readings = Vec::new();
    for rule in rules() {
        if rule.when == When::Choosing && !subject.disabled.iter().any(|name| name == rule.name) {
            readings.extend(inspection.run(rule.id(), rule.permits, rule.check).into_iter().take(MAX_READINGS_A_RULE));
        }
    }
    readings
}
