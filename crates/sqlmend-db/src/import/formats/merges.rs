//! Which cells of a workbook are merged.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{Dimensions, Sheets};
use quick_xml::events::{BytesStart, Event};

use super::Merge;
use crate::import::Fallible;

fn merge(Dimensions { start, end }: Dimensions) -> Merge {
    Merge { lines: u64::from(start.0) + 1..=u64::from(end.0) + 1, columns: start.1 as usize..=end.1 as usize }
}

/// calamine does not give these for ODS.
fn of_open_document(path: &Path) -> Fallible<Vec<Vec<Merge>>> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(archive.by_name("content.xml")?));
    let count = |tag: &BytesStart, name: &str| {
        let value = tag.try_get_attribute(format!("table:number-{name}").as_str()).ok().flatten();
        value
            .and_then(|found| found.value.parse::<u16>().map(u32::from).or(found.value.parse()).ok())
            .unwrap_or(1)
            .max(1)
    };
    let mut sheets = Vec::<Vec<Merge>>::new();
    let mut buffer = Vec::new();
    let mut row = 0;
    let mut next_row = 0u32;
    let mut column = 0u32;
    loop {
        buffer.clear();
        let tag = match reader.read_event_into(&mut buffer)? {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => return Ok(sheets),
            _ => continue,
        };
        match tag.name().as_ref() {
            "table:table" => (_, next_row) = (sheets.push(Vec::new()), 0),
            "table:table-row" => {
                (row, next_row, column) = (next_row, next_row.saturating_add(count(&tag, "rows-repeated")), 0)
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let end = (
                    row.saturating_add(count(&tag, "rows-spanned") - 1),
                    column.saturating_add(count(&tag, "columns-spanned") - 1),
                );
                if let Some(merges) = sheets.last_mut()
                    && end != (row, column)
                {
                    merges.push(merge(Dimensions { start: (row, column), end }));
                }
                column = column.saturating_add(count(&tag, "columns-repeated"));
            }
            _ => {}
        }
    }
}

/// For each of the sheets.
pub(super) fn of(book: &mut Sheets<BufReader<File>>, path: &Path, titles: &[String]) -> Fallible<Vec<Vec<Merge>>> {
    if matches!(book, Sheets::Ods(_)) {
        return Ok(of_open_document(path)?
            .into_iter()
            .chain(std::iter::repeat(Vec::new()))
            .take(titles.len())
            .collect());
    }
    let of_sheet = |title: &String| {
        let found = match book {
            Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(title)?,
            Sheets::Xls(book) => book.merge_cells_by_sheet_name(title)?,
            _ => Vec::new(),
        };
        Ok(found.into_iter().map(merge).collect())
    };
    titles.iter().map(of_sheet).collect()
}
