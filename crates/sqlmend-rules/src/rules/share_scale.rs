use sqlmend_sql::node::{Arithmetic, Op};
use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A share may be meant as a fraction of 1 or as a percentage.
    ///
    /// The other form is offered where the question speaks of a share or a rate, and does not say "percent". It is always
    /// a choice.
    name: "share-scale", when: Choosing, check: check
};

const SHARES: &str = "share|proportion|ratio|rate|fraction|portion|占比|比例|率";

fn check(inspection: &Inspection) -> Vec<Violation> {
    let Some(rows) = inspection.rows else { return Vec::new() };
    if !inspection.question.says(SHARES) || inspection.question.says("percent|percentage|百分") {
        return Vec::new();
    }
    let mut readings = Vec::new();
    for (index, item) in inspection.shown_items() {
        let node = &item.node;
        let is_ratio = node
            .walk()
            .any(|part| part.op == Op::Arithmetic(Arithmetic::Divide) && part.children[1].number().is_none());
        let is_percentage = node.walk().any(|part| part.number() == Some(100.0));
        let whole = if is_percentage { 100.0 } else { 1.0 };
        let is_share =
            rows.column(index).filter_map(|value| value.as_f64()).all(|share| (0.0..=whole).contains(&share));
        if !is_ratio || !is_share || node.calls(&["round"]) {
            continue;
        }
        let label = if is_percentage {
            sentence!("give the share as a fraction of 1")
        } else {
            sentence!("give the share as a percentage")
        };
        let scaling =
            if is_percentage { format!("/ 100{}", inspection.dialect.fraction()) } else { "* 100".to_owned() };
        let edit = Edit::replace(node.span, format!("({}) {scaling}", inspection.text(node)));
        readings.push(inspection.choice(node.span, label, [edit]));
    }
    readings
}
