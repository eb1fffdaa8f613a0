//! The semantic file as it is written. The doc comments here are the descriptions in its JSON Schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::Grain;

/// A fault in the file, with its place.
#[derive(Clone, Debug, PartialEq)]
pub struct SemanticError {
    file: String,
    pub line: u64,
    pub cause: String,
}

/// A value, and the line that it is on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct At<T> {
    pub value: T,
    pub line: u64,
}

/// One text, or a list of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts(pub Vec<String>);

/// What a database's tables mean, for sqlmend.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SemanticFile {
    #[serde(skip)]
    pub(super) name: String,
    /// The month, from 1 to 12, in which the year and its first quarter begin.
    pub(super) fiscal_year_start: Option<At<i8>>,
    pub(super) week_start: Option<WeekStart>,
    /// By `table` or `schema.table`.
    pub(super) tables: Option<BTreeMap<At<String>, Option<TableEntry>>>,
    /// Keys that the database does not declare.
    pub(super) relationships: Option<Vec<Relationship>>,
    /// Words of the business that stand for a filter, or for something that the data does not hold.
    pub(super) terms: Option<BTreeMap<At<String>, TermEntry>>,
    /// What people can split and filter metrics by, each under a name.
    pub(super) dimensions: Option<BTreeMap<At<String>, DimensionEntry>>,
    pub(super) metrics: Option<BTreeMap<At<String>, MetricEntry>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum WeekStart {
    #[serde(alias = "Monday")]
    Monday,
    #[serde(alias = "Saturday")]
    Saturday,
    #[serde(alias = "Sunday")]
    Sunday,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TableEntry {
    pub description: Option<String>,
    /// Other names, in any language.
    pub synonyms: Option<Texts>,
    /// The columns that identify one row.
    pub grain: Option<At<Texts>>,
    /// The column that usually dates a row.
    pub time: Option<At<String>>,
    /// The date column of a table that holds a whole copy for each date. It is also the table's time.
    pub snapshot: Option<At<String>>,
    /// Says that the rows of different dates add up, for a table that looks like a snapshot and is not one.
    pub additive: Option<bool>,
    /// House rules, by name: rows that are left out unless a request includes them.
    pub exclude: Option<BTreeMap<At<String>, ExclusionEntry>>,
    /// A key of `grain` can arrive twice. Its row with the latest value in this column counts.
    pub repeats: Option<At<String>>,
    /// Two columns, for a table with a row for each version: from, and up to but not including. NULL is open-ended.
    pub valid: Option<At<Texts>>,
    /// The table to read in place of this stale one.
    pub replaced_by: Option<At<String>>,
    /// dbt's entities, by which a field such as `customer__region` is joined.
    pub entities: Option<BTreeMap<At<String>, EntityEntry>>,
    /// dbt's partition dimensions, each with its column. A join by an entity also matches those that both tables have.
    pub partitions: Option<BTreeMap<String, At<String>>>,
    pub columns: Option<BTreeMap<At<String>, Option<ColumnEntry>>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ColumnEntry {
    pub description: Option<String>,
    pub synonyms: Option<Texts>,
    /// Such as cents.
    pub unit: Option<String>,
    /// What each stored code is called.
    pub labels: Option<BTreeMap<String, Texts>>,
    /// The column that gives this amount's currency. It adds up only within one value of that column.
    pub currency: Option<At<String>>,
    /// Stored values that mean NULL.
    pub missing: Option<Vec<serde_json::Value>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExclusionEntry {
    /// Rows for which this is true are left out. False and NULL stay.
    pub when: At<String>,
    /// Rows that refer to an excluded row, at any distance along keys, go too.
    #[serde(default)]
    pub cascade: bool,
    pub synonyms: Option<Texts>,
    #[expect(dead_code, reason = "it is for those who read the file")]
    pub description: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum EntityKind {
    Primary,
    Unique,
    Natural,
    Foreign,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EntityEntry {
    #[serde(rename = "type")]
    pub kind: EntityKind,
    /// A primary entity that only names the table's rows has none.
    pub column: Option<At<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DimensionEntry {
    pub description: Option<String>,
    pub synonyms: Option<Texts>,
    /// The table in which unqualified columns are looked for.
    pub table: Option<At<String>>,
    /// A `table.column`, or an expression.
    pub sql: At<String>,
    /// The referring `table.column`s to follow, where two ways lead to its table.
    pub via: Option<At<Texts>>,
    /// Makes a time into the first day of such a period.
    pub grain: Option<Grain>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OverTime {
    #[default]
    Last,
    First,
    Average,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Meaning {
    Dbt,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ConversionEntry {
    /// The metric whose rows come first, such as visits.
    pub metric: At<String>,
    /// Each field of that metric's rows, with the field of this one's that must equal it.
    pub on: BTreeMap<String, String>,
    /// Such as `7 days`. By default, at any later time.
    pub within: Option<At<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Relationship {
    /// The referring `table.column`, or a list of them.
    pub from: At<Texts>,
    /// The key that it refers to.
    pub to: At<Texts>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TermEntry {
    pub description: Option<String>,
    pub synonyms: Option<Texts>,
    pub table: Option<At<String>>,
    /// Conditions on the table that the term stands for.
    pub filters: Option<At<Texts>>,
    /// Why the data cannot answer a question about it.
    pub unanswerable: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MetricEntry {
    pub description: Option<String>,
    /// A name that two metrics share makes a question ask which is meant.
    pub synonyms: Option<Texts>,
    /// The table whose rows are measured. A metric that is made of others has none.
    pub table: Option<At<String>>,
    /// An aggregate such as `SUM(total_cents) / 100.0`, or arithmetic on other metrics such as `{revenue} - {refunds}`.
    pub sql: Option<At<String>>,
    /// In place of `sql`, another metric: moved by `shift`, widened by `since` or `window`, or narrowed by `filters`.
    pub of: Option<At<String>>,
    /// How much earlier: `1 month`, `1 year`, `1 period`, or `start of month`.
    pub shift: Option<At<String>>,
    /// From the start of the `year`, `quarter`, `month` or `week`, or from the `start` of the data.
    pub since: Option<At<String>>,
    /// The days that end where the period ends, such as `7 days`.
    pub window: Option<At<String>>,
    /// On a snapshot, which of a period's dates counts.
    pub over_time: Option<OverTime>,
    /// A time field that `over_time` chooses by, among the metric's own rows and not the whole table's.
    pub snapshot: Option<At<String>>,
    /// With `snapshot`, fields for each value of which the date is chosen anew.
    pub per: Option<At<Texts>>,
    /// Makes it count conversions: each row belongs to the latest earlier row of another metric.
    pub follows: Option<ConversionEntry>,
    /// The referring `table.column`s to follow, where two ways lead to a table that it reads.
    pub via: Option<At<Texts>>,
    /// With `dbt`, a missing value is NULL, and time is counted in days as MetricFlow counts it.
    pub meaning: Option<Meaning>,
    /// The number that stands for a missing value.
    pub fill_nulls_with: Option<i64>,
    /// With dbt's meaning, a day with no rows still counts as a day.
    #[serde(default)]
    pub join_to_timespine: bool,
    /// It is only a part of other metrics, and cannot be asked for.
    #[serde(default)]
    pub hidden: bool,
    /// How many decimals it is shown with.
    pub decimals: Option<u8>,
    /// Other aggregates that give the same number. A model is shown them.
    pub equivalents: Option<At<Texts>>,
    /// Conditions that every measured row must meet.
    pub filters: Option<At<Texts>>,
    /// The column that dates it; by default, the table's. Several make a question ask which is meant.
    pub time: Option<At<Texts>>,
    /// With `percent`, the value is a fraction, and is shown as a percentage.
    pub unit: Option<String>,
    /// Columns that it depends on, beside those in its SQL.
    pub columns: Option<At<Texts>>,
    /// The dimensions or `table.column`s by which a change in it is explained.
    pub dimensions: Option<At<Texts>>,
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_saphyr::Spanned::deserialize(deserializer)
            .map(|found| Self { line: found.referenced.line(), value: found.value })
    }
}

impl<T: JsonSchema> JsonSchema for At<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<'de> Visitor<'de> for Texts {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a text or a list of texts; put it in quotes if it looks like something else")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(text) = list.next_element()? {
            self.0.push(text);
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl JsonSchema for Texts {
    fn schema_name() -> Cow<'static, str> {
        "Texts".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        schemars::json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}

impl Texts {
    /// Names, however many stand in one text between commas.
    pub fn of(texts: &Option<Self>) -> Vec<String> {
        let names = texts.iter().flat_map(|texts| &texts.0).flat_map(|text| text.split([',', '，', '、']));
        names.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect()
    }
}

impl fmt::Display for SemanticError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, line {}: {}", self.file, self.line, self.cause)
    }
}

impl SemanticFile {
    /// `name` is what errors call the file.
    pub fn parse(name: &str, text: &str) -> Result<Self, SemanticError> {
        // The default budget of nodes is too small for thousands of tables.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            budget: serde_saphyr::budget! { max_nodes: 4_000_000, max_events: 8_000_000 },
        };
        let file: Option<Self> = serde_saphyr::from_str_with_options(text, options).map_err(|error| {
            let line = error.location().map_or(1, |place| place.line());
            let cause = error
                .without_snippet()
                .to_string()
                .replace("invalid i8", "write the month as a number, from 1 to 12")
                .replace("set DuplicateKeyPolicy in Options if acceptable", "rename or remove one");
            let cause = cause.split(" at line ").next().unwrap_or_default();
            SemanticError { file: name.to_owned(), line, cause: cause.to_owned() }
        })?;
        Ok(Self { name: name.to_owned(), ..file.unwrap_or_default() })
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    pub fn fault(&self, line: u64, cause: impl fmt::Display) -> SemanticError {
        SemanticError { file: self.name.clone(), line, cause: cause.to_string() }
    }

    /// The metric or dimension whose entry holds this line.
    pub fn entry_at(&self, line: u64) -> Option<&str> {
        let metrics = self.metrics.iter().flat_map(BTreeMap::keys);
        let names = metrics.chain(self.dimensions.iter().flat_map(BTreeMap::keys));
        names.filter(|name| name.line <= line).max_by_key(|name| name.line).map(|name| name.value.as_str())
    }
}
