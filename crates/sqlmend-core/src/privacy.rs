//! Keeps withheld names out of engine errors, and stored values out of prompts where that is asked for.

use sqlmend_sql::{Guard, string_literals};

use crate::conversation::Earlier;
use crate::prompts::Failure;
use crate::{Attempt, EngineError, ErrorClass, Origin};

/// PostgreSQL suggests near names, whether or not the policy hides them.
pub(crate) fn without_withheld_names(guard: &Guard, mut error: EngineError) -> EngineError {
    let tells = |text: &mut String| {
        let text = text.to_lowercase();
        guard.access().withheld_names(guard.catalog()).any(|name| text.contains(&name.to_lowercase()))
    };
    error.hint.take_if(tells);
    error.detail.take_if(tells);
    error
}

/// Stand-ins for the stored values that rules have written into queries.
#[derive(Default)]
pub(crate) struct Masks(Vec<(String, String)>);

impl Masks {
    /// A literal is a stored value if a rule's query holds it before any person's or model's does.
    pub fn of<'a>(guard: &Guard, attempts: impl Iterator<Item = &'a Attempt>, earlier: Option<&Earlier>) -> Self {
        let mut authored = Vec::new();
        let mut masks = Vec::<(String, String)>::new();
        // Who wrote an earlier answer's literals is not known, so only those that its questions hold are shown.
        for (earlier, literal) in earlier.iter().flat_map(|earlier| {
            string_literals(&earlier.sql, guard.dialect()).into_iter().map(move |literal| (earlier, literal))
        }) {
            if !earlier.questions.iter().any(|question| question.contains(literal.trim_matches('\''))) {
                masks.push((literal, format!("'<value {}>'", masks.len() + 1)));
            }
        }
        for attempt in attempts {
            for literal in string_literals(&attempt.sql, guard.dialect()) {
                let known = authored.contains(&literal) || masks.iter().any(|(value, _)| *value == literal);
                match attempt.origin {
                    _ if known => {}
                    Origin::Rule | Origin::Example => masks.push((literal, format!("'<value {}>'", masks.len() + 1))),
                    _ => authored.push(literal),
                }
            }
        }
        Self(masks)
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (value, mask)| text.replace(value, mask))
    }

    pub fn restore(&self, sql: &str) -> String {
        self.0.iter().fold(sql.to_owned(), |sql, (value, mask)| sql.replace(mask, value))
    }

    /// The failure with nothing in it that came from a row.
    pub fn withhold(&self, mut failure: Failure, failed_on_data: bool) -> Failure {
        failure.sql = self.hide(&failure.sql);
        if let Some(error) = &mut failure.error {
            let quotes_mask = self.0.iter().any(|(value, _)| error.message.contains(value.trim_matches('\'')));
            if failed_on_data || quotes_mask || error.class == ErrorClass::Data {
                failure.findings.retain(|finding| !finding.restates_error());
                error.message =
                    "a stored value broke the query (a bad cast, a division by zero, an overflow or a subquery of \
                    several rows); the engine's text is withheld because it may quote the value"
                        .into();
                error.hint = None;
                error.detail = None;
            }
        }
        for finding in &mut failure.findings {
            finding.message = self.hide(&finding.message);
            // Only a fix that rests on evidence can quote it.
            if finding.evidence.take().is_some() {
                finding.fix = None;
            }
        }
        failure
    }
}
