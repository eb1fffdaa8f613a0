//! The rules. Each file holds one: its explanation, how it is detected and how it is fixed.

use sqlmend_metrics::profile::Topic;
use sqlmend_sql::{Permits, RuleId, Violation};

use crate::inspect::Inspection;

pub(crate) use self::metric_definition::{Agreement, agreement};
pub(crate) use self::unknown_column::scales_by_hundred;

/// A rule's name, its explanation and when it runs.
#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    documentation: &'static str,
    pub(crate) when: When,
    pub(crate) permits: Permits,
    pub(crate) check: fn(&Inspection) -> Vec<Violation>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum When {
    /// Our parser or the engine's could not read the query. It may have no tree.
    Unreadable,
    /// The engine rejected it.
    Failed,
    /// We could read it, whatever the engine then said.
    Parsed,
    /// With a tree or without.
    Always,
    /// The engine accepted it, though it may not have run.
    Prepared,
    /// It ran, and its rows are at hand.
    Answered,
    /// It ran, and the rule offers another reading of the question. That is an alternative, and never a finding.
    Choosing,
    /// The guard or the loop raises it, so it cannot be switched off.
    Elsewhere,
}

/// Declares a file's rule. Its doc comment is what `sqlmend rules` and `docs/rules.md` show.
macro_rules! rule {
    ($(#[doc = $line:literal])+ name: $name:expr, when: $when:ident, check: $check:expr) => {
        rule! { $(#[doc = $line])+ name: $name, when: $when, permits: WhatItBlames, check: $check }
    };
    ($(#[doc = $line:literal])+ name: $name:expr, when: $when:ident, permits: $permits:ident, check: $check:expr) => {
        $crate::rules::Rule {
            name: $name,
            documentation: concat!($($line, "\n"),+),
            when: $crate::rules::When::$when,
            permits: sqlmend_sql::Permits::$permits,
            check: $check,
        }
    };
}

mod ambiguous_column;
mod and_or_precedence;
mod average_of_averages;
mod bare_column;
mod contradiction;
mod count_above_rows;
mod count_of_everything;
mod date_format;
mod defined_filter;
mod distinct_count;
mod distinct_rows;
mod double_quoted_string;
mod dropped_filter;
mod empty_groups;
mod empty_join;
mod empty_result;
mod engine_warning;
mod epoch_unit;
mod equals_null;
mod excluded_bound;
mod fan_out;
mod flagged_rows;
mod foreign_function;
mod foreign_syntax;
mod group_by;
mod guard_and_loop;
mod half_key;
mod house_rule;
mod idle_grouping;
mod imported;
mod inclusive_bound;
pub(crate) mod integer_division;
mod interval_part;
mod last_day;
mod limit_before_total;
mod lone_null;
mod long_number;
mod metric_definition;
mod minor_unit;
mod misplaced_aggregate;
mod missing_join_condition;
mod mixed_currencies;
mod negative_base;
mod negative_total;
mod nested_value;
mod not_in_null;
mod null_in_sum;
mod null_rows;
mod nulls_first;
mod numbers_as_text;
mod other_column;
mod outer_binding;
mod outer_count;
mod outer_join_undone;
mod period_before;
mod question_shape;
mod quoted_name;
mod quoting;
mod range_outside_data;
mod repeated_delivery;
mod repeated_key;
mod scalar_subquery_rows;
mod server_clock;
mod share_out_of_range;
mod share_scale;
mod single_precision;
mod snapshot_total;
mod stale_copy;
mod stand_in_value;
mod stray_text;
mod sum_distinct;
mod summed_distinct_counts;
mod text_as_number;
mod tied_limit;
mod time_range;
mod type_mismatch;
mod union_before_total;
mod unknown_column;
mod unknown_table;
mod unmatched_literal;
mod unread_table;
mod unrelated_join;
mod unused_value;
mod versioned_rows;
mod week_year;
mod window_frame;
mod wrong_code;

/// Where two rules blame the same words, the earlier one is heard.
const CHECKED: &[Rule] = &[
    stray_text::RULE,
    quoting::RULE,
    foreign_syntax::RULE,
    foreign_function::RULE,
    unknown_table::RULE,
    unknown_column::RULE,
    ambiguous_column::RULE,
    misplaced_aggregate::RULE,
    group_by::RULE,
    type_mismatch::RULE,
    metric_definition::RULE,
    double_quoted_string::RULE,
    quoted_name::RULE,
    equals_null::RULE,
    outer_binding::RULE,
    missing_join_condition::RULE,
    unrelated_join::RULE,
    empty_join::RULE,
    contradiction::RULE,
    epoch_unit::RULE,
    date_format::RULE,
    last_day::RULE,
    time_range::RULE,
    server_clock::RULE,
    house_rule::RULE,
    stale_copy::RULE,
    repeated_delivery::RULE,
    versioned_rows::RULE,
    half_key::RULE,
    dropped_filter::RULE,
    long_number::RULE,
    wrong_code::RULE,
    nested_value::RULE,
    unmatched_literal::RULE,
    text_as_number::RULE,
    numbers_as_text::RULE,
    range_outside_data::RULE,
    fan_out::RULE,
    outer_join_undone::RULE,
    not_in_null::RULE,
    scalar_subquery_rows::RULE,
    and_or_precedence::RULE,
    integer_division::RULE,
    bare_column::RULE,
    idle_grouping::RULE,
    nulls_first::RULE,
    empty_result::RULE,
    lone_null::RULE,
    snapshot_total::RULE,
    mixed_currencies::RULE,
    stand_in_value::RULE,
    outer_count::RULE,
    count_of_everything::RULE,
    sum_distinct::RULE,
    summed_distinct_counts::RULE,
    average_of_averages::RULE,
    null_in_sum::RULE,
    union_before_total::RULE,
    limit_before_total::RULE,
    single_precision::RULE,
    negative_base::RULE,
    minor_unit::RULE,
    week_year::RULE,
    interval_part::RULE,
    window_frame::RULE,
    period_before::RULE,
    negative_total::RULE,
    count_above_rows::RULE,
    repeated_key::RULE,
    share_out_of_range::RULE,
    unused_value::RULE,
    unread_table::RULE,
    excluded_bound::RULE,
    question_shape::RULE,
    engine_warning::RULE,
    imported::RULE,
    // Other readings, likeliest first.
    defined_filter::RULE,
    flagged_rows::RULE,
    distinct_rows::RULE,
    distinct_count::RULE,
    tied_limit::RULE,
    null_rows::RULE,
    empty_groups::RULE,
    share_scale::RULE,
    inclusive_bound::RULE,
    other_column::RULE,
];

pub(crate) const METRIC_DEFINITION: RuleId = metric_definition::RULE.id();
/// These are about the data, and hold however the query was written.
pub(crate) const ABOUT_THE_DATA: [RuleId; 2] = [engine_warning::RULE.id(), imported::RULE.id()];
pub(crate) const EMPTY_RESULT: RuleId = empty_result::RULE.id();

impl Rule {
    pub const fn id(&self) -> RuleId {
        RuleId::new(self.name)
    }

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

pub(crate) const STRAY_TEXT: RuleId = stray_text::RULE.id();

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKED.iter().chain(guard_and_loop::RULES)
}

/// Whether a rule's finding could be why a query is too slow or too costly.
pub fn explains_cost(rule_name: &str) -> bool {
    [missing_join_condition::RULE.name, unrelated_join::RULE.name].contains(&rule_name)
}

/// The kind of house rule that would settle what a rule offers.
pub fn house_rule_topic(rule_name: &str) -> Option<Topic> {
    let topics = [
        (flagged_rows::RULE, Topic::Exclusion),
        (repeated_delivery::RULE, Topic::Repeats),
        (versioned_rows::RULE, Topic::Versions),
        (snapshot_total::RULE, Topic::Snapshot),
        (stale_copy::RULE, Topic::StaleCopy),
        (mixed_currencies::RULE, Topic::Currency),
        (stand_in_value::RULE, Topic::StandIn),
    ];
    topics.into_iter().find(|(rule, _)| rule.name == rule_name).map(|(_, topic)| topic)
}
