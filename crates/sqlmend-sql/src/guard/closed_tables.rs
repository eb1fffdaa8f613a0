//! What a refusal says about a table that the policy has closed.

use sqlmend_catalog::{Denial, TableId, TableKind};

use super::Guard;
use crate::{Sentence, sentence};

/// More names than this would bury the message.
const MAX_NAMES: usize = 12;

/// The reason, and the line of the policy that would open it.
pub(super) fn way_out(guard: &Guard, table: TableId) -> Sentence {
    let name = guard.catalog.plain_name(table);
    let is_view = guard.catalog.table(table).kind != TableKind::Table;
    match guard.access.denial(table) {
        Some(Denial::NotFiltered) => sentence!(
            "; where there are row filters, a table is open only if it is listed, filtered, or a child of a filtered one. \
             If every caller may read all of it, add `{}` to the policy; otherwise give it a row filter",
            line_that_opens(guard, &name)
        ),
        Some(Denial::ViewNotFiltered) if guard.catalog.table(table).kind == TableKind::Linked => sentence!(
            "; it shows rows that other tables hold, without their row filters. Give it its own under `row_filters`, \
             or add `shared_tables = [{}]` to the policy if every caller may read all of it",
            format!("{name:?}")
        ),
        Some(Denial::ViewNotFiltered) => sentence!(
            "; a view does not inherit the row filters of its tables. Give it its own under `row_filters`, \
             or add `shared_tables = [{}]` to the policy if every caller may read all of it",
            format!("{name:?}")
        ),
        Some(Denial::ViewNotNamed) => {
            sentence!(
                "; a view could show what the policy withholds, so only its exact name opens it. Add {} to `tables`",
                format!("{name:?}")
            )
        }
        Some(Denial::NotListed)
            if !guard.access.filtered_tables().is_empty() && !guard.access.filters_rows_of(table) =>
        {
            sentence!(
                "; if every caller may read all of it, add {} to `tables`; otherwise give it a row filter too",
                format!("{name:?}")
            )
        }
        Some(Denial::NotListed) if is_view => {
            sentence!("; to allow this view, add {} to `tables`", format!("{name:?}"))
        }
        Some(Denial::NotListed) => sentence!("; to allow it, add {} to `tables`", format!("{name:?}")),
        None => Sentence::verbatim(""),
    }
}

pub(super) fn wholly_hidden(guard: &Guard, table: TableId) -> Sentence {
    let name = guard.catalog.plain_name(table);
    if guard.catalog.table(table).kind == TableKind::Table {
        return sentence!("the policy hides every column of {}", name);
    }
    sentence!(
        "the policy hides every column of {}, a view that may be made from a hidden column; if it shows nothing hidden, add {} to `shared_tables`",
        name,
        format!("{name:?}")
    )
}

/// A list of tables closes all that it leaves out, so it must also name those that are open without one.
fn line_that_opens(guard: &Guard, name: &str) -> String {
    let mut names = Vec::new();
    for &table in guard.access.filtered_tables() {
        if guard.access.allows_table(table) {
            names.push(guard.catalog.plain_name(table));
        }
    }
    if names.len() > MAX_NAMES {
        return format!("shared_tables = [{name:?}]");
    }
    names.push(name.to_owned());
    format!("tables = {names:?}")
}
