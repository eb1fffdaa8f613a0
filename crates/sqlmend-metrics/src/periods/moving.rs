//! Moves a stored query's dates with the calendar: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};

use jiff::ToSpan;
use jiff::civil::Date;
use sqlmend_catalog::Dialect;
use sqlmend_sql::{Fit, date_readings, literal_spans, words};

use super::units::Grain;
use super::{BusinessCalendar, Dated};

/// Phrases that count from today, by the unit of time within which they keep their meaning.
const RELATIVE_PHRASES: [(Grain, &str); 5] = [
    (Grain::Year, "last year|this year|previous year|next year|去年|今年|前年|明年|上年|本年"),
    (Grain::Quarter, "last quarter|this quarter|previous quarter|next quarter|上季|本季|上个季|这个季"),
    (Grain::Month, "last month|this month|previous month|next month|上月|本月|上个月|这个月|下月"),
    (Grain::Week, "last week|this week|previous week|next week|上周|本周|这周|下周"),
    (
        Grain::Day,
        "today|yesterday|tomorrow|ago|recent|recently|past|to date|so far|this time|days|weeks|months|years|last monday|\
         last tuesday|last wednesday|last thursday|last friday|last saturday|last sunday|last weekend|\
         今天|今日|昨|前天|明天|最近|过去|至今|以来",
    ),
];
const SECONDS_A_YEAR: i64 = 366 * 86_400;

/// A text that marked a period then, and the one that marks it now.
struct Move {
    old: String,
    new: String,
}

fn day_marks(dated: &Dated, today: Date) -> Vec<Option<Date>> {
    let start = dated.period.start;
    let end = dated.period.end;
    let is_running = start <= today && today < end;
    let mut marks = vec![Some(start), Some(end), end.yesterday().ok()];
    marks.extend([Some(today), today.tomorrow().ok()].map(|day| if is_running { day } else { None }));
    if let Fit::Rolling(whole_start, whole_end) = dated.fit {
        marks.extend([start.yesterday().ok(), start.tomorrow().ok(), today.yesterday().ok()]);
        marks.extend([Some(whole_start), Some(whole_end)]);
    }
    marks
}

/// How a period is written if it is exactly one calendar month or year.
fn name_of(dated: &Dated) -> Option<String> {
    let start = dated.period.start;
    let end = dated.period.end;
    if start.day() == 1 && end == start.saturating_add(1.month()) {
        Some(start.strftime("%Y-%m").to_string())
    } else if start.day_of_year() == 1 && end == start.saturating_add(1.year()) {
        Some(start.year().to_string())
    } else {
        None
    }
}

fn moves(then: &Dated, as_of: Date, now: &Dated, today: Date) -> Vec<Move> {
    let mut moves: Vec<Move> = Vec::new();
    for (old, new) in day_marks(then, as_of).into_iter().zip(day_marks(now, today)) {
        let Some(old) = old else { continue };
        let Some(new) = new else { continue };
        // Within one period, an edge outranks the other marks that happen to fall on it.
        if moves.iter().all(|known| known.old != old.to_string()) {
            moves.push(Move { old: old.to_string(), new: new.to_string() });
        }
    }
    if let (Some(old), Some(new)) = (name_of(then), name_of(now)) {
        moves.push(Move { old, new });
    }
    moves
}

/// Whether a string or a number may be a date, or a part of one, from around the day that the query was written.
fn may_be_date(literal: &str, as_of: Date) -> bool {
    let is_near = |year: i64| (year - i64::from(as_of.year())).abs() <= 10;
    if let Some(readings) = date_readings(literal) {
        return readings.into_iter().flatten().any(|day| is_near(day.year().into()));
    }
    let digits = literal.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    let Ok(number) = digits.parse::<i64>() else { return false };
    let epoch_seconds = i64::from((as_of - Date::constant(1970, 1, 1)).get_days()) * 86_400;
    match digits.len() {
        4 => is_near(number),
        6 => is_near(number / 100) && (1..=12).contains(&(number % 100)),
        10 => (number - epoch_seconds).abs() < SECONDS_A_YEAR,
        13 => (number / 1_000 - epoch_seconds).abs() < SECONDS_A_YEAR,
        _ => false,
    }
}

