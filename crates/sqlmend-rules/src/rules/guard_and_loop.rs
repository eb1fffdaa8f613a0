//! Findings that the guard and the loop raise, listed here so that every name has an explanation.

use sqlmend_sql::RuleId;

use super::Rule;

pub(super) const RULES: &[Rule] = &[
    rule! {
        /// The text is not one query that sqlmend can read.
        ///
        /// What cannot be parsed never runs. The message gives the place and what was expected there.
        name: RuleId::SYNTAX.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The database rejected the query, and no rule explains why.
        ///
        /// The message is the engine's own.
        name: RuleId::DATABASE.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// Something to know about an answer that was compiled from the definitions.
        ///
        /// It has no rows, a row of its ranking is the group with no value, or a model chose the request.
        name: RuleId::METRIC_QUERY.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// A fix assumed something.
        ///
        /// It is a note where the fix is the one likely reading, and a warning where the fix had to guess.
        name: RuleId::ASSUMPTION.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query ran as it was written, and the answer has other rows.
        ///
        /// The evidence gives both results, and the query as written is an alternative. It is a note if every fix was
        /// certain, and a warning if one was only likely, or a model made it.
        name: RuleId::CHANGED_RESULT.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// A verified query's dates were moved with the calendar (a note).
        ///
        /// They stood for a phrase such as "last month" on the day that it was verified. Nothing else in it changes.
        name: RuleId::MOVED_DATES.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// A model's repair changed a filter, measure, grouping or limit that no finding called for.
        ///
        /// Such a repair never replaces a query that ran. If nothing else ran, it is the answer, with this warning.
        name: RuleId::MEANING_CHANGED.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// With `--effort high`, the queries that were written for the question gave different results.
        ///
        /// It is a note if the answer won the vote, and a warning if another result had as much support.
        name: RuleId::DISAGREEMENT.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The model was shown a warning, and kept its query.
        ///
        /// The note gives the model's reason. The warning stays, because the reason has not been checked.
        name: RuleId::QUERY_KEPT.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The same alternative has been taken more than once.
        ///
        /// The note gives the lines of the semantic file that would make it hold for every question.
        name: RuleId::SUGGESTED_RULE.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The model chose one reading of the question, and said which.
        ///
        /// The note gives its own words. If you meant something else, ask again and say so.
        name: RuleId::MODEL_ASSUMPTION.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The embedded model was unsure of the query that it wrote.
        ///
        /// It gave its own query a chance of less than one in 250. Such queries are usually wrong. Asking it again would
        /// not help, so no repair is tried.
        name: RuleId::UNSURE.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The statement writes, locks, or does more than read. It is refused, and never repaired.
        name: RuleId::READ_ONLY.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query is past a limit of size, nesting or chain length. It is refused.
        name: RuleId::SIZE_LIMIT.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query calls a function that is not on the allow-list. It is refused.
        name: RuleId::FUNCTION_NOT_ALLOWED.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query reads a table that the policy does not allow. It is refused.
        name: RuleId::TABLE_NOT_ALLOWED.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query touches a column that the policy hides. It is refused, but `*` just leaves such columns out.
        name: RuleId::HIDDEN_COLUMN.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// The query reads a system catalog, and the policy does not allow that. It is refused.
        name: RuleId::SYSTEM_CATALOG.name(), when: Elsewhere, check: |_| Vec::new()
    },
    rule! {
        /// A row filter cannot be applied, usually because an attribute was not given. The query is refused.
        name: RuleId::ROW_FILTER.name(), when: Elsewhere, check: |_| Vec::new()
    },
];
