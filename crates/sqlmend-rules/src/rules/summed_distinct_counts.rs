use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Counts of different things are added up, so a thing that is in several groups counts for each.
    ///
    /// The users of each day do not add up to the users of the month. A probe finds a thing that is in two of the groups.
    ///
    /// This is probable, since user-days may be meant. A sum that is divided, as an average's is, is left alone.
    name: "summed-distinct-counts", when: Answered, permits: Nesting, check: check
};

fn finding(inspection: &Inspection, outer: SelectId, node: &Node) -> Option<Violation> {
    if !node.is_aggregate() || !node.calls(&["sum"]) {
        return None;
    }
    let slot = node.arguments().first()?.slot()?;
    let (inner, count) = inspection.behind(slot)?;
    let is_distinct_count = count.is_aggregate() && count.calls(&["count"]) && count.call()?.distinct;
    if !is_distinct_count || inspection.is_part_of_ratio(node) || inspection.question.says("days|sum of|人次|人天|之和")
    {
        return None;
    }
    let tree = inspection.tree;
    let counted = inspection.text(count.arguments().first()?);
    let outer_keys = inspection.grain().grouping_slots(outer);
    let is_kept = |key: &Node| {
        let mut kept =
            outer_keys.iter().filter(|own| own.source == slot.source).filter_map(|&own| inspection.behind(own));
        kept.any(|(_, item)| item.same_as(key, inspection.sql))
    };
    let mut items = vec![format!("{counted} AS thing")];
    let mut grouping = vec!["thing".to_owned()];
    for (index, key) in tree.select(inner).group_by.iter().map(|key| tree.unaliased(key)).enumerate() {
        items.push(format!("{} AS k{index}", inspection.text(key)));
        grouping.extend(is_kept(key).then(|| format!("k{index}")));
    }
    let sql = format!(
        "SELECT COUNT(*) FROM (SELECT thing FROM (SELECT DISTINCT {} {}) AS kinds WHERE thing IS NOT NULL GROUP BY {} HAVING COUNT(*) > 1) AS shared",
        items.join(", "),
        inspection.data().rows_sql(inner, ""),
        grouping.join(", ")
    );
    let shared = inspection.data().probe_part(inner, &sql).known()?.number(0).filter(|shared| *shared > 0.0)?;
    let message = sentence!("{} counts a {} once for each group that it is in", inspection.quote(node.span), counted);
    let finding = inspection
        .warning(node.span, message)
        .with_evidence(sentence!("values that are in several groups: {}", shared));
    Some(finding.with_hint(sentence!("take {} over all the rows at once", inspection.quote(count.span))))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|&(select, _, node)| finding(inspection, select, node)).collect()
}
