//! PostgreSQL's errors, classed by SQLSTATE.

use std::error::Error as _;

use sqlmend_catalog::{EngineError, ErrorClass};
use tokio_postgres::error::ErrorPosition;

fn class_of(code: &str) -> ErrorClass {
    match code {
        "42703" => ErrorClass::UnknownColumn,
        "42P01" | "3F000" => ErrorClass::UnknownTable,
        "42702" | "42P09" => ErrorClass::AmbiguousColumn,
        "42883" | "42725" | "42809" => ErrorClass::Function,
        "42803" | "42P20" | "42P10" => ErrorClass::Grouping,
        "42804" | "42846" | "42P18" | "42704" | "22007" | "22008" => ErrorClass::Type,
        "42501" => ErrorClass::Permission,
        "25006" => ErrorClass::Refused,
        "57014" => ErrorClass::Cancelled,
        "55P03" | "40P01" => ErrorClass::Locked,
        // A standby that cancels a query in favour of replication is worth another try too.
        "57P01" | "57P02" | "57P03" | "57P05" | "53300" | "40001" => ErrorClass::Connection,
        // The driver's own prepared statements are gone, or a pooler's connection has another client's.
        "26000" | "42P05" => ErrorClass::Connection,
        _ => match code.get(..2) {
            Some("42" | "0A") => ErrorClass::Syntax,
            Some("21" | "22") => ErrorClass::Data,
            Some("08") => ErrorClass::Connection,
            Some("53" | "54") => ErrorClass::Cost,
            _ => ErrorClass::Other,
        },
    }
}

/// `prefix` is the length of what we put before the query, which the server counts into its position.
pub(super) fn classify(error: &tokio_postgres::Error, prefix: usize) -> EngineError {
    let Some(reported) = error.as_db_error() else {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        return EngineError::new(ErrorClass::Connection, format!("{error}{cause}"));
    };
    let code = reported.code().code();
    // A missing operator shares its code with a missing function, but is a matter of types.
    let class =
        if code == "42883" && reported.routine() == Some("op_error") { ErrorClass::Type } else { class_of(code) };
    let mut error = EngineError::new(class, reported.message()).with_code(code);
    error.hint = reported.hint().map(str::to_owned);
    error.detail = reported.detail().map(str::to_owned);
    if let Some(ErrorPosition::Original(position)) = reported.position() {
        error.position = (*position as usize).checked_sub(prefix);
    }
    error
}
