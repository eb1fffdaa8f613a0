//! Tables that hold a whole copy of something for each date, so that their dates must not be added together.

use sqlmend_catalog::{Catalog, ColumnId, Dating, TableId};

use crate::spelling::stems;

const SNAPSHOT_WORDS: [&str; 4] = ["snapshot", "snap", "asof", "kuaizhao"];
const STOCKS: &str = "balance inventory stock headcount backlog mrr arr outstanding hand 余额 库存 存量 在职";
const MOVEMENTS: &str = "movement change transaction entry ledger adjustment event new churned 流水 变动";
const IN_CHINESE: &str = "快照";

fn says_snapshot(text: &str) -> bool {
    let words = stems(text);
    text.contains(IN_CHINESE) || words.iter().any(|word| SNAPSHOT_WORDS.contains(&word.as_str()))
}

/// Whether the semantic file, or else a name or a comment, says that each date of this column holds a whole copy.
pub fn is_snapshot_date(catalog: &Catalog, id: ColumnId) -> bool {
    let table = catalog.table(id.table);
    match table.dating {
        Dating::Snapshot(position) => position == id.position,
        Dating::Additive => false,
        Dating::Unknown => {
            let column = catalog.column(id);
            let is_as_of = stems(&column.name).starts_with(&["as".into(), "of".into()]);
            let is_key_part = table.keys().any(|key| key.contains(&id.position));
            let is_table_named_so = says_snapshot(&table.name) || table.comment.as_deref().is_some_and(says_snapshot);
            is_as_of || says_snapshot(&column.name) || (is_key_part && is_table_named_so)
        }
    }
}

/// Whether a table, or a metric on it, is named for something that is held, as a balance is, and not for what moves it.
pub fn may_hold_stocks(catalog: &Catalog, table: TableId, metric: &str) -> bool {
    let table = catalog.table(table);
    let names = format!("{} {metric}", table.name);
    let has = |wanted: &str| {
        let words = stems(&names);
        wanted
            .split(' ')
            .any(|one| if one.is_ascii() { words.iter().any(|word| word == one) } else { names.contains(one) })
    };
    let is_called_snapshot = says_snapshot(&names) || table.comment.as_deref().is_some_and(says_snapshot);
    is_called_snapshot || (has(STOCKS) && !has(MOVEMENTS))
}
