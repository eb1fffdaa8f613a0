//! Reads one period at a known place in a text. The caller accounts for the words around it, so days, halves and
//! ranges can be read too.

use jiff::ToSpan;
use jiff::civil::Date;
use sqlmend_sql::{Fit, Period};

use super::Dated;
use super::cursor::Cursor;
use super::phrases::{Found, Reader};
use super::units::{BusinessCalendar, Grain};

const ISO_DAY_BYTES: usize = 10;

fn one_day(day: Date) -> Option<Found> {
    Some(Found { range: (day, day.tomorrow().ok()?), fit: Fit::Exact, is_named: true })
}

fn gives_year(phrase: &str) -> bool {
    let has_four_digits = phrase.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4);
    has_four_digits || phrase.contains('年') || phrase.contains("year")
}

fn day_of_month(text: &mut Cursor) -> Option<i8> {
    if !text.0.trim_start().starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let day = text.number()?;
    text.eat("st|nd|rd|th|日|号");
    if (1..=31).contains(&day) { day.try_into().ok() } else { None }
}

impl Reader {
    fn iso_day(&self, text: &mut Cursor) -> Option<Found> {
        let (written, rest) = text.0.trim_start().split_at_checked(ISO_DAY_BYTES)?;
        let day = Date::strptime("%Y-%m-%d", written.replace('/', "-")).ok()?;
        text.0 = rest;
        if day.year() < 1_000 { None } else { one_day(day) }
    }

    /// "June 1, 2026", "1 June" or "2026年6月1日". With no year, the latest that has come.
    fn spelt_day(&self, text: &mut Cursor) -> Option<Found> {
        let leading = text.attempt(|ahead| self.year(ahead));
        let month_first = text.attempt(|ahead| Some((ahead.month()?, day_of_month(ahead)?)));
        let (month, day) = match month_first {
            Some(found) => found,
            None => {
                let day = day_of_month(text)?;
                text.eat("of");
                (text.month()?, day)
            }
        };
        let trailing = text.attempt(|ahead| {
            ahead.eat(",");
            self.year(ahead)
        });
        if let Some((year, is_numbered)) = leading.or(trailing) {
            return Some(Found { is_named: is_numbered, ..one_day(Date::new(year, month, day).ok()?)? });
        }
        let this_year = Date::new(self.today.year(), month, day).ok()?;
        one_day(if this_year <= self.today { this_year } else { Date::new(self.today.year() - 1, month, day).ok()? })
    }

    fn half(&self, text: &mut Cursor) -> Option<Found> {
        let leading = text.attempt(|ahead| self.year(ahead));
        text.eat("的");
        let half = text.which("first half|second half|h1|h2|上半年|下半年")? % 2;
        let trailing = text.attempt(|ahead| {
            ahead.eat("of");
            if ahead.eat("the year") { Some((self.today.year(), false)) } else { self.year(ahead) }
        });
        let given = leading.or(trailing);
        let (year, is_numbered) = given.unwrap_or((self.today.year(), false));
        // Under a fiscal year, people mean either year's halves.
        if self.business_calendar.fiscal_year_start != 1 {
            return None;
        }
        let whole_year = self.business_calendar.whole(Grain::Year, self.today, (year - self.today.year()).into());
        let mut start = whole_year.0.saturating_add((6 * half).months());
        if given.is_none() && start > self.today {
            start = start.saturating_sub(1.year());
        }
        let range = (start, start.saturating_add(6.months()));
        Some(Found { range, fit: Fit::Exact, is_named: is_numbered || given.is_none() })
    }

    fn point(&self, text: &mut Cursor) -> Option<Found> {
        for read in [Self::iso_day, Self::spelt_day, Self::half] {
            if let Some(found) = text.attempt(|ahead| read(self, ahead)) {
                return Some(found);
            }
        }
        text.attempt(|ahead| self.read(ahead, "in ").filter(|found| found.fit != Fit::Landmark))
    }

