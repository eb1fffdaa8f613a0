//! Finds a SELECT's clauses among its tokens; the parse tree does not keep their places.

use crate::Span;
use crate::syntax::Tokens;
use crate::tree::Clauses;

const KEYWORDS: &str = "from where group having window qualify select order limit offset fetch union intersect except";

/// How many tokens the clause's keywords take, if a clause starts here.
fn keyword_length(tokens: &Tokens, at: usize) -> Option<usize> {
    if !tokens.is_any(at, KEYWORDS) || tokens.follows(at, ". as") {
        return None;
    }
    match tokens.text(at).to_ascii_lowercase().as_str() {
        "group" | "order" => tokens.is(at + 1, "by").then_some(2),
        "from" => (!(tokens.follows(at, "distinct") && tokens.follows(at - 1, "is not"))).then_some(1),
        "window" => tokens.is(at + 2, "as").then_some(1),
        "select" => {
            tokens.dialect.facts().has_from_first.then_some(1 + usize::from(tokens.is_any(at + 1, "distinct all")))
        }
        "offset" | "fetch" | "qualify" => tokens.dialect.reserves(tokens.text(at)).then_some(1),
        _ => Some(1),
    }
}

/// `first` is its SELECT, or a FROM that stands before that.
pub(super) fn locate(tokens: &Tokens, first: usize) -> Clauses {
    let start = tokens.span(first);
    let items = Span::new(start.start, start.start);
    let mut clauses = Clauses { core: start, whole: start, items, ..Clauses::default() };
    let mut keyword = first;
    let mut body = first + 1 + usize::from(tokens.is_any(first + 1, "distinct all"));
    let mut in_core = true;
    for at in tokens.level(first + 1) {
        if let Some(length) = keyword_length(tokens, at) {
            if tokens.is_any(at, "union intersect except") {
                break;
            }
            keyword = at;
            body = at + length;
            in_core &= !tokens.is_any(at, "order limit offset fetch");
        }
        let end = tokens.span(tokens.group_end(at));
        clauses.whole = clauses.whole.to(end);
        if !in_core || at < body {
            continue;
        }
        clauses.core = clauses.whole;
        let span = tokens.span(body).to(end);
        match tokens.text(keyword).as_bytes() {
            [b's' | b'S', ..] => clauses.items = span,
            [b'f' | b'F', ..] => clauses.from = Some(span),
            [b'g' | b'G', ..] => clauses.group_by = Some(span),
            [b'h' | b'H', ..] => clauses.having = Some(span),
            [b'q' | b'Q', ..] => clauses.qualify = Some(span),
            _ if tokens.is(keyword, "where") => clauses.filter = Some(span),
            _ => {}
        }
    }
    clauses
}
