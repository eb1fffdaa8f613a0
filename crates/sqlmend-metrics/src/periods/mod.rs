//! Turns the phrases about time in a question into ranges of days.

mod cursor;
mod leftovers;
mod moving;
mod phrases;
mod units;
mod whole_phrases;

use jiff::ToSpan;
use jiff::civil::Date;
use sqlmend_sql::{Fit, Period};

use self::cursor::Cursor;
use self::leftovers::runs_on;
use self::phrases::Reader;

pub use self::leftovers::speaks_of_time;
pub use self::units::{BusinessCalendar, Grain};

const MAX_PERIODS: usize = 8;
/// Chinese words whose last character would otherwise begin a period: 目前 + 年龄 holds 前年.
const FALSE_STARTS: &str = "以上 线上 加上 网上 马上 以下 线下 一下 目前 当前 之前 以前 提前 成本 日本 基本 版本 样本 资本 如今 至今 过去 附近 接近 说明 证明";
const LANDMARK_BEFORE: &str = "before|after|until|till|by|as of|prior to|up to|end of|start of|beginning of|excluding|except|\
    outside|outside of|other than|apart from|besides|not|not in|截至|截止|除|除了|排除|不含";
const LANDMARK_AFTER: &str = "之前|以前|之后|以后|为止|底|末|初|以外|之外";
const YEAR_EARLIER: &str = "same period last year|same time last year|same month last year|same quarter last year|\
    year over year|year-over-year|year on year|year-on-year|yoy|去年同期|上年同期|同比";
const PERIOD_BEFORE: &str = "month over month|month-over-month|quarter over quarter|quarter-over-quarter|环比";

#[derive(Clone, Debug, PartialEq)]
pub struct Dated {
    pub period: Period,
    pub fit: Fit,
    /// It names a month, quarter or year. Without a metric that may mean a column, or any year's March.
    pub is_named: bool,
}

/// In such a question, "from January to February" names two periods to compare, and not one that spans both.
fn asks_about_change(text: &str) -> bool {
    let english = "why compare compared comparison change changed grow grew growth drop dropped fall fell rise rose increase \
        increased decrease decreased decline declined differ difference";
    let chinese = "为什么 变化 变动 增长 下降 上升 减少 对比 涨 跌";
    let words = sqlmend_sql::words(text);
    words.iter().any(|word| english.split_whitespace().any(|known| known == word))
        || chinese.split(' ').any(|known| text.contains(known))
}

impl BusinessCalendar {
    /// The period of the same kind that ends where this one starts.
    pub fn before(self, period: &Period) -> Period {
        let is_one = |unit: &Grain| {
            self.whole(*unit, period.start, 0) == (period.start, period.end)
                || self.by_calendar().whole(*unit, period.start, 0) == (period.start, period.end)
        };
        let start = match [Grain::Month, Grain::Quarter, Grain::Year].into_iter().find(is_one) {
            Some(unit) => period.start.saturating_sub(unit.times(1)),
            None => period.start.saturating_sub(period.end - period.start),
        };
        Period::new("the period before", start, period.start)
    }

    /// The unit whose days so far these are, as in "month to date" or "今年以来".
    pub(crate) fn unit_so_far(self, period: &Period, today: Date) -> Option<Grain> {
        let names = [
            (Grain::Week, "week 周 星期"),
            (Grain::Month, "month mtd 月"),
            (Grain::Quarter, "quarter qtd 季"),
            (Grain::Year, "year ytd 年"),
        ];
        let phrase = period.phrase.to_lowercase();
        for (unit, words) in names {
            let is_so_far = period.start == self.whole(unit, today, 0).0 && today.tomorrow().ok() == Some(period.end);
            if is_so_far && words.split(' ').any(|word| phrase.contains(word)) {
                return Some(unit);
            }
        }
        None
    }

