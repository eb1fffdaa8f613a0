//! A metric or a term, with its names looked up.

use std::collections::BTreeSet;
use std::sync::Arc;

use sqlmend_catalog::{Catalog, ColumnId, TableId};

use super::fields::{Dimension, Located, same_name};
use super::file::OverTime;
use crate::Grain;
use crate::expression::Expression;

#[derive(Debug, Default)]
pub struct Metric {
    pub name: String,
    pub synonyms: Vec<String>,
    pub description: Option<String>,
    pub unit: Option<String>,
    pub decimals: Option<u8>,
    pub is_term: bool,
    /// It is only a part of other metrics.
    pub is_hidden: bool,
    /// Why the data cannot answer a question about it.
    pub unanswerable: Option<String>,
    pub parts: Vec<Arc<Metric>>,
    /// The columns that it may be dated by.
    pub times: Vec<ColumnId>,
    /// Those that explain a change in it.
    pub dimensions: Vec<Arc<Dimension>>,
    /// All that it and its parts name.
    pub columns: BTreeSet<ColumnId>,
    /// Other aggregates that give the same number, as the file has them.
    pub equivalents: Vec<String>,
    pub line: u64,
    /// Its SQL, or how it is made of another metric, as the file has it.
    pub(crate) written: String,
    pub(crate) formula: Formula,
    pub(crate) table: Option<TableId>,
    pub(crate) filters: Vec<Expression>,
    pub(crate) dated_by: Vec<Arc<Dimension>>,
    pub(crate) via: Vec<ColumnId>,
    pub(crate) follows_dbt: bool,
    pub(crate) fill: Option<i64>,
    pub(crate) counts_empty_days: bool,
    /// How often a measure is named in it, once all its parts are written out.
    pub(crate) size: usize,
}

#[derive(Debug, Default)]
pub(crate) enum Formula {
    /// A term has no value, and a metric that only filters another has that one's.
    #[default]
    Inherited,
    Measure(Box<Measure>),
    Arithmetic {
        expression: Expression,
        /// If it only adds and scales its parts, what each is multiplied by.
        factors: Option<Vec<f64>>,
    },
    Shifted(Shift),
    Widened(Widening, OverTime),
}

/// An aggregate over one table's rows.
#[derive(Debug)]
pub(crate) struct Measure {
    pub expression: Expression,
    /// It only adds rows up or counts them, so that no rows make 0.
    pub is_total: bool,
    pub is_count: bool,
    /// The currency column of an amount that it adds without converting it.
    pub currency: Option<ColumnId>,
    pub snapshot: Option<Snapshot>,
    pub conversion: Option<Conversion>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Snapshot {
    pub date: Located,
    pub over_time: OverTime,
    /// The date is chosen among the metric's rows, and anew for each value of these. Otherwise among the table's.
    pub among_own_rows: Option<Vec<Located>>,
}

/// The measure is over these later rows. The metric's table, filters and time are those of the earlier ones.
#[derive(Debug)]
pub(crate) struct Conversion {
    pub table: TableId,
    pub time: Located,
    /// Each field of the earlier row, with the later row's that must equal it.
    pub pairs: Vec<(Located, Located)>,
    pub within: Option<Length>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Length {
    pub count: i32,
    pub unit: Grain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shift {
    By(Length),
    /// So many of the request's own periods.
    Periods(i32),
    ToStartOf(Grain),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Widening {
    SinceStartOf(Grain),
    SinceStartOfData,
    Window(Length),
}

impl Length {
    pub fn span(self) -> jiff::Span {
        self.unit.times(self.count)
    }
}

impl Metric {
    /// Those that measure a table: itself, or else its parts'.
    pub fn leaves(&self) -> Vec<&Self> {
        if self.parts.is_empty() { vec![self] } else { self.parts.iter().flat_map(|part| part.leaves()).collect() }
    }

    /// Its time column, given those that a question or a person chose.
    pub fn time(&self, chosen: &[ColumnId]) -> Option<ColumnId> {
        chosen.iter().find(|column| self.times.contains(column)).or(self.times.first()).copied()
    }

    /// The columns that its definition, or a part's, has a condition on.
    pub fn filtered_columns(&self) -> Vec<ColumnId> {
        let mut columns: Vec<ColumnId> = self.filters.iter().flat_map(Expression::columns).collect();
        columns.extend(self.parts.iter().flat_map(|part| part.filtered_columns()));
        columns
    }

    /// Each of its filters that reads only its own table, as the columns that it reads and its SQL for a query that
    /// calls that table `handle`.
    pub fn own_filters(&self, catalog: &Catalog, handle: &str) -> Vec<(Vec<ColumnId>, String)> {
        let mut filters = Vec::new();
        for filter in &self.filters {
            if filter.names().next().is_none() && filter.columns().all(|column| Some(column.table) == self.table) {
                let sql = filter
                    .spelt(|column| format!("{handle}.{}", catalog.dialect.identifier(&catalog.column(column).name)));
                filters.push((filter.columns().collect(), filter.as_conjunct(sql)));
            }
        }
        filters
    }

    /// The table whose rows a leaf measures.
    pub fn table(&self) -> Option<TableId> {
        self.table
    }

    pub fn tables(&self) -> BTreeSet<TableId> {
        let columns = self.columns.iter().chain(&self.times).map(|column| column.table);
        columns.chain(self.leaves().iter().flat_map(|leaf| leaf.table)).collect()
    }

    /// A leaf's aggregate, with each column qualified by its table.
    pub fn measure_sql(&self, catalog: &Catalog) -> Option<String> {
        Some(self.measure()?.expression.spelt(|column| catalog.sql_column(column)))
    }

    /// Whether its change is the sum of its parts' changes, each with its sign.
    pub fn is_sum_of_parts(&self) -> bool {
        matches!(self.formula, Formula::Arithmetic { factors: Some(_), .. })
    }

    /// How it is made of other metrics, as the file says it.
    pub fn recipe(&self) -> Option<String> {
        (!self.parts.is_empty()).then(|| self.written.replace(['{', '}'], ""))
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.formula, Formula::Arithmetic { .. })
    }

    pub(crate) fn measure(&self) -> Option<&Measure> {
        if let Formula::Measure(measure) = &self.formula { Some(measure) } else { None }
    }

    /// Whether its value is the state of things at a period's end, as a balance or a running total is.
    pub fn is_level(&self) -> bool {
        match &self.formula {
            Formula::Measure(measure) => {
                measure.snapshot.as_ref().is_some_and(|snapshot| snapshot.over_time == OverTime::Last)
            }
            Formula::Widened(_, over_time) => *over_time == OverTime::Last,
            Formula::Shifted(_) => false,
            _ => self.parts.iter().all(|part| part.is_level()),
        }
    }

    pub(crate) fn has_synonym(&self, name: &str) -> bool {
        self.synonyms.iter().any(|synonym| same_name(synonym, name))
    }
}
