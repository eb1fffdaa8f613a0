//! A stored query on a later day.

use jiff::civil::Date;

use crate::Period;
use crate::source::View;

/// A stored query on a later day.
pub enum Dates {
    /// The query to run, and the periods that it now covers.
    Current { sql: String, periods: Vec<Period> },
    /// Its dates stood for another period, and cannot be moved with certainty.
    Outdated,
}

impl Dates {
    pub(crate) fn of(view: &View, sql: &str, question: &str, as_of: Date, today: Date) -> Self {
        let business_calendar = view.semantics.business_calendar;
        let Some(sql) = business_calendar.moved_dates(sql, view.guard.dialect(), question, as_of, today) else {
            return Self::Outdated;
        };
        let periods = business_calendar.periods(question, today, None).into_iter().map(|dated| dated.period).collect();
        Self::Current { sql, periods }
    }
}
