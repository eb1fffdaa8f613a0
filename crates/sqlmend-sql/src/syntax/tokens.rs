//! A query's tokens, with the questions that later passes ask about them.

use sqlmend_catalog::Dialect;

use super::lexer::Lexer;
use crate::Span;

const NEARBY_TOKENS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    QuotedName,
    Text,
    /// `x'ff'`, `0xff` or `b'01'`.
    Bits,
    Number,
    Symbol,
    /// `:name`, which only a row filter may hold.
    Attribute,
    Invalid(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Unterminated,
    StrayCharacter,
    UnusualSpace,
    MalformedNumber,
    Parameter,
    UnicodeEscape,
    Variable,
    ExecutableComment,
    OptimizerHint,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    pub sql: &'a str,
    pub dialect: Dialect,
    pub list: Vec<Token>,
    /// For each parenthesis or bracket the index of its partner; for every other token its own.
    partners: Vec<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(sql: &'a str, dialect: Dialect) -> Self {
        Self::from_list(sql, dialect, Lexer::new(sql, dialect).collect())
    }

    /// The tokens that start before `stop` says so.
    pub fn until(sql: &'a str, dialect: Dialect, stop: impl Fn(&str) -> bool) -> (Self, usize) {
        let mut end = sql.len();
        let running = |token: &Token| {
            let stops = stop(&sql[token.span.start..]);
            end = if stops { token.span.start } else { end };
            !stops
        };
        let list = Lexer::new(sql, dialect).take_while(running).collect();
        (Self::from_list(sql, dialect, list), end)
    }

    fn from_list(sql: &'a str, dialect: Dialect, list: Vec<Token>) -> Self {
        let mut partners: Vec<usize> = (0..list.len()).collect();
        let mut open = Vec::new();
        for (index, token) in list.iter().enumerate().filter(|(_, token)| token.kind == Kind::Symbol) {
            match token.span.of(sql) {
                "(" | "[" | "{" => open.push(index),
                ")" | "]" | "}" => open.pop().into_iter().for_each(|start| partners.swap(start, index)),
                _ => {}
            }
        }
        Self { sql, dialect, list, partners }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn kind(&self, index: usize) -> Option<Kind> {
        self.list.get(index).map(|token| token.kind)
    }

    /// An index past the end gives an empty span at the end of the text.
    pub fn span(&self, index: usize) -> Span {
        self.list.get(index).map_or(Span::new(self.sql.len(), self.sql.len()), |token| token.span)
    }

    pub fn span_between(&self, first: usize, last: usize) -> Span {
        self.span(first).to(self.span(last))
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.span(index).of(self.sql)
    }

    /// Whether the token is this keyword or symbol. Quoted text never is.
    pub fn is(&self, index: usize, expected: &str) -> bool {
        self.text(index).eq_ignore_ascii_case(expected)
    }

    /// Whether the token is one of these keywords or symbols, given with spaces between them.
    pub fn is_any(&self, index: usize, expected: &str) -> bool {
        let text = self.text(index).as_bytes();
        expected.as_bytes().split(|&byte| byte == b' ').any(|word| text.eq_ignore_ascii_case(word))
    }

    pub fn follows(&self, index: usize, expected: &str) -> bool {
        index > 0 && self.is_any(index - 1, expected)
    }

    pub fn is_name(&self, index: usize) -> bool {
        matches!(self.kind(index), Some(Kind::Word | Kind::QuotedName))
    }

    pub fn partner(&self, index: usize) -> usize {
        self.partners.get(index).copied().unwrap_or(index)
    }

    /// The first token that starts at or after a byte.
    pub fn at(&self, byte: usize) -> usize {
        self.list.partition_point(|token| token.span.start < byte)
    }

    /// The tokens from `first` on that are at its depth, up to the parenthesis or semicolon that ends that depth.
    pub fn level(&self, first: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(first), |&index| Some(self.partner(index).max(index) + 1))
            .take_while(|&index| index < self.len() && !matches!(self.text(index), ")" | "]" | "}" | ";"))
    }

    /// The parenthesis or bracket that the token stands in, if that is closed nearby. The bound keeps many calls quick.
    pub fn enclosing(&self, at: usize) -> Option<usize> {
        let closing = self.group_end(self.level(at).take(NEARBY_TOKENS).last()?) + 1;
        (self.partner(closing) < at).then(|| self.partner(closing))
    }

    /// The last token of what starts at `first`: the partner of an opening parenthesis, else the token itself.
    pub fn group_end(&self, first: usize) -> usize {
        self.partner(first).max(first)
    }

    /// The token's text with its quotes and escapes undone.
    pub fn value(&self, index: usize) -> String {
        let text = self.text(index);
        match self.kind(index) {
            Some(Kind::QuotedName) if text.starts_with('[') => text[1..text.len() - 1].to_owned(),
            Some(Kind::QuotedName) => unquote(text, false),
            Some(Kind::Text) if text.starts_with('$') => {
                let tag = text[1..].find('$').map_or(1, |end| end + 2);
                text[tag..text.len() - tag].to_owned()
            }
            Some(Kind::Text) => {
                let backslashes = self.dialect.escapes_with_backslash() || text.starts_with(['e', 'E']);
                unquote(text.trim_start_matches(|c| c != '\'' && c != '"'), backslashes)
            }
            _ => text.to_owned(),
        }
    }

    /// The ranges of tokens between semicolons, without the empty ones.
    pub fn statements(&self) -> Vec<std::ops::Range<usize>> {
        let ends = (0..self.len()).filter(|&index| self.is(index, ";")).chain([self.len()]);
        let ranges = ends.scan(0, |start, end| Some(std::mem::replace(start, end + 1)..end));
        ranges.filter(|range| !range.is_empty()).collect()
    }
}

fn unquote(quoted: &str, backslashes: bool) -> String {
    let mark = quoted.as_bytes()[0] as char;
    let mut characters = quoted[1..quoted.len() - 1].chars();
    let mut value = String::with_capacity(quoted.len());
    while let Some(character) = characters.next() {
        match character {
            '\\' if backslashes => match characters.next() {
                Some('n') => value.push('\n'),
                Some('t') => value.push('\t'),
                Some('r') => value.push('\r'),
                Some(wildcard @ ('%' | '_')) => value.extend(['\\', wildcard]),
                other => value.extend(other),
            },
            _ if character == mark => value.extend(characters.next()),
            _ => value.push(character),
        }
    }
    value
}
