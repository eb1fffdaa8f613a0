//! Writes each part as a step, and puts the steps side by side.

use sqlmend_sql::sentence;

use super::asked::Asked;
use super::frames::{Range, Timing};
use super::planning::{Part, Plan};
use super::rows::Placing;
use super::scope::Scope;
use super::setting::Step;
use super::timed_fields::reads_only;
use super::writer::{Select, Writer, aliased, indented};
use crate::Grain;
use crate::semantic::{Located, OverTime, Snapshot};

/// A part's rows, before they are grouped.
pub(super) struct PartRows {
    pub scope: Scope,
    pub conditions: Vec<String>,
    pub placing: Placing,
}

impl Writer<'_> {
    pub fn rows_of(&mut self, part: &Part, asked: &Asked) -> Step<PartRows> {
        let mut scope = self.scope_of(part.measures[0].0, asked)?;
        let mut conditions = self.row_conditions(&mut scope, &part.filters, asked)?;
        let mut placing = self.place_in_time(&mut scope, &part.timing, asked)?;
        conditions.append(&mut placing.conditions);
        Ok(PartRows { scope, conditions, placing })
    }

    /// The period and each key, under their names.
    pub fn key_items(&mut self, rows: &mut PartRows, asked: &Asked) -> Step<Vec<String>> {
        let mut items = Vec::new();
        if let Some((period, column)) = rows.placing.period.as_ref().zip(asked.period_column.as_ref()) {
            items.push(aliased(period, column));
        }
        for key in &asked.keys {
            let located = self.locate(&rows.scope, &key.field)?;
            items.push(aliased(&self.field(&mut rows.scope, &located)?, &key.column));
        }
        Ok(items)
    }

    /// The table's rows of the dates that count, whatever else the metric or the request asks of a row.
    fn rows_of_dates(&mut self, part: &Part, asked: &Asked, date: &Located) -> Step<PartRows> {
        let mut scope = self.scope_of(part.measures[0].0, asked)?;
        scope.time = Some(date.clone());
        scope.is_for_show = true;
        let mut conditions = Vec::new();
        for filter in &part.filters {
            if reads_only(&Vec::from_iter(filter.columns()), date) && filter.names().next().is_none() {
                conditions.push(filter.as_conjunct(self.spell(&mut scope, &[], filter)?));
            }
        }
        for condition in self.conditions_on(date, &scope, asked)? {
            conditions.extend(self.asked_condition(&mut scope, condition)?);
        }
        let mut placing = self.place_in_time(&mut scope, &part.timing, asked)?;
        conditions.append(&mut placing.conditions);
        Ok(PartRows { scope, conditions, placing })
    }

    /// A step with the chosen date, or the count of dates, of each period and each of the splits, as `chosen`.
    fn dates_step(
        &mut self,
        part: &Part,
        asked: &Asked,
        snapshot: &Snapshot,
        splits: &[Located],
        over_time: OverTime,
    ) -> Step<String> {
        let mut rows = match snapshot.among_own_rows {
            Some(_) => self.rows_of(part, asked)?,
            None => self.rows_of_dates(part, asked, &snapshot.date)?,
        };
        let mut items = Vec::from_iter(rows.placing.period.map(|period| format!("{period} AS period_start")));
        for (number, thing) in (1..).zip(snapshot.among_own_rows.iter().flatten()) {
            items.push(format!("{} AS thing_{number}", self.field(&mut rows.scope, thing)?));
        }
        for (number, split) in (1..).zip(splits) {
            items.push(format!("{} AS split_{number}", self.field(&mut rows.scope, split)?));
        }
        let grouped = items.len();
        let date = self.field(&mut rows.scope, &snapshot.date)?;
        let (name, chosen) = match over_time {
            OverTime::Last => ("last dates", format!("MAX({date})")),
            OverTime::First => ("first dates", format!("MIN({date})")),
            OverTime::Average => ("date counts", format!("COUNT(DISTINCT {date})")),
        };
        items.push(format!("{chosen} AS chosen"));
        let body = Select { items, from: rows.scope.from, conditions: rows.conditions, grouped };
        let step = self.add_step(name, "", body.to_string());
        let purpose = match over_time {
            OverTime::Last => sentence!("on the last date of each period"),
            OverTime::First => sentence!("on the first date of each period"),
            OverTime::Average => sentence!("on all dates of each period, to be averaged over them"),
        };
        self.landmarks.helper_steps.push((step.clone(), purpose));
        Ok(step)
    }

    /// Keeps each period's chosen date. An average keeps them all, each beside their count.
    fn join_dates(
        &mut self,
        rows: &mut PartRows,
        step: &str,
        snapshot: &Snapshot,
        splits: &[Located],
        over_time: OverTime,
    ) -> Step<()> {
        let mut matches = Vec::new();
        if over_time != OverTime::Average {
            matches.push(format!("{step}.chosen = {}", self.field(&mut rows.scope, &snapshot.date)?));
        }
        matches.extend(rows.placing.period.iter().map(|period| format!("{step}.period_start = {period}")));
        for (number, thing) in (1..).zip(snapshot.among_own_rows.iter().flatten()) {
            matches.push(format!("{step}.thing_{number} = {}", self.field(&mut rows.scope, thing)?));
        }
        for (number, split) in (1..).zip(splits) {
            let value = self.field(&mut rows.scope, split)?;
            matches.push(format!(
                "({step}.split_{number} = {value} OR ({step}.split_{number} IS NULL AND {value} IS NULL))"
            ));
        }
        let join = if matches.is_empty() {
            format!("CROSS JOIN {step}")
        } else {
            format!("JOIN {step} ON {}", matches.join("\n  AND "))
        };
        rows.scope.from.push(join);
        Ok(())
    }

    /// From a step with a row for each day, the one for each period. `date_count` is the column with its number of dates.
    fn over_days(
        &mut self,
        part: &Part,
        asked: &Asked,
        daily: &str,
        day: &str,
        over_time: OverTime,
        date_count: Option<&str>,
    ) -> Select {
        let keys = asked.key_columns();
        let mut items = keys.clone();
        if over_time == OverTime::Average {
            let exact_one = self.dialect.facts().exact_one;
            for (leaf, column) in &part.measures {
                // A total is 0 on a date for which its group has no row.
                items.push(match date_count {
                    Some(count) if leaf.measure().is_some_and(|measure| measure.is_total) => {
                        format!("{exact_one} * SUM({column}) / MAX({count}) AS {column}")
                    }
                    _ => format!("AVG({exact_one} * {column}) AS {column}"),
                });
            }
            return Select { items, from: vec![daily.to_owned()], conditions: Vec::new(), grouped: keys.len() };
        }
        items.extend(part.measures.iter().map(|(_, column)| column.clone()));
        let direction = if over_time == OverTime::Last { " DESC" } else { "" };
        let place = self.column_name("place");
        let mut ranked = Select { items: items.clone(), from: vec![daily.to_owned()], ..Select::default() };
        ranked
            .items
            .push(format!("ROW_NUMBER() OVER (PARTITION BY {} ORDER BY {day}{direction}) AS {place}", keys.join(", ")));
        let from = vec![format!("(\n{}\n) AS ranked", indented(&ranked.to_string()))];
        Select { items, from, conditions: vec![format!("{place} = 1")], grouped: 0 }
    }

    fn part_query(&mut self, part: &Part, asked: &Asked) -> Step<Select> {
        let first = part.measures[0].0;
        let measure = first.measure().ok_or_else(|| sentence!("`{}` measures no table", first.name))?;
        if let Some(conversion) = &measure.conversion {
            return self.conversion_query(part, asked, measure, conversion);
        }
        let mut rows = self.rows_of(part, asked)?;
        let mut items = self.key_items(&mut rows, asked)?;
        let mut day = rows.placing.day.clone();
        let mut choice = if let Timing::Days(_, over_time) = part.timing { Some(over_time) } else { None };
        let mut date_count = None;
        if let Some(snapshot) = &measure.snapshot {
            if day.is_some() {
                return Err(sentence!("`{}` is a balance, so it cannot be accumulated day by day", first.name).into());
            }
            let splits = self.splits_on(&snapshot.date, &rows.scope, asked)?;
            let names_dates = !splits.is_empty() || !self.conditions_on(&snapshot.date, &rows.scope, asked)?.is_empty();
            let has_no_period = part.timing == Timing::Range(Range::default()) && !names_dates;
            let over_time =
                if has_no_period && snapshot.among_own_rows.is_none() { OverTime::Last } else { snapshot.over_time };
            let step = self.dates_step(part, asked, snapshot, &splits, over_time)?;
            self.join_dates(&mut rows, &step, snapshot, &splits, over_time)?;
            if over_time == OverTime::Average {
                day = Some(self.field(&mut rows.scope, &snapshot.date)?);
                choice = Some(over_time);
                date_count = Some((self.column_name("date count"), step));
            }
        }
        let day_column = day.as_ref().map(|_| self.column_name("counted day"));
        items.extend(day.iter().zip(&day_column).map(|(day, column)| aliased(day, column)));
        let grouped = items.len();
        for (leaf, column) in &part.measures {
            if asked.request.grain != Some(Grain::Day) || !matches!(part.timing, Timing::Periods(..)) {
                self.require_dates_add_up(leaf)?;
            }
            let Some(measure) = leaf.measure() else { continue };
            items.push(format!("{} AS {column}", self.spell(&mut rows.scope, &[], &measure.expression)?));
        }
        items.extend(date_count.iter().map(|(column, step)| format!("MAX({step}.chosen) AS {column}")));
        let query = Select { items, from: rows.scope.from, conditions: rows.conditions, grouped };
        let Some((over_time, day_column)) = choice.zip(day_column) else { return Ok(query) };
        let daily = self.add_step(&format!("daily {}", part.name), "", query.to_string());
        Ok(self.over_days(
            part,
            asked,
            &daily,
            &day_column,
            over_time,
            date_count.as_ref().map(|(column, _)| column.as_str()),
        ))
    }

    /// One arm of the union that stacks the parts: its own measures, and NULL for the others'.
    fn arm(&self, plan: &Plan, steps: &[String], own: usize) -> String {
        let mut items = plan.asked.key_columns();
        for (index, part) in plan.parts.iter().enumerate() {
            let needs_type = own == 0 && index > 1 && self.dialect.facts().takes_nulls_of_union_for_text;
            for (_, column) in &part.measures {
                items.push(match index == own {
                    true => column.clone(),
                    false if needs_type => format!("(SELECT {column} FROM {} LIMIT 0) AS {column}", steps[index]),
                    false if own == 0 => format!("NULL AS {column}"),
                    false => "NULL".into(),
                });
            }
        }
        format!("SELECT {} FROM {}", items.join(", "), steps[own])
    }

    /// Gives a FROM clause with one row for each group, and every part's columns.
    pub fn write_parts(&mut self, plan: &Plan) -> Step<Vec<String>> {
        let mut steps = Vec::new();
        for part in &plan.parts {
            let query = self.part_query(part, plan.asked)?;
            steps.push(self.add_step(&format!("{} totals", part.name), "", query.to_string()));
        }
        self.landmarks.part_steps = steps.clone();
        let mut items = plan.asked.key_columns();
        let grouped = items.len();
        if grouped == 0 || steps.len() == 1 {
            let others = steps[1..].iter().map(|step| format!("CROSS JOIN {step}"));
            return Ok([steps[0].clone()].into_iter().chain(others).collect());
        }
        // Grouping matches NULL with NULL, as a join would not.
        let arms: Vec<String> = (0..steps.len()).map(|own| self.arm(plan, &steps, own)).collect();
        items.extend(
            plan.parts.iter().flat_map(|part| &part.measures).map(|(_, column)| format!("MAX({column}) AS {column}")),
        );
        let from = vec![format!("(\n{}\n) AS stacked", indented(&arms.join("\nUNION ALL\n")))];
        Ok(vec![self.add_step("side by side", "", Select { items, from, conditions: Vec::new(), grouped }.to_string())])
    }
}
