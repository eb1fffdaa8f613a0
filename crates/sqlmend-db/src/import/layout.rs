//! Where the table is in a sheet: its header, and which of the rows below are its own.

use std::collections::HashSet;

use super::columns::{is_key, is_missing};
use super::formats::{Cell, Merge, Row, Sheet};
use super::notes::{Lines, Notes, quoted};
use super::{Fallible, Fault};

/// The header is looked for among this many rows that are not empty.
const TOP_ROWS: usize = 100;
const MAX_FOOTNOTES: usize = 30;
const LONGEST_UNIT: usize = 12;

pub(super) struct Layout {
    /// As written. Empty where a column has none.
    pub headings: Vec<String>,
    /// The table's rows come after this one.
    last_header_line: u64,
    pub notes: Notes,
}

fn filled(row: &Row) -> usize {
    row.cells().filter(|cell| !cell.text.is_empty()).count()
}

fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
}

/// Years head columns as often as they fill them.
fn values(row: &Row) -> usize {
    row.cells().filter(|cell| cell.is_value() && !is_year(cell.text)).count()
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
    own * 2 <= usual || (own < usual && is_remark && has_fuller_header) || (own == 1 && is_apart && below.len() > 1)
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
    row.len() > 1 && values(row) == 0 && written.peek().is_some() && written.all(is_unit)
}

