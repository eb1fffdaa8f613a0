//! The rows that a measure is computed on: its filters, the house rules, the request's conditions, and its days.

use std::sync::Arc;

use sqlmend_catalog::Type;
use sqlmend_sql::sentence;

use super::asked::{Asked, METRIC_TIME, RowCondition};
use super::frames::{Frame, Range, Timing};
use super::planning::Plan;
use super::scope::Scope;
use super::setting::Step;
use super::writer::{Select, Writer};
use crate::expression::Expression;
use crate::house_text::{is_not_true, keeping};
use crate::semantic::{Located, same_name};
use crate::{Grain, Metric};

/// A filter's `{bookings per listing}` is a metric's value for the row's own listing.
const PER: &str = " per ";

/// How rows are placed in time.
#[derive(Default)]
pub(super) struct Placing {
    pub conditions: Vec<String>,
    pub period: Option<String>,
    /// The day that a row counts for, where each has a frame of its own.
    pub day: Option<String>,
}

fn range_conditions(writer: &Writer, time: &str, range: Range) -> Vec<String> {
    let start = range.start.map(|start| format!("{time} >= {}", writer.dates.bound(start)));
    let end = range.end.map(|end| format!("{time} < {}", writer.dates.bound(end)));
    start.into_iter().chain(end).collect()
}

