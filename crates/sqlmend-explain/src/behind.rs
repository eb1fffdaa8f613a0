//! The queries that list the rows behind one row of a result.

use sqlmend_catalog::Value;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;

use crate::explainer::Explainer;
use crate::names::plain;

/// A listing of rows, with the name of what they add up to where a result has several such parts.
pub struct Listing {
    pub part: Option<String>,
    pub sql: String,
}

impl Explainer<'_> {
    fn equals(&self, key: &Node, value: &Value) -> String {
        let key = key.span.of(self.sql);
        match value {
            Value::Null => format!("({key}) IS NULL"),
            Value::Boolean(truth) => format!("({key}) = {truth}"),
            _ if value.as_f64().is_some_and(f64::is_finite) && value.as_text().is_none() => {
                format!("({key}) = {value}")
            }
            _ => format!("({key}) = {}", self.catalog.dialect.string(&value.to_string())),
        }
    }

    /// The condition on the rows that an aggregate takes, if it leaves any out.
    fn rows_taken_by(&self, total: &Node) -> Option<String> {
        let written = |node: &Node| node.span.of(self.sql);
        let mut conditions = Vec::from_iter(
            total
                .children
                .last()
                .filter(|_| total.call().is_some_and(|call| call.filtered))
                .map(|filter| format!("({})", written(filter))),
        );
        if let [argument] = total.arguments()
            && argument.slots().next().is_some()
        {
            let is_chosen =
                matches!(argument.bare().op, sqlmend_sql::node::Op::Case { .. }) || argument.calls(&["if", "iif"]);
            let test = if is_chosen && total.calls(&["sum", "total"]) { "<> 0" } else { "IS NOT NULL" };
            conditions.push(format!("({}) {test}", written(argument)));
        }
        (!conditions.is_empty()).then(|| conditions.join(" AND "))
    }

    /// `None` unless each key of the grouping is an item whose value the row has.
    fn listing(&self, id: SelectId, row: &[Value]) -> Option<String> {
        let select = self.tree.select(id);
        let mut conditions = Vec::from_iter(select.spans.filter.map(|filter| format!("({}\n)", filter.of(self.sql))));
        for key in select.group_by.iter().map(|key| self.tree.unaliased(key)) {
            let place = select.items.iter().position(|item| item.node.same_as(key, self.sql))?;
            conditions.push(self.equals(key, row.get(place)?));
        }
        let totals: Vec<&Node> =
            select.items.iter().flat_map(|item| item.node.walk()).filter(|node| node.is_aggregate()).collect();
        let taken: Option<Vec<String>> = totals.iter().map(|total| self.rows_taken_by(total)).collect();
        conditions.extend(taken.filter(|taken| !taken.is_empty()).map(|taken| format!("({})", taken.join(" OR "))));
        let has_star = select.items.iter().any(|item| matches!(item.node.op, sqlmend_sql::node::Op::Star(..)));
        let has_unread_keys = select.group_by.is_empty() && select.spans.group_by.is_some() && !select.groups_by_all;
        if !self.tree.is_aggregated(id) || has_star || has_unread_keys {
            return None;
        }
        let sources: Vec<_> =
            totals.iter().flat_map(|total| total.arguments()).flat_map(Node::slots).map(|slot| slot.source).collect();
        let only = sources
            .first()
            .filter(|first| select.sources.contains(first) && sources.iter().all(|other| other == *first));
        let measured = self.tree.source(only.copied().or(self.measured_source(id))?).handle()?.span.of(self.sql);
        let filter =
            if conditions.is_empty() { String::new() } else { format!("\nWHERE {}", conditions.join(" AND ")) };
        let with = self.with_clause_for(select.spans.whole)?;
        Some(
            format!("{with}\nSELECT {measured}.* FROM {}{filter}", select.spans.from?.of(self.sql))
                .trim_start()
                .to_owned(),
        )
    }

    pub fn listings(&self, row: &[Value]) -> Vec<Listing> {
        let Some(compiled) = self.subject.compiled else {
            let sql = self.tree.main().and_then(|main| self.listing(main, row));
            return Vec::from_iter(sql.map(|sql| Listing { part: None, sql }));
        };
        let mut listings = Vec::new();
        for cte in self
            .tree
            .ctes
            .iter()
            .filter(|cte| self.purpose_of(&cte.name.text).is_none() && self.measures_rows(cte.query))
        {
            let keys = &row[..compiled.key_count.min(row.len())];
            let select = self
                .tree
                .only_select(cte.query)
                .filter(|&select| self.tree.select(select).group_by.len() == keys.len());
            let sql = select
                .filter(|_| {
                    compiled.landmarks.part_steps.iter().any(|step| step.trim_matches(['"', '`']) == cte.name.text)
                })
                .and_then(|select| self.listing(select, keys));
            listings.extend(sql.map(|sql| Listing { part: Some(plain(&cte.name.text)), sql }));
        }
        listings
    }
}
