//! XLSX, XLS and ODS. A formula counts for the value that was saved with it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use calamine::{Data, DataRef, Reader, SheetType, Sheets as Book};
use sqlmend_catalog::{ImportNote, sentence};

use super::{MAX_COLUMNS, Merge, Row, Sheet, Sheets, Visitor, merges, too_wide};
use crate::import::notes::{Lines, Notes, doubt};
use crate::import::{Fallible, Fault};

const MAX_BYTES: u64 = 500 << 20;
const MAX_UNPACKED_BYTES: u64 = 2 << 30;

struct Worksheet {
    book: Rc<RefCell<Book<BufReader<File>>>>,
    title: String,
    merges: Vec<Merge>,
    expected_rows: u64,
    formulas: BTreeMap<u32, Formulas>,
}

/// The formulas of one column.
#[derive(Default)]
struct Formulas {
    without_value: Lines,
    /// Some programs write 0 for a result that they have not worked out.
    zeros: u64,
    all: u64,
}

impl Formulas {
    fn add(&mut self, line: u64, value: &DataRef) {
        self.all += 1;
        self.zeros += u64::from(matches!(value, DataRef::Int(0) | DataRef::Float(0.0)));
        if *value == DataRef::Empty {
            self.without_value.add(line);
        }
    }

    fn doubt(&self) -> Option<ImportNote> {
        let unsaved = sentence!("has formulas with no saved result, which count as empty; open and save the workbook");
        let zeros = || {
            doubt(sentence!(
                "has formulas whose saved results are all 0, so they may never have been worked out; open and save the workbook"
            ))
        };
        self.without_value.doubt(unsaved).or_else(|| (self.all > 1 && self.zeros == self.all).then(zeros))
    }
}

fn push(row: &mut Row, value: &Data) {
    match value {
        Data::Int(number) => row.push(&number.to_string(), true),
        // A spreadsheet shows fifteen digits. The rest are the noise of its arithmetic.
        Data::Float(number) => row.push(&format!("{number:.14e}").parse().unwrap_or(*number).to_string(), true),
        Data::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let seconds = (moment.as_f64().abs() * 86_400.0).round() as u64;
            let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
            row.push(&format!("{sign}{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60), false)
        }
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            row.push(&format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}"), false)
        }
        other => row.push(&other.to_string(), false),
    }
}

/// Gathers cells, given from the top left on with their row and column, into rows.
fn gather(cells: impl Iterator<Item = Fallible<((u32, u32), Data)>>, each: Visitor) -> Fallible<()> {
    let mut row = Row::default();
    for cell in cells.filter(|cell| !matches!(cell, Ok((_, Data::Empty)))) {
        let ((index, column), value) = cell?;
        if u64::from(index) + 1 != row.line {
            if row.line > 0 && !each(&row)? {
                return Ok(());
            }
            row.start(u64::from(index) + 1);
        }
        if column as usize >= MAX_COLUMNS {
            return Err(too_wide());
        }
        (row.len()..column as usize).for_each(|_| row.push("", false));
        push(&mut row, &value);
    }
    (row.line > 0).then(|| each(&row)).transpose().map(drop)
}

impl Sheet for Worksheet {
    fn read(&mut self, each: Visitor) -> Fallible<()> {
        match &mut *self.book.borrow_mut() {
            // Cell by cell, because a whole range takes memory for every empty cell between the filled ones.
            Book::Xlsx(book) => {
                let mut reader = book.worksheet_cells_reader(&self.title)?;
                self.expected_rows = reader.dimensions().end.0.into();
                self.formulas.clear();
                let cells = std::iter::from_fn(|| reader.next_cell_with_formula().transpose()).map(|cell| {
                    let cell = cell?;
                    if cell.formula.is_some() {
                        self.formulas.entry(cell.pos.1).or_default().add(u64::from(cell.pos.0) + 1, &cell.value);
                    }
                    Ok((cell.pos, cell.value.into()))
                });
                gather(cells, each)
            }
            book => {
                let range = book.worksheet_range(&self.title)?;
                let (top, left) = range.start().unwrap_or_default();
                self.expected_rows = range.height() as u64;
                gather(
                    range
                        .used_cells()
                        .map(|(row, column, value)| Ok(((top + row as u32, left + column as u32), value.clone()))),
                    each,
                )
            }
        }
    }

    fn expected_rows(&self) -> u64 {
        self.expected_rows
    }

    fn notes(&self) -> Notes {
        let of_column = |(column, formulas): (&u32, &Formulas)| {
            Some(ImportNote { column: Some(*column as usize), ..formulas.doubt()? })
        };
        self.formulas.iter().filter_map(of_column).collect()
    }

    fn merges(&self) -> &[Merge] {
        &self.merges
    }
}

/// An archive may lie about its size, so each part is held to what it declares.
fn check_size(path: &Path) -> Fallible<()> {
    let too_large =
        |what: &str, bytes: u64| Err(Fault::Refused(format!("it {what} {} MB; export it as CSV", bytes >> 20)));
    if path.metadata()?.len() > MAX_BYTES {
        return too_large("is larger than", MAX_BYTES);
    }
    let Ok(mut archive) = zip::ZipArchive::new(BufReader::new(File::open(path)?)) else { return Ok(()) };
    let mut total = 0u64;
    for index in 0..archive.len() {
        let mut part = archive.by_index(index)?;
        let declared = part.size();
        total = total.saturating_add(declared);
        if total > MAX_UNPACKED_BYTES {
            return too_large("unpacks to more than", MAX_UNPACKED_BYTES);
        }
        if io::copy(&mut part.by_ref().take(declared + 1), &mut io::sink())? > declared {
            return Err(Fault::Unreadable("a part is larger than it claims".into()));
        }
    }
    Ok(())
}

pub(super) fn open(path: &Path, is_archive: bool) -> Fallible<Sheets> {
    check_size(path)?;
    let mut book = match path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("xls")) {
        true if is_archive => Book::Xlsx(calamine::open_workbook(path)?),
        _ => calamine::open_workbook_auto(path)?,
    };
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let titles: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    let merged = merges::of(&mut book, path, &titles)?;
    let book = Rc::new(RefCell::new(book));
    let sheet = |(title, merges): (String, Vec<Merge>)| -> (_, Box<dyn Sheet>) {
        (
            Some(title.clone()),
            Box::new(Worksheet { book: Rc::clone(&book), title, merges, expected_rows: 0, formulas: BTreeMap::new() }),
        )
    };
    Ok(titles.into_iter().zip(merged).map(sheet).collect())
}
