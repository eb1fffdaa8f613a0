//! One query as it is being written: its named steps, the names that are taken, and what it asks of the data.

use sqlmend_sql::Sentence;
use sqlmend_sql::sentence;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use sqlmend_catalog::{Catalog, ColumnId, Dialect, Rows, TableId};
use sqlmend_sql::words;

use super::dates::Dates;
use super::setting::{Setting, Step, Stop};
use crate::Semantics;

/// PostgreSQL cuts a name at 63 bytes.
const NAME_BYTES: usize = 48;
const LINE_CHARACTERS: usize = 100;

/// A SELECT that is laid out for a person to read.
#[derive(Clone, Default)]
pub(super) struct Select {
    pub items: Vec<String>,
    /// The first table, then each join.
    pub from: Vec<String>,
    pub conditions: Vec<String>,
    /// It groups by so many of its first items.
    pub grouped: usize,
}

pub(super) enum Looked<'a> {
    Rows(&'a Rows),
    /// It has been asked for, and the compiler will run again.
    Pending,
    Unknown,
}

pub(super) struct Writer<'a> {
    pub setting: &'a Setting<'a>,
    pub semantics: &'a Semantics,
    pub catalog: &'a Catalog,
    pub dialect: Dialect,
    pub dates: Dates<'a>,
    pub lifted_rules: Vec<String>,
    pub compared_days: Option<(jiff::civil::Date, jiff::civil::Date)>,
    pub applied_rules: Vec<String>,
    pub landmarks: super::Landmarks,
    pub unchecked: Vec<Sentence>,
    /// For each table whose keys can arrive twice, the step that holds its latest rows and the columns that are read.
    pub latest_rows: BTreeMap<TableId, (String, BTreeSet<usize>)>,
    /// The metrics that are being computed for another's filter.
    pub nested: Vec<String>,
    steps: Vec<(String, String)>,
    step_names: HashSet<String>,
    column_names: HashSet<String>,
    wanted: Vec<String>,
}

pub(super) fn indented(text: &str) -> String {
    // A value may hold a line break, which must stay as it is.
    let mut indented = String::from("  ");
    let mut is_quoted = false;
    for character in text.chars() {
        is_quoted ^= character == '\'';
        indented.push(character);
        if character == '\n' && !is_quoted {
            indented += "  ";
        }
    }
    indented
}

impl fmt::Display for Select {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.items.iter().map(|item| item.len() + 2).sum::<usize>() <= LINE_CHARACTERS {
            write!(out, "SELECT {}", self.items.join(", "))?;
        } else {
            write!(out, "SELECT\n  {}", self.items.join(",\n  "))?;
        }
        write!(out, "\nFROM {}", self.from.join("\n"))?;
        if !self.conditions.is_empty() {
            write!(out, "\nWHERE {}", self.conditions.join("\n  AND "))?;
        }
        if self.grouped > 0 {
            write!(
                out,
                "\nGROUP BY {}",
                (1..=self.grouped).map(|place| place.to_string()).collect::<Vec<_>>().join(", ")
            )?;
        }
        Ok(())
    }
}

pub(super) fn aliased(sql: &str, name: &str) -> String {
    if sql == name { sql.to_owned() } else { format!("{sql} AS {name}") }
}

fn fresh_name(wanted: &str, taken: &mut HashSet<String>, is_free: impl Fn(&str) -> bool) -> String {
    let mut plain = words(&wanted.to_lowercase()).join("_");
    // Some engines take no other characters in a name.
    plain.retain(|character| character <= '\u{ffff}');
    plain.truncate(plain.floor_char_boundary(NAME_BYTES));
    if plain.is_empty() {
        plain = "value".into();
    }
    let mut name = plain.clone();
    let mut number = 1;
    while !is_free(&name) || !taken.insert(name.clone()) {
        number += 1;
        name = format!("{plain}_{number}");
    }
    name
}

