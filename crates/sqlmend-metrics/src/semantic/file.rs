//! The semantic file as it is written. The doc comments here are the descriptions in its JSON Schema.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A fault in the file, with its place.
#[derive(Clone, Debug, PartialEq)]
pub struct SemanticError(pub String);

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
    pub sql: At<String>,
    /// Other aggregates that give the same number, such as one over the order's lines.
    pub equivalents: Option<At<Texts>>,
    /// Conditions that every measured row must meet.
    pub filters: Option<At<Texts>>,
    /// The column that dates it; by default, the table's. Several make a question ask which is meant.
    pub time: Option<At<Texts>>,
    pub unit: Option<String>,
    /// Columns that it depends on, beside those in its SQL.
    pub columns: Option<At<Texts>>,
    /// The `table.column`s by which a change in it is explained.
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
        out.write_str(&self.0)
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
            SemanticError(format!("{name}, line {line}: {}", cause.split(" at line ").next().unwrap_or_default()))
        })?;
        Ok(Self { name: name.to_owned(), ..file.unwrap_or_default() })
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }

    pub fn fault(&self, line: u64, cause: impl fmt::Display) -> SemanticError {
        SemanticError(format!("{}, line {line}: {cause}", self.name))
    }
}
