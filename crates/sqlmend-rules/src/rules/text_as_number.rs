use sqlmend_catalog::{Type, Value};
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Text that is not a number is used as one, and silently counts as 0 or as its first digits.
    ///
    /// `SUM(price)` over `'$1,200'` is 0, and on MySQL `status = 0` is true for every word. Currency signs and thousands
    /// separators are stripped. It is a note where only a few values are not numbers.
    ///
    /// This is probable: the engine's reading of such text is never wanted, but another format than ours may be the
    /// right one.
    name: "text-as-number", when: Prepared, permits: LeavingOutBadRows, check: check
};

const CURRENCIES: [&str; 5] = ["$", "¥", "￥", "€", "£"];

pub(super) fn is_number(value: &Value) -> bool {
    value.as_f64().is_some() || value.as_text().is_some_and(|text| text.trim().parse::<f64>().is_ok_and(f64::is_finite))
}

/// The operands that a node reads as numbers.
fn coerced<'a>(inspection: &Inspection, node: &'a Node) -> &'a [Node] {
    match (&node.op, &node.children[..]) {
        (Op::Call(_), _) if node.calls(&["sum", "avg", "total", "round", "abs"]) => {
            &node.arguments()[..node.arguments().len().min(1)]
        }
        (Op::Arithmetic(_), operands) => operands,
        (Op::Cast { .. }, operand) if node.ty.is_number() => operand,
        (Op::Compare(_), [subject, other])
            if inspection.dialect.facts().compares_text_with_numbers_as_numbers && other.number().is_some() =>
        {
            std::slice::from_ref(subject)
        }
        _ => &[],
    }
}

fn stripped(inspection: &Inspection, operand: &Node, others: &[&Value]) -> Option<Remedy> {
    let texts: Vec<&str> =
        others.iter().filter_map(|value| value.as_text()).filter(|text| !text.trim().is_empty()).collect();
    let marks: Vec<&str> =
        CURRENCIES.into_iter().chain([","]).filter(|mark| texts.iter().any(|text| text.contains(mark))).collect();
    let separates_thousands = |text: &str| {
        text.split(',').skip(1).all(|group| group.split('.').next().is_some_and(|digits| digits.len() == 3))
    };
    let is_clean = |text: &&str| {
        separates_thousands(text)
            && marks.iter().fold((*text).to_owned(), |text, mark| text.replace(mark, "")).trim().parse::<f64>().is_ok()
    };
    let one_currency = marks.iter().filter(|mark| **mark != ",").count() <= 1;
    let cleaned =
        marks.iter().fold(inspection.text(operand).to_owned(), |sql, mark| format!("REPLACE({sql}, '{mark}', '')"));
    (!marks.is_empty() && one_currency && texts.iter().all(is_clean)).then(|| {
        Remedy::likely(
            sentence!("strip currency signs and thousands separators"),
            [Edit::replace(operand.span, inspection.dialect.cast_to_number(&cleaned))],
        )
    })
}

fn finding(inspection: &Inspection, node: &Node, operand: &Node) -> Option<Violation> {
    let may_be_text =
        operand.ty == Type::Text || (inspection.dialect.facts().stores_dates_as_text && operand.ty.is_dated());
    let column = inspection
        .tree
        .base(operand)
        .filter(|&column| may_be_text && inspection.catalog.column(column).enum_values.is_empty())?;
    let values = inspection.data().values(column).known()?.list;
    let others: Vec<&Value> = values.iter().copied().filter(|value| !is_number(value)).collect();
    let is_date = |value: &&Value| value.as_text().and_then(sqlmend_sql::dates::read).is_some();
    let evidence = sentence!("it holds {}", inspection.data().examples(&others, 3));
    let label = inspection.catalog.label(column);
    let finding = match stripped(inspection, operand, &others) {
        _ if others.is_empty() => return None,
        None if others.iter().all(is_date) => {
            let finding = inspection.fault(
                node.span,
                sentence!("{} holds dates as text, so as a number each is only its first digits", label),
            );
            finding.with_hint(if node.op == Op::Arithmetic(Arithmetic::Subtract) {
                sentence!("subtract day numbers, such as julianday() gives")
            } else {
                sentence!("use date functions")
            })
        }
        None if others.len() * 2 <= values.len() && inspection.error.is_none() => {
            inspection.note(operand.span, sentence!("some values of {} are not numbers, and count as 0", label))
        }
        fix if !inspection.dialect.facts().coerces_text => {
            inspection.fault(operand.span, sentence!("{} holds text that is not a number", label)).with_remedy(fix)
        }
        fix => inspection
            .fault(
                operand.span,
                sentence!(
                    "{} holds text that is not a number, so each value counts as 0 or as its first digits",
                    label
                ),
            )
            .with_remedy(fix),
    };
    Some(finding.with_evidence(evidence))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if !inspection.dialect.facts().coerces_text && inspection.error.is_none() {
        return Vec::new();
    }
    let nodes = inspection.nodes.iter();
    nodes
        .flat_map(|(_, _, node)| {
            coerced(inspection, node).iter().filter_map(|operand| finding(inspection, node, operand))
        })
        .collect()
}
