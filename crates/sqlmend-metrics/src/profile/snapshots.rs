//! Tables that hold the same things again for each date.

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_sql::snapshots::is_snapshot_date;

use super::names::{column_says, is_identifier, is_time, says_only, table_says};
use super::{Profiler, SAMPLE_ROWS};

const SNAPSHOT: &str = "snapshot snap 快照 kuaizhao";
const LEVELS: &str = "balance bal inventory stock headcount backlog mrr arr outstanding hand onhand aum \
    余额 库存 存量 结存 在职 在库 kucun jiecun yue";
const FLOWS: &str = "movement change delta transaction trans entry ledger adjustment event new churned received sold \
    shipped issued in out inbound outbound sale deposit withdrawal added 流水 变动 入库 出库 新增 发生 销量 销售 ruku chuku";
const QUANTITIES: &str = "qty quantity amount amt unit count cnt value total num n cent usd eur cny on available closing opening \
    ending current active open shuliang sl jine je 数量 金额 期末 期初 可用 人数";
/// A thing that is in a snapshot is there on this many dates, on average, or more.
pub(crate) const LEAST_DATES_A_THING: f64 = 1.5;
/// A running balance in a ledger has a row only on some days.
const LEAST_DENSITY: f64 = 0.3;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub date: ColumnId,
    /// A name says "snapshot", and not just that it holds a balance or a stock.
    pub is_called_so: bool,
    /// Among the first rows.
    pub dates: u64,
}

impl Profiler<'_, '_> {
    /// Whether a column of a snapshot says how much there is, and not how much moved.
    pub fn is_level(&self, snapshot: &Snapshot, id: ColumnId) -> bool {
        let column = self.catalog().column(id);
        let is_table_of_levels = snapshot.is_called_so || table_says(self.catalog().table(id.table), LEVELS);
        // Beside its levels, such a table often has each day's flows, under names of their own.
        let is_plain_quantity =
            says_only(&column.name, &format!("{QUANTITIES} {}", self.catalog().table(id.table).name));
        let says_stock = column_says(column, "stock hand 库存");
        column.ty.is_number()
            && !is_identifier(column)
            && (says_stock || !column_says(column, FLOWS))
            && ((is_table_of_levels && is_plain_quantity) || column_says(column, LEVELS))
    }

    /// With whether a name calls it a snapshot.
    fn suggested_snapshot_date(&self, id: TableId) -> Option<(ColumnId, bool)> {
        let catalog = self.catalog();
        let table = catalog.table(id);
        let times: Vec<ColumnId> = self.columns(id).filter(|&column| is_time(catalog.column(column))).collect();
        let is_named =
            |&&column: &&ColumnId| is_snapshot_date(catalog, column) || column_says(catalog.column(column), SNAPSHOT);
        if let Some(&date) = times.iter().find(is_named) {
            return Some((date, true));
        }
        let in_key = times.iter().find(|time| table.keys().any(|key| key.contains(&time.position)));
        let date = *in_key.or(times.first())?;
        let is_called_so = table_says(table, SNAPSHOT);
        let has_level =
            |column: ColumnId| catalog.column(column).ty.is_number() && column_says(catalog.column(column), LEVELS);
        let holds_levels = (table_says(table, LEVELS) || self.columns(id).any(has_level)) && !table_says(table, FLOWS);
        (is_called_so || holds_levels).then_some((date, is_called_so))
    }

    pub fn snapshot(&self, id: TableId) -> Option<Snapshot> {
        let table = self.catalog().table(id);
        if table.dating != Dating::Unknown {
            return None;
        }
        let (date, is_called_so) = self.suggested_snapshot_date(id)?;
        let mut things: Vec<ColumnId> = match table.keys().find(|key| key.contains(&date.position)) {
            Some(key) => key.iter().map(|&position| ColumnId { table: id, position }).collect(),
            None => self.identifiers(id),
        };
        if things.is_empty() {
            things.extend(
                self.columns(id).filter(|&column| self.catalog().column(column).ty == sqlmend_catalog::Type::Text),
            );
        }
        things.retain(|&column| column != date && self.guard.access().allows_column(column));
        let date_name = self.sql(date);
        let grouping = if things.is_empty() { String::new() } else { format!("GROUP BY {}", self.list(&things)) };
        things.push(date);
        let sql = format!(
            "SELECT COUNT(*), SUM(dates), SUM(n), MAX(dates) FROM \
             (SELECT COUNT(DISTINCT {date_name}) AS dates, COUNT(*) AS n FROM {} AS first_rows {grouping}) AS things",
            self.first_rows(&things)
        );
        let all_dates = self.sampled(&[date], &format!("COUNT(DISTINCT {date_name})"));
        let counts = self.rows(id, sql)?;
        let dates = all_dates?.number(0)?;
        let thing_count = counts.number(0)?;
        let copies = counts.number(1)?;
        let row_count = counts.number(2)?;
        let recurs = copies >= LEAST_DATES_A_THING * thing_count;
        let is_regular = copies == row_count && copies >= LEAST_DENSITY * thing_count * dates;
        // One date of a large snapshot can fill the sample.
        let fills_sample = row_count >= SAMPLE_ROWS as f64 && dates <= 2.0;
        let is_confirmed = if is_called_so { recurs || fills_sample } else { recurs && is_regular };
        is_confirmed.then_some(Snapshot { date, is_called_so, dates: dates as u64 })
    }
}
