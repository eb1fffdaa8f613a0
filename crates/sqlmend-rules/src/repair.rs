//! Applies the fixes that rules propose. Overlapping ones wait for the next round.

use sqlmend_sql::{Edit, Violation, Remedy, Grade, Guard, Rejection, Severity, text};

/// Each fix is tried on its own against the guard, so their number is bounded.
const MAX_FIXES_A_ROUND: usize = 64;
const MANY_ASSUMPTIONS: usize = 3;

pub struct Mended {
    pub sql: String,
    pub reason: String,
    pub legacy: Vec<Assumption>,
    /// Every fix that was applied is certain.
    pub is_proved: bool,
}

/// A query with one rule's fixes, which were not applied.
pub struct Offer {
    pub rule: String,
    pub label: String,
    pub sql: String,
}

/// What a fix leaves on the answer: an assumption as a note, or a guess as a warning.
#[derive(Clone, Debug)]
pub struct Assumption {
    finding: Violation,
    /// The text that the fix wrote.
    written: Vec<String>,
    /// The fix chose which rows are read, and not just how a name is spelt.
    chose_rows: bool,
}

impl Assumption {
    /// `None` for a finding that checking the query again would bring back.
    pub fn of_finding(finding: Violation) -> Option<Self> {
        let inherited = [sqlmend_sql::RuleId::ASSUMPTION, sqlmend_sql::RuleId::MOVED_DATES, sqlmend_sql::RuleId::PROMPT_TRUNCATED, sqlmend_sql::RuleId::UNSURE]
            .contains(&finding.rule.as_str());
        inherited.then_some(Self { finding, written: Vec::new(), chose_rows: false })
    }

    /// For a name that does not exist, which the model was made to replace as it wrote.
    pub fn of_steering(wanted: &str, written: &str) -> Self {
        let is_near = sqlmend_sql::spelling::likeness(wanted, written, "").is_some();
        let message = words!("the model wanted {}, which is not there, and took {} instead", wanted, written);
        let finding =
            Violation::new(sqlmend_sql::RuleId::ASSUMPTION, if is_near { Severity::Note } else { Severity::Warning }, message);
        Self { finding, written: vec![written.to_lowercase()], chose_rows: false }
    }

    fn of_fix(finding: &Violation, fix: &Remedy) -> Option<Self> {
        let (severity, message) = match &fix.doubt {
            Some(doubt) => (Severity::Warning, doubt.clone()),
            None if fix.grade == Grade::Likely => (Severity::Note, format!("assumed: {}", fix.description)),
            None => return None,
        };
        let written = fix.edits.iter().map(|edit| edit.text.trim().to_lowercase()).collect();
        let evidence = finding.evidence.clone();
        let finding = Violation { evidence, ..Violation::new(sqlmend_sql::RuleId::ASSUMPTION, severity, message) };
        Some(Self { finding, written, chose_rows: fix.restructures && fix.grade == Grade::Likely })
    }

    /// What earlier fixes leave on a query that has these findings of its own. An assumption is less safe when the
    /// query then finds nothing, or when it is one of many.
    pub fn findings(inherited: &[Self], own: &[Violation]) -> Vec<Violation> {
        let mut findings: Vec<Violation> = inherited.iter().map(|legacy| legacy.finding.clone()).collect();
        let found_nothing = own.iter().any(|finding| finding.rule == "empty-result");
        let doubt = match inherited.iter().filter(|legacy| legacy.finding.severity == Severity::Note).count() {
            _ if found_nothing && inherited.iter().any(|legacy| legacy.chose_rows) => {
                "the query finds nothing, and its joins were assumed, so they may be the cause"
            }
            MANY_ASSUMPTIONS.. if inherited.iter().filter(|legacy| legacy.chose_rows).count() > 1 => {
                "the query rests on several assumptions at once; check them before using the result"
            }
            _ => return findings,
        };
        findings.push(Violation::new(sqlmend_sql::RuleId::ASSUMPTION, Severity::Warning, doubt));
        findings
    }