    /// What "the same period last year" or "环比" means beside the question's other period, if it has one.
    fn counterpart(self, phrase: &str, other: Option<&Period>, today: Date) -> Option<Period> {
        if Cursor(phrase).sees(PERIOD_BEFORE) {
            return other.map(|other| Period::new(phrase, self.before(other).start, other.start));
        }
        let tomorrow = today.saturating_add(1.day());
        let (start, end) = match other {
            // A period that is still running is compared with as much of the earlier one.
            Some(other) => (other.start, if other.start <= today { other.end.min(tomorrow) } else { other.end }),
            None if phrase.contains("month") => self.whole(Grain::Month, today, 0),
            None if phrase.contains("quarter") => self.whole(Grain::Quarter, today, 0),
            None if phrase.contains("same") || phrase.contains("同期") => {
                (self.whole(Grain::Year, today, 0).0, tomorrow)
            }
            None => return None,
        };
        Some(Period::new(phrase, start.saturating_sub(1.year()), end.saturating_sub(1.year())))
    }

    /// `earlier` is the period of the question that this one follows up.
    pub fn periods(self, question: &str, today: Date, earlier: Option<&Period>) -> Vec<Dated> {
        let text = question.to_lowercase();
        let reader = Reader { business_calendar: self, today };
        let mut found = Vec::<Dated>::new();
        let mut counterparts = Vec::new();
        let mut resume = 0;
        let mut unread = String::new();
        for (at, first) in text.char_indices().filter(|(_, first)| first.is_alphanumeric()) {
            let before = &text[..at];
            let mut cursor = Cursor(&text[at..]);
            let previous = before.chars().next_back().unwrap_or(' ');
            let is_inside_word = (first.is_ascii() && (previous.is_ascii_alphanumeric() || previous == '_'))
                || (!first.is_ascii() && FALSE_STARTS.split(' ').any(|word| word.chars().eq([previous, first])));
            if at < resume || is_inside_word || found.len() == MAX_PERIODS {
                continue;
            }
            let is_counterpart = cursor.eat(YEAR_EARLIER) || cursor.eat(PERIOD_BEFORE);
            let read = if is_counterpart { None } else { reader.read(&mut cursor, before) };
            let phrase = text[at..text.len() - cursor.0.len()].trim();
            let gap = text[resume..at].trim();
            let end = text.len() - cursor.0.len();
            let is_person = phrase.bytes().all(|byte| byte.is_ascii_alphabetic())
                && question
                    .get(end..)
                    .and_then(|rest| rest.strip_prefix(' '))
                    .is_some_and(|rest| rest.starts_with(char::is_uppercase));
            if let Some(read) = &read
                && (runs_on((resume > 0).then_some(gap), before, cursor.0, read.is_named)
                    || (read.is_named && is_person))
            {
                return Vec::new();
            }
            if is_counterpart || read.is_some() {
                unread = unread + gap + " ; ";
                resume = end;
            }
            counterparts.extend(is_counterpart.then_some(phrase));
            let Some(read) = read else { continue };
            let follows = |word: &str| {
                let rest = before.trim_end().trim_end_matches(" the").strip_suffix(word);
                rest.is_some_and(|rest| !word.is_ascii() || !rest.ends_with(char::is_alphabetic))
            };
            let mut dated = Dated {
                period: Period::new(phrase, read.range.0, read.range.1),
                fit: read.fit,
                is_named: read.is_named,
            };
            if follows("since") || cursor.sees("以来|至今|so far") {
                dated.period.phrase =
                    if phrase.is_ascii() { format!("since {phrase}") } else { format!("{phrase}以来") };
                dated.period.end = today.saturating_add(1.day());
            } else if LANDMARK_BEFORE.split('|').any(follows) || cursor.sees(LANDMARK_AFTER) {
                dated.fit = Fit::Landmark;
            }
            let is_paired = |last: &Dated| {
                ["to", "through", "到", "至"].contains(&gap)
                    || (gap == "and" && text.contains(&format!("between {}", last.period.phrase)))
            };
            let spans = |last: &Dated| is_paired(last) && (gap == "through" || !asks_about_change(&text));
            // In "January to March 2025", January is of the same year.
            if let Some(last) = found
                .last_mut()
                .filter(|last| is_paired(last) && last.is_named && last.period.start > dated.period.start)
            {
                let years = last.period.start.year() - dated.period.start.year()
                    + i16::from(last.period.start.month() > dated.period.start.month());
                last.period.start = last.period.start.saturating_sub(years.years());
            }
            match found.last_mut() {
                Some(last) if spans(last) && last.period.start < dated.period.start => {
                    last.period = Period::new(
                        format!("{} {gap} {phrase}", last.period.phrase),
                        last.period.start,
                        dated.period.end,
                    );
                }
                _ => found.push(dated),
            }
        }
        if speaks_of_time(&(unread + &text[resume..])) {
            return Vec::new();
        }
        let other = found.first().map(|dated| dated.period.clone());
        for phrase in counterparts.into_iter().take(MAX_PERIODS) {
            let period = self.counterpart(phrase, other.as_ref().or(earlier), today);
            found.extend(period.map(|period| Dated { period, fit: Fit::Exact, is_named: false }));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn ranges(business_calendar: BusinessCalendar, question: &str) -> String {
        let told = |dated: &Dated| {
            format!("{} {}{}", dated.period.start, dated.period.end, if dated.fit == Fit::Landmark { "?" } else { "" })
        };
        business_calendar.periods(question, date(2026, 3, 9), None).iter().map(told).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn phrases_become_half_open_ranges() {
        for (question, expected) in [
            ("Revenue Last Month?", "2026-02-01 2026-03-01"),
            ("上个月的收入", "2026-02-01 2026-03-01"),
            ("上月", "2026-02-01 2026-03-01"),
            ("this quarter", "2026-01-01 2026-04-01"),
            ("上季度", "2025-10-01 2026-01-01"),
            ("上周", "2026-03-02 2026-03-09"),
            ("yesterday's orders", "2026-03-08 2026-03-09"),
            ("in the last 30 days", "2026-02-08 2026-03-10"),
            ("最近七天", "2026-03-03 2026-03-10"),
            ("year to date", "2026-01-01 2026-03-10"),
            ("去年同期", "2025-01-01 2025-03-10"),
            ("上月和去年同期", "2026-02-01 2026-03-01, 2025-02-01 2025-03-01"),
            ("上月环比", "2026-02-01 2026-03-01, 2026-01-01 2026-02-01"),
            ("in November", "2025-11-01 2025-12-01"),
            ("去年3月", "2025-03-01 2025-04-01"),
            ("Q2 2024 and 2023年", "2024-04-01 2024-07-01, 2023-01-01 2024-01-01"),
            ("from January 2025 to March 2025", "2025-01-01 2025-04-01"),
            ("since last year", "2025-01-01 2026-03-10"),
            ("before last month", "2026-02-01 2026-03-01?"),
            ("May I see the last name, the last month of life, last_year and March 5?", ""),
            ("目前年龄和线上月费", ""),
            ("from January to March 2025, by month", "2025-01-01 2025-04-01"),
            ("between 2024 and 2025", "2024-01-01 2026-01-01"),
            ("exchanges from 2024 to 2025", "2024-01-01 2026-01-01"),
            ("上月每天一共多少", "2026-02-01 2026-03-01"),
            ("excluding last month", "2026-02-01 2026-03-01?"),
        ] {
            assert_eq!(ranges(BusinessCalendar::default(), question), expected, "{question}");
        }
    }

    #[test]
    fn a_phrase_that_cannot_be_read_whole_gives_no_period() {
        let partial = "on 5 March 2025|the second half of last year|the last day of last month|the last 2 weeks of February|\
            this time last year|a year ago today|year to date last year|for April Smith|上周五|上个月15号|大前天|去年双十一|\
            2025年前三季度|去年上半年|去年前三个月|去年今天|今年1到2月";
        partial
            .split('|')
            .for_each(|question| assert_eq!(ranges(BusinessCalendar::default(), question), "", "{question}"));
    }

    #[test]
    fn quarters_and_years_follow_the_fiscal_calendar() {
        let fiscal = BusinessCalendar { fiscal_year_start: 2, week_start: jiff::civil::Weekday::Sunday };
        assert_eq!(ranges(fiscal, "this quarter"), "2026-02-01 2026-05-01");
        assert_eq!(ranges(fiscal, "上财年"), "2025-02-01 2026-02-01");
        assert_eq!(ranges(fiscal, "last calendar year"), "2025-01-01 2026-01-01");
        assert_eq!(ranges(fiscal, "this week"), "2026-03-08 2026-03-15");
    }
}
