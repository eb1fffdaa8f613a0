//! Columns that mark rows as deleted, as tests, or as made by robots.

use sqlmend_catalog::{Catalog, Column, ColumnId, TableId, Type};
use sqlmend_sql::spelling::stems;

use super::Profiler;
use super::names::{column_says, is_identifier, is_time, says, says_only};
use crate::house_text::is_not_true;

const DELETED: &str = "deleted delete del removed discarded voided 删除 作废 shanchu zuofei sfsc scbz";
const TEST: &str = "test testing sandbox demo internal dummy 测试 ceshi sfcs";
const ROBOT: &str = "bot robot crawler 机器人 爬虫";
const FLAG_WORDS: &str = "is has flag flg ind yn 是否 标志 标记 标识 shifou sfsc scbz sfcs";
const ROW_WORDS: &str = "account acct user customer order data record row mode soft logical logically fivetran sdc airbyte ab cdc \
    at on date dt time ts timestamp marked as was b biaozhi biaoji bz shijian 已 逻辑 时间 日期 数据 账户 账号 用户 订单";
const YES: &str = "'Y', 'y', '1', 'T', 't', 'true', 'TRUE', 'True', 'yes', 'Yes', 'YES', '是'";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagKind {
    Deleted,
    Test,
    Robot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    Truth,
    /// Set unless it is 0 or NULL.
    Number,
    Letter,
    /// Set unless it is NULL.
    Moment,
}

#[derive(Clone, Debug)]
pub struct Flag {
    pub column: ColumnId,
    pub kind: FlagKind,
    form: Form,
}

impl FlagKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Deleted => "deleted",
            Self::Test => "test",
            Self::Robot => "robot",
        }
    }

    /// With `|` between them: the words of a question that is about such rows.
    pub fn asked_by(self) -> &'static str {
        match self {
            Self::Deleted => "deleted|deletions|removed|closed|voided|ever|删除|作废|注销",
            Self::Test => "test|tests|sandbox|demo|internal|测试",
            Self::Robot => "bot|bots|robot|robots|crawlers|机器人|爬虫",
        }
    }
}

impl Flag {
    /// The condition that is true for its rows, with the column spelt so.
    pub fn marking(&self, spelt: &str) -> String {
        match self.form {
            Form::Truth => spelt.to_owned(),
            Form::Number => format!("{spelt} <> 0"),
            Form::Letter => format!("{spelt} IN ({YES})"),
            Form::Moment => format!("{spelt} IS NOT NULL"),
        }
    }

    /// The condition that keeps every other row, those with no flag too.
    pub fn keeping(&self, catalog: &Catalog, spelt: &str) -> String {
        match self.form {
            Form::Truth => is_not_true(catalog.dialect, spelt),
            Form::Number => format!("COALESCE({spelt}, 0) = 0"),
            Form::Letter => format!("COALESCE({spelt}, '') NOT IN ({YES})"),
            Form::Moment => format!("{spelt} IS NULL"),
        }
    }
}

fn form(column: &Column, kind: FlagKind) -> Option<Form> {
    // `del_date` is more often a delivery's, and `test_score` and `deleted_by` are no flags.
    let is_deletion_time = kind == FlagKind::Deleted && is_time(column) && !column_says(column, "del");
    let is_only_the_word = stems(&column.name).len() == 1 && column.name.is_ascii() && kind == FlagKind::Deleted;
    let is_flag =
        column_says(column, FLAG_WORDS) || is_only_the_word || column.name.to_lowercase().ends_with("_deleted");
    match column.ty {
        Type::Boolean => Some(Form::Truth),
        _ if is_identifier(column) => None,
        Type::Integer if is_flag || is_deletion_time => Some(Form::Number),
        _ if is_deletion_time => Some(Form::Moment),
        Type::Text if is_flag && column.enum_values.is_empty() => Some(Form::Letter),
        _ => None,
    }
}

impl Profiler<'_, '_> {
    /// Going by names alone.
    pub fn flags(&self, table: TableId) -> Vec<Flag> {
        let mut flags = Vec::new();
        for id in self.columns(table) {
            let column = self.catalog().column(id);
            for (kind, words) in [(FlagKind::Deleted, DELETED), (FlagKind::Test, TEST), (FlagKind::Robot, ROBOT)] {
                if !column_says(column, words) || column_says(column, "not non can 未 非") {
                    continue;
                }
                // `blood_test` and `hair_removed` are about something else.
                let about_the_row = format!("{words} {FLAG_WORDS} {ROW_WORDS} {}", self.catalog().table(table).name);
                if !says(&column.name, words) || says_only(&column.name, &about_the_row) {
                    flags.extend(form(column, kind).map(|form| Flag { column: id, kind, form }));
                }
            }
        }
        flags
    }

    /// How many of the first rows it marks.
    pub fn flagged_rows(&self, flag: &Flag) -> Option<u64> {
        let items = format!("COUNT(CASE WHEN {} THEN 1 END)", flag.marking(&self.sql(flag.column)));
        Some(self.sampled(&[flag.column], &items)?.number(0)? as u64)
    }
}
