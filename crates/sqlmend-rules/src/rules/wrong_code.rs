use sqlmend_metrics::profile::codes_in_comment;
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::Comparison;
use sqlmend_sql::{Edit, Remedy, Violation, sentence, stems};

use super::Rule;
use crate::inspect::filters::Filter;
use crate::inspect::{Inspection, Question};

pub(super) const RULE: Rule = rule! {
    /// A filter uses a code whose label is not the one that the question names.
    ///
    /// The column's comment, or the semantic file, gives each code its label. The code of the question's label is offered.
    ///
    /// This is probable, since "waiting to be shipped" names one label and means another. A question with a negation, and a query
    /// that has several codes of the column, are left alone.
    name: "wrong-code", when: Answered, permits: FilterValue, check: check
};

const TURNS_THE_MEANING: &str = "not|never|no|without|except|excluding|other than|yet|waiting|awaiting|before|non|\
    未|没|不|非|除|尚|等待";

fn finding(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let column = inspection.catalog.column(filter.column?);
    let codes = codes_in_comment(column.comment.as_deref()?);
    let written = filter.literal.text().unwrap_or(inspection.text(filter.literal));
    let (_, own_label) = codes.iter().find(|(code, _)| *code == written)?;
    let is_alone = inspection.filters().iter().filter(|other| other.column == filter.column).count() == 1;
    let question = &inspection.question;
    // A word that the query accounts for in another way, such as a table's name, is not about this column.
    let query_words = stems(inspection.sql);
    let is_asked = |label: &str| label.chars().count() > 1 && question.says(&label.to_lowercase());
    let is_open = |label: &str| is_asked(label) && !stems(label).iter().all(|word| query_words.contains(word));
    let asked: Vec<_> = codes.iter().filter(|(_, label)| is_open(label)).collect();
    let [(code, label)] = asked[..] else { return None };
    let rest = question.text.replace(&label.to_lowercase(), " ");
    let is_turned = Question::new(&rest, "").says(TURNS_THE_MEANING);
    if filter.test != Test::Compare(Comparison::Equal) || !is_alone || question.suggests(own_label) || is_turned {
        return None;
    }
    let literal = if filter.literal.text().is_some() { inspection.dialect.string(code) } else { (*code).to_owned() };
    let message =
        sentence!("{} in {} means {}, and the question asks about {}", written, column.name, own_label, label);
    let remedy = Remedy::likely(
        sentence!("use {}, which means {}", literal, label),
        [Edit::replace(filter.literal.span, &literal)],
    );
    inspection.warning_if_it_matters(filter.literal.span, message, remedy.only_offered())
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.filters().iter().filter_map(|filter| finding(inspection, filter)).collect()
}
