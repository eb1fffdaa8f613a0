//! Hands our tokens to `sqlparser`, smoothing over valid SQL that it does not know.
//!
//! A token's location is its index plus one, so every position in the parse tree leads straight back to a token.
//! Only this view of the query is adjusted: the engine always gets the text as written.

use crate::Sentence;
use crate::sentence;
use std::ops::Range;

use sqlmend_catalog::{Dialect, Grammar};
use sqlparser::ast::{Query, Statement};
use sqlparser::dialect::{self, DuckDbDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{self, Location, Token, TokenWithSpan, Tokenizer, Word};

use super::limits::MAX_NESTING;
use super::{Fault, Kind, Tokens, Unreadable, from_first, unchecked};

fn grammar(dialect: Dialect) -> &'static dyn dialect::Dialect {
    match dialect.facts().grammar {
        Grammar::Sqlite => &SQLiteDialect {},
        Grammar::Postgres => &PostgreSqlDialect {},
        Grammar::MySql => &MySqlDialect {},
        Grammar::DuckDb => &DuckDbDialect {},
    }
}

fn describe(fault: Fault, tokens: &Tokens, index: usize) -> Unreadable {
    let span = tokens.span(index);
    let text = tokens.text(index);
    let syntax = |message: Sentence| Unreadable::Syntax(message, span);
    let forbidden = |message: Sentence| Unreadable::Forbidden(message, span);
    match fault {
        Fault::Unterminated => syntax(sentence!("this quote or comment is never closed")),
        Fault::StrayCharacter => syntax(sentence!("{} cannot stand outside quotes", format!("{:?}", text))),
        Fault::UnusualSpace => syntax(sentence!("{} holds an unusual space; write a plain one", format!("{:?}", text))),
        Fault::MalformedNumber => syntax(sentence!("{} is neither a number nor a name", text)),
        Fault::Parameter => syntax(sentence!("{} is a parameter, and has no value; write the value itself", text)),
        Fault::UnicodeEscape => forbidden(sentence!("U& escapes can disguise a name; write the characters themselves")),
        Fault::Variable => {
            forbidden(sentence!("variables outlive the query or reveal server settings; write the value itself"))
        }
        Fault::ExecutableComment => forbidden(sentence!("the server would run this comment as code; remove it")),
        Fault::OptimizerHint => forbidden(sentence!("an optimizer hint can lift the time and row limits; remove it")),
    }
}

fn symbol(text: &str, dialect: Dialect) -> Option<Token> {
    Some(match text {
        "(" => Token::LParen,
        ")" => Token::RParen,
        "," => Token::Comma,
        "." => Token::Period,
        "=" | "==" => Token::Eq,
        "*" => Token::Mul,
        "**" | "&&" | "^@" if dialect.facts().grammar == Grammar::DuckDb => Token::Caret,
        "&&" if dialect.facts().has_symbolic_logic => Token::make_keyword("AND"),
        "!" if dialect.facts().has_symbolic_logic => Token::make_keyword("NOT"),
        _ => match Tokenizer::new(grammar(dialect), text).tokenize().ok()?.as_slice() {
            [only] => only.clone(),
            _ => return None,
        },
    })
}

fn ends_operand(tokens: &Tokens, index: usize) -> bool {
    match tokens.kind(index) {
        Some(Kind::Word) => !tokens.dialect.reserves(tokens.text(index)) && !tokens.is(index, "by"),
        Some(Kind::Symbol) => tokens.is_any(index, ") ] }"),
        other => other.is_some(),
    }
}

/// Whether this is a bracket of `x IN [1, 2]`. With NOT, a NULL in such a list counts otherwise than in parentheses.
fn is_listed_in_brackets(tokens: &Tokens, at: usize) -> bool {
    let opening = tokens.partner(at).min(at);
    let closing = tokens.group_end(opening);
    tokens.dialect.facts().has_braces
        && tokens.is(opening, "[")
        && closing > opening + 1
        && tokens.follows(opening, "in")
        && !tokens.follows(opening - 1, "not")
        && !tokens.is_any(closing + 1, "[ :: || .")
}

/// Whether an IN is that of `POSITION(part IN text)`.
fn is_in_position(tokens: &Tokens, at: usize) -> bool {
    tokens.enclosing(at).is_some_and(|opening| tokens.follows(opening, "position"))
}

