//! Takes metrics apart into measures, each with the rows and the days that it is computed on.

use std::sync::Arc;

use jiff::ToSpan;
use jiff::civil::Date;
use sqlmend_sql::{Sentence, sentence};

use super::asked::{Asked, METRIC_TIME};
use super::frames::{self, Frame, Range, Timing};
use super::setting::Step;
use super::timed_fields::OtherDays;
use super::writer::Writer;
use crate::expression::{Expression, Piece};
use crate::semantic::{Formula, Length, Measure, OverTime, Shift, Widening};
use crate::{Grain, Metric};

/// Ten years of days. Each is a row of constants in the query.
const MAX_FRAMES: usize = 4_000;
const MAX_PARTS: usize = 100;

/// Measures that read the same rows, and so are one step of the query.
pub(super) struct Part<'m> {
    /// Each with its column. The first stands for them all.
    pub measures: Vec<(&'m Metric, String)>,
    pub filters: Vec<&'m Expression>,
    pub timing: Timing,
    pub name: String,
}

pub(super) struct Plan<'m> {
    pub asked: &'m Asked,
    pub parts: Vec<Part<'m>>,
    /// Each measure's column, every time that a value has used it.
    used_columns: Vec<String>,
}

fn too_many_periods() -> Sentence {
    sentence!(
        "this would compute more than {} periods one by one; give `from` and `to` that are closer, or a longer `grain`",
        MAX_FRAMES
    )
}

fn reads_same_rows(one: &Metric, other: &Metric) -> bool {
    let Some((mine, theirs)) = one.measure().zip(other.measure()) else { return false };
    one.table == other.table
        && one.dated_by == other.dated_by
        && one.via == other.via
        && mine.snapshot == theirs.snapshot
        && mine.conversion.is_none()
        && theirs.conversion.is_none()
}

/// The last day for which rows up to `last` give one of dbt's metrics a value.
fn last_day_with_value(writer: &Writer, metric: &Metric, last: Date) -> Date {
    let of_parts = metric.parts.iter().map(|part| last_day_with_value(writer, part, last)).max().unwrap_or(last);
    let end_of = |unit| writer.semantics.business_calendar.whole(unit, of_parts, 0).1.saturating_sub(1.day());
    match metric.formula {
        _ if !metric.follows_dbt => of_parts,
        // The last days of a longer month all go back to a shorter one's last.
        Formula::Shifted(Shift::By(length)) | Formula::Widened(Widening::Window(length), _) => {
            of_parts.saturating_add(length.span()).saturating_add(3.days())
        }
        Formula::Shifted(Shift::ToStartOf(unit)) | Formula::Widened(Widening::SinceStartOf(unit), _) => end_of(unit),
        _ => of_parts,
    }
}

impl<'m> Plan<'m> {
    pub fn new(asked: &'m Asked) -> Self {
        Self { asked, parts: Vec::new(), used_columns: Vec::new() }
    }

    /// The request's periods, one by one. Where its range is open or reaches into the future, the data says how far.
    fn periods(&self, writer: &mut Writer, grain: Grain, range: Range) -> Step<Vec<Frame>> {
        let today = writer.setting.today;
        let mut first = range.start;
        let mut last = range.end.map(|end| end.saturating_sub(1.day()).min(today));
        if first.is_none() || last != range.end.map(|end| end.saturating_sub(1.day())) || last.is_none() {
            let mut times = Vec::new();
            for leaf in self.asked.leaves() {
                times.extend(writer.scope_of(leaf, self.asked)?.time);
            }
            if let Some(extent) = writer.extent(&times)? {
                let reach = |metric: &Arc<Metric>| Some(last_day_with_value(writer, metric, extent.end?));
                first = first.or(extent.start).or(Some(today));
                last = last.max(self.asked.metrics.iter().filter_map(reach).max()).or(Some(today));
            }
        }
        let Some((first, last)) = first.zip(last) else {
            return Err(sentence!(
                "the first and last days of the data could not be read in time; give `from` and `to`"
            )
            .into());
        };
        let first = range.end.map_or(first, |end| first.min(end.saturating_sub(1.day())));
        Ok(frames::periods(writer.semantics.business_calendar, grain, range, first, last, MAX_FRAMES)
            .ok_or_else(too_many_periods)?)
    }

