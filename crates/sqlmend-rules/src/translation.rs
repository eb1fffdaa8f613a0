//! Date arithmetic and formats, as each engine writes them.

use sqlmend_catalog::{Dialect, Type};
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::spelling::singular;

/// One field of a date as `strftime`, `DATE_FORMAT` and `to_char` write it.
const FORMATS: [[&str; 3]; 7] = [
    ["%Y", "%Y", "YYYY"],
    ["%m", "%m", "MM"],
    ["%d", "%d", "DD"],
    ["%H", "%H", "HH24"],
    ["%M", "%i", "MI"],
    ["%S", "%s", "SS"],
    ["%j", "%j", "DDD"],
];

/// A length of time, such as -3 months.
pub(crate) struct Shift {
    pub amount: i64,
    pub unit: String,
}

impl Shift {
    pub fn new(amount: &str, unit: &str) -> Option<Self> {
        let amount: i32 = amount.trim().parse().ok()?;
        let unit = singular(&unit.to_lowercase());
        let (factor, unit) = match unit.as_str() {
            "week" => (7, "day"),
            "quarter" => (3, "month"),
            unit @ ("year" | "month" | "day" | "hour" | "minute" | "second") => (1, unit),
            _ => return None,
        };
        Some(Self { amount: i64::from(amount) * factor, unit: unit.to_owned() })
    }

    /// Reads `3 days` or `-1 month`.
    pub fn from_text(text: &str) -> Option<Self> {
        text.trim().split_once(' ').and_then(|(amount, unit)| Self::new(amount, unit))
    }

    pub fn from_interval(node: &Node) -> Option<Self> {
        let Op::Interval(unit) = &node.bare().op else { return None };
        let [value] = &node.bare().children[..] else { return None };
        let amount = value.text().map(str::to_owned).or_else(|| value.number().map(|number| number.to_string()))?;
        unit.as_ref().map_or_else(|| Self::from_text(&amount), |unit| Self::new(&amount, unit))
    }

    pub fn times(self, factor: i64) -> Self {
        Self { amount: self.amount * factor, ..self }
    }
}

pub(crate) fn shifted(dialect: Dialect, date: &str, ty: Type, Shift { amount, unit }: &Shift) -> String {
    let sign = if *amount < 0 { '-' } else { '+' };
    let size = amount.abs();
    let stays_date = (ty == Type::Date || sqlmend_sql::dates::plain(date.trim_matches('\'')).is_some())
        && ["year", "month", "day"].contains(&unit.as_str());
    match dialect {
        Dialect::Sqlite => {
            // Without `floor`, a month before 31 March is in March.
            let ending = if ["year", "month"].contains(&unit.as_str()) { ", 'floor'" } else { "" };
            format!("{}({date}, '{sign}{size} {unit}s'{ending})", if stays_date { "DATE" } else { "DATETIME" })
        }
        Dialect::Postgres | Dialect::DuckDb if date.starts_with('\'') => {
            format!("(TIMESTAMP {date} {sign} INTERVAL '{size} {unit}')")
        }
        Dialect::Postgres | Dialect::DuckDb => format!("({date} {sign} INTERVAL '{size} {unit}')"),
        Dialect::Trino => {
            let kind = if !date.starts_with('\'') {
                ""
            } else if stays_date {
                "DATE "
            } else {
                "TIMESTAMP "
            };
            format!("({kind}{date} {sign} INTERVAL '{size}' {})", unit.to_uppercase())
        }
        Dialect::MySql(_) | Dialect::MariaDb(_) => format!("({date} {sign} INTERVAL {size} {})", unit.to_uppercase()),
    }
}

/// A field of a date, as a number.
pub(crate) fn date_part(dialect: Dialect, unit: &str, date: &str) -> Option<String> {
    let index = ["year", "month", "day", "hour", "minute", "second", "quarter"]
        .iter()
        .position(|known| known.eq_ignore_ascii_case(unit))?;
    Some(match dialect {
        Dialect::Sqlite if index == 6 => format!("((CAST(STRFTIME('%m', {date}) AS INTEGER) + 2) / 3)"),
        Dialect::Sqlite => format!("CAST(STRFTIME('{}', {date}) AS INTEGER)", FORMATS[index][0]),
        Dialect::Postgres | Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino | Dialect::DuckDb => {
            format!("EXTRACT({} FROM {date})", unit.to_uppercase())
        }
    })
}

