//! An engine's own syntax that the parser would fail on, or take for something else.

use std::ops::Range;

use sqlmend_catalog::Grammar;

use super::{Kind, Tokens, Unreadable};
use crate::sentence;

fn duckdb_form_at(tokens: &Tokens, at: usize) -> Option<&'static str> {
    let follows_star = tokens.follows(at, "*") && at > 1 && tokens.follows(at - 1, "select distinct , .");
    Some(match tokens.text(at) {
        _ if tokens.is(at, "sample") && tokens.follows(at, "using") => "USING SAMPLE",
        _ if tokens.is(at, "for")
            && tokens.is_any(at + 2, "in ,")
            && tokens.enclosing(at).is_some_and(|opening| tokens.is(opening, "[")) =>
        {
            "[… FOR … IN …]"
        }
        _ if tokens.is(at, "rename") && follows_star => "* RENAME",
        _ if tokens.is_any(at, "like ilike glob similar") && follows_star => "* LIKE",
        _ if tokens.is(at, "limit")
            && tokens.is_any(at + 2, "% percent")
            && tokens.kind(at + 3) != Some(Kind::Number) =>
        {
            "LIMIT … PERCENT"
        }
        "*" if tokens.is(at + 1, "columns") && tokens.follows(at, "( , [") => "*COLUMNS",
        "#" => "#1",
        _ => return None,
    })
}

/// `total: SUM(a)` and `FROM o: orders`.
fn prefixed_alias(tokens: &Tokens, range: Range<usize>) -> Option<usize> {
    let mut open = Vec::new();
    for at in range {
        match tokens.text(at) {
            "(" | "[" | "{" => open.push(tokens.text(at)),
            ")" | "]" | "}" => drop(open.pop()),
            ":" if at > 1 && open.last().is_none_or(|bracket| *bracket == "(") => {
                let opens_item = tokens.follows(at - 1, "select distinct from join")
                    || (open.is_empty() && tokens.follows(at - 1, ","));
                if opens_item {
                    return Some(at);
                }
            }
            _ => {}
        }
    }
    None
}

fn form_at(tokens: &Tokens, at: usize) -> Option<String> {
    let is_name = tokens.follows(at, ".") || (tokens.follows(at, "as") && !tokens.is(at + 1, "("));
    if tokens.is_any(at, tokens.dialect.facts().unchecked_keywords) && !is_name {
        return Some(tokens.text(at).to_uppercase());
    }
    duckdb_form_at(tokens, at).map(str::to_owned)
}

pub(super) fn first_use(tokens: &Tokens, range: Range<usize>) -> Option<Unreadable> {
    match tokens.dialect.facts().grammar {
        Grammar::DuckDb => {}
        Grammar::Sqlite | Grammar::Postgres | Grammar::MySql => return None,
    }
    let found = range.clone().find_map(|at| Some((at, form_at(tokens, at)?)));
    let (at, form) = found.or_else(|| Some((prefixed_alias(tokens, range.clone())?, "name: value".to_owned())))?;
    let message =
        sentence!("{} is not {} syntax that sqlmend can check; write it another way", form, tokens.dialect.name());
    // What follows it may be a query, which a repair would run by itself.
    if at == range.start {
        return Some(Unreadable::Forbidden(message, tokens.span(at)));
    }
    Some(Unreadable::Syntax(message, tokens.span(at)))
}
