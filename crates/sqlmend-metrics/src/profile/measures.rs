//! What a column's values stand for: money in some currency, a time since 1970, "no value", or a document.

use sqlmend_catalog::{ColumnId, TableId, Type};

use super::Profiler;
use super::names::{column_says, is_identifier, is_time, says};

const CURRENCY: &str = "currency ccy curr 币种 货币 币别 bizhong huobi";
const MONEY: &str = "amount amt total subtotal price cost fee revenue value tax discount balance charge premium salary cent \
    金额 价 费 税 余额 jine je";
const CONVERTED: &str = "usd eur gbp cny rmb jpy chf cad aud hkd base home reporting converted settled settlement functional rate pct percent \
    结算 本位币 本币 人民币 美元 折 率";
const STAND_INS: [f64; 6] = [-1.0, -9.0, -99.0, -999.0, -9_999.0, -99_999.0];
const LISTED_KINDS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EpochUnit {
    Seconds,
    Milliseconds,
    Microseconds,
}

#[derive(Clone, Debug)]
pub struct StandIn {
    pub value: i64,
    pub rows: u64,
    /// No real value is next to it, so it is no end of the scale.
    pub stands_apart: bool,
}

impl EpochUnit {
    /// The one in which this number is a time between 1973 and 2100.
    pub fn of(number: f64) -> Option<Self> {
        let units = [Self::Seconds, Self::Milliseconds, Self::Microseconds];
        units.into_iter().find(|unit| (1e8..4.1e9).contains(&(number / unit.per_second() as f64)))
    }

    pub fn per_second(self) -> u64 {
        match self {
            Self::Seconds => 1,
            Self::Milliseconds => 1_000,
            Self::Microseconds => 1_000_000,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Seconds => "seconds",
            Self::Milliseconds => "milliseconds",
            Self::Microseconds => "microseconds",
        }
    }
}

impl<'r> Profiler<'_, 'r> {
    /// Going by names alone, and only where the table has amounts.
    pub fn currency_column(&self, table: TableId) -> Option<ColumnId> {
        let names_currency = |&id: &ColumnId| {
            let column = self.catalog().column(id);
            let is_code = column.ty == Type::Text || is_identifier(column);
            is_code && column_says(column, CURRENCY) && !column_says(column, "base home reporting 本位")
        };
        let currency = self.columns(table).find(names_currency)?;
        let is_list_of_currencies = self.catalog().table(table).is_unique_on(&[currency.position]);
        (!is_list_of_currencies && self.columns(table).any(|id| self.is_amount(id))).then_some(currency)
    }

    /// Whether it is money, and neither its name nor its comment says which currency.
    pub fn is_amount(&self, id: ColumnId) -> bool {
        let column = self.catalog().column(id);
        let is_converted =
            column_says(column, CONVERTED) || says(column.comment.as_deref().unwrap_or_default(), CONVERTED);
        self.is_money(id) && !is_converted
    }

    pub fn is_money(&self, id: ColumnId) -> bool {
        let column = self.catalog().column(id);
        column.ty.is_number()
            && column_says(column, MONEY)
            && !is_identifier(column)
            && !column_says(column, "count qty quantity item unit weight rate pct percent 数量 率")
    }

    pub fn currency_count(&self, currency: ColumnId) -> Option<u64> {
        Some(self.sampled(&[currency], &format!("COUNT(DISTINCT {})", self.sql(currency)))?.number(0)? as u64)
    }

    pub fn may_hold_epochs(&self, id: ColumnId) -> bool {
        let column = self.catalog().column(id);
        column.ty == Type::Integer && (is_time(column) || column_says(column, "epoch unix ctime mtime"))
    }

    /// The unit that both its earliest and its latest value have. A 0 stands for no time.
    pub fn epoch_unit(&self, column: ColumnId) -> Option<EpochUnit> {
        let range = self.sampled(&[column], &format!("MIN(NULLIF({0}, 0)), MAX({0})", self.sql(column)))?;
        let unit = EpochUnit::of(range.number(0)?)?;
        (EpochUnit::of(range.number(1)?) == Some(unit)).then_some(unit)
    }

    /// A value such as -1 or -999 that is the only one below zero.
    pub fn stand_in(&self, column: ColumnId) -> Option<StandIn> {
        let stored = self.catalog().column(column);
        let may_be_below_zero = column_says(
            stored,
            "temp temperature celsius degree delta change offset balance profit margin 温度 变动 余额 利润",
        );
        if !stored.ty.is_number() || is_identifier(stored) || may_be_below_zero {
            return None;
        }
        let items = format!(
            "MIN({0}), MAX(CASE WHEN {0} < 0 THEN {0} END), COUNT(CASE WHEN {0} < 0 THEN 1 END), \
             MIN(CASE WHEN {0} >= 0 THEN {0} END), MAX({0})",
            self.sql(column)
        );
        let seen = self.sampled(&[column], &items)?;
        let least = seen.number(0)?;
        // -1, 0 and 1 are a scale of their own.
        if !STAND_INS.contains(&least) || seen.number(1)? != least || seen.number(4)? <= 1.0 {
            return None;
        }
        let rows = seen.number(2)? as u64;
        let stands_apart = least <= -99.0 || (rows > 2 && seen.number(3)? - least > 1.0);
        Some(StandIn { value: least as i64, rows, stands_apart })
    }

    /// The keys that the first documents of a JSON column have.
    pub fn json_keys(&self, column: ColumnId) -> Option<Vec<String>> {
        let name = self.sql(column);
        let sql = format!(
            "SELECT {name} FROM {} AS first_rows WHERE {name} IS NOT NULL LIMIT 50",
            self.first_rows(&[column])
        );
        let mut keys = Vec::new();
        for document in self.rows(column.table, sql)?.column(0) {
            let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(&document.to_string()) else { continue };
            for (key, _) in fields {
                if !keys.contains(&key) && keys.len() < LISTED_KINDS {
                    keys.push(key);
                }
            }
        }
        Some(keys)
    }

    /// How many values it has, if they are few and each is in many rows, so that people may split by it.
    pub fn category_count(&self, column: ColumnId) -> Option<u64> {
        let counts = self.sampled(&[column], &format!("COUNT(DISTINCT {0}), COUNT({0})", self.sql(column)))?;
        let kinds = counts.number(0)?;
        (kinds > 1.0 && kinds <= LISTED_KINDS as f64 && 2.0 * kinds <= counts.number(1)?).then_some(kinds as u64)
    }
}
