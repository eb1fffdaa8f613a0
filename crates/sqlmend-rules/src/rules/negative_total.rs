use sqlmend_sql::node::Node;
use sqlmend_sql::spelling::stems;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A total of an amount is negative.
    ///
    /// It warns where the column holds no positive value, so that its sign is a convention. Otherwise it is a note: refunds
    /// can outweigh sales.
    ///
    /// The warning is probable, since the reader may know the convention. Nothing is changed.
    name: "negative-total", when: Answered, check: check
};

const AMOUNTS: &str = "amount revenue sale price cost total quantity spend spent payment 金额 销售额 收入 数量";
const SIGNED: &str =
    "profit net balance change diff difference delta growth margin remaining variance loss gain 利润 余额";

fn finding(inspection: &Inspection, index: usize, name: &str, item: &Node) -> Option<Violation> {
    let total = inspection.rows?.column(index).filter_map(|value| value.as_f64()).find(|&total| total < 0.0)?;
    let sum = item.walk().find(|part| part.is_aggregate() && part.calls(&["sum", "total"]))?;
    let words = [stems(name), stems(inspection.text(item))].concat();
    let has = |list: &str| list.split(' ').any(|word| words.iter().any(|own| own == word));
    if !has(AMOUNTS) || has(SIGNED) {
        return None;
    }
    let column = if item.bare().span == sum.span {
        sum.arguments().first().and_then(|argument| inspection.tree.base(argument))
    } else {
        None
    };
    let evidence = sentence!("it is {}", total);
    Some(
        match column.filter(|&column| {
            inspection.data().any_row(column, &format!("{} > 0", inspection.data().column_sql(column))).is_false()
        }) {
            Some(column) => inspection
                .warning(
                    item.span,
                    sentence!(
                        "{} is stored with a minus sign, so its total is negative",
                        inspection.catalog.label(column)
                    ),
                )
                .with_hint(sentence!("negate the total, if a size was asked for")),
            None => inspection.note(item.span, sentence!("this total of an amount is negative")),
        }
        .with_evidence(evidence),
    )
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection
        .shown_items()
        .filter_map(|(index, item)| finding(inspection, index, item.alias.as_deref().unwrap_or_default(), &item.node))
        .collect()
}
