//! The names that the guard gives to tables inside a stand-in.
//!
//! An engine looks for a column that it cannot find in the enclosing queries. No query may use these names, so a column
//! that is qualified with one is the table's own, or an error.

use sqlmend_catalog::TableId;

use super::refusal;
use crate::Violation;
use crate::syntax::Tokens;

const PREFIX: &str = "sqlmend_row_";

pub(super) fn of_table(table: TableId) -> String {
    format!("{PREFIX}{}", table.0)
}

/// For a source inside the row filter of `owner`.
pub(super) fn in_filter(owner: TableId, source: usize, table: Option<TableId>) -> String {
    let table = table.map_or("query".to_owned(), |table| table.0.to_string());
    format!("{PREFIX}{table}_{}_{source}", owner.0)
}

pub(super) fn table_behind(alias: &str) -> Option<TableId> {
    let number = alias.strip_prefix(PREFIX)?.split('_').next()?;
    number.parse().ok().map(TableId)
}

pub(super) fn refuse_use(tokens: &Tokens) -> Result<(), Box<Violation>> {
    for at in 0..tokens.len() {
        if tokens.text(at).to_lowercase().contains(PREFIX) {
            let message =
                crate::sentence!("names that begin with {} are reserved for the policy; choose another", PREFIX);
            return Err(refusal(crate::RuleId::ROW_FILTER, message, tokens.span(at)).into());
        }
    }
    Ok(())
}
