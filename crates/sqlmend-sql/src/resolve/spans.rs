//! Where an expression starts and ends. The parser records this only for single tokens.

use sqlparser::ast::{self, Expr, SetExpr};
use sqlparser::tokenizer;

use super::Resolver;
use crate::Span;
use crate::syntax::{Kind, Tokens, from_first};

const INTERVAL_UNITS: &str = "microsecond second minute hour day week month quarter year seconds minutes hours days \
    weeks months years year_month day_hour day_minute day_second hour_minute hour_second minute_second to";
const TYPE_SUFFIXES: &str = "precision varying with without time zone";

/// Widens a range of tokens until no parenthesis in it has its partner outside.
fn balanced(tokens: &Tokens, mut first: usize, mut last: usize) -> (usize, usize) {
    let mut at = first;
    while at <= last {
        first = first.min(tokens.partner(at));
        at = tokens.group_end(at);
        last = last.max(at);
        at += 1;
    }
    (first, last)
}

/// The last token of a type that starts at `first`, such as `numeric(10, 2)` or `double precision[]`.
fn type_end(tokens: &Tokens, first: usize) -> usize {
    let mut last = first;
    while tokens.is_any(last + 1, "( [") || tokens.is_any(last + 1, TYPE_SUFFIXES) {
        last = tokens.group_end(last + 1);
    }
    last
}

/// The last token of a call whose name ends at `last`.
pub(super) fn call_end(tokens: &Tokens, mut last: usize) -> usize {
    if tokens.is(last + 1, "(") {
        last = tokens.group_end(last + 1);
    }
    loop {
        last = match tokens.text(last + 1).to_ascii_lowercase().as_str() {
            "within" if tokens.is(last + 2, "group") => tokens.group_end(last + 3),
            "filter" if tokens.is(last + 2, "(") => tokens.group_end(last + 2),
            "over" => tokens.group_end(last + 2),
            "ignore" | "respect" if tokens.is(last + 2, "nulls") => last + 2,
            _ => return last,
        };
    }
}

impl Resolver<'_> {
    pub(super) fn index_at(&self, location: tokenizer::Span) -> Option<usize> {
        (location.start.column as usize).checked_sub(1)
    }

    pub(super) fn span_at(&self, location: tokenizer::Span) -> Option<Span> {
        self.index_at(location).map(|index| self.tokens.span(index))
    }

    pub(super) fn first_token_of_select(&self, select: &ast::Select) -> Option<usize> {
        let at = self.index_at(select.select_token.0.span)?;
        if self.tokens.is(at, "select") && select.flavor == ast::SelectFlavor::Standard {
            return Some(from_first::opening_before(self.tokens, at).unwrap_or(at));
        }
        // The parser is shown `SELECT *` at the place of a FROM that implies it.
        (select.flavor == ast::SelectFlavor::Standard && from_first::opens_at(self.tokens, at)).then_some(at)
    }

    fn first_token(&self, query: &ast::Query) -> Option<usize> {
        if let Some(with) = &query.with {
            return self.index_at(with.with_token.0.span);
        }
        let mut body = &*query.body;
        loop {
            match body {
                SetExpr::SetOperation { left, .. } => body = left,
                SetExpr::Select(select) => return self.first_token_of_select(select),
                SetExpr::Query(inner) => return self.first_token(inner)?.checked_sub(1),
                SetExpr::Values(values) => {
                    let row = self.index_at(values.rows.first()?.opening_token.0.span)?;
                    return row.checked_sub(1 + usize::from(self.tokens.follows(row, "row")));
                }
                _ => return None,
            }
        }
    }

    /// A subquery with its parentheses.
    pub(super) fn parentheses_around(&self, query: &ast::Query) -> Option<Span> {
        let open = self.first_token(query)?.checked_sub(1)?;
        Some(self.tokens.span_between(open, self.tokens.group_end(open)))
    }

    /// Extends the span of an expression's parts over the keywords and parentheses that belong to it.
    pub(super) fn extent(&self, expr: &Expr, parts: Span) -> Span {
        let tokens = self.tokens;
        let first = tokens.at(parts.start);
        let last = tokens.at(parts.end).saturating_sub(1);
        let before = |count: usize| first.saturating_sub(count);
        let through = |words: &str| (last + 1..last + 5).find(|&at| tokens.is_any(at, words)).unwrap_or(last);
        let enclosing_call = || {
            let (first, _) = balanced(tokens, first, last);
            let open = (first.saturating_sub(5)..first).rev().find(|&at| tokens.is(at, "(")).unwrap_or(first);
            (open.saturating_sub(1), tokens.group_end(open))
        };
        let (first, last) = match expr {
            Expr::Nested(_) | Expr::Tuple(_) => (before(1), tokens.group_end(before(1))),
            Expr::UnaryOp { .. } | Expr::TypedString(_) | Expr::Prefixed { .. } => (before(1), last),
            Expr::Exists { negated, .. } => (before(1 + usize::from(*negated)), last),
            Expr::IsNull(_) | Expr::IsNotNull(_) => (first, through("null isnull notnull")),
            Expr::IsTrue(_) | Expr::IsNotTrue(_) | Expr::IsFalse(_) | Expr::IsNotFalse(_) => {
                (first, through("true false"))
            }
            Expr::IsUnknown(_) | Expr::IsNotUnknown(_) => (first, through("unknown")),
            Expr::Cast { kind: ast::CastKind::DoubleColon, .. } => (first, type_end(tokens, last + 2)),
            Expr::Collate { .. } => (first, last + 2),
            Expr::Interval(_) => {
                let units = (last + 1..last + 4).take_while(|&at| tokens.is_any(at, INTERVAL_UNITS));
                (before(1), units.last().unwrap_or(last))
            }
            Expr::Array(array) => (before(1 + usize::from(array.named)), tokens.group_end(before(1))),
            // The first key and its colon are no operands.
            Expr::Dictionary(_) => (before(3), tokens.group_end(before(3))),
            Expr::Map(_) => (before(2), tokens.group_end(before(1))),
            Expr::Cast { .. }
            | Expr::Convert { .. }
            | Expr::Extract { .. }
            | Expr::Ceil { .. }
            | Expr::Floor { .. }
            | Expr::Position { .. }
            | Expr::Substring { .. }
            | Expr::Trim { .. }
            | Expr::Overlay { .. }
            | Expr::Cube(_)
            | Expr::Rollup(_)
            | Expr::MatchAgainst { .. } => enclosing_call(),
            Expr::In { target: ast::InTarget::List(list), .. } if list.is_empty() => (first, through(")")),
            Expr::BinaryOp { .. } if tokens.kind(last + 1) != Some(Kind::Symbol) => (first, last),
            _ => balanced(tokens, first, last),
        };
        parts.to(tokens.span_between(first, last.min(tokens.len().saturating_sub(1))))
    }
}
