//! Looks the file's names up, and writes its descriptions and keys into the catalog, where rules and prompts find them.

use sqlmend_catalog::{Catalog, ColumnId, Dating, TableId};
use sqlmend_sql::nearest;

use super::file::{At, ColumnEntry, SemanticError, SemanticFile, Texts};

pub(super) fn suggestion<'a>(wanted: &str, names: impl Iterator<Item = &'a String>) -> String {
    let near = nearest(wanted, names.map(|name| (name.clone(), name)));
    near.first().map_or(String::new(), |name| format!("; correct or remove it (the nearest is `{name}`)"))
}

fn comment(entry: &ColumnEntry, own: Option<String>) -> Option<String> {
    let labels =
        entry.labels.iter().flatten().filter_map(|(code, names)| Some(format!("{code} = {}", names.0.first()?)));
    let labels = Some(labels.collect::<Vec<_>>().join(", ")).filter(|labels| !labels.is_empty());
    let description = entry.description.clone().or(if labels.is_none() { own } else { None });
    let parts: Vec<String> =
        [entry.unit.as_ref().map(|unit| format!("in {unit}")), labels, description].into_iter().flatten().collect();
    Some(parts.join("; ")).filter(|comment| !comment.is_empty())
}

/// The table that a query would read by this name, or else all that have the name.
pub(super) fn tables_named(catalog: &Catalog, name: &str) -> Vec<TableId> {
    let in_schema = |schema: Option<&str>, name: &str| {
        if let Some(found) = catalog.find(schema, name) {
            return vec![found];
        }
        let is_there =
            |id: &TableId| schema.is_none_or(|schema| catalog.table(*id).schema.eq_ignore_ascii_case(schema));
        catalog.namesakes(name).iter().copied().filter(is_there).collect()
    };
    let found = in_schema(None, name);
    match name.rsplit_once('.') {
        Some((schema, name)) if found.is_empty() => in_schema(Some(schema), name),
        _ => found,
    }
}

impl SemanticFile {
    pub(super) fn table(&self, catalog: &Catalog, name: &str, line: u64) -> Result<TableId, SemanticError> {
        let cause = match tables_named(catalog, name)[..] {
            [only] => return Ok(only),
            [] => {
                let names = catalog.tables().map(|(_, table)| &table.name);
                format!("the database has no table `{name}`{}", suggestion(name, names))
            }
            [one, other, ..] => {
                format!("`{name}` may be {} or {}; write one", catalog.plain_name(one), catalog.plain_name(other))
            }
        };
        Err(self.fault(line, cause))
    }

    /// `table.column`, or a bare column of `home`.
    pub(super) fn column(
        &self,
        catalog: &Catalog,
        home: Option<TableId>,
        name: &str,
        line: u64,
    ) -> Result<ColumnId, SemanticError> {
        let (table, name) = match (home, name.rsplit_once('.')) {
            (Some(home), split) if split.is_none() || catalog.table(home).position(name).is_some() => (home, name),
            (_, Some((table, name))) => (self.table(catalog, table, line)?, name),
            _ => return Err(self.fault(line, format!("`{name}` names no table; write table.column"))),
        };
        let found = catalog.table(table);
        found.position(name).map(|position| ColumnId { table, position }).ok_or_else(|| {
            let names = found.columns.iter().map(|column| &column.name);
            self.fault(line, format!("{} has no column `{name}`{}", found.name, suggestion(name, names)))
        })
    }

    pub(super) fn columns(
        &self,
        catalog: &Catalog,
        home: Option<TableId>,
        names: Option<&At<Texts>>,
    ) -> Result<Vec<ColumnId>, SemanticError> {
        let each = names
            .into_iter()
            .flat_map(|names| names.value.0.iter().map(|name| self.column(catalog, home, name, names.line)));
        each.collect()
    }

    /// Periods are ISO dates, which would compare wrongly with a number.
    pub(super) fn time(&self, catalog: &Catalog, id: ColumnId, line: u64) -> Result<ColumnId, SemanticError> {
        let unfit = || {
            self.fault(
                line,
                format!("{} holds numbers, not dates; name a date, timestamp or ISO text column", catalog.label(id)),
            )
        };
        (!catalog.column(id).ty.is_number()).then_some(id).ok_or_else(unfit)
    }

    fn relate(&self, catalog: &mut Catalog) -> Result<(), SemanticError> {
        for relationship in self.relationships.iter().flatten() {
            let from = self.columns(catalog, None, Some(&relationship.from))?;
            let to = self.columns(catalog, None, Some(&relationship.to))?;
            let is_one_table = |columns: &[ColumnId]| columns.chunk_by(|a, b| a.table == b.table).count() == 1;
            if from.len() != to.len() || !is_one_table(&from) || !is_one_table(&to) {
                return Err(self.fault(
                    relationship.from.line,
                    "`from` and `to` must each list the same number of one table's columns",
                ));
            }
            let [own, theirs] = [&from, &to]
                .map(|columns| columns.iter().map(|&id| catalog.column(id).name.clone()).collect::<Vec<_>>());
            // Declared keys come first.
            let positions: Vec<usize> = from.iter().map(|column| column.position).collect();
            if catalog.table(from[0].table).foreign_keys.iter().all(|key| key.columns != positions) {
                catalog.link(from[0].table, &own, to[0].table, &theirs);
            }
        }
        Ok(())
    }

    pub fn annotate(&self, catalog: &mut Catalog) -> Result<(), SemanticError> {
        for (name, entry) in self.tables.iter().flatten() {
            let id = self.table(catalog, &name.value, name.line)?;
            let Some(entry) = entry else { continue };
            let grain: Vec<usize> =
                self.columns(catalog, Some(id), entry.grain.as_ref())?.iter().map(|column| column.position).collect();
            let dating = match &entry.snapshot {
                Some(date) => Dating::Snapshot(self.column(catalog, Some(id), &date.value, date.line)?.position),
                None if entry.additive == Some(true) => Dating::Additive,
                None => Dating::Unknown,
            };
            let table = catalog.table_mut(id);
            table.dating = dating;
            table.comment = entry.description.clone().or(table.comment.take());
            table.synonyms = Texts::of(&entry.synonyms);
            // A key that can arrive twice is no key of the stored rows.
            if !table.is_unique_on(&grain) && !grain.is_empty() && entry.repeats.is_none() {
                table.stated_key = Some(grain.clone());
                if table.primary_key.is_empty() {
                    table.primary_key = grain;
                } else {
                    table.unique_keys.push(grain);
                }
            }
            for (name, entry) in entry.columns.iter().flatten() {
                let found = self.column(catalog, Some(id), &name.value, name.line)?;
                let column = &mut catalog.table_mut(found.table).columns[found.position];
                if let Some(entry) = entry {
                    column.comment = comment(entry, column.comment.take());
                    column.synonyms = Texts::of(&entry.synonyms);
                }
            }
        }
        self.relate(catalog)
    }
}
