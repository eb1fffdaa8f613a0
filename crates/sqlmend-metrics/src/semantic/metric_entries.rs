//! Turns the file's metrics and terms into values, each after those that it is made of.

use std::collections::HashMap;
use std::sync::Arc;

use sqlmend_sql::node::{Arithmetic, Node, Op};

use super::annotate::suggestion;
use super::fields::NoField;
use super::file::{At, MetricEntry, SemanticError, TermEntry, Texts};
use super::measures::length;
use super::metric::{Formula, Metric, Shift, Widening};
use super::parsing::{Division, Parsed, Parser, without_braces};
use super::paths::NoPath;
use crate::Grain;
use crate::expression::{Expression, Piece};

/// Each level may double the size of a metric's query.
const MAX_LEAVES: usize = 64;

type Checked<T> = Result<T, SemanticError>;

pub(super) struct MetricReader<'a> {
    parser: Parser<'a>,
    done: HashMap<&'a str, Arc<Metric>>,
    /// The metrics that are being read, outermost first.
    open: Vec<&'a str>,
}

/// Adds what each part is multiplied by. `None` if the arithmetic does more than add and scale.
fn add_factors(parsed: &Parsed, node: &Node, scale: f64, parts: &[Arc<Metric>], factors: &mut [f64]) -> Option<()> {
    let node = node.bare();
    let mut add = |child: &Node, scale: f64| add_factors(parsed, child, scale, parts, factors);
    match (&node.op, &node.children[..]) {
        (Op::Number(_), _) => Some(()),
        (Op::Negate, [only]) => add(only, -scale),
        (Op::Arithmetic(Arithmetic::Add), [left, right]) => add(left, scale).and(add(right, scale)),
        (Op::Arithmetic(Arithmetic::Subtract), [left, right]) => add(left, scale).and(add(right, -scale)),
        (Op::Arithmetic(Arithmetic::Multiply), [left, right]) => match left.number() {
            Some(number) => add(right, scale * number),
            None => add(left, scale * right.number()?),
        },
        (Op::Arithmetic(Arithmetic::Divide), [left, right]) => add(left, scale / right.number()?),
        _ => {
            let Piece::Name(name) = parsed.piece_at(node)? else { return None };
            factors[parts.iter().position(|part| part.name == *name)?] += scale;
            if scale.is_finite() { Some(()) } else { None }
        }
    }
}

fn shift(text: &str) -> Option<Shift> {
    if let Some(unit) = text.strip_prefix("start of ") {
        return Grain::named(unit).map(Shift::ToStartOf);
    }
    if let Some(count) = text.strip_suffix(" period").or(text.strip_suffix(" periods")) {
        return Some(Shift::Periods(length(&format!("{count} days"))?.count));
    }
    length(text).map(Shift::By)
}

impl<'a> MetricReader<'a> {
    pub fn new(parser: Parser<'a>) -> Self {
        Self { parser, done: HashMap::new(), open: Vec::new() }
    }

    pub fn all(mut self) -> Checked<Vec<Arc<Metric>>> {
        let file = self.parser.file;
        let mut metrics = Vec::new();
        for (name, entry) in file.metrics.iter().flatten() {
            metrics.push(self.metric(name, entry)?);
        }
        for (name, entry) in file.terms.iter().flatten() {
            metrics.push(Arc::new(self.term(name, entry)?));
        }
        metrics.sort_by_key(|metric| (metric.is_term, metric.line));
        Ok(metrics)
    }

    fn term(&self, name: &At<String>, entry: &TermEntry) -> Checked<Metric> {
        let file = self.parser.file;
        let mut term = Metric {
            name: name.value.clone(),
            synonyms: Texts::of(&entry.synonyms),
            description: entry.description.clone(),
            unanswerable: entry.unanswerable.clone(),
            is_term: true,
            line: name.line,
            ..Metric::default()
        };
        match (&entry.table, &entry.filters) {
            (Some(table), Some(filters)) => {
                term.table = Some(file.table(self.parser.guard.catalog(), &table.value, table.line)?);
                term.filters = self.parser.conditions(&filters.value.0, term.table, filters.line)?;
                term.columns = term.filters.iter().flat_map(Expression::columns).collect();
                self.parser.require_paths(&term, filters.line)?;
            }
            (None, None) => {}
            _ => {
                return Err(
                    file.fault(name.line, format!("`{}` needs both `table` and `filters`, or neither", name.value))
                );
            }
        }
        Ok(term)
    }

