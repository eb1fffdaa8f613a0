//! Turns the file's metrics and terms into queries that the guard has admitted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Admitted, Definition, Guard, Rejection};

use super::Metric;
use super::file::{At, MetricEntry, SemanticError, SemanticFile, TermEntry, Texts};
use crate::joins::from_clause;

/// Each level may double the size of a metric's query.
const MAX_LEAVES: usize = 64;

type Compiled<T> = Result<T, SemanticError>;

pub(super) struct Compiler<'a> {
    pub file: &'a SemanticFile,
    pub guard: &'a Guard,
    pub usual_times: &'a [ColumnId],
    pub done: HashMap<&'a str, Arc<Metric>>,
    /// The metrics that are being compiled, outermost first.
    pub open: Vec<&'a str>,
}

fn references(sql: &str) -> impl Iterator<Item = &str> {
    let outside_quotes = sql.split('\'').step_by(2);
    outside_quotes.flat_map(|code| code.split('{').skip(1)).filter_map(|rest| Some(rest.split_once('}')?.0))
}

fn grouped(condition: &str) -> String {
    let has_or =
        condition.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word.eq_ignore_ascii_case("or"));
    if has_or { format!("({condition})") } else { condition.trim().to_owned() }
}

impl<'a> Compiler<'a> {
    fn admit(&self, sql: &str, line: u64) -> Compiled<Admitted> {
        self.guard.admit(sql).map_err(|(Rejection::Syntax(finding) | Rejection::Refused(finding))| {
            self.file.fault(line, format!("{}, in {sql}", finding.message.render(sqlmend_sql::Audience::Trusted)))
        })
    }

    /// The query for a measure and its filters, joined to the other tables that they name.
    fn form(&self, home: TableId, measure: &str, filters: &[String], line: u64) -> Compiled<Admitted> {
        let catalog = self.guard.catalog();
        let conditions: Vec<String> = filters.iter().map(|filter| grouped(filter)).collect();
        let filter = if filters.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
        let query = |from: &str| self.admit(&format!("SELECT {} FROM {from}{filter}", measure.trim()), line);
        let alone = query(&catalog.sql_name(home))?;
        let others: BTreeSet<TableId> =
            alone.unknown_qualifiers().filter_map(|name| self.file.table(catalog, name, line).ok()).collect();
        // An equivalent may measure a table below the metric's own.
        let all = || [home].into_iter().chain(others.iter().copied());
        let from = all().find_map(|first| from_clause(self.guard, first, all()).ok()).ok_or_else(|| {
            let names: Vec<&str> = all().map(|table| catalog.table(table).name.as_str()).collect();
            self.file.fault(line, format!("no chain of keys joins {}; add it to `relationships`", names.join(" and ")))
        })?;
        if others.is_empty() { Ok(alone) } else { query(&from) }
    }

    fn blank(&self, name: &At<String>, forms: Vec<Admitted>, parts: Vec<Arc<Metric>>) -> Metric {
        let columns = forms
            .iter()
            .flat_map(Admitted::columns)
            .chain(parts.iter().flat_map(|part| part.columns.clone()))
            .collect();
        let (sql, filters) =
            forms.first().and_then(|form| form.qualified_parts(self.guard.catalog())).unwrap_or_default();
        let defined_parts = parts.iter().map(|part| Arc::clone(&part.definition)).collect();
        Metric {
            name: name.value.clone(),
            synonyms: Vec::new(),
            description: None,
            unit: None,
            is_term: false,
            unanswerable: None,
            sql,
            filters,
            table: forms.first().and_then(|form| form.tables().next()).map(|(table, _)| table),
            times: Vec::new(),
            dimensions: Vec::new(),
            columns,
            definition: Arc::new(Definition { name: name.value.clone(), forms, parts: defined_parts }),
            parts,
            line: name.line,
        }
    }

    pub fn term(&self, name: &At<String>, entry: &TermEntry) -> Compiled<Arc<Metric>> {
        let forms = match (&entry.table, &entry.filters) {
            (Some(table), Some(filters)) => {
                vec![self.form(
                    self.file.table(self.guard.catalog(), &table.value, table.line)?,
                    "1",
                    &filters.value.0,
                    filters.line,
                )?]
            }
            (None, None) => Vec::new(),
            _ => {
                return Err(self
                    .file
                    .fault(name.line, format!("`{}` needs both `table` and `filters`, or neither", name.value)));
            }
        };
        let synonyms = Texts::of(&entry.synonyms);
        let description = entry.description.clone();
        let unanswerable = entry.unanswerable.clone();
        Ok(Arc::new(Metric {
            synonyms,
            description,
            unanswerable,
            is_term: true,
            ..self.blank(name, forms, Vec::new())
        }))
    }