    fn changed(&self, writer: &mut Writer, timing: &Timing, change: impl Fn(Range) -> Range) -> Step<Timing> {
        let each =
            |frames: &[Frame]| frames.iter().map(|frame| Frame { range: change(frame.range), ..*frame }).collect();
        Ok(match timing {
            Timing::Range(range) => Timing::Range(change(*range)),
            Timing::Periods(grain, range) => Timing::Frames(each(&self.periods(writer, *grain, *range)?)),
            Timing::Frames(frames) => Timing::Frames(each(frames)),
            Timing::Days(days, over_time) => Timing::Days(each(days), *over_time),
        })
    }

    fn require_reach(&self, writer: &mut Writer, metric: &Metric, others: OtherDays) -> Step<()> {
        writer.require_other_days_kept(metric, self.asked, others)?;
        writer.require_other_days_together(metric, self.asked, others)
    }

    /// The days that `part` is computed on, when `what` moves it back.
    pub fn shifted(
        &self,
        writer: &mut Writer,
        timing: &Timing,
        shift: Shift,
        part: &Metric,
        what: &Sentence,
    ) -> Step<Timing> {
        let request = &self.asked.request;
        let needs_period =
            || sentence!("{} needs a period to count back from; give `period`, or `from` and `to`, or a `grain`", what);
        let calendar = writer.semantics.business_calendar;
        if matches!(timing, Timing::Range(Range { start: None, end: None })) {
            return Err(needs_period().into());
        }
        match shift {
            Shift::By(length) => {
                self.require_reach(writer, part, OtherDays::earlier_by(length.span()))?;
                self.changed(writer, timing, |range| range.earlier(length.span()))
            }
            Shift::Periods(count) => {
                let of_range = Range { start: request.from, end: request.to }.length();
                let one = request.grain.map(|unit| Length { count: 1, unit }).or(of_range).ok_or_else(needs_period)?;
                let times = |count: i32| one.span().checked_mul(count.into()).map_err(|_| needs_period());
                let whole_way = times(count)?;
                let to_its_end = times(count - 1)?;
                self.require_reach(writer, part, OtherDays::earlier_by(whole_way))?;
                // A balance is taken where the earlier period ends, even if this one is only partly asked for.
                let is_level = part.is_level();
                self.changed(writer, timing, |range| match range.start {
                    Some(start) if is_level => {
                        Range::closed(start.saturating_sub(whole_way), start.saturating_sub(to_its_end))
                    }
                    _ => range.earlier(whole_way),
                })
            }
            Shift::ToStartOf(unit) => {
                let step = if matches!(timing, Timing::Days(..)) { Some(Grain::Day) } else { request.grain };
                let step = step.ok_or_else(|| sentence!("{} needs a `grain`", what))?;
                self.require_reach(writer, part, OtherDays::Any)?;
                self.changed(writer, timing, |range| match range.start {
                    Some(start) => {
                        let first = calendar.whole(unit, start, 0).0;
                        Range::closed(first, first.saturating_add(step.times(1)))
                    }
                    None => range,
                })
            }
        }
    }

