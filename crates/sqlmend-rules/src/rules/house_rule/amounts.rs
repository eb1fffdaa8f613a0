//! Numbers that must not be added as they are stored: stand-ins for NULL, and amounts in several currencies.

use sqlmend_metrics::adds_unconverted;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Reading;

impl Reading<'_, '_> {
    pub(super) fn missing_values(self) -> Option<Violation> {
        let inspection = self.inspection;
        let tree = inspection.tree;
        for (column, _) in &self.rules()?.missing {
            let is_column = |node: &Node| {
                node.slot().is_some_and(|slot| slot.source == self.id && slot.position == column.position)
            };
            let aggregates = tree.nodes_of(self.select).filter(|(_, node)| node.is_aggregate());
            let measured: Vec<&Node> =
                aggregates.filter_map(|(_, node)| node.arguments().first()).filter(|node| is_column(node)).collect();
            // Any other use of the column, such as a condition, has dealt with those rows in its own way.
            let uses = tree.nodes_of(self.select).filter(|(_, node)| node.reference().is_some() && is_column(node));
            if measured.is_empty() || uses.count() > measured.len() {
                continue;
            }
            let values = inspection.semantics.missing_values_of(*column);
            let is_number = inspection.catalog.column(*column).ty.is_number();
            let constant = |value: &str| {
                if is_number && value.parse::<f64>().is_ok() {
                    value.to_owned()
                } else {
                    inspection.dialect.string(value)
                }
            };
            let as_null = |node: &Node| {
                values
                    .iter()
                    .fold(inspection.text(node).to_owned(), |sql, value| format!("NULLIF({sql}, {})", constant(value)))
            };
            let edits = measured.iter().map(|node| Edit::replace(node.span, as_null(node))).collect();
            let label = inspection.catalog.label(*column);
            let message = sentence!(
                "{} in {} means that there is no value, and this query takes it for one",
                values.join(" or "),
                label
            );
            if let Some(finding) =
                self.broken(measured[0].span, message, sentence!("read {} as NULL", values.join(" and ")), edits)
            {
                return Some(finding);
            }
        }
        None
    }

    pub(super) fn mixed_currencies(self) -> Option<Violation> {
        let inspection = self.inspection;
        let tree = inspection.tree;
        if self.rules()?.currencies.is_empty() {
            return None;
        }
        let column_at = |node: &Node| node.reference().and(node.slot()).and_then(|slot| tree.stored(slot));
        let mut totals =
            tree.nodes_of(self.select).filter(|(clause, node)| *clause == Clause::Items && node.is_aggregate());
        let (total, currency) = totals.find_map(|(_, node)| {
            let currency = adds_unconverted(inspection.semantics, inspection.catalog, node, &column_at)?;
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
