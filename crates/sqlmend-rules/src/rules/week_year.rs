use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Remedy, Violation};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// An ISO week is paired with the calendar year, so the last days of December fall into January's first week.
    ///
    /// The year that the ISO week belongs to is put in.
    ///
    /// This is probable, since a report may want to split that week between its years.
    name: "week-year", when: Answered, permits: GroupingKeys, check: check
};

/// A function that formats a date, its mark for the ISO week, and those for the calendar's year and the week's.
const FORMATS: [[&str; 4]; 3] =
    [["to_char", "IW", "YYYY", "IYYY"], ["date_format", "%v", "%Y", "%x"], ["strftime", "%V", "%Y", "%G"]];

/// The date whose part with this name a node takes.
fn date_of<'a>(node: &'a Node, part: &str) -> Option<&'a Node> {
    match (&node.op, &node.children[..]) {
        (Op::Extract(field), [date]) if field == part => Some(date),
        (Op::Call(_), [field, date]) if node.calls(&["date_part"]) && field.text()?.eq_ignore_ascii_case(part) => {
            Some(date)
        }
        (Op::Call(_), [date]) if node.calls(&[part]) => Some(date),
        _ => None,
    }
}

fn date_of_iso_week<'a>(inspection: &Inspection, node: &'a Node) -> Option<&'a Node> {
    match node.arguments() {
        [date, mode] if node.calls(&["week"]) && mode.number() == Some(3.0) => Some(date),
        [date] if node.calls(&["weekofyear"]) => Some(date),
        _ if inspection.dialect.facts().dates.has_only_iso_weeks => date_of(node, "week"),
        _ => None,
    }
}

fn edits(inspection: &Inspection, select: SelectId) -> Vec<Edit> {
    let nodes = || inspection.tree.nodes_of(select).map(|(_, node)| node);
    let keys = || inspection.tree.select(select).group_by.iter().flat_map(|key| inspection.tree.unaliased(key).walk());
    let weeks: Vec<&Node> = keys().filter_map(|node| date_of_iso_week(inspection, node)).collect();
    let mut edits = Vec::new();
    for node in nodes() {
        if let Some(date) = date_of(node, "year")
            && weeks.iter().any(|other| other.same_as(date, inspection.sql))
            && keys().any(|key| key.same_as(node, inspection.sql))
        {
            let iso_year = inspection.dialect.facts().dates.iso_year.replace("{0}", inspection.text(date));
            edits.push(Edit::replace(node.span, iso_year));
        }
        for [function, week, year, iso_year] in FORMATS {
            let is_mixed =
                |format: &&Node| format.text().is_some_and(|text| text.contains(week) && text.contains(year));
            if let Some(format) = node.arguments().iter().find(is_mixed).filter(|_| node.calls(&[function])) {
                edits.push(Edit::replace(format.span, inspection.text(format).replace(year, iso_year)));
            }
        }
    }
    edits
}

fn finding(inspection: &Inspection, select: SelectId) -> Option<Violation> {
    let edits = edits(inspection, select);
    let span = edits.first()?.span;
    let message = sentence!(
        "an ISO week can belong to the year before or after its days, so this puts days a year apart into one week"
    );
    inspection.warning_if_it_matters(span, message, Remedy::likely(sentence!("use the year of the ISO week"), edits))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_selects().filter_map(|(select, _)| finding(inspection, select)).collect()
}
