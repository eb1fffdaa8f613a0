//! Mends an unknown column from the tables that the query already reads.

use sqlmend_catalog::Type;
use sqlmend_sql::comparisons::tests;
use sqlmend_sql::ids::{Slot, SourceId};
use sqlmend_sql::node::{Binding, Node, Op};
use sqlmend_sql::spelling::{Likeness, likeness, squeezed, stems, unit_of};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Doubt, Edit, Remedy, Sentence, sentence};

use super::elsewhere::Matched;
use super::{UnboundName, in_scope};
use crate::inspect::Inspection;

pub(crate) fn scales_by_hundred(sql: &str) -> bool {
    let tight: String = sql.split_whitespace().collect();
    let is_whole_number =
        |(at, found): (usize, &str)| !tight[at + found.len()..].starts_with(|next: char| next.is_ascii_digit());
    ["/100", "*0.01"].iter().any(|scaling| tight.match_indices(scaling).any(is_whole_number))
}

pub(super) fn slot_named(inspection: &Inspection, source: SourceId, name: &str) -> Option<Slot> {
    inspection
        .slots_of(source)
        .find(|&slot| inspection.tree.field(slot).name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

fn renamed(inspection: &Inspection, unbound: &UnboundName, slot: Slot) -> (Sentence, Vec<Edit>) {
    let name = inspection.tree.field(slot).name.as_deref().unwrap_or_default();
    let namesakes = in_scope(inspection, unbound.select)
        .into_iter()
        .filter(|&source| slot_named(inspection, source, name).is_some())
        .count();
    let text = if unbound.reference.qualifier.is_empty() && namesakes == 1 {
        inspection.dialect.identifier(name).into_owned()
    } else {
        inspection.spelt(slot)
    };
    // Left as they are, the other uses in a subquery could bind to the outer query.
    let same = |node: &&Node| {
        node.reference().is_some_and(|found| found.binding == Binding::Missing)
            && inspection.text(node) == inspection.text(unbound.node)
    };
    let uses = inspection
        .tree
        .nodes_of(unbound.select)
        .filter(|(clause, _)| *clause != Clause::On && unbound.clause != Clause::On)
        .map(|(_, node)| node);
    let others = uses.filter(same).filter(|node| node.span != unbound.node.span);
    let edits = [unbound.node].into_iter().chain(others).map(|node| Edit::replace(node.span, &text)).collect();
    (sentence!("use {} for {}", text, inspection.text(unbound.node)), edits)
}

fn unit_doubt(inspection: &Inspection, wanted: &str, real: &str) -> Option<Doubt> {
    match (unit_of(wanted), unit_of(real)) {
        (None, Some(unit)) if ["cent", "fen", "pence"].contains(&unit.as_str()) => {
            let reason = sentence!(
                "{} was used for {}, but it is in hundredths ({}s), so figures from it are 100 times too large until divided by 100",
                real,
                wanted,
                unit
            );
            (!scales_by_hundred(inspection.sql)).then_some(Doubt { reason, is_about_hundredths: true })
        }
        (a, b) if a == b => None,
        _ => Some(
            sentence!(
                "{} was used for {}, but its name gives another unit, so figures from it may need converting",
                real,
                wanted
            )
            .into(),
        ),
    }
}

/// The one column whose name is at least this alike.
pub(super) fn similar(inspection: &Inspection, unbound: &UnboundName, weakest: Likeness) -> Option<Remedy> {
    let sources =
        unbound.owner.map_or_else(|| inspection.tree.select(unbound.select).sources.clone(), |owner| vec![owner]);
    let alike = |slot: Slot| {
        let real = inspection.tree.field(slot).name.as_deref()?;
        let like = likeness(unbound.name(), real, inspection.source_name(slot.source))?;
        (like <= weakest).then_some((like, real, slot))
    };
    let mut candidates: Vec<_> =
        sources.into_iter().flat_map(|source| inspection.slots_of(source)).filter_map(alike).collect();
    candidates.sort();
    let (like, real, slot) = *candidates.first()?;
    if candidates.get(1).is_some_and(|(second, ..)| *second == like) {
        return None;
    }
    let (description, edits) = renamed(inspection, unbound, slot);
    let guess = || sentence!("there is no column {}; {} was used, which may mean something else", unbound.name(), real);
    Some(match like {
        Likeness::Spelling => Remedy::certain(description, edits),
        _ => Remedy::likely(description, edits).with_doubt(
            unit_doubt(inspection, unbound.name(), real)
                .or_else(|| (like == Likeness::Narrower).then(guess).map(Doubt::from)),
        ),
    })
}

/// `country` in a table `countries` means the country's name.
pub(super) fn name_of_the_thing(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let sources =
        unbound.owner.map_or_else(|| inspection.tree.select(unbound.select).sources.clone(), |owner| vec![owner]);
    let source = sources.into_iter().find(|&source| stems(inspection.source_name(source)) == stems(unbound.name()))?;
    let is_name =
        |slot: &Slot| {
            inspection.tree.field(*slot).name.as_ref().is_some_and(|real| {
                likeness("name", real, unbound.name()).is_some_and(|like| like <= Likeness::Wording)
            })
        };
    let (description, edits) = renamed(inspection, unbound, inspection.slots_of(source).find(is_name)?);
    Some(Remedy::likely(description, edits))
}

/// A select item's alias, used where the engine does not see it or spelt another way.
pub(super) fn alias(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let mut items =
        inspection.tree.select(unbound.select).items.iter().filter(|item| !item.node.span.contains(unbound.node.span));
    let item =
        items.find(|item| item.alias.as_ref().is_some_and(|alias| squeezed(alias) == squeezed(unbound.name())))?;
    let is_sound = item.node.walk().all(|part| part.reference().is_none_or(|found| found.binding != Binding::Missing));
    (is_sound && !item.node.call().is_some_and(|call| call.windowed && unbound.clause != Clause::OrderBy)).then(|| {
        Remedy::certain(
            sentence!("write out the alias {}", unbound.name()),
            [Edit::replace(unbound.node.span, inspection.editor().operand(&item.node))],
        )
    })
}

pub(super) fn under_another_alias(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let named = |sources: &[SourceId]| {
        sources.iter().filter_map(|&source| slot_named(inspection, source, unbound.name())).collect::<Vec<_>>()
    };
    let own = named(&inspection.tree.select(unbound.select).sources);
    let slots = if own.is_empty()
        && unbound.owner.is_some_and(|owner| inspection.tree.source(owner).select != unbound.select)
    {
        named(&in_scope(inspection, unbound.select))
    } else {
        own
    };
    let &first = slots.first()?;
    // `o.name` may mean the order's name, and the only `name` may be the customer's.
    let rival = unbound.owner.and_then(|_| similar(inspection, unbound, Likeness::Wording));
    let (description, edits) = renamed(inspection, unbound, first);
    if let Some(rival) = rival {
        let mut equalities =
            inspection.tree.conditions(unbound.select).filter_map(|(_, condition)| condition.equated_slots());
        let is_joined_key = equalities.any(|(a, b)| {
            [(a, b), (b, a)].iter().any(|(own, other)| *own == first && Some(other.source) == unbound.owner)
        });
        let doubt = sentence!(
            "{} was used for {}, but one could also {}",
            inspection.spelt(first),
            inspection.text(unbound.node),
            rival.description
        );
        return Some(if is_joined_key { Remedy::likely(description, edits).doubted(doubt) } else { rival });
    }
    let fixed = inspection.grain().fixed_by(unbound.select, &[], [first]);
    let doubt = slots
        .iter()
        .find(|&&other| !fixed.holds(other))
        .map(|&other| sentence!("{} was used, but {} would fit too", inspection.spelt(first), inspection.spelt(other)));
    Some(Remedy::likely(description, edits).doubted(doubt))
}

/// The one column that keys relate to the other side of the comparison.
pub(super) fn related_key(inspection: &Inspection, unbound: &UnboundName, matched: &Matched) -> Option<Remedy> {
    let other = matched.other.slot()?;
    let base = inspection.tree.field(other).base?;
    let is_related = |slot: &Slot| {
        inspection.tree.field(*slot).base.is_some_and(|column| inspection.guard.links().relates(column, base))
    };
    let own_sources = inspection.tree.select(unbound.select).sources.clone();
    let joined = unbound.owner.map(|owner| owner.max(other.source));
    // Under another alias, the condition must still reach the table that it joins.
    let elsewhere = own_sources.iter().filter(|&&source| {
        source != other.source
            && (matched.subquery.is_some() || joined.is_none_or(|joined| joined == other.source && source < joined))
    });
    let moved: Vec<Slot> =
        elsewhere.filter_map(|&source| slot_named(inspection, source, unbound.name())).filter(is_related).collect();
    let sources = unbound.owner.map_or(own_sources, |owner| vec![owner]);
    let in_place: Vec<Slot> = sources
        .into_iter()
        .filter(|&source| source != other.source)
        .flat_map(|source| inspection.slots_of(source))
        .filter(is_related)
        .collect();
    let slot = match (&in_place[..], &moved[..]) {
        ([only], _) | (_, [only]) => *only,
        _ => return None,
    };
    let (description, edits) = renamed(inspection, unbound, slot);
    Some(Remedy::likely(description, edits))
}

/// `IFNULL(city, "n/a")` or `THEN "big"`, on an engine whose users write strings so.
pub(super) fn double_quoted_text(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let (_, parent) = inspection
        .tree
        .nodes_of(unbound.select)
        .find(|(_, node)| node.children.iter().any(|child| child.span == unbound.node.span))?;
    let is_first = parent.children[0].span == unbound.node.span;
    let could_be_name = unbound.name().starts_with(char::is_alphabetic)
        && unbound.name().chars().all(|c| c.is_alphanumeric() || "_ ".contains(c));
    let takes_text = match parent.op {
        Op::Case { .. } => parent.children.iter().skip(1).all(|part| part.ty == Type::Boolean || !part.ty.is_number()),
        Op::Call(_) | Op::Pipes | Op::Other => {
            !parent.is_aggregate() && (!could_be_name || !is_first && !parent.children[0].ty.is_number())
        }
        _ => false,
    };
    let value = inspection.dialect.string(unbound.name());
    let is_quoted = unbound.reference.qualifier.is_empty() && unbound.reference.name.quote == Some('"');
    (takes_text && is_quoted && inspection.dialect.facts().tolerates_double_quoted_strings).then(|| {
        Remedy::likely(
            sentence!("read {} as the text {}", inspection.text(unbound.node), value),
            [Edit::replace(unbound.node.span, value)],
        )
    })
}

/// `status = paid`, or `city = "Paris"` where double quotes always mean a name.
pub(super) fn unquoted_value(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let mut comparisons = inspection.tree.nodes_of(unbound.select).flat_map(|(_, node)| tests(node));
    let (subject, ..) = comparisons.find(|(_, _, other)| other.span == unbound.node.span)?;
    if !unbound.reference.qualifier.is_empty() {
        return None;
    }
    let column = inspection.tree.base(subject)?;
    let value = inspection.dialect.string(unbound.name());
    let is_value = match unbound.reference.name.quote {
        Some('"') => true,
        _ => {
            subject.ty == Type::Text
                && inspection
                    .data()
                    .any_row(column, &format!("LOWER({}) = LOWER({value})", inspection.data().text_sql(column)))
                    .is_true()
        }
    };
    is_value.then(|| {
        Remedy::likely(
            sentence!("read {} as the text {}", inspection.text(unbound.node), value),
            [Edit::replace(unbound.node.span, value)],
        )
    })
}

/// `status = "paid"` means the stored text, even beside a column called `paid_at`.
pub(super) fn stored_value_in_double_quotes(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let mut comparisons = inspection.tree.nodes_of(unbound.select).flat_map(|(_, node)| tests(node));
    let (subject, ..) = comparisons.find(|(_, _, other)| other.span == unbound.node.span)?;
    if unbound.reference.name.quote != Some('"') || subject.ty != Type::Text {
        return None;
    }
    let column = inspection.tree.base(subject)?;
    let holds_it = format!("{} = {}", inspection.data().text_sql(column), inspection.dialect.string(unbound.name()));
    if inspection.data().any_row(column, &holds_it).is_true() { unquoted_value(inspection, unbound) } else { None }
}
