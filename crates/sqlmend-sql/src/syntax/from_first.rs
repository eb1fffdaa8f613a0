//! Queries that open with FROM: `FROM t SELECT a`, and `FROM t` for `SELECT * FROM t`.

use super::Tokens;

const SET_OPERATIONS: &str = "union intersect except";

/// Whether the token is a FROM that opens a query.
pub fn opens_at(tokens: &Tokens, at: usize) -> bool {
    if !tokens.dialect.facts().has_from_first || !tokens.is(at, "from") {
        return false;
    }
    let Some(before) = at.checked_sub(1) else { return true };
    if tokens.is(before, "(") {
        return !tokens.follows(before, "trim");
    }
    if tokens.is(before, ")") {
        // It ends a WITH.
        return tokens.follows(tokens.partner(before), "as materialized");
    }
    tokens.is(before, ";")
        || tokens.is_any(before, SET_OPERATIONS)
        || (tokens.is_any(before, "all distinct") && tokens.follows(before, SET_OPERATIONS))
        || (tokens.is(before, "name") && tokens.follows(before, "by") && !tokens.follows(before - 1, "order group"))
}

/// The SELECT of the query that this FROM opens. With none, `SELECT *` is meant.
pub fn select_after(tokens: &Tokens, from: usize) -> Option<usize> {
    let next = tokens
        .level(from + 1)
        .find(|&at| tokens.is(at, "select") || opens_at(tokens, at) || tokens.is_any(at, SET_OPERATIONS))?;
    tokens.is(next, "select").then_some(next)
}

/// The FROM that opens the query of this SELECT, if one does.
pub fn opening_before(tokens: &Tokens, select: usize) -> Option<usize> {
    if !tokens.dialect.facts().has_from_first {
        return None;
    }
    let mut at = select;
    while !opens_at(tokens, at) {
        at = tokens.partner(at).min(at).checked_sub(1)?;
        if tokens.is_any(at, "( ; select") || tokens.is_any(at, SET_OPERATIONS) {
            return None;
        }
    }
    Some(at)
}

/// The token after the last item of a SELECT that follows its FROM.
pub fn end_of_items(tokens: &Tokens, select: usize) -> usize {
    let mut end = select;
    for at in tokens.level(select) {
        let is_clause = tokens.is_any(at, "where having window qualify limit offset fetch")
            || tokens.is_any(at, SET_OPERATIONS)
            || (tokens.is_any(at, "group order") && tokens.is(at + 1, "by"));
        if is_clause && !tokens.follows(at, ". as") {
            break;
        }
        end = tokens.group_end(at) + 1;
    }
    end
}
