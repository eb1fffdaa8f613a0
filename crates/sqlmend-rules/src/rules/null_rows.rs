use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Edit, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// Rows with no value may be meant to stay or to go.
    ///
    /// Where a list of one column holds NULLs, the list without them is offered. Where `<>` or an `IS NOT NULL` that the
    /// question does not ask for drops rows with no value, they are offered back. It is always a choice.
    name: "null-rows", when: Choosing, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let Some(main) = inspection.tree.main() else { return Vec::new() };
    let select = inspection.tree.select(main);
    let mut readings = Vec::new();
    if let [item] = &select.items[..]
        && item.node.slot().is_some()
        && inspection.rows.is_some_and(|rows| rows.column(0).any(|value| value.is_null()) && rows.rows.len() > 1)
    {
        let name = inspection.text(&item.node);
        let edits = inspection.editor().add_condition(main, &format!("{name} IS NOT NULL"));
        readings.push(inspection.choice(item.node.span, sentence!("leave out the rows with no {}", name), edits));
    }
    let Some(filter) = &select.filter else { return readings };
    let may_be_null =
        |node: &Node| inspection.tree.base(node).is_some_and(|column| inspection.catalog.column(column).nullable);
    for condition in filter.conjuncts() {
        let edit = match (&condition.bare().op, &condition.bare().children[..]) {
            (Op::Compare(Comparison::NotEqual), [value, other]) if other.is_literal() && may_be_null(value) => {
                let sql = format!("({} OR {} IS NULL)", inspection.text(condition), inspection.text(value));
                Some(Edit::replace(condition.span, sql))
            }
            (Op::IsNull { negated: true }, [value])
                if inspection.shown_items().any(|(_, item)| item.node.same_as(value, inspection.sql)) =>
            {
                inspection.editor().remove_conditions(filter, &[condition])
            }
            _ => None,
        };
        if let Some(edit) = edit {
            let label = sentence!("keep the rows with no {}", inspection.text(&condition.bare().children[0]));
            readings.push(inspection.choice(condition.span, label, [edit]));
        }
    }
    readings
}
