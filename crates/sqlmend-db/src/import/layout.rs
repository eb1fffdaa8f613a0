//! Where the table is in a sheet: its header, and which of the rows below are its own.

use std::collections::HashSet;

use sqlmend_catalog::{ImportNote, sentence};

use super::columns::{is_missing, is_placeholder};
use super::formats::{Cell, Merge, Row, Sheet};
use super::notes::{Lines, Notes, doubt, note, quoted};
use super::{Fallible, Fault};

/// The header is looked for among this many rows that are not empty.
const TOP_ROWS: usize = 100;
/// A block of an account's details has at most this many rows.
const MOST_DETAILS: usize = 12;
const LONGEST_UNIT: usize = 12;

pub(super) struct Layout {
    /// As written. Empty where a column has none.
    pub headings: Vec<String>,
    /// The table's rows come after this one.
    pub last_header_line: u64,
    /// Those that hold numbers or dates in most of the first rows.
    pub value_columns: Vec<usize>,
    pub notes: Notes,
}

pub(super) fn filled(row: &Row) -> usize {
    row.cells().filter(|cell| !cell.text.is_empty()).count()
}

pub(super) fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
}

/// Years head columns as often as they fill them.
pub(super) fn values(row: &Row) -> usize {
    row.cells().filter(|cell| cell.is_value() && !is_year(cell.text)).count()
}

fn value_columns(rows: &[Row]) -> Vec<usize> {
    // A gap may end the table.
    let length =
        rows.windows(2).position(|pair| pair[1].first_line > pair[0].line + 1).map_or(rows.len(), |last| last + 1);
    let rows = &rows[..length.min(20)];
    let holds_values = |&index: &usize| {
        let cells: Vec<Cell> = rows.iter().map(|row| row.cell(index)).filter(|cell| !cell.text.is_empty()).collect();
        2 * cells.iter().filter(|cell| cell.is_value()).count() > cells.len()
    };
    (0..rows.iter().map(Row::len).max().unwrap_or_default()).filter(holds_values).collect()
}

/// Whether it has only words, and has them wherever these columns have numbers or dates.
pub(super) fn could_head(row: &Row, value_columns: &[usize]) -> bool {
    let is_heading = |&index: &usize| {
        let text = row.cell(index).text;
        !text.is_empty() && !is_missing(text) && !is_placeholder(text)
    };
    filled(row) > 1 && values(row) == 0 && !value_columns.is_empty() && value_columns.iter().all(is_heading)
}

/// How many rows from this one on are a title or a block of details, if a better header follows them.
fn rows_before_better_header(rows: &[Row]) -> Option<usize> {
    let heads = |&index: &usize| could_head(&rows[index], &value_columns(&rows[index + 1..]));
    let index = (1..rows.len().min(MOST_DETAILS + 1)).find(heads)?;
    let (block, [header, below @ ..]) = rows.split_at(index) else { return None };
    let first = &block[0];
    let is_apart = header.first_line > block[index - 1].line + 1;
    let is_narrower = block.iter().all(|row| filled(row) < filled(header));
    let repeats_first = header.cells().zip(first.cells()).all(|(own, other)| own.text.eq_ignore_ascii_case(other.text));
    // Prose has a space after its commas, where the table has none.
    let is_prose = first.is_padded() && !header.is_padded();
    let is_title = index == 1 && (is_apart || is_narrower || is_prose || values(first) > 0);
    let is_summary = is_apart && index == 2 && below.len() > 1;
    let is_details = is_narrower && (is_apart || !could_head(first, &value_columns(&block[1..])));
    let has_own_data = !is_data(first, block.get(1)) || is_narrower;
    (!repeats_first && !holds_units(header, below) && has_own_data && (is_title || is_summary || is_details))
        .then_some(index)
}

