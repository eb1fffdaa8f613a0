//! Every way in which engines differ. Nothing here has a default, so a new engine must answer each question.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Sqlite,
    Postgres,
    MySql,
    DuckDb,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitForm {
    /// `LIMIT 5, 10` or `LIMIT 10 OFFSET 5`.
    CommaOrOffset,
    /// `LIMIT 10 OFFSET 5`.
    OffsetLast,
    /// `OFFSET 5 LIMIT 10`.
    OffsetFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalForm {
    None,
    /// `INTERVAL '7 days'`.
    OneString,
    /// `INTERVAL 7 DAY`.
    NumberAndUnit,
    /// `INTERVAL '7' DAY`.
    StringAndUnit,
}

#[derive(Debug)]
pub struct DialectFacts {
    pub name: &'static str,

    // How text is split into tokens. The guard rests on these.
    /// `#` starts a comment.
    pub has_hash_comments: bool,
    /// `--` starts a comment only before a space, so `1--1` is 2.
    pub dash_comments_need_space: bool,
    pub carriage_return_ends_comments: bool,
    /// The server runs what is inside `/*! … */`.
    pub has_executable_comments: bool,
    /// `/*+ … */` may be read by the server or by an extension.
    pub has_optimizer_hints: bool,
    pub nests_block_comments: bool,
    pub names_may_start_with_digits: bool,
    /// `b'01'` and `n'text'` are one token each.
    pub has_bit_and_national_strings: bool,
    /// `e'a\'b'` takes backslash escapes.
    pub has_escape_strings: bool,
    /// `U&'…'` and `U&"…"` spell characters by number.
    pub has_unicode_escapes: bool,
    pub has_dollar_quotes: bool,
    pub has_backtick_names: bool,
    pub has_bracket_names: bool,
    /// Any run of symbols is one operator.
    pub has_user_defined_operators: bool,
    /// `@name` is a variable rather than a parameter.
    pub has_variables: bool,
    /// To the others, a no-break space is a letter.
    pub splits_at_unicode_spaces: bool,
    /// `1_000` is a number.
    pub has_digit_separators: bool,
    /// `{'a': 1}` is a value, and a colon may follow a name.
    pub has_braces: bool,

    // Grammar.
    /// The parser's grammar that is nearest to this engine's.
    pub grammar: Grammar,
    /// `&&` is AND and `!` is NOT.
    pub has_symbolic_logic: bool,
    /// Two queries that differ in the case of a table's name may differ in meaning.
    pub keeps_case_of_unreserved_words: bool,
    /// `t.order` needs no quotes.
    pub takes_keywords_after_dots: bool,
    pub takes_unquoted_non_ascii_names: bool,
    /// People write strings in double quotes on this engine.
    pub tolerates_double_quoted_strings: bool,
    pub has_fetch_first: bool,
    /// `TABLE t` is `SELECT * FROM t`.
    pub has_table_queries: bool,
    /// Reserved words that open syntax which the resolver does not follow.
    pub unchecked_keywords: &'static str,
    /// A query may open with FROM, and leave out `SELECT *`.
    pub has_from_first: bool,
    pub limit_offset_form: LimitForm,
    pub has_ilike: bool,
    /// LIKE ignores case by default.
    pub reads_like_without_case: bool,
    /// `COUNT(*) FILTER (WHERE …)`.
    pub has_aggregate_filter: bool,
    /// `GROUP_CONCAT(x SEPARATOR ',')`.
    pub has_separator_keyword: bool,
    pub has_double_equals: bool,
    /// `x::int`.
    pub has_postfix_casts: bool,
    pub has_nulls_last: bool,
    /// `FROM dual` reads no table.
    pub has_dual: bool,
    pub interval_form: IntervalForm,

    // Names and their scope.
    pub folds_unquoted_names: bool,
    pub folds_non_ascii_names: bool,
    /// Two tables may differ in case alone.
    pub table_names_keep_case: bool,
    /// Even where tables' names do not.
    pub cte_names_ignore_case: bool,
    /// A name may have three parts: catalog, schema and table.
    pub has_catalogs: bool,
    pub schemas_are_databases: bool,
    /// A JOIN's condition cannot see the tables before a comma, nor those joined later.
    pub comma_binds_looser_than_join: bool,
    pub sees_aliases_in_where: bool,
    pub subqueries_are_always_lateral: bool,
    /// `SELECT a + 1 AS b, b * 2`.
    pub sees_earlier_aliases_in_items: bool,
    /// Select-list aliases may stand in HAVING, and inside expressions of GROUP BY and ORDER BY.
    pub sees_aliases_in_expressions: bool,
    /// In HAVING, an alias wins over a column of its name that is not grouped by.
    pub having_prefers_aliases: bool,
    pub having_sees_only_selected_columns: bool,
    /// A key of ORDER BY or GROUP BY may name a select item that has no alias.
    pub orders_by_output_names: bool,
    pub ctes_are_always_recursive: bool,
    pub has_rowid: bool,
    /// A table's name is a value.
    pub has_row_values: bool,
    /// In `a.t`, `a` may be the database's own name.
    pub names_database_for_schema: bool,
    /// `address.city` may be a field of a column, and `name.upper()` a call.
    pub has_dotted_values: bool,
    /// `row.f` may call the function `f`.
    pub calls_functions_as_fields: bool,
    /// Each with its columns. With none, its only column goes by its alias.
    pub table_functions: &'static [(&'static str, &'static str)],
    /// Beside those that every engine reserves.
    pub reserved_words: &'static str,

    // What belongs to the engine itself. The guard rests on these too.
    pub system_table_prefixes: &'static [&'static str],
    pub system_tables: &'static [&'static str],
    /// Otherwise they count only for a name that has no schema.
    pub system_prefixes_apply_in_any_schema: bool,
    pub system_schemas: &'static [&'static str],
    pub system_catalog: Option<&'static str>,
    pub schema_of_built_in_functions: Option<&'static str>,
    /// `FROM 'x.csv'` reads a file, and some table functions do too.
    pub reads_files_as_tables: bool,
    /// Such as `::regclass`.
    pub has_casts_that_read_the_catalog: bool,
    /// Nothing but a view's text says that it calls a stored function.
    pub views_hide_function_calls: bool,
    /// A generated column's expression must be cut out of its CREATE TABLE.
    pub keeps_whole_table_definitions: bool,

    // Types and values.
    /// Text used as a number is converted silently instead of being an error.
    pub coerces_text: bool,
    pub compares_text_with_numbers_as_numbers: bool,
    /// Text is never equal to a number, and always greater.
    pub sorts_text_above_numbers: bool,
    /// `day > '2026-03-01'` and `id = '1'` are errors.
    pub needs_typed_literals: bool,
    pub stores_dates_as_text: bool,
    pub stores_whole_decimals_as_integers: bool,
    pub has_exact_decimals: bool,
    pub sums_reals_in_single_precision: bool,
    /// `5/2` is 2.5 rather than 2.
    pub divides_integers_exactly: bool,
    /// A quotient of decimals has only as many places as they have, so that `725 / 100.0` is 7.3.
    pub rounds_quotients: bool,
    /// `ROUND(x, 2)` is an error for a floating-point number.
    pub rounds_only_decimals_to_places: bool,
    /// `a - b` takes 2026-03-01 for 20260301.
    pub subtracts_dates_as_numbers: bool,
    pub sorts_nulls_low: bool,
    /// An ungrouped column beside an aggregate runs, taking its value from some row.
    pub accepts_bare_columns: bool,
    /// Such a column comes from the row that holds the query's only `MIN` or `MAX`.
    pub takes_bare_columns_from_extreme_row: bool,
    pub takes_first_row_of_scalar_subquery: bool,
    /// `MAX(a, b)` compares its arguments within one row.
    pub has_extremes_of_arguments: bool,

    // Planning and running.
    /// A scan may cost so much that every read of ours must pass the cost gate.
    pub is_distributed: bool,
    /// EXPLAIN may run a query's subqueries.
    pub plans_by_running: bool,
    /// A narrowly granted account is told "permission denied" for a name that does not exist.
    pub reports_typos_as_denials: bool,
    /// The others copy a WITH query for each use.
    pub computes_shared_ctes_once: bool,
    pub flattens_limited_subqueries: bool,
    /// A clause that ends a subquery and stops the planner from moving outer conditions into it.
    pub planner_fence: &'static str,

    // How we spell things for it.
    /// Backticks never fall back to being a string, as double quotes do on SQLite.
    pub name_quote: &'static str,
    pub text_type: &'static str,
    pub number_type: &'static str,
    pub timestamp_type: &'static str,
    pub position_function: &'static str,
    /// It counts characters.
    pub length_function: &'static str,
    pub has_string_aggregate: bool,
    /// `x IS NOT TRUE`.
    pub has_truth_tests: bool,
    /// `PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY x)` as an aggregate.
    pub has_percentiles: bool,
    /// A dividend that is multiplied by this keeps all its quotient's digits.
    pub exact_one: &'static str,
    /// What stands before each row of VALUES.
    pub values_row: &'static str,
    /// A column of a UNION whose first two arms are NULL is taken for text.
    pub takes_nulls_of_union_for_text: bool,
    /// A stored moment keeps its own zone, so its day is not the session's.
    pub keeps_zones_of_moments: bool,
    pub dates: DateSql,
}

/// How an engine computes with days. In each, `{0}` is a value and `{1}` a whole number, which may be negative.
#[derive(Debug)]
pub struct DateSql {
    /// A day as a constant, from its ISO spelling.
    pub constant: &'static str,
    /// The local day of a moment. The others take and give days.
    pub day: &'static str,
    pub monday: &'static str,
    pub first_of_month: &'static str,
    pub first_of_quarter: &'static str,
    pub first_of_year: &'static str,
    pub days_later: &'static str,
    /// The year that a day's ISO week belongs to, as a number.
    pub iso_year: &'static str,
    /// `EXTRACT(WEEK …)` counts ISO weeks, and has no other mode.
    pub has_only_iso_weeks: bool,
    /// A day that the month lacks becomes the month's last.
    pub months_later: &'static str,
}
