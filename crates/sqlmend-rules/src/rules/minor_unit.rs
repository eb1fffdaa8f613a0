use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence, stems};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The question asks for dollars, euros or yuan, and the result is in the cents that the column holds.
    ///
    /// The column's name or comment gives its unit. The figure divided by 100 is offered.
    ///
    /// This is probable, since the caller may convert the figure itself.
    name: "minor-unit", when: Answered, check: check
};

const MAJOR_UNITS: &str = "dollars|euros|pounds|yuan|多少元|多少美元|多少欧元|万元";

fn holds_hundredths(inspection: &Inspection, node: &Node) -> bool {
    let Some(column) = node.reference().and(inspection.tree.base(node)) else { return false };
    let column = inspection.catalog.column(column);
    let comment = column.comment.as_deref().unwrap_or_default().to_lowercase();
    stems(&column.name).iter().any(|word| ["cent", "fen"].contains(&word.as_str()))
        || ["in cents", "单位：分", "单位:分", "(分)", "（分）"]
            .iter()
            .any(|unit| comment.contains(unit) && !comment.contains("分钟"))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if !inspection.question.says(MAJOR_UNITS) || inspection.question.says("cents") {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for (_, item) in inspection.shown_items() {
        let node = item.node.bare();
        let scales = |part: &Node| {
            part.op == Op::Arithmetic(Arithmetic::Divide) || part.number().is_some_and(|number| number.fract() != 0.0)
        };
        let is_amount = node.calls(&["sum", "avg", "min", "max"]) && node.ty.is_number();
        if is_amount && node.walk().any(|part| holds_hundredths(inspection, part)) && !node.walk().any(scales) {
            let remedy =
                Remedy::likely(sentence!("divide it by 100"), [Edit::insert(node.span.end, " / 100.0")]).only_offered();
            let message =
                sentence!("{} is in hundredths of the unit that the question asks for", inspection.quote(node.span));
            findings.extend(inspection.warning_if_it_matters(node.span, message, remedy));
        }
    }
    findings
}
