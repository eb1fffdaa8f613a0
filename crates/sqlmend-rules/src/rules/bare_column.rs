use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Remedy, Severity, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A column stands beside an aggregate without being grouped, and its value comes from an arbitrary row.
    ///
    /// SQLite and MariaDB run such a query. It warns where a group that is shown really has several values. With no GROUP BY
    /// at all, the column becomes the grouping. SQLite's promise for a lone MIN or MAX is respected. Where HAVING or
    /// LIMIT picks out some groups, any one row of each is often all that is wanted, and it is a note.
    ///
    /// This is probable: where the group has several values, no reading makes an arbitrary one right, but which
    /// grouping was meant is a guess.
    name: "bare-column", when: Prepared, permits: GroupingKeys, check: check
};

fn finding(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let tree = inspection.tree;
    let select = inspection.tree.select(id);
    let aggregates: Vec<&Node> = tree.nodes_of(id).map(|(_, node)| node).filter(|node| node.is_aggregate()).collect();
    let extremes: Vec<&&Node> = aggregates.iter().filter(|node| node.calls(&["min", "max"])).collect();
    let has_one_extreme =
        extremes.first().is_some_and(|first| extremes.iter().all(|other| other.same_as(first, inspection.sql)));
    if !tree.is_aggregated(id) || (has_one_extreme && inspection.dialect.facts().takes_bare_columns_from_extreme_row) {
        return None;
    }
    let fixed = inspection.grain().fixed_by(id, &[], inspection.grain().grouping_slots(id));
    let shown = tree.expressions(id).filter(|(clause, _)| matches!(clause, Clause::Items | Clause::Having));
    let mut bare: Vec<&Node> = shown
        .flat_map(|(_, node)| inspection.grain().ungrouped(id, node))
        .filter(|part| part.slot().is_some_and(|slot| !fixed.holds(slot)))
        .collect();
    bare.dedup_by_key(|part| part.slot());
    let (column, values) = bare.iter().take(8).find_map(|part| {
        let counts =
            inspection.data().with_extra_item(id, &format!("COUNT(DISTINCT {})", inspection.text(part))).known()?;
        Some((part, counts.iter().filter_map(|count| count.as_f64()).find(|&count| count > 1.0)?))
    })?;
    let keys = bare.iter().map(|part| inspection.text(part)).collect::<Vec<_>>().join(", ");
    let is_plain = bare.iter().all(|part| select.items.iter().any(|item| item.node.span == part.span));
    let fix = match select.group_by.is_empty() && extremes.is_empty() && is_plain {
        true => Remedy::likely(sentence!("group by {}", keys), [inspection.editor().add_grouping(id, &keys)]).doubted(
            sentence!("GROUP BY {} was added; if one overall figure was meant, {} should go instead", keys, keys),
        ),
        false => Remedy::hint(sentence!("group by it, aggregate it, or leave it out")),
    };
    let picks_groups = !select.group_by.is_empty() && (select.limited || select.having.is_some());
    let severity = if picks_groups { Severity::Note } else { Severity::Warning };
    let finding = inspection.finding(
        severity,
        column.span,
        sentence!(
            "{} is neither grouped nor aggregated, so its value comes from an arbitrary row",
            inspection.text(column)
        ),
    );
    Some(finding.with_evidence(sentence!("one group has {} different values", values)).with_remedy(fix))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if !inspection.dialect.facts().accepts_bare_columns {
        return Vec::new();
    }
    inspection.tree.all_selects().filter_map(|(id, _)| finding(inspection, id)).collect()
}