/// What the parser is shown for a word that it would not understand, and how many tokens that replaces.
fn stand_in(tokens: &Tokens, at: usize) -> Option<(Vec<Token>, usize)> {
    let keywords = |words: &str| words.split_whitespace().map(Token::make_keyword).collect();
    let mysql = tokens.dialect.facts().grammar == Grammar::MySql;
    let sqlite = tokens.dialect.facts().grammar == Grammar::Sqlite;
    let duckdb = tokens.dialect.facts().grammar == Grammar::DuckDb;
    let after_operand = || at > 0 && ends_operand(tokens, at - 1);
    let is_infix = || after_operand() || (tokens.follows(at, "not") && at > 1 && ends_operand(tokens, at - 2));
    let plain_name =
        || vec![Token::Word(Word { value: tokens.value(at), quote_style: None, keyword: Keyword::NoKeyword })];
    let mut lowercase = [0; 16];
    let word = lowercase.get_mut(..tokens.text(at).len())?;
    word.copy_from_slice(tokens.text(at).as_bytes());
    word.make_ascii_lowercase();
    Some(match &*word {
        b"from" if from_first::opens_at(tokens, at) && from_first::select_after(tokens, at).is_none() => {
            (vec![Token::make_keyword("SELECT"), Token::Mul, Token::make_keyword("FROM")], 1)
        }
        b"exclude" if duckdb && tokens.follows(at, "*") => return None,
        b"ignore" | b"respect" if duckdb && tokens.is(at + 1, "nulls") && tokens.is(at + 2, ")") => (Vec::new(), 2),
        b"in" if is_listed_in_brackets(tokens, at + 1) => return None,
        // `x IN list` needs no parentheses, and binds as LIKE does.
        b"in" if duckdb && is_infix() && !tokens.is(at + 1, "(") && !is_in_position(tokens, at) => {
            (keywords("LIKE"), 1)
        }
        b"filter" if duckdb && tokens.follows(at, ")") && tokens.is(at + 1, "(") && !tokens.is(at + 2, "where") => {
            (vec![Token::make_keyword("FILTER"), Token::LParen, Token::make_keyword("WHERE")], 2)
        }
        b"struct" | b"map" if duckdb => return None,
        b"glob" if duckdb && is_infix() => (keywords("LIKE"), 1),
        b"character" if mysql && tokens.is(at + 1, "set") && tokens.is_name(at + 2) => (Vec::new(), 3),
        b"charset" if mysql && tokens.follows(at, "char )") && tokens.is(at + 2, ")") => (Vec::new(), 2),
        b"with" if mysql && tokens.is(at + 1, "rollup") => (Vec::new(), 2),
        b"year_month" | b"day_hour" | b"day_minute" | b"day_second" | b"hour_minute" | b"hour_second"
        | b"minute_second"
            if mysql =>
        {
            (keywords("DAY"), 1)
        }
        b"exclude"
            if tokens.follows(at, "row preceding following") && tokens.is_any(at + 1, "current group ties no") =>
        {
            (Vec::new(), 2 + usize::from(tokens.is_any(at + 1, "current no")))
        }
        // A word that the engine does not reserve, and that ends a select item, is that item's alias.
        b"member" | b"top" | b"xor" | b"div" | b"rlike" | b"regexp" | b"operator" | b"at" | b"qualify" | b"lateral"
        | b"explain" | b"overlaps"
            if after_operand() && tokens.is_any(at + 1, ", from") && !tokens.dialect.reserves(tokens.text(at)) =>
        {
            (plain_name(), 1)
        }
        b"sounds" if mysql && tokens.is(at + 1, "like") => (Vec::new(), 1),
        b"mod" if mysql && after_operand() => (vec![Token::Mod], 1),
        b"binary" if mysql && !tokens.is_any(at + 1, ") (") && !tokens.follows(at, "as") => (Vec::new(), 1),
        b"symmetric" | b"asymmetric" if tokens.follows(at, "between") => (Vec::new(), 1),
        b"isnull" if !mysql && after_operand() => (keywords("IS NULL"), 1),
        b"notnull" if !mysql && after_operand() => (keywords("IS NOT NULL"), 1),
        b"glob" | b"regexp" | b"match" if sqlite && is_infix() => (keywords("LIKE"), 1),
        b"materialized" if tokens.follows(at, "as not") && tokens.is(at + 1, "(") => (Vec::new(), 1),
        b"not" if tokens.is(at + 1, "materialized") && tokens.follows(at, "as") => (Vec::new(), 1),
        // No engine of ours reserves these, and the parser would take a column so named for syntax.
        b"top" if tokens.kind(at + 1) != Some(Kind::Number) && !tokens.is(at + 1, "(") => (plain_name(), 1),
        b"interval" if sqlite && !matches!(tokens.kind(at + 1), Some(Kind::Text | Kind::Number)) => (plain_name(), 1),
        b"sample" | b"view" | b"sort" | b"cluster" | b"distribute" | b"exclude" | b"format" | b"settings"
        | b"start" | b"connect" | b"minus" | b"pivot" | b"unpivot" | b"prewhere" | b"global" | b"anti" | b"semi"
        | b"asof" | b"open" | b"output" | b"prior" | b"struct" | b"map"
            if !tokens.follows(at, "create") =>
        {
            (plain_name(), 1)
        }
        _ => return None,
    })
}

