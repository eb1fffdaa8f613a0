//! The queries that count a step's rows. A count that might not be the query's own is not asked for.

use sqlmend_sql::Span;
use sqlmend_sql::ids::{QueryId, SelectId};
use sqlmend_sql::tree::Origin;

use crate::explainer::Explainer;

impl Explainer<'_> {
    /// As much of the outermost WITH clause as this part of the query can see.
    pub fn with_clause_for(&self, part: Span) -> Option<String> {
        let is_outermost = |index: usize| {
            let name = self.tree.ctes[index].name.span;
            let is_nested = self.tree.selects.iter().any(|select| select.spans.whole.contains(name));
            self.tree.with.is_some_and(|with| with.contains(name)) && !is_nested
        };
        // A WITH clause inside another cannot be told apart here, and a name in it could hide a table.
        if !(0..self.tree.ctes.len()).all(is_outermost) {
            return None;
        }
        let Some(with) = self.tree.with else { return Some(String::new()) };
        if !with.contains(part) {
            return Some(with.of(self.sql).to_owned());
        }
        let own = self.tree.ctes.iter().map(|cte| cte.name.span.start).filter(|start| *start < part.start).max()?;
        let reads_ahead = self.tree.sources.iter().any(|source| match source.origin {
            Origin::Cte(index) => part.contains(source.span) && self.tree.ctes[index].name.span.start >= own,
            _ => false,
        });
        let earlier = self.sql[with.start..own].trim_end().strip_suffix(',').unwrap_or_default();
        (!reads_ahead).then(|| earlier.to_owned())
    }

    fn count(&self, part: Span, rows: &str) -> Option<u64> {
        let (table, _) = self.subject.query.tables().next()?;
        let sql = format!("{}\nSELECT COUNT(*) FROM {rows}", self.with_clause_for(part)?);
        Some(self.profiler.read(table, sql)?.number(0)? as u64)
    }

    /// `from` and `conditions` are made of this SELECT's own text.
    pub fn count_rows(&self, id: SelectId, from: &str, conditions: &[String]) -> Option<u64> {
        let select = self.tree.select(id);
        if select.correlated {
            return None;
        }
        let filter = if conditions.is_empty() { String::new() } else { format!(" WHERE {}", conditions.join(" AND ")) };
        self.count(select.spans.whole, &format!("{from}{filter}"))
    }

    /// The rows of a SELECT's text up to some place.
    pub fn count_result(&self, id: SelectId, end: usize) -> Option<u64> {
        let select = self.tree.select(id);
        let text = &self.sql[select.spans.core.start..end];
        if select.correlated { None } else { self.count(select.spans.whole, &format!("({text}\n) AS counted")) }
    }

    /// A set operation's rows, before any LIMIT.
    pub fn count_combined(&self, id: QueryId) -> Option<u64> {
        let arms = &self.tree.queries[id.0].arms;
        let span = self.tree.select(*arms.first()?).spans.core.to(self.tree.select(*arms.last()?).spans.core);
        self.count(span, &format!("({}\n) AS counted", span.of(self.sql)))
    }
}
