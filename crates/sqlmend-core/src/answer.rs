//! The answer and its trail. Their JSON is the same from every front end.

use serde::{Deserialize, Serialize};
use sqlmend_model::estimate_tokens;
use sqlmend_sql::Language;
use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;

use crate::{
    Completion, EngineError, ErrorClass, Finding, MetricRequest, Period, Prompt, ResultColumn, Severity, Value,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    Answered,
    /// The guard or the policy said no.
    Refused,
    #[default]
    Failed,
    NeedsClarification,
    /// The data cannot answer the question.
    Unanswerable,
    AwaitingApproval,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[schemars(rename = "AttemptOrigin")]
pub enum Origin {
    Model,
    Rule,
    #[default]
    User,
    /// A person verified this query for the same question.
    Example,
    /// It was compiled from the semantic file's definitions.
    Definition,
}

/// Where an answer's number comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// It was compiled from a request.
    Defined,
    /// It is a person's example for the same question.
    Verified,
    /// A model or a person wrote the SQL, and rules checked it. That no rule objects is not proof.
    Drafted,
}

/// A metric or a term of the semantic file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Definition {
    pub name: String,
    pub sql: String,
    pub description: Option<String>,
    pub unit: Option<String>,
    /// The column that the question's period applies to.
    pub time: Option<String>,
}

/// With high effort, one of the queries that voted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// Its index among the attempts.
    pub attempt: usize,
    /// Whether its result is the answer's.
    pub agrees: bool,
    pub row_count: usize,
    pub first_row: Vec<String>,
}

/// One of the readings of a question that needs clarification.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Choice {
    pub id: String,
    pub label: String,
    pub definitions: Vec<Definition>,
}

/// Another reading, which has been run. [`Request::edit`](crate::Request::edit) with its SQL takes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Alternative {
    /// The rule that proposed it.
    pub rule: String,
    pub label: String,
    pub sql: String,
    /// How its result differs, such as "12 rows instead of 31".
    pub summary: String,
}

/// What the engine's planner expects of a query.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Estimate {
    /// About how many rows the engine will handle.
    pub cost: Option<f64>,
    pub full_scans: Vec<String>,
}

/// One query and what became of it. It never changes once it is reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Attempt {
    pub origin: Origin,
    /// Empty if a model's reply held no query.
    pub sql: String,
    pub reason: Option<String>,
    pub findings: Vec<Finding>,
    pub error: Option<EngineError>,
    pub unchecked: Vec<String>,
    /// The stored tables that it reads.
    pub tables: Vec<String>,
    pub model: Option<String>,
    pub estimate: Option<Estimate>,
    /// How many rows came back, if it ran.
    pub row_count: Option<usize>,
    /// The part of `elapsed_ms` that probes took.
    pub probe_ms: f64,
    pub elapsed_ms: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    pub model_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// The caller's own id for the request.
    pub id: Option<serde_json::Value>,
    /// Its id in the history, if that could be written.
    pub record: Option<String>,
    pub status: Status,
    /// Why there is no answer, and what to change.
    pub message: Option<String>,
    /// Unset if there is no query.
    pub basis: Option<Basis>,
    /// What a defined answer was compiled from.
    pub request: Option<MetricRequest>,
    /// The house rules that a defined answer applies, by name.
    pub house_rules: Vec<String>,
    /// The final query, before row filters.
    pub sql: Option<String>,
    pub columns: Vec<ResultColumn>,
    #[schemars(with = "Vec<Vec<serde_json::Value>>")]
    pub rows: Vec<Vec<Value>>,
    /// More rows exist than are given.
    pub truncated: bool,
    /// Differs between two answers whose SQL or rows differ.
    pub digest: Option<String>,
    /// Those that still hold for the final query.
    pub findings: Vec<Finding>,
    /// Checks that could not be finished, and so prove nothing.
    pub unchecked: Vec<String>,
    /// The query as it was written, if the answer differs from it, and the fixes that were not applied.
    pub alternatives: Vec<Alternative>,
    /// Those that it was compiled from, or whose numbers its query was found to give.
    pub definitions: Vec<Definition>,
    /// The question's periods, unless the query departs from them.
    pub periods: Vec<Period>,
    /// With `needs_clarification`, what [`Request::clarify`](crate::Request::clarify) can take.
    pub choices: Vec<Choice>,
    /// Set if the question was read as building on the one before it.
    pub follow_up: Option<FollowUp>,
    /// The id of the verified example that it came from.
    pub example: Option<String>,
    pub candidates: Vec<Candidate>,
    /// Whether [`Request::repair`](crate::Request::repair) could help. If not, `message` says what to change.
    pub can_repair: bool,
    pub error: Option<EngineError>,
    /// What cut the repairs short, when there is an answer all the same.
    pub repair_error: Option<EngineError>,
    pub estimate: Option<Estimate>,
    /// The model that wrote or last repaired the final query.
    pub model: Option<String>,
    pub attempts: Vec<Attempt>,
    /// The index of the attempt that the rows and findings belong to.
    pub final_attempt: Option<usize>,
    pub usage: Usage,
    pub elapsed_ms: f64,
    /// Only where it was asked for.
    pub explanation: Option<crate::Explanation>,
    #[serde(skip)]
    pub(crate) language: Language,
    /// What its texts were made from.
    #[serde(skip)]
    pub(crate) sentences: Vec<Sentence>,
    /// For each finding whose fix is proved, its edits to `sql`.
    #[serde(skip)]
    #[doc(hidden)]
    pub proved_edits: Vec<Vec<sqlmend_sql::Edit>>,
}

