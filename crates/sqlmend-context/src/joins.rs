//! Shortest ways between tables, along their keys.

use std::collections::{HashMap, HashSet, VecDeque};

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::{Guard, Link};

/// The links that lead from one table to the first that is wanted. With `upward`, each goes from child to parent, so
/// that joining along them repeats no row.
pub(crate) fn path(
    guard: &Guard,
    from: TableId,
    is_wanted: impl Fn(TableId) -> bool,
    upward: bool,
    longest: usize,
) -> Option<Vec<&Link>> {
    let mut reached: HashMap<TableId, Option<(TableId, &Link)>> = HashMap::from([(from, None)]);
    let mut pending = VecDeque::from([(from, 0)]);
    while let Some((table, length)) = pending.pop_front() {
        if is_wanted(table) {
            let steps = std::iter::successors(reached[&table], |(previous, _)| reached[previous]);
            let mut links: Vec<&Link> = steps.map(|(_, link)| link).collect();
            links.reverse();
            return Some(links);
        }
        for link in guard.links().touching(table).filter(|link| length < longest && (!upward || link.child() == table))
        {
            let next = if link.child() == table { link.parent() } else { link.child() };
            reached.entry(next).or_insert_with(|| {
                pending.push_back((next, length + 1));
                Some((table, link))
            });
        }
    }
    None
}

/// Whether keys lead from each row of one table to one row of another, and no second way is as short.
pub(crate) fn has_one_path(guard: &Guard, from: TableId, to: TableId) -> bool {
    let mut visited = HashSet::from([from]);
    // Each table at this distance, with the number of ways that reach it.
    let mut ways = HashMap::from([(from, 1_usize)]);
    while !ways.is_empty() && !ways.contains_key(&to) {
        let mut next: HashMap<TableId, usize> = HashMap::new();
        for (table, count) in ways {
            for link in guard.links().touching(table) {
                if link.child() == table && !visited.contains(&link.parent()) {
                    let reached = next.entry(link.parent()).or_default();
                    *reached = reached.saturating_add(count);
                }
            }
        }
        visited.extend(next.keys());
        ways = next;
    }
    ways.get(&to) == Some(&1)
}

/// A FROM clause with one row for each row of `table`, that also reaches the others. Gives the table that it cannot reach.
pub(crate) fn from_clause(
    guard: &Guard,
    table: TableId,
    others: impl IntoIterator<Item = TableId>,
) -> Result<String, TableId> {
    from_clause_requiring(guard, table, &[], others)
}

/// The same, without the rows that have no partner in one of the `required` tables.
pub(crate) fn from_clause_requiring(
    guard: &Guard,
    table: TableId,
    required: &[TableId],
    others: impl IntoIterator<Item = TableId>,
) -> Result<String, TableId> {
    let catalog = guard.catalog();
    let mut clause = catalog.sql_name(table);
    let mut joined = vec![table];
    for other in required.iter().copied().chain(others) {
        let join = if required.contains(&other) { "JOIN" } else { "LEFT JOIN" };
        for link in path(guard, table, |reached| reached == other, true, usize::MAX).ok_or(other)? {
            if !joined.contains(&link.parent()) {
                let equal =
                    |&(child, parent)| format!("{} = {}", catalog.sql_column(parent), catalog.sql_column(child));
                let condition: Vec<String> = link.pairs.iter().map(equal).collect();
                clause += &format!(" {join} {} ON {}", catalog.sql_name(link.parent()), condition.join(" AND "));
                joined.push(link.parent());
            }
        }
    }
    Ok(clause)
}

/// A condition on one table's rows: that the column, in it or in a table that its keys lead to, passes `test`.
pub fn restriction(
    guard: &Guard,
    table: TableId,
    handle: &str,
    column: ColumnId,
    test: impl Fn(&str) -> String,
) -> Option<String> {
    if !has_one_path(guard, table, column.table) {
        return None;
    }
    let catalog = guard.catalog();
    let spelt = |id: ColumnId| {
        if id.table == table {
            format!("{handle}.{}", catalog.dialect.identifier(&catalog.column(id).name))
        } else {
            catalog.sql_column(id)
        }
    };
    let wrap = |inner: String, link: &&Link| match link.pairs[..] {
        [(child, parent)] => Some(format!(
            "{} IN (SELECT {} FROM {} WHERE {inner})",
            spelt(child),
            spelt(parent),
            catalog.sql_name(parent.table)
        )),
        _ => None,
    };
    path(guard, table, |reached| reached == column.table, true, usize::MAX)?
        .iter()
        .rev()
        .try_fold(test(&spelt(column)), wrap)
}
