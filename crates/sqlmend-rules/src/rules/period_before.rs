use jiff::civil::Date;
use sqlmend_catalog::{ColumnId, Value};
use sqlmend_sql::comparisons::Test;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// LAG is taken for the period before, and the row before is another period or has been filtered out.
    ///
    /// Where a month has no rows, the next is compared with the one before the gap. Where WHERE starts the rows at some date,
    /// the first of them has nothing before it, though the table does.
    ///
    /// Both are probable, and are raised only where the question speaks of an earlier period: the row before may be meant.
    name: "period-before", when: Answered, permits: Everything, check: check
};

const EARLIER_PERIOD: &str = "month before|year before|week before|day before|quarter before|previous month|previous year|\
    previous week|previous day|previous quarter|prior month|prior year|prior week|prior day|prior quarter|month-over-month|\
    month over month|year-over-year|year over year|week-over-week|week over week|day-over-day|day over day|mom|yoy|\
    环比|同比|上一年|上年|前一年|上一个月|前一个月|比上月|较上月|前一天|上一周|前一周";

/// The first day of the period that a key names: a day, `2026-03`, or a year.
fn first_day(key: &Value) -> Option<Date> {
    let text = key.to_string();
    let padded = match text.len() {
        4 => format!("{text}-01-01"),
        7 => format!("{text}-01"),
        _ => text,
    };
    let is_midnight = padded.get(10..)?.chars().skip(1).take(8).all(|c| "0:".contains(c));
    if is_midnight { Date::strptime("%Y-%m-%d", padded.get(..10)?).ok() } else { None }
}

/// The first pair of an earlier and a later period that are further apart than one of the periods is long.
fn first_gap(pairs: &[(Date, Date)]) -> Option<(Date, Date)> {
    let all = |test: fn(Date) -> bool| pairs.iter().all(|&(earlier, later)| test(earlier) && test(later));
    let length = if all(|day| day.day_of_year() == 1) {
        366
    } else if all(|day| day.day() == 1 && day.month() % 3 == 1) {
        92
    } else if all(|day| day.day() == 1 || day == day.last_of_month()) {
        31
    } else if pairs.iter().all(|(earlier, later)| earlier.weekday() == later.weekday()) {
        7
    } else {
        1
    };
    // Even steps, as of a fiscal quarter, are the period's own length.
    let shortest = pairs.iter().map(|&(earlier, later)| (later - earlier).get_days()).min()?;
    let longest_step = if pairs.len() > 1 { length.max(shortest + shortest / 10) } else { length };
    pairs.iter().copied().find(|&(earlier, later)| (later - earlier).get_days() > longest_step)
}

fn gap(inspection: &Inspection, select: SelectId, lag: &Node, key: &Node) -> Option<Violation> {
    let tokens = inspection.tokens();
    let over = tokens.partner(tokens.at(lag.call()?.name_span.start) + 1) + 1;
    let window = Span::new(tokens.span(over).start, lag.span.end).of(inspection.sql);
    let key = inspection.text(key);
    let rows = inspection
        .data()
        .with_extra_items(select, &format!("LAG({key}) {window} AS row_before, {key} AS own_row"))
        .known()?;
    let mut pairs = Vec::new();
    for row in &rows.rows {
        if let [.., earlier, later] = &row[..]
            && !earlier.is_null()
        {
            pairs.push((first_day(earlier)?, first_day(later)?));
        }
    }
    let (earlier, later) = first_gap(&pairs)?;
    let days = [earlier, later].map(|day| Value::Text(day.to_string()));
    let finding = inspection
        .warning(lag.span, sentence!("a period has no row, so LAG takes an earlier one for the period before"));
    Some(
        finding
            .with_evidence(sentence!(
                "these follow each other: {}",
                inspection.data().examples(&[&days[0], &days[1]], 2)
            ))
            .with_hint(sentence!("join each period to the one before it by date, or fill in the missing periods")),
    )
}

/// The stored columns that an expression is made from, through one subquery.
fn origins(inspection: &Inspection, node: &Node) -> Vec<ColumnId> {
    let mut columns = Vec::new();
    for slot in inspection.tree.unaliased(node).slots() {
        match inspection.behind(slot) {
            Some((_, item)) => columns.extend(item.slots().filter_map(|inner| inspection.tree.field(inner).base)),
            None => columns.extend(inspection.tree.field(slot).base),
        }
    }
    columns
}

fn cut_off(inspection: &Inspection, select: SelectId, lag: &Node, key: &Node) -> Option<Violation> {
    let tree = inspection.tree;
    let columns = origins(inspection, key);
    let feeds = |inner: SelectId| {
        inner == select || key.slots().filter_map(|slot| inspection.behind(slot)).any(|(behind, _)| behind == inner)
    };
    let starts_rows = |filter: &&Filter| {
        let is_lower_bound =
            matches!(filter.test, Test::Compare(Comparison::Greater | Comparison::GreaterOrEqual | Comparison::Equal));
        let is_on_key = origins(inspection, filter.subject).iter().any(|column| columns.contains(column));
        is_lower_bound && is_on_key && filter.clause == Clause::Where && feeds(filter.select)
    };
    let filter = inspection.filters().iter().find(starts_rows)?;
    let loosened = match (&filter.node.op, &filter.node.children[..]) {
        (Op::Between { .. }, [value, _, high]) => format!("{} <= {}", inspection.text(value), inspection.text(high)),
        _ => "1 = 1".to_owned(),
    };
    let before = inspection.rows.filter(|rows| !rows.truncated && !tree.root().limited)?;
    let after =
        inspection.data().edited_rows(&[Edit::replace(filter.node.span, loosened)]).filter(|rows| !rows.truncated)?;
    let spelt = |row: &Vec<Value>| {
        row.iter()
            .map(|value| value.as_f64().map_or(value.to_string(), |number| format!("{number:.6e}")))
            .collect::<Vec<_>>()
    };
    let kept: std::collections::HashSet<Vec<String>> = after.rows.iter().map(spelt).collect();
    let changed = before.rows.iter().find(|row| !kept.contains(&spelt(row)))?;
    let message = sentence!("{} removes the earlier rows before LAG can see them", inspection.quote(filter.node.span));
    let evidence =
        sentence!("with them, this row would differ: {}", inspection.data().examples(&Vec::from_iter(changed), 4));
    Some(
        inspection
            .warning(lag.span, message)
            .with_evidence(evidence)
            .with_hint(sentence!("compute LAG in a subquery, and filter outside it")),
    )
}

fn finding(inspection: &Inspection, select: SelectId, node: &Node) -> Option<Violation> {
    if !node.calls(&["lag"]) || !inspection.question.says(EARLIER_PERIOD) {
        return None;
    }
    let key = node.window_order().first()?;
    let is_one_step =
        node.window_order().len() == 1 && node.arguments().get(1).is_none_or(|step| step.number() == Some(1.0));
    let gap = if is_one_step { gap(inspection, select, node, key) } else { None };
    gap.or_else(|| cut_off(inspection, select, node, key))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(select, _, node)| finding(inspection, select, node)).collect()
}
