//! What a query rests on that checking it again would not show: a remedy's guess, or a model's.

use sqlmend_sql::spelling::likeness;
use sqlmend_sql::{Finding, Remedy, RuleId, Sentence, Severity, Trust, Violation, sentence};

use crate::rules::{EMPTY_RESULT, scales_by_hundred};

const MANY_ASSUMPTIONS: usize = 3;
const KEPT_WITH_THE_QUERY: [RuleId; 4] =
    [RuleId::ASSUMPTION, RuleId::MODEL_ASSUMPTION, RuleId::MOVED_DATES, RuleId::UNSURE];

/// It stays on the answer: as a note if it is likely, and as a warning if it is a guess.
#[derive(Clone, Debug)]
pub struct Assumption {
    violation: Violation,
    /// The text that the remedy wrote.
    written: Vec<String>,
    /// The remedy chose which rows are read, and not just how a name is spelt.
    chose_rows: bool,
    is_about_hundredths: bool,
}

impl Assumption {
    pub fn new(violation: Violation) -> Self {
        Self { violation, written: Vec::new(), chose_rows: false, is_about_hundredths: false }
    }

    /// From the history. `None` for a finding that checking the query again would bring back.
    pub fn recalled(finding: &Finding) -> Option<Self> {
        let rule = KEPT_WITH_THE_QUERY.into_iter().find(|rule| finding.is_of(*rule))?;
        let violation = Violation::new(rule, finding.severity, Sentence::verbatim(&finding.message));
        Some(Self::new(Violation { evidence: finding.evidence.as_ref().map(Sentence::verbatim), ..violation }))
    }

    /// For a name that does not exist, which the model was made to replace as it wrote.
    pub fn of_steering(wanted: &str, written: &str) -> Self {
        let severity = if likeness(wanted, written, "").is_some() { Severity::Note } else { Severity::Warning };
        let message = sentence!("the model wanted {}, which is not there, and took {} instead", wanted, written);
        Self {
            written: vec![written.to_lowercase()],
            ..Self::new(Violation::new(RuleId::ASSUMPTION, severity, message))
        }
    }

    pub(crate) fn of_remedy(mended: &Violation, remedy: &Remedy) -> Option<Self> {
        let mut violation = match &remedy.trust {
            Trust::Guess(doubt) => Violation::new(RuleId::ASSUMPTION, Severity::Warning, doubt.reason.clone()),
            Trust::Likely => {
                Violation::new(RuleId::ASSUMPTION, Severity::Note, sentence!("assumed: {}", remedy.description))
            }
            Trust::Certain | Trust::Hint => return None,
        };
        violation.evidence = mended.evidence.clone();
        Some(Self {
            violation: violation.about(remedy.tables.iter().copied()),
            written: remedy.edits.iter().map(|edit| edit.text.trim().to_lowercase()).collect(),
            chose_rows: remedy.restructures,
            is_about_hundredths: matches!(&remedy.trust, Trust::Guess(doubt) if doubt.is_about_hundredths),
        })
    }

    /// What assumptions leave on a query that has these violations of its own. One is less safe when the query then
    /// finds nothing, or when it is one of many.
    pub fn violations(assumptions: &[Self], own: &[Violation]) -> Vec<Violation> {
        let mut violations: Vec<Violation> =
            assumptions.iter().map(|assumption| assumption.violation.clone()).collect();
        let found_nothing = own.iter().any(|violation| violation.rule == EMPTY_RESULT);
        let notes = violations.iter().filter(|violation| violation.severity == Severity::Note).count();
        let choices_of_rows = assumptions.iter().filter(|assumption| assumption.chose_rows).count();
        let doubt = if found_nothing && choices_of_rows > 0 {
            sentence!("the query finds nothing, and its joins were assumed, so they may be the cause")
        } else if notes >= MANY_ASSUMPTIONS && choices_of_rows > 1 {
            sentence!("the query rests on several assumptions at once; check them before using the result")
        } else {
            return violations;
        };
        violations.push(Violation::new(RuleId::ASSUMPTION, Severity::Warning, doubt));
        violations
    }

    /// Whether a model's repair still rests on it.
    pub fn survives_in(&self, sql: &str) -> bool {
        // A repair mostly copies its query, so it is no surer than that was.
        if [RuleId::UNSURE, RuleId::MODEL_ASSUMPTION].contains(&self.violation.rule) {
            return true;
        }
        let sql = sql.to_lowercase();
        let is_converted = self.is_about_hundredths && scales_by_hundred(&sql);
        !self.written.is_empty() && !is_converted && self.written.iter().all(|text| sql.contains(text))
    }
}
