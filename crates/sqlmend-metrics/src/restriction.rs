//! Narrows a stored query's table by a column that its keys lead to.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::routes::Direction;
use sqlmend_sql::{Guard, Link};

/// A condition on one table's rows: that the column, in it or in a table that its keys lead to, passes `test`.
pub fn restriction(
    guard: &Guard,
    table: TableId,
    handle: &str,
    column: ColumnId,
    test: impl Fn(&str) -> String,
) -> Option<String> {
    let routes = guard.links().shortest_routes(table, |other| other == column.table, Direction::Upward, usize::MAX);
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