fn convert(tokens: &Tokens, range: Range<usize>) -> Result<Vec<TokenWithSpan>, Unreadable> {
    let mut converted = Vec::with_capacity(range.len());
    let mut index = range.start;
    while index < range.end {
        let text = tokens.text(index);
        let span = tokens.span(index);
        let location = Location::new(1, index as u64 + 1);
        let located = |token| TokenWithSpan::new(token, tokenizer::Span::new(location, location));
        let syntax = |message: Sentence| Unreadable::Syntax(message, span);
        let token = match tokens.list[index].kind {
            Kind::Word if tokens.follows(index, ".") => {
                Token::Word(Word { value: text.to_owned(), quote_style: None, keyword: Keyword::NoKeyword })
            }
            Kind::Word => match stand_in(tokens, index) {
                Some((replacement, length)) => {
                    converted.extend(replacement.into_iter().map(located));
                    index += length;
                    continue;
                }
                None => Token::make_word(text, None),
            },
            Kind::QuotedName => Token::make_word(&tokens.value(index), text.chars().next()),
            // On PostgreSQL the second string would inherit the first one's rule for backslashes.
            Kind::Text
                if index > 0
                    && tokens.text(index - 1).starts_with(['e', 'E'])
                    && tokens.kind(index - 1) == Some(Kind::Text) =>
            {
                return Err(syntax(sentence!("join these strings with ||")));
            }
            Kind::Text => Token::SingleQuotedString(tokens.value(index)),
            Kind::Bits => Token::HexStringLiteral(text.to_owned()),
            Kind::Number => Token::Number(text.replace('_', ""), false),
            Kind::Symbol if is_listed_in_brackets(tokens, index) => {
                if text == "[" {
                    Token::LParen
                } else {
                    Token::RParen
                }
            }
            Kind::Symbol => {
                symbol(text, tokens.dialect).ok_or_else(|| syntax(sentence!("this operator is not known")))?
            }
            Kind::Attribute => return Err(describe(Fault::Parameter, tokens, index)),
            Kind::Invalid(fault) => return Err(describe(fault, tokens, index)),
        };
        converted.push(located(token));
        index += 1;
    }
    if tokens.dialect.facts().has_from_first {
        put_items_first(tokens, range, &mut converted);
    }
    Ok(converted)
}

/// The parser knows `FROM t SELECT a` only in some places, so it is shown `SELECT a FROM t`.
fn put_items_first(tokens: &Tokens, range: Range<usize>, converted: &mut [TokenWithSpan]) {
    let place = |index: usize| converted.partition_point(|token| token.span.start.column <= index as u64);
    let mut moves = Vec::new();
    for from in range.filter(|&at| from_first::opens_at(tokens, at)) {
        if let Some(select) = from_first::select_after(tokens, from) {
            moves.push([from, select, from_first::end_of_items(tokens, select)].map(place));
        }
    }
    // Inner queries first, while the places of the outer ones still hold.
    for [from, select, end] in moves.into_iter().rev() {
        converted[from..end].rotate_left(select - from);
    }
}

const END: &str = "the end of the query";

fn explain(error: &ParserError, tokens: &Tokens, last: usize) -> Unreadable {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return Unreadable::TooLarge(sentence!("the query is nested too deeply; flatten it with WITH"));
    };
    let (message, place) = message.rsplit_once(" at Line: 1, Column: ").unwrap_or((message, ""));
    let index = place.parse::<usize>().map_or(last, |column| column - 1);
    // The parser gives its faults only as text.
    let expectation = message.strip_prefix("Expected: ").and_then(|rest| rest.split_once(", found: "));
    let message = match expectation {
        Some((expected, "EOF")) => sentence!("expected {}, but the query ends here", expected),
        Some((END, found)) => sentence!("expected the end of the query, but found {}", found),
        Some((expected, found)) => sentence!("expected {}, but found {}", expected, found),
        None => Sentence::verbatim(message),
    };
    Unreadable::Syntax(message, tokens.span(index))
}

fn parse_whole<T>(
    tokens: &Tokens,
    range: Range<usize>,
    parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
) -> Result<T, Unreadable> {
    let last = range.end.saturating_sub(1);
    let mut parser = Parser::new(grammar(tokens.dialect))
        .with_recursion_limit(3 * MAX_NESTING)
        .with_tokens_with_locations(convert(tokens, range)?);
    let parsed = parse(&mut parser).and_then(|tree| match parser.peek_token() {
        next if next.token == Token::EOF => Ok(tree),
        next => parser.expected(END, next),
    });
    parsed.map_err(|error| explain(&error, tokens, last))
}

/// Parses all of the range as one query. Call it inside `with_room_for`.
pub fn parse_query(tokens: &Tokens, range: Range<usize>) -> Result<Box<Query>, Unreadable> {
    let forbidden = range.clone().find_map(|index| match tokens.list[index].kind {
        Kind::Invalid(fault) => {
            Some(describe(fault, tokens, index)).filter(|why| matches!(why, Unreadable::Forbidden(..)))
        }
        _ => None,
    });
    match forbidden.or_else(|| unchecked::first_use(tokens, range.clone())) {
        Some(why) => Err(why),
        None => parse_whole(tokens, range, |parser| parser.parse_query()),
    }
}

/// Whether the range is a whole statement other than a query. Call it inside `with_room_for`.
pub fn parses_as_command(tokens: &Tokens, range: Range<usize>) -> bool {
    parse_whole(tokens, range, |parser| parser.parse_statement())
        .is_ok_and(|parsed| !matches!(parsed, Statement::Query(_)))
}
