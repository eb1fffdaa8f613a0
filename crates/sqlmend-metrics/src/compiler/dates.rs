//! Days and periods in one engine's SQL, under the business's calendar.

use jiff::civil::{Date, Weekday};
use sqlmend_catalog::{Catalog, DialectFacts, Type};

use super::setting::Setting;
use crate::expression::Expression;
use crate::semantic::Length;
use crate::{BusinessCalendar, Grain};

#[derive(Clone, Copy)]
pub(super) struct Dates<'a> {
    facts: &'static DialectFacts,
    catalog: &'a Catalog,
    calendar: BusinessCalendar,
    timezone: &'a str,
}

fn filled(template: &str, value: &str, number: i32) -> String {
    template.replace("{1}", &number.to_string()).replace("{0}", value)
}

impl<'a> Dates<'a> {
    pub fn new(setting: &Setting<'a>) -> Self {
        let catalog = setting.guard.catalog();
        Self {
            facts: catalog.dialect.facts(),
            catalog,
            calendar: setting.semantics.business_calendar,
            timezone: setting.timezone,
        }
    }

    pub fn constant(self, day: Date) -> String {
        filled(self.facts.dates.constant, &day.to_string(), 0)
    }

    /// A day to compare a time with. Most engines read the plain text as whatever type the time has.
    pub fn bound(self, day: Date) -> String {
        if self.facts.needs_typed_literals { self.constant(day) } else { format!("'{day}'") }
    }

    /// The local day of a time, which `expression` describes and `sql` spells.
    pub fn day(self, expression: &Expression, sql: &str) -> String {
        if expression.ty == Type::Date && !self.facts.stores_dates_as_text {
            return sql.to_owned();
        }
        let has_zone = |column| self.catalog.column(column).declared_type.contains("with time zone");
        if self.facts.keeps_zones_of_moments && expression.as_column().is_some_and(has_zone) {
            let local = format!("AT_TIMEZONE({sql}, {})", self.catalog.dialect.string(self.timezone));
            return filled(self.facts.dates.day, &local, 0);
        }
        filled(self.facts.dates.day, sql, 0)
    }

    /// A time that can be compared with days. Only text needs more than its own name.
    pub fn comparable(self, expression: &Expression, sql: &str) -> String {
        if expression.ty == Type::Text && !self.facts.coerces_text { self.day(expression, sql) } else { sql.to_owned() }
    }

    /// The same, to be compared with another stored time. As text, a date sorts before its own midnight.
    pub fn moment(self, expression: &Expression, sql: &str) -> String {
        match expression.ty {
            _ if self.facts.stores_dates_as_text => format!("JULIANDAY({sql})"),
            Type::Text => format!("CAST({sql} AS {})", self.facts.timestamp_type),
            _ => sql.to_owned(),
        }
    }

    pub fn later(self, day: &str, length: Length) -> String {
        let Length { count, unit } = length;
        match unit {
            _ if count == 0 => day.to_owned(),
            Grain::Day => filled(self.facts.dates.days_later, day, count),
            Grain::Week => filled(self.facts.dates.days_later, day, 7 * count),
            Grain::Month => filled(self.facts.dates.months_later, day, count),
            Grain::Quarter => filled(self.facts.dates.months_later, day, 3 * count),
            Grain::Year => filled(self.facts.dates.months_later, day, 12 * count),
        }
    }

    /// The first day of the period that holds a day.
    pub fn period(self, day: &str, grain: Grain) -> String {
        let months_late = i32::from(self.calendar.fiscal_year_start - 1);
        let spelling = &self.facts.dates;
        let (template, count, unit) = match grain {
            Grain::Day => return day.to_owned(),
            Grain::Week => (spelling.monday, self.calendar.week_start.since(Weekday::Monday).into(), Grain::Day),
            Grain::Month => (spelling.first_of_month, 0, Grain::Month),
            Grain::Quarter => (spelling.first_of_quarter, months_late % 3, Grain::Month),
            Grain::Year => (spelling.first_of_year, months_late, Grain::Month),
        };
        let moved_back = self.later(day, Length { count: -count, unit });
        self.later(&filled(template, &moved_back, 0), Length { count, unit })
    }
}