    /// Whether a model's repair still rests on the fix.
    pub fn survives_in(&self, sql: &str) -> bool {
        let sql = sql.to_lowercase();
        let converted = crate::rules::settles_unit_doubt(&self.finding.message, &sql);
        // A repair mostly copies its query, so it is no surer than that was.
        self.finding.rule == sqlmend_sql::RuleId::UNSURE
            || (!self.written.is_empty() && !converted && self.written.iter().all(|text| sql.contains(text)))
    }
}

/// `None` if no finding has a fix that may be applied.
pub fn mend(guard: &Guard, sql: &str, findings: &[Violation]) -> Option<Mended> {
    let applicable = findings.iter().filter(|finding| finding.severity > Severity::Note);
    let fixes = applicable.filter_map(with_edits).filter(|(_, fix)| fix.grade != Grade::Hint);
    apply_fixes(guard, sql, fixes.collect())
}

fn with_edits(finding: &Violation) -> Option<(&Violation, &Remedy)> {
    let fix = finding.remedy.as_ref()?;
    if fix.edits.is_empty() { None } else { Some((finding, fix)) }
}

/// One offer for each rule that has a fix left: for a warning or an error, or one that is only ever offered.
pub fn offers(guard: &Guard, sql: &str, findings: &[Violation]) -> Vec<Offer> {
    let mut fixes_by_rule: Vec<Vec<(&Violation, &Remedy)>> = Vec::new();
    for (finding, fix) in findings.iter().filter_map(with_edits) {
        if finding.severity == Severity::Note && fix.grade != Grade::Hint {
            continue;
        }
        match fixes_by_rule.iter_mut().find(|fixes| fixes[0].0.rule == finding.rule) {
            Some(fixes) => fixes.push((finding, fix)),
            None => fixes_by_rule.push(vec![(finding, fix)]),
        }
    }
    let mut offers = Vec::new();
    for fixes in fixes_by_rule {
        let rule = fixes[0].0.rule.clone();
        if let Some(mended) = apply_fixes(guard, sql, fixes) {
            offers.push(Offer { rule, label: mended.reason, sql: mended.sql });
        }
    }
    offers
}

fn apply_fixes(guard: &Guard, sql: &str, mut fixes: Vec<(&Violation, &Remedy)>) -> Option<Mended> {
    fixes.truncate(MAX_FIXES_A_ROUND);
    // A sure fix may make a guess needless.
    fixes.sort_by_key(|(_, fix)| (fix.doubt.is_some(), fix.grade != Grade::Certain));
    let parsed = !fixes.is_empty() && guard.admit(sql).is_ok();
    let (mut edits, mut taken): (Vec<Edit>, Vec<(&Violation, &Remedy)>) = Default::default();
    for (finding, fix) in fixes {
        let waits = taken.first().is_some_and(|(_, first)| {
            first.restructures || fix.restructures || first.doubt.is_some() != fix.doubt.is_some()
        });
        if waits || fix.edits.iter().any(|new| edits.iter().any(|old| old.collides_with(new))) {
            continue;
        }
        let together = [&edits[..], &fix.edits[..]].concat();
        match guard.admit(&text::apply(sql, &together)) {
            Err(Rejection::Refused(_)) => continue,
            Err(Rejection::Syntax(_)) if parsed => continue,
            _ => edits = together,
        }
        taken.push((finding, fix));
    }
    let is_proved = taken.iter().all(|(_, fix)| fix.grade == Grade::Certain && fix.doubt.is_none());
    let mut descriptions: Vec<&str> = Vec::new();
    taken.retain(|(_, fix)| {
        let is_new = !descriptions.contains(&fix.description.as_str());
        descriptions.extend(is_new.then_some(fix.description.as_str()));
        is_new
    });
    let legacy = taken.iter().filter_map(|(finding, fix)| Assumption::of_fix(finding, fix)).collect();
    let mended = text::apply(sql, &edits);
    (mended != sql).then(|| Mended { sql: mended, reason: descriptions.join("; "), legacy, is_proved })
}
