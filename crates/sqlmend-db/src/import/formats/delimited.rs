//! CSV and its kin.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};
use sqlmend_catalog::sentence;

use super::text::{MAX_ROW_BYTES, Text, too_long};
use super::{MAX_COLUMNS, Row, Sheet, Visitor, too_wide};
use crate::import::notes::{Lines, Notes, note};
use crate::import::{Fallible, Fault};

/// Where several fit equally, the later is taken: a comma is the likeliest to be part of a value.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
const SAMPLE_ROWS: usize = 200;
/// Read after the file. A quote that is never closed swallows it, which is how that is noticed.
const END: &str = "\u{1e}end";

pub(super) struct Delimited {
    text: Text,
    separator: u8,
    broken: Lines,
    undecodable: Lines,
}

/// Fails once a row has taken more than its allowance, so that an open quote cannot fill the memory.
struct LimitedRows<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for LimitedRows<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.set(self.1.get() + count as u64);
        if self.1.get() > MAX_ROW_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(count) }
    }
}

fn parser<R: Read>(separator: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(text)
}

/// How many of the first rows it splits into one same number of cells, and that number.
fn regularity(separator: u8, sample: &str) -> (usize, usize) {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    let widths: Vec<usize> =
        parser(separator, sample.as_bytes()).byte_records().take(SAMPLE_ROWS).flatten().map(|row| row.len()).collect();
    widths.iter().filter(|width| **width > 1).for_each(|width| *counts.entry(*width).or_default() += 1);
    let best = counts.into_iter().map(|(width, rows)| (rows, width)).max().unwrap_or_default();
    // In a file of one column, a few cells may hold any character.
    if widths.iter().filter(|width| **width > 1).count() * 3 > widths.len() || widths.first() > Some(&1) {
        best
    } else {
        (0, 0)
    }
}

impl Delimited {
    pub fn open(text: Text) -> Fallible<Self> {
        let declared = text.sample.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        let scored = SEPARATORS.map(|separator| (regularity(separator, &text.sample), separator));
        let likeliest = scored.into_iter().filter(|(score, _)| score.0 > 0).max_by_key(|(score, _)| *score);
        let separator = declared.or(likeliest.map(|(_, separator)| separator)).unwrap_or(b',');
        Ok(Self { text, separator, broken: Lines::default(), undecodable: Lines::default() })
    }
}

impl Sheet for Delimited {
    fn read(&mut self, each: Visitor) -> Fallible<()> {
        let taken = Cell::new(0);
        let ending = format!("\n{END}");
        let mut reader = parser(self.separator, LimitedRows(self.text.reader()?.chain(ending.as_bytes()), &taken));
        // The parser counts a line feed that follows a carriage return only with the next row.
        let counts_ahead = u64::from(!self.text.sample.contains("\r\n"));
        let mut row = Row::default();
        let mut next = StringRecord::new();
        let mut next_line = 0;
        (self.broken, self.undecodable) = Default::default();
        // Each row waits for the next, because the last one read is the mark of the end.
        for count in 0.. {
            std::mem::swap(&mut row.texts, &mut next);
            let breaks = row.texts.as_slice().bytes().filter(|byte| *byte == b'\n').count() as u64;
            row.first_line = next_line - breaks.min(next_line);
            row.line = next_line;
            let has_more = reader
                .read_record(&mut next)
                .map_err(|cause| if taken.get() > MAX_ROW_BYTES { too_long(next_line + 1) } else { cause.into() })?;
            next_line = (reader.position().line() - counts_ahead).max(next_line + 1);
            _ = taken.replace(0);
            if !has_more && row.texts.as_slice() != END {
                let opened = row.line.saturating_sub(breaks) + counts_ahead;
                return Err(Fault::Refused(format!(
                    "a quote in row {opened} is never closed; close it, or double it if it is part of the text"
                )));
            }
            if row.len() > MAX_COLUMNS {
                return Err(too_wide());
            }
            if breaks > 0 {
                self.broken.add(row.first_line);
            }
            if !row.texts.as_slice().is_ascii() && row.texts.as_slice().contains(char::REPLACEMENT_CHARACTER) {
                self.undecodable.add(row.line);
            }
            let is_declaration = count == 1 && self.text.sample.starts_with("sep=");
            if !has_more || (count > 0 && !is_declaration && !each(&row)?) {
                break;
            }
        }
        Ok(())
    }

    fn expected_rows(&self) -> u64 {
        self.text.expected_lines
    }

    fn separator(&self) -> Option<u8> {
        Some(self.separator)
    }

    fn notes(&self) -> Notes {
        let separator = match self.separator {
            b'|' => Some(sentence!("its cells are separated by bars")),
            b';' => Some(sentence!("its cells are separated by semicolons")),
            b'\t' => Some(sentence!("its cells are separated by tabs")),
            _ => None,
        };
        let own = [
            separator.map(note),
            self.broken.note(sentence!("a cell in quotes runs over several lines")),
            self.undecodable.doubt(sentence!("some characters could not be decoded (--encoding sets the encoding)")),
        ];
        self.text.notes().into_iter().chain(own.into_iter().flatten()).collect()
    }
}
