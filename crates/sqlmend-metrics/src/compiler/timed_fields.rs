//! Conditions and splits that follow the calendar. Taken like any other, they would cut away the other days that a
//! comparison, a running total or a balance reads.

use jiff::Span;
use jiff::civil::Date;
use sqlmend_catalog::ColumnId;
use sqlmend_sql::sentence;

use super::asked::{Asked, Key, RowCondition};
use super::frames::Range;
use super::scope::Scope;
use super::setting::Step;
use super::writer::{Looked, Writer};
use crate::expression::Expression;
use crate::profile::{column_says, is_time};
use crate::semantic::{Hop, Located, Path};
use crate::{Condition, Grain, Metric, Operator};

const PARTS_OF_DATES: &str = "year yr fy quarter qtr month mo week wk period 年 年份 年度 季度 月 月份";

/// Which other days a metric reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherDays {
    /// A month's or a quarter's number is the same for them.
    SameInEarlierYear,
    Any,
}

/// The columns that a condition or a split reads, and the way to their table.
struct Reading {
    name: String,
    path: Path,
    columns: Vec<ColumnId>,
}

/// The days that a condition on a time keeps, if they are one stretch of whole days.
pub(super) fn days_kept(condition: &Condition) -> Option<Range> {
    let day = Date::strptime("%Y-%m-%d", condition.value.as_str()?).ok().filter(|day| day.year() >= 1_000)?;
    let next_day = day.tomorrow().ok();
    let (start, end) = match condition.op.unwrap_or(Operator::Equal) {
        Operator::Equal => (Some(day), next_day),
        Operator::AtLeast => (Some(day), None),
        Operator::Greater => (Some(next_day?), None),
        Operator::AtMost => (None, next_day),
        Operator::Less => (None, Some(day)),
        _ => return None,
    };
    Some(Range { start, end })
}

pub(super) fn reads_only(columns: &[ColumnId], time: &Located) -> bool {
    let is_of_time = |column: &ColumnId| time.dimension.expression.columns().any(|own| own == *column);
    !columns.is_empty() && columns.iter().all(is_of_time)
}

impl OtherDays {
    pub fn earlier_by(span: Span) -> Self {
        let is_whole_years = span.get_months() % 12 == 0 && span.get_weeks() == 0 && span.get_days() == 0;
        if is_whole_years { Self::SameInEarlierYear } else { Self::Any }
    }
}

impl Reading {
    /// Whether rows of the same time are sure to agree on it.
    fn depends_only_on(&self, time: &Located) -> bool {
        match self.path.strip_prefix(&time.path[..]) {
            Some([]) => reads_only(&self.columns, time),
            Some([hop, ..]) => reads_only(&Vec::from_iter(hop.pairs.iter().map(|(own, _)| *own)), time),
            None => false,
        }
    }
}