impl Layout {
    /// `None` for a sheet with nothing in it.
    pub fn find(sheet: &mut dyn Sheet, header_row: Option<u64>) -> Fallible<Option<Self>> {
        if let Some(headings) = sheet.declared_headings() {
            return Ok((!headings.is_empty()).then_some(Self { headings, last_header_line: 0, notes: Vec::new() }));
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
        for (index, row) in top.iter().enumerate() {
            let below = &top[index + 1..];
            let mut notes = Notes::new();
            let two_rows = below.first().and_then(|next| Some((stacked(row, next, sheet.merges())?, next.line)));
            let (headings, mut last_header_line) = match (header_row, two_rows) {
                (Some(0), _) => (vec![String::new(); row.len()], 0),
                (_, Some(two_rows)) => {
                    notes.push((None, format!("the headings in rows {} and {} are joined", row.line, two_rows.1)));
                    two_rows
                }
                (None, _) if is_preamble(row, below) => {
                    above.add(row.line);
                    continue;
                }
                (None, _) if is_data(row, below.first()) => {
                    notes.push((
                        None,
                        format!(
                            "row {0} looks like data, so there is no header (--header-row {0} makes it one)",
                            row.line
                        ),
                    ));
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
                notes.push((None, format!("row {} is left out as units: {}", units.line, written.join(", "))));
                last_header_line = units.line;
            }
            notes.extend(above.note("left out as a title above the table (--header-row sets where it starts)"));
            return Ok(Some(Self { headings, last_header_line, notes }));
        }
        match header_row {
            Some(line) if above.count > 0 => {
                Err(Fault::Refused(format!("there is nothing from row {line} on; correct --header-row")))
            }
            _ => Ok(None),
        }
    }

    /// A name for each column, unlike the others in any letter case.
    pub fn names(&self, columns: usize) -> Vec<(String, Option<String>)> {
        let mut taken = HashSet::new();
        let name = |index: usize| {
            let written = self.headings.get(index).map_or("", String::as_str);
            let plain = written.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ");
            let base = if plain.is_empty() { format!("column_{}", index + 1) } else { plain.clone() };
            let mut candidates = [base.clone()].into_iter().chain((2..).map(|number| format!("{base}_{number}")));
            let name = candidates.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default();
            let why = match () {
                _ if plain.is_empty() => {
                    self.headings.iter().any(|other| !other.is_empty()).then(|| "has no heading".into())
                }
                _ => (name != plain).then(|| format!("is so named because the heading {} is repeated", quoted(&plain))),
            };
            (name, why)
        };
        (0..columns).map(name).collect()
    }

    /// Gives each of the table's rows until `each` says false, and tells of those that it left out.
    pub fn body(&self, sheet: &mut dyn Sheet, each: &mut dyn FnMut(&Row) -> Fallible<bool>) -> Fallible<Notes> {
        let [mut empty, mut repeated, mut short, mut footnotes]: [Lines; 4] = Default::default();
        let is_delimited = sheet.separator().is_some();
        let is_declared = sheet.declared_headings().is_some();
        let width = self.headings.len();
        let mut carried = Carried::new(sheet.merges(), &self.headings);
        let mut held = Vec::<Row>::new();
        let mut previous = self.last_header_line;
        let has_several = self.headings.iter().filter(|text| !text.is_empty()).count() > 1;
        sheet.read(&mut |row| {
            if row.line <= self.last_header_line {
                return Ok(true);
            }
            let leading = row.cells().filter(|cell| !cell.text.is_empty()).take(2).count();
            let is_apart = row.first_line > previous + 1 || row.cell(0).text == "```";
            match leading {
                0 => empty.add(row.line),
                _ if is_declared => return each(row),
                _ if has_several && (0..width).all(|index| row.cell(index).text.eq_ignore_ascii_case(&self.headings[index])) => repeated.add(row.line),
                _ if is_delimited && row.cells().skip(width).any(|cell| !cell.text.is_empty()) => {
                    return Err(Fault::Refused(format!(
                        "row {} has {} cells, and the header has {width}; put quotes around cells that hold the separator, or give --header-row",
                        row.line,
                        row.len()
                    )));
                }
                // A lone text under a gap is a footnote, unless the table goes on below it.
                1 if has_several && (is_apart || !held.is_empty()) && held.len() < MAX_FOOTNOTES && values(row) == 0 => held.push(row.clone()),
                _ => {
                    previous = row.line;
                    if is_delimited && row.len() < width && !self.headings[row.len()..].iter().all(String::is_empty) {
                        short.add(row.line);
                    }
                    held.drain(..).try_for_each(|row| each(&row).map(drop))?;
                    return each(carried.fill(row).as_ref().unwrap_or(row));
                }
            }
            Ok(true)
        })?;
        held.iter().for_each(|row| footnotes.add(row.line));
        let notes = [
            empty.note("left out as empty"),
            repeated.note("left out as repeats of the header"),
            footnotes.note("left out as remarks below the table"),
            short.note("shorter than the header, so the missing cells are empty"),
            carried.filled.note("filled in from merged cells above"),
            carried.amounts.note("a merged amount is counted once, in its first row"),
        ];
        Ok(notes.into_iter().flatten().collect())
    }
}

/// Gives a merged cell's value to the rows that it spans. An amount is not repeated, because sums would count it again.
struct Carried {
    /// Those yet to start, the next one last.
    waiting: Vec<Merge>,
    /// For each merge under way: its column, its last line, and its cell.
    open: Vec<(usize, u64, String, bool)>,
    keys: Vec<bool>,
    filled: Lines,
    amounts: Lines,
}

impl Carried {
    fn new(merges: &[Merge], headings: &[String]) -> Self {
        let mut waiting: Vec<Merge> =
            merges.iter().filter(|merge| merge.lines.end() > merge.lines.start()).cloned().collect();
        waiting.sort_by_key(|merge| std::cmp::Reverse(*merge.lines.start()));
        let keys = headings.iter().map(|heading| is_key(heading)).collect();
        Self { waiting, open: Vec::new(), keys, filled: Lines::default(), amounts: Lines::default() }
    }

    fn fill(&mut self, row: &Row) -> Option<Row> {
        self.open.retain(|(_, last, ..)| row.line <= *last);
        let whole = self.open.iter().map(|(column, ..)| column + 1).max().map(|width| {
            let mut whole = Row::default();
            whole.start(row.line);
            for (index, own) in (0..width.max(row.len())).map(|index| (index, row.cell(index))) {
                match self.open.iter().find(|(column, ..)| *column == index && own.text.is_empty()) {
                    Some((_, _, text, is_number)) => whole.push(text, *is_number),
                    None => whole.push(own.text, own.is_number),
                }
            }
            self.filled.add(row.line);
            whole
        });
        while let Some(merge) = self.waiting.pop_if(|merge| *merge.lines.start() <= row.line) {
            let column = *merge.columns.start();
            let cell = row.cell(*merge.columns.start());
            match *merge.lines.start() == row.line {
                true if cell.is_figure() && !is_year(cell.text) && self.keys.get(column) != Some(&true) => {
                    self.amounts.add(row.line)
                }
                true => self.open.push((column, *merge.lines.end(), cell.text.to_owned(), cell.is_number)),
                false => {}
            }
        }
        whole
    }
}
