//! What a caller wants done.

use crate::MetricRequest;
use sqlmend_sql::Language;
use sqlmend_sql::Sentence;
use sqlmend_sql::Span;
use sqlmend_sql::sentence;

const MAX_QUESTION_CHARACTERS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Ask,
    Fix,
    /// Report only; with `run` false, stop after prepare.
    Check {
        run: bool,
    },
    /// A check that gives the rows too.
    Run,
    /// Compile a metric request, and run it.
    Query,
}

/// How a request goes on from a record.
#[derive(Clone, Debug)]
pub(crate) enum Resumption {
    Approve,
    Clarify(String),
    Repair,
    Edit(String),
}

#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) task: Task,
    pub(crate) id: Option<serde_json::Value>,
    pub(crate) question: Option<String>,
    pub(crate) evidence: Option<String>,
    pub(crate) sql: Option<String>,
    pub(crate) resumes: Option<(String, Resumption)>,
    pub(crate) follows: Option<String>,
    pub(crate) choice: Option<String>,
    pub(crate) metric_request: Option<MetricRequest>,
    /// Its values are stored ones already.
    pub(crate) trusts_values: bool,
    /// sqlmend itself compiled `sql`, from `metric_request` if that is set.
    pub(crate) is_compiled: bool,
    pub(crate) is_recorded: bool,
    /// It is being measured, so it must not be given its own example.
    pub(crate) is_trial: bool,
    /// A person's own text, whose comments may silence rules.
    pub(crate) commented: Option<String>,
    /// Where `sql` has stand-ins for parameters, so that it cannot run.
    pub(crate) stand_ins: Vec<Span>,
    /// Though it is not run, the rules may look at its tables.
    pub(crate) probes_tables: bool,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ask => "ask",
            Self::Fix => "fix",
            Self::Check { .. } => "check",
            Self::Run => "run",
            Self::Query => "query",
        }
    }

    /// What a record goes on as once its query is approved.
    pub fn resumed(name: &str) -> Self {
        match name {
            "check" => Self::Check { run: true },
            "run" => Self::Run,
            "query" => Self::Query,
            _ => Self::Fix,
        }
    }

    pub fn repairs(self) -> bool {
        matches!(self, Self::Ask | Self::Fix)
    }
}

