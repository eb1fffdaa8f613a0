use sqlmend_catalog::ColumnId;
use sqlmend_metrics::profile::EpochUnit;
use sqlmend_sql::comparisons::{Test, tests};
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A time since 1970 is read in the wrong unit, such as milliseconds for seconds.
    ///
    /// The size of the stored numbers shows their unit. The conversion, or what the column is compared with, is scaled to it.
    ///
    /// This is probable, since the unit is read from the first rows.
    name: "epoch-unit", when: Prepared, check: check
};

/// The column of `x` or `x / 1000`, with what it is divided by.
fn scaled_column<'a>(inspection: &Inspection, node: &'a Node) -> Option<(ColumnId, &'a Node, f64)> {
    let (value, divisor) = match (&node.bare().op, &node.bare().children[..]) {
        (Op::Arithmetic(Arithmetic::Divide), [value, divisor]) => (value, divisor.number()?),
        _ => (node, 1.0),
    };
    let column = inspection.tree.base(value).filter(|&column| inspection.catalog.column(column).ty.is_number())?;
    Some((column, value, divisor))
}

fn wrong_unit(inspection: &Inspection, node: &Node, column: ColumnId, unit: EpochUnit, edit: Edit) -> Violation {
    let label = inspection.catalog.label(column);
    let message = match unit {
        EpochUnit::Seconds => sentence!("{} holds seconds since 1970, and this takes them for a smaller unit", label),
        EpochUnit::Milliseconds => {
            sentence!("{} holds milliseconds since 1970, and this takes them for another unit", label)
        }
        EpochUnit::Microseconds => {
            sentence!("{} holds microseconds since 1970, and this takes them for another unit", label)
        }
    };
    inspection.fault(node.span, message).with_remedy(Remedy::likely(sentence!("use the unit that is stored"), [edit]))
}

fn conversion(inspection: &Inspection, node: &Node) -> Option<Violation> {
    let seconds = match node.arguments() {
        [seconds] if node.calls(&["to_timestamp"]) => seconds,
        [seconds, ..] if node.calls(&["from_unixtime"]) => seconds,
        arguments => arguments.windows(2).find(|pair| pair[1].text() == Some("unixepoch"))?.first()?,
    };
    let (column, value, divisor) = scaled_column(inspection, seconds)?;
    let unit = inspection.profile().epoch_unit(column)?;
    if divisor == unit.per_second() as f64 {
        return None;
    }
    let division = if unit == EpochUnit::Seconds { String::new() } else { format!(" / {}.0", unit.per_second()) };
    let edit = Edit::replace(seconds.span, format!("{}{division}", inspection.text(value)));
    Some(wrong_unit(inspection, node, column, unit, edit))
}

fn unit_of_bound(bound: &Node) -> Option<EpochUnit> {
    let bound = bound.bare();
    let gives_seconds = matches!(&bound.op, Op::Extract(part) if part == "epoch")
        || bound.calls(&["unix_timestamp", "unixepoch", "to_unixtime"])
        || (bound.calls(&["strftime"]) && bound.arguments().first()?.text() == Some("%s"));
    if gives_seconds { Some(EpochUnit::Seconds) } else { EpochUnit::of(bound.number()?) }
}

fn comparison(inspection: &Inspection, subject: &Node, bound: &Node) -> Option<Violation> {
    let given = unit_of_bound(bound)?;
    let column = inspection.tree.base(subject)?;
    let profile = inspection.profile();
    if !profile.may_hold_epochs(column) {
        return None;
    }
    let unit = profile.epoch_unit(column).filter(|unit| *unit != given)?;
    let scaling = match unit.per_second() / given.per_second() {
        0 => format!("/ {}", given.per_second() / unit.per_second()),
        // A whole number would overflow on some engines.
        factor => format!("* {factor}.0"),
    };
    let edit = Edit::replace(bound.span, format!("{} {scaling}", inspection.editor().operand(bound)));
    Some(wrong_unit(inspection, bound, column, unit, edit))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let mut findings = Vec::new();
    for &(_, _, node) in &inspection.nodes {
        findings.extend(conversion(inspection, node));
        for (subject, test, bound) in tests(node) {
            if matches!(test, Test::Compare(_)) {
                findings.extend(comparison(inspection, subject, bound));
            }
        }
    }
    findings
}
