//! Numbers that must not be added as they are stored: stand-ins for NULL, and amounts in several currencies.

use sqlmend_catalog::ColumnId;
use sqlmend_metrics::adds_unconverted;
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Reading;

impl<'a> Reading<'_, 'a> {
    /// The arguments of aggregates that are this column, unless the query deals with its rows in some other way.
    pub fn measured_plainly(self, column: ColumnId) -> Vec<&'a Node> {
        let tree = self.inspection.tree;
        let is_column = |node: &Node| node.slot() == Some(Slot { source: self.id, position: column.position });
        let aggregates = tree.nodes_of(self.select).filter(|(_, node)| node.is_aggregate());
        let measured: Vec<&Node> =
            aggregates.filter_map(|(_, node)| node.arguments().first()).filter(|node| is_column(node)).collect();
        let uses = tree.nodes_of(self.select).filter(|(_, node)| node.reference().is_some() && is_column(node));
        if uses.count() > measured.len() { Vec::new() } else { measured }
    }

    pub fn missing_values(self, column: ColumnId, values: &[&str]) -> Option<Violation> {
        let inspection = self.inspection;
        let measured = self.measured_plainly(column);
        let span = measured.first()?.span;
        let is_number = inspection.catalog.column(column).ty.is_number();
        let mut edits = Vec::new();
        for node in measured {
            let mut sql = inspection.text(node).to_owned();
            for &value in values {
                let is_bare = is_number && value.parse::<f64>().is_ok();
                sql = format!(
                    "NULLIF({sql}, {})",
                    if is_bare { value.to_owned() } else { inspection.dialect.string(value) }
                );
            }
            edits.push(Edit::replace(node.span, sql));
        }
        let message = sentence!(
            "{} in {} means that there is no value, and this query takes it for one",
            values.join(", "),
            inspection.catalog.label(column)
        );
        self.broken(span, message, sentence!("read {} as NULL", values.join(", ")), edits)
    }

    pub fn mixed_currencies(self, currency_of: &dyn Fn(ColumnId) -> Option<ColumnId>) -> Option<Violation> {
        let inspection = self.inspection;
        let tree = inspection.tree;
        let column_at = |node: &Node| node.reference().and(node.slot()).and_then(|slot| tree.stored(slot));
        let mut totals =
            tree.nodes_of(self.select).filter(|(clause, node)| *clause == Clause::Items && node.is_aggregate());
        let (total, currency) = totals.find_map(|(_, node)| {
            let currency = adds_unconverted(currency_of, inspection.catalog, node, &column_at)?;
            (currency.table == self.table && inspection.guard.access().allows_column(currency))
                .then_some((node, currency))
        })?;
        let spelt = self.spelt(currency);
        let counts = inspection.data().with_extra_item(self.select, &format!("COUNT(DISTINCT {spelt})")).known()?;
        let most = counts.iter().filter_map(|count| count.as_f64()).fold(0.0, f64::max);
        if most <= 1.0 {
            return None;
        }
        let fix = sentence!("give a row for each {}, or convert the amounts first", spelt);
        let items: Span = tree.select(self.select).spans.items;
        let counts_places = tree.select(self.select).group_by.len() + tree.select(self.select).order_by.len() > 0;
        let shown = if counts_places {
            Edit::insert(items.end, format!(", {spelt}"))
        } else {
            Edit::insert(items.start, format!("{spelt}, "))
        };
        let remedy = if tree.main() == Some(self.select) {
            Remedy::likely(fix, [shown, inspection.editor().add_grouping(self.select, &spelt)]).only_offered()
        } else {
            Remedy::hint(fix)
        };
        let finding = inspection
            .warning(total.span, sentence!("{} mixes amounts in different currencies", inspection.quote(total.span)));
        Some(finding.with_evidence(sentence!("one figure has {} of them", most)).with_remedy(remedy))
    }
}
