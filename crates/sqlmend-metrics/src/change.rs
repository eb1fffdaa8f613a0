//! The queries that set a metric in one period beside the same metric in another.

use sqlmend_catalog::ColumnId;
use sqlmend_sql::{Guard, Period};

use crate::semantic::{Condition, Metric, RowScope};

pub struct ChangeQueries<'a> {
    pub guard: &'a Guard,
    pub metric: &'a Metric,
    pub periods: &'a [Period; 2],
    pub times: &'a [ColumnId],
    pub conditions: &'a [Condition],
}

impl ChangeQueries<'_> {
    fn rows(&self, period: usize) -> RowScope<'_> {
        RowScope { period: Some(&self.periods[period]), times: self.times, conditions: self.conditions }
    }

    /// `rows` has `earlier` and `later`. SQLite's sums of fractions carry noise in their last digits.
    fn with_difference(&self, label: Option<&str>, rows: &str) -> String {
        let dialect = self.guard.dialect();
        let tidy = |sql: &str, name: &str| {
            if !dialect.facts().has_exact_decimals {
                format!("ROUND({sql}, 6) AS {name}")
            } else {
                format!("{sql} AS {name}")
            }
        };
        let (key, order) = label
            .map(|label| {
                (
                    format!("part AS {}, ", dialect.identifier(label)),
                    "\nORDER BY COALESCE(ABS(later - earlier), -1) DESC",
                )
            })
            .unwrap_or_default();
        format!(
            "SELECT {key}{}, {}, {}\nFROM (\n  {rows}\n) AS totals{order}",
            tidy("earlier", "earlier"),
            tidy("later", "later"),
            tidy("later - earlier", "difference")
        )
    }

    fn values(&self, metric: &Metric) -> Option<String> {
        let [earlier, later] = [0, 1].map(|period| metric.value(self.guard, self.rows(period)));
        Some(format!("{} AS earlier,\n    {} AS later", earlier?, later?))
    }

    pub fn total(&self) -> Option<String> {
        Some(self.with_difference(None, &format!("SELECT {}", self.values(self.metric)?)))
    }

    pub fn by_part(&self) -> Option<String> {
        let arm = |part: &Metric| {
            Some(format!("SELECT {} AS part, {}", self.guard.dialect().string(&part.name), self.values(part)?))
        };
        let arms: Option<Vec<String>> = self.metric.parts.iter().map(|part| arm(part)).collect();
        Some(self.with_difference(Some("metric"), &arms?.join("\n  UNION ALL ")))
    }

    /// Each leaf is grouped by itself for each period, so no join can repeat its rows.
    pub fn by_dimension(&self, column: ColumnId) -> Option<String> {
        let leaves = self.metric.leaves();
        let arm = |slot: usize| {
            let grouped = leaves[slot / 2].query(self.guard, self.rows(slot % 2), Some(column))?;
            Some(format!("SELECT part, {slot} AS slot, value FROM ({grouped}) AS grouped"))
        };
        let arms: Vec<String> = (0..2 * leaves.len()).map(arm).collect::<Option<_>>()?;
        let [earlier, later] = [0, 1].map(|period| {
            self.metric.expression(&|leaf| {
                let slot = 2 * leaves.iter().position(|known| known.name == leaf.name)? + period;
                Some(leaf.or_zero(&format!("SUM(CASE WHEN slot = {slot} THEN value END)")))
            })
        });
        let rows = format!(
            "SELECT part, {} AS earlier,\n    {} AS later\n  FROM (\n    {}\n  ) AS slots GROUP BY part",
            earlier?,
            later?,
            arms.join("\n    UNION ALL ")
        );
        Some(self.with_difference(Some(&self.guard.catalog().column(column).name), &rows))
    }
}
