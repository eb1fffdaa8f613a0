use sqlmend_catalog::Type;
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::node::{Comparison, Op};
use sqlmend_sql::{Edit, Remedy, Violation, dates, sentence};

use super::Rule;
use crate::inspect::filters::Filter;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// Timestamps are compared with a bare date, which leaves out all of that day after midnight.
    ///
    /// `BETWEEN '2024-01-01' AND '2024-01-31'`, `<= '2024-01-31'` and `= '2024-01-31'` become ranges that end before the next
    /// day, where rows of that day exist.
    ///
    /// It is probable, because midnight may be the bound that was meant. Beside its own opposite it is a choice.
    name: "between-last-day", when: Prepared, check: check
};

fn finding(inspection: &Inspection, filter: &Filter) -> Option<Violation> {
    let Test::Compare(comparison @ (Comparison::LessOrEqual | Comparison::Equal)) = filter.test else {
        return None;
    };
    let column = filter.column?;
    let may_hold_times = filter.subject.ty != Type::Date || inspection.dialect.facts().stores_dates_as_text;
    let day = dates::plain(filter.literal.text()?)?;
    if !may_hold_times || !matches!(filter.node.op, Op::Compare(_) | Op::Between { .. }) {
        return None;
    }
    let next = day.tomorrow().ok()?;
    let name = inspection.data().column_sql(column);
    let subject = inspection.text(filter.subject);
    // From the first of one month to the first of another, the end is meant to be left out.
    let starts_a_month = |other: &Filter| {
        other.column == filter.column
            && other.test == Test::Compare(Comparison::GreaterOrEqual)
            && other.literal.text().and_then(dates::plain).is_some_and(|start| start.day() == 1 && start < day)
    };
    if day.day() == 1 && inspection.filters().iter().any(starts_a_month) {
        return None;
    }
    let evidence = match inspection.data().search_column(
        column,
        &name,
        &format!("WHERE {name} > '{day}' AND {name} < '{next}' LIMIT 1"),
    ) {
        Observed::Known(rows) => Some(sentence!("it holds {}", inspection.data().examples(&[rows.first()?], 1))),
        Observed::Unknown if filter.subject.ty == Type::Timestamp => None,
        _ => return None,
    };
    let range = match (&filter.node.op, comparison) {
        (Op::Between { negated: true }, _) => {
            format!("({subject} < {} OR {subject} >= '{next}')", inspection.text(&filter.node.children[1]))
        }
        (Op::Between { .. }, _) => {
            format!("{subject} >= {} AND {subject} < '{next}'", inspection.text(&filter.node.children[1]))
        }
        (_, Comparison::Equal) => format!("{subject} >= '{day}' AND {subject} < '{next}'"),
        _ => format!("{subject} < '{next}'"),
    };
    let is_required =
        inspection.tree.conditions(filter.select).any(|(_, condition)| condition.bare().span == filter.node.span);
    let fix = Remedy::likely(
        sentence!("include the whole of {}", day),
        [Edit::replace(filter.node.span, if is_required { range } else { format!("({range})") })],
    );
    let finding = inspection.warning(
        filter.node.span,
        sentence!(
            "{} has a time of day, so this range ends as {} begins, and leaves out that day's rows",
            subject,
            day
        ),
    );
    // Beside its own opposite, the bound is a moment that divides the rows in two.
    let is_opposite = |other: &Filter| {
        other.column == filter.column
            && other.test == Test::Compare(Comparison::Greater)
            && other.literal.op == filter.literal.op
    };
    let divides_rows = inspection.filters().iter().any(is_opposite);
    Some(Violation { evidence, ..finding.with_remedy(fix) }.into_choice_if(divides_rows))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let negated = inspection.nodes.iter().filter_map(|&(select, clause, node)| {
        let Op::Between { negated: true } = &node.op else {
            return None;
        };
        let [subject, _, literal] = &node.children[..] else {
            return None;
        };
        Some(Filter {
            select,
            clause,
            node,
            subject,
            column: inspection.tree.base(subject),
            test: Test::Compare(Comparison::LessOrEqual),
            literal,
        })
    });
    inspection.filters().iter().copied().chain(negated).filter_map(|filter| finding(inspection, &filter)).collect()
}