    fn point_as_of(&self, today: Date, mut text: Cursor) -> Option<Found> {
        Reader { today, ..*self }.point(&mut text)
    }

    /// "From June 1 to June 28, 2026". An end with no year takes the one that puts it next to the other.
    fn span(&self, text: &mut Cursor) -> Option<Found> {
        let is_between = text.which("between|from|从") == Some(0);
        let first_text = *text;
        let mut first = self.point(text)?;
        let first_gives_year = gives_year(text.since(first_text));
        if !text.eat(if is_between { "and" } else { "to|through|到|至|–" }) {
            return None;
        }
        let last_text = *text;
        let mut last = self.point(text)?;
        if first.is_named && !first_gives_year {
            first = self.point_as_of(last.range.1.yesterday().ok()?, first_text)?;
        } else if last.is_named && !gives_year(text.since(last_text)) {
            last = self.point_as_of(first.range.0.saturating_add(1.year()).yesterday().ok()?, last_text)?;
        }
        let found = Found { range: (first.range.0, last.range.1), fit: Fit::Exact, is_named: last.is_named };
        if first.range.0 <= last.range.0 { Some(found) } else { None }
    }

    fn open_ended(&self, text: &mut Cursor) -> Option<Found> {
        let is_since = text.eat("since|自从|自");
        let mut found = self.point(text)?;
        if text.eat("以来|至今") || is_since {
            found.range.1 = self.tomorrow();
            found.is_named = false;
        } else if found.range.1 >= self.tomorrow() && text.eat("so far|to date") {
            found.range.1 = self.tomorrow();
        }
        if found.range.0 < found.range.1 { Some(found) } else { None }
    }
}

impl BusinessCalendar {
    /// The period that a lower-case text begins with, and how many bytes it takes.
    pub(crate) fn period_at(self, text: &str, today: Date) -> Option<(Dated, usize)> {
        let reader = Reader { business_calendar: self, today };
        let mut cursor = Cursor(text);
        let spanning = cursor.attempt(|ahead| reader.span(ahead));
        let found = spanning.or_else(|| cursor.attempt(|ahead| reader.open_ended(ahead)))?;
        let phrase = cursor.since(Cursor(text)).trim_end();
        let period = Period::new(phrase.trim_start(), found.range.0, found.range.1);
        Some((Dated { period, fit: found.fit, is_named: found.is_named }, phrase.len()))
    }

    /// The period that these words, and nothing else, stand for.
    pub fn period(self, words: &str, today: Date) -> Option<Dated> {
        let text = words.trim().to_lowercase();
        let text = text.strip_prefix("in ").unwrap_or(&text);
        let (dated, length) = self.period_at(text, today)?;
        if length == text.len() { Some(dated) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn days_halves_and_ranges_are_read_and_part_of_a_phrase_is_not() {
        for (words, expected) in [
            ("from June 1 to June 28, 2025", "2025-06-01 2025-06-29"),
            ("between 1 December and 5 January", "2025-12-01 2026-01-06"),
            ("2025年11月到2月", "2025-11-01 2026-03-01"),
            ("2026-01-31", "2026-01-31 2026-02-01"),
            ("今年上半年", "2026-01-01 2026-07-01"),
            ("second half of last year", "2025-07-01 2026-01-01"),
            ("since February", "2026-02-01 2026-03-10"),
            ("this year so far", "2026-01-01 2026-03-10"),
            ("2024", "2024-01-01 2025-01-01"),
            ("February 30", ""),
            ("上周五", ""),
            ("3 months ago", ""),
            ("from 2026 to 2024", ""),
        ] {
            let read = BusinessCalendar::default().period(words, date(2026, 3, 9));
            let told = read.map(|dated| format!("{} {}", dated.period.start, dated.period.end));
            assert_eq!(told.unwrap_or_default(), expected, "{words}");
        }
    }
}