/// Whether a row is a title or a remark above the table, given the rows below it.
fn is_preamble(row: &Row, below: &[Row]) -> bool {
    let Some(next) = below.first() else { return false };
    let mut widths: Vec<usize> = below.iter().map(filled).collect();
    widths.sort_unstable();
    let own = filled(row);
    let usual = widths[widths.len() * 3 / 4];
    let first = row.cells().map(|cell| cell.text).find(|text| !text.is_empty()).unwrap_or_default();
    let is_apart = next.line > row.line + 1 && values(next) == 0;
    let is_remark = first.ends_with([':', '：']) || first.starts_with('#') || values(row) > 0 || is_apart;
    let has_fuller_header = below.iter().take(8).any(|other| filled(other) > own && values(other) == 0);
    // A data frame's index has no heading.
    let heads_an_index = row.cell(0).text.is_empty() && own + 1 == filled(next) && values(row) == 0 && values(next) > 0;
    if heads_an_index && next.line == row.line + 1 {
        return false;
    }
    (own == 1 && usual > 1 && first.starts_with('#'))
        || own * 2 <= usual
        || (own < usual && is_remark && has_fuller_header)
        || (own == 1 && is_apart && below.len() > 1)
}

/// Headings in two rows, where a merged cell of the upper one stands over several of the lower.
fn stacked(upper: &Row, lower: &Row, merges: &[Merge]) -> Option<Vec<String>> {
    let spans: Vec<&Merge> = merges
        .iter()
        .filter(|merge| merge.lines == (upper.line..=upper.line) && merge.columns.clone().count() > 1)
        .collect();
    let stands_alone = |index: usize| !upper.cell(index).text.is_empty() && lower.cell(index).text.is_empty();
    let is_stacked = !spans.is_empty()
        && lower.line == upper.line + 1
        && values(lower) == 0
        && filled(lower) > 1
        && (spans.len() > 1 || (0..upper.len()).any(stands_alone));
    let heading = |index: usize| {
        let above = spans.iter().find(|span| span.columns.contains(&index)).map_or(index, |span| *span.columns.start());
        format!("{} {}", upper.cell(above).text, lower.cell(index).text).trim().to_owned()
    };
    is_stacked.then(|| (0..upper.len().max(lower.len())).map(heading).collect())
}

/// A first row with values wherever the next has them is data. Dates or numbers in a series still make headings.
fn is_data(row: &Row, next: Option<&Row>) -> bool {
    let kind = |cell: Cell| (cell.is_value(), cell.is_figure());
    values(row) > 0
        && next.is_some_and(|next| {
            row.cells().zip(next.cells()).all(|(a, b)| a.text.is_empty() || b.text.is_empty() || kind(a) == kind(b))
        })
}

/// A row such as `kg` and `$`, which has short texts over columns of figures, and nothing over the others.
fn holds_units(row: &Row, below: &[Row]) -> bool {
    let is_blank = |cell: Cell| cell.text.is_empty() || is_missing(cell.text);
    let is_unit = |(index, cell): (usize, Cell)| {
        let mut under = below.iter().map(|other| other.cell(index)).filter(|cell| !is_blank(*cell)).peekable();
        cell.text.chars().count() <= LONGEST_UNIT && under.peek().is_some() && under.all(Cell::is_figure)
    };
    let mut written = row.cells().enumerate().filter(|(_, cell)| !is_blank(*cell)).peekable();
    row.len() > 1
        && values(row) == 0
        && written.peek().is_some()
        && written.all(|cell| is_unit(cell) && !is_placeholder(cell.1.text))
}

