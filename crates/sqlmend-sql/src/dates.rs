//! Dates as people and tables spell them.

use jiff::civil::Date;
use sqlmend_catalog::Column;

use crate::spelling::stems;

pub const TIME_WORDS: [&str; 13] =
    ["date", "time", "datetime", "timestamp", "at", "on", "day", "week", "month", "quarter", "year", "dt", "ts"];
/// The functions that read the clock.
pub const GIVE_THE_DAY: [&str; 3] = ["current_date", "curdate", "utc_date"];
pub const GIVE_THE_MOMENT: [&str; 9] = [
    "now",
    "current_timestamp",
    "localtimestamp",
    "sysdate",
    "utc_timestamp",
    "transaction_timestamp",
    "statement_timestamp",
    "clock_timestamp",
    "unix_timestamp",
];

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A date found in text.
#[derive(Clone, Debug, PartialEq)]
pub struct Spelt<'a> {
    /// None if the calendar has no such day, two if day and month could be either way round.
    pub readings: Vec<Date>,
    /// The date if the month comes before the day, and if it comes after. Most spellings leave no choice.
    pub by_order: [Option<Date>; 2],
    /// The `strftime` pattern of the date, if dates spelt so sort as text.
    pub sortable: Option<&'static str>,
    /// What follows the date, with its separator: `T10:30:00`.
    pub time: &'a str,
}

fn month_number(word: &str) -> Option<i16> {
    let word = word.to_ascii_lowercase();
    MONTHS.iter().position(|month| word.starts_with(month) && word.len() <= 9).map(|index| index as i16 + 1)
}

pub fn read(text: &str) -> Option<Spelt<'_>> {
    if text.len() > 48 {
        return None;
    }
    let time_start = text.find(':').map_or(Some(text.len()), |colon| text[..colon].rfind([' ', 'T']))?;
    let (day, time) = text.split_at(time_start);
    let compact = day.len() == 8 && day.bytes().all(|byte| byte.is_ascii_digit());
    let parts: Vec<&str> = if compact {
        vec![&day[..4], &day[4..6], &day[6..]]
    } else {
        day.split(['-', '/', '.', ' ', ',', '年', '月', '日']).filter(|part| !part.is_empty()).collect()
    };
    let &[a, b, c] = &parts[..] else { return None };
    let number = |part: &str| part.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']).parse::<i16>().ok();
    let orders = match (month_number(a), month_number(b)) {
        (Some(month), _) => vec![(number(c)?, month, number(b)?)],
        (_, Some(month)) => vec![(number(c)?, month, number(a)?)],
        _ if a.len() == 4 && b.len() <= 2 && c.len() <= 2 => vec![(number(a)?, number(b)?, number(c)?)],
        _ if c.len() == 4 && a.len() <= 2 && b.len() <= 2 => {
            vec![(number(c)?, number(a)?, number(b)?), (number(c)?, number(b)?, number(a)?)]
        }
        _ => return None,
    };
    if !(1_000..=9_999).contains(&orders[0].0) {
        return None;
    }
    let date = |(year, month, day): (i16, i16, i16)| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
    let by_order = [date(orders[0]), date(orders[orders.len() - 1])];
    let mut readings: Vec<Date> = by_order.into_iter().flatten().collect();
    readings.dedup();
    let spells = |pattern: &&str| readings.first().is_some_and(|date| date.strftime(pattern).to_string() == day);
    let sortable = [ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"].into_iter().find(spells);
    (!(compact && readings.is_empty())).then_some(Spelt { readings, by_order, sortable, time })
}

/// A date in any usual spelling, unless its day and month could be either way round.
pub fn read_date(text: &str) -> Result<Date, String> {
    match read(text).map(|spelt| spelt.readings).as_deref() {
        Some(&[only]) => Ok(only),
        Some([first, second]) => Err(format!("{text} may be {first} or {second}; write it as one of these")),
        _ => Err(format!("{text} is not a date; write one such as 2026-03-31")),
    }
}

/// A spelt date, read month first and day first.
pub fn date_readings(text: &str) -> Option<[Option<Date>; 2]> {
    read(text).map(|spelt| spelt.by_order)
}

/// By its type, or else by its name.
pub fn may_hold_dates(column: &Column) -> bool {
    column.ty.is_dated()
        || stems(&column.name).iter().any(|word| TIME_WORDS.contains(&word.as_str()) || word.ends_with("date"))
        || column.name.contains(['日', '时', '月', '年'])
}

pub const ISO: &str = "%Y-%m-%d";

/// The date of `2024-01-31`, and of nothing else.
pub fn plain(text: &str) -> Option<Date> {
    read(text).filter(|spelt| spelt.sortable == Some(ISO) && spelt.time.is_empty())?.readings.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_read_and_ambiguity_is_kept() {
        let readings =
            |text| read(text).map(|spelt| spelt.readings.iter().map(Date::to_string).collect::<Vec<_>>().join(" "));
        for text in [
            "2024-3-14",
            "2024/03/14 10:00",
            "20240314",
            "March 14th, 2024",
            "14 Mar 2024",
            "2024年3月14日",
            "3/14/2024",
        ] {
            assert_eq!(readings(text).as_deref(), Some("2024-03-14"), "{text}");
        }
        assert_eq!(readings("03/04/2024").as_deref(), Some("2024-03-04 2024-04-03"));
        assert_eq!(readings("2024-02-30").as_deref(), Some(""));
        assert_eq!(readings("555-0100-22"), None);
    }
}