/// `None` unless the literal is a mark, and every period that it marks moves it to the same place.
fn moved_literal(literal: &str, moves: &[Move]) -> Option<String> {
    let mut readings = Vec::new();
    for Move { old, new } in moves {
        let Some(rest) = literal.strip_prefix(old.as_str()) else { continue };
        let is_edge_of_day = [" 00:00", "T00:00", " 23:59", "T23:59"].iter().any(|time| rest.starts_with(time));
        if ["", "%", "-%"].contains(&rest) || (is_edge_of_day && old.len() == "2026-01-31".len()) {
            readings.push(format!("{new}{rest}"));
        }
    }
    readings.dedup();
    if readings.len() == 1 { readings.pop() } else { None }
}

/// Whether a literal gives a fact about a period that is no date: its length in days, or its month's or quarter's name.
fn describes_period(literal: &str, sql: &str, then: &Dated) -> bool {
    let start = then.period.start;
    let end = then.period.end;
    let days = (end - start).get_days();
    let has_fixed_length = matches!(then.fit, Fit::Rolling(..)) || days < 28;
    if let Ok(number) = literal.parse::<f64>() {
        let lowered = sql.to_lowercase();
        let picks_month = ["month(", "(month ", "'month',", "'%m'"].iter().any(|call| lowered.contains(call));
        let is_compared = lowered.contains(&format!("= {literal}")) || lowered.contains(&format!("= '{literal}'"));
        let is_month = picks_month && is_compared && number == f64::from(start.month());
        return is_month || (number == f64::from(days) && !has_fixed_length);
    }
    let month = start.strftime("%B").to_string().to_lowercase();
    let is_name = |word: &String| *word == month || *word == month[..3] || ["q1", "q2", "q3", "q4"].contains(&&**word);
    words(literal).iter().any(is_name) || literal.contains(&format!("{}月", start.month()))
}

/// The name that a literal after this text is compared with.
fn compared_name(before: &str) -> String {
    let mut names = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
    let is_name = |word: &&str| {
        let is_syntax = "and between date datetime timestamp timestamptz cast as in like"
            .split(' ')
            .any(|keyword| word.eq_ignore_ascii_case(keyword));
        word.starts_with(|c: char| !c.is_ascii_digit()) && !is_syntax
    };
    names.find(is_name).unwrap_or_default().to_lowercase()
}

impl BusinessCalendar {
    /// For a question whose periods cannot be read: whether its words about time mean the same on both days.
    fn means_the_same(self, question: &str, as_of: Date, today: Date) -> bool {
        let spaced = format!(" {} ", words(question).join(" "));
        let says = |phrase: &str| match phrase.is_ascii() {
            true => spaced.contains(&format!(" {phrase} ")),
            false => spaced.contains(phrase),
        };
        RELATIVE_PHRASES.iter().all(|(unit, phrases)| {
            !phrases.split('|').any(says) || self.whole(*unit, as_of, 0) == self.whole(*unit, today, 0)
        })
    }

