//! What each view reads, from its stored tree. Printing a view's SQL would wait for the locks on its tables.

use std::collections::HashMap;
use std::pin::pin;

use futures_util::TryStreamExt;
use sqlmend_catalog::{ColumnId, Reads, Table, TableId, TableKind};
use tokio_postgres::{Client, Error};

use super::introspect::RELATIONS;

/// The views that call no function but the server's own and its extensions'.
const PLAIN_VIEWS: &str = "SELECT r.oid, w.ev_action::text
    FROM relations r JOIN pg_rewrite w ON w.ev_class = r.oid AND w.ev_type = '1'
    WHERE NOT EXISTS (
        SELECT FROM pg_depend d
        WHERE d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_proc'::regclass
          AND NOT EXISTS (SELECT FROM pg_depend e WHERE e.classid = d.refclassid AND e.objid = d.refobjid AND e.deptype = 'e'))";

/// A partition counts as the table that it is part of.
const VIEW_READS: &str = "SELECT r.oid, coalesce(pg_partition_root(d.refobjid)::oid, d.refobjid), a.attname::text,
        d.refobjid, d.refobjsubid
    FROM relations r JOIN pg_rewrite w ON w.ev_class = r.oid AND w.ev_type = '1'
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
        AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.oid
    LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid";

/// A column, by the server's numbers for its table and itself. Both are zero for a computed value.
type Origin = (u32, i32);

/// Where each of the outermost query's columns comes from, in order.
fn origins(tree: &str) -> Vec<Origin> {
    const DEPTH_OF_OUTERMOST_COLUMNS: i32 = 2;
    let mut found = Vec::new();
    let mut depth = 0;
    let mut is_escaped = false;
    for (at, byte) in tree.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'{' => depth += 1,
            b'}' => depth -= 1,
            b':' if depth == DEPTH_OF_OUTERMOST_COLUMNS => found.extend(origin_at(&tree[at..])),
            _ => {}
        }
    }
    found
}

fn origin_at(text: &str) -> Option<Origin> {
    let (table, rest) = text.strip_prefix(":resorigtbl ")?.split_once(' ')?;
    let (column, _) = rest.strip_prefix(":resorigcol ")?.split_once(' ')?;
    Some((table.parse().ok()?, column.parse().ok()?))
}

pub(super) async fn add_view_reads(
    client: &Client,
    tables: &mut [Table],
    index_of: &HashMap<u32, usize>,
) -> Result<(), Error> {
    if !tables.iter().any(|table| matches!(table.kind, TableKind::View | TableKind::MaterializedView)) {
        return Ok(());
    }
    let mut reads_whole_rows = HashMap::new();
    let mut origins_of = HashMap::new();
    // The trees are large, so they are not all held at once.
    let no_values: [i32; 0] = [];
    let mut views = pin!(client.query_raw(&format!("{RELATIONS} {PLAIN_VIEWS}"), no_values).await?);
    while let Some(row) = views.try_next().await? {
        let Some(&view) = index_of.get(&row.try_get(0)?) else { continue };
        let tree: &str = row.try_get(1)?;
        tables[view].reads = Some(Reads::default());
        reads_whole_rows.insert(view, tree.contains(":varattno 0 "));
        origins_of.insert(view, origins(tree));
    }
    for row in client.query(&format!("{RELATIONS} {VIEW_READS}"), &[]).await? {
        let Some(&view) = index_of.get(&row.try_get(0)?) else { continue };
        let Some(&read) = index_of.get(&row.try_get(1)?) else {
            tables[view].reads = None;
            continue;
        };
        let name: Option<&str> = row.try_get(2)?;
        let origin: Origin = (row.try_get(3)?, row.try_get(4)?);
        let positions = if reads_whole_rows.get(&view) == Some(&true) {
            Vec::from_iter(0..tables[read].columns.len())
        } else {
            Vec::from_iter(name.and_then(|name| tables[read].position(name)))
        };
        let has_this_origin =
            |position: &usize| origins_of.get(&view).and_then(|all| all.get(*position)) == Some(&origin);
        let namesake = tables[view].columns.iter().position(|column| Some(column.name.as_str()) == name);
        if let Some(reads) = &mut tables[view].reads {
            reads.tables.push(TableId(read));
            reads.columns.extend(positions.into_iter().map(|position| ColumnId { table: TableId(read), position }));
            reads.passed_on.extend(namesake.filter(has_this_origin));
        }
    }
    Ok(())
}
