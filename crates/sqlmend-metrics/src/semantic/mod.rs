//! The semantic file: what tables, columns and the words of the business mean.

mod annotate;
mod fields;
mod file;
mod house;
mod measures;
mod metric;
mod metric_entries;
mod parsing;
mod paths;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Weekday;
use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Guard, Links};

use self::file::{At, DimensionEntry, TableEntry, Texts, WeekStart};
use self::metric_entries::MetricReader;
use self::parsing::{Division, Parser};
use crate::BusinessCalendar;

pub use self::fields::Dimension;
pub(crate) use self::fields::{Located, NoField, same_name};
pub(crate) use self::file::OverTime;
pub use self::file::{SemanticError, SemanticFile};
pub use self::house::{Exclusion, TableRules, adds_unconverted};
pub use self::metric::Metric;
pub(crate) use self::metric::{Conversion, Formula, Length, Measure, Shift, Snapshot, Widening};
pub use self::paths::Hop;
pub(crate) use self::paths::{NoPath, Path};

/// The file with every name looked up in one catalog.
#[derive(Debug, Default)]
pub struct Semantics {
    pub business_calendar: BusinessCalendar,
    /// Metrics, then terms.
    pub metrics: Vec<Arc<Metric>>,
    pub dimensions: Vec<Arc<Dimension>>,
    pub usual_times: Arc<[ColumnId]>,
    /// A column, a stored code, and one of the code's names.
    pub(crate) labels: Vec<(ColumnId, String, String)>,
    pub(crate) tables: BTreeMap<TableId, TableRules>,
    /// With nothing withheld: a policy that hid a key must not change which rows a metric counts.
    links: Links,
}

impl Parser<'_> {
    fn dimension(&self, name: &At<String>, entry: &DimensionEntry) -> Result<Dimension, SemanticError> {
        let catalog = self.guard.catalog();
        let home = entry.table.as_ref().map(|table| self.file.table(catalog, &table.value, table.line)).transpose()?;
        let parsed = self.parse(&entry.sql.value, home, entry.sql.line, Division::AsWritten)?;
        if parsed.node().has_aggregate() || parsed.expression.names().next().is_some() {
            return Err(self
                .file
                .fault(entry.sql.line, "a dimension is a column, or an expression on the columns of one row"));
        }
        let first_column = parsed.expression.columns().next();
        let Some(table) = home.or(first_column.map(|column| column.table)) else {
            // This says what is wrong with the name.
            self.file.column(catalog, None, &entry.sql.value, entry.sql.line)?;
            return Err(self.file.fault(name.line, format!("`{}` needs a `table`", name.value)));
        };
        Ok(Dimension {
            name: name.value.clone(),
            synonyms: Texts::of(&entry.synonyms),
            description: entry.description.clone(),
            table,
            expression: parsed.expression,
            via: self.keys(home, entry.via.as_ref())?,
            grain: entry.grain,
            line: name.line,
        })
    }

    fn keys(&self, home: Option<TableId>, via: Option<&At<Texts>>) -> Result<Vec<ColumnId>, SemanticError> {
        let catalog = self.guard.catalog();
        let keys = self.file.columns(catalog, home, via)?;
        if let Some(via) = via
            && let Some(&stray) = keys.iter().find(|&&key| self.semantics.links.parents(key).next().is_none())
        {
            let cause = format!("{} refers to no table; add it to `relationships`", catalog.label(stray));
            return Err(self.file.fault(via.line, cause));
        }
        Ok(keys)
    }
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

    fn table_entries(&self, guard: &Guard) -> Result<Vec<(TableId, &TableEntry)>, SemanticError> {
        let mut entries = Vec::new();
        for (name, entry) in self.tables.iter().flatten() {
            if let Some(entry) = entry {
                entries.push((self.table(guard.catalog(), &name.value, name.line)?, entry));
            }
        }
        Ok(entries)
    }

    /// The guard must be over the annotated catalog, and withhold nothing.
    pub fn compile(&self, guard: &Guard) -> Result<Semantics, SemanticError> {
        let catalog = guard.catalog();
        let mut semantics = Semantics {
            business_calendar: self.business_calendar()?,
            links: Links::of(catalog, guard.access()),
            ..Semantics::default()
        };
        let entries = self.table_entries(guard)?;
        let mut usual_times = Vec::new();
        for &(table, entry) in &entries {
            if let Some(time) = entry.snapshot.as_ref().or(entry.time.as_ref()) {
                usual_times.push(self.time(
                    catalog,
                    self.column(catalog, Some(table), &time.value, time.line)?,
                    time.line,
                )?);
            }
            for (name, entry) in entry.columns.iter().flatten() {
                let column = self.column(catalog, Some(table), &name.value, name.line)?;
                for (code, names) in entry.iter().flat_map(|entry| entry.labels.iter().flatten()) {
                    semantics.labels.extend(names.0.iter().map(|name| (column, code.clone(), name.clone())));
                }
            }
            semantics.tables.insert(table, self.table_rules(catalog, table, entry)?);
        }
        semantics.usual_times = usual_times.into();
        for &(table, entry) in &entries {
            let exclusions = Parser { file: self, guard, semantics: &semantics }.exclusions(table, entry)?;
            semantics.tables.entry(table).or_default().exclusions = exclusions;
        }
        for (name, entry) in self.dimensions.iter().flatten() {
            let dimension = Parser { file: self, guard, semantics: &semantics }.dimension(name, entry)?;
            semantics.dimensions.push(Arc::new(dimension));
        }
        semantics.dimensions.sort_by_key(|dimension| dimension.line);
        semantics.metrics = MetricReader::new(Parser { file: self, guard, semantics: &semantics }).all()?;
        Ok(semantics)
    }
}
