//! What a table's rows are like, where no semantic file says. A name or a comment suggests, and a bounded probe
//! confirms. Rules, the prompt and `init` all ask here, each only for what it needs.

mod codes;
mod copies;
mod flags;
mod keys;
mod measures;
mod names;
mod proposals;
mod snapshots;
mod versions;

use std::borrow::Cow;

use sqlmend_catalog::{Catalog, ColumnId, Rows, TableId};
use sqlmend_sql::Guard;

pub use self::codes::codes_in_comment;
pub use self::copies::StaleCopy;
pub use self::flags::{Flag, FlagKind};
pub use self::keys::Repeats;
pub use self::measures::{EpochUnit, StandIn};
pub(crate) use self::names::{column_says, is_identifier, is_time};
pub use self::proposals::{Proposal, Topic};
pub(crate) use self::snapshots::LEAST_DATES_A_THING;
pub use self::snapshots::Snapshot;
pub use self::versions::Versions;

const SAMPLE_ROWS: usize = 20_000;
/// A table of up to this many rows is read whole where a sample could miss what is looked for.
const SMALL_TABLE_ROWS: u64 = 100_000;

/// One question to the data.
pub struct Look {
    pub sql: String,
    pub table: TableId,
    pub reads_whole_table: bool,
}

/// `look` gives a probe's rows, or `None` while they are not known. Nothing is then confirmed.
pub struct Profiler<'a, 'r> {
    pub guard: &'a Guard,
    pub look: Box<dyn Fn(Look) -> Option<&'r Rows> + 'a>,
}

impl<'a, 'r> Profiler<'a, 'r> {
    fn catalog(&self) -> &'a Catalog {
        self.guard.catalog()
    }

    /// Those that the policy allows.
    fn columns(&self, table: TableId) -> impl Iterator<Item = ColumnId> + use<'a> {
        self.guard.access().columns(self.guard.catalog(), table)
    }

    fn sql(&self, column: ColumnId) -> Cow<'a, str> {
        self.catalog().dialect.identifier(&self.catalog().column(column).name)
    }

    fn list(&self, columns: &[ColumnId]) -> String {
        columns.iter().map(|&column| self.sql(column)).collect::<Vec<_>>().join(", ")
    }

    /// These columns of their table's first rows, as a subquery with no name.
    fn first_rows(&self, columns: &[ColumnId]) -> String {
        format!(
            "(SELECT {} FROM {} LIMIT {SAMPLE_ROWS})",
            self.list(columns),
            self.catalog().sql_name(columns[0].table)
        )
    }

    fn rows(&self, table: TableId, sql: String) -> Option<&'r Rows> {
        (self.look)(Look { sql, table, reads_whole_table: false })
    }

    /// Any query that gives a few rows. `table` is the one that it is about.
    pub fn read(&self, table: TableId, sql: String) -> Option<&'r Rows> {
        (self.look)(Look { sql, table, reads_whole_table: true })
    }

    /// `SELECT items` of the first rows.
    fn sampled(&self, columns: &[ColumnId], items: &str) -> Option<&'r Rows> {
        self.rows(columns[0].table, format!("SELECT {items} FROM {} AS first_rows", self.first_rows(columns)))
    }

    fn is_small(&self, table: TableId) -> bool {
        self.catalog().table(table).row_estimate.is_none_or(|rows| rows <= SMALL_TABLE_ROWS)
    }

    /// One sentence for each thing that a query of this table should know. None holds a stored value.
    pub fn lines(&self, table: TableId) -> Vec<String> {
        let name = self.catalog().sql_name(table);
        let mut facts = Vec::new();
        if let Some(copy) = self.stale_copy(table) {
            facts.push(format!("it is an older copy of {}.", self.catalog().sql_name(copy.current)));
        }
        for flag in self.flags(table) {
            if self.flagged_rows(&flag).is_some_and(|count| count > 0) {
                let kept = flag.keeping(self.catalog(), &self.sql(flag.column));
                facts.push(format!("it holds {} rows; {kept} leaves them out.", flag.kind.word()));
            }
        }
        if let Some(snapshot) = self.snapshot(table) {
            facts.push(format!(
                "each {} holds a whole copy, so levels must not be added over dates.",
                self.sql(snapshot.date)
            ));
        }
        if let Some(repeats) = self.repeats(table) {
            facts.push(format!("some rows are there twice, with the same {}.", self.sql(repeats.key)));
        }
        if let Some(versions) = self.versions(table) {
            let holds = versions.holding_at("t", &self.sql(versions.from), &self.sql(versions.to));
            facts.push(format!("it has a row for each version; the one for a time t has {holds}."));
        }
        if let Some(currency) = self.currency_column(table)
            && self.currency_count(currency).is_some_and(|count| count > 1)
        {
            facts.push(format!("its amounts are in several currencies, named by {}.", self.sql(currency)));
        }
        for column in self.columns(table).filter(|&column| self.may_hold_epochs(column)) {
            if let Some(unit) = self.epoch_unit(column) {
                facts.push(format!("{} holds {} since 1970.", self.sql(column), unit.word()));
            }
        }
        facts.into_iter().map(|fact| format!("{name}: {fact}")).collect()
    }
}