    /// The query that answers the question today, as this one did on the day `as_of`. `None` if the question's periods
    /// have moved, and the query holds a date that is not plainly one of their edges.
    pub fn moved_dates(self, sql: &str, dialect: Dialect, question: &str, as_of: Date, today: Date) -> Option<String> {
        let then = self.periods(question, as_of, None);
        let now = self.periods(question, today, None);
        let has_moved = if then.is_empty() { !self.means_the_same(question, as_of, today) } else { then != now };
        let is_running = then.iter().any(|dated| dated.period.start <= as_of && as_of < dated.period.end);
        if as_of == today || !(has_moved || is_running) {
            return Some(sql.to_owned());
        }
        let moves: Vec<Move> = then.iter().zip(&now).flat_map(|(then, now)| moves(then, as_of, now, today)).collect();
        let mut moved = String::new();
        let mut copied = 0;
        let mut marks_by_column: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for span in literal_spans(sql, dialect) {
            let written = span.of(sql);
            let literal = written.trim_matches(['\'', '"']);
            if !may_be_date(literal, as_of) {
                let is_outdated = then.iter().any(|dated| describes_period(literal, sql, dated));
                if has_moved && is_outdated && !question.contains(literal) {
                    return None;
                }
                continue;
            }
            let new = match moved_literal(literal, &moves) {
                Some(new) => new,
                None if !has_moved || question.contains(literal) => continue,
                None => return None,
            };
            let day: String = literal.chars().take("2026-01-31".len()).collect();
            marks_by_column.entry(compared_name(&sql[..span.start])).or_default().insert(day);
            moved += &sql[copied..span.start];
            moved += &written.replace(literal, &new);
            copied = span.end;
        }
        // A column with only some of the edges may have a fixed date, which fell on an edge by chance.
        let kinds_of_range: BTreeSet<&BTreeSet<String>> = marks_by_column.values().collect();
        moved += &sql[copied..];
        (kinds_of_range.len() <= 1 || moved == sql).then_some(moved)
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn a_month_later(question: &str, sql: &str) -> Option<String> {
        BusinessCalendar::default().moved_dates(sql, Dialect::Postgres, question, date(2026, 2, 9), date(2026, 3, 9))
    }

    #[test]
    fn the_edges_of_a_period_move_together_and_only_once() {
        for (question, sql, moved) in [
            (
                "last month",
                "a >= '2026-01-01' AND a < '2026-02-01 00:00'",
                "a >= '2026-02-01' AND a < '2026-03-01 00:00'",
            ),
            ("last month", "a BETWEEN '2026-01-01' AND '2026-01-31'", "a BETWEEN '2026-02-01' AND '2026-02-28'"),
            (
                "last month",
                "/* it's */ a LIKE '2026-01%' AND b < '9999-12-31'",
                "/* it's */ a LIKE '2026-02%' AND b < '9999-12-31'",
            ),
            ("this year", "a >= '2026-01-01' AND a <= '2026-02-09'", "a >= '2026-01-01' AND a <= '2026-03-09'"),
            ("the last 30 days", "x / 30 WHERE a >= '2026-01-10'", "x / 30 WHERE a >= '2026-02-07'"),
            ("last month", "a LIKE '2026-01%' OR r.b LIKE '2026-01%'", "a LIKE '2026-02%' OR r.b LIKE '2026-02%'"),
            ("last year", "a >= '2025-03-15'", "a >= '2025-03-15'"),
            ("the second half of last year", "a >= '2025-07-01'", "a >= '2025-07-01'"),
            ("orders on 5 March 2025", "a = '2025-03-05'", "a = '2025-03-05'"),
            ("上周五", "a = CURRENT_DATE - 3", "a = CURRENT_DATE - 3"),
        ] {
            assert_eq!(a_month_later(question, sql).as_deref(), Some(moved), "{question}");
        }
    }

    #[test]
    fn a_query_is_never_half_moved() {
        for (question, sql) in [
            ("last month", "a >= '2025-12-01' AND a < '2026-01-01'"),
            ("last month", "a >= '2026-01-01' AND a < '2026-01-15'"),
            ("last month", "year(a) = 2026 AND month(a) = 1"),
            ("last month", "day_key BETWEEN 20260101 AND 20260131"),
            ("last month", "a >= '2026-01-01T08:00:00Z'"),
            ("the last day of last month", "a = '2026-01-31'"),
            ("上周五", "a = '2026-02-06'"),
            ("last month", "SUM(x) / 31.0 WHERE a >= '2026-01-01' AND a < '2026-02-01'"),
            ("last month", "'January' AS label WHERE a >= '2026-01-01' AND a < '2026-02-01'"),
            ("last month", "month(a) = 1"),
            ("last month", "a >= '2026-01-01' AND a < '2026-02-01' AND joined < '2026-01-01'"),
        ] {
            assert_eq!(a_month_later(question, sql), None, "{question}: {sql}");
        }
    }
}