    fn part(&mut self, wanted: &str, line: u64) -> Checked<Arc<Metric>> {
        let file = self.parser.file;
        if let Some(start) = self.open.iter().position(|open| *open == wanted) {
            let cycle = self.open[start..].join(" → ");
            let cause =
                format!("metrics are defined in a cycle: {cycle} → {wanted}; define one of them by its own SQL");
            return Err(file.fault(line, cause));
        }
        if self.open.len() > MAX_LEAVES {
            return Err(file.fault(line, format!("metrics are nested more than {MAX_LEAVES} deep")));
        }
        let Some((name, entry)) = file.metrics.iter().flatten().find(|(name, _)| name.value == wanted) else {
            let nearest = suggestion(wanted, file.metrics.iter().flatten().map(|(name, _)| &name.value));
            return Err(file.fault(line, format!("there is no metric `{wanted}`{nearest}")));
        };
        self.metric(name, entry)
    }

    fn arithmetic(&mut self, metric: &mut Metric, sql: &At<String>) -> Checked<()> {
        let (_, names) = without_braces(&sql.value);
        metric.size = 0;
        for name in &names {
            let part = self.part(name, sql.line)?;
            metric.size += part.size;
            if metric.parts.iter().all(|known| known.name != part.name) {
                metric.parts.push(part);
            }
        }
        if metric.size > MAX_LEAVES {
            let cause = format!("`{}` is made of more than {MAX_LEAVES} metrics", metric.name);
            return Err(self.parser.file.fault(sql.line, cause));
        }
        let parsed = self.parser.parse(&sql.value, None, sql.line, Division::Exact)?;
        let is_stray =
            |node: &Node| node.reference().is_some() && !matches!(parsed.piece_at(node), Some(Piece::Name(_)));
        if parsed.node().has_aggregate() || parsed.node().walk().any(is_stray) {
            let cause =
                format!("the `sql` of `{}` is not arithmetic on other metrics; put each name in braces", metric.name);
            return Err(self.parser.file.fault(sql.line, cause));
        }
        let mut factors = vec![0.0; metric.parts.len()];
        let is_linear = add_factors(&parsed, parsed.node(), 1.0, &metric.parts, &mut factors).is_some();
        metric.formula = Formula::Arithmetic { expression: parsed.expression, factors: is_linear.then_some(factors) };
        Ok(())
    }

    fn moved(&mut self, metric: &mut Metric, of: &At<String>, entry: &MetricEntry) -> Checked<()> {
        let file = self.parser.file;
        let part = self.part(&of.value, of.line)?;
        let over_time = entry.over_time.unwrap_or_default();
        match (&entry.shift, &entry.since, &entry.window) {
            (None, None, None) => metric.written = part.name.clone(),
            (Some(given), None, None) => {
                let unfit = || file.fault(given.line, "`shift` is a length such as `1 month`, `1 year` or `1 period`");
                metric.formula = Formula::Shifted(shift(&given.value).ok_or_else(unfit)?);
                metric.written = format!("{}, moved back by: {}", part.name, given.value);
            }
            (None, Some(given), None) => {
                let widening = match Grain::named(&given.value) {
                    Some(unit) => Widening::SinceStartOf(unit),
                    None if given.value == "start" => Widening::SinceStartOfData,
                    None => {
                        return Err(file.fault(given.line, "`since` is `year`, `quarter`, `month`, `week` or `start`"));
                    }
                };
                let start = if widening == Widening::SinceStartOfData { "data" } else { &given.value };
                metric.formula = Formula::Widened(widening, over_time);
                metric.written = format!("{}, from the start of the {start} to the period's end", part.name);
            }
            (None, None, Some(given)) => {
                let unfit = || file.fault(given.line, "`window` is a length such as `7 days`");
                metric.formula = Formula::Widened(Widening::Window(length(&given.value).ok_or_else(unfit)?), over_time);
                metric.written = format!("{}, over the {} up to the period's end", part.name, given.value);
            }
            _ => {
                return Err(file.fault(
                    of.line,
                    "give only one of `shift`, `since` and `window`; define a second metric for the other",
                ));
            }
        }
        metric.unit = metric.unit.take().or(part.unit.clone());
        metric.decimals = metric.decimals.or(part.decimals);
        metric.size = part.size;
        metric.parts.push(part);
        Ok(())
    }

