use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A `real` column is added up in single precision, and the total has drifted.
    ///
    /// Such a sum keeps about seven digits, and loses a little with each row. The values are added as exact numbers instead.
    ///
    /// It is probable, and is raised only where the total is off by more than one part in a hundred thousand.
    name: "single-precision", when: Answered, check: check
};

const TOLERANCE: f64 = 1e-5;

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    if !node.is_aggregate() || !node.calls(&["sum"]) || !inspection.dialect.facts().sums_reals_in_single_precision {
        return None;
    }
    let argument = node.arguments().first()?;
    if !inspection.catalog.column(inspection.tree.base(argument)?).declared_type.eq_ignore_ascii_case("real") {
        return None;
    }
    // A direct cast would round each value to six digits.
    let exact = inspection.dialect.cast_to_number(&inspection.dialect.cast_to_text(inspection.text(argument)));
    let edits = [Edit::replace(argument.span, exact)];
    let numbers = |rows: &sqlmend_catalog::Rows| {
        let mut numbers: Vec<f64> = rows.rows.iter().flatten().filter_map(|value| value.as_f64()).collect();
        numbers.sort_by(f64::total_cmp);
        numbers
    };
    let after = numbers(inspection.data().edited_rows(&edits)?);
    if numbers(inspection.rows?).iter().zip(after).all(|(old, new)| (old - new).abs() <= TOLERANCE * new.abs().max(1.0))
    {
        return None;
    }
    let message =
        sentence!("{} is worked out to about seven digits, and its errors add up", inspection.quote(node.span));
    inspection.warning_if_it_matters(
        node.span,
        message,
        Remedy::likely(sentence!("add the values as exact numbers"), edits),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(_, _, node)| finding(inspection, node)).collect()
}
