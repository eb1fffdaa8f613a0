//! A table in HTML or in Excel's XML of 2003, which many sites export under the name `.xls`.

use std::io::BufReader;

use quick_xml::events::{BytesStart, Event};

use super::text::{MAX_ROW_BYTES, Text, too_long};
use super::{MAX_COLUMNS, Row, Sheet, Visitor, too_wide};
use crate::import::notes::Notes;
use crate::import::{Fallible, Fault};

pub(super) struct Markup(pub Text);

fn number_attribute(tag: &BytesStart, name: &str) -> Option<usize> {
    let mut attributes = tag.html_attributes().flatten();
    attributes.find(|found| found.key.local_name().as_ref().eq_ignore_ascii_case(name))?.value.trim().parse().ok()
}

impl Sheet for Markup {
    fn read(&mut self, each: Visitor) -> Fallible<()> {
        let mut reader = quick_xml::Reader::from_reader(BufReader::new(self.0.reader()?));
        let config = reader.config_mut();
        config.check_end_names = false;
        config.allow_unmatched_ends = true;
        config.allow_dangling_amp = true;
        config.expand_empty_elements = true;
        let mut buffer = Vec::new();
        let mut row = Row::default();
        let mut line = 0;
        let mut text = String::new();
        let mut width = 1;
        loop {
            buffer.clear();
            match reader.read_event_into(&mut buffer)? {
                Event::Start(tag) => match tag.local_name().as_ref().to_ascii_lowercase().as_str() {
                    "tr" | "row" => {
                        line += 1;
                        row.start(line);
                    }
                    "td" | "th" | "cell" => {
                        if number_attribute(&tag, "rowspan") > Some(1) {
                            return Err(Fault::Refused(format!(
                                "row {line} has a cell that spans rows; open it in a spreadsheet, and save it as XLSX"
                            )));
                        }
                        let place = number_attribute(&tag, "index").unwrap_or_default().min(MAX_COLUMNS + 1);
                        (row.len() + 1..place).for_each(|_| row.push("", false));
                        width = number_attribute(&tag, "colspan")
                            .or(number_attribute(&tag, "mergeacross").map(|more| more.saturating_add(1)))
                            .unwrap_or(1);
                        text.clear();
                    }
                    _ => {}
                },
                Event::Text(part) => text += &part,
                Event::CData(part) => text += &part,
                Event::GeneralRef(name) => match name.resolve_char_ref()? {
                    Some(character) => text.push(character),
                    None => text += quick_xml::escape::resolve_predefined_entity(&name).unwrap_or(" "),
                },
                Event::End(tag) => match tag.local_name().as_ref().to_ascii_lowercase().as_str() {
                    "td" | "th" | "cell" if row.len().saturating_add(width) > MAX_COLUMNS => return Err(too_wide()),
                    "td" | "th" | "cell" => {
                        row.push(&text, false);
                        (1..width).for_each(|_| row.push("", false));
                    }
                    "tr" | "row" if !each(&row)? => return Ok(()),
                    // The next table is set apart, as it would be on a sheet.
                    "table" => line += 1,
                    _ => {}
                },
                Event::Eof if line == 0 => {
                    return Err(Fault::Refused("it is a web page with no table in it; export it again".into()));
                }
                Event::Eof => return Ok(()),
                _ => {}
            }
            if text.len() as u64 > MAX_ROW_BYTES {
                return Err(too_long(line));
            }
        }
    }

    fn expected_rows(&self) -> u64 {
        self.0.expected_lines
    }

    fn notes(&self) -> Notes {
        self.0.notes()
    }
}
