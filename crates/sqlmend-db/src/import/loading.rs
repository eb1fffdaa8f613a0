//! Writes one sheet as a table.
//!
//! Its first rows suggest each column's kind. If a later row does not fit, all rows are surveyed and it starts again.

use std::sync::mpsc::{Receiver, sync_channel};

use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
use sqlmend_catalog::Dialect;

use super::columns::{Habits, Kind, Profile, Stored, is_missing};
use super::formats::{MAX_COLUMNS, Row, Sheet, too_wide};
use super::layout::Layout;
use super::notes::{Notes, quoted};
use super::totals::{Label, Totals};
use super::{Fallible, Fault, ImportProgress, Importing, TotalRows};

const SAMPLE_ROWS: u64 = 5_000;
const VALUES_A_STATEMENT: usize = 500;
const STATEMENTS_A_BATCH: usize = 40;
const BATCH_BYTES: usize = 2 << 20;

struct Plan {
    kinds: Vec<Kind>,
    /// The columns that are kept, each with its place in the sheet.
    kept: Vec<(usize, String)>,
    notes: Notes,
}

#[derive(Default)]
struct Batch {
    values: Vec<Stored>,
    text: String,
}

pub(super) fn unwritable(cause: impl std::fmt::Display) -> Fault {
    Fault::Refused(format!("the import cannot be written: {cause}; free some space, or set SQLMEND_HOME"))
}

fn survey(sheet: &mut dyn Sheet, layout: &Layout, importing: &Importing, rows: u64) -> Fallible<Plan> {
    let profiles = |columns| layout.names(columns).into_iter().map(|(name, _)| Profile::new(name));
    let mut seen: Vec<Profile> = profiles(layout.headings.len()).collect();
    let mut count: u64 = 0;
    let heeds_totals = importing.options.total_rows != Some(TotalRows::Keep);
    layout.body(sheet, &mut |row| {
        if row.len() > seen.len() {
            seen.extend(profiles(row.len().min(MAX_COLUMNS + 1)).skip(seen.len()).collect::<Vec<_>>());
        }
        let label = if heeds_totals { Label::of(row).and_then(|label| label.column) } else { None };
        for (index, (profile, cell)) in seen.iter_mut().zip(row.cells()).enumerate() {
            if label != Some(index) {
                profile.add(cell, row.line);
            }
        }
        count += 1;
        Ok(count < rows)
    })?;
    if seen.len() > MAX_COLUMNS {
        return Err(too_wide());
    }
    let habits = Habits::of(&seen, &importing.options, sheet.separator() == Some(b';'));
    let mut plan = Plan { kinds: Vec::new(), kept: Vec::new(), notes: Vec::new() };
    for (index, (profile, (name, why))) in seen.iter().zip(layout.names(seen.len())).enumerate() {
        let (kind, notes) = profile.decide(&habits)?;
        let has_heading = layout.headings.get(index).is_some_and(|heading| !heading.is_empty());
        if kind != Kind::Empty || has_heading {
            plan.notes.extend(
                why.into_iter()
                    .chain(notes)
                    .map(|note| (Some(plan.kept.len()), format!("column {} {note}", quoted(&name)))),
            );
            plan.kept.push((index, name));
        }
        plan.kinds.push(if kind == Kind::Empty && has_heading && count < rows { Kind::Text } else { kind });
    }
    let unused = plan.kinds.len() - plan.kept.len();
    plan.notes.extend((unused > 0).then(|| (None, format!("left out as empty: {unused} of the columns"))));
    Ok(plan)
}

fn insert(connection: &mut Connection, table: &str, columns: usize, batches: Receiver<Batch>) -> rusqlite::Result<()> {
    let rows_a_statement = (VALUES_A_STATEMENT / columns).max(1);
    let prepare = |rows: usize| {
        let row = format!("({})", vec!["?"; columns].join(","));
        connection.prepare(&format!("INSERT INTO {table} VALUES {}", vec![row; rows].join(",")))
    };
    let mut many = prepare(rows_a_statement)?;
    let mut one = prepare(1)?;
    for Batch { values, text } in batches {
        let run = |statement: &mut rusqlite::Statement, values: &[Stored]| {
            for (index, value) in values.iter().enumerate() {
                let value = match *value {
                    Stored::Null => ValueRef::Null,
                    Stored::Integer(number) => ValueRef::Integer(number),
                    Stored::Real(number) => ValueRef::Real(number),
                    Stored::Text(start, end) => ValueRef::Text(&text.as_bytes()[start..end]),
                };
                statement.raw_bind_parameter(index + 1, ToSqlOutput::Borrowed(value))?;
            }
            statement.raw_execute().map(drop)
        };
        let mut whole = values.chunks_exact(rows_a_statement * columns);
        whole.try_for_each(|values| run(&mut many, values))?;
        whole.remainder().chunks(columns).try_for_each(|values| run(&mut one, values))?;
    }
    Ok(())
}

