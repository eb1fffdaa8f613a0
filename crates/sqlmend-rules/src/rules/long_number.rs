use sqlmend_catalog::Type;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// A long id that is kept as text is compared with a number, and both lose their last digits.
    ///
    /// Past 15 digits, neighbouring ids are then equal. The number is put in quotes.
    ///
    /// It is proved: nobody asks for the ids that are nearly this one.
    name: "long-number", when: Answered, permits: FilterValue, check: check
};

const EXACT_DIGITS: usize = 15;

fn finding(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let digits = inspection.text(filter.literal);
    let is_long = digits.len() > EXACT_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_long || filter.subject.ty != Type::Text || filter.is_ordering() {
        return None;
    }
    let quoted = inspection.dialect.string(digits);
    let remedy =
        Remedy::certain(sentence!("write {} for {}", quoted, digits), [Edit::replace(filter.literal.span, &quoted)]);
    let message = sentence!(
        "{} is compared as a number, which keeps only its first 15 digits",
        inspection.quote(filter.subject.span)
    );
    inspection.warning_if_it_matters(filter.literal.span, message, remedy)
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.filters().iter().filter_map(|filter| finding(inspection, filter)).collect()
}
