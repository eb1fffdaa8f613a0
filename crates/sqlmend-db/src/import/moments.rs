//! Dates and times as people type them, and as Excel counts them.

use jiff::civil::{Date, DateTime, Time, date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, ToSpan};

use super::DateOrder;

/// 1954 to 2119. Other numbers under a heading such as "date" are something else.
const SERIALS: std::ops::Range<f64> = 20_000.0..80_000.0;
/// As Excel reads a year of two digits.
const FIRST_YEAR_OF_LAST_CENTURY: u8 = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Moment {
    pub at: DateTime,
    pub offset: Option<Offset>,
}

/// `3/4/26` with its century.
fn with_century(day: &str) -> Option<String> {
    let (rest, year) = day.split_at_checked(day.len().checked_sub(2)?)?;
    let separator = rest.chars().next_back().filter(|last| "/-. ".contains(*last))?;
    // Shorter ones with full stops are version numbers.
    let year = year.parse::<u8>().ok()?;
    if separator == '.' && day.len() != 8 {
        return None;
    }
    Some(format!("{rest}{}{year:02}", if year < FIRST_YEAR_OF_LAST_CENTURY { 20 } else { 19 }))
}

fn day(text: &str, order: DateOrder) -> Option<Date> {
    let text = text.trim_end_matches([',', ' ']);
    let readings = |text: &str| {
        if text.bytes().all(|byte| byte.is_ascii_digit()) { None } else { sqlmend_sql::date_readings(text) }
    };
    let [month_first, day_first] = readings(text).or_else(|| readings(&with_century(text)?))?;
    if order == DateOrder::Mdy { month_first } else { day_first }
}

fn clock(text: &str) -> Option<(Time, Option<Offset>)> {
    let text = text.trim().to_ascii_uppercase().replace(" UTC", "Z").replace(' ', "");
    let half = ["AM", "PM"].into_iter().position(|half| text.ends_with(half));
    let (hour, rest) = text[..text.len() - 2 * usize::from(half.is_some())].split_once(':')?;
    let hour = hour.parse::<u8>().ok().map(|hour| half.map_or(hour, |half| hour % 12 + 12 * half as u8))?;
    let standard = format!("2000-01-01T{hour:02}:{rest}");
    let pieces = Pieces::parse(&standard).ok()?;
    Some((pieces.time()?, pieces.to_numeric_offset()))
}

/// Whether it is written as it will be stored, apart from perhaps a `T`.
pub(super) fn is_standard(text: &str) -> bool {
    matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, rest @ ..] if matches!(rest, [] | [_, _, _, b':', _, _, b':', _, _]))
}

pub(super) fn read(text: &str, order: DateOrder) -> Option<Moment> {
    if is_standard(text) {
        return Some(Moment { at: text.parse().ok()?, offset: None });
    }
    if let Some(text) = super::numbers::narrowed(text) {
        return read(&text, order);
    }
    let Some(colon) = text.find(':') else { return Some(Moment { at: day(text, order)?.into(), offset: None }) };
    let (before, after) = text.split_at(text[..colon].rfind([' ', 'T'])?);
    let (time, offset) = clock(&after[1..])?;
    Some(Moment { at: day(before, order)?.to_datetime(time), offset })
}

/// A number that stands for a date: Excel's count of days, or the digits of one such as 20260331.
pub(super) fn counted(number: f64) -> Option<Moment> {
    let at = if SERIALS.contains(&number) {
        let seconds = SignedDuration::from_secs((number.fract() * 86_400.0).round() as i64);
        DateTime::from(date(1899, 12, 30).checked_add((number as i64).days()).ok()?).checked_add(seconds).ok()?
    } else {
        if number < 1e7 {
            return None;
        }
        Date::strptime("%Y%m%d", number.to_string()).ok()?.into()
    };
    Some(Moment { at, offset: None })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_agree() {
        let spelt = |text, order| read(text, order).map(|moment| moment.at.to_string());
        for text in ["2026-03-14", "2026/3/14", "14.03.2026", "14/3/26", "14-Mar-26", "March 14, 2026", "2026年3月14日"]
        {
            assert_eq!(spelt(text, DateOrder::Dmy).as_deref(), Some("2026-03-14T00:00:00"), "{text}");
        }
        for text in ["3/14/2026 1:05 PM", "2026-03-14T13:05:00+08:00", "Mar 14, 2026, 13:05", "2026-03-14 13:05:00 UTC"]
        {
            assert_eq!(spelt(text, DateOrder::Mdy).as_deref(), Some("2026-03-14T13:05:00"), "{text}");
        }
        for text in ["14/03/2026", "1.2.10", "2026-02-30", "10:30", "Mar 2026"] {
            assert_eq!(spelt(text, DateOrder::Mdy), None, "{text}");
        }
        assert_eq!(counted(46_095.5).unwrap().at.to_string(), "2026-03-14T12:00:00");
    }
}
