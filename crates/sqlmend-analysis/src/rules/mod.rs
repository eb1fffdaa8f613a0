//! The rules. Each file holds one: its explanation, how it is detected and how it is fixed.

use crate::Finding;
use crate::inspect::Scene;

pub(crate) use self::unknown_column::scales_by_hundred;

/// A rule's name, its explanation and when it runs.
#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    documentation: &'static str,
    pub(crate) when: When,
    pub(crate) check: fn(&Scene) -> Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    /// Our parser or the engine's could not read the query. It may have no tree.
    Unreadable,
    /// The engine rejected it.
    Failed,
    Parsed,
    /// With a tree or without.
    Always,
    /// The engine accepted it, though it may not have run.
    Prepared,
    Answered,
    /// The guard or the loop raises it, so it cannot be switched off.
    Elsewhere,
}

/// Declares a file's rule. Its doc comment is what `sqlmend rules` and `docs/rules.md` show.
macro_rules! rule {
    ($(#[doc = $line:literal])+ name: $name:expr, when: $when:ident, check: $check:expr) => {
        $crate::rules::Rule {
            name: $name,
            documentation: concat!($($line, "\n"),+),
            when: $crate::rules::When::$when,
            check: $check,
        }
    };
}

macro_rules! in_order {
    ($($module:ident)+) => {
        $(mod $module;)+
        const CHECKED: &[Rule] = &[$($module::RULE),+];
    };
}

mod elsewhere;
mod translation;

// Where two rules blame the same words, the earlier one is heard.
in_order! {
    stray_text quoting foreign_syntax foreign_function
    unknown_table unknown_column ambiguous_column misplaced_aggregate group_by type_mismatch
    double_quoted_string quoted_name equals_null outer_binding
    missing_join_condition unrelated_join empty_join
    contradiction date_format last_day unmatched_literal text_as_number numbers_as_text range_outside_data
    fan_out outer_join_undone not_in_null scalar_subquery_rows and_or_precedence integer_division bare_column
    idle_grouping nulls_first
    empty_result lone_null negative_total count_above_rows repeated_key share_out_of_range
    unused_value excluded_bound question_shape engine_warning
}

pub(crate) const ASSUMPTION: &str = "assumption";
pub(crate) const DATABASE: &str = "database";
pub const MEANING_CHANGED: &str = "meaning-changed";
pub const PROMPT_TRUNCATED: &str = "prompt-truncated";

impl Rule {
    /// One sentence.
    pub fn summary(&self) -> &'static str {
        self.documentation.lines().next().unwrap_or_default().trim()
    }

    /// Markdown, beginning with the summary.
    pub fn explanation(&self) -> String {
        self.documentation.lines().map(str::trim).collect::<Vec<_>>().join("\n")
    }

    pub fn can_be_disabled(&self) -> bool {
        self.when != When::Elsewhere
    }
}

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKED.iter().chain(elsewhere::RULES)
}

/// Whether a finding could be why a query is too slow or too costly.
pub fn explains_cost(finding: &Finding) -> bool {
    [missing_join_condition::RULE.name, unrelated_join::RULE.name].contains(&finding.rule.as_str())
}
