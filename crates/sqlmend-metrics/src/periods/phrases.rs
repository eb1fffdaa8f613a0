//! The phrases that name a period.

use jiff::civil::Date;
use sqlmend_sql::Fit;

use super::cursor::Cursor;
use super::units::{BusinessCalendar, Grain};

/// More units than anyone asks about, and few enough for any calendar arithmetic.
const MAX_COUNT: i32 = 1_000;

pub(super) struct Found {
    pub range: (Date, Date),
    pub fit: Fit,
    /// It names a month, quarter or year, instead of counting from today.
    pub is_named: bool,
}

pub(super) struct Reader {
    pub business_calendar: BusinessCalendar,
    pub today: Date,
}

fn exact(range: (Date, Date)) -> Option<Found> {
    Some(Found { range, fit: Fit::Exact, is_named: false })
}

impl Reader {
    pub fn tomorrow(&self) -> Date {
        self.business_calendar.whole(Grain::Day, self.today, 0).1
    }

    /// "Last quarter", as its unit, its offset and the calendar that it is counted in.
    fn step(&self, text: &mut Cursor) -> Option<(Grain, i32, BusinessCalendar)> {
        let steps = [
            ("上上|前", -2),
            ("last|previous|prior|上一|上|去|昨", -1),
            ("this|current|本|这|今", 0),
            ("next|下一|下|明", 1),
        ];
        let before = *text;
        let offset = steps.into_iter().find_map(|(words, offset)| text.eat(words).then_some(offset))?;
        let business_calendar = if text.eat("calendar|个自然|自然") {
            self.business_calendar.by_calendar()
        } else {
            self.business_calendar
        };
        text.eat("fiscal|financial");
        let unit = text.unit()?;
        let is_idiom = match unit {
            Grain::Day => before.sees("昨|今|前天|明天|本日"),
            Grain::Year => !before.sees("昨|这"),
            _ => !before.sees("前|去|昨|明"),
        };
        // "The last month of 2020" is not last month, and 年龄 is an age.
        (is_idiom && !text.sees("of|龄|级|薪|纪|气")).then_some((unit, offset, business_calendar))
    }

    fn stepped(&self, text: &mut Cursor) -> Option<Found> {
        let (unit, offset, business_calendar) = match text.which("day before yesterday|yesterday|today|tomorrow") {
            Some(position) => (Grain::Day, position - 2, self.business_calendar),
            None => self.step(text)?,
        };
        exact(business_calendar.whole(unit, self.today, offset))
    }

    fn to_date(&self, text: &mut Cursor) -> Option<Found> {
        let unit = match text.which("mtd|qtd|ytd") {
            Some(position) => [Grain::Month, Grain::Quarter, Grain::Year][position as usize],
            None => text.unit().filter(|_| text.eat("to date|to-date|初至今|初到现在"))?,
        };
        exact((self.business_calendar.whole(unit, self.today, 0).0, self.tomorrow()))
    }

    fn rolling(&self, text: &mut Cursor) -> Option<Found> {
        let needs_count = text.which("the last|the past|past|last|previous|最近|过去|近")? > 2;
        text.eat("的");
        let (count, unit) = match text.eat("半年") {
            true => (6, Grain::Month),
            false => (
                text.number().or((!needs_count).then_some(1)).filter(|count| (1..MAX_COUNT).contains(count))?,
                text.unit()?,
            ),
        };
        let start = self.tomorrow().saturating_sub(unit.times(count));
        let whole = Fit::Rolling(
            self.business_calendar.whole(unit, self.today, -count).0,
            self.business_calendar.whole(unit, self.today, 0).0,
        );
        (!text.sees("of|in which|that|when")).then_some(Found {
            range: (start, self.tomorrow()),
            fit: whole,
            is_named: false,
        })
    }

    fn ago(&self, text: &mut Cursor) -> Option<Found> {
        let count = text.number().filter(|count| *count < MAX_COUNT)?;
        let unit = text.unit()?;
        let range = self.business_calendar.whole(unit, self.today, -count);
        text.eat("ago|前").then_some(Found { range, fit: Fit::Landmark, is_named: false })
    }

    /// A year by its number, or counted from this one. Also says which.
    pub fn year(&self, text: &mut Cursor) -> Option<(i16, bool)> {
        let numbered = text.year().inspect(|_| _ = text.eat("年")).map(|year| (year, true));
        let counted = |ahead: &mut Cursor| self.step(ahead).filter(|(unit, ..)| *unit == Grain::Year);
        numbered.or_else(|| text.attempt(counted).map(|(_, offset, _)| (self.today.year() + offset as i16, false)))
    }

    /// "March", "Q2 2025", "去年3月". With no year, the latest that has begun.
    fn named(&self, text: &mut Cursor) -> Option<Found> {
        let leading = self.year(text);
        text.eat("的");
        let is_past = text.eat("last");
        let is_verb = text.sees("may i|may we|may be|may have|may not");
        let (month, quarter) = match text.month() {
            Some(month) => (Some(month), None),
            None => (None, Some(text.quarter()?)),
        };
        let year = leading.or_else(|| {
            text.attempt(|ahead| {
                ahead.eat("of|,");
                self.year(ahead)
            })
        });
        let is_day = text.0.trim_start().starts_with(|c: char| c.is_ascii_digit());
        // Companies number their fiscal years by the start or by the end, so such a quarter cannot be placed.
        let is_unclear = quarter.is_some()
            && year.is_some_and(|(_, numbered)| numbered)
            && self.business_calendar.fiscal_year_start != 1;
        if is_day || is_verb || is_unclear {
            return None;
        }
        let in_year = |year: i16| {
            let day = self.today.saturating_add(Grain::Year.times((year - self.today.year()).into()));
            Some(match (month, quarter) {
                (Some(month), _) => self.business_calendar.whole(Grain::Month, Date::new(year, month, 1).ok()?, 0),
                (_, quarter) => self.business_calendar.whole(
                    Grain::Quarter,
                    self.business_calendar.whole(Grain::Year, day, 0).0,
                    quarter? - 1,
                ),
            })
        };
        let has_come = |(start, end): &(Date, Date)| if is_past { *end <= self.today } else { *start <= self.today };
        let range = match year {
            Some((year, _)) => in_year(year)?,
            None => in_year(self.today.year()).filter(has_come).or_else(|| in_year(self.today.year() - 1))?,
        };
        Some(Found { range, fit: Fit::Exact, is_named: year.map_or(!is_past, |(_, numbered)| numbered) })
    }

    fn whole_year(&self, text: &mut Cursor, before: &str) -> Option<Found> {
        let first = Date::new(text.year()?, 1, 1).ok()?;
        let is_year = text.eat("年")
            || ["in ", "for ", "during ", "since ", "between ", "from ", "and ", "to ", "vs "]
                .iter()
                .any(|word| before.ends_with(word));
        let range = self.business_calendar.by_calendar().whole(Grain::Year, first, 0);
        (is_year && !text.0.starts_with(|c: char| c.is_ascii_digit() || "-/".contains(c))).then_some(Found {
            range,
            fit: Fit::Exact,
            is_named: true,
        })
    }

    pub fn read(&self, text: &mut Cursor, before: &str) -> Option<Found> {
        let readers = [Self::named, Self::rolling, Self::to_date, Self::ago, Self::stepped];
        let found = readers.into_iter().find_map(|read| text.attempt(|ahead| read(self, ahead)));
        found.or_else(|| text.attempt(|ahead| self.whole_year(ahead, before)))
    }
}
