//! What a caller wants done.

const MAX_QUESTION_CHARACTERS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Ask,
    Fix,
    /// Report only; with `run` false, stop after prepare.
    Check {
        run: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) task: Task,
    pub(crate) id: Option<serde_json::Value>,
    pub(crate) question: Option<String>,
    pub(crate) evidence: Option<String>,
    pub(crate) sql: Option<String>,
    /// The record that awaits approval, which this request continues.
    pub(crate) approves: Option<String>,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Fix => "fix",
            Self::Check { .. } => "check",
        }
    }
}

fn unless_blank(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl Request {
    fn new(task: Task, sql: Option<String>) -> Self {
        Self { task, id: None, question: None, evidence: None, sql, approves: None }
    }

    /// Generate, check, repair and run.
    pub fn ask(question: impl Into<String>) -> Self {
        Self::new(Task::Ask, None).question(question)
    }

    /// The same loop, starting from given SQL.
    pub fn fix(sql: impl Into<String>) -> Self {
        Self::new(Task::Fix, Some(sql.into()))
    }

    /// Findings only: nothing is repaired, and no rows are returned.
    pub fn check(sql: impl Into<String>) -> Self {
        Self::new(Task::Check { run: true }, Some(sql.into()))
    }

    /// Like [`Request::check`], but stops once the engine has prepared the query, and reads no data.
    pub fn check_without_running(sql: impl Into<String>) -> Self {
        Self::new(Task::Check { run: false }, Some(sql.into()))
    }

    /// Runs the query that a history record is waiting with, and goes on with its loop.
    pub fn approve(record: impl Into<String>) -> Self {
        Self { approves: Some(record.into()), ..Self::new(Task::Fix, None) }
    }

    /// The question that given SQL is meant to answer.
    pub fn question(self, question: impl Into<String>) -> Self {
        Self { question: unless_blank(question.into()), ..self }
    }

    /// Background that the model and the checks may use, such as a definition.
    pub fn evidence(self, evidence: impl Into<String>) -> Self {
        Self { evidence: unless_blank(evidence.into()), ..self }
    }

    /// An id of the caller's own, which the answer repeats.
    pub fn id(self, id: impl Into<serde_json::Value>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let length: usize = self.question.iter().chain(&self.evidence).map(|text| text.chars().count()).sum();
        match self.task {
            Task::Ask if self.question.is_none() => Err("the question is empty; write what you want to know".into()),
            _ if self.sql.as_ref().is_some_and(|sql| sql.trim().is_empty()) => {
                Err("the SQL is empty; give one SELECT statement".into())
            }
            _ if length > MAX_QUESTION_CHARACTERS => {
                Err(format!("the question is longer than {MAX_QUESTION_CHARACTERS} characters; shorten it"))
            }
            _ => Ok(()),
        }
    }
}