    /// dbt computes a cumulative metric for each day, and then chooses among a period's days.
    fn by_day(&self, writer: &mut Writer, timing: &Timing, metric: &Metric, over_time: OverTime) -> Step<Timing> {
        let periods = match timing {
            Timing::Periods(Grain::Day, _) | Timing::Days(..) | Timing::Range(_) => return Ok(timing.clone()),
            Timing::Frames(_) if self.asked.request.grain == Some(Grain::Day) => return Ok(timing.clone()),
            Timing::Periods(grain, range) => self.periods(writer, *grain, *range)?,
            Timing::Frames(frames) => frames.clone(),
        };
        if !metric.leaves().iter().any(|leaf| leaf.counts_empty_days) {
            return Ok(Timing::Days(frames::days(&periods, MAX_FRAMES).ok_or_else(too_many_periods)?, over_time));
        }
        if over_time == OverTime::Average || !self.asked.keys.is_empty() {
            return Err(sentence!(
                "`{}` counts days with no rows, so it can be split this way only with `grain: day`",
                metric.name
            )
            .into());
        }
        let mut days = Vec::new();
        for period in &periods {
            let all = frames::days(&[*period], MAX_FRAMES).unwrap_or_default();
            days.extend(if over_time == OverTime::First { all.first() } else { all.last() });
        }
        Ok(Timing::Days(days, over_time))
    }

    /// Refuses where MetricFlow would repeat or drop days, and so give a number that is no period's.
    fn shifted_as_dbt(&self, writer: &mut Writer, timing: &Timing, shift: Shift, metric: &Metric) -> Step<Timing> {
        let part = &metric.parts[0];
        let what = Sentence::verbatim(format!("`{}`", metric.name));
        let grain = self
            .asked
            .request
            .grain
            .ok_or_else(|| sentence!("{} looks back from each period, so it needs a `grain`", what))?;
        let mut inner = part;
        while matches!(inner.formula, Formula::Inherited) {
            inner = &inner.parts[0];
        }
        if let Formula::Widened(_, over_time) = inner.formula {
            let days = self.by_day(writer, timing, inner, over_time)?;
            return self.shifted(writer, &days, shift, part, &what);
        }
        let is_plain = inner.measure().is_some_and(|measure| measure.snapshot.is_none());
        let fits = match shift {
            Shift::By(Length { unit, .. }) if unit <= Grain::Week => grain <= unit || is_plain,
            Shift::By(Length { unit, .. }) | Shift::ToStartOf(unit) => {
                grain <= unit && (grain != Grain::Week || unit == Grain::Week)
            }
            Shift::Periods(_) => true,
        };
        if !fits {
            return Err(sentence!(
                "{} looks back by a length that does not fit a {}; use a shorter `grain`, such as day",
                what,
                grain.word()
            )
            .into());
        }
        self.shifted(writer, timing, shift, part, &what)
    }

    fn widened(
        &self,
        writer: &mut Writer,
        timing: &Timing,
        metric: &Metric,
        widening: Widening,
        over_time: OverTime,
    ) -> Step<Timing> {
        let calendar = writer.semantics.business_calendar;
        let today = writer.setting.today;
        self.require_reach(writer, metric, OtherDays::Any)?;
        let mut timing = timing.clone();
        if metric.follows_dbt {
            let is_plain_total = |range: &Range| widening == Widening::SinceStartOfData && range.start.is_none();
            if matches!(&timing, Timing::Range(range) if !is_plain_total(range)) {
                return Err(sentence!("`{}` is cumulative, so it needs a `grain`", metric.name).into());
            }
            timing = self.by_day(writer, &timing, metric, over_time)?;
        }
        self.changed(writer, &timing, |range| range.widened(widening, calendar, today, metric.follows_dbt))
    }

    fn measured(
        &mut self,
        writer: &mut Writer,
        leaf: &'m Metric,
        timing: &Timing,
        filters: Vec<&'m Expression>,
        label: &str,
    ) -> Step<String> {
        let tests_time = filters.iter().flat_map(|filter| filter.names()).any(|name| name.starts_with(METRIC_TIME));
        if tests_time && matches!(timing, Timing::Frames(_) | Timing::Days(..)) {
            return Err(sentence!(
                "`{}` has a filter on its own time, so it cannot be moved or accumulated",
                leaf.name
            )
            .into());
        }
        let is_same = |part: &Part| {
            part.timing == *timing && part.filters == filters && reads_same_rows(part.measures[0].0, leaf)
        };
        let Some(part) = self.parts.iter_mut().find(|part| is_same(part)) else {
            if self.parts.len() == MAX_PARTS {
                return Err(
                    sentence!("this request has more than {} parts; ask for fewer metrics at once", MAX_PARTS).into()
                );
            }
            let column = writer.column_name(label);
            self.parts.push(Part {
                measures: vec![(leaf, column.clone())],
                filters,
                timing: timing.clone(),
                name: label.to_owned(),
            });
            return Ok(column);
        };
        if let Some((_, column)) = part.measures.iter().find(|(known, _)| known.name == leaf.name) {
            return Ok(column.clone());
        }
        let column = writer.column_name(label);
        part.measures.push((leaf, column.clone()));
        Ok(column)
    }

