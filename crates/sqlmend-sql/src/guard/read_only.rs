//! Nothing but reading: no write, lock or INTO, however deeply it is nested.

use crate::Sentence;
use crate::sentence;
use std::ops::{ControlFlow, Range};

use sqlparser::ast::{self, Visit, Visitor};

use crate::syntax::commands::{command_at, is_verb, write_at};
use crate::syntax::{self, Kind, Tokens, Unreadable};
use crate::{Span, StatementKind, find_statements};

fn writes() -> Sentence {
    sentence!("only a read-only query can run, and this statement is not one")
}

fn locks() -> Sentence {
    sentence!("locking rows would block other users of the database; remove the locking clause")
}

fn passes_through() -> Sentence {
    sentence!("a table function can hand unchecked SQL to another system; query the tables themselves")
}

fn stores() -> Sentence {
    sentence!("INTO would store the result; remove it")
}

struct Effects;

impl Visitor for Effects {
    type Break = Sentence;

    fn pre_visit_statement(&mut self, _: &ast::Statement) -> ControlFlow<Self::Break> {
        ControlFlow::Break(writes())
    }

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Self::Break> {
        if query.locks.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(locks()) }
    }

    fn pre_visit_select(&mut self, select: &ast::Select) -> ControlFlow<Self::Break> {
        if select.into.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(stores()) }
    }
}

pub(super) fn check_tree(query: &ast::Query, tokens: &Tokens) -> Result<(), Unreadable> {
    let ControlFlow::Break(message) = query.visit(&mut Effects) else { return Ok(()) };
    let culprit = (0..tokens.len()).find(|&at| write_at(tokens, at) || effect_at(tokens, at).is_some());
    Err(Unreadable::Forbidden(message, tokens.span(culprit.unwrap_or(0))))
}

fn effect_at(tokens: &Tokens, at: usize) -> Option<Sentence> {
    if tokens.kind(at) != Some(Kind::Word) || tokens.follows(at, ".") {
        return None;
    }
    let reads = |first, then| tokens.is(at, first) && tokens.is_any(at + 1, then);
    if tokens.is(at, "into") {
        Some(stores())
    } else if reads("for", "update share")
        || ((reads("for", "no key") || reads("lock", "in")) && tokens.is_any(at + 2, "key share"))
    {
        Some(locks())
    } else if reads("table", "(") {
        Some(passes_through())
    } else if (reads("next", "value") && tokens.is(at + 2, "for")) || reads("procedure", "analyse") {
        Some(writes())
    } else {
        None
    }
}

/// The same check on tokens, for forms that the parser reads as something else or not at all.
pub(super) fn check_tokens(tokens: &Tokens, range: Range<usize>) -> Result<(), Unreadable> {
    for at in range {
        if let Some(message) = effect_at(tokens, at) {
            return Err(Unreadable::Forbidden(message, tokens.span(at)));
        }
        if tokens.is(at, "table") && !tokens.follows(at, ". as") {
            let message = sentence!("TABLE is a reserved word: quote it if it is a name, or write SELECT * FROM");
            return Err(Unreadable::Syntax(message, tokens.span(at)));
        }
    }
    Ok(())
}

/// Text that does not parse is open to repair only if nothing in it is a write, so that no repair can launder one.
pub(super) fn worst_reading(tokens: &Tokens, why: Unreadable) -> Unreadable {
    if !matches!(why, Unreadable::Syntax(..)) {
        return why;
    }
    let writes = |span: Span| Unreadable::Forbidden(writes(), span);
    for statement in tokens.statements() {
        let first = statement.start;
        let span = tokens.span_between(statement.start, statement.end - 1);
        let parses = || syntax::with_room_for(tokens, || Ok(syntax::parses_as_command(tokens, statement))) == Ok(true);
        if command_at(tokens, first) || (is_verb(tokens.text(first)) && parses()) {
            return writes(span);
        }
    }
    for found in find_statements(tokens.sql, tokens.dialect) {
        if matches!(found.kind, StatementKind::Command | StatementKind::TableDefinition) {
            return writes(found.span);
        }
        let inner = Tokens::new(found.span.of(tokens.sql), tokens.dialect);
        if let Some(message) = (0..inner.len()).find_map(|at| effect_at(&inner, at)) {
            return Unreadable::Forbidden(message, found.span);
        }
    }
    why
}
