//! A verified trail as one chat for fine-tuning.

use serde_json::{Value, json};
use sqlmend_core::{Attempt, Severity};
use sqlmend_store::EntryKind;

use super::Trail;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The prompt, and the right query.
    Pairs,
    /// RetrySQL's: each wrong step is followed by `[BACK]`, and the right one comes last.
    Retry,
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn wrong_step(attempt: &Attempt) -> String {
    let doubt =
        attempt.findings.iter().find(|finding| finding.severity > Severity::Note).map(|finding| &finding.message);
    let why = attempt
        .error
        .as_ref()
        .map(|error| &error.message)
        .or(doubt)
        .map_or("a person corrected it".into(), |why| on_one_line(why));
    format!("{} -- {why} [BACK]\n", on_one_line(&attempt.sql))
}

impl Trail {
    /// `None` unless a person verified it, a model was asked, and for `Retry`, some step was wrong.
    pub fn chat(&self, form: Form) -> Option<Value> {
        let sql = self.verified_sql()?;
        let prompt = &self
            .entries
            .iter()
            .find(|entry| entry.kind == EntryKind::ModelCall && entry.body["prompt"]["purpose"] == "generation")?
            .body["prompt"];
        let before_right = self.saved.attempts.iter().take_while(|attempt| attempt.sql != sql);
        let wrong: String = before_right.filter(|attempt| !attempt.sql.is_empty()).map(wrong_step).collect();
        let reply = match form {
            Form::Pairs => format!("```sql\n{sql}\n```"),
            Form::Retry if wrong.is_empty() => return None,
            Form::Retry => format!("[REASONING]\n{wrong}{}\n[SQL]\n{sql}", on_one_line(sql)),
        };
        let message = |role: &str, content: &Value| json!({"role": role, "content": content});
        Some(
            json!({"messages": [message("system", &prompt["system"]), message("user", &prompt["user"]), message("assistant", &reply.into())]}),
        )
    }
}