impl Writer<'_> {
    pub fn scope_of(&self, leaf: &Metric, asked: &Asked) -> Step<Scope> {
        let home = leaf.table.ok_or_else(|| sentence!("`{}` measures no table", leaf.name))?;
        let mut scope = Scope::new(home, &leaf.name);
        scope.via = leaf.via.clone();
        let mut time = leaf.dated_by.first();
        if let Some(wanted) = &asked.request.time {
            let is_wanted = |time: &&Arc<crate::Dimension>| {
                let located = self.semantics.locate(self.catalog, home, wanted, &leaf.via);
                same_name(&time.name, wanted)
                    || located.is_ok_and(|located| located.dimension.expression == time.expression)
            };
            match leaf.dated_by.iter().find(is_wanted) {
                Some(found) => time = Some(found),
                None if leaf.dated_by.len() > 1 || asked.leaves().len() == 1 => {
                    let names: Vec<&str> = leaf.dated_by.iter().map(|time| time.name.as_str()).collect();
                    return Err(sentence!(
                        "`{}` cannot be dated by `{}`; the semantic file lists [{}] as its `time`",
                        leaf.name,
                        wanted,
                        names.join(", ")
                    )
                    .into());
                }
                None => {}
            }
        }
        if let Some(time) = time {
            let located = self.semantics.locate_dimension(self.catalog, home, time, &leaf.via);
            scope.time = Some(self.located(&scope, &time.name, located)?);
        }
        Ok(scope)
    }

    pub fn time_of(&self, scope: &Scope) -> Step<Located> {
        let cause = || {
            sentence!(
                "`{}` has no time, so it takes no period; give it or its table a `time` in the semantic file",
                scope.subject
            )
        };
        Ok(scope.time.clone().ok_or_else(cause)?)
    }

    fn value_per(&mut self, scope: &mut Scope, metric: &Arc<Metric>, field: &str) -> Step<String> {
        if self.nested.contains(&metric.name) {
            return Err(sentence!(
                "`{}` is filtered by its own value; define one of its parts without that filter",
                metric.name
            )
            .into());
        }
        self.nested.push(metric.name.clone());
        let mut asked = Asked::default();
        asked.metrics.push(Arc::clone(metric));
        asked.add_key(self, field)?;
        let mut plan = Plan::new(&asked);
        let value = plan.value(self, metric, &asked.timing(), &[], &metric.name)?;
        let column = self.column_name(&format!("{}{PER}{field}", metric.name));
        let key = &asked.keys[0].column;
        let items = vec![key.clone(), format!("{value} AS {column}")];
        let body = Select { items, from: self.write_parts(&plan)?, ..Select::default() };
        let step = self.add_step(&column, "", body.to_string());
        self.nested.pop();
        let own_key = self.locate(scope, field)?;
        let own_key = self.field(scope, &own_key)?;
        scope.from.push(format!("LEFT JOIN {step} ON {step}.{key} = {own_key}"));
        Ok(format!("{step}.{column}"))
    }

    /// What a filter's `{name}` stands for.
    pub fn named_value(&mut self, scope: &mut Scope, name: &str) -> Step<String> {
        if let Some(rest) = name.strip_prefix(METRIC_TIME) {
            let time = self.time_of(scope)?;
            let grain = Grain::named(rest.trim_start_matches('_')).or(time.grain);
            return self.period_of(scope, &time, grain.unwrap_or(Grain::Day));
        }
        if let Some((metric, field)) = name.rsplit_once(PER)
            && let Some(metric) = self.semantics.metrics.iter().find(|known| known.name == metric && !known.is_term)
        {
            return self.value_per(scope, metric, field);
        }
        let located = self.locate(scope, name)?;
        self.field(scope, &located)
    }

    pub fn house_conditions(&mut self, scope: &mut Scope) -> Step<Vec<String>> {
        let Some(exclusions) = self.semantics.exclusions_for(self.catalog, scope.home) else {
            return Err(sentence!(
                "too many chains of keys lead from `{}` to house rules that cascade; remove `cascade` from some",
                scope.subject
            )
            .into());
        };
        let mut conditions = Vec::new();
        scope.reads_missing_as_null = false;
        for (path, rule) in exclusions {
            if self.lifted_rules.contains(&rule.name) || path.iter().any(|hop| self.refutes(hop)) {
                continue;
            }
            let when = self.spell(scope, &path, &rule.when)?;
            conditions.push(match self.match_test(scope, &path, &rule.when)? {
                Some(test) => is_not_true(self.dialect, &format!("({test} AND {})", rule.when.as_conjunct(when))),
                None => keeping(self.dialect, &rule.when, when),
            });
            self.landmarks.rule_conditions.extend(conditions.last().map(|sql| (sql.clone(), rule.name.clone())));
            if !self.applied_rules.contains(&rule.name) {
                self.applied_rules.push(rule.name.clone());
            }
        }
        scope.reads_missing_as_null = true;
        Ok(conditions)
    }

    pub fn asked_condition(&mut self, scope: &mut Scope, condition: &RowCondition) -> Step<Vec<String>> {
        let mut conditions = Vec::new();
        match condition {
            RowCondition::Field(name, test) => {
                let mut located = self.locate(scope, name)?;
                if test.is_by_day {
                    located.grain = located.grain.or(Some(Grain::Day));
                }
                scope.reads_missing_as_null = !test.sees_missing;
                let mut subject = self.field(scope, &located)?;
                scope.reads_missing_as_null = true;
                let is_enum = located
                    .dimension
                    .column()
                    .is_some_and(|column| !self.catalog.column(column).enum_values.is_empty());
                if test.op == crate::Operator::Contains && (is_enum || located.dimension.expression.ty == Type::Unknown)
                {
                    subject = self.dialect.cast_to_text(&subject);
                }
                if test.is_by_moment {
                    subject = self.dates.moment(&located.dimension.expression, &subject);
                }
                conditions.push(test.sql(&subject));
            }
            RowCondition::Term(term) => {
                let path = self.path_to(scope, &[], term.table.unwrap_or(scope.home))?;
                for filter in &term.filters {
                    conditions.extend(self.match_test(scope, &path, filter)?);
                    conditions.push(filter.as_conjunct(self.spell(scope, &path, filter)?));
                }
            }
        }
        Ok(conditions)
    }

    pub fn row_conditions(&mut self, scope: &mut Scope, filters: &[&Expression], asked: &Asked) -> Step<Vec<String>> {
        self.alias(scope, &[])?;
        let mut conditions = Vec::new();
        for filter in filters {
            conditions.push(filter.as_conjunct(self.spell(scope, &[], filter)?));
        }
        conditions.extend(self.house_conditions(scope)?);
        for condition in &asked.row_conditions {
            conditions.extend(self.asked_condition(scope, condition)?);
        }
        Ok(conditions)
    }

    /// Joins each row to the frames that it falls in.
    fn join_frames(
        &mut self,
        scope: &mut Scope,
        time: &Located,
        frames: &[Frame],
        grain: Grain,
        by_day: bool,
    ) -> Step<Placing> {
        let calendar = self.semantics.business_calendar;
        let source_period = |frame: &Frame| {
            let (start, end) = calendar.whole(grain, frame.range.start?, 0);
            (frame.range.end? <= end).then_some(start)
        };
        // An equality lets the engine hash the join.
        let has_source_periods = frames.iter().all(|frame| source_period(frame).is_some());
        let has_starts = frames.iter().all(|frame| frame.range.start.is_some());
        let mut columns = vec!["period_start"];
        columns.extend(by_day.then_some("counted_day"));
        columns.extend(has_source_periods.then_some("source_period"));
        columns.extend(has_starts.then_some("first_day"));
        columns.push("end_day");
        let mut rows = Vec::new();
        for frame in frames {
            let source = if has_source_periods { source_period(frame) } else { None };
            let days = [Some(frame.period), by_day.then_some(frame.day), source, frame.range.start, frame.range.end];
            let constants: Vec<String> = days.into_iter().flatten().map(|day| self.dates.constant(day)).collect();
            rows.push(format!("{}({})", self.dialect.facts().values_row, constants.join(", ")));
        }
        let step = self.add_step(
            "periods",
            &format!(" ({})", columns.join(", ")),
            format!("VALUES\n  {}", rows.join(",\n  ")),
        );
        self.landmarks.helper_steps.push((step.clone(), sentence!("each counted for every period that covers it")));
        let moment = self.comparable_time(scope, time)?;
        let mut matches = Vec::new();
        if has_source_periods {
            matches.push(format!("{step}.source_period = {}", self.period_of(scope, time, grain)?));
        }
        matches.extend(has_starts.then(|| format!("{moment} >= {step}.first_day")));
        matches.push(format!("{moment} < {step}.end_day"));
        scope.from.push(format!("JOIN {step} ON {}", matches.join("\n  AND ")));
        let whole = Range {
            start: frames.iter().map(|frame| frame.range.start).min().flatten(),
            end: frames.iter().map(|frame| frame.range.end).max().flatten(),
        };
        Ok(Placing {
            conditions: range_conditions(self, &moment, whole),
            period: Some(format!("{step}.period_start")),
            day: by_day.then(|| format!("{step}.counted_day")),
        })
    }

    pub fn place_in_time(&mut self, scope: &mut Scope, timing: &Timing, asked: &Asked) -> Step<Placing> {
        if *timing == Timing::Range(Range::default()) {
            return Ok(Placing::default());
        }
        let time = self.time_of(scope)?;
        let grain = asked.request.grain.unwrap_or(Grain::Year);
        if let Some(finest) = time.grain.filter(|&finest| finest > Grain::Day)
            && (finest > grain || matches!(timing, Timing::Days(..)))
        {
            return Err(sentence!(
                "`{}` is dated only by the {}, so it cannot be computed for anything shorter",
                scope.subject,
                finest.word()
            )
            .into());
        }
        match timing {
            Timing::Frames(frames) => self.join_frames(scope, &time, frames, grain, false),
            Timing::Days(days, _) => self.join_frames(scope, &time, days, grain, true),
            Timing::Range(range) | Timing::Periods(_, range) => {
                let moment = self.comparable_time(scope, &time)?;
                let mut placing = Placing { conditions: range_conditions(self, &moment, *range), ..Placing::default() };
                if let Timing::Periods(grain, _) = timing {
                    placing.period = Some(self.period_of(scope, &time, *grain)?);
                }
                Ok(placing)
            }
        }
    }
}
