use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::{Comparison, Op};
use sqlmend_sql::{Edit, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A bound may be meant to include its own value or not.
    ///
    /// The other reading is offered where the question gives the bound with a word that has both, such as "from", "until" or
    /// "within", or where the query includes a bound that the question gives with "over" or "before". It is always a choice.
    name: "inclusive-bound", when: Choosing, check: check
};

const EITHER_WAY: &str = "from|since|until|till|by|up to|within|between|以上|以下|以内|之间|截至|起";
const LEAVING_OUT: &str =
    "over|above|more than|greater than|after|under|below|less than|fewer than|before|超过|大于|小于";

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut readings = Vec::new();
    for filter in inspection.filters() {
        let Test::Compare(comparison) = filter.test else { continue };
        let (operator, includes) = match comparison {
            Comparison::Greater => (" >= ", true),
            Comparison::Less => (" <= ", true),
            Comparison::GreaterOrEqual => (" > ", false),
            Comparison::LessOrEqual => (" < ", false),
            Comparison::Equal | Comparison::NotEqual => continue,
        };
        let bound = filter.literal.text().unwrap_or(inspection.text(filter.literal));
        let is_open = inspection.question.says(if includes { EITHER_WAY } else { LEAVING_OUT });
        let is_plain = matches!(filter.node.op, Op::Compare(_)) && filter.subject.span < filter.literal.span;
        if !is_plain || !is_open || !inspection.question.text.contains(bound) {
            continue;
        }
        let label =
            if includes { sentence!("include {} itself", bound) } else { sentence!("leave out {} itself", bound) };
        let edit = Edit::replace(inspection.editor().between(filter.subject, filter.literal), operator);
        readings.push(inspection.choice(filter.node.span, label, [edit]));
    }
    readings
}
