//! `<`, `<=`, `>` and `>=` on a field, in the order of what it holds, which is not always that of its text.

use jiff::civil::{Date, DateTime};
use serde_json::Value;
use sqlmend_catalog::Type;
use sqlmend_sql::sentence;

use super::conditions::{Spelling, Test, is_respelling, moment_constant, text_of};
use super::setting::Step;
use super::writer::Writer;
use crate::Operator;
use crate::semantic::Located;

/// As in 2026-03-01, 2026/3/1 or 01.03.2026.
fn looks_like_date(text: &str) -> bool {
    let day = text.split([' ', 'T']).next().unwrap_or_default();
    let numbers: Vec<&str> = day.split(['-', '/', '.']).collect();
    let are_digits = numbers.iter().all(|number| number.parse::<u16>().is_ok());
    are_digits
        && matches!(
            Vec::from_iter(numbers.iter().map(|number| number.len()))[..],
            [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4]
        )
}

impl Writer<'_> {
    /// Text counts too, because it may hold a time after the date.
    fn next_day(&self, field: &str, ty: Type, op: Operator, bound: &Value) -> Option<String> {
        if !matches!(op, Operator::AtMost | Operator::Greater) {
            return None;
        }
        let written = text_of(bound);
        let day = Date::strptime("%Y-%m-%d", &written).ok()?;
        // A code such as 10-2-3 parses as a date too.
        if !ty.is_dated() && day.to_string() != written {
            return None;
        }
        self.constant(field, ty, op, &day.tomorrow().ok()?.to_string().into()).ok()
    }

    /// A bound need not be a stored value. If it is a label or another spelling of just one, it stands for that one.
    fn stored_bound(&mut self, located: &Located, given: Value) -> Step<Value> {
        let Some(text) = given.as_str() else { return Ok(given) };
        let mut alike = self.labelled(located, text);
        let is_word = text.chars().any(char::is_alphabetic) && text.parse::<DateTime>().is_err();
        if alike.is_empty() && is_word && located.dimension.expression.ty == Type::Text {
            let known = self.candidates(located, text)?.unwrap_or_default();
            alike = known.into_iter().filter(|stored| is_respelling(text, stored)).collect();
        }
        Ok(if alike.len() == 1 { alike.remove(0).into() } else { given })
    }

    /// For an enumeration, the values on the wanted side of the bound.
    fn members(&self, field: &str, located: &Located, op: Operator, bound: &Value) -> Step<Option<Vec<String>>> {
        let bound = text_of(bound);
        let mut columns = located.dimension.expression.columns().map(|column| self.catalog.column(column));
        let Some(column) = columns.find(|column| !column.enum_values.is_empty()) else { return Ok(None) };
        let all = &column.enum_values;
        let place = match all.iter().position(|member| *member == bound) {
            Some(place) => place,
            // An expression may turn the values into others.
            None if located.dimension.column().is_none() => return Ok(None),
            None => return Err(self.no_such_value(field, located, &bound, all.clone()).into()),
        };
        let passing = match op {
            Operator::Less => &all[..place],
            Operator::AtMost => &all[..=place],
            Operator::AtLeast => &all[place..],
            _ => &all[place + 1..],
        };
        Ok(Some(passing.iter().map(|member| self.dialect.string(member)).collect()))
    }

    /// A date with a time of day, as it is compared with times that are stored as text.
    pub fn moment_among_texts(&self, located: &Located, bound: &Value) -> Option<String> {
        let expression = &located.dimension.expression;
        let holds_text =
            expression.ty == Type::Text || (self.dialect.facts().stores_dates_as_text && !expression.ty.is_number());
        let written = bound.as_str()?;
        let moment: DateTime = written.parse().ok()?;
        let is_local = written.contains(':') && written.parse::<jiff::Timestamp>().is_err();
        if !holds_text || !is_local {
            return None;
        }
        Some(self.dates.moment(expression, &moment_constant(moment)))
    }

    pub fn test_of_order(
        &mut self,
        field: &str,
        located: &Located,
        ty: Type,
        op: Operator,
        given: Value,
    ) -> Step<Test> {
        let bound = self.stored_bound(located, given)?;
        let written = text_of(&bound);
        if (ty == Type::Text || ty.is_dated()) && looks_like_date(&written) {
            if ty == Type::Text && written.parse::<DateTime>().is_err() {
                return Err(sentence!(
                    "`{}` holds text, so a date to compare it with is written as in 2026-03-31",
                    field
                )
                .into());
            }
            self.require_iso_days(located)?;
        }
        let spelling = match self.members(field, located, op, &bound)? {
            Some(members) => Spelling::Members(members),
            None => self.next_day(field, ty, op, &bound).map_or(Spelling::AsGiven, Spelling::NextDay),
        };
        let moment = self.moment_among_texts(located, &bound);
        let is_by_moment = moment.is_some();
        let constant = match moment {
            Some(moment) => moment,
            None => self.constant(field, ty, op, &bound)?,
        };
        Ok(Test { spelling, is_by_moment, ..Test::new(op, vec![bound], vec![constant]) })
    }
}
