//! Reads the entry of a metric that measures one table's rows.

use std::sync::Arc;

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_sql::node::{Arithmetic, Node, Op};

use super::fields::{Dimension, Located};
use super::file::{At, ConversionEntry, MetricEntry, SemanticError};
use super::house::adds_unconverted;
use super::metric::{Conversion, Formula, Length, Measure, Metric, Snapshot};
use super::parsing::{Division, Parsed, Parser};
use super::paths::NoPath;
use crate::Grain;
use crate::expression::Expression;

/// More than anyone means, and few enough for any calendar arithmetic.
const MAX_LENGTH: i32 = 5_000;

type Checked<T> = Result<T, SemanticError>;

/// Such as `7 days`.
pub(super) fn length(text: &str) -> Option<Length> {
    let (count, unit) = text.trim().split_once(' ')?;
    let count = count.parse().ok().filter(|count| (1..=MAX_LENGTH).contains(count))?;
    Some(Length { count, unit: Grain::named(unit)? })
}

/// Whether no rows make 0: sums and counts, added together or scaled.
fn is_total(node: &Node) -> bool {
    let node = node.bare();
    match (&node.op, &node.children[..]) {
        (Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract), [left, right]) => is_total(left) && is_total(right),
        (Op::Arithmetic(Arithmetic::Multiply), [left, right]) => {
            (is_total(left) && !right.has_aggregate()) || (is_total(right) && !left.has_aggregate())
        }
        (Op::Arithmetic(Arithmetic::Divide), [left, right]) => is_total(left) && !right.has_aggregate(),
        (Op::Negate | Op::Cast { .. }, [only]) => is_total(only),
        (Op::Call(_), [first, ..]) if node.calls(&["coalesce", "ifnull", "round", "abs"]) => is_total(first),
        _ => node.calls(&["sum", "count", "total", "count_if"]),
    }
}

fn is_count(node: &Node) -> bool {
    let adds_ones = |summed: &Node| match summed.op {
        Op::Case { .. } => summed.children.last().is_some_and(|last| last.number().is_some()),
        _ => summed.number() == Some(1.0),
    };
    node.calls(&["count", "count_if"]) || (node.calls(&["sum"]) && node.arguments().first().is_some_and(adds_ones))
}

