//! The semantic file: what tables, columns and the words of the business mean.

mod annotate;
mod compile;
mod drafting;
mod file;
mod fillers;
mod glossary;
mod metric;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::civil::Weekday;
use sqlmend_catalog::ColumnId;
use sqlmend_sql::Guard;

use self::compile::Compiler;
use self::file::WeekStart;
use crate::BusinessCalendar;

pub use self::drafting::draft;
pub use self::file::{SemanticError, SemanticFile};
pub use self::glossary::{Glossary, Mentions};
pub use self::metric::{Condition, Metric, RowScope};

/// The file with every name looked up in one catalog.
#[derive(Debug, Default)]
pub struct Semantics {
    pub business_calendar: BusinessCalendar,
    /// Metrics, then terms.
    pub metrics: Vec<Arc<Metric>>,
    pub usual_times: Arc<[ColumnId]>,
    /// A column, a stored code, and one of the code's names.
    labels: Vec<(ColumnId, String, String)>,
}

impl SemanticFile {
    fn business_calendar(&self) -> Result<BusinessCalendar, SemanticError> {
        let week_start = match self.week_start {
            Some(WeekStart::Sunday) => Weekday::Sunday,
            Some(WeekStart::Saturday) => Weekday::Saturday,
            Some(WeekStart::Monday) | None => Weekday::Monday,
        };
        match &self.fiscal_year_start {
            Some(month) if !(1..=12).contains(&month.value) => {
                Err(self.fault(month.line, "`fiscal_year_start` is a month, from 1 to 12"))
            }
            month => {
                Ok(BusinessCalendar { fiscal_year_start: month.as_ref().map_or(1, |month| month.value), week_start })
            }
        }
    }

    /// The guard must be over the annotated catalog, and withhold nothing.
    pub fn compile(&self, guard: &Guard) -> Result<Semantics, SemanticError> {
        let catalog = guard.catalog();
        let mut usual_times = Vec::new();
        let mut labels = Vec::new();
        for (name, entry) in self.tables.iter().flatten().filter_map(|(name, entry)| Some((name, entry.as_ref()?))) {
            let table = Some(self.table(catalog, &name.value, name.line)?);
            usual_times.extend(
                entry
                    .snapshot
                    .as_ref()
                    .or(entry.time.as_ref())
                    .map(|time| self.time(catalog, self.column(catalog, table, &time.value, time.line)?, time.line))
                    .transpose()?,
            );
            for (name, entry) in entry.columns.iter().flatten() {
                let column = self.column(catalog, table, &name.value, name.line)?;
                for (code, names) in entry.iter().flat_map(|entry| entry.labels.iter().flatten()) {
                    labels.extend(names.0.iter().map(|name| (column, code.clone(), name.clone())));
                }
            }
        }
        let mut compiler =
            Compiler { file: self, guard, usual_times: &usual_times, done: HashMap::new(), open: Vec::new() };
        let mut metrics = Vec::new();
        for (name, entry) in self.metrics.iter().flatten() {
            metrics.push(compiler.metric(name, entry)?);
        }
        for (name, entry) in self.terms.iter().flatten() {
            metrics.push(compiler.term(name, entry)?);
        }
        metrics.sort_by_key(|metric| (metric.is_term, metric.line));
        Ok(Semantics { business_calendar: self.business_calendar()?, metrics, usual_times: usual_times.into(), labels })
    }
}
