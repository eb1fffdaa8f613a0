//! An answer as a file, in which no cell is a formula and no number is rounded.

use axum::extract::Path;
use axum::response::IntoResponse;
use rust_xlsxwriter::{Format, Workbook, XlsxError};
use serde::Deserialize;
use sqlmend_catalog::escape::spreadsheet;
use sqlmend_core::{Answer, Status, Value};
use sqlmend_sql::sentence;

use super::records::Opened;
use crate::Caller;
use crate::app::State;
use crate::download::download;
use crate::problem::{Body, Parameters, Problem, Reply};

/// A spreadsheet rounds a number with more digits, so such a number is written as text.
const EXACT_DIGITS: usize = 15;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Csv,
    Xlsx,
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    #[serde(default)]
    format: Kind,
    /// The `digest` of the answer that the caller was shown.
    shown: Option<String>,
}

fn csv(answer: &Answer) -> csv::Result<Vec<u8>> {
    // Without the mark, Excel takes Chinese text for another encoding.
    let mut writer = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    writer.write_record(answer.columns.iter().map(|column| spreadsheet(&column.name)))?;
    answer.rows.iter().try_for_each(|row| writer.write_record(row.iter().map(Value::to_field)))?;
    writer.into_inner().map_err(|cause| cause.into_error().into())
}

fn xlsx(answer: &Answer) -> Result<Vec<u8>, XlsxError> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().set_name("Result")?.set_freeze_panes(1, 0)?;
    for (column, about) in (0..).zip(&answer.columns) {
        sheet.write_string_with_format(0, column, &about.name, &Format::new().set_bold())?;
    }
    for (row, column, value) in (1..)
        .zip(&answer.rows)
        .flat_map(|(row, values)| (0..).zip(values).map(move |(column, value)| (row, column, value)))
    {
        let text = value.to_string();
        let digits = text.trim_matches(['0', '-', '.']).bytes().filter(u8::is_ascii_digit).count();
        match value
            .as_f64()
            .filter(|number| number.is_finite() && (digits <= EXACT_DIGITS || matches!(value, Value::Float(_))))
        {
            _ if value.is_null() => continue,
            Some(number) => sheet.write_number(row, column, number),
            None => sheet.write_string(row, column, text),
        }?;
    }
    sheet.autofit();
    let language = answer.language();
    let mut notes =
        Vec::from_iter(answer.caveats().into_iter().map(|caveat| (caveat.label(language), caveat.text(language))));
    notes.extend(answer.basis.map(|basis| (sentence!("basis").in_language(language), basis.meaning(language))));
    notes.extend(answer.sql.clone().map(|sql| ("SQL".into(), sql)));
    let about = book.add_worksheet().set_name("About")?;
    for (row, (label, text)) in (0..).zip(notes) {
        about.write_string(row, 0, label)?.write_string(row, 1, &text[..text.floor_char_boundary(32_000)])?;
    }
    book.save_to_buffer()
}

pub(super) async fn export(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Parameters(wanted): Parameters<Wanted>,
) -> Reply<impl IntoResponse> {
    file(&app, &caller, id, wanted, None).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sorted {
    /// The index of each row, in the order that the caller has them.
    order: Option<Vec<usize>>,
}

pub(super) async fn export_in_order(
    app: State,
    caller: Caller,
    Path(id): Path<String>,
    Parameters(wanted): Parameters<Wanted>,
    Body(sorted): Body<Sorted>,
) -> Reply<impl IntoResponse> {
    file(&app, &caller, id, wanted, sorted.order).await
}

async fn file(
    app: &State,
    caller: &Caller,
    id: String,
    wanted: Wanted,
    order: Option<Vec<usize>>,
) -> Reply<impl IntoResponse + use<>> {
    let opened = Opened::new(app, caller, &id).await?;
    let mut answer = opened.shown_answer(app, wanted.shown.as_deref()).await?;
    if let Some(order) = order {
        let mut indexes = order.clone();
        indexes.sort_unstable();
        if !indexes.into_iter().eq(0..answer.rows.len()) {
            return Err(Problem::invalid("`order` must have the index of each row once"));
        }
        let rows = order.iter().map(|&index| answer.rows[index].clone()).collect();
        std::sync::Arc::make_mut(&mut answer).rows = rows;
    }
    if answer.status != Status::Answered {
        return Err(Problem::invalid("this record has no rows to export"));
    }
    let (ending, kind, bytes) = match wanted.format {
        Kind::Csv => ("csv", "text/csv; charset=utf-8", csv(&answer).map_err(Problem::invalid)?),
        Kind::Xlsx => {
            let unfit =
                |cause| Problem::invalid(format!("the result does not fit a workbook: {cause}; export it as CSV"));
            ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", xlsx(&answer).map_err(unfit)?)
        }
    };
    // A CSV file has no other place to give its basis, or to say that it is capped.
    let capped = if answer.truncated { format!("-first-{}-rows", answer.rows.len()) } else { String::new() };
    let first_digest = opened.trail.saved.outcome.answer.digest;
    let has_changed = wanted.shown.is_none() && first_digest.is_some() && first_digest != answer.digest;
    let changed = if has_changed { "-with-newer-data" } else { "" };
    let basis = serde_json::json!(answer.basis).as_str().map(|basis| format!("-{basis}")).unwrap_or_default();
    Ok(download(&format!("sqlmend-{id}{basis}{capped}{changed}.{ending}"), kind, bytes))
}