impl Basis {
    /// What it means for a reader who must decide how far to trust the number.
    #[doc(hidden)]
    pub fn meaning(self, language: Language) -> String {
        let meaning = match self {
            Self::Defined => sentence!("defined: compiled from the business's definitions"),
            Self::Verified => sentence!("verified: a person confirmed this query for the same question"),
            Self::Drafted => {
                sentence!("drafted: written by a model or a person; having no warning does not prove it right")
            }
        };
        meaning.in_language(language)
    }
}

impl Status {
    /// As the JSON spells it.
    pub(crate) fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// Other SQL cannot mend a refusal, a lack of permission, a lost connection, or slowness that no finding explains.
pub(crate) fn can_repair(status: Status, current: Option<&Attempt>) -> bool {
    match (status, current.map(|attempt| (attempt, &attempt.error))) {
        (Status::Answered | Status::Failed, Some((attempt, Some(error)))) => {
            let is_slow = matches!(error.class, ErrorClass::Timeout | ErrorClass::Cost);
            error.class.is_fault_of_sql()
                || error.class == ErrorClass::Model
                || (is_slow && attempt.doubts().any(|finding| sqlmend_rules::explains_cost(&finding.rule)))
        }
        (Status::Answered, Some((attempt, None))) => attempt.doubts().next().is_some(),
        _ => false,
    }
}

impl Usage {
    pub(crate) fn count(&mut self, prompt: &Prompt, completion: &Completion) {
        // A service that does not count tokens must not escape the bound on them.
        let counted = |reported: u64, texts: &[&str]| {
            if reported > 0 { reported } else { texts.iter().map(|text| estimate_tokens(text)).sum() }
        };
        self.model_calls += 1;
        self.input_tokens += counted(completion.input_tokens, &[&prompt.system, &prompt.user]);
        self.output_tokens += counted(completion.output_tokens, &[&completion.text]);
    }
}

impl Attempt {
    /// What a repair might mend. That an earlier repair changed the result is not among it.
    pub(crate) fn doubts(&self) -> impl Iterator<Item = &Finding> {
        let doubts = self.findings.iter().filter(|finding| finding.severity > Severity::Note);
        doubts.filter(|finding| {
            !finding.is_of(sqlmend_sql::RuleId::CHANGED_RESULT) && !finding.is_of(sqlmend_sql::RuleId::IMPORTED)
        })
    }
}

impl Answer {
    /// An answer to a request that could not even be read, such as a bad line in a batch.
    pub fn invalid(id: Option<serde_json::Value>, message: impl Into<String>) -> Self {
        let error = EngineError::new(ErrorClass::Input, message);
        Self { id, message: Some(error.message.clone()), error: Some(error), ..Self::default() }
    }

    /// What must go wherever the rows go.
    #[doc(hidden)]
    pub fn caveats(&self) -> Vec<Caveat<'_>> {
        let mut caveats = Vec::new();
        if self.truncated {
            caveats.push(Caveat::Capped { rows: self.rows.len() });
        }
        for finding in &self.findings {
            if finding.severity == Severity::Warning || finding.is_of(sqlmend_sql::RuleId::CHANGED_RESULT) {
                caveats.push(Caveat::Warning(finding));
            }
        }
        caveats.extend(self.unchecked.iter().map(|item| Caveat::Unchecked(item)));
        caveats
    }

    /// Whether it waits for an answer to the model's own question, which need not be one of its choices.
    pub fn takes_free_answer(&self) -> bool {
        self.status == Status::NeedsClarification && self.choices.iter().all(|choice| choice.definitions.is_empty())
    }

    /// Whether any finding is a warning or an error.
    pub fn is_doubted(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity > Severity::Note)
    }
}

/// How a follow-up was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct FollowUp {
    /// The questions that it builds on, oldest first.
    pub questions: Vec<String>,
    /// Filters and groupings, beside the earlier query's.
    pub kept: Vec<String>,
    pub added: Vec<String>,
    pub dropped: Vec<String>,
}

/// A reason not to take an answer's rows at face value.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Caveat<'a> {
    Capped {
        rows: usize,
    },
    /// A warning, or a change of the result.
    Warning(&'a Finding),
    Unchecked(&'a str),
}

impl Caveat<'_> {
    pub fn label(self, language: Language) -> String {
        let label = match self {
            Self::Capped { .. } => sentence!("capped"),
            Self::Warning(_) => sentence!("warning"),
            Self::Unchecked(_) => sentence!("unchecked"),
        };
        label.in_language(language)
    }

    pub fn text(self, language: Language) -> String {
        match self {
            Self::Capped { rows } => {
                sentence!("only the first {} rows are here; more exist", rows).in_language(language)
            }
            Self::Warning(Finding { message, evidence: Some(evidence), .. }) => format!("{message} ({evidence})"),
            Self::Warning(finding) => finding.message.clone(),
            Self::Unchecked(item) => item.to_owned(),
        }
    }
}
