//! Imports a file, or a folder of files, into a cached SQLite database. The originals are only read.

mod body;
mod cache;
mod clocks;
mod columns;
mod formats;
mod kinds;
mod layout;
mod loading;
mod moments;
mod notes;
mod numbers;
mod parquet_parts;
mod parquet_table;
mod spellings;
mod totals;

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sqlmend_catalog::Sentence;

pub(crate) use self::cache::Files;
pub(crate) use self::formats::Format;

/// The name of the thread that imports. A format's library may panic on a damaged file, which is caught and reported.
pub const IMPORT_THREAD: &str = "import";

/// Settles what a file leaves open. By default each is read from the file, and a file that does not tell is refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct ImportOptions {
    pub date_order: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    /// A text file's, such as `gbk` or `windows-1252`.
    pub encoding: Option<String>,
    /// Counted from 1. With 0, there is no header.
    pub header_row: Option<u64>,
    pub total_rows: Option<TotalRows>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DateOrder {
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DecimalMark {
    Point,
    Comma,
}

/// What to do with rows that are labelled as totals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TotalRows {
    Keep,
    Drop,
}

/// What a person waiting for an import should be told.
#[derive(Clone, Debug, PartialEq)]
pub enum ImportProgress {
    Reading {
        table: String,
        rows: u64,
        expected_rows: u64,
    },
    Decided(Sentence),
    /// The import ends here, and an option would settle it.
    Asks(Ambiguity),
}

/// What a file leaves open.
#[derive(Clone, Debug, PartialEq)]
pub struct Ambiguity {
    pub question: Sentence,
    /// The field of [`ImportOptions`] that settles it, and the values that it can take.
    pub option: &'static str,
    pub values: [&'static str; 2],
}

/// How files are imported, and where to.
#[derive(Clone, Default)]
pub struct Importing {
    pub options: ImportOptions,
    /// With none, a temporary one.
    pub folder: Option<PathBuf>,
    /// The zone in which a file's instants are given. By default, the system's.
    pub timezone: Option<jiff::tz::TimeZone>,
    pub report: Option<Arc<dyn Fn(ImportProgress) + Send + Sync>>,
}

#[derive(Debug)]
enum Fault {
    /// Names the cause, and the way out.
    Refused(String),
    Ambiguous(Ambiguity),
    /// In the words of the format's library.
    Unreadable(String),
}

type Fallible<T> = Result<T, Fault>;

impl<E: std::error::Error> From<E> for Fault {
    fn from(cause: E) -> Self {
        Self::Unreadable(cause.to_string())
    }
}

impl Importing {
    fn zone(&self) -> jiff::tz::TimeZone {
        self.timezone.clone().unwrap_or_else(jiff::tz::TimeZone::system)
    }

    fn tell(&self, progress: ImportProgress) {
        self.report.iter().for_each(|report| report(progress.clone()));
    }
}

/// Whether a file of this name is one to import, and not a database.
pub fn is_importable(path: &Path) -> bool {
    Format::of(path).is_some()
}