fn unless_blank(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl Request {
    fn new(task: Task, sql: Option<String>) -> Self {
        Self {
            task,
            id: None,
            question: None,
            evidence: None,
            sql,
            resumes: None,
            follows: None,
            choice: None,
            metric_request: None,
            trusts_values: false,
            is_compiled: false,
            is_recorded: true,
            is_trial: false,
            commented: None,
            stand_ins: Vec::new(),
            probes_tables: false,
        }
    }

    fn resuming(record: String, how: Resumption) -> Self {
        Self { resumes: Some((record, how)), ..Self::new(Task::Fix, None) }
    }

    /// Generate, check, repair and run.
    pub fn ask(question: impl Into<String>) -> Self {
        Self::new(Task::Ask, None).question(question)
    }

    /// Compiles metrics from their definitions, and runs them. No model is called.
    pub fn query(request: MetricRequest) -> Self {
        // The history lists it by these words.
        let words: String = request.to_string().chars().take(MAX_QUESTION_CHARACTERS).collect();
        Self { metric_request: Some(request), ..Self::new(Task::Query, None).question(words) }
    }

    /// For a request that an earlier answer gave: a value that no row holds today is no mistake.
    #[doc(hidden)]
    pub fn with_stored_values(self) -> Self {
        Self { trusts_values: true, ..self }
    }

    pub(crate) fn run_compiled(sql: &str, metric_request: Option<MetricRequest>) -> Self {
        Self { is_compiled: true, metric_request, ..Self::run(sql) }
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
        Self::resuming(record.into(), Resumption::Approve)
    }

    /// Goes on with a record that needs clarification. The choice is its id or its label, or any answer to a model's own question.
    pub fn clarify(record: impl Into<String>, choice: impl Into<String>) -> Self {
        Self::resuming(record.into(), Resumption::Clarify(choice.into()))
    }

    /// Gives a record that failed, or whose answer is doubted, a fresh allowance of repairs.
    pub fn repair(record: impl Into<String>) -> Self {
        Self::resuming(record.into(), Resumption::Repair)
    }

    /// Adds a person's own SQL to a record. It runs as written, and fixes to it are offered as alternatives.
    pub fn edit(record: impl Into<String>, sql: impl Into<String>) -> Self {
        let sql = sql.into();
        Self { sql: Some(sql.clone()), ..Self::resuming(record.into(), Resumption::Edit(sql)) }
    }

    /// Guards, checks and runs SQL exactly as it is, and gives its rows. It is not recorded.
    pub fn run(sql: impl Into<String>) -> Self {
        Self::new(Task::Run, Some(sql.into())).unrecorded()
    }

    /// The record that came before this question in a conversation. The question may then be a follow-up.
    pub fn after(self, record: impl Into<String>) -> Self {
        Self { follows: Some(record.into()), ..self }
    }

    /// Settles in advance a question that would need clarification.
    pub fn choice(self, choice: impl Into<String>) -> Self {
        Self { choice: unless_blank(choice.into()), ..self }
    }

    /// Leaves it out of the history.
    pub fn unrecorded(self) -> Self {
        Self { is_recorded: false, ..self }
    }

    #[doc(hidden)]
    pub fn trial(self) -> Self {
        Self { is_trial: true, ..self.unrecorded() }
    }

    /// Heeds `-- sqlmend: ignore RULE` in this text. Only a person's own files and arguments are given here.
    #[doc(hidden)]
    pub fn heeding_comments_of(self, text: &str) -> Self {
        Self { commented: Some(text.to_owned()), ..self }
    }

    #[doc(hidden)]
    pub fn with_stand_ins(self, stand_ins: Vec<Span>) -> Self {
        if stand_ins.is_empty() {
            return self;
        }
        let probes_tables = self.task == Task::Check { run: true };
        Self { stand_ins, probes_tables, task: Task::Check { run: false }, ..self }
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

    pub(crate) fn language(&self, settings: &crate::Settings) -> Language {
        settings.language_for(self.question.as_deref().filter(|_| self.task != Task::Query))
    }

    pub(crate) fn validate(&self) -> Result<(), Sentence> {
        let reply = if let Some((_, Resumption::Clarify(reply))) = &self.resumes { Some(reply) } else { None };
        let length: usize =
            self.question.iter().chain(&self.evidence).chain(reply).map(|text| text.chars().count()).sum();
        match self.task {
            Task::Ask if self.question.is_none() => {
                Err(sentence!("the question is empty; write what you want to know"))
            }
            _ if self.sql.as_ref().is_some_and(|sql| sql.trim().is_empty()) => {
                Err(sentence!("the SQL is empty; give one SELECT statement"))
            }
            _ if length > MAX_QUESTION_CHARACTERS => {
                Err(sentence!("the question is longer than {} characters; shorten it", MAX_QUESTION_CHARACTERS))
            }
            _ => Ok(()),
        }
    }
}

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Ask,
    Fix,
    Check { run: bool },
}

/// A request as the command line, a batch, HTTP and MCP all give it. What is empty counts as not given.
#[doc(hidden)]
#[derive(Debug, Default, serde::Deserialize)]
pub struct RequestFields {
    pub id: Option<serde_json::Value>,
    pub question: Option<String>,
    pub evidence: Option<String>,
    pub sql: Option<String>,
    pub choice: Option<String>,
    /// Only a conversation has one, so a batch's column of this name is left alone.
    #[serde(skip)]
    pub after: Option<String>,
}

impl RequestFields {
    pub fn into_request(self, verb: Verb) -> Request {
        let sql = self.sql.unwrap_or_default();
        let mut request = match verb {
            Verb::Ask => Request::ask(""),
            Verb::Fix => Request::fix(sql),
            Verb::Check { run: true } => Request::check(sql),
            Verb::Check { run: false } => Request::check_without_running(sql),
        };
        request = request.question(self.question.unwrap_or_default());
        request = request.evidence(self.evidence.unwrap_or_default());
        request = request.choice(self.choice.unwrap_or_default());
        request.id = self.id;
        request.follows = self.after;
        request
    }
}

impl Request {
    /// A metric request as a batch, HTTP and MCP give it, with the caller's `id` beside its keys.
    #[doc(hidden)]
    pub fn query_from_json(mut json: serde_json::Map<String, serde_json::Value>) -> Result<Self, String> {
        let id = json.remove("id").filter(|id| !id.is_null());
        let request =
            serde_json::from_value(json.into()).map_err(|cause| format!("this is no metric request: {cause}"))?;
        Ok(Self { id, ..Self::query(request) })
    }
}