    fn parts(&mut self, name: &'a At<String>, sql: &'a At<String>) -> Compiled<Vec<Arc<Metric>>> {
        self.open.push(&name.value);
        let mut parts = Vec::new();
        for wanted in references(&sql.value) {
            if let Some(start) = self.open.iter().position(|open| *open == wanted) {
                let cycle = self.open[start..].join(" → ");
                return Err(self.file.fault(
                    sql.line,
                    format!("metrics are defined in a cycle: {cycle} → {wanted}; define one of them by its own SQL"),
                ));
            }
            let found = self.file.metrics.iter().flatten().find(|(name, _)| name.value == wanted);
            let (name, entry) = found.ok_or_else(|| {
                self.file.fault(sql.line, format!("there is no metric `{wanted}`; define it, or correct the name"))
            })?;
            if self.open.len() > MAX_LEAVES {
                return Err(self.file.fault(sql.line, format!("metrics are nested more than {MAX_LEAVES} deep")));
            }
            parts.push(self.metric(name, entry)?);
        }
        self.open.pop();
        if parts.iter().map(|part| part.leaves().len()).sum::<usize>() > MAX_LEAVES {
            return Err(self
                .file
                .fault(sql.line, format!("`{}` is made of more than {MAX_LEAVES} metrics", name.value)));
        }
        Ok(parts)
    }

    pub fn metric(&mut self, name: &'a At<String>, entry: &'a MetricEntry) -> Compiled<Arc<Metric>> {
        if let Some(done) = self.done.get(name.value.as_str()) {
            return Ok(Arc::clone(done));
        }
        let file = self.file;
        let catalog = self.guard.catalog();
        let parts = self.parts(name, &entry.sql)?;
        let home = entry.table.as_ref().map(|table| file.table(catalog, &table.value, table.line)).transpose()?;
        let filters = entry.filters.as_ref().map_or(&[][..], |filters| &filters.value.0);
        let mut forms = Vec::new();
        match home {
            Some(home) if parts.is_empty() => {
                let equivalents =
                    entry.equivalents.iter().flat_map(|all| all.value.0.iter().map(|sql| (sql, all.line)));
                for (sql, line) in [(&entry.sql.value, entry.sql.line)].into_iter().chain(equivalents) {
                    if sql.trim_start().get(..7).is_some_and(|start| start.eq_ignore_ascii_case("select ")) {
                        return Err(file.fault(
                            line,
                            "write only the aggregate, such as SUM(amount); the rest goes in `table` and `filters`",
                        ));
                    }
                    let form = self.form(home, sql, filters, line)?;
                    if !form.is_aggregate() {
                        return Err(
                            file.fault(line, format!("`{sql}` is not an aggregate; write one such as SUM({sql})"))
                        );
                    }
                    forms.push(form);
                }
            }
            None if parts.is_empty() => return Err(file.fault(name.line, format!("`{}` needs a `table`", name.value))),
            None if filters.is_empty() && entry.time.is_none() && entry.equivalents.is_none() => {}
            _ => {
                return Err(file.fault(
                    name.line,
                    "a metric that is made of others takes its table, filters and time from them; remove its own",
                ));
            }
        }
        let mut metric = self.blank(name, forms, parts);
        metric.times = file.columns(catalog, home, entry.time.as_ref())?;
        entry.time.iter().try_for_each(|listed| {
            metric.times.iter().try_for_each(|&time| file.time(catalog, time, listed.line).map(drop))
        })?;
        if metric.times.is_empty() {
            metric.times.extend(self.usual_times.iter().find(|column| Some(column.table) == home));
        }
        metric.columns.extend(file.columns(catalog, home, entry.columns.as_ref())?);
        metric.dimensions = file.columns(catalog, home, entry.dimensions.as_ref())?;
        for (columns, listed) in [(&metric.times, &entry.time), (&metric.dimensions, &entry.dimensions)] {
            let unreachable = metric
                .leaves()
                .iter()
                .find_map(|leaf| from_clause(self.guard, leaf.table?, columns.iter().map(|column| column.table)).err());
            if let (Some(table), Some(listed)) = (unreachable, listed) {
                let cause = format!(
                    "no chain of keys leads from a row of `{}` to one row of {}; add it to `relationships`",
                    name.value,
                    catalog.table(table).name
                );
                return Err(file.fault(listed.line, cause));
            }
        }
        if let Some(first) = metric.parts.first() {
            metric.sql = entry.sql.value.clone();
            let is_shared = |column: &&ColumnId| metric.parts.iter().all(|part| part.dimensions.contains(column));
            let shared: Vec<ColumnId> = first.dimensions.iter().filter(is_shared).copied().collect();
            metric.dimensions = if metric.dimensions.is_empty() { shared } else { metric.dimensions };
        }
        metric.synonyms = Texts::of(&entry.synonyms);
        metric.description = entry.description.clone();
        metric.unit = entry.unit.clone();
        Ok(Arc::clone(self.done.entry(&name.value).or_insert(Arc::new(metric))))
    }
}
