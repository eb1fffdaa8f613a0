//! DuckDB gives one kind for most faults of a query, so its message decides the class.

use std::path::Path;

use serde::Deserialize;
use sqlmend_catalog::{EngineError, ErrorClass};

/// A missing function's hint lists every signature.
const HINT_LINES: usize = 4;

const BY_MESSAGE: [(&str, ErrorClass); 26] = [
    ("Ambiguous reference to column", ErrorClass::AmbiguousColumn),
    ("is ambiguous", ErrorClass::AmbiguousColumn),
    ("Referenced column", ErrorClass::UnknownColumn),
    ("does not have a column", ErrorClass::UnknownColumn),
    ("side of join", ErrorClass::UnknownColumn),
    ("Could not find key", ErrorClass::UnknownColumn),
    ("list not found", ErrorClass::UnknownColumn),
    ("Referenced table", ErrorClass::UnknownTable),
    ("Table with name", ErrorClass::UnknownTable),
    ("Catalog \"", ErrorClass::UnknownTable),
    ("Type with name", ErrorClass::Type),
    ("Cannot compare values", ErrorClass::Type),
    ("Cannot mix values", ErrorClass::Type),
    ("Cannot deduce template type", ErrorClass::Type),
    ("Subquery returns", ErrorClass::Type),
    ("Function with name", ErrorClass::Function),
    ("No function matches", ErrorClass::Function),
    ("best candidate function", ErrorClass::Function),
    ("Macro ", ErrorClass::Function),
    ("Wrong number of arguments", ErrorClass::Function),
    ("GROUP BY", ErrorClass::Grouping),
    ("Cannot group", ErrorClass::Grouping),
    ("aggregate", ErrorClass::Grouping),
    ("window function", ErrorClass::Grouping),
    ("ORDER term", ErrorClass::Grouping),
    ("multiple statements", ErrorClass::Refused),
];

#[derive(Default, Deserialize)]
struct Reported {
    exception_type: String,
    exception_message: String,
    /// In bytes, from 0.
    position: Option<String>,
}

/// Some versions put the kind before the JSON, and errors that come before the settings have no JSON.
fn reported(text: &str) -> Reported {
    if let Some(reported) = text.find("{\"").and_then(|start| serde_json::from_str(&text[start..]).ok()) {
        return reported;
    }
    let (kind, message) = text.split_once(" Error: ").unwrap_or(("", text));
    Reported { exception_type: kind.to_owned(), exception_message: message.to_owned(), ..Reported::default() }
}

fn class_of(reported: &Reported, message: &str) -> ErrorClass {
    let by_message = BY_MESSAGE.iter().find(|(words, _)| message.contains(words)).map(|(_, class)| *class);
    let is_operator = message.split_once("types '").is_some_and(|(_, call)| !call.starts_with(char::is_alphabetic));
    match reported.exception_type.as_str() {
        "Binder" if by_message == Some(ErrorClass::Function) && is_operator => ErrorClass::Type,
        "Binder" | "Catalog" => by_message.unwrap_or(ErrorClass::Syntax),
        "Parser" | "Syntax" | "Not implemented" => ErrorClass::Syntax,
        "Mismatch Type" | "Invalid type" => ErrorClass::Type,
        "Conversion" | "Out of Range" | "Invalid Input" | "Divide by Zero" | "Decimal" => ErrorClass::Data,
        "Permission" => ErrorClass::Refused,
        "INTERRUPT" => ErrorClass::Cancelled,
        "Out of Memory" => ErrorClass::Cost,
        _ => ErrorClass::Other,
    }
}

/// `sql` is the statement that failed, if it is the caller's own.
pub(super) fn classify(text: &str, sql: Option<&str>) -> EngineError {
    let reported = reported(text);
    // What it quotes of the query may hold a row filter.
    let own_words = reported.exception_message.split("\nLINE ").next().unwrap_or_default();
    let mut lines = own_words.lines().map(str::trim).filter(|line| !line.is_empty());
    let message = lines.next().unwrap_or_default().trim_end_matches(['!', '.']);
    let mut error = EngineError::new(class_of(&reported, message), message).with_code(&reported.exception_type);
    let hint = lines.take(HINT_LINES).collect::<Vec<_>>().join("\n");
    if error.class == ErrorClass::Refused {
        error.hint =
            Some("Nothing outside the database file is read, not even through a view. Make it a table.".into());
    } else if ["IO", "Serialization"].contains(&reported.exception_type.as_str()) {
        error.hint = Some("The file may be cut short or damaged. Copy or build it again.".into());
    } else if !hint.is_empty() && error.class != ErrorClass::Data {
        error.hint = Some(hint);
    }
    let byte = reported.position.as_ref().and_then(|position| position.parse().ok());
    error.position = sql.zip(byte).and_then(|(sql, byte)| sql.get(..byte)).map(|before| before.chars().count() + 1);
    error
}

pub(super) fn of_opening(text: &str, path: &Path, version: &str) -> EngineError {
    let message = reported(text).exception_message;
    if ["Could not set lock", "used by another process"].iter().any(|words| message.contains(words)) {
        // A shared dashboard may show this, so it leaves out the folder.
        let name = path.file_name().unwrap_or_default().display();
        let problem = format!("{name} is open for writing in another program, such as dbt or DuckDB's shell");
        return EngineError::new(ErrorClass::Locked, format!("{problem}; let it finish, then try again"))
            .with_hint("A program that opens it read-only does not lock it.");
    }
    let way_out = "If a later DuckDB wrote it, set SQLMEND_DUCKDB_LIBRARY to that version's library";
    let cause = message.lines().next().unwrap_or_default().trim_end_matches(['!', '.']);
    EngineError::new(ErrorClass::Input, format!("DuckDB {version} cannot open {}: {cause}. {way_out}", path.display()))
}
