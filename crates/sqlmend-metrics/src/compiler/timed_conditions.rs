//! Conditions that choose days. As plain filters they would also cut away the other days that a comparison, a running
//! total or a balance reads.

use jiff::civil::Date;
use sqlmend_catalog::ColumnId;
use sqlmend_sql::{Sentence, sentence};

use super::asked::{Asked, RowCondition};
use super::frames::Range;
use super::planning::Part;
use super::scope::Scope;
use super::setting::Step;
use super::writer::{Looked, Writer};
use crate::expression::Expression;
use crate::profile::{column_says, is_time};
use crate::semantic::{Located, Path};
use crate::{Condition, Operator};

const PARTS_OF_DATES: &str = "year yr fy quarter qtr month week period 年 年份 年度 季度 月 月份";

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

/// The columns that a condition reads, and the way to their table.
struct Tested {
    name: String,
    path: Path,
    columns: Vec<ColumnId>,
}

fn reads_only(columns: &[ColumnId], time: &Located) -> bool {
    !columns.is_empty() && columns.iter().all(|&column| time.dimension.expression.columns().any(|own| own == column))
}

fn cuts_other_days(name: &str, subject: &str) -> Sentence {
    sentence!(
        "the condition on `{}` picks a stretch of time, so it would leave out the other days that `{}` is compared with or added up from; give `period`, or `from` and `to`, in its place",
        name,
        subject
    )
}

impl Writer<'_> {
    fn tested_by(&self, scope: &Scope, condition: &RowCondition) -> Step<Tested> {
        match condition {
            RowCondition::Field(name, _) => {
                let located = self.locate(scope, name)?;
                let columns = located.dimension.expression.columns().collect();
                Ok(Tested { name: name.clone(), path: located.path, columns })
            }
            RowCondition::Term(term) => {
                let path = self.path_to(scope, &[], term.table.unwrap_or(scope.home))?;
                let columns = term.filters.iter().flat_map(Expression::columns).collect();
                Ok(Tested { name: term.name.clone(), path, columns })
            }
        }
    }

    /// Whether it reads only the time, other dates of the same row, or those of a calendar that the row refers to.
    fn may_follow_time(&self, tested: &Tested, time: &Located) -> bool {
        let tells_time = |&id: &ColumnId| {
            let column = self.catalog.column(id);
            is_time(column) || column_says(column, PARTS_OF_DATES)
        };
        if tested.path == time.path && reads_only(&tested.columns, time) {
            return true;
        }
        let is_in_calendar = tested.path.last().is_some_and(|hop| tells_time(&hop.pairs[0].0));
        let is_near = tested.path == time.path || is_in_calendar;
        is_near && !tested.columns.is_empty() && tested.columns.iter().all(tells_time)
    }

    /// Whether the rows that a condition drops all lie before or after those that it keeps, unlike with a weekday.
    fn keeps_one_stretch(&mut self, part: &Part, asked: &Asked, condition: &RowCondition) -> Step<Option<bool>> {
        let mut scope = self.scope_of(part.measures[0].0, asked)?;
        scope.is_for_show = true;
        let time = self.time_of(&scope)?;
        let time = self.field(&mut scope, &Located { grain: None, ..time })?;
        let test = self.asked_condition(&mut scope, condition)?.join(" AND ");
        let from = scope.from.join(" ");
        let sql = format!(
            "SELECT MAX(CASE WHEN {time} BETWEEN kept.first_kept AND kept.last_kept THEN 1 ELSE 0 END) FROM {from} \
             CROSS JOIN (SELECT MIN({time}) AS first_kept, MAX({time}) AS last_kept FROM {from} WHERE {test}) AS kept \
             WHERE kept.first_kept IS NOT NULL AND NOT ({test})"
        );
        Ok(match self.look_up(sql) {
            Looked::Rows(rows) => Some(rows.number(0) == Some(0.0)),
            Looked::Pending => Some(false),
            Looked::Unknown => None,
        })
    }

    /// Refuses a part that reads other days than the request's own, if a condition would keep it from them.
    pub fn require_other_days_kept(&mut self, part: &Part, asked: &Asked) -> Step<()> {
        let scope = self.scope_of(part.measures[0].0, asked)?;
        let Some(time) = &scope.time else { return Ok(()) };
        if part.timing == asked.timing() {
            return Ok(());
        }
        for condition in &asked.row_conditions {
            if let RowCondition::Field(name, test) = condition {
                if !test.op.picks_values() {
                    continue;
                }
                let located = self.locate(&scope, name)?;
                if located.path == time.path && located.dimension.expression == time.dimension.expression {
                    return Err(cuts_other_days(name, &scope.subject).into());
                }
            }
            let tested = self.tested_by(&scope, condition)?;
            if !self.may_follow_time(&tested, time) {
                continue;
            }
            match self.keeps_one_stretch(part, asked, condition)? {
                Some(true) => return Err(cuts_other_days(&tested.name, &scope.subject).into()),
                Some(false) => {}
                None => self.leave_unchecked(sentence!("the values of {}", tested.name)),
            }
        }
        Ok(())
    }

    /// The filters and conditions that test a snapshot's date alone. Its date is chosen among those that they keep.
    pub fn conditions_on_date(&mut self, scope: &mut Scope, part: &Part, asked: &Asked) -> Step<Vec<String>> {
        let date = self.time_of(scope)?;
        let mut conditions = Vec::new();
        for filter in &part.filters {
            let columns: Vec<ColumnId> = filter.columns().collect();
            if reads_only(&columns, &date) && filter.names().next().is_none() {
                conditions.push(filter.as_conjunct(self.spell(scope, &[], filter)?));
            }
        }
        for condition in &asked.row_conditions {
            let tested = self.tested_by(scope, condition)?;
            let is_reached_by_date = tested.path.first().is_some_and(|hop| {
                let leaving: Vec<ColumnId> = hop.pairs.iter().map(|(own, _)| *own).collect();
                reads_only(&leaving, &date)
            });
            if is_reached_by_date || (tested.path == date.path && reads_only(&tested.columns, &date)) {
                conditions.extend(self.asked_condition(scope, condition)?);
            }
        }
        Ok(conditions)
    }
}
