use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::Comparison;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// The question says "at least 3", and the query says `> 3`.
    ///
    /// The bound is included, where that changes the result.
    ///
    /// It is probable, because the words may be about another number.
    name: "excluded-bound", when: Answered, check: check
};

const AT_LEAST: &str = "at least #|no less than #|no fewer than #|# or more|至少#|不少于#|不低于#";
const AT_MOST: &str =
    "at most #|no more than #|not more than #|not have more than #|# or fewer|# or less|至多#|不超过#|不高于#";

fn finding(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let (phrases, operator) = match filter.test {
        Test::Compare(Comparison::Greater) => (AT_LEAST, " >= "),
        Test::Compare(Comparison::Less) => (AT_MOST, " <= "),
        _ => return None,
    };
    let number = inspection.text(filter.literal);
    // The 1 of "1,000" is no number of its own.
    let (_, after) = inspection.question.text.split_once(number)?;
    let goes_on = after.strip_prefix([',', '.']).unwrap_or(after).starts_with(|next: char| next.is_ascii_digit());
    let is_only_use = !goes_on
        && inspection.question.text.matches(number).count() == 1
        && inspection.filters().iter().filter(|other| inspection.text(other.literal) == number).count() == 1
        && filter.subject.span < filter.literal.span;
    let edits = [Edit::replace(inspection.editor().between(filter.subject, filter.literal), operator)];
    if !is_only_use
        || !inspection.question.says(&phrases.replace('#', number))
        || !inspection.data().would_change(&edits).is_true()
    {
        return None;
    }
    let finding = inspection
        .warning(filter.node.span, sentence!("the question includes {} itself, but this leaves it out", number));
    Some(Violation {
        evidence: inspection.data().changed_result(&edits),
        ..finding.with_remedy(Remedy::likely(sentence!("include {}", number), edits))
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.filters().iter().filter_map(|filter| finding(inspection, filter)).collect()
}