impl<'a> Writer<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        let catalog = setting.guard.catalog();
        Self {
            setting,
            semantics: setting.semantics,
            catalog,
            dialect: catalog.dialect,
            dates: Dates::new(setting),
            lifted_rules: Vec::new(),
            compared_days: None,
            applied_rules: Vec::new(),
            unchecked: Vec::new(),
            landmarks: super::Landmarks::default(),
            latest_rows: BTreeMap::new(),
            nested: Vec::new(),
            steps: Vec::new(),
            step_names: HashSet::new(),
            column_names: HashSet::new(),
            wanted: Vec::new(),
        }
    }

    /// A name for a step or an alias, which hides no table.
    pub fn table_name(&mut self, wanted: &str) -> String {
        let catalog = self.catalog;
        self.dialect
            .identifier(&fresh_name(wanted, &mut self.step_names, |name| catalog.namesakes(name).is_empty()))
            .into_owned()
    }

    /// A name that no other column of any step has.
    pub fn column_name(&mut self, wanted: &str) -> String {
        self.dialect.identifier(&fresh_name(wanted, &mut self.column_names, |_| true)).into_owned()
    }

    /// Gives the step's name. A step that is there already is not written twice.
    pub fn add_step(&mut self, wanted: &str, columns: &str, body: String) -> String {
        let text = format!("{columns} AS (\n{}\n)", indented(&body));
        if let Some((name, _)) = self.steps.iter().find(|(_, known)| *known == text) {
            return name.clone();
        }
        let name = self.table_name(wanted);
        self.steps.push((name.clone(), text));
        name
    }

    pub fn look_up(&mut self, sql: String) -> Looked<'a> {
        match self.setting.lookups.map(|lookups| lookups.get(&sql)) {
            Some(Some(Some(rows))) => Looked::Rows(rows),
            None | Some(Some(None)) => Looked::Unknown,
            Some(None) => {
                if !self.wanted.contains(&sql) {
                    self.wanted.push(sql);
                }
                Looked::Pending
            }
        }
    }

    /// Stops if a lookup is pending.
    pub fn wait_for_lookups(&mut self) -> Step<()> {
        if self.wanted.is_empty() { Ok(()) } else { Err(Stop::Needs(std::mem::take(&mut self.wanted))) }
    }

    pub fn leave_unchecked(&mut self, what: Sentence) {
        let told = sentence!("metric-query: the probe of {} did not finish within --probe-budget", what);
        if self.setting.lookups.is_some() && !self.unchecked.contains(&told) {
            self.unchecked.push(told);
        }
    }

    pub fn bare_name(&self, column: ColumnId) -> String {
        self.dialect.identifier(&self.catalog.column(column).name).into_owned()
    }

    fn latest_rows_step(&self, table: TableId, name: &str, read: &BTreeSet<usize>) -> Option<String> {
        let (key, by) = self.semantics.rules_of(table)?.repeats.as_ref()?;
        let positions: BTreeSet<usize> = key.iter().map(|column| column.position).chain(read.iter().copied()).collect();
        let columns: Vec<String> =
            positions.into_iter().map(|position| self.bare_name(ColumnId { table, position })).collect();
        let key: Vec<String> = key.iter().map(|&column| self.bare_name(column)).collect();
        let body =
            crate::house_text::latest_rows(&self.catalog.sql_name(table), &columns, &key, &self.bare_name(*by), "\n");
        Some(format!("{name} AS (\n{}\n)", indented(&body)))
    }

    pub fn finish(mut self, body: &str) -> Step<String> {
        self.wait_for_lookups()?;
        let mut steps = Vec::new();
        for (table, (name, read)) in &self.latest_rows {
            steps.extend(self.latest_rows_step(*table, name, read));
        }
        steps.extend(self.steps.iter().map(|(name, text)| format!("{name}{text}")));
        let sql = if steps.is_empty() { body.to_owned() } else { format!("WITH {}\n{body}", steps.join(",\n")) };
        Ok(self.setting.guard.with_typed_literals(sql))
    }
}
