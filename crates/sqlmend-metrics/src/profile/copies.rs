//! Tables that were copied from another, which has gone on without them.

use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::links::key_position;

use super::Profiler;

const COPY_WORDS: [&str; 14] =
    ["old", "backup", "bak", "bkp", "bk", "copy", "tmp", "temp", "legacy", "deprecated", "beifen", "bf", "备份", "旧"];

#[derive(Clone, Debug)]
pub struct StaleCopy {
    pub current: TableId,
}

/// The names of which this may be a copy's: `orders` for `orders_bak_0301`, `ordersOld` or `tmp_orders`.
fn original_names(name: &str) -> Vec<&str> {
    let is_filler = |c: char| c.is_ascii_digit() || c == '_';
    let undated = name.trim_end_matches(is_filler);
    let lowercase = undated.to_ascii_lowercase();
    let mut names = Vec::new();
    if name[undated.len()..].bytes().filter(u8::is_ascii_digit).count() >= 6 {
        names.push(undated);
    }
    for word in COPY_WORDS {
        names.extend(lowercase.strip_suffix(word).map(|rest| undated[..rest.len()].trim_end_matches('_')));
        names.extend(lowercase.strip_prefix(word).map(|_| undated[word.len()..].trim_start_matches('_')));
    }
    names
}

impl Profiler<'_, '_> {
    /// Confirmed where the other table holds this one's keys too. An archive of rows that were moved does not.
    pub fn stale_copy(&self, table: TableId) -> Option<StaleCopy> {
        let catalog = self.catalog();
        let copy = catalog.table(table);
        let namesakes = original_names(&copy.name).into_iter().flat_map(|name| catalog.namesakes(name));
        let is_original = |&other: &TableId| {
            let shared = copy.columns.iter().filter(|column| catalog.table(other).position(&column.name).is_some());
            other != table && self.guard.access().allows_table(other) && 5 * shared.count() >= 4 * copy.columns.len()
        };
        let originals = namesakes.copied().filter(is_original);
        // Other schemas may hold tables of the same name, and the copy's own is the likeliest.
        let current = originals.min_by_key(|&other| catalog.table(other).schema != copy.schema)?;
        let key = ColumnId { table: current, position: key_position(catalog.table(current)).unwrap_or_default() };
        let own_key = ColumnId { table, position: copy.position(&catalog.column(key).name)? };
        (self.containment(own_key, key)? >= 0.9).then_some(StaleCopy { current })
    }
}