    fn made_of_others(&mut self, metric: &mut Metric, entry: &MetricEntry) -> Checked<()> {
        let file = self.parser.file;
        let has_own_rows = entry.table.is_some() || entry.time.is_some() || entry.equivalents.is_some();
        let chooses_dates = entry.over_time.is_some() && !metric.follows_dbt;
        if has_own_rows || chooses_dates || entry.snapshot.is_some() || entry.follows.is_some() {
            let cause = "a metric that is made of others takes its table, time and dates from them; remove its own";
            return Err(file.fault(metric.line, cause));
        }
        match (&entry.of, &entry.sql) {
            (Some(of), None) => self.moved(metric, of, entry)?,
            (None, Some(sql)) => self.arithmetic(metric, sql)?,
            _ => return Err(file.fault(metric.line, format!("`{}` needs either `sql` or `of`", metric.name))),
        }
        if let Some(filters) = &entry.filters {
            let tables: Vec<_> = metric.leaves().iter().map(|leaf| leaf.table).collect();
            let shared_table = if tables.iter().all(|table| *table == tables[0]) { tables[0] } else { None };
            metric.filters = self.parser.conditions(&filters.value.0, shared_table, filters.line)?;
        }
        metric.columns.extend(metric.parts.iter().flat_map(|part| &part.columns));
        let is_shared = |dimension: &&_| metric.parts.iter().all(|part| part.dimensions.contains(dimension));
        metric.dimensions = metric.parts[0].dimensions.iter().filter(is_shared).cloned().collect();
        Ok(())
    }

    fn list_dimensions(&self, metric: &mut Metric, listed: &At<Texts>) -> Checked<()> {
        let Parser { file, guard, semantics } = self.parser;
        let catalog = guard.catalog();
        metric.dimensions.clear();
        for name in &listed.value.0 {
            let dimension = match semantics.dimension(name) {
                Some(named) => Arc::clone(named),
                None => semantics.dimension_of(catalog, file.column(catalog, metric.table, name, listed.line)?),
            };
            for table in metric.leaves().iter().filter_map(|leaf| leaf.table) {
                let located = semantics.locate_dimension(catalog, table, &dimension, &[]);
                if let Err(NoField::Unreached(other, NoPath::OneToMany | NoPath::Unrelated)) = located {
                    return Err(self.parser.no_chain(metric, other, listed.line));
                }
            }
            metric.dimensions.push(dimension);
        }
        Ok(())
    }

    fn metric(&mut self, name: &'a At<String>, entry: &'a MetricEntry) -> Checked<Arc<Metric>> {
        if let Some(done) = self.done.get(name.value.as_str()) {
            return Ok(Arc::clone(done));
        }
        let file = self.parser.file;
        let written = entry.sql.as_ref().map(|sql| sql.value.as_str()).unwrap_or_default();
        let mut metric = Metric {
            name: name.value.clone(),
            synonyms: Texts::of(&entry.synonyms),
            description: entry.description.clone(),
            unit: entry.unit.clone(),
            decimals: entry.decimals,
            is_hidden: entry.hidden,
            equivalents: entry.equivalents.iter().flat_map(|all| all.value.0.clone()).collect(),
            line: name.line,
            written: written.replace(['{', '}'], ""),
            follows_dbt: entry.meaning.is_some(),
            fill: entry.fill_nulls_with,
            counts_empty_days: entry.join_to_timespine,
            size: 1,
            ..Metric::default()
        };
        if entry.of.is_none() && (entry.shift.is_some() || entry.since.is_some() || entry.window.is_some()) {
            return Err(file.fault(name.line, "`shift`, `since` and `window` need `of`, the metric that they change"));
        }
        self.open.push(&name.value);
        let (_, named_parts) = without_braces(written);
        if entry.of.is_some() || !named_parts.is_empty() {
            self.made_of_others(&mut metric, entry)?;
        } else {
            let earlier = entry.follows.as_ref().map(|follows| self.part(&follows.metric.value, follows.metric.line));
            self.parser.measure(&mut metric, entry, earlier.transpose()?.as_deref())?;
        }
        self.open.pop();
        metric.columns.extend(metric.filters.iter().flat_map(Expression::columns));
        metric.columns.extend(file.columns(self.parser.guard.catalog(), metric.table, entry.columns.as_ref())?);
        if let Some(listed) = &entry.dimensions {
            self.list_dimensions(&mut metric, listed)?;
        }
        Ok(Arc::clone(self.done.entry(&name.value).or_insert(Arc::new(metric))))
    }
}
