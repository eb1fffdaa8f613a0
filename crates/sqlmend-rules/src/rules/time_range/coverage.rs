//! Which moments a query's conditions let through. The engine evaluates them on chosen moments, so any spelling works.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime};
use sqlmend_catalog::{ColumnId, Type};
use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::Node;
use sqlmend_sql::{Edit, Span, dates, text};

use crate::inspect::{Inspection, Observed};

/// The conditions that one SELECT puts on one time column alone.
pub(super) struct Range<'a> {
    pub select: SelectId,
    pub slot: Slot,
    pub column: ColumnId,
    pub conditions: Vec<&'a Node>,
}

/// A moment, and whether it belongs to a period.
pub(super) type Witness = (DateTime, bool);

/// The moments at and around a period's edges. `slack` days on each side of an edge are left undecided.
pub(super) fn witnesses(start: Date, end: Date, slack: i32, today: Date) -> Vec<Witness> {
    let moved = |day: Date, days: i32| DateTime::from(day).saturating_add(days.days());
    let before = |moment: DateTime| moment.saturating_sub(1.second());
    // Nothing is recorded after now, so a range may end with today or run on.
    let is_open = start <= today && today < end;
    let last = if is_open { moved(today, -slack) } else { before(moved(end, -slack)) };
    let mut found = vec![(moved(start, slack).min(last), true), (last, true), (before(moved(start, -slack)), false)];
    found.push((moved(start, -slack).saturating_sub(1.year()).saturating_add(12.hours()), false));
    found.push((moved(start, -slack).saturating_sub(1.month()).saturating_add(12.hours()), false));
    found.extend((!is_open && (slack == 0 || end < today)).then(|| (moved(end, slack), false)));
    found
}

impl Range<'_> {
    pub fn span(&self) -> Span {
        self.conditions.iter().map(|node| node.span).reduce(Span::to).unwrap_or_default()
    }

    /// How the column spells a moment. Unknown unless it holds ISO dates.
    pub fn pattern(inspection: &Inspection, column: ColumnId) -> Observed<&'static str> {
        match inspection.catalog.column(column).ty {
            Type::Date if !inspection.dialect.facts().stores_dates_as_text => return Observed::Known(dates::ISO),
            Type::Timestamp if !inspection.dialect.facts().stores_dates_as_text => {
                return Observed::Known("%Y-%m-%d %H:%M:%S");
            }
            _ => {}
        }
        let name = inspection.data().column_sql(column);
        inspection.data().search_column(column, &name, &format!("WHERE {name} IS NOT NULL LIMIT 1")).and_then(|rows| {
            let spelt = rows.first().and_then(|value| dates::read(value.as_text()?));
            match spelt.filter(|spelt| spelt.sortable == Some(dates::ISO)).map(|spelt| spelt.time.chars().next()) {
                Some(None) => Observed::Known(dates::ISO),
                Some(Some('T')) => Observed::Known("%Y-%m-%dT%H:%M:%S"),
                Some(_) => Observed::Known("%Y-%m-%d %H:%M:%S"),
                None => Observed::Unknown,
            }
        })
    }

    fn holds_at(&self, inspection: &Inspection, moment: &str) -> String {
        let column = inspection.catalog.column(self.column);
        let literal = match column.ty {
            ty if !ty.is_dated() || inspection.dialect.facts().stores_dates_as_text => format!("'{moment}'"),
            Type::Timestamp if inspection.dialect.facts().timestamp_type == "DATETIME" => {
                format!("CAST('{moment}' AS DATETIME)")
            }
            _ => format!("CAST('{moment}' AS {})", column.declared_type),
        };
        let at_moment = |condition: &&Node| {
            let within = |span: Span| Span::new(span.start - condition.span.start, span.end - condition.span.start);
            let uses = condition.walk().filter(|node| node.reference().is_some());
            let edits: Vec<Edit> = uses.map(|node| Edit::replace(within(node.span), &literal)).collect();
            format!("({})", text::apply(inspection.text(condition), &edits))
        };
        format!(
            "CASE WHEN {} THEN 1 ELSE 0 END",
            self.conditions.iter().map(at_moment).collect::<Vec<_>>().join(" AND ")
        )
    }

    /// The first witness that the conditions get wrong, as the column would spell it.
    pub fn mistake(&self, inspection: &Inspection, witnesses: &[Witness]) -> Observed<Option<(String, bool)>> {
        Self::pattern(inspection, self.column).and_then(|pattern| {
            let moments: Vec<String> =
                witnesses.iter().map(|(moment, _)| moment.strftime(pattern).to_string()).collect();
            let items: Vec<String> = moments.iter().map(|moment| self.holds_at(inspection, moment)).collect();
            inspection.data().probe_part(self.select, &format!("SELECT {}", items.join(", "))).map(|rows| {
                let is_wrong = |&index: &usize| (rows.number(index) == Some(1.0)) != witnesses[index].1;
                (0..moments.len()).find(is_wrong).map(|index| (moments[index].clone(), witnesses[index].1))
            })
        })
    }
}