impl Writer<'_> {
    fn reading_of_field(&self, scope: &Scope, name: &str) -> Step<Reading> {
        let located = self.locate(scope, name)?;
        let columns = located.dimension.expression.columns().collect();
        Ok(Reading { name: name.to_owned(), path: located.path, columns })
    }

    fn reading_of(&self, scope: &Scope, condition: &RowCondition) -> Step<Reading> {
        match condition {
            RowCondition::Field(name, _) => self.reading_of_field(scope, name),
            RowCondition::Term(term) => {
                let path = self.path_to(scope, &[], term.table.unwrap_or(scope.home))?;
                let columns = term.filters.iter().flat_map(Expression::columns).collect();
                Ok(Reading { name: term.name.clone(), path, columns })
            }
        }
    }

    fn tells_time(&self, id: ColumnId) -> bool {
        let column = self.catalog.column(id);
        is_time(column) || column_says(column, PARTS_OF_DATES)
    }

    /// The path to the row that a calendar's day belongs to.
    fn before_calendar<'p>(&self, path: &'p [Hop]) -> &'p [Hop] {
        match path.split_last() {
            Some((hop, before)) if self.tells_time(hop.pairs[0].0) => before,
            _ => path,
        }
    }

    /// Whether it reads only the time, other dates of the same row, or a calendar that the row refers to.
    fn may_follow_time(&self, reading: &Reading, time: &Located) -> bool {
        let row = self.before_calendar(&reading.path);
        let is_in_calendar = row.len() < reading.path.len();
        let reads_dates = reading.columns.iter().all(|&column| is_in_calendar || self.tells_time(column));
        reading.depends_only_on(time) || (reads_dates && row == self.before_calendar(&time.path))
    }

    /// Whether the data shows each value to be a stretch of time, as a month is. Weekdays take turns within a month.
    fn marks_stretches(&mut self, scope: &mut Scope, name: &str, value: &str, others: OtherDays) -> Step<bool> {
        let time = self.time_of(scope)?;
        let moment = self.field(scope, &Located { grain: None, ..time.clone() })?;
        let cycle = match others {
            OtherDays::SameInEarlierYear => "1".to_owned(),
            OtherDays::Any => self.period_of(scope, &time, Grain::Month)?,
        };
        let from = scope.from.join(" ");
        let sql = format!(
            "SELECT COUNT(DISTINCT mark), COUNT(CASE WHEN first_time < time_before THEN 1 END) FROM \
             (SELECT mark, first_time, LAG(last_time) OVER (PARTITION BY cycle_start ORDER BY first_time, last_time) AS time_before FROM \
             (SELECT cycle_start, mark, MIN(row_time) AS first_time, MAX(row_time) AS last_time FROM \
             (SELECT {cycle} AS cycle_start, {value} AS mark, {moment} AS row_time FROM {from}) AS marked \
             WHERE mark IS NOT NULL AND row_time IS NOT NULL GROUP BY cycle_start, mark) AS stretches) AS in_order"
        );
        match self.look_up(sql) {
            Looked::Rows(rows) => Ok(rows.number(0) > Some(1.0) && rows.number(1) == Some(0.0)),
            Looked::Pending => Ok(false),
            Looked::Unknown => {
                self.leave_unchecked(sentence!("the values of {}", name));
                Ok(false)
            }
        }
    }

    fn picks_stretch(&mut self, mut scope: Scope, condition: &RowCondition, others: OtherDays) -> Step<bool> {
        let Some(time) = scope.time.clone() else { return Ok(false) };
        if let RowCondition::Field(name, test) = condition {
            if !test.op.picks_values() {
                return Ok(false);
            }
            if self.locate(&scope, name)?.reads_same_as(&time) {
                return Ok(true);
            }
        }
        let reading = self.reading_of(&scope, condition)?;
        if !self.may_follow_time(&reading, &time) {
            return Ok(false);
        }
        scope.is_for_show = true;
        let test = self.asked_condition(&mut scope, condition)?.join(" AND ");
        let value = format!("CASE WHEN {test} THEN 1 WHEN NOT ({test}) THEN 0 END");
        self.marks_stretches(&mut scope, &reading.name, &value, others)
    }

    fn splits_into_stretches(&mut self, mut scope: Scope, key: &Key, others: OtherDays) -> Step<bool> {
        let Some(time) = &scope.time else { return Ok(false) };
        if !self.may_follow_time(&self.reading_of_field(&scope, &key.field)?, time) {
            return Ok(false);
        }
        scope.is_for_show = true;
        let located = self.locate(&scope, &key.field)?;
        let value = self.field(&mut scope, &located)?;
        self.marks_stretches(&mut scope, &key.field, &value, others)
    }

    /// Refuses a condition that would keep a metric from the other days that it reads.
    pub fn require_other_days_kept(&mut self, metric: &Metric, asked: &Asked, others: OtherDays) -> Step<()> {
        for leaf in metric.leaves() {
            for condition in &asked.row_conditions {
                if self.picks_stretch(self.scope_of(leaf, asked)?, condition, others)? {
                    return Err(sentence!(
                        "the condition on `{}` picks a stretch of time, so it would leave out the other days that `{}` is compared with or added up from; give `period`, or `from` and `to`, in its place",
                        self.reading_of(&self.scope_of(leaf, asked)?, condition)?.name,
                        leaf.name
                    )
                    .into());
                }
            }
        }
        Ok(())
    }

    /// Refuses a split that would put those other days in another group.
    pub fn require_other_days_together(&mut self, metric: &Metric, asked: &Asked, others: OtherDays) -> Step<()> {
        for leaf in metric.leaves() {
            for key in &asked.keys {
                if self.splits_into_stretches(self.scope_of(leaf, asked)?, key, others)? {
                    return Err(sentence!(
                        "`{}` splits time into stretches, so each would lack the other days that `{}` is compared with or added up from; give a `grain` in its place",
                        key.field,
                        leaf.name
                    )
                    .into());
                }
            }
        }
        Ok(())
    }

    /// The conditions that a snapshot's date alone decides. Its date is chosen among those that they keep.
    pub fn conditions_on<'r>(&self, date: &Located, scope: &Scope, asked: &'r Asked) -> Step<Vec<&'r RowCondition>> {
        let mut conditions = Vec::new();
        for condition in &asked.row_conditions {
            if self.reading_of(scope, condition)?.depends_only_on(date) {
                conditions.push(condition);
            }
        }
        Ok(conditions)
    }

    /// The splits that a snapshot's date alone decides. Each of their groups has a date of its own.
    pub fn splits_on(&self, date: &Located, scope: &Scope, asked: &Asked) -> Step<Vec<Located>> {
        let mut splits = Vec::new();
        for key in &asked.keys {
            if self.reading_of_field(scope, &key.field)?.depends_only_on(date) {
                splits.push(self.locate(scope, &key.field)?);
            }
        }
        Ok(splits)
    }
}
