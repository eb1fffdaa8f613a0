//! A database's complaint, whole, with the class that decides what the loop does next.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorClass {
    Syntax,
    UnknownTable,
    UnknownColumn,
    AmbiguousColumn,
    Function,
    Grouping,
    Type,
    /// Stored data broke the query at run time: a bad cast, a division by zero, an overflow.
    Data,
    /// The guard, the policy or the engine's read-only mode said no.
    Refused,
    Permission,
    Timeout,
    Cost,
    Locked,
    Cancelled,
    Connection,
    /// The model service failed, or its reply held no query.
    Model,
    /// The request itself cannot be served, such as an empty question.
    Input,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct EngineError {
    pub class: ErrorClass,
    pub code: Option<String>,
    pub message: String,
    pub hint: Option<String>,
    pub detail: Option<String>,
    /// The character of the query at which the fault was found, counted from 1.
    pub position: Option<usize>,
}

impl ErrorClass {
    /// Whether other SQL could succeed. Only such faults reach the model.
    pub fn is_fault_of_sql(self) -> bool {
        use ErrorClass::*;
        matches!(self, Syntax | UnknownTable | UnknownColumn | AmbiguousColumn | Function | Grouping | Type | Data)
    }
}

impl EngineError {
    pub fn new(class: ErrorClass, message: impl Into<String>) -> Self {
        Self { class, code: None, message: message.into(), hint: None, detail: None, position: None }
    }

    pub fn with_code(self, code: impl ToString) -> Self {
        Self { code: Some(code.to_string()), ..self }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for EngineError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)?;
        if let Some(code) = &self.code {
            write!(out, " [{code}]")?;
        }
        [&self.detail, &self.hint].into_iter().flatten().try_for_each(|line| write!(out, "\n{line}"))
    }
}

impl std::error::Error for EngineError {}
