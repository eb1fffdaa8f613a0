//! The joins and conditions that reach from one table to others.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::routes::{Direction, Route};
use sqlmend_sql::{Guard, Link};

fn upward_routes(guard: &Guard, from: TableId, to: TableId) -> Vec<Route<'_>> {
    guard.links().shortest_routes(from, |table| table == to, Direction::Upward, usize::MAX)
}

/// Whether keys lead from each row of one table to one row of another, and no second way is as short.
pub(crate) fn has_one_path(guard: &Guard, from: TableId, to: TableId) -> bool {
    upward_routes(guard, from, to).len() == 1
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
        // A definition that names a table with two ways to it means the key that is declared first.
        let routes = upward_routes(guard, table, other);
        for link in routes.first().ok_or(other)?.steps.iter().map(|step| step.link) {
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
    let routes = upward_routes(guard, table, column.table);
    let [route] = &routes[..] else { return None };
    let catalog = guard.catalog();
    let spelt = |id: ColumnId| {
        if id.table == table {
            format!("{handle}.{}", catalog.dialect.identifier(&catalog.column(id).name))
        } else {
            catalog.sql_column(id)
        }
    };
    let wrap = |inner: String, link: &Link| match link.pairs[..] {
        [(child, parent)] => Some(format!(
            "{} IN (SELECT {} FROM {} WHERE {inner})",
            spelt(child),
            spelt(parent),
            catalog.sql_name(parent.table)
        )),
        _ => None,
    };
    route.steps.iter().rev().map(|step| step.link).try_fold(test(&spelt(column)), wrap)
}
