//! Splits text as each engine does.
//!
//! The parser's own tokenizer differs from the engines on comments, white space and escapes. Any such difference
//! would let text that we took for a comment or a string run as code, so the parser is given these tokens instead.

use sqlmend_catalog::Dialect;

use super::tokens::{Fault, Kind, Token};
use crate::Span;

const SYMBOLS: [&str; 15] =
    ["->>", "<=>", "->", "<=", ">=", "<>", "!=", "==", "<<", ">>", "||", "&&", "::", ":=", "=>"];
const POSTGRES_OPERATOR_BYTES: &[u8] = b"+-*/<>=~!@#%^&|?";

pub(super) struct Lexer<'a> {
    sql: &'a str,
    dialect: Dialect,
    at: usize,
}

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

fn continues_word(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit() || byte == b'$'
}

fn is_unicode_space(character: char) -> bool {
    matches!(
        character,
        '\u{a0}' | '\u{2000}'..='\u{200f}' | '\u{202f}' | '\u{205f}' | '\u{2060}' | '\u{3000}' | '\u{feff}'
    )
}

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str, dialect: Dialect) -> Self {
        Self { sql, dialect, at: 0 }
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.sql.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn rest(&self) -> &'a [u8] {
        &self.sql.as_bytes()[self.at..]
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn take(&mut self, bytes: usize, kind: Kind) -> Kind {
        self.at += bytes;
        kind
    }

    fn starts_line_comment(&self) -> bool {
        let facts = self.dialect.facts();
        let dashes = self.rest().starts_with(b"--")
            && (!facts.dash_comments_need_space || self.peek(2) <= b' ' || self.peek(2) == 0x7f);
        dashes || (facts.has_hash_comments && self.peek(0) == b'#')
    }

    /// Skips a block comment, and says so if the engine would not merely skip it.
    fn block_comment(&mut self) -> Option<Fault> {
        let fault = match (self.peek(2), self.peek(3)) {
            (b'!', _) | (b'M' | b'm', b'!') if self.dialect.facts().has_executable_comments => {
                Some(Fault::ExecutableComment)
            }
            (b'+', _) if self.dialect.facts().has_optimizer_hints => Some(Fault::OptimizerHint),
            _ => None,
        };
        self.at += 2;
        let mut depth = 1;
        while depth > 0 {
            match self.rest() {
                [] => return fault.or(Some(Fault::Unterminated)),
                [b'*', b'/', ..] => (depth, self.at) = (depth - 1, self.at + 2),
                [b'/', b'*', ..] if self.dialect.facts().nests_block_comments => {
                    (depth, self.at) = (depth + 1, self.at + 2)
                }
                _ => self.at += 1,
            }
        }
        fault
    }

    fn quoted(&mut self, close: u8, backslashes: bool, kind: Kind) -> Kind {
        self.at += 1;
        loop {
            match self.rest() {
                [] => return Kind::Invalid(Fault::Unterminated),
                [b'\\', _, ..] if backslashes => self.at += 2,
                [first, second, ..] if *first == close && *second == close && close != b']' => self.at += 2,
                [first, ..] if *first == close => return self.take(1, kind),
                _ => self.at += 1,
            }
        }
    }

    fn dollar_quoted(&mut self) -> Kind {
        let start = self.at;
        self.at += 1;
        if starts_word(self.peek(0)) {
            self.skip_while(|byte| continues_word(byte) && byte != b'$');
        }
        if self.peek(0) != b'$' {
            self.skip_while(continues_word);
            return Kind::Invalid(Fault::Parameter);
        }
        self.at += 1;
        let tag = &self.sql[start..self.at];
        if self.hides_space(tag) {
            return Kind::Invalid(Fault::UnusualSpace);
        }
        match self.sql[self.at..].find(tag) {
            Some(length) => self.take(length + tag.len(), Kind::Text),
            None => self.take(self.rest().len(), Kind::Invalid(Fault::Unterminated)),
        }
    }

    /// Whether the engine might split what we take for one word.
    fn hides_space(&self, word: &str) -> bool {
        self.dialect.facts().splits_at_unicode_spaces && word.contains(is_unicode_space)
    }

    fn skip_digits(&mut self) {
        self.skip_while(|byte| byte.is_ascii_digit());
        while self.dialect.facts().has_digit_separators && self.peek(0) == b'_' && self.peek(1).is_ascii_digit() {
            self.at += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
    }

    /// As in `{'a':b}` and `list[1:n]`.
    fn colon_separates(&self) -> bool {
        let before = self.sql.as_bytes()[..self.at].last();
        self.dialect.facts().has_braces && before.is_some_and(|&byte| continues_word(byte) || b"'\"[".contains(&byte))
    }

    fn number(&mut self) -> Kind {
        let start = self.at;
        let mut kind = Kind::Number;
        if self.rest().starts_with(b"0x") && self.peek(2).is_ascii_hexdigit() {
            kind = self.take(2, Kind::Bits);
            self.skip_while(|byte| byte.is_ascii_hexdigit());
        } else {
            self.skip_digits();
            if self.peek(0) == b'.' {
                self.at += 1;
                self.skip_digits();
            }
            let sign = usize::from(matches!(self.peek(1), b'+' | b'-'));
            if matches!(self.peek(0), b'e' | b'E') && self.peek(1 + sign).is_ascii_digit() {
                self.at += 1 + sign;
                self.skip_while(|byte| byte.is_ascii_digit());
            }
        }
        if !continues_word(self.peek(0)) {
            return kind;
        }
        // The MySQL family has names such as `2nd`. Elsewhere, engines disagree about where `1e1from` splits.
        let digits_only = self.sql[start..self.at].bytes().all(|byte| byte.is_ascii_digit());
        self.skip_while(continues_word);
        if digits_only && self.dialect.facts().names_may_start_with_digits {
            Kind::Word
        } else {
            Kind::Invalid(Fault::MalformedNumber)
        }
    }

    fn word_or_prefixed_string(&mut self) -> Kind {
        let facts = self.dialect.facts();

        let backslashes = self.dialect.escapes_with_backslash();
        let (backslashes, kind) = match (self.peek(0).to_ascii_lowercase(), self.peek(1), self.peek(2)) {
            (b'x', b'\'', _) => (false, Kind::Bits),
            (b'b', b'\'', _) if facts.has_bit_and_national_strings => (false, Kind::Bits),
            (b'n', b'\'', _) if facts.has_bit_and_national_strings => (backslashes, Kind::Text),
            (b'e', b'\'', _) if facts.has_escape_strings => (true, Kind::Text),
            (b'u', b'&', b'\'' | b'"') if facts.has_unicode_escapes => {
                return self.take(2, Kind::Invalid(Fault::UnicodeEscape));
            }
            _ => {
                let start = self.at;
                self.skip_while(continues_word);
                let word = &self.sql[start..self.at];
                return if self.hides_space(word) { Kind::Invalid(Fault::UnusualSpace) } else { Kind::Word };
            }
        };
        self.at += 1;
        let start = self.at;
        let kind = self.quoted(b'\'', backslashes, kind);
        let hexadecimal = || self.sql.as_bytes()[start + 1..self.at - 1].iter().all(u8::is_ascii_hexdigit);
        if kind == Kind::Bits && !hexadecimal() { Kind::Invalid(Fault::MalformedNumber) } else { kind }
    }

    /// PostgreSQL reads the longest run of operator characters, but `=-1` is two tokens.
    fn postgres_operator(&mut self) -> Kind {
        let rest = self.rest();
        let in_operator = |&index: &usize| {
            POSTGRES_OPERATOR_BYTES.contains(&rest[index])
                && !(rest[index..].starts_with(b"--") || rest[index..].starts_with(b"/*"))
        };
        // An operator's name holds at most 63 characters.
        let mut length = (0..rest.len().min(64)).take_while(in_operator).count();
        if !rest[..length].iter().any(|byte| b"~!@#%^&|?".contains(byte)) {
            while length > 1 && matches!(rest[length - 1], b'+' | b'-') {
                length -= 1;
            }
        }
        self.take(length, Kind::Symbol)
    }

    fn after_name(&self) -> bool {
        let before = self.at.checked_sub(1).map(|index| self.sql.as_bytes()[index]);
        before.is_some_and(|byte| (continues_word(byte) && !self.dialect.facts().folds_unquoted_names) || byte == b'`')
    }

    fn token(&mut self) -> Kind {
        let facts = self.dialect.facts();
        match self.peek(0) {
            b'\'' => self.quoted(b'\'', self.dialect.escapes_with_backslash(), Kind::Text),
            b'"' if self.dialect.double_quotes_make_strings() => {
                self.quoted(b'"', self.dialect.escapes_with_backslash(), Kind::Text)
            }
            b'"' => self.quoted(b'"', false, Kind::QuotedName),
            b'`' if facts.has_backtick_names => self.quoted(b'`', false, Kind::QuotedName),
            b'[' if facts.has_bracket_names => self.quoted(b']', false, Kind::QuotedName),
            b'$' if facts.has_dollar_quotes => self.dollar_quoted(),
            b'0'..=b'9' => self.number(),
            b'.' if self.peek(1).is_ascii_digit() && !self.after_name() => self.number(),
            byte if starts_word(byte) => self.word_or_prefixed_string(),
            byte if facts.has_user_defined_operators && POSTGRES_OPERATOR_BYTES.contains(&byte) => {
                self.postgres_operator()
            }
            b'@' if facts.has_variables => self.take(1, Kind::Invalid(Fault::Variable)),
            b'?' | b'@' | b'$' | b'#' => self.take(1, Kind::Invalid(Fault::Parameter)),
            b'{' | b'}' if facts.has_braces => self.take(1, Kind::Symbol),
            b':' if starts_word(self.peek(1)) && !self.colon_separates() => {
                self.at += 1;
                self.skip_while(continues_word);
                Kind::Attribute
            }
            byte => match SYMBOLS.iter().find(|symbol| self.rest().starts_with(symbol.as_bytes())) {
                Some(symbol) => self.take(symbol.len(), Kind::Symbol),
                None if b"(),.;:[]+-*/<>=~!%^&|".contains(&byte) => self.take(1, Kind::Symbol),
                None => self.take(1, Kind::Invalid(Fault::StrayCharacter)),
            },
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        loop {
            self.skip_while(|byte| byte.is_ascii_whitespace());
            let start = self.at;
            let kind = if self.rest().is_empty() {
                return None;
            } else if self.starts_line_comment() {
                let ends_at_return = self.dialect.facts().carriage_return_ends_comments;
                self.skip_while(|byte| byte != b'\n' && !(ends_at_return && byte == b'\r'));
                continue;
            } else if self.rest().starts_with(b"/*") {
                match self.block_comment() {
                    Some(fault) => Kind::Invalid(fault),
                    None => continue,
                }
            } else {
                self.token()
            };
            return Some(Token { kind, span: Span::new(start, self.at) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(sql: &str, dialect: Dialect) -> String {
        Lexer::new(sql, dialect).map(|token| token.span.of(sql)).collect::<Vec<_>>().join("¦")
    }

    #[test]
    fn comments_end_where_each_engine_ends_them() {
        assert_eq!(split("a /* /* */ b */ c", Dialect::Postgres), "a¦c");
        assert_eq!(split("a /* /* */ b", Dialect::Sqlite), "a¦b");
        assert_eq!(split("a --\rb", Dialect::Postgres), "a¦b");
        assert_eq!(split("a --\rb", Dialect::Sqlite), "a");
        assert_eq!(split("1--1 # x", Dialect::MYSQL), "1¦-¦-¦1");
        assert_eq!(split("1--\u{a0}x", Dialect::MYSQL), "1¦-¦-¦\u{a0}x");
        assert_eq!(split("1+--x\n2", Dialect::Postgres), "1¦+¦2");
    }

    #[test]
    fn strings_end_where_each_engine_ends_them() {
        assert_eq!(split(r"'a\' b '", Dialect::MYSQL), r"'a\' b '");
        assert_eq!(split(r"'a\' b", Dialect::Postgres), r"'a\'¦b");
        assert_eq!(split(r"E'a\' b' c", Dialect::Postgres), r"E'a\' b'¦c");
        assert_eq!(split("$t$ ' $$ $t$ a$t$", Dialect::Postgres), "$t$ ' $$ $t$¦a$t$");
        assert_eq!(split("[a ']]", Dialect::Sqlite), "[a ']¦]");
    }
}
