use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::Comparison;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// A filter asks for dates or numbers beyond those that the table holds (a note).
    ///
    /// The note gives the range of the data. It is never repaired: last year's figure does not answer a question about
    /// this year.
    name: "range-outside-data", when: Answered, check: check
};

fn finding(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let Test::Compare(comparison) = filter.test else { return None };
    let Clause::Where = filter.clause else { return None };
    // `strftime('%Y', day) = '2031'` is about the range of `day`.
    let column = filter.column.or_else(|| {
        filter.subject.walk().find(|part| part.ty.is_dated()).and_then(|part| inspection.tree.base(part))
    })?;
    let is_ranged = filter.column.is_none()
        || filter.literal.number().is_some()
        || filter.literal.text().and_then(sqlmend_sql::dates::read).is_some();
    if !is_ranged {
        return None;
    }
    let name = inspection.data().column_sql(column);
    let table = inspection.catalog.sql_name(column.table);
    // Apart, each end is one step into an index. Together they make SQLite read the table.
    let sql = format!("SELECT (SELECT MIN({name}) FROM {table}), (SELECT MAX({name}) FROM {table})");
    let rows = inspection
        .probe(crate::inspect::Reach::BaseTables, crate::inspect::Extent::LikeQuery, sql, || {
            inspection.catalog.label(column)
        })
        .known()?;
    let [low, high] = &rows.rows.first()?[..] else { return None };
    let wanted = filter.literal.text().unwrap_or(inspection.text(filter.literal));
    let order = |bound: &sqlmend_catalog::Value| match bound.as_f64() {
        Some(number) => filter.literal.number()?.partial_cmp(&number),
        None if wanted.len() < 4 => None,
        None => Some(wanted.cmp(bound.as_text()?.get(..wanted.len())?)),
    };
    let below = order(low)?.is_lt();
    let above = order(high)?.is_gt();
    let outside = match comparison {
        Comparison::Greater | Comparison::GreaterOrEqual => above,
        Comparison::Less | Comparison::LessOrEqual => below,
        Comparison::Equal => above || below,
        Comparison::NotEqual => false,
    };
    let message =
        sentence!("{} lies outside the range of {}", inspection.text(filter.literal), inspection.catalog.label(column));
    outside.then(|| {
        inspection.note(filter.literal.span, message).with_evidence(sentence!("the data runs from {} to {}", low, high))
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if !inspection.found_nothing() {
        return Vec::new();
    }
    inspection.filters().iter().filter_map(|filter| finding(inspection, filter)).collect()
}
