//! Each file format, as sheets of rows of text.

mod delimited;
mod json_lines;
mod markup;
mod merges;
mod text;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use csv::StringRecord;

use super::notes::Notes;
use super::{DecimalMark, Fallible, Fault, ImportOptions};

pub(super) const NAMES: &str = "CSV, TSV, XLSX, XLS, ODS, JSON Lines or Parquet";
/// SQLite's own limit.
pub(super) const MAX_COLUMNS: usize = 2_000;
pub(super) const MAX_FILE_BYTES: u64 = 20 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Delimited,
    Workbook,
    JsonLines,
    Parquet,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub text: &'a str,
    /// The file itself says that it is a number, so it has a decimal point whatever people typed elsewhere.
    pub is_number: bool,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    /// As the person's editor counts, from 1. A row of text whose cells hold line breaks starts before it ends.
    pub first_line: u64,
    pub line: u64,
    texts: StringRecord,
    numbers: Vec<bool>,
}

#[derive(Clone)]
pub(super) struct Merge {
    pub lines: RangeInclusive<u64>,
    pub columns: RangeInclusive<usize>,
}

pub(super) type Visitor<'a> = &'a mut dyn FnMut(&Row) -> Fallible<bool>;

pub(super) trait Sheet {
    /// Gives each row, from the top, until `each` says false.
    fn read(&mut self, each: Visitor) -> Fallible<()>;

    /// Roughly, for showing progress.
    fn expected_rows(&self) -> u64;

    /// For a format that names its columns itself.
    fn declared_headings(&self) -> Option<Vec<String>> {
        None
    }

    fn merges(&self) -> &[Merge] {
        &[]
    }

    fn separator(&self) -> Option<u8> {
        None
    }

    /// What was decided in reading it. A note's column is its place in the sheet.
    fn notes(&self) -> Notes {
        Vec::new()
    }
}

/// A file's sheets, each with its title if the format has them.
type Sheets = Vec<(Option<String>, Box<dyn Sheet>)>;

impl Cell<'_> {
    /// Whether it is a number, under either decimal mark.
    pub fn is_figure(self) -> bool {
        self.number(DecimalMark::Point).or_else(|| self.number(DecimalMark::Comma)).is_some()
    }
}

/// Exports wrap a code as a formula, so that a spreadsheet keeps its zeros.
fn unwrapped(text: &str) -> &str {
    let text = text.trim();
    text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

impl Row {
    /// Empties it, to be filled as this line.
    pub fn start(&mut self, line: u64) {
        self.first_line = line;
        self.line = line;
        self.texts.clear();
        self.numbers.clear();
    }

    pub fn push(&mut self, text: &str, is_number: bool) {
        self.texts.push_field(text);
        self.numbers.push(is_number);
    }

    pub fn len(&self) -> usize {
        self.texts.len()
    }

    /// Without the spaces around it. Past the row's end it is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> Cell<'_> {
        let text = self.texts.get(index).unwrap_or_default();
        let is_bare = |byte: Option<&u8>| byte.is_none_or(|byte| byte.is_ascii_graphic() && *byte != b'=');
        let text =
            if is_bare(text.as_bytes().first()) && is_bare(text.as_bytes().last()) { text } else { unwrapped(text) };
        Cell { text, is_number: self.numbers.get(index) == Some(&true) }
    }

    /// Whether a space follows one of its separators.
    pub fn is_padded(&self) -> bool {
        self.texts.iter().skip(1).any(|text| text.starts_with(' '))
    }

    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.len()).map(|index| self.cell(index))
    }
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "txt" => Self::Delimited,
            "xlsx" | "xlsm" | "xls" | "ods" => Self::Workbook,
            "jsonl" | "ndjson" => Self::JsonLines,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }
}

pub(super) fn too_wide() -> Fault {
    Fault::Refused(format!("it has more than {MAX_COLUMNS} columns; remove those that are not needed"))
}

pub(super) fn open(path: &Path, options: &ImportOptions) -> Fallible<Sheets> {
    let file = File::open(path).map_err(|cause| Fault::Refused(format!("it cannot be opened: {cause}")))?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(Fault::Refused(format!(
            "it is larger than {} GB; load it into a database server",
            MAX_FILE_BYTES >> 30
        )));
    }
    // Exports are often named for the program that should open them, whatever they hold.
    let mut opening = Vec::new();
    file.take(4).read_to_end(&mut opening)?;
    let is_named_workbook = Format::of(path) == Some(Format::Workbook);
    let is_archive = opening.starts_with(b"PK") && is_named_workbook;
    if is_archive || opening == [0xd0, 0xcf, 0x11, 0xe0] {
        return workbook::open(path, is_archive);
    }
    let text = text::Text::open(path, options)?;
    let only: Box<dyn Sheet> = match Format::of(path) {
        Some(Format::JsonLines) => Box::new(json_lines::JsonLines::open(text)?),
        _ if is_named_workbook && text.sample.trim_start().starts_with('<') => Box::new(markup::Markup(text)),
        _ => Box::new(delimited::Delimited::open(text)?),
    };
    Ok(vec![(None, only)])
}
