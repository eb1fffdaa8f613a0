//! Which days each period of the result takes its rows from. This is all calendar arithmetic, done before any SQL.

use jiff::civil::Date;
use jiff::{Span, ToSpan};

use crate::semantic::{Length, OverTime, Widening};
use crate::{BusinessCalendar, Grain};

/// From a day, up to but not including another. Either end may be open.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Range {
    pub start: Option<Date>,
    pub end: Option<Date>,
}

/// One row of the result's periods, and the days that count for it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Frame {
    pub period: Date,
    /// The day of the period that it stands for, where each has a frame of its own.
    pub day: Date,
    pub range: Range,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Timing {
    /// One value, for these days.
    Range(Range),
    /// A value for each period, from its own rows.
    Periods(Grain, Range),
    /// A value for each period, from other days' rows.
    Frames(Vec<Frame>),
    /// A value for each day, of which each period takes the first, the last or the mean.
    Days(Vec<Frame>, OverTime),
}

impl Range {
    pub fn closed(start: Date, end: Date) -> Self {
        Self { start: Some(start), end: Some(end) }
    }

    /// Its length: in months if it is whole months, else in days.
    pub fn length(self) -> Option<Length> {
        let start = self.start?;
        let end = self.end?;
        if start.day() == 1 && end.day() == 1 {
            let months = 12 * i32::from(end.year() - start.year()) + i32::from(end.month() - start.month());
            return Some(Length { count: months, unit: Grain::Month });
        }
        Some(Length { count: (end - start).get_days(), unit: Grain::Day })
    }

    /// A range that ends with a month does so afterwards too, however long the months are. A single day stays one.
    pub fn earlier(self, by: Span) -> Self {
        let is_one_day = self.start.is_some_and(|start| start.tomorrow().ok() == self.end);
        let moved_end = |end: Date| {
            if end.day() == 1 && !is_one_day {
                end.saturating_sub(by)
            } else {
                end.saturating_sub(1.day()).saturating_sub(by).saturating_add(1.day())
            }
        };
        Self { start: self.start.map(|start| start.saturating_sub(by)), end: self.end.map(moved_end) }
    }

    /// The longer range that ends where this one ends. With no end, that is today.
    pub fn widened(self, widening: Widening, calendar: BusinessCalendar, today: Date, follows_dbt: bool) -> Self {
        let tomorrow = today.saturating_add(1.day());
        let end = self.end.unwrap_or(tomorrow);
        let last_day = end.saturating_sub(1.day());
        let is_running = self.start.is_none_or(|start| start <= today) && today < end;
        match widening {
            Widening::SinceStartOfData => Self { start: None, end: self.end },
            Widening::SinceStartOf(unit) => {
                let day = if is_running { today } else { last_day };
                let (start, unit_end) = calendar.whole(unit, day, 0);
                Self::closed(start, end.min(unit_end))
            }
            Widening::Window(length) if follows_dbt => {
                Self::closed(last_day.saturating_sub(length.span()).saturating_add(1.day()), end)
            }
            // The last days of a period that is still running have no rows yet.
            Widening::Window(length) => {
                let end = if is_running { tomorrow } else { end };
                Self::closed(end.saturating_sub(length.span()), end)
            }
        }
    }
}

/// A frame for each period that begins by `last`, cut to the range. `None` if there are more than `most`.
pub(super) fn periods(
    calendar: BusinessCalendar,
    grain: Grain,
    range: Range,
    first: Date,
    last: Date,
    most: usize,
) -> Option<Vec<Frame>> {
    let mut frames = Vec::new();
    let mut day = first;
    loop {
        let (period, period_end) = calendar.whole(grain, day, 0);
        let start = range.start.map_or(period, |start| start.max(period));
        let end = range.end.map_or(period_end, |end| end.min(period_end));
        frames.push(Frame { period, day: period, range: Range::closed(start, end) });
        if frames.len() > most {
            return None;
        }
        if period_end > last || range.end.is_some_and(|end| period_end >= end) {
            return Some(frames);
        }
        day = period_end;
    }
}

/// A frame for each day of each frame. `None` if there are more than `most`.
pub(super) fn days(frames: &[Frame], most: usize) -> Option<Vec<Frame>> {
    let mut days = Vec::new();
    for frame in frames {
        let end = frame.range.end?;
        for day in frame.range.start?.series(1.day()).take_while(|day| *day < end) {
            days.push(Frame { period: frame.period, day, range: Range::closed(day, day.saturating_add(1.day())) });
        }
        if days.len() > most {
            return None;
        }
    }
    Some(days)
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn a_range_that_is_moved_by_months_keeps_its_shape() {
        let moved = |start, end| Range::closed(start, end).earlier(1.month());
        assert_eq!(moved(date(2024, 3, 1), date(2024, 4, 1)), Range::closed(date(2024, 2, 1), date(2024, 3, 1)));
        assert_eq!(moved(date(2024, 3, 30), date(2024, 3, 31)), Range::closed(date(2024, 2, 29), date(2024, 3, 1)));
        assert_eq!(moved(date(2024, 2, 29), date(2024, 3, 1)), Range::closed(date(2024, 1, 29), date(2024, 1, 30)));
        assert_eq!(moved(date(2024, 3, 1), date(2024, 3, 16)), Range::closed(date(2024, 2, 1), date(2024, 2, 16)));
    }
}