    /// What a leaf is where it has no rows, if not NULL.
    fn value_without_rows(&self, leaf: &Metric, measure: &Measure) -> Option<i64> {
        // With no copy for a period, nothing says that its balance was 0.
        let is_lone_balance = measure.snapshot.is_some() && self.asked.keys.is_empty();
        leaf.fill.or((measure.is_total && !leaf.follows_dbt && !is_lone_balance).then_some(0))
    }

    fn arithmetic(
        &mut self,
        writer: &mut Writer,
        metric: &'m Metric,
        expression: &Expression,
        timing: &Timing,
        filters: &[&'m Expression],
        label: &str,
    ) -> Step<String> {
        let prefix = label.strip_suffix(&metric.name).unwrap_or_default();
        let mut sql = String::new();
        let used_before = self.used_columns.len();
        for piece in &expression.pieces {
            let part = match piece {
                Piece::Name(name) => metric.parts.iter().find(|part| part.name == *name),
                _ => None,
            };
            match (piece, part) {
                (_, Some(part)) => {
                    sql += &self.value(writer, part, timing, filters, &format!("{prefix}{}", part.name))?;
                }
                (Piece::Text(text), _) => sql += text,
                _ => {}
            }
        }
        // dbt computes nothing for a group in which none of the parts has a row.
        let leaves = metric.leaves();
        let fills_gaps = !expression.is_strict || leaves.iter().any(|leaf| leaf.fill.is_some());
        let has_every_period = self.asked.keys.is_empty() && leaves.iter().any(|leaf| leaf.counts_empty_days);
        if metric.follows_dbt && fills_gaps && !has_every_period && !self.asked.key_columns().is_empty() {
            let presences: Vec<String> =
                self.used_columns[used_before..].iter().map(|column| format!("{column} IS NOT NULL")).collect();
            return Ok(format!("CASE WHEN {} THEN {sql} END", presences.join(" OR ")));
        }
        Ok(expression.as_operand(sql))
    }

    /// A metric's value, from the parts' columns. It is safe beside any operator. `label` names what it adds.
    pub fn value(
        &mut self,
        writer: &mut Writer,
        metric: &'m Metric,
        timing: &Timing,
        outer_filters: &[&'m Expression],
        label: &str,
    ) -> Step<String> {
        let filters: Vec<&Expression> = metric.filters.iter().chain(outer_filters.iter().copied()).collect();
        let moved = match &metric.formula {
            Formula::Measure(measure) => {
                let column = self.measured(writer, metric, timing, filters, label)?;
                self.used_columns.push(column.clone());
                return Ok(match self.value_without_rows(metric, measure) {
                    Some(number) => format!("COALESCE({column}, {number})"),
                    None => column,
                });
            }
            Formula::Arithmetic { expression, .. } => {
                return self.arithmetic(writer, metric, expression, timing, &filters, label);
            }
            Formula::Inherited => timing.clone(),
            Formula::Shifted(shift) if metric.follows_dbt => self.shifted_as_dbt(writer, timing, *shift, metric)?,
            Formula::Shifted(shift) => self.shifted(
                writer,
                timing,
                *shift,
                &metric.parts[0],
                &Sentence::verbatim(format!("`{}`", metric.name)),
            )?,
            Formula::Widened(widening, over_time) => self.widened(writer, timing, metric, *widening, *over_time)?,
        };
        self.value(writer, &metric.parts[0], &moved, &filters, label)
    }
}