fn notation(dialect: Dialect) -> usize {
    match dialect {
        Dialect::Sqlite | Dialect::DuckDb => 0,
        Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino => 1,
        Dialect::Postgres => 2,
    }
}

/// `None` if the format has a field that not every engine has.
pub(crate) fn formatted(dialect: Dialect, date: &str, format: &str, written_for: Dialect) -> Option<String> {
    let mut rest = format;
    let mut own = String::new();
    while let Some(next) = rest.chars().next() {
        let is_here = |field: &&[&str; 3]| {
            let written = field[notation(written_for)];
            rest.get(..written.len()).is_some_and(|start| {
                start == written || (!written.starts_with('%') && start.eq_ignore_ascii_case(written))
            })
        };
        match FORMATS.iter().rfind(is_here) {
            Some(field) => (own, rest) = (own + field[notation(dialect)], &rest[field[notation(written_for)].len()..]),
            None if "-/:. 年月日".contains(next) => (own, rest) = (format!("{own}{next}"), &rest[next.len_utf8()..]),
            None => return None,
        }
    }
    Some(match dialect {
        Dialect::Sqlite => format!("STRFTIME('{own}', {date})"),
        Dialect::DuckDb => format!("STRFTIME({date}, '{own}')"),
        Dialect::Postgres => format!("TO_CHAR({date}, '{own}')"),
        Dialect::MySql(_) | Dialect::MariaDb(_) | Dialect::Trino => format!("DATE_FORMAT({date}, '{own}')"),
    })
}

/// The first day of a date's year, quarter or month, or the day itself.
pub(crate) fn truncated(dialect: Dialect, unit: &str, date: &str) -> Option<String> {
    let unit = unit.to_lowercase();
    Some(match dialect {
        Dialect::Postgres | Dialect::Trino | Dialect::DuckDb => match unit.as_str() {
            "year" | "quarter" | "month" | "day" => format!("DATE_TRUNC('{unit}', {date})"),
            _ => return None,
        },
        Dialect::Sqlite => match unit.as_str() {
            "day" => format!("DATE({date})"),
            "year" | "month" => format!("DATE({date}, 'start of {unit}')"),
            "week" => format!("DATE({date}, '-6 days', 'weekday 1')"),
            "quarter" => {
                format!("DATE({date}, 'start of month', '-' || ((STRFTIME('%m', {date}) - 1) % 3) || ' months')")
            }
            _ => return None,
        },
        Dialect::MySql(_) | Dialect::MariaDb(_) => match unit.as_str() {
            "day" => format!("DATE({date})"),
            "year" => format!("MAKEDATE(YEAR({date}), 1)"),
            "month" => format!("DATE(DATE_FORMAT({date}, '%Y-%m-01'))"),
            "week" => format!("(DATE({date}) - INTERVAL WEEKDAY({date}) DAY)"),
            "quarter" => format!("(MAKEDATE(YEAR({date}), 1) + INTERVAL QUARTER({date}) - 1 QUARTER)"),
            _ => return None,
        },
    })
}

pub(crate) fn days_between(dialect: Dialect, later: &str, earlier: &str) -> String {
    match dialect {
        Dialect::Sqlite => format!("CAST(JULIANDAY(DATE({later})) - JULIANDAY(DATE({earlier})) AS INTEGER)"),
        Dialect::Postgres | Dialect::DuckDb => format!("(CAST({later} AS DATE) - CAST({earlier} AS DATE))"),
        Dialect::Trino => format!("DATE_DIFF('day', CAST({earlier} AS DATE), CAST({later} AS DATE))"),
        Dialect::MySql(_) | Dialect::MariaDb(_) => format!("DATEDIFF({later}, {earlier})"),
    }
}
