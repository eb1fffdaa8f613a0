//! Mends an unknown column by changing which tables the query reads, or how they are joined.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::ids::{SelectId, Slot};
use sqlmend_sql::node::{Binding, Comparison, Node, Op};
use sqlmend_sql::spelling::{Likeness, likeness, stems};
use sqlmend_sql::tree::Clause;
use sqlmend_sql::{Edit, Remedy, sentence};

use super::{UnboundName, owner};
use crate::inspect::Inspection;

/// Any table might have a column that starts so, and another table's would mean something else.
const ANY_TABLES_OWN: [&str; 9] =
    ["created", "updated", "modified", "deleted", "status", "date", "type", "description", "id"];

/// A comparison that matches the unknown column with a column of another table.
pub(super) struct Matched<'a> {
    condition: &'a Node,
    pub other: &'a Node,
    /// With the SELECT that holds the comparison, and the subquery.
    pub subquery: Option<(SelectId, SelectId)>,
}

fn columns_like(inspection: &Inspection, wanted: impl Fn(&str, &str) -> bool) -> Vec<ColumnId> {
    let access = inspection.guard.access();
    let catalog = inspection.catalog;
    let columns = access.tables(catalog).flat_map(|(table, _)| access.columns(catalog, table));
    columns.filter(|&column| wanted(&catalog.column(column).name, &catalog.table(column.table).name)).collect()
}

/// The columns of this name, in any table.
pub(super) fn holders(inspection: &Inspection, name: &str) -> Vec<ColumnId> {
    columns_like(inspection, |real, _| real.eq_ignore_ascii_case(name))
}

pub(super) fn matched_with<'a>(inspection: &Inspection<'a>, unbound: &UnboundName<'a>) -> Option<Matched<'a>> {
    inspection.nodes.iter().filter(|(_, _, node)| node.span.contains(unbound.node.span)).find_map(
        |&(select, clause, condition)| {
            let (sides, subquery) = match (inspection.joins().subquery_match(condition), condition.comparison()) {
                (Some((value, inner, item)), _) => ([value, item], Some((select, inner))),
                (_, Some((left, Comparison::Equal, right))) if condition.op != Op::Parentheses => ([left, right], None),
                _ => return None,
            };
            let other = sides[1 - sides.iter().position(|side| std::ptr::eq(*side, unbound.node))?];
            let is_column = other
                .reference()
                .is_some_and(|found| clause == Clause::On || subquery.is_some() || !found.qualifier.is_empty());
            // A column that exists elsewhere and is compared with like values needs its table, not another key.
            let wants_its_table =
                subquery.is_some() && other.slot().is_some() && std::ptr::eq(sides[0], unbound.node) && {
                    let base = inspection.tree.base(other);
                    holders(inspection, unbound.name()).iter().any(|&holder| {
                        Some(holder) == base
                            && inspection
                                .guard
                                .links()
                                .touching(holder.table)
                                .all(|link| link.pairs.iter().all(|(a, b)| *a != holder && *b != holder))
                    })
                };
            (is_column && !wants_its_table).then_some(Matched { condition, other, subquery })
        },
    )
}

pub(super) fn by_real_keys<'a>(
    inspection: &Inspection<'a>,
    unbound: &UnboundName,
    matched: &Matched<'a>,
) -> Option<Remedy> {
    let source = |select: SelectId, side: &Node| {
        let only = || {
            Some(&inspection.tree.select(select).sources[..])
                .filter(|sources| sources.len() == 1)
                .map(|sources| sources[0])
        };
        side.slot().map(|slot| slot.source).or_else(|| owner(inspection, select, side.reference()?)).or_else(only)
    };
    if let Some((outer, inner)) = matched.subquery {
        let (value, _, item) = inspection.joins().subquery_match(matched.condition)?;
        let source = source(outer, value).or(inspection.tree.select(outer).sources.first().copied())?;
        return inspection.joins().rematch(value, Slot { source, position: 0 }, item, inner);
    }
    let sources = &inspection.tree.select(unbound.select).sources;
    let holds_condition = |&source: &sqlmend_sql::ids::SourceId| {
        inspection.tree.source(source).join.on.as_ref().is_some_and(|on| on.span.contains(unbound.node.span))
    };
    let named: Vec<_> =
        [unbound.node, matched.other].into_iter().filter_map(|side| source(unbound.select, side)).collect();
    let joined = sources.iter().copied().find(holds_condition).or(named.iter().copied().max())?;
    let earlier = named.into_iter().find(|&source| source < joined).or(sources.first().copied())?;
    if earlier != joined {
        inspection.joins().rejoin(unbound.select, matched.condition, [earlier, joined])
    } else {
        None
    }
}

