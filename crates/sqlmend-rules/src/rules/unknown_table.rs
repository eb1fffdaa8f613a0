use sqlmend_catalog::{Table, TableId};
use sqlmend_sql::links::entity;
use sqlmend_sql::node::{Binding, Name, Node, Op};
use sqlmend_sql::spelling::{Likeness, likeness, nearest, stems};
use sqlmend_sql::tree::{Origin, Source};
use sqlmend_sql::{Edit, Remedy, Span, Violation, sentence};

use super::Rule;
use crate::inspect::{Inspection, MAX_FINDINGS_A_RULE};

pub(super) const RULE: Rule = rule! {
    /// The query names a table that does not exist.
    ///
    /// It is replaced where one table differs only in case, schema, plural or a slip of spelling. Where only the columns
    /// that are read from it point to a table, the replacement leaves a warning. Otherwise the nearest names are given.
    name: "unknown-table", when: Failed, permits: Names, check: check
};

/// Each qualifier that refers to the source, with the column that it qualifies.
fn uses<'a>(inspection: &Inspection<'a>, source: &Source) -> Vec<(&'a Name, Option<&'a Name>)> {
    let within = inspection.tree.select(source.select).spans.whole;
    let qualified = inspection.nodes.iter().filter(|(_, _, node)| within.contains(node.span)).filter_map(
        |&(_, _, node)| match &node.op {
            Op::Column(reference) if reference.binding == Binding::Opaque => {
                Some((reference.qualifier.last()?, Some(&reference.name)))
            }
            Op::Star(Some(qualifier), _) => Some((qualifier, None)),
            _ => None,
        },
    );
    qualified
        .filter(|(qualifier, _)| {
            source.handle().is_some_and(|handle| handle.text.eq_ignore_ascii_case(&qualifier.text))
        })
        .collect()
}

fn columns_read<'a>(inspection: &Inspection<'a>, source: &Source) -> Vec<&'a str> {
    let bare = inspection.tree.nodes_of(source.select).filter_map(|(_, node)| Node::reference(node));
    let bare = bare.filter(|found| {
        found.qualifier.is_empty() && found.binding == Binding::Opaque && found.name.quote != Some('"')
    });
    let is_alias = |name: &&Name| {
        inspection.tree.select(source.select).items.iter().any(|item| item.alias.as_ref() == Some(&name.text))
    };
    let qualified = uses(inspection, source).into_iter().filter_map(|(_, column)| column);
    bare.map(|found| &found.name)
        .filter(|name| !is_alias(name))
        .chain(qualified)
        .map(|name| name.text.as_str())
        .collect()
}

fn replacement(inspection: &Inspection, source: &Source, wanted: &str) -> Option<Remedy> {
    let catalog = inspection.catalog;
    let columns = columns_read(inspection, source);
    let tables = || inspection.guard.access().tables(catalog);
    let shown = |id: TableId, name: &str| {
        inspection
            .guard
            .access()
            .columns(catalog, id)
            .any(|column| catalog.column(column).name.eq_ignore_ascii_case(name))
    };
    let held = |id: TableId| columns.iter().filter(|name| shown(id, name)).count();
    let like = |table: &Table| {
        likeness(wanted, &table.name, "")
            .into_iter()
            .chain((entity(table) == stems(wanted)).then_some(Likeness::Wording))
            .min()
    };
    let is_afar = |table: &Table| !catalog.search_path.contains(&table.schema);
    let mut named: Vec<_> = tables()
        .filter_map(|(id, table)| Some(((like(table)?, columns.len() - held(id), is_afar(table)), id)))
        .collect();
    named.retain(|&((like, lacking, _), _)| like <= Likeness::Typo || (lacking == 0 && !columns.is_empty()));
    named.sort();
    let (grade, table) = match named[..] {
        [(best, _), (second, _), ..] if best == second => return None,
        [((like, ..), table), ..] => (like, table),
        [] => {
            match tables().filter(|(id, _)| !columns.is_empty() && held(*id) == columns.len()).collect::<Vec<_>>()[..] {
                [(table, _)] => (Likeness::Wider, table),
                _ => return None,
            }
        }
    };
    let name = catalog.sql_name(table);
    let mut edits = vec![Edit::replace(source.path_span()?, &name)];
    if source.alias.is_none() {
        let bare_name = inspection.dialect.identifier(&catalog.table(table).name);
        edits.extend(
            uses(inspection, source).into_iter().map(|(qualifier, _)| Edit::replace(qualifier.span, bare_name.clone())),
        );
    }
    let description = sentence!("read {} for {}", name, wanted);
    let other_schema = source.path.len() > 1 && !source.path[0].text.eq_ignore_ascii_case(&catalog.table(table).schema);
    Some(match grade {
        Likeness::Spelling if !other_schema => Remedy::certain(description, edits),
        Likeness::Spelling | Likeness::Wording | Likeness::Typo => Remedy::likely(description, edits),
        _ => Remedy::likely(description, edits).doubted(sentence!(
            "there is no table {}; {} was read instead, because it has the same columns",
            wanted,
            name
        )),
    })
}

