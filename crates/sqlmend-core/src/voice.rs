//! Where findings are put into words.

use sqlmend_sql::{Audience, Finding, Sentence, Violation};

#[derive(Clone, Copy, Default)]
pub(crate) struct Voice {
    /// Changes every sentence. A test uses it to show that nothing depends on the words.
    pub rewording: Option<fn(String) -> String>,
}

impl Voice {
    fn reworded(self, text: String) -> String {
        match self.rewording {
            Some(rewording) => rewording(text),
            None => text,
        }
    }

    pub fn say(self, sentence: &Sentence) -> String {
        self.reworded(sentence.render(Audience::Trusted))
    }

    pub fn finding(self, violation: &Violation) -> Finding {
        let mut finding = violation.render(Audience::Trusted);
        finding.message = self.reworded(finding.message);
        finding.evidence = finding.evidence.map(|evidence| self.reworded(evidence));
        if let Some(fix) = &mut finding.fix {
            fix.description = self.reworded(std::mem::take(&mut fix.description));
        }
        finding
    }

    pub fn findings(self, violations: &[Violation]) -> Vec<Finding> {
        violations.iter().map(|violation| self.finding(violation)).collect()
    }
}