impl Parser<'_> {
    pub fn no_chain(&self, metric: &Metric, table: TableId, line: u64) -> SemanticError {
        let cause = format!(
            "no chain of keys leads from a row of `{}` to one row of {}; add it to `relationships`",
            metric.name,
            self.guard.catalog().table(table).name
        );
        self.file.fault(line, cause)
    }

    /// Two equal paths are no fault of the file: only a request for this metric needs them told apart.
    pub fn require_paths(&self, metric: &Metric, line: u64) -> Checked<()> {
        let Some(home) = metric.table else { return Ok(()) };
        for table in metric.tables() {
            if let Err(NoPath::OneToMany | NoPath::Unrelated) =
                self.semantics.path(self.guard.catalog(), home, table, &[])
            {
                return Err(self.no_chain(metric, table, line));
            }
        }
        Ok(())
    }

    fn field(&self, home: TableId, name: &str, line: u64) -> Checked<Located> {
        let unknown = || format!("{} has no field `{name}`", self.guard.catalog().table(home).name);
        self.semantics.locate(self.guard.catalog(), home, name, &[]).map_err(|_| self.file.fault(line, unknown()))
    }

    fn aggregate(&self, sql: &At<String>, home: TableId) -> Checked<Parsed> {
        if sql.value.trim_start().get(..7).is_some_and(|start| start.eq_ignore_ascii_case("select ")) {
            let cause = "write only the aggregate, such as SUM(amount); the rest goes in `table` and `filters`";
            return Err(self.file.fault(sql.line, cause));
        }
        let parsed = self.parse(&sql.value, Some(home), sql.line, Division::ByTotals)?;
        if !parsed.node().has_aggregate() {
            return Err(self
                .file
                .fault(sql.line, format!("`{0}` is not an aggregate; write one such as SUM({0})", sql.value)));
        }
        Ok(parsed)
    }

    fn times(&self, home: TableId, entry: &MetricEntry) -> Checked<Vec<Arc<Dimension>>> {
        let catalog = self.guard.catalog();
        let Some(listed) = &entry.time else {
            let usual = self.semantics.usual_times.iter().find(|column| column.table == home);
            return Ok(Vec::from_iter(usual.map(|&column| Dimension::of_column(catalog, column))));
        };
        let mut times = Vec::new();
        for name in &listed.value.0 {
            match self.semantics.dimension(name) {
                Some(named) if catalog.table(home).position(name).is_none() => times.push(Arc::clone(named)),
                _ => {
                    let column = self.file.column(catalog, Some(home), name, listed.line)?;
                    times.push(Dimension::of_column(catalog, self.file.time(catalog, column, listed.line)?));
                }
            }
        }
        Ok(times)
    }

    fn snapshot(&self, metric: &Metric, home: TableId, entry: &MetricEntry) -> Checked<Option<Snapshot>> {
        let catalog = self.guard.catalog();
        let over_time = entry.over_time.unwrap_or_default();
        if let Some(date) = &entry.snapshot {
            let mut things = Vec::new();
            for name in entry.per.iter().flat_map(|per| &per.value.0) {
                things.push(self.field(home, name, date.line)?);
            }
            let date = self.field(home, &date.value, date.line)?;
            return Ok(Some(Snapshot { date, over_time, among_own_rows: Some(things) }));
        }
        match catalog.table(home).dating {
            Dating::Snapshot(position) => {
                let date = Located::new(Vec::new(), Dimension::of_column(catalog, ColumnId { table: home, position }));
                Ok(Some(Snapshot { date, over_time, among_own_rows: None }))
            }
            _ if entry.over_time.is_some() || entry.per.is_some() => {
                let cause =
                    format!("`over_time` is for a snapshot; give {} `snapshot: COLUMN`", catalog.table(home).name);
                Err(self.file.fault(metric.line, cause))
            }
            _ => Ok(None),
        }
    }

    /// Gives the metric the table, filters and time of the earlier rows.
    fn conversion(&self, metric: &mut Metric, entry: &ConversionEntry, earlier: &Metric) -> Checked<Conversion> {
        let line = entry.metric.line;
        let unfit =
            || self.file.fault(line, "`follows` needs `on`, no `filters`, and a table and a time for both metrics");
        let table = metric.table.ok_or_else(unfit)?;
        let earlier_table = earlier.table.ok_or_else(unfit)?;
        let time = metric.dated_by.first().ok_or_else(unfit)?;
        if entry.on.is_empty() || earlier.dated_by.is_empty() || !metric.filters.is_empty() {
            return Err(unfit());
        }
        let time = self.semantics.locate_dimension(self.guard.catalog(), table, time, &[]).map_err(|_| unfit())?;
        let mut pairs = Vec::new();
        for (theirs, own) in &entry.on {
            pairs.push((self.field(earlier_table, theirs, line)?, self.field(table, own, line)?));
        }
        let mut within = None;
        if let Some(given) = &entry.within {
            within = Some(
                length(&given.value)
                    .ok_or_else(|| self.file.fault(given.line, "`within` is a length such as `7 days`"))?,
            );
        }
        metric.table = earlier.table;
        metric.filters = earlier.filters.clone();
        metric.dated_by = earlier.dated_by.clone();
        metric.times = earlier.times.clone();
        Ok(Conversion { table, time, pairs, within })
    }

    /// `earlier` is the metric that its `follows` names.
    pub fn measure(&self, metric: &mut Metric, entry: &MetricEntry, earlier: Option<&Metric>) -> Checked<()> {
        let catalog = self.guard.catalog();
        let needs = |key: &str| self.file.fault(metric.line, format!("`{}` needs {key}", metric.name));
        let sql = entry.sql.as_ref().ok_or_else(|| needs("`sql`, or `of` another metric"))?;
        let table = entry.table.as_ref().ok_or_else(|| needs("a `table`"))?;
        let home = self.file.table(catalog, &table.value, table.line)?;
        let parsed = self.aggregate(sql, home)?;
        metric.table = Some(home);
        metric.via = self.keys(metric.table, entry.via.as_ref())?;
        if let Some(filters) = &entry.filters {
            metric.filters = self.conditions(&filters.value.0, metric.table, filters.line)?;
        }
        metric.columns.extend(parsed.expression.columns().chain(metric.filters.iter().flat_map(Expression::columns)));
        self.require_paths(metric, sql.line)?;
        metric.dated_by = self.times(home, entry)?;
        metric.times = metric.dated_by.iter().filter_map(|time| time.expression.columns().next()).collect();
        self.require_paths(metric, entry.time.as_ref().map_or(sql.line, |time| time.line))?;
        let column_at = |node: &Node| parsed.column_at(node);
        let mut aggregates = parsed.node().walk().filter(|node| node.is_aggregate());
        let currency = aggregates
            .find_map(|node| adds_unconverted(&|amount| self.semantics.currency_of(amount), catalog, node, &column_at));
        let mut measure = Measure {
            expression: parsed.expression.clone(),
            is_total: is_total(parsed.node()),
            is_count: is_count(parsed.node()),
            currency,
            snapshot: self.snapshot(metric, home, entry)?,
            conversion: None,
        };
        if let Some((follows, earlier)) = entry.follows.as_ref().zip(earlier) {
            measure.conversion = Some(self.conversion(metric, follows, earlier)?);
        }
        metric.formula = Formula::Measure(Box::new(measure));
        Ok(())
    }
}
