//! How engines differ, as named questions, so that callers never ask which engine they face.

use std::borrow::Cow;

use crate::SqlMode;
use crate::reserved::is_reserved;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Sqlite,
    Postgres,
    MySql(SqlMode),
    MariaDb(SqlMode),
    Trino,
}

impl Dialect {
    pub const MYSQL: Self = Self::MySql(SqlMode::USUAL);
    pub const MARIADB: Self = Self::MariaDb(SqlMode::USUAL);

    fn sql_mode(self) -> Option<SqlMode> {
        match self {
            Self::MySql(mode) | Self::MariaDb(mode) => Some(mode),
            Self::Sqlite | Self::Postgres | Self::Trino => None,
        }
    }

    /// Whether `"paid"` is a string even where a column has that name.
    pub fn double_quotes_make_strings(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.ansi_quotes)
    }

    pub fn pipes_mean_or(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.pipes_as_concat)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::MySql(_) => "MySQL",
            Self::MariaDb(_) => "MariaDB",
            Self::Trino => "Trino",
        }
    }

    pub fn is_mysql_family(self) -> bool {
        matches!(self, Self::MySql(_) | Self::MariaDb(_))
    }

    /// Whether it keeps to standard SQL on quotes, types and the scope of names.
    pub fn is_strict(self) -> bool {
        matches!(self, Self::Postgres | Self::Trino)
    }

    /// Whether `day > '2026-03-01'` and `id = '1'` are errors.
    pub fn needs_typed_literals(self) -> bool {
        self == Self::Trino
    }

    /// Whether a scan may cost so much that even a probe must pass the cost gate.
    pub fn is_distributed(self) -> bool {
        self == Self::Trino
    }

    /// What follows a whole number to make a division by it, or of it, keep the fraction.
    pub fn fraction(self) -> &'static str {
        if self.rounds_quotients() { ".000000" } else { ".0" }
    }

    /// Whether a quotient of decimals has only as many places as they have, so that `725 / 100.0` is 7.3.
    pub fn rounds_quotients(self) -> bool {
        self == Self::Trino
    }

    /// Whether `5/2` is 2.5 rather than 2.
    pub fn divides_integers_exactly(self) -> bool {
        self.is_mysql_family()
    }

    pub fn sorts_nulls_low(self) -> bool {
        !self.is_strict()
    }

    /// Whether an ungrouped column beside an aggregate runs, taking its value from some row.
    pub fn accepts_bare_columns(self) -> bool {
        matches!(self, Self::Sqlite | Self::MariaDb(_))
    }

    /// Whether such a column comes from the row that holds the query's only `MIN` or `MAX`.
    pub fn takes_bare_columns_from_extreme_row(self) -> bool {
        self == Self::Sqlite
    }

    pub fn takes_first_row_of_scalar_subquery(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether people write strings in double quotes on this engine.
    pub fn tolerates_double_quoted_strings(self) -> bool {
        !self.is_strict()
    }

    pub fn folds_unquoted_names(self) -> bool {
        self == Self::Postgres
    }

    pub fn stores_dates_as_text(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether text used as a number is converted silently instead of being an error.
    pub fn coerces_text(self) -> bool {
        !self.is_strict()
    }

    pub fn escapes_with_backslash(self) -> bool {
        self.sql_mode().is_some_and(|mode| !mode.no_backslash_escapes)
    }

    pub fn sees_aliases_in_where(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether select-list aliases may stand in HAVING, and inside expressions of GROUP BY and ORDER BY.
    pub fn sees_aliases_in_expressions(self) -> bool {
        !self.is_strict()
    }

    /// Whether a key of ORDER BY or GROUP BY may name a select item that has no alias.
    pub fn orders_by_output_names(self) -> bool {
        self != Self::Sqlite
    }

    pub fn ctes_are_always_recursive(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether a narrowly granted account is told "permission denied" for a name that does not exist.
    pub fn reports_typos_as_denials(self) -> bool {
        self.is_mysql_family()
    }

    /// Whether EXPLAIN may run a query's subqueries.
    pub fn plans_by_running(self) -> bool {
        self.is_mysql_family()
    }

    pub fn has_rowid(self) -> bool {
        self == Self::Sqlite
    }

    /// Whether a table's name is a value, and `row.f` may call the function `f`.
    pub fn has_row_values(self) -> bool {
        self == Self::Postgres
    }

    pub fn quote(self, name: &str) -> String {
        // Backticks never fall back to being a string, as double quotes do on SQLite.
        let mark = if self.is_strict() { "\"" } else { "`" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// The name as a query must spell it: quoted only where it has to be.
    pub fn identifier(self, name: &str) -> Cow<'_, str> {
        let plain_char = |c: char| c == '_' || c.is_ascii_alphanumeric() || (c.is_alphabetic() && self != Self::Trino);
        let plain = name.chars().all(plain_char)
            && name.chars().next().is_some_and(|first| !first.is_ascii_digit())
            && !(self.folds_unquoted_names() && name.chars().any(char::is_uppercase))
            && !self.reserves(name);
        if plain { Cow::Borrowed(name) } else { Cow::Owned(self.quote(name)) }
    }

    pub fn reserves(self, word: &str) -> bool {
        is_reserved(self, word)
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
        let target = match self {
            Self::Sqlite | Self::Postgres => "TEXT",
            Self::MySql(_) | Self::MariaDb(_) => "CHAR",
            Self::Trino => "VARCHAR",
        };
        format!("CAST({expression} AS {target})")
    }

    pub fn cast_to_number(self, expression: &str) -> String {
        let target = match self {
            Self::Sqlite => "REAL",
            Self::Postgres => "NUMERIC",
            Self::MySql(_) | Self::MariaDb(_) | Self::Trino => "DECIMAL(38, 10)",
        };
        format!("CAST({expression} AS {target})")
    }

    /// A clause that ends a subquery and stops the planner from moving outer conditions into it.
    pub fn planner_fence(self) -> &'static str {
        match self {
            Self::Sqlite => "LIMIT -1 OFFSET 0",
            Self::Postgres => "OFFSET 0",
            Self::MySql(_) | Self::MariaDb(_) | Self::Trino => "LIMIT 9223372036854775807",
        }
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
