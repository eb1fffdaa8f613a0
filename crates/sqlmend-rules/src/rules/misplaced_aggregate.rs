use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::{Clause, Select};
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// An aggregate stands in WHERE, or inside another aggregate.
    ///
    /// In a grouped query the condition moves to HAVING. `price > AVG(price)` gets a subquery, and so does the inner
    /// aggregate of `MAX(COUNT(*))`.
    name: "misplaced-aggregate", when: Failed, permits: Nesting, check: check
};

fn in_where(inspection: &Inspection, id: SelectId, select: &Select) -> Option<Violation> {
    let filter = select.filter.as_ref()?;
    let aggregates = |node: &Node| node.walk().any(|part| inspection.tree.unaliased(part).has_aggregate());
    let (misplaced, others): (Vec<&Node>, Vec<&Node>) =
        filter.conjuncts().into_iter().partition(|part| aggregates(part));
    let first = misplaced.first()?;
    let compares_rows = misplaced.iter().any(|part| !inspection.grain().ungrouped(id, part).is_empty());
    let fix = if !select.group_by.is_empty() && !compares_rows {
        let condition = inspection.editor().conjunction(&misplaced);
        let edits = inspection
            .editor()
            .remove_conditions(filter, &misplaced)
            .into_iter()
            .chain(inspection.editor().add_having(id, &condition));
        Remedy::certain(sentence!("move the condition to HAVING"), edits).restructuring()
    } else if select.group_by.is_empty() && compares_rows {
        let mut rows = format!("FROM {}", select.spans.from?.of(inspection.sql));
        if !others.is_empty() {
            rows += &format!(
                " WHERE {}",
                others.iter().map(|part| inspection.text(part)).collect::<Vec<_>>().join(" AND ")
            );
        }
        let calls = misplaced
            .iter()
            .flat_map(|part| part.walk_while(|node| !node.is_aggregate()))
            .filter(|node| node.is_aggregate());
        let edits = calls.map(|call| Edit::replace(call.span, format!("(SELECT {} {rows})", inspection.text(call))));
        let doubt = others
            .iter()
            .any(|part| part.equated_slots().is_none())
            .then(|| sentence!("the aggregate was taken over the filtered rows, not over all"));
        Remedy::likely(sentence!("compute the aggregate in a subquery over the same rows"), edits)
            .doubted(doubt)
            .restructuring()
    } else if select.group_by.is_empty()
        && !select.items.is_empty()
        && select.items.iter().all(|item| item.node.slot().is_some())
    {
        let keys = select.items.iter().map(|item| inspection.text(&item.node)).collect::<Vec<_>>().join(", ");
        let edits = inspection.editor().remove_conditions(filter, &misplaced).into_iter();
        let grouping = Edit::insert(
            select.spans.core.end,
            format!(" GROUP BY {keys} HAVING {}", inspection.editor().conjunction(&misplaced)),
        );
        Remedy::likely(sentence!("group by {}, and move the condition to HAVING", keys), edits.chain([grouping]))
            .doubted(sentence!("the query had no GROUP BY, so it was grouped by {}", keys))
            .restructuring()
    } else {
        Remedy::hint(sentence!("group the rows and use HAVING, or compute the aggregate in a subquery"))
    };
    Some(
        inspection
            .error(first.span, sentence!("WHERE filters single rows, so it cannot use an aggregate"))
            .with_remedy(fix),
    )
}

fn nested(inspection: &Inspection, select: &Select, clause: Clause, outer: &Node) -> Option<Violation> {
    let inner = outer.arguments().iter().flat_map(Node::walk).find(|part| part.is_aggregate())?;
    if !outer.is_aggregate() {
        return None;
    }
    let only_item = matches!(&select.items[..], [item] if item.node.span.contains(outer.span));
    let has_movable_keys = !select.group_by.is_empty() && select.spans.before_filter() > select.spans.items.end;
    let fix = if only_item && clause == Clause::Items && has_movable_keys && select.order_by.is_empty() {
        let rest = Span::new(select.spans.items.end, select.spans.core.end);
        let subquery =
            format!(" FROM (SELECT {} AS per_group{}) AS grouped", inspection.text(inner), rest.of(inspection.sql));
        Remedy::likely(
            sentence!("compute the inner aggregate in a subquery"),
            [Edit::replace(inner.span, "per_group"), Edit::replace(rest, subquery)],
        )
        .restructuring()
    } else {
        Remedy::hint(sentence!("compute the inner aggregate in a subquery, and the outer one over its rows"))
    };
    Some(inspection.error(outer.span, sentence!("an aggregate cannot hold another")).with_remedy(fix))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let filters = inspection.tree.all_selects().filter_map(|(id, select)| in_where(inspection, id, select));
    filters
        .chain(
            inspection
                .nodes
                .iter()
                .filter_map(|&(id, clause, node)| nested(inspection, inspection.tree.select(id), clause, node)),
        )
        .collect()
}
