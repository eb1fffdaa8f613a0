//! How engines differ, as named questions, so that callers never ask which engine they face.

mod duckdb;
mod facts;
mod mariadb;
mod mysql;
mod postgres;
mod reserved;
mod sqlite;
mod trino;

use std::borrow::Cow;

pub use self::facts::{DateSql, DialectFacts, Grammar, IntervalForm, LimitForm};
use crate::SqlMode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Sqlite,
    Postgres,
    MySql(SqlMode),
    MariaDb(SqlMode),
    Trino,
    DuckDb,
}

impl Dialect {
    pub const MYSQL: Self = Self::MySql(SqlMode::USUAL);
    pub const MARIADB: Self = Self::MariaDb(SqlMode::USUAL);

    fn sql_mode(self) -> Option<SqlMode> {
        match self {
            Self::MySql(mode) | Self::MariaDb(mode) => Some(mode),
            Self::Sqlite | Self::Postgres | Self::Trino | Self::DuckDb => None,
        }
    }

    /// Whether `"paid"` is a string even where a column has that name.
    pub fn double_quotes_make_strings(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.ansi_quotes)
    }

    pub fn pipes_mean_or(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.pipes_as_concat)
    }

    pub fn facts(self) -> &'static DialectFacts {
        match self {
            Self::Sqlite => &sqlite::FACTS,
            Self::Postgres => &postgres::FACTS,
            Self::MySql(_) => &mysql::FACTS,
            Self::MariaDb(_) => &mariadb::FACTS,
            Self::Trino => &trino::FACTS,
            Self::DuckDb => &duckdb::FACTS,
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// What follows a whole number to make a division by it, or of it, keep the fraction.
    pub fn fraction(self) -> &'static str {
        if self.facts().rounds_quotients { ".000000" } else { ".0" }
    }

    pub fn escapes_with_backslash(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.no_backslash_escapes)
    }

    pub fn quote(self, name: &str) -> String {
        let mark = self.facts().name_quote;
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// The name as a query must spell it: quoted only where it has to be.
    pub fn identifier(self, name: &str) -> Cow<'_, str> {
        let plain_char = |c: char| {
            c == '_' || c.is_ascii_alphanumeric() || (c.is_alphabetic() && self.facts().takes_unquoted_non_ascii_names)
        };
        let plain = name.chars().all(plain_char)
            && name.chars().next().is_some_and(|first| !first.is_ascii_digit())
            && !(self.facts().folds_unquoted_names && name.chars().any(char::is_uppercase))
            && !self.reserves(name);
        if plain { Cow::Borrowed(name) } else { Cow::Owned(self.quote(name)) }
    }

    pub fn reserves(self, word: &str) -> bool {
        reserved::is_reserved(self.facts().reserved_words, word)
    }

    pub fn string(self, text: &str) -> String {
        let doubled = text.replace('\'', "''");
        if self.escapes_with_backslash() {
            format!("'{}'", doubled.replace('\\', "\\\\"))
        } else {
            format!("'{doubled}'")
        }
    }

    pub fn cast_to_text(self, expression: &str) -> String {
        format!("CAST({expression} AS {})", self.facts().text_type)
    }

    pub fn cast_to_number(self, expression: &str) -> String {
        format!("CAST({expression} AS {})", self.facts().number_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_needed() {
        assert_eq!(Dialect::Postgres.identifier("total"), "total");
        assert_eq!(Dialect::Postgres.identifier("Total"), "\"Total\"");
        assert_eq!(Dialect::Sqlite.identifier("Total"), "Total");
        assert_eq!(Dialect::MYSQL.identifier("rank"), "`rank`");
        assert_eq!(Dialect::Sqlite.identifier("地区"), "地区");
        assert_eq!(Dialect::Sqlite.identifier("a`b c"), "`a``b c`");
    }

    #[test]
    fn strings_cannot_be_escaped_from() {
        assert_eq!(Dialect::MYSQL.string(r"a\' OR 1"), r"'a\\'' OR 1'");
        assert_eq!(Dialect::Postgres.string(r"a\'"), r"'a\'''");
    }
}
