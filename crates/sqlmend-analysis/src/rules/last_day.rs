use sqlmend_catalog::Type;

use super::Rule;
use crate::inspect::filters::{Filter, Test};
use crate::inspect::{Scene, Seen};
use crate::node::{Comparison, Op};
use crate::{Edit, Finding, Fix, dates};

pub(super) const RULE: Rule = rule! {
    /// Timestamps are compared with a bare date, which leaves out all of that day after midnight.
    ///
    /// `BETWEEN '2024-01-01' AND '2024-01-31'`, `<= '2024-01-31'` and `= '2024-01-31'` become ranges that end before the next
    /// day, where rows of that day exist.
    name: "between-last-day", when: Prepared, check: check
};

fn finding(scene: &Scene, filter: &Filter) -> Option<Finding> {
    let (Test::Compare(comparison @ (Comparison::LessOrEqual | Comparison::Equal)), Some(column)) = (filter.test, filter.column) else { return None };
    let may_hold_times = filter.subject.ty != Type::Date || scene.dialect.stores_dates_as_text();
    let day = dates::plain(filter.literal.text()?).filter(|_| may_hold_times && matches!(filter.node.op, Op::Compare(_) | Op::Between { .. }))?;
    let (next, name, subject) = (day.tomorrow().ok()?, scene.column_sql(column), scene.text(filter.subject));
    let evidence = match scene.read_table(column, &name, &format!("WHERE {name} > '{day}' AND {name} < '{next}' LIMIT 1")) {
        Seen::Known(rows) => Some(format!("it holds {}", scene.examples(&[rows.first()?], 1))),
        Seen::Unknown if filter.subject.ty == Type::Timestamp => None,
        _ => return None,
    };
    let range = match (&filter.node.op, comparison) {
        (Op::Between { .. }, _) => format!("{subject} >= {} AND {subject} < '{next}'", scene.text(&filter.node.children[1])),
        (_, Comparison::Equal) => format!("{subject} >= '{day}' AND {subject} < '{next}'"),
        _ => format!("{subject} < '{next}'"),
    };
    let is_required = scene.tree.conditions(filter.select).any(|(_, condition)| condition.bare().span == filter.node.span);
    let fix = Fix::likely(format!("include the whole of {day}"), [Edit::replace(filter.node.span, if is_required { range } else { format!("({range})") })]);
    let finding = scene.warning(filter.node.span, format!("{subject} has a time of day, so this leaves out the rows of {day} itself"));
    Some(Finding { evidence, ..finding.with_fix(fix) })
}

fn check(scene: &Scene) -> Vec<Finding> {
    scene.filters().iter().filter_map(|filter| finding(scene, filter)).collect()
}
