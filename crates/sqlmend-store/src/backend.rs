//! What the store needs from a database. Statements are written for SQLite, with numbered parameters.

use std::error::Error;

use async_trait::async_trait;

/// Never edit a released migration: add another.
pub(crate) const MIGRATIONS: [&str; 4] = [
    include_str!("migrations/1_history.sql"),
    include_str!("migrations/2_documents.sql"),
    include_str!("migrations/3_leases.sql"),
    include_str!("migrations/4_databases.sql"),
];
pub(crate) const NEWER_FORMAT: &str = "a newer sqlmend wrote it; upgrade sqlmend";
/// Milliseconds since 1970 by the database's clock, on which all servers agree.
pub(crate) const NOW: &str = "CAST(unixepoch('subsec') * 1000 AS INTEGER)";

pub(crate) type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Datum {
    Integer(i64),
    Text(Option<String>),
}

pub(crate) struct Row(pub std::vec::IntoIter<Datum>);

#[derive(Default)]
pub(crate) struct Done {
    pub rows: Vec<Row>,
    pub changed: usize,
}

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    async fn run(&self, sql: String, values: Vec<Datum>) -> Fallible<Done>;

    /// Gives up the space of deleted rows, which would otherwise keep their text.
    async fn compact(&self) -> Fallible<()>;

    fn place(&self) -> String;

    /// The setting that chooses another place.
    fn way_out(&self) -> &'static str;
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::backend::Datum::from($value)),*] };
}
pub(crate) use values;

impl From<i64> for Datum {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<Option<String>> for Datum {
    fn from(text: Option<String>) -> Self {
        Self::Text(text)
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(Some(text))
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// Each method takes the next column.
impl Row {
    pub fn integer(&mut self) -> Fallible<i64> {
        match self.0.next() {
            Some(Datum::Integer(number)) => Ok(number),
            _ => Err("a number is missing from it".into()),
        }
    }

    pub fn optional_text(&mut self) -> Option<String> {
        match self.0.next() {
            Some(Datum::Text(text)) => text,
            _ => None,
        }
    }

    pub fn text(&mut self) -> Fallible<String> {
        Ok(self.optional_text().ok_or("a text is missing from it")?)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Fallible<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }

    pub fn timestamp(&mut self) -> Fallible<jiff::Timestamp> {
        Ok(jiff::Timestamp::from_millisecond(self.integer()?)?)
    }
}
