use sqlmend_catalog::Type;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use super::text_as_number::is_number;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Numbers that are stored as text are sorted or compared as text, where '9' comes after '100'.
    ///
    /// Where every value is a number and a cast changes the result, the cast is added. Where some values are not numbers,
    /// the right reading is unclear, and it is a note.
    ///
    /// It is probable, because the order of the text may be the one that is wanted.
    name: "numbers-as-text", when: Answered, check: check
};

/// `bound` is what the column is compared with.
fn finding(inspection: &Inspection, node: &Node, bound: Option<&str>) -> Option<Violation> {
    let column = inspection.tree.base(node)?;
    if node.ty != Type::Text {
        return None;
    }
    let values = inspection.data().values(column).known()?.list;
    let numbers = values.iter().filter(|value| is_number(value)).count();
    // Codes keep their leading zeros, and sort well as text.
    let is_code = values
        .iter()
        .filter_map(|value| value.as_text())
        .any(|text| text.len() > 1 && text.starts_with('0') && !text.starts_with("0."));
    if numbers * 5 < values.len() * 4 || is_code || numbers == 0 {
        return None;
    }
    let mut texts: Vec<&str> = values.iter().filter_map(|value| value.as_text()).chain(bound).collect();
    texts.sort_unstable();
    if texts.iter().map(|text| text.trim().parse::<f64>().ok()).is_sorted() {
        return None;
    }
    let own = inspection.text(inspection.tree.unaliased(node));
    // SQLite compares a text column with a number as text, where 25.0 is not '25'.
    let is_whole = inspection.dialect.facts().stores_whole_decimals_as_integers
        && texts.iter().all(|text| text.trim().parse::<i64>().is_ok());
    let edits = [Edit::replace(
        node.span,
        if is_whole { format!("CAST({own} AS INTEGER)") } else { inspection.dialect.cast_to_number(own) },
    )];
    let message = sentence!(
        "{} holds numbers as text, so they are ordered as text: '9' comes after '100'",
        inspection.catalog.label(column)
    );
    if numbers < values.len() {
        return Some(
            inspection
                .note(node.span, message)
                .with_hint(sentence!("cast it to a number, and leave out the values that are not numbers")),
        );
    }
    let as_number = |value: &sqlmend_catalog::Value| value.to_string().trim().parse::<f64>().ok();
    let cast = inspection
        .probe(
            crate::inspect::Reach::Query,
            crate::inspect::Extent::LikeQuery,
            sqlmend_sql::text::apply(inspection.sql, &edits),
            || inspection.catalog.label(column),
        )
        .known()?;
    let same = |(a, b): (&sqlmend_catalog::Value, _)| a == b || as_number(a).is_some_and(|a| Some(a) == as_number(b));
    let rows = inspection.rows?;
    let unchanged = (rows.truncated || rows.rows.len() == cast.rows.len())
        && rows.rows.iter().flatten().zip(cast.rows.iter().flatten()).all(same);
    let fix = Remedy::likely(sentence!("compare {} as numbers", inspection.quote(node.span)), edits.clone());
    (!unchanged).then(|| Violation {
        evidence: inspection.data().changed_result(&edits),
        ..inspection.warning(node.span, message).with_remedy(fix)
    })
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    // The MySQL family compares text with a number as numbers.
    let compares_as_text = |literal: &Node| {
        literal.text().map_or(inspection.dialect.facts().sorts_text_above_numbers, |text| text.parse::<f64>().is_ok())
    };
    let compared =
        inspection.filters().iter().filter(|filter| filter.is_ordering() && compares_as_text(filter.literal));
    let compared =
        compared.map(|filter| (filter.subject, Some(filter.literal.text().unwrap_or(inspection.text(filter.literal)))));
    inspection
        .ordered_values()
        .map(|node| (node, None))
        .chain(compared)
        .filter_map(|(node, bound)| finding(inspection, node, bound))
        .collect()
}
