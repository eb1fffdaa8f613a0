use sqlmend_sql::tree::{Select, SelectId};
use sqlmend_sql::{Edit, Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::Scene;

pub(super) const RULE: Rule = rule! {
    /// NULLs sort first, so a top-N returns rows that have no value at all.
    ///
    /// That happens with DESC on PostgreSQL and with ASC elsewhere. The NULLs are moved to the end.
    name: "nulls-first", when: Prepared, check: check
};

fn finding(scene: &Scene, id: SelectId, select: &Select) -> Option<Violation> {
    let ordering = select.order_by.first().filter(|ordering| {
        select.limited && ordering.nulls_first.is_none() && ordering.descending != scene.dialect.facts().sorts_nulls_low
    })?;
    let key = scene.tree.unaliased(&ordering.node);
    let has_outer_join = scene.tree.has_outer_join(id);
    let is_required = |slot| scene.tree.stored(slot).is_some_and(|column| !scene.catalog.column(column).nullable);
    if key.calls(&["count", "coalesce"])
        || scene.question.says("never|null|nulls|missing|从未|为空")
        || (!has_outer_join && key.slots().all(is_required))
    {
        return None;
    }
    let shown = if scene.tree.main() == Some(id) && select.items.len() == scene.tree.root().outputs.len() {
        select.items.iter().position(|item| item.node.same_as(key, scene.sql))
    } else {
        None
    };
    let starts_with_null = match shown.zip(scene.rows) {
        Some((column, rows)) => rows.column(column).next()?.is_null(),
        None => scene.with_extra_item(id, scene.text(key)).known()?.first()?.is_null(),
    };
    let after = scene.tokens().at(ordering.node.span.end);
    let end =
        if scene.tokens().is_any(after, "asc desc") { scene.tokens().span(after).end } else { ordering.node.span.end };
    let edits = [match !scene.dialect.facts().has_nulls_last {
        true => Edit::insert(ordering.node.span.start, format!("{} IS NULL, ", scene.operand(key))),
        false => Edit::insert(end, " NULLS LAST"),
    }];
    let finding = scene.warning(
        ordering.node.span,
        sentence!("NULLs sort first here, so the top rows are those with no {}", scene.quote(key.span)),
    );
    (starts_with_null && !scene.would_change(&edits).is_false()).then(|| {
        finding.with_evidence("the first row has NULL there").with_remedy(Remedy::likely("sort NULLs last", edits))
    })
}

fn check(scene: &Scene) -> Vec<Violation> {
    scene.tree.all_selects().filter_map(|(id, select)| finding(scene, id, select)).collect()
}
