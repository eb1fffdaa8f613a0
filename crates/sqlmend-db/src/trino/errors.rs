//! Trino's errors, classed by name, and failing that by whose fault it says they are.

use std::time::Duration;

use serde::Deserialize;
use sqlmend_catalog::{EngineError, ErrorClass};

use crate::connector::timed_out;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    line_number: usize,
    column_number: usize,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Failure {
    message: Option<String>,
    error_name: String,
    error_type: String,
    error_location: Option<Place>,
}

const LOST_WORKER: [&str; 10] = [
    "REMOTE_TASK_ERROR",
    "REMOTE_TASK_FAILED",
    "REMOTE_TASK_MISMATCH",
    "REMOTE_HOST_GONE",
    "TOO_MANY_REQUESTS_FAILED",
    "PAGE_TRANSPORT_ERROR",
    "PAGE_TRANSPORT_TIMEOUT",
    "NO_NODES_AVAILABLE",
    "GENERIC_INSUFFICIENT_RESOURCES",
    "ABANDONED_TASK",
];

fn class_of(name: &str, kind: &str) -> ErrorClass {
    match name {
        "COLUMN_NOT_FOUND" | "INVALID_COLUMN_REFERENCE" => ErrorClass::UnknownColumn,
        "TABLE_NOT_FOUND"
        | "SCHEMA_NOT_FOUND"
        | "CATALOG_NOT_FOUND"
        | "MISSING_SCHEMA_NAME"
        | "MISSING_CATALOG_NAME" => ErrorClass::UnknownTable,
        "AMBIGUOUS_NAME" => ErrorClass::AmbiguousColumn,
        "FUNCTION_NOT_FOUND"
        | "AMBIGUOUS_FUNCTION_CALL"
        | "INVALID_ARGUMENTS"
        | "TOO_MANY_ARGUMENTS"
        | "MISSING_OVER" => ErrorClass::Function,
        "EXPRESSION_NOT_AGGREGATE"
        | "EXPRESSION_NOT_SCALAR"
        | "NESTED_AGGREGATION"
        | "NESTED_WINDOW"
        | "EXPRESSION_NOT_IN_DISTINCT"
        | "MISSING_GROUP_BY" => ErrorClass::Grouping,
        "TYPE_MISMATCH" | "TYPE_NOT_FOUND" | "OPERATOR_NOT_FOUND" | "INVALID_LITERAL" => ErrorClass::Type,
        "INVALID_CAST_ARGUMENT"
        | "DIVISION_BY_ZERO"
        | "SUBQUERY_MULTIPLE_ROWS"
        | "NUMERIC_VALUE_OUT_OF_RANGE"
        | "INVALID_FUNCTION_ARGUMENT" => ErrorClass::Data,
        "PERMISSION_DENIED" => ErrorClass::Permission,
        "READ_ONLY_VIOLATION" => ErrorClass::Refused,
        "USER_CANCELED" | "ADMINISTRATIVELY_KILLED" | "ADMINISTRATIVELY_PREEMPTED" => ErrorClass::Cancelled,
        "SERVER_STARTING_UP" | "SERVER_SHUTTING_DOWN" | "QUERY_QUEUE_FULL" => ErrorClass::Connection,
        "INVALID_SESSION_PROPERTY" | "UNKNOWN_TRANSACTION" | "ABANDONED_QUERY" | "INVALID_VIEW" | "VIEW_IS_STALE" => {
            ErrorClass::Other
        }
        _ if kind == "INSUFFICIENT_RESOURCES" || name == "QUERY_REJECTED" => ErrorClass::Cost,
        _ if kind == "USER_ERROR" => ErrorClass::Syntax,
        _ => ErrorClass::Other,
    }
}

pub(super) fn lost_worker(code: &str, detail: String) -> EngineError {
    let mut error = EngineError::new(ErrorClass::Connection, "a Trino worker stopped answering, so the query was lost");
    error.detail = Some(detail);
    error.with_code(code).with_hint("The SQL is not at fault. Ask again once the cluster is whole.")
}

pub(super) fn is_lost_worker(error: &EngineError) -> bool {
    error.code.as_deref().is_some_and(|code| LOST_WORKER.contains(&code))
}

impl Failure {
    pub fn classified(self, prefix: &str, sql: &str, limit: Duration) -> EngineError {
        let name = self.error_name.as_str();
        let told = self.message.as_deref().unwrap_or(&self.error_name);
        if name == "EXCEEDED_TIME_LIMIT" {
            return timed_out(limit).with_code(name);
        }
        if LOST_WORKER.contains(&name) {
            return lost_worker(name, told.to_owned());
        }
        // Its own "line 2:8: " counts our prefix.
        let message =
            told.strip_prefix("line ").and_then(|rest| rest.split_once(": ")).map_or(told, |(_, message)| message);
        let mut error = EngineError::new(class_of(name, &self.error_type), message).with_code(name);
        error.position = self.error_location.and_then(|place| {
            let before = sql.split_inclusive('\n').take(place.line_number.checked_sub(1 + prefix.lines().count())?);
            Some(before.map(|line| line.chars().count()).sum::<usize>() + place.column_number)
        });
        error
    }
}
