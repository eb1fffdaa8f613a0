//! SQLite gives one code for every fault of a query, so its message decides the class.

use std::path::Path;

use rusqlite::{Error, ErrorCode};
use sqlmend_catalog::{EngineError, ErrorClass};

const BY_MESSAGE: [(&str, ErrorClass); 22] = [
    ("no such column", ErrorClass::UnknownColumn),
    ("cannot join using column", ErrorClass::UnknownColumn),
    ("no such table", ErrorClass::UnknownTable),
    ("ambiguous column", ErrorClass::AmbiguousColumn),
    ("no such function", ErrorClass::Function),
    ("wrong number of arguments", ErrorClass::Function),
    ("may not be used as a window function", ErrorClass::Function),
    ("misuse of aggregate", ErrorClass::Grouping),
    ("misuse of aliased", ErrorClass::Grouping),
    ("misuse of window", ErrorClass::Grouping),
    ("aggregate functions are not allowed", ErrorClass::Grouping),
    ("HAVING clause on a non-aggregate", ErrorClass::Grouping),
    ("GROUP BY term", ErrorClass::Grouping),
    ("row value misused", ErrorClass::Type),
    ("sub-select returns", ErrorClass::Type),
    ("datatype mismatch", ErrorClass::Type),
    ("integer overflow", ErrorClass::Data),
    ("malformed JSON", ErrorClass::Data),
    ("JSON path", ErrorClass::Data),
    ("not authorized", ErrorClass::Refused),
    ("no such module", ErrorClass::Other),
    ("unsupported file format", ErrorClass::Input),
];

pub(super) fn classify(error: &Error, path: &Path) -> EngineError {
    let (failure, message, position) = match error {
        Error::SqlInputError { error, msg, sql, offset } => {
            let before = usize::try_from(*offset).ok().and_then(|offset| sql.get(..offset));
            (error, msg.clone(), before.map(|before| before.chars().count() + 1))
        }
        Error::SqliteFailure(failure, message) => {
            (failure, message.clone().unwrap_or_else(|| failure.to_string()), None)
        }
        Error::MultipleStatement => return EngineError::new(ErrorClass::Refused, "only one statement can run"),
        other => return EngineError::new(ErrorClass::Other, other.to_string()),
    };
    let about_file = |class, problem: &str| EngineError::new(class, format!("{} {problem}", path.display()));
    let mut error = match failure.code {
        ErrorCode::NotADatabase => about_file(
            ErrorClass::Input,
            "is not a SQLite or DuckDB database, or is encrypted; give one, a database URL, or a file whose name ends in .csv, .tsv, .xlsx, .xls, .ods, .jsonl or .parquet",
        ),
        ErrorCode::DatabaseCorrupt => {
            about_file(ErrorClass::Other, "is damaged; restore it, or try the sqlite3 shell's .recover")
        }
        ErrorCode::CannotOpen => {
            about_file(ErrorClass::Input, "cannot be opened; check that you may read it and its folder")
        }
        ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked => {
            about_file(ErrorClass::Locked, "is locked by another program; let its write finish, then try again")
        }
        ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly => {
            EngineError::new(ErrorClass::Refused, message)
        }
        ErrorCode::TooBig => {
            EngineError::new(ErrorClass::Cost, "one value is larger than the byte cap").with_hint("Select less of it.")
        }
        ErrorCode::TypeMismatch => EngineError::new(ErrorClass::Type, message),
        ErrorCode::Unknown => {
            let known = BY_MESSAGE.iter().find(|(words, _)| message.contains(words));
            EngineError::new(known.map_or(ErrorClass::Syntax, |(_, class)| *class), message)
        }
        _ => EngineError::new(ErrorClass::Other, message),
    };
    error.position = position;
    error.with_code(failure.extended_code)
}
