//! From text to a parse tree, split into tokens exactly as the engine would split it.

pub mod commands;
pub mod from_first;
mod lexer;
mod limits;
mod parser;
pub mod statements;
mod tokens;
mod unchecked;

pub use limits::{MAX_BYTES, with_room_for};
pub use parser::{parse_query, parses_as_command};
pub use tokens::{Fault, Kind, Tokens};

use crate::Sentence;
use sqlmend_catalog::Dialect;

use crate::Span;

/// Why a text cannot be read as one query.
#[derive(Clone, Debug, PartialEq)]
pub enum Unreadable {
    /// A mistake, which a repair may remove.
    Syntax(Sentence, Span),
    /// Something that is never allowed.
    Forbidden(Sentence, Span),
    TooLarge(Sentence),
}

/// The same text for queries that differ only in spacing, comments, letter case or a closing semicolon.
pub fn fingerprint(sql: &str, dialect: Dialect) -> String {
    let tokens = Tokens::new(sql, dialect);
    // Where a table's name is case-sensitive, changing its case can be the whole repair.
    let folds = |at: usize| {
        !dialect.facts().keeps_case_of_unreserved_words || dialect.reserves(tokens.text(at)) || tokens.is(at + 1, "(")
    };
    let spelt = |at: usize| match tokens.kind(at) {
        Some(Kind::Word) if folds(at) => tokens.text(at).to_ascii_lowercase(),
        _ => tokens.text(at).to_owned(),
    };
    let length = tokens.len() - usize::from(tokens.follows(tokens.len(), ";"));
    (0..length).map(spelt).collect::<Vec<_>>().join(" ")
}

/// Each string of a query, with its quotes.
pub fn string_literals(sql: &str, dialect: Dialect) -> Vec<String> {
    let tokens = Tokens::new(sql, dialect);
    (0..tokens.len()).filter(|&at| tokens.kind(at) == Some(Kind::Text)).map(|at| tokens.text(at).to_owned()).collect()
}

/// Where a query's strings, with their quotes, and its numbers are.
pub fn literal_spans(sql: &str, dialect: Dialect) -> Vec<Span> {
    let tokens = Tokens::new(sql, dialect);
    let literals = tokens.list.iter().filter(|token| matches!(token.kind, Kind::Text | Kind::Number));
    literals.map(|token| token.span).collect()
}

/// Where each statement of a script is.
pub fn split_script(script: &str, dialect: Dialect) -> Vec<Span> {
    let tokens = Tokens::new(script, dialect);
    tokens.statements().into_iter().map(|range| tokens.span_between(range.start, range.end - 1)).collect()
}
