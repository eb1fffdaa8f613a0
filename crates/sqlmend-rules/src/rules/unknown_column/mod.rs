mod elsewhere;
mod nearby;

use sqlmend_sql::sentence;
pub(crate) use self::nearby::scales_by_hundred;
use super::Rule;
use crate::inspect::{MAX_FINDINGS_A_RULE, Scene};
use sqlmend_sql::node::{Binding, Node, Reference};
use sqlmend_sql::spelling::{Likeness, nearest};
use sqlmend_sql::tree::{Clause, SelectId, Slot, SourceId};
use sqlmend_sql::{Violation, Remedy};

pub(super) const RULE: Rule = rule! {
    /// The query names a column that its tables do not have.
    ///
    /// It is mended where the column stands under another alias, differs only in spelling or wording (`total_amount` for
    /// `amount`), or belongs to a table that one path of keys leads to, which is then joined. A join on an invented column
    /// is replaced by the real keys. A replacement in another unit, such as `amount_cents`, leaves a warning, and so does
    /// any other guess.
    name: "unknown-column", when: Failed, permits: Names, check: check
};

/// A name that binds to nothing, and where it stands.
struct Lost<'a> {
    select: SelectId,
    clause: Clause,
    node: &'a Node,
    reference: &'a Reference,
    /// The source that its qualifier names.
    owner: Option<SourceId>,
}

impl Lost<'_> {
    fn name(&self) -> &str {
        &self.reference.name.text
    }
}

/// The sources that a SELECT can see, its own first.
fn in_scope(scene: &Scene, select: SelectId) -> Vec<SourceId> {
    let selects = std::iter::successors(Some(select), |&inner| scene.tree.select(inner).parent);
    selects.flat_map(|id| scene.tree.select(id).sources.iter().copied()).collect()
}

fn owner(scene: &Scene, select: SelectId, reference: &Reference) -> Option<SourceId> {
    let qualifier = &reference.qualifier.last()?.text;
    let is_named =
        |name: Option<&sqlmend_sql::node::Name>| name.is_some_and(|name| name.text.eq_ignore_ascii_case(qualifier));
    let sources = in_scope(scene, select);
    let by_handle = sources.iter().find(|&&source| is_named(scene.tree.source(source).handle()));
    by_handle.or_else(|| sources.iter().find(|&&source| is_named(scene.tree.source(source).path.last()))).copied()
}

fn hint(scene: &Scene, lost: &Lost) -> Remedy {
    let slots = in_scope(scene, lost.select).into_iter().flat_map(|source| scene.slots_of(source));
    let named = slots.filter_map(|slot: Slot| Some((scene.tree.field(slot).name.clone()?, slot)));
    let near: Vec<String> = nearest(lost.name(), named).into_iter().map(|slot| scene.spelt(slot)).collect();
    let holders: Vec<String> =
        elsewhere::holders(scene, lost.name()).into_iter().take(5).map(|column| scene.catalog.label(column)).collect();
    let other_tables =
        if holders.is_empty() { String::new() } else { format!("; other tables have {}", holders.join(", ")) };
    Remedy::hint(sentence!("the nearest columns are {}{}", near.join(", "), other_tables))
}

fn fix<'a>(scene: &Scene<'a>, lost: &Lost<'a>) -> Option<Remedy> {
    if let Some(matched) = elsewhere::matched_with(scene, lost) {
        return nearby::related_key(scene, lost, &matched)
            .or_else(|| elsewhere::by_real_keys(scene, lost, &matched))
            .or_else(|| nearby::similar(scene, lost, Likeness::Typo));
    }
    nearby::similar(scene, lost, Likeness::Spelling)
        .or_else(|| nearby::alias(scene, lost))
        .or_else(|| nearby::under_another_alias(scene, lost))
        .or_else(|| nearby::similar(scene, lost, Likeness::Wording))
        .or_else(|| nearby::name_of_the_thing(scene, lost))
        .or_else(|| nearby::double_quoted_text(scene, lost))
        .or_else(|| elsewhere::in_another_table(scene, lost))
        .or_else(|| nearby::similar(scene, lost, Likeness::Narrower))
        .or_else(|| nearby::unquoted_value(scene, lost))
}

fn check<'a>(scene: &Scene<'a>) -> Vec<Violation> {
    let mut lost: Vec<Lost> = scene
        .nodes
        .iter()
        .filter_map(|&(select, clause, node)| {
            let reference = node.reference().filter(|reference| reference.binding == Binding::Missing)?;
            Some(Lost { select, clause, node, reference, owner: owner(scene, select, reference) })
        })
        .take(MAX_FINDINGS_A_RULE)
        .collect();
    // Subqueries come first, or their names could bind to a table that is added outside. Then joins, because mending
    // one can bring in the table that the other names need.
    lost.sort_by_key(|lost| (std::cmp::Reverse(lost.select), lost.clause != Clause::On));
    let finding = |lost: &Lost<'a>| {
        let message = match (lost.owner, lost.reference.qualifier.last()) {
            (Some(source), _) if nearby::slot_named(scene, source, lost.name()).is_none() => {
                sentence!("{} has no column {}", scene.source_name(source), lost.name())
            }
            (_, Some(qualifier)) => sentence!("no table here goes by the name {}", qualifier.text),
            _ => sentence!("there is no column {} in this query's tables", lost.name()),
        };
        scene.error(lost.node.span, message).with_remedy(fix(scene, lost).unwrap_or_else(|| hint(scene, lost)))
    };
    lost.iter().map(finding).collect()
}
