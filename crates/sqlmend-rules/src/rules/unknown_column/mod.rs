mod elsewhere;
mod nearby;

use sqlmend_sql::Sentence;
use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::{Binding, Node, Reference};
use sqlmend_sql::spelling::{Likeness, nearest};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Remedy, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE};

pub(crate) use self::nearby::scales_by_hundred;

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
struct UnboundName<'a> {
    select: SelectId,
    clause: Clause,
    node: &'a Node,
    reference: &'a Reference,
    /// The source that its qualifier names.
    owner: Option<SourceId>,
}

impl UnboundName<'_> {
    fn name(&self) -> &str {
        &self.reference.name.text
    }
}

/// The sources that a SELECT can see, its own first.
fn in_scope(inspection: &Inspection, select: SelectId) -> Vec<SourceId> {
    let selects = std::iter::successors(Some(select), |&inner| inspection.tree.select(inner).parent);
    selects.flat_map(|id| inspection.tree.select(id).sources.iter().copied()).collect()
}

fn owner(inspection: &Inspection, select: SelectId, reference: &Reference) -> Option<SourceId> {
    let qualifier = &reference.qualifier.last()?.text;
    let is_named =
        |name: Option<&sqlmend_sql::node::Name>| name.is_some_and(|name| name.text.eq_ignore_ascii_case(qualifier));
    let sources = in_scope(inspection, select);
    let by_handle = sources.iter().find(|&&source| is_named(inspection.tree.source(source).handle()));
    by_handle.or_else(|| sources.iter().find(|&&source| is_named(inspection.tree.source(source).path.last()))).copied()
}

fn hint(inspection: &Inspection, unbound: &UnboundName) -> Remedy {
    let slots = in_scope(inspection, unbound.select).into_iter().flat_map(|source| inspection.slots_of(source));
    let named = slots.filter_map(|slot: Slot| Some((inspection.tree.field(slot).name.clone()?, slot)));
    let near: Vec<String> = nearest(unbound.name(), named).into_iter().map(|slot| inspection.spelt(slot)).collect();
    let mut columns = elsewhere::holders(inspection, unbound.name());
    columns.truncate(5);
    let holders: Vec<String> = columns.iter().map(|&column| inspection.catalog.label(column)).collect();
    let other_tables = if holders.is_empty() {
        Sentence::verbatim("")
    } else {
        sentence!("; other tables have {}", holders.join(", "))
    };
    Remedy::hint(sentence!("the nearest columns are {}{}", near.join(", "), other_tables))
        .needing(columns.iter().map(|column| column.table))
}

fn fix<'a>(inspection: &Inspection<'a>, unbound: &UnboundName<'a>) -> Option<Remedy> {
    if let Some(matched) = elsewhere::matched_with(inspection, unbound) {
        return nearby::related_key(inspection, unbound, &matched)
            .or_else(|| elsewhere::by_real_keys(inspection, unbound, &matched))
            .or_else(|| nearby::similar(inspection, unbound, Likeness::Typo));
    }
    nearby::similar(inspection, unbound, Likeness::Spelling)
        .or_else(|| nearby::alias(inspection, unbound))
        .or_else(|| nearby::under_another_alias(inspection, unbound))
        .or_else(|| nearby::stored_value_in_double_quotes(inspection, unbound))
        .or_else(|| nearby::similar(inspection, unbound, Likeness::Wording))
        .or_else(|| nearby::name_of_the_thing(inspection, unbound))
        .or_else(|| nearby::double_quoted_text(inspection, unbound))
        .or_else(|| elsewhere::in_another_table(inspection, unbound))
        .or_else(|| nearby::similar(inspection, unbound, Likeness::Narrower))
        .or_else(|| nearby::unquoted_value(inspection, unbound))
}

fn check<'a>(inspection: &Inspection<'a>) -> Vec<Violation> {
    let mut unbound: Vec<UnboundName> = inspection
        .nodes
        .iter()
        .filter_map(|&(select, clause, node)| {
            let reference = node.reference().filter(|reference| reference.binding == Binding::Missing)?;
            Some(UnboundName { select, clause, node, reference, owner: owner(inspection, select, reference) })
        })
        .take(MAX_FINDINGS_A_RULE)
        .collect();
    // Subqueries come first, or their names could bind to a table that is added outside. Then joins, because mending
    // one can bring in the table that the other names need.
    unbound.sort_by_key(|unbound| (std::cmp::Reverse(unbound.select), unbound.clause != Clause::On));
    let finding = |unbound: &UnboundName<'a>| {
        let message = match (unbound.owner, unbound.reference.qualifier.last()) {
            (Some(source), _) if nearby::slot_named(inspection, source, unbound.name()).is_none() => {
                sentence!("{} has no column {}", inspection.source_name(source), unbound.name())
            }
            (_, Some(qualifier)) => sentence!("no table here goes by the name {}", qualifier.text),
            _ => sentence!("there is no column {} in this query's tables", unbound.name()),
        };
        inspection
            .error(unbound.node.span, message)
            .with_remedy(fix(inspection, unbound).unwrap_or_else(|| hint(inspection, unbound)))
    };
    unbound.iter().map(finding).collect()
}
