//! Rows, in each format.

use std::io::{self, IsTerminal, Write};

use comfy_table::{Cell, CellAlignment, Table, presets};
use sqlmend_core::Value;

use super::text::{markdown, one_line, plain, spreadsheet};

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Integer(_) | Value::Float(_) | Value::Decimal(_))
}

pub fn aligned(header: &[&str], rows: &[Vec<Value>]) -> String {
    let mut table = Table::new();
    table.load_style(presets::UTF8_FULL_CONDENSED).set_header(header.iter().map(|name| one_line(name)));
    let cell = |value: &Value| {
        Cell::new(one_line(&value.to_string())).set_alignment(if is_number(value) {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        })
    };
    table.add_rows(rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>()));
    format!("{table}\n")
}

pub fn in_markdown(header: &[&str], rows: &[Vec<Value>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |column: usize| if rows.iter().any(|row| is_number(&row[column])) { "---:" } else { "---" }.to_owned();
    let body = rows.iter().map(|row| line(row.iter().map(|value| markdown(&value.to_string())).collect()));
    [line(header.iter().map(|name| markdown(name)).collect()), line((0..header.len()).map(rule).collect())]
        .into_iter()
        .chain(body)
        .collect()
}

/// NULL is an empty field.
pub fn write_csv(header: &[&str], rows: &[Vec<Value>]) -> io::Result<()> {
    let on_screen = io::stdout().is_terminal();
    let safe = |text: String| if on_screen { plain(&text) } else { text };
    let field = |value: &Value| safe(value.to_field());
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header.iter().map(|name| safe(spreadsheet(name))))?;
    rows.iter().try_for_each(|row| writer.write_record(row.iter().map(field)))?;
    io::stdout().write_all(&writer.into_inner().map_err(io::Error::other)?)
}
