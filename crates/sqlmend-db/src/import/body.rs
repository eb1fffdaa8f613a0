//! Which of the rows below a header are the table's own.

use sqlmend_catalog::sentence;

use super::columns::{is_key, is_missing, is_placeholder, names_amount};
use super::formats::{Merge, Row, Sheet};
use super::layout::{Layout, could_head, filled, is_year, values};
use super::notes::{Lines, Notes, doubt};
use super::totals::{Label, is_total_word};
use super::{Fallible, Fault};

const MAX_FOOTNOTES: usize = 30;

/// Such as `Source: finance`, `Exported:,2026-05-01` or `--- end of list ---`.
fn is_remark(row: &Row) -> bool {
    let first = row.cell(0);
    let is_lone = row.cells().skip(1).all(|cell| cell.text.is_empty());
    let is_marked = first.text.starts_with(['#', '*', '※']) || first.text.starts_with("--");
    first.text.ends_with([':', '：'])
        || (is_lone && (is_marked || first.text.contains([':', '：'])) && !first.is_value())
}

impl Layout {
    /// Such as `Money in,,70` under a list of dated rows: a name where the table has a value, and no other description.
    fn is_out_of_place(&self, row: &Row) -> bool {
        let first = row.cell(0);
        let is_named = self.value_columns.contains(&0)
            && !first.text.is_empty()
            && !first.is_value()
            && !is_missing(first.text)
            && !is_placeholder(first.text);
        is_named
            && row.cells().skip(1).all(|cell| cell.text.is_empty() || cell.is_figure())
            && Label::of(row).is_none_or(|label| !label.says_total())
    }

    /// Gives each of the table's rows until `each` says false, and tells of those that it left out.
    pub fn body(&self, sheet: &mut dyn Sheet, each: &mut dyn FnMut(&Row) -> Fallible<bool>) -> Fallible<Notes> {
        let [mut empty, mut repeated, mut short, mut footnotes, mut sections]: [Lines; 5] = Default::default();
        let is_delimited = sheet.separator().is_some();
        let is_declared = sheet.declared_headings().is_some();
        let width = self.headings.len();
        let mut carried = Carried::new(sheet.merges(), &self.headings);
        let mut held = Vec::<Row>::new();
        let mut previous = self.last_header_line;
        let mut second_table = None;
        let mut row_count: u64 = 0;
        let has_several = self.headings.iter().filter(|text| !text.is_empty()).count() > 1;
        sheet.read(&mut |row| {
            if row.line <= self.last_header_line {
                return Ok(true);
            }
            let leading = row.cells().filter(|cell| !cell.text.is_empty()).take(2).count();
            let is_apart = row.first_line > previous + 1 || row.cell(0).text == "```";
            let has_begun = previous > self.last_header_line;
            let may_be_footnote = has_several && has_begun && held.len() < MAX_FOOTNOTES;
            let own_value_columns = || Vec::from_iter(self.value_columns.iter().copied().filter(|&index| index < row.len()));
            let heads_another = || could_head(row, &own_value_columns()) || (values(row) == 0 && filled(row) > width);
            match leading {
                0 => empty.add(row.line),
                _ if is_declared => return each(row),
                _ if has_several && (0..width).all(|index| row.cell(index).text.eq_ignore_ascii_case(&self.headings[index])) => {
                    repeated.add(row.line);
                    // Under a title of its own, it may be another list, such as payments that are pending.
                    if let Some(title) = held.first().filter(|title| !is_remark(title)) {
                        sections.add(title.line);
                    }
                    held.drain(..).for_each(|title| footnotes.add(title.line));
                }
                // A remark is a footnote, unless the table goes on below it.
                1 if may_be_footnote && is_apart && values(row) == 0 => held.push(row.clone()),
                _ if may_be_footnote && (leading == 1 || is_apart) && is_remark(row) => held.push(row.clone()),
                _ if is_apart && has_begun && heads_another() => {
                    second_table = Some(row.line);
                    return Ok(false);
                }
                _ if may_be_footnote && is_apart && self.is_out_of_place(row) => held.push(row.clone()),
                _ if is_delimited && row.cells().skip(width).any(|cell| !cell.text.is_empty() && !is_total_word(cell.text)) => {
                    return Err(Fault::Refused(format!(
                        "row {} has {} cells, and the header has {width}; put quotes around cells that hold the separator, or give --header-row",
                        row.line,
                        row.len()
                    )));
                }
                _ => {
                    previous = row.line;
                    row_count += 1;
                    if is_delimited && row.len() < width && !self.headings[row.len()..].iter().all(String::is_empty) {
                        short.add(row.line);
                    }
                    for row in held.drain(..) {
                        if !each(&row)? {
                            return Ok(false);
                        }
                    }
                    return each(carried.fill(row).as_ref().unwrap_or(row));
                }
            }
            Ok(true)
        })?;
        // With no title above it, a figure that is not the count of rows may be data that lacks its date.
        let mut maybe_data = Lines::default();
        let mut is_under_title = false;
        for row in &held {
            is_under_title |= values(row) == 0;
            let counts_rows = row.cells().any(|cell| cell.text == row_count.to_string());
            if is_under_title || counts_rows || is_remark(row) {
                footnotes.add(row.line);
            } else {
                maybe_data.add(row.line);
            }
        }
        let notes = [
            empty.note(sentence!("left out as empty")),
            repeated.note(sentence!("left out as repeats of the header")),
            footnotes.note(sentence!("left out as remarks below the table")),
            maybe_data.doubt(sentence!("left out as remarks below the table")),
            sections.doubt(sentence!("a title starts another list with the same headings, whose rows are counted too")),
            second_table.map(|line| {
                doubt(sentence!(
                    "row {} starts another table, which is left out (--header-row {} reads that one)",
                    line,
                    line
                ))
            }),
            short.note(sentence!("shorter than the header, so the missing cells are empty")),
            carried.filled.note(sentence!("filled in from merged cells above")),
            carried.amounts.note(sentence!("a merged amount is counted once, in its first row")),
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
        // A number in the first column names its rows, as a branch's or a route's does.
        let keys = headings
            .iter()
            .enumerate()
            .map(|(index, heading)| is_key(heading) || (index == 0 && !names_amount(heading)))
            .collect();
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
