use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::{Clause, JoinKind};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// `COUNT(*)` after a LEFT JOIN gives 1 for a group that has no match.
    ///
    /// The join keeps the group as one row of NULLs, and that row is counted. The joined table's key is counted instead. A join
    /// that only looks something up, or a query that looks for the unmatched rows, is left alone.
    ///
    /// This is probable where each group is one row of the first table. Otherwise its rows may be what is counted, and it is a choice.
    name: "outer-count", when: Answered, permits: Counting, check: check
};

fn finding(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let tree = inspection.tree;
    let select = tree.select(id);
    let (&optional, kept) = select.sources.split_last()?;
    let join = &tree.source(optional).join;
    let is_count_of_rows = |node: &&Node| {
        node.is_aggregate()
            && node.calls(&["count"])
            && node.arguments().iter().all(|argument| argument.slots().next().is_none())
            && node.call().is_some_and(|call| !call.filtered)
    };
    let counts: Vec<&Node> = tree.nodes_of(id).map(|(_, node)| node).filter(is_count_of_rows).collect();
    if join.kind != JoinKind::Left || counts.is_empty() || select.group_by.is_empty() {
        return None;
    }
    let reads_optional = |node: &Node| tree.unaliased(node).slots().any(|slot| slot.source == optional);
    let chooses_by_it = |(clause, node)| matches!(clause, Clause::Where | Clause::GroupBy) && reads_optional(node);
    let is_looked_up = inspection.grain().multipliers(id, kept).0.is_empty();
    if tree.expressions(id).any(chooses_by_it) || is_looked_up || inspection.is_part_of_ratio(counts[0]) {
        return None;
    }
    let equalities = join.on.iter().chain(&join.using).flat_map(Node::conjuncts).filter_map(Node::equated_slots);
    let key = equalities.flat_map(|(one, other)| [one, other]).find(|slot| slot.source == optional)?;
    // With no key to say so, the data must show that a row can have several matches.
    if let Some(column) = tree.stored(key) {
        let is_child = inspection.guard.links().parents(column).next().is_some();
        if !is_child && !inspection.data().is_unique(column.table, &[column.position]).is_false() {
            return None;
        }
    }
    let recount = format!("COUNT({})", inspection.spelt(key));
    let edits = counts.iter().map(|count| Edit::replace(count.span, recount.clone()));
    let name = inspection.source_name(optional);
    let message = sentence!("{} counts 1 where {} has no match", inspection.quote(counts[0].span), name);
    let remedy = Remedy::likely(sentence!("count the rows of {}", name), edits);
    let finding = inspection.warning_if_it_matters(counts[0].span, message, remedy)?;
    // Where a group can hold several of the kept rows, those may be what is counted.
    let fixed = inspection.grain().fixed_by(id, &[], inspection.grain().grouping_slots(id));
    Some(finding.into_choice_if(!kept.iter().all(|source| fixed.sources.contains(source))))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.tree.all_selects().filter_map(|(id, _)| finding(inspection, id)).collect()
}
