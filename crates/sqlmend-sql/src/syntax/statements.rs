//! Finds SQL statements in free text, such as a model's reply. The parser decides where each one ends.

use sqlmend_catalog::Dialect;

use super::commands::{command_at, is_verb, write_at};
use super::{Fault, Kind, Tokens, from_first, parse_query, with_room_for};
use crate::Span;

/// Bounds on the work that a long or hostile text can cause.
const MAX_STARTS: usize = 256;
const MAX_CUTS: usize = 16;

const CONTINUATIONS: &str = "select from where group order having limit offset fetch window union intersect except \
    join inner left right full cross natural on using and or not as when then else end case in between like is by \
    asc desc with for into qualify asof semi anti positional pivot unpivot tablesample";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// Meant as a query, though it may not parse.
    Query,
    /// The text ends in the middle of it.
    Unfinished,
    /// `CREATE TABLE name (...)`, which a reply may hold only to repeat the schema.
    TableDefinition,
    Command,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statement {
    /// From the first keyword to the last token, without the terminator.
    pub span: Span,
    pub kind: StatementKind,
    pub fenced: bool,
    /// Stands between single backticks in a sentence.
    pub inline: bool,
}

fn parses(tokens: &Tokens, length: usize) -> bool {
    with_room_for(tokens, || parse_query(tokens, 0..length).map(drop)).is_ok()
}

impl Statement {
    /// `text` is what it was found in.
    pub fn is_sound_query(&self, text: &str, dialect: Dialect) -> bool {
        let tokens = Tokens::new(self.span.of(text), dialect);
        self.kind == StatementKind::Query && parses(&tokens, tokens.len())
    }
}

/// Whether the token opens a line that reads as prose rather than as more of the statement.
fn opens_prose(tokens: &Tokens, at: usize) -> bool {
    let word = tokens.text(at);
    let same_case = |a: &str, b: &str| a.chars().any(char::is_lowercase) == b.chars().any(char::is_lowercase);
    let capitalised = word.starts_with(char::is_uppercase) && word.chars().skip(1).all(char::is_lowercase);
    let continues = tokens.is_any(at, CONTINUATIONS) && (!capitalised || word[1..].is_empty());
    let line = tokens.sql[tokens.span(at).start..].lines().next().unwrap_or_default().trim_end();
    let sentence = line.ends_with(['.', ':', '。', '：', '!']);
    let plausible_clause = tokens.is_any(at, CONTINUATIONS) && same_case(word, tokens.text(0)) && !sentence;
    let marked_up = ["**", "- ", "* ", "\\", "<", "|", "#", "---"].iter().any(|mark| line.starts_with(mark));
    let looks_like_code = tokens.is_any(at + 1, "= < > <= >= <> != (") && !sentence;
    marked_up || (tokens.kind(at) == Some(Kind::Word) && !continues && !plausible_clause && !looks_like_code)
}

/// How many tokens belong to the query.
fn query_extent(tokens: &Tokens, fenced: bool) -> usize {
    let gap = |at: usize| Span::new(tokens.span(at - 1).end, tokens.span(at).start).of(tokens.sql);
    let line_breaks = |at: usize| gap(at).matches('\n').count();
    let ends_like_sentence = tokens.len() > 1 && tokens.is_any(tokens.len() - 1, ". 。");
    // Parsing is the costly part, and most queries have no place at which they could end early.
    if !ends_like_sentence && !(1..tokens.len()).any(|at| line_breaks(at) > 0 && opens_prose(tokens, at)) {
        return tokens.len();
    }
    let whole = parses(tokens, tokens.len());
    // Only a blank line can end a statement that also parses as a whole, where a word of prose would be an alias.
    let needed = if whole { 2 } else { 1 };
    let cuts: Vec<usize> = (1..tokens.len())
        .filter(|&at| !(whole && fenced) && line_breaks(at) >= needed && opens_prose(tokens, at))
        .take(MAX_CUTS)
        .collect();
    let rest_is_prose = |at: usize| {
        !(at..tokens.len())
            .take_while(|&next| next == at || line_breaks(next) < 2)
            .any(|next| line_breaks(next) == 1 && tokens.is_any(next, CONTINUATIONS) && !opens_prose(tokens, next))
    };
    if let Some(&cut) = cuts.iter().find(|&&at| (line_breaks(at) > 1 || rest_is_prose(at)) && parses(tokens, at)) {
        return cut;
    }
    // A sentence may simply end after the query.
    if !whole && ends_like_sentence && parses(tokens, tokens.len() - 1) {
        return tokens.len() - 1;
    }
    let paragraph_end = cuts.into_iter().find(|&at| !whole && !fenced && line_breaks(at) > 1);
    paragraph_end.unwrap_or(tokens.len())
}

struct Place<'a> {
    /// What precedes the statement on its line.
    lead: &'a str,
    fenced: bool,
}