impl Plan {
    fn definition(&self, table: &str) -> String {
        let line = |(position, (index, name)): (usize, &(usize, String))| {
            let (declared, comment) = self.kinds[*index].declaration();
            let comma = if position + 1 < self.kept.len() { "," } else { "" };
            format!(
                "  {} {declared}{comma}{}\n",
                Dialect::Sqlite.quote(name),
                comment.map(|text| format!(" -- {text}")).unwrap_or_default()
            )
        };
        format!(
            "DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (\n{})",
            self.kept.iter().enumerate().map(line).collect::<String>()
        )
    }

    /// Appends a value for each of the sheet's columns. False if one does not fit.
    fn convert(&self, row: &Row, values: &mut Vec<Stored>, text: &mut String) -> bool {
        for (index, kind) in self.kinds.iter().enumerate() {
            let cell = row.cell(index);
            match kind.store(cell, text) {
                Some(value) => values.push(value),
                None if is_missing(cell.text) && *kind != Kind::Empty => values.push(Stored::Null),
                None => return false,
            }
        }
        row.cells().skip(self.kinds.len()).all(|cell| cell.text.is_empty())
    }

    /// Gives the notes on the rows, or else the line of the first row that does not fit.
    fn write(
        &self,
        sheet: &mut dyn Sheet,
        layout: &Layout,
        connection: &mut Connection,
        name: &str,
        importing: &Importing,
    ) -> Fallible<Result<Notes, u64>> {
        let table = Dialect::Sqlite.quote(name);
        let expected_rows = sheet.expected_rows();
        connection.execute_batch(&self.definition(&table)).map_err(unwritable)?;
        let mut totals = Totals::new(self.kinds.len(), importing.options.total_rows);
        let mut misfit = None;
        let batch_values = (VALUES_A_STATEMENT / self.kept.len()).max(1) * self.kept.len() * STATEMENTS_A_BATCH;
        let mut notes = std::thread::scope(|scope| {
            let (sender, batches) = sync_channel(2);
            let mut batch = Batch::default();
            let mut values = Vec::new();
            let writer = scope.spawn(|| insert(connection, &table, self.kept.len(), batches));
            let notes = layout.body(sheet, &mut |row| {
                if Label::of(row).is_some_and(|label| totals.drops(row, label, &self.kinds)) {
                    return Ok(true);
                }
                values.clear();
                if !self.convert(row, &mut values, &mut batch.text) {
                    misfit = Some(row.line);
                    return Ok(false);
                }
                totals.add(&values);
                batch.values.extend(self.kept.iter().map(|(index, _)| values[*index]));
                if batch.values.len() < batch_values && batch.text.len() < BATCH_BYTES {
                    return Ok(true);
                }
                importing.tell(ImportProgress::Reading {
                    table: name.to_owned(),
                    rows: row.line,
                    expected_rows: expected_rows.max(row.line),
                });
                Ok(sender.send(std::mem::take(&mut batch)).is_ok())
            });
            // A writer that has stopped gives its own error.
            sender.send(batch).ok();
            drop(sender);
            writer.join().map_err(|_| unwritable("the writer stopped"))?.map_err(unwritable).and(notes)
        })?;
        if let Some(line) = misfit {
            return Ok(Err(line));
        }
        if totals.finish(&mut notes)? {
            connection.execute(&format!("DELETE FROM {table} WHERE _rowid_ = 1"), []).map_err(unwritable)?;
        }
        Ok(Ok(notes))
    }
}

pub(super) fn load(
    sheet: &mut dyn Sheet,
    layout: &Layout,
    connection: &mut Connection,
    name: &str,
    importing: &Importing,
) -> Fallible<Notes> {
    let mut unfit_line = 0;
    for rows in [SAMPLE_ROWS, u64::MAX] {
        let plan = match survey(sheet, layout, importing, rows) {
            // A later row may settle what the first ones leave open.
            Err(Fault::Refused(_)) if rows == SAMPLE_ROWS => continue,
            Ok(plan) if plan.kept.is_empty() => continue,
            plan => plan?,
        };
        match plan.write(sheet, layout, connection, name, importing)? {
            Ok(on_rows) => return Ok([sheet.notes(), layout.notes.clone(), on_rows, plan.notes].concat()),
            Err(line) => unfit_line = line,
        }
    }
    Err(Fault::Refused(format!(
        "row {unfit_line} does not fit the columns of the other rows; correct it, or give --header-row"
    )))
}
