use sqlmend_catalog::ErrorClass;
use sqlmend_sql::ids::SelectId;
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// A column stands beside an aggregate, and is not in GROUP BY.
    ///
    /// It is added. That is certain where keys show that it splits no group. Where it may split groups, the fix leaves a
    /// warning, because the totals then mean something else.
    name: "group-by", when: Failed, permits: GroupingKeys, check: check
};

fn lacking(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let tree = inspection.tree;
    let select = inspection.tree.select(id);
    let after_grouping =
        |(clause, _): &(Clause, &Node)| matches!(clause, Clause::Items | Clause::Having | Clause::OrderBy);
    let expressions: Vec<_> = tree.expressions(id).filter(after_grouping).collect();
    let must_group = match inspection.dialect.facts().accepts_bare_columns {
        true => !tree.is_aggregated(id) && expressions.iter().any(|(_, node)| node.has_aggregate()),
        false => !select.group_by.is_empty() || expressions.iter().any(|(_, node)| node.has_aggregate()),
    };
    let (mut keys, mut loose): (Vec<&str>, Vec<&Node>) = Default::default();
    if must_group {
        for (clause, node) in expressions.into_iter() {
            let parts = inspection.grain().ungrouped(id, node);
            let whole = clause == Clause::Items
                && !parts.is_empty()
                && !node.has_aggregate()
                && node.walk().all(|part| part.call().is_none_or(|call| !call.windowed) && part.subquery().is_none());
            let texts = if whole {
                vec![inspection.text(node)]
            } else {
                parts.iter().map(|part| inspection.text(part)).collect()
            };
            keys.extend(texts.into_iter().filter(|text| !keys.contains(text)).collect::<Vec<_>>());
            loose.extend(parts);
        }
    }
    let first = loose.first()?;
    let finding =
        inspection.error(first.span, sentence!("{} is neither grouped nor aggregated", inspection.text(first)));
    let fixed = inspection.grain().fixed_by(id, &[], inspection.grain().grouping_slots(id));
    let splits = loose.iter().any(|part| part.slot().is_some_and(|slot| !fixed.holds(slot)));
    let description = sentence!("group by {}", keys.join(", "));
    let edits = [inspection.editor().add_grouping(id, &keys.join(", "))];
    let extreme = select.items.iter().any(|item| item.node.calls(&["min", "max"]) && item.node.is_aggregate());
    Some(finding.with_remedy(match select.group_by.is_empty() {
        _ if select.items.iter().any(|item| matches!(item.node.op, Op::Star(..))) => {
            Remedy::hint(sentence!("name the columns, and group by them"))
        }
        _ if !splits => Remedy::certain(description, edits),
        true if extreme => Remedy::hint(sentence!(
            "for the row that holds the extreme, use ORDER BY with LIMIT 1; for one figure each, add GROUP BY"
        )),
        true => Remedy::likely(description, edits),
        false => Remedy::likely(description, edits).doubted(sentence!(
            "{} was added to GROUP BY, which may split the groups that were meant",
            keys.join(", ")
        )),
    }))
}

fn aggregate_as_key(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let select = inspection.tree.select(id);
    let (wrong, right): (Vec<&Node>, Vec<&Node>) =
        select.group_by.iter().partition(|key| inspection.tree.unaliased(key).has_aggregate());
    let finding = inspection.error(wrong.first()?.span, sentence!("an aggregate cannot be a key of GROUP BY"));
    let kept = right.iter().map(|key| inspection.text(key)).collect::<Vec<_>>().join(", ");
    Some(finding.with_remedy(
        (!right.is_empty()).then_some(Remedy::likely(
            sentence!("group by {} only", kept),
            [Edit::replace(select.spans.group_by?, kept)],
        )),
    ))
}

/// The MySQL family's HAVING sees only what is selected or grouped, and calls any other column unknown.
fn row_test_in_having(inspection: &Inspection, id: SelectId) -> Option<Violation> {
    let having = inspection.tree.select(id).having.as_ref()?;
    let tests_rows = |part: &&Node| {
        !part.walk().any(|node| inspection.tree.unaliased(node).has_aggregate())
            && !inspection.grain().ungrouped(id, part).is_empty()
    };
    let parts: Vec<&Node> = having.conjuncts().into_iter().filter(tests_rows).collect();
    let finding = inspection.error(parts.first()?.span, sentence!("this tests single rows, so it belongs in WHERE"));
    let edits = inspection
        .editor()
        .remove_conditions(having, &parts)
        .into_iter()
        .chain(inspection.editor().add_condition(id, &inspection.editor().conjunction(&parts)));
    Some(finding.with_remedy(Remedy::likely(sentence!("move the condition to WHERE"), edits).restructuring()))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    if inspection.dialect.facts().having_sees_only_selected_columns
        && inspection.error.is_some_and(|error| error.message.to_lowercase().contains("in 'having"))
    {
        return inspection.tree.all_selects().filter_map(|(id, _)| row_test_in_having(inspection, id)).collect();
    }
    if !inspection.failed_with(ErrorClass::Grouping) {
        return Vec::new();
    }
    let selects = inspection.tree.all_selects();
    selects.filter_map(|(id, _)| aggregate_as_key(inspection, id).or_else(|| lacking(inspection, id))).collect()
}