/// A table that was invented as a bridge, or to hold columns which the query's other tables have.
fn removal(inspection: &Inspection, source: &Source) -> Option<Remedy> {
    let select = inspection.tree.select(source.select);
    let on = source.join.on.as_ref()?;
    let from = select.spans.from?;
    let position = select.sources.iter().position(|&other| inspection.tree.source(other).span == source.span)?;
    // If a later join names it, that condition is then mended by the real keys.
    let is_bridge = position + 1 < select.sources.len();
    let holder = |name: &Name| {
        let slots = select.sources.iter().flat_map(|&other| inspection.slots_of(other));
        let named: Vec<_> = slots
            .filter(|&slot| {
                inspection.tree.field(slot).name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(&name.text))
            })
            .collect();
        if named.len() == 1 { named.first().copied() } else { None }
    };
    let outside = uses(inspection, source).into_iter().filter(|(qualifier, _)| !from.contains(qualifier.span));
    let mut edits: Vec<Edit> = outside
        .map(|(qualifier, column)| {
            Some(Edit::replace(qualifier.span.to(column?.span), inspection.spelt(holder(column?)?)))
        })
        .collect::<Option<_>>()?;
    if !is_bridge && edits.is_empty() {
        return None;
    }
    let previous = inspection.tree.source(*select.sources[..position].last()?);
    edits.push(Edit::delete(Span::new(previous.join.on.as_ref().map_or(previous.span, |on| on.span).end, on.span.end)));
    let name = inspection.quote(source.path_span()?);
    let doubt =
        sentence!("there is no table {}; its join was removed, because the other tables can do without it", name);
    if previous.join.using.is_empty() {
        Some(Remedy::likely(sentence!("remove the join with {}", name), edits).doubted(doubt).restructuring())
    } else {
        None
    }
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let finding = |source: &Source| {
        let wanted = &source.path.last()?.text;
        let span = source.path_span()?;
        if inspection.guard.access().system_catalogs && !inspection.error?.message.contains(wanted.as_str()) {
            return None;
        }
        let tables = inspection.guard.access().tables(inspection.catalog).map(|(id, table)| (table.name.clone(), id));
        let is_named_like_a_table = || {
            inspection
                .guard
                .access()
                .tables(inspection.catalog)
                .any(|(_, table)| likeness(wanted, &table.name, "").is_some_and(|like| like <= Likeness::Narrower))
        };
        let hint = || {
            let near = nearest(wanted, tables);
            let names: Vec<String> = near.iter().map(|&id| inspection.catalog.sql_name(id)).collect();
            Remedy::hint(sentence!("the nearest tables are {}", names.join(", "))).needing(near)
        };
        Some(
            inspection.error(span, sentence!("there is no table {}", wanted)).with_remedy(
                removal(inspection, source)
                    .filter(|_| !is_named_like_a_table())
                    .or_else(|| replacement(inspection, source, wanted))
                    .unwrap_or_else(hint),
            ),
        )
    };
    inspection
        .tree
        .sources
        .iter()
        .filter(|source| source.origin == Origin::Missing)
        .take(MAX_FINDINGS_A_RULE)
        .filter_map(finding)
        .collect()
}