/// Reads the statement at the start of `text`. Also gives how much of the text that used up.
fn read(text: &str, place: &Place, dialect: Dialect) -> Option<(Statement, usize)> {
    let inline = !place.fenced && place.lead.ends_with('`');
    let text = if inline { &text[..text.find('`').unwrap_or(text.len())] } else { text };
    let terminators = [";", "```", "~~~", "</", "\\end{", "[/"];
    let (tokens, mut end) = Tokens::until(text, dialect, |rest| terminators.iter().any(|mark| rest.starts_with(mark)));
    // A full-width semicolon is a letter to the engines, so it hides inside a word.
    let wide = (0..tokens.len())
        .filter(|&at| {
            tokens.kind(at) != Some(Kind::Text)
                && tokens.kind(at) != Some(Kind::QuotedName)
                && tokens.kind(at) != Some(Kind::Invalid(Fault::Unterminated))
        })
        .find_map(|at| tokens.text(at).find('；').map(|offset| tokens.span(at).start + offset));
    end = wide.unwrap_or(end);
    let tokens = if wide.is_some() { Tokens::new(&text[..end], dialect) } else { tokens };

    let first = (0..tokens.len()).find(|&at| !tokens.is(at, "("))?;
    let keyword = tokens.text(first);
    let shouted = !keyword.chars().any(char::is_lowercase);
    let lead = place.lead.trim_end();
    let set_apart = place.fenced || inline || lead.is_empty() || lead.ends_with([':', '：', ';', '>', ']']);
    let one_case = shouted || !keyword.chars().any(char::is_uppercase);
    let (length, kind) = if tokens.is_any(first, "select with") || from_first::opens_at(&tokens, first) {
        let with_clause = || {
            (first..tokens.len()).take(40).any(|at| tokens.is(at, "as") && tokens.is_any(at + 1, "( not materialized"))
        };
        if (tokens.is(first, "with") && !with_clause()) || !(shouted || set_apart) {
            return None;
        }
        let length = query_extent(&tokens, place.fenced);
        let parsed = || parses(&tokens, length);
        // Many a sentence opens with that word.
        if tokens.is(first, "from") && !(place.fenced || shouted || (one_case && lead.is_empty() && parsed())) {
            return None;
        }
        let has_from = (0..length).any(|at| tokens.is(at, "from"));
        if !(place.fenced || shouted || (one_case && has_from) || ((one_case || has_from) && parsed())) {
            return None;
        }
        let open_ended = length == tokens.len() && end == text.len() && !inline;
        let kind = if (0..length).any(|at| write_at(&tokens, at)) {
            StatementKind::Command
        } else if open_ended && place.fenced && !text.contains("```") && !parsed() {
            StatementKind::Unfinished
        } else {
            StatementKind::Query
        };
        (length, kind)
    } else if tokens.is(0, "create") && tokens.is(1, "table") && !(0..tokens.len()).any(|at| tokens.is(at, "select")) {
        let columns = (0..tokens.len()).find(|&at| tokens.is(at, "("))?;
        (tokens.group_end(columns) + 1, StatementKind::TableDefinition)
    } else if (write_at(&tokens, 0) && (one_case || place.fenced) && (shouted || set_apart))
        || (command_at(&tokens, 0) && (place.fenced || (shouted && lead.is_empty())) && set_apart)
    {
        (tokens.len(), StatementKind::Command)
    } else {
        return None;
    };
    let mut span = tokens.span_between(0, length.checked_sub(1)?);
    // An unclosed quote swallows the closing fence and all that follows it.
    if tokens.kind(length - 1) == Some(Kind::Invalid(Fault::Unterminated)) {
        let last = tokens.span(length - 1);
        let quoted = last.of(text);
        span.end =
            last.start + quoted[..quoted.find("```").unwrap_or(quoted.len())].trim_end().trim_end_matches(';').len();
    }
    Some((Statement { span, kind, fenced: place.fenced, inline }, span.end))
}

/// Every statement in the text, in order.
pub fn find_statements(text: &str, dialect: Dialect) -> Vec<Statement> {
    let mut found = Vec::new();
    let mut at = 0;
    let mut line_start = 0;
    let mut fenced = false;
    let mut starts = 0;
    while let Some(character) = text[at..].chars().next() {
        let rest = &text[at..];
        let word = &rest[..rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()];
        let opens_query = |word: &str| {
            ["select", "with"].iter().any(|keyword| keyword.eq_ignore_ascii_case(word))
                || (dialect.facts().has_from_first && word.eq_ignore_ascii_case("from"))
        };
        let parenthesised =
            || rest.strip_prefix('(').and_then(|inner| inner.trim_start().get(..6)).is_some_and(opens_query);
        let mut used = word.len().max(character.len_utf8());
        if rest.starts_with("```") || rest.starts_with("~~~") {
            fenced = !fenced;
            used = rest.bytes().take_while(|byte| *byte == rest.as_bytes()[0]).count();
        } else if character == '\n' {
            line_start = at + 1;
        } else if rest.starts_with("-- ") && (fenced || text[line_start..at].trim().is_empty()) {
            used = rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with("/*") && fenced {
            used = rest.find("*/").unwrap_or(0) + 2;
        } else if (opens_query(word) || is_verb(word) || parenthesised()) && starts < MAX_STARTS {
            starts += 1;
            let lead = &text[line_start..at];
            // Prose between fences that a stray mark has paired wrongly is still prose.
            let starts_line = lead.split_whitespace().count() <= 1 + usize::from(lead.contains("```")) * 8;
            let in_code = fenced && (starts_line || lead.trim_end().ends_with(';'));
            if let Some((statement, length)) = read(rest, &Place { lead, fenced: in_code }, dialect) {
                let span = Span::new(at + statement.span.start, at + statement.span.end);
                found.push(Statement { span, ..statement });
                used = used.max(length);
                line_start = text[at..at + used].rfind('\n').map_or(line_start, |offset| at + offset + 1);
            }
        }
        at += used;
    }
    found
}