impl Layout {
    /// `None` for a sheet with nothing in it.
    pub fn find(sheet: &mut dyn Sheet, header_row: Option<u64>) -> Fallible<Option<Self>> {
        if let Some(headings) = sheet.declared_headings() {
            return Ok((!headings.is_empty()).then_some(Self {
                headings,
                last_header_line: 0,
                value_columns: Vec::new(),
                notes: Vec::new(),
            }));
        }
        let mut top = Vec::new();
        let mut above = Lines::default();
        sheet.read(&mut |row| {
            match filled(row) {
                0 => {}
                _ if row.line < header_row.unwrap_or(0) => above.add(row.line),
                _ => top.push(row.clone()),
            }
            Ok(top.len() < TOP_ROWS)
        })?;
        let mut skipped = 0..0;
        let mut block = Lines::default();
        for (index, row) in top.iter().enumerate() {
            if skipped.contains(&index) {
                continue;
            }
            let below = &top[index + 1..];
            let mut notes = Notes::new();
            let two_rows = below.first().and_then(|next| Some((stacked(row, next, sheet.merges())?, next.line)));
            let (headings, mut last_header_line) = match (header_row, two_rows) {
                (Some(0), _) => (vec![String::new(); row.len()], 0),
                (_, Some(two_rows)) => {
                    notes.push(note(sentence!("the headings in rows {} and {} are joined", row.line, two_rows.1)));
                    two_rows
                }
                (None, _) if is_preamble(row, below) => {
                    above.add(row.line);
                    continue;
                }
                (None, _) if let Some(count) = rows_before_better_header(&top[index..]) => {
                    skipped = index..index + count;
                    // Headings over a row of values make a table of their own.
                    let is_table = count > 1 && values(row) == 0 && values(&below[0]) > 0 && filled(row) > 2;
                    top[skipped.clone()]
                        .iter()
                        .for_each(|row| if is_table { &mut block } else { &mut above }.add(row.line));
                    continue;
                }
                (None, _) if is_data(row, below.first()) => {
                    let text = sentence!(
                        "row {} looks like data, so there is no header (--header-row {} makes it one)",
                        row.line,
                        row.line
                    );
                    notes.push(note(text));
                    (vec![String::new(); row.len()], row.line - 1)
                }
                _ => (row.cells().map(|cell| cell.text.to_owned()).collect(), row.line),
            };
            if let [units, rest @ ..] = below
                && last_header_line == row.line
                && holds_units(units, rest)
            {
                let written: Vec<String> =
                    units.cells().filter(|cell| !cell.text.is_empty()).map(|cell| quoted(cell.text)).collect();
                notes.push(note(sentence!("row {} is left out as units: {}", units.line, written.join(", "))));
                last_header_line = units.line;
            }
            notes.extend(
                above.note(sentence!("left out as a title above the table (--header-row sets where it starts)")),
            );
            let left_out = block
                .note(sentence!("left out as a small table above the main one (--header-row sets where that starts)"));
            notes.extend(left_out.map(|left_out| if block.count > 2 { doubt(left_out.text) } else { left_out }));
            let body = &top[top.partition_point(|row| row.line <= last_header_line)..];
            return Ok(Some(Self { headings, last_header_line, value_columns: value_columns(body), notes }));
        }
        match header_row {
            Some(line) if above.count > 0 => {
                Err(Fault::Refused(format!("there is nothing from row {line} on; correct --header-row")))
            }
            _ => Ok(None),
        }
    }

    /// A name for each column, unlike the others in any letter case.
    pub fn names(&self, columns: usize) -> Vec<(String, Option<ImportNote>)> {
        let mut taken = HashSet::new();
        let name = |index: usize| {
            let written = self.headings.get(index).map_or("", String::as_str);
            let plain = written.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ");
            let base = if plain.is_empty() { format!("column_{}", index + 1) } else { plain.clone() };
            let mut candidates = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}_{number}")));
            let name = candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
            let why = match () {
                _ if plain.is_empty() => {
                    self.headings.iter().any(|other| !other.is_empty()).then(|| note(sentence!("has no heading")))
                }
                _ => (name != plain)
                    .then(|| note(sentence!("is so named because the heading {} is repeated", quoted(&plain)))),
            };
            (name, why)
        };
        (0..columns).map(name).collect()
    }
}
