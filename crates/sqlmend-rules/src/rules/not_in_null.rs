use sqlmend_sql::ids::{QueryId, SelectId};
use sqlmend_sql::node::{Node, Op};
use sqlmend_sql::sentence;
use sqlmend_sql::{Edit, Remedy, Violation};

use super::Rule;
use crate::inspect::{Inspection, Observed};

pub(super) const RULE: Rule = rule! {
    /// The list of a NOT IN holds a NULL, so the condition is true for no row.
    ///
    /// The NULLs are left out of the subquery or the list.
    ///
    /// It is proved: one NULL in the list makes the test hold for no row, which no reading asks for.
    name: "not-in-null", when: Prepared, check: check
};

/// The edits that keep NULLs out of one arm of the subquery, if it gives any.
fn without_nulls(inspection: &Inspection, arm: SelectId) -> Option<Vec<Edit>> {
    let select = inspection.tree.select(arm);
    let [item] = &select.items[..] else { return None };
    let value = inspection.editor().operand(&item.node);
    let base = inspection.tree.base(&item.node);
    let has_outer_join = inspection.tree.has_outer_join(arm);
    let is_never_null = base.is_some_and(|column| !inspection.catalog.column(column).nullable)
        && !has_outer_join
        && item.node.slot().and_then(|slot| inspection.tree.stored(slot)).is_some();
    let is_guarded = inspection.tree.conditions(arm).any(|(_, part)| {
        part.bare().op == Op::IsNull { negated: true } && part.bare().children[0].same_as(&item.node, inspection.sql)
    });
    if is_never_null || is_guarded || item.node.has_aggregate() || select.picks_rows() {
        return None;
    }
    let in_rows = inspection
        .data()
        .probe_part(arm, &format!("SELECT 1 {} LIMIT 1", inspection.data().rows_sql(arm, &format!("{value} IS NULL"))))
        .map(|rows| !rows.rows.is_empty());
    let has_nulls = match (in_rows, base) {
        (Observed::Unknown, Some(column)) => {
            inspection.data().any_row(column, &format!("{} IS NULL", inspection.data().column_sql(column)))
        }
        (seen, _) => seen,
    };
    has_nulls.is_true().then(|| inspection.editor().add_condition(arm, &format!("{value} IS NOT NULL")))
}

fn in_query(inspection: &Inspection, node: &Node, query: QueryId) -> Option<Violation> {
    let edits: Vec<Edit> = inspection.tree.queries[query.0]
        .arms
        .iter()
        .filter_map(|&arm| without_nulls(inspection, arm))
        .flatten()
        .collect();
    let finding =
        inspection.warning(node.span, sentence!("the subquery gives a NULL, and NOT IN is then true for no row"));
    (!edits.is_empty()).then(|| {
        finding
            .with_evidence(sentence!("a probe found a NULL in it"))
            .with_remedy(Remedy::certain(sentence!("leave the NULLs out of the subquery"), edits))
    })
}

fn finding(inspection: &Inspection, node: &Node) -> Option<Violation> {
    match (&node.op, &node.children[..]) {
        (Op::InQuery { negated: true, query }, _) => in_query(inspection, node, *query),
        (Op::Not, [inner]) => match inner.bare().op {
            Op::InQuery { negated: false, query } => in_query(inspection, node, query),
            _ => None,
        },
        (Op::InList { negated: true }, [value, list @ ..]) if list.iter().any(|item| item.op == Op::Null) => {
            let kept: Vec<&str> =
                list.iter().filter(|item| item.op != Op::Null).map(|item| inspection.text(item)).collect();
            let test = if kept.is_empty() { "IS NOT NULL".into() } else { format!("NOT IN ({})", kept.join(", ")) };
            let fix = Remedy::certain(
                sentence!("leave NULL out of the list"),
                [Edit::replace(node.span, format!("{} {test}", inspection.text(value)))],
            );
            Some(
                inspection
                    .warning(node.span, sentence!("the list holds NULL, and NOT IN is then true for no row"))
                    .with_remedy(fix),
            )
        }
        _ => None,
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection.nodes.iter().filter_map(|(_, _, node)| finding(inspection, node)).collect()
}
