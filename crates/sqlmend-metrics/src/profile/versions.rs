//! Tables with a row for each version of a thing.

use sqlmend_catalog::{ColumnId, TableId};

use super::Profiler;
use super::names::{column_says, is_time, table_says};

const VALIDITY: &str = "valid effective eff scd 生效 有效 shengxiao sxrq";
const BEGINS: &str = "from start begin since 开始 起 kaishi ksrq";
const ENDS: &str = "to end until thru through upto 结束 止 jieshu jsrq";
const EXPIRES: &str = "expiry expiration expires expired exp 失效 shixiao";
const HISTORY: &str = "history hist his scd version dim zipper 拉链 历史 lalian";

#[derive(Clone, Debug)]
pub struct Versions {
    pub from: ColumnId,
    pub to: ColumnId,
    /// A version ends on the day before the next begins, and not at the same moment.
    pub includes_end: bool,
    /// Each row has an id of its own and no name speaks of history, so they may be things such as contracts.
    pub may_be_things: bool,
}

impl Versions {
    /// The condition for the version that held at a time, with each part spelt so.
    pub fn holding_at(&self, time: &str, from: &str, to: &str) -> String {
        let before = if self.includes_end { "<=" } else { "<" };
        format!("{from} <= {time} AND ({to} IS NULL OR {time} {before} {to})")
    }
}

impl Profiler<'_, '_> {
    fn is_called_history(&self, table: TableId) -> bool {
        let marks_current = |id: ColumnId| column_says(self.catalog().column(id), "current latest 当前 最新");
        table_says(self.catalog().table(table), HISTORY) || self.columns(table).any(marks_current)
    }

    fn suggested_validity(&self, table: TableId) -> Option<[ColumnId; 2]> {
        let catalog = self.catalog();
        let has = |id: ColumnId, words: &'static str| column_says(catalog.column(id), words);
        let may_be_time = |id: ColumnId| is_time(catalog.column(id)) || has(id, VALIDITY);
        let ends = |&id: &ColumnId| may_be_time(id) && (has(id, ENDS) || has(id, EXPIRES));
        let to = self.columns(table).find(ends)?;
        let begins = |&id: &ColumnId| {
            id != to && may_be_time(id) && (has(id, BEGINS) || (has(id, VALIDITY) && is_time(catalog.column(id))))
        };
        let from = self.columns(table).find(begins)?;
        (has(from, VALIDITY) || self.is_called_history(table)).then_some([from, to])
    }

    /// Confirmed where a thing has several rows, and no two of them hold at once.
    pub fn versions(&self, table: TableId) -> Option<Versions> {
        let [from, to] = self.suggested_validity(table)?;
        let in_key = self.catalog().table(table).keys().find(|key| key.len() > 1 && key.contains(&from.position));
        let candidates: Vec<Vec<ColumnId>> = match in_key {
            Some(key) => {
                vec![key.iter().map(|&position| ColumnId { table, position }).filter(|id| *id != from).collect()]
            }
            None => self.identifiers(table).into_iter().take(3).map(|id| vec![id]).collect(),
        };
        let from_name = self.sql(from);
        let to_name = self.sql(to);
        for thing in candidates {
            let sql = format!(
                "SELECT COUNT(*), COUNT(CASE WHEN ends = next_begins THEN 1 END), COUNT(CASE WHEN ends < next_begins THEN 1 END) \
                 FROM (SELECT {to_name} AS ends, LEAD({from_name}) OVER (PARTITION BY {} ORDER BY {from_name}) AS next_begins \
                 FROM {} AS first_rows) AS versions WHERE next_begins IS NOT NULL",
                self.list(&thing),
                self.first_rows(&[&thing[..], &[from, to]].concat())
            );
            let Some(counts) = self.rows(table, sql) else { continue };
            let followed = counts.number(0)?;
            let touching = counts.number(1)?;
            if followed > 0.0 && touching + counts.number(2)? >= 0.95 * followed {
                let stored = self.catalog().table(table);
                let may_be_things =
                    sqlmend_sql::links::key_position(stored).is_some() && !self.is_called_history(table);
                return Some(Versions { from, to, includes_end: touching == 0.0, may_be_things });
            }
        }
        None
    }
}