/// The query reads one table or none, and all that it names is in another.
fn in_place_of_the_table(inspection: &Inspection, unbound: &UnboundName, tables: &[TableId]) -> Option<Remedy> {
    let select = inspection.tree.select(unbound.select);
    let references: Vec<_> =
        inspection.tree.nodes_of(unbound.select).filter_map(|(_, node)| node.reference()).collect();
    let has_all = |table: &&TableId| {
        references.iter().all(|found| match found.binding {
            Binding::Item(..) => true,
            Binding::Missing => {
                found.qualifier.is_empty() && inspection.catalog.table(**table).position(&found.name.text).is_some()
            }
            _ => false,
        })
    };
    let counts_rows = inspection
        .tree
        .nodes_of(unbound.select)
        .any(|(_, node)| matches!(node.op, Op::Star(..)) || (node.calls(&["count"]) && node.children.is_empty()));
    let &[table] = &tables.iter().filter(has_all).collect::<Vec<_>>()[..] else { return None };
    let name = inspection.catalog.sql_name(*table);
    let span = match select.sources[..] {
        [only]
            if !inspection
                .joins()
                .routes(&inspection.joins().tables_of(&[only]), &|other| other == *table)
                .is_empty() =>
        {
            inspection.tree.source(only).path_span()?
        }
        [] => {
            return Some(
                Remedy::likely(
                    sentence!("read from {}", name),
                    [Edit::insert(select.spans.items.end, format!(" FROM {name}"))],
                )
                .restructuring(),
            );
        }
        _ => return None,
    };
    let doubt = sentence!(
        "{} was read instead of {}, which may have been meant to narrow its rows",
        name,
        inspection.quote(span)
    );
    let fix = Remedy::likely(
        sentence!("read {}, which has these columns, for {}", name, inspection.quote(span)),
        [Edit::replace(span, name)],
    );
    (!counts_rows).then(|| fix.doubted(select.parent.is_none().then_some(doubt)).restructuring())
}

pub(super) fn in_another_table(inspection: &Inspection, unbound: &UnboundName) -> Option<Remedy> {
    let own = inspection.joins().tables_of(&inspection.tree.select(unbound.select).sources);
    let mut columns = holders(inspection, unbound.name());
    if columns.is_empty() {
        // `customer_name` for `customers.name`.
        columns = columns_like(inspection, |real, table| {
            real.len() < unbound.name().len()
                && likeness(unbound.name(), &format!("{table}_{real}"), "")
                    .is_some_and(|like| like <= Likeness::Wording)
        });
    }
    if let Some(&column) = columns.iter().find(|column| own.contains(&column.table)) {
        let source = inspection.joins().source_of(&inspection.tree.select(unbound.select).sources, column.table)?;
        let text = inspection.spelt(Slot { source, position: column.position });
        return Some(Remedy::likely(
            sentence!("use {} for {}", text, inspection.text(unbound.node)),
            [Edit::replace(unbound.node.span, text)],
        ));
    }
    let qualifier = if unbound.owner.is_none() { unbound.reference.qualifier.last() } else { None };
    let names_table = |column: &ColumnId| {
        qualifier.is_some_and(|name| name.text.eq_ignore_ascii_case(&inspection.catalog.table(column.table).name))
    };
    let alias =
        if !columns.iter().any(names_table) { qualifier.map(|name| name.span.of(inspection.sql)) } else { None };
    if columns.iter().any(names_table) {
        columns.retain(names_table);
    }
    let tables: Vec<TableId> = columns.iter().map(|column| column.table).collect();
    if let Some(fix) = in_place_of_the_table(inspection, unbound, &tables) {
        return Some(fix);
    }
    let routes = inspection.joins().routes(&own, &|table| tables.contains(&table));
    let route = routes.first()?;
    if unbound.clause == Clause::On {
        return None;
    }
    let column = columns.iter().find(|column| column.table == route.end())?;
    let (mut edits, name) = inspection.joins().extend(unbound.select, route, alias, unbound.node)?;
    // The same name is often used several times, and all its uses mean the same column.
    let same_name = |node: &&Node| {
        node.reference().is_some_and(|found| found.binding == Binding::Missing)
            && inspection.text(node).eq_ignore_ascii_case(inspection.text(unbound.node))
    };
    let uses = inspection.tree.nodes_of(unbound.select).map(|(_, node)| node).filter(same_name);
    edits
        .extend(uses.map(|node| Edit::replace(node.span, format!("{name}.{}", inspection.data().column_sql(*column)))));
    let table = &inspection.catalog.table(route.end()).name;
    let fix = inspection.joins().along(&routes, sentence!("take {} from {}, joined", unbound.name(), table), edits);
    let is_anyones = qualifier.is_none()
        && stems(unbound.name()).first().is_some_and(|word| ANY_TABLES_OWN.contains(&word.as_str()));
    let doubt = || {
        sentence!(
            "{} was taken from {}, but it may have meant something of this query's own tables",
            unbound.name(),
            table
        )
    };
    Some(if is_anyones { fix.doubted(doubt()) } else { fix })
}
