//! Other columns that do hold an absent value.

use sqlmend_catalog::{ColumnId, TableId, Value};
use sqlmend_sql::ids::Slot;
use sqlmend_sql::node::Op;
use sqlmend_sql::spelling::{contrasts, stems};
use sqlmend_sql::{Edit, Remedy, Sentence, sentence};

use super::{Absent, spellings};
use crate::inspect::{Inspection, Observed};

const MAX_TABLES: usize = 8;

/// Whether two columns hold the same kind of thing, as a billing city and a shipping city do. A value that only one
/// of them holds is then no sign of a mistake.
fn are_peers(inspection: &Inspection, a: ColumnId, b: ColumnId) -> bool {
    let [first, second] = [a, b].map(|column| stems(&inspection.catalog.column(column).name));
    let parallel = first.len() > 1
        && second.len() > 1
        && (first.last() == second.last()
            || (first[0] == second[0]
                && first.len() == second.len()
                && first.last().is_some_and(|word| word.parse::<u8>().is_ok())));
    let comparable = inspection.catalog.column(a).ty == inspection.catalog.column(b).ty;
    parallel
        || inspection.guard.links().relates(a, b)
        || (comparable && matches!(inspection.data().containment(a, b), Observed::Known(share) if share > 0.5))
}

fn is_person_s_name(inspection: &Inspection, column: ColumnId) -> bool {
    spellings::holds_names(inspection.catalog.column(column))
}

/// The evidence, whether the match may be chance, as when a town has a person's name, and the remedy.
pub(super) fn find(inspection: &Inspection, absent: &Absent, values: &[&Value]) -> Option<(Sentence, bool, Remedy)> {
    let filter = absent.filter;
    let catalog = inspection.catalog;
    let links = inspection.guard.links();
    let is_opposite = |value: &&Value| {
        value
            .as_text()
            .is_some_and(|text| !text.contains(|c: char| c.is_ascii_digit()) && contrasts(text, &absent.wanted))
    };
    if filter.literal.text().is_none()
        || absent.wanted.parse::<f64>().is_ok()
// A flag or a sign is found in many columns.
|| (absent.wanted.is_ascii() && absent.wanted.len() < 2)
        || (!absent.wanted.contains(|c: char| c.is_ascii_digit()) && values.iter().any(is_opposite))
    {
        return None;
    }
    let source = filter.subject.slot()?.source;
    let parents: Vec<ColumnId> = links
        .parents(absent.column)
        .filter(|(_, link)| link.pairs.len() == 1 && inspection.data().confirms(link))
        .map(|(parent, _)| parent)
        .collect();
    let joined = &inspection.tree.select(inspection.tree.source(source).select).sources;
    let neighbours = links.touching(absent.column.table).flat_map(|link| [link.parent(), link.child()]);
    let mut tables: Vec<TableId> = Vec::new();
    for table in parents
        .iter()
        .map(|parent| parent.table)
        .chain([absent.column.table])
        .chain(inspection.joins().tables_of(joined))
        .chain(neighbours)
    {
        tables.extend((!tables.contains(&table) && tables.len() < MAX_TABLES).then_some(table));
    }
    let mut found: Vec<(ColumnId, &Value)> = tables
        .into_iter()
        .flat_map(|table| {
            inspection.data().columns_holding(
                table,
                spellings::stem(&absent.wanted),
                if filter.is_like() { filter.literal.text() } else { None },
            )
        })
        .collect();
    found.retain(|(column, _)| *column != absent.column);
    if found.iter().any(|(column, _)| inspection.guard.links().relates(absent.column, *column)) {
        return None;
    }
    found.retain(|(column, _)| !are_peers(inspection, absent.column, *column));
    let &(holder, value) = found.first()?;
    let stored = if filter.is_like() {
        inspection.dialect.string(filter.literal.text()?)
    } else {
        inspection.dialect.string(value.as_text()?)
    };
    let evidence = sentence!("{} holds {}", catalog.label(holder), inspection.data().examples(&[value], 1));
    let is_simple = matches!(filter.node.op, Op::Compare(_) | Op::Like { .. });
    let negation = if filter.is_negated() { "NOT " } else { "" };
    let operator = if filter.is_like() { "LIKE" } else { "=" };
    let in_query = inspection
        .joins()
        .source_of(&[source], holder.table)
        .or_else(|| inspection.joins().source_of(joined, holder.table));
    let lookup = |own: String, key: ColumnId| {
        let subquery = format!(
            "SELECT {} FROM {} WHERE {} {operator} {stored}",
            inspection.data().column_sql(key),
            catalog.sql_name(key.table),
            inspection.data().column_sql(holder)
        );
        Edit::replace(filter.node.span, format!("{own} {negation}IN ({subquery})"))
    };
    let edits = match (parents.iter().find(|parent| parent.table == holder.table), in_query) {
        _ if !is_simple => None,
        (Some(&parent), _) => Some(vec![lookup(inspection.text(filter.subject).to_owned(), parent)]),
        (None, Some(other)) => Some(vec![
            Edit::replace(filter.subject.span, inspection.spelt(Slot { source: other, position: holder.position })),
            Edit::replace(filter.literal.span, &stored),
        ]),
        (None, None) => match &inspection.joins().routes(&[absent.column.table], &|table| table == holder.table)[..] {
            [route] if route.steps.len() == 1 && inspection.tree.source(source).table().is_some() => route.steps[0]
                .only_pair()
                .map(|(own, key)| vec![lookup(inspection.spelt(Slot { source, position: own.position }), key)]),
            _ => None,
        },
    };
    let description = sentence!("look for {} in {}", inspection.text(filter.literal), catalog.label(holder));
    let rival = found.iter().skip(1).find(|(other, _)| other.table == holder.table);
    let doubt = rival.map(|(other, _)| {
        sentence!(
            "{} was looked for in {}, but {} holds it too",
            inspection.text(filter.literal),
            catalog.label(holder),
            catalog.label(*other)
        )
    });
    let fits_own_column = holder.table == absent.column.table
        && is_person_s_name(inspection, holder)
        && values.iter().any(|value| value.as_text().is_some_and(|text| text.chars().all(char::is_alphabetic)))
        && !is_person_s_name(inspection, absent.column);
    Some((
        evidence,
        fits_own_column,
        edits.map_or_else(
            || Remedy::hint(description.clone()).needing([holder.table]),
            |edits| Remedy::likely(description.clone(), edits).doubted(doubt),
        ),
    ))
}
