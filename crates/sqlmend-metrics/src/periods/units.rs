//! Calendar arithmetic, under a fiscal year and a first day of the week.

use jiff::civil::{Date, Weekday};
use jiff::{Span, ToSpan};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

/// How an organisation divides time.
#[derive(Clone, Copy, Debug)]
pub struct BusinessCalendar {
    /// The month in which the year, and its first quarter, begin.
    pub fiscal_year_start: i8,
    pub week_start: Weekday,
}

impl Default for BusinessCalendar {
    fn default() -> Self {
        Self { fiscal_year_start: 1, week_start: Weekday::Monday }
    }
}

impl Unit {
    pub fn times(self, count: i32) -> Span {
        match self {
            Self::Day => count.days(),
            Self::Week => count.weeks(),
            Self::Month => count.months(),
            Self::Quarter => (3 * count).months(),
            Self::Year => count.years(),
        }
    }
}

impl BusinessCalendar {
    pub(super) fn by_calendar(self) -> Self {
        Self { fiscal_year_start: 1, ..self }
    }

    /// The whole unit that lies `offset` units from the one that holds the day.
    pub(super) fn whole(self, unit: Unit, day: Date, offset: i32) -> (Date, Date) {
        let months_in = i32::from(day.month() - self.fiscal_year_start).rem_euclid(12);
        let first = match unit {
            Unit::Day => day,
            Unit::Week => day.saturating_sub(day.weekday().since(self.week_start).days()),
            Unit::Month => day.first_of_month(),
            Unit::Quarter => day.first_of_month().saturating_sub((months_in % 3).months()),
            Unit::Year => day.first_of_month().saturating_sub(months_in.months()),
        };
        (first.saturating_add(unit.times(offset)), first.saturating_add(unit.times(offset + 1)))
    }
}
