//! Calendar arithmetic, under a fiscal year and a first day of the week.

use jiff::civil::{Date, Weekday};
use jiff::{Span, ToSpan};
use serde::{Deserialize, Serialize};
use sqlmend_sql::sentence;

/// A length of time that rows are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Grain {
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

impl Grain {
    pub fn word(self) -> sqlmend_sql::Sentence {
        match self {
            Self::Day => sentence!("day"),
            Self::Week => sentence!("week"),
            Self::Month => sentence!("month"),
            Self::Quarter => sentence!("quarter"),
            Self::Year => sentence!("year"),
        }
    }

    const ALL: [Self; 5] = [Self::Day, Self::Week, Self::Month, Self::Quarter, Self::Year];

    /// As a request spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
        }
    }

    /// From its name, in the singular or the plural.
    pub fn named(name: &str) -> Option<Self> {
        let singular = name.trim().trim_end_matches(['s', 'S']);
        Self::ALL.into_iter().find(|grain| grain.name().eq_ignore_ascii_case(singular))
    }

    pub(crate) fn times(self, count: i32) -> Span {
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
    pub(crate) fn whole(self, unit: Grain, day: Date, offset: i32) -> (Date, Date) {
        let months_in = i32::from(day.month() - self.fiscal_year_start).rem_euclid(12);
        let first = match unit {
            Grain::Day => day,
            Grain::Week => day.saturating_sub(day.weekday().since(self.week_start).days()),
            Grain::Month => day.first_of_month(),
            Grain::Quarter => day.first_of_month().saturating_sub((months_in % 3).months()),
            Grain::Year => day.first_of_month().saturating_sub(months_in.months()),
        };
        (first.saturating_add(unit.times(offset)), first.saturating_add(unit.times(offset + 1)))
    }
}
