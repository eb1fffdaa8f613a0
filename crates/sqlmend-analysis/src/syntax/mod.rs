//! From text to a parse tree, split into tokens exactly as the engine would split it.

pub(crate) mod commands;
mod lexer;
mod limits;
mod parser;
pub(crate) mod statements;
mod tokens;

pub(crate) use limits::{MAX_BYTES, with_room_for};
pub(crate) use parser::{parse_query, parses_as_command};
pub(crate) use tokens::{Fault, Kind, Tokens};

use crate::Span;

/// Why a text cannot be read as one query.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Unreadable {
    /// A mistake, which a repair may remove.
    Syntax(String, Span),
    /// Something that is never allowed.
    Forbidden(String, Span),
    TooLarge(String),
}
