//! Writes one sheet as a table.
//!
//! Its first rows suggest each column's kind. If a later row does not fit, all rows are surveyed and it starts again.

use std::sync::mpsc::{Receiver, sync_channel};

use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
use sqlmend_catalog::{Dialect, sentence};

use super::columns::{Habits, Profile, is_id, is_key, is_missing};
use super::formats::{MAX_COLUMNS, Row, Sheet, too_wide};
use super::kinds::{Kind, Stored};
use super::layout::Layout;
use super::notes::{Notes, note, of_column, quoted};
use super::spellings::Spellings;
use super::totals::{Ending, Label, Totals};
use super::{Fallible, Fault, ImportProgress, Importing, TotalRows};

const SAMPLE_ROWS: u64 = 5_000;
const VALUES_A_STATEMENT: usize = 500;
const STATEMENTS_A_BATCH: usize = 40;
const BATCH_BYTES: usize = 2 << 20;

struct Plan {
    kinds: Vec<Kind>,
    /// The columns that are kept, each with its place in the sheet.
    kept: Vec<(usize, String)>,
    /// The places of those whose few odd cells go into a text column after all the others.
    with_strays: Vec<usize>,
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
    let mut plan = Plan { kinds: Vec::new(), kept: Vec::new(), with_strays: Vec::new(), notes: Vec::new() };
    let mut companions = Vec::new();
    for (index, (profile, (name, why))) in seen.iter().zip(layout.names(seen.len())).enumerate() {
        let mut decision = profile.decide(&habits)?;
        let kind = decision.kind;
        if decision.has_strays {
            let mut companion = format!("{name}_text");
            while seen.iter().any(|other| other.name.eq_ignore_ascii_case(&companion)) {
                companion.push('_');
            }
            decision.notes.push(note(sentence!("has those cells in the column {}", quoted(&companion))));
            companions.push((seen.len() + companions.len(), companion));
            plan.with_strays.push(index);
        }
        let has_heading = layout.headings.get(index).is_some_and(|heading| !heading.is_empty());
        if kind != Kind::Empty || has_heading {
            plan.notes
                .extend(why.into_iter().chain(decision.notes).map(|note| of_column(plan.kept.len(), &name, note)));
            plan.kept.push((index, name));
        }
        plan.kinds.push(if kind == Kind::Empty && has_heading && count < rows { Kind::Text } else { kind });
    }
    let unused = plan.kinds.len() - plan.kept.len();
    plan.notes.extend((unused > 0).then(|| note(sentence!("left out as empty: {} of the columns", unused))));
    plan.kept.extend(companions);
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

/// A cell of the right sort that does not fit, such as a fraction among whole numbers, calls for another kind instead.
fn is_stray(kind: &Kind, cell: super::formats::Cell) -> bool {
    match kind {
        Kind::Number { .. } => !cell.is_figure() && !is_id(cell, false),
        _ => !cell.is_value() || cell.is_figure(),
    }
}

impl Plan {
    /// The sheet's own notes name a column by its place there.
    fn placed(&self, sheet_notes: Notes) -> impl Iterator<Item = sqlmend_catalog::ImportNote> {
        sheet_notes.into_iter().map(|note| match self.kept.iter().position(|(index, _)| Some(*index) == note.column) {
            Some(position) => of_column(position, &self.kept[position].1, note),
            None => sqlmend_catalog::ImportNote { column: None, ..note },
        })
    }

    fn definition(&self, table: &str) -> String {
        let line = |(position, (index, name)): (usize, &(usize, String))| {
            let (declared, comment) = self.kinds.get(*index).unwrap_or(&Kind::Text).declaration();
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
                None if self.with_strays.contains(&index) && is_stray(kind, cell) => values.push(Stored::Null),
                None => return false,
            }
        }
        for &index in &self.with_strays {
            let cell = row.cell(index);
            let is_kept = matches!(values[index], Stored::Null) && !is_missing(cell.text);
            values.push(if is_kept { Kind::Text.store(cell, text).unwrap_or(Stored::Null) } else { Stored::Null });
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
        spared: Option<u64>,
    ) -> Fallible<Result<Notes, u64>> {
        let table = Dialect::Sqlite.quote(name);
        let expected_rows = sheet.expected_rows();
        connection.execute_batch(&self.definition(&table)).map_err(unwritable)?;
        let mut totals = Totals::new(self.kinds.len(), importing.options.total_rows, spared);
        let mut misfit = None;
        let is_category =
            |(index, name): &(usize, String)| self.kinds.get(*index) == Some(&Kind::Text) && !is_key(name);
        let mut spellings: Vec<Spellings> = self.kept.iter().map(|_| Spellings::default()).collect();
        spellings.iter_mut().zip(&self.kept).for_each(|(own, column)| own.is_off = !is_category(column));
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
                for (own, (index, _)) in spellings.iter_mut().zip(&self.kept) {
                    if let Stored::Text(start, end) = values[*index] {
                        own.add(&batch.text[start..end]);
                    }
                }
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
        let total_places = match totals.finish(&self.kinds, &mut notes)? {
            Ending::Spare(line) => return self.write(sheet, layout, connection, name, importing, Some(line)),
            Ending::Done(places) => places,
        };
        for place in total_places {
            connection.execute(&format!("DELETE FROM {table} WHERE _rowid_ = {place}"), []).map_err(unwritable)?;
        }
        for (position, (own, (_, name))) in spellings.iter().zip(&self.kept).enumerate() {
            let told = own.unify(connection, &table, &Dialect::Sqlite.quote(name)).map_err(unwritable)?;
            notes.extend(told.into_iter().map(|note| of_column(position, name, note)));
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
            Err(Fault::Refused(_) | Fault::Ambiguous(_)) if rows == SAMPLE_ROWS => continue,
            Ok(plan) if !plan.with_strays.is_empty() && rows == SAMPLE_ROWS => continue,
            Ok(plan) if plan.kept.is_empty() => continue,
            plan => plan?,
        };
        match plan.write(sheet, layout, connection, name, importing, None)? {
            Ok(on_rows) => {
                return Ok([plan.placed(sheet.notes()).collect(), layout.notes.clone(), on_rows, plan.notes].concat());
            }
            Err(line) => unfit_line = line,
        }
    }
    Err(Fault::Refused(format!(
        "row {unfit_line} does not fit the columns of the other rows; correct it, or give --header-row"
    )))
}
