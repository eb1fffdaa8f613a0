use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::links::{entity, key_position};
use sqlmend_sql::spelling::{Likeness, likeness};
use sqlmend_sql::{Violation, sentence};

use super::Rule;
use crate::inspect::pairings::Pairing;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE};

pub(super) const RULE: Rule = rule! {
    /// Two columns that identify different things are matched, such as an order's id with a customer's.
    ///
    /// Small integers match by chance, so the query returns rows, and they are wrong. The condition is replaced by the keys
    /// that link the two tables. Where no keys are declared, they are inferred from names and confirmed by the data.
    ///
    /// It is probable, because columns can be related in a way that no key shows. A view or a model that may be made from
    /// the other table, such as `paid_orders`, is left alone.
    name: "unrelated-join", when: Prepared, check: check
};

/// The key that a column is, or that it refers to in the end.
fn identifies(inspection: &Inspection, column: ColumnId) -> Option<ColumnId> {
    let links = inspection.guard.links();
    let parent = |&child: &ColumnId| {
        links.parents(child).find(|(_, link)| inspection.data().confirms(link)).map(|(parent, _)| parent)
    };
    let root = std::iter::successors(Some(column), parent).take(8).last()?;
    let is_referred_to = links
        .touching(column.table)
        .any(|link| link.declared && link.pairs.iter().any(|(_, parent)| *parent == column));
    (root != column || is_referred_to || key_position(inspection.catalog.table(column.table)) == Some(column.position))
        .then_some(root)
}

/// Whether `own` may be the key of `root` under another table's name, as in a view or a model made from that table.
/// `other` is the column that it is matched with, which leads to `root`.
fn may_be_made_from(inspection: &Inspection, own: ColumnId, other: ColumnId, root: ColumnId) -> bool {
    let links = || inspection.guard.links().touching(own.table).filter(|link| inspection.data().confirms(link));
    let is_linked_with = |table: TableId| links().any(|link| link.child() == table || link.parent() == table);
    if is_linked_with(other.table) || is_linked_with(root.table) {
        return false;
    }
    let words = entity(inspection.catalog.table(own.table));
    let is_named_after_it = entity(inspection.catalog.table(root.table)).iter().all(|word| words.contains(word));
    is_named_after_it || !links().any(|link| link.parent() == own.table)
}

fn finding(inspection: &Inspection, pairing: &Pairing) -> Option<Violation> {
    let [a, b] = pairing.columns;
    let catalog = inspection.catalog;
    if inspection.guard.links().relates(a, b) {
        return None;
    }
    let first = identifies(inspection, a)?;
    let second = identifies(inspection, b)?;
    let is_copy = |copy: ColumnId, of: ColumnId| {
        inspection.profile().stale_copy(copy.table).is_some_and(|stale| stale.current == of.table)
    };
    if is_copy(first, second) || is_copy(second, first) {
        return None;
    }
    if (first == a && may_be_made_from(inspection, a, b, second))
        || (second == b && may_be_made_from(inspection, b, a, first))
    {
        return None;
    }
    let named_alike = likeness(&catalog.column(a).name, &catalog.column(b).name, "") == Some(Likeness::Spelling);
    let both_own_keys = (first, second) == (a, b);
    let fix = inspection.joins().repair(pairing);
    // Two tables may share one key without declaring it. Only a real link between them shows that these do not.
    let may_share_key =
        both_own_keys && (fix.is_none() || (named_alike && !catalog.column(a).name.eq_ignore_ascii_case("id")));
    if may_share_key || (named_alike && !both_own_keys && fix.is_none()) || first.table == second.table {
        return None;
    }
    let message = sentence!(
        "{} identifies a row of {}, but {} one of {}, so they match only by chance",
        catalog.label(a),
        catalog.table(first.table).name,
        catalog.label(b),
        catalog.table(second.table).name
    );
    Some(inspection.warning(pairing.node.span, message).with_remedy(fix))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    inspection
        .joins()
        .pairings()
        .iter()
        .filter_map(|pairing| finding(inspection, pairing))
        .take(MAX_FINDINGS_A_RULE)
        .collect()
}
