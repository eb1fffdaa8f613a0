//! What a database holds: tables, columns and keys.

use std::collections::{HashMap, HashSet};

use crate::{Dialect, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId {
    pub table: TableId,
    pub position: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TableKind {
    #[default]
    Table,
    View,
    MaterializedView,
    /// Shows rows that another table holds too: inheritance, a foreign table or a virtual one.
    Linked,
}

/// Whether the rows of different dates can be added together, as the semantic file says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dating {
    #[default]
    Unknown,
    Additive,
    /// Each date of the column at this position holds a whole copy.
    Snapshot(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    pub comment: Option<String>,
    /// Other names that people use for it.
    pub synonyms: Vec<String>,
    pub columns: Vec<Column>,
    pub primary_key: Vec<usize>,
    pub unique_keys: Vec<Vec<usize>>,
    /// The one of its keys that only the semantic file gives, so that nothing keeps the rows from breaking it.
    pub stated_key: Option<Vec<usize>>,
    pub foreign_keys: Vec<ForeignKey>,
    /// What a view's definition reads. `None` where the engine does not tell.
    pub reads: Option<Reads>,
    pub dating: Dating,
    pub row_estimate: Option<u64>,
    /// What was decided when it was imported from a file, each with its column if it is about one.
    pub import_notes: Vec<ImportNote>,
    /// The account can see that it exists but cannot read it.
    pub unreadable: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Column {
    pub name: String,
    pub declared_type: String,
    pub ty: Type,
    pub nullable: bool,
    pub comment: Option<String>,
    pub synonyms: Vec<String>,
    pub enum_values: Vec<String>,
    /// For a generated column, the positions of the columns that it is computed from.
    pub computed_from: Vec<usize>,
    /// Values that the engine's statistics found common, as text.
    pub common_values: Vec<String>,
    pub unreadable: bool,
}

/// What was decided when a file was imported.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ImportNote {
    /// The one that it is about, if it is about one.
    pub column: Option<usize>,
    pub text: crate::Sentence,
    /// A person could not be sure of it either, so an answer that rests on it gets a warning.
    pub is_doubt: bool,
}

/// It may list more than is read, but never less.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    pub tables: Vec<TableId>,
    pub columns: Vec<ColumnId>,
    /// The positions of the view's own columns that are sure to be a column that it reads, unchanged and under the same name.
    pub passed_on: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForeignKey {
    pub columns: Vec<usize>,
    pub parent: TableId,
    pub parent_columns: Vec<usize>,
}

/// A zone's offsets from UTC in seconds.
#[derive(Clone, Debug, PartialEq)]
pub struct ZoneOffsets {
    pub first: i32,
    /// Each change's Unix time, with the offset from then on.
    pub changes: Vec<(i64, i32)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Catalog {
    pub dialect: Dialect,
    pub version: String,
    /// Changes when the database's tables do, where that can be known.
    pub schema_version: Option<String>,
    /// The schemas in which an unqualified table is looked for, in order.
    pub search_path: Vec<String>,
    /// On PostgreSQL and DuckDB, the name that may stand before a schema's.
    pub database: Option<String>,
    /// On Trino a table's schema is `catalog.schema`. This is the catalog of a name that gives none.
    pub home_catalog: Option<String>,
    pub tables_are_case_sensitive: bool,
    /// Functions that the engine lists, in lower case. The MySQL family lists stored routines only.
    pub functions: HashSet<String>,
    /// Set where the zone has seasons and the session can only be given one fixed offset.
    pub seasons: Option<ZoneOffsets>,
    /// By schema and name, the table that each partition is part of.
    pub partitions: HashMap<(String, String), TableId>,
    tables: Vec<Table>,
    by_lowercase_name: HashMap<String, Vec<TableId>>,
}

impl Column {
    pub fn new(name: impl Into<String>, declared_type: impl Into<String>) -> Self {
        let declared_type = declared_type.into();
        let ty = Type::from_declared(&declared_type);
        Self { name: name.into(), ty, declared_type, nullable: true, ..Self::default() }
    }
}

impl Table {
    /// Finds a column by a name from outside a query, where case only breaks ties.
    pub fn position(&self, name: &str) -> Option<usize> {
        let exact = self.columns.iter().position(|column| column.name == name);
        exact.or_else(|| self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name)))
    }

    /// The primary key, if there is one, and the other unique keys.
    pub fn keys(&self) -> impl Iterator<Item = &Vec<usize>> {
        [&self.primary_key].into_iter().chain(&self.unique_keys).filter(|key| !key.is_empty())
    }

    /// Whether declared keys allow at most one row for each combination of these columns.
    pub fn is_unique_on(&self, positions: &[usize]) -> bool {
        self.keys().any(|key| key.iter().all(|part| positions.contains(part)))
    }

    /// The same, without the key that the semantic file states.
    pub fn is_surely_unique_on(&self, positions: &[usize]) -> bool {
        let mut sure_keys = self.keys().filter(|key| Some(*key) != self.stated_key.as_ref());
        sure_keys.any(|key| key.iter().all(|part| positions.contains(part)))
    }
}

impl Catalog {
    pub fn new(dialect: Dialect, version: String, search_path: Vec<String>, tables: Vec<Table>) -> Self {
        let mut by_lowercase_name: HashMap<String, Vec<TableId>> = HashMap::new();
        for (index, table) in tables.iter().enumerate() {
            by_lowercase_name.entry(table.name.to_lowercase()).or_default().push(TableId(index));
        }
        let tables_are_case_sensitive = dialect.facts().table_names_keep_case;
        let functions = HashSet::new();
        Self {
            dialect,
            version,
            schema_version: None,
            search_path,
            database: None,
            home_catalog: None,
            tables_are_case_sensitive,
            functions,
            seasons: None,
            partitions: HashMap::new(),
            tables,
            by_lowercase_name,
        }
    }

    pub fn tables(&self) -> impl ExactSizeIterator<Item = (TableId, &Table)> {
        self.tables.iter().enumerate().map(|(index, table)| (TableId(index), table))
    }

    pub fn table(&self, id: TableId) -> &Table {
        &self.tables[id.0]
    }

    /// For adding descriptions and keys. The name must stay as it is.
    pub fn table_mut(&mut self, id: TableId) -> &mut Table {
        &mut self.tables[id.0]
    }

    pub fn column(&self, id: ColumnId) -> &Column {
        &self.table(id.table).columns[id.position]
    }

    /// Every table of this name, in any schema and any letter case.
    pub fn namesakes(&self, name: &str) -> &[TableId] {
        self.by_lowercase_name.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub fn same_table_name(&self, a: &str, b: &str) -> bool {
        if self.tables_are_case_sensitive { a == b } else { a.eq_ignore_ascii_case(b) }
    }

    pub fn is_database(&self, name: &str) -> bool {
        self.database.as_ref().is_some_and(|own| self.same_table_name(own, name))
    }

    /// The table that the engine would read for this name.
    pub fn find(&self, schema: Option<&str>, name: &str) -> Option<TableId> {
        let in_schema = |schema: &str| {
            self.namesakes(name).iter().copied().find(|&id| {
                let table = self.table(id);
                self.same_table_name(&table.name, name) && self.same_table_name(&table.schema, schema)
            })
        };
        match schema {
            Some(schema) => match if !schema.contains('.') { self.home_catalog.as_ref() } else { None } {
                Some(home) => in_schema(&format!("{home}.{schema}")),
                None => in_schema(schema),
            },
            None => self.search_path.iter().find_map(|schema| in_schema(schema)),
        }
    }

    /// The table that the partition of this name is part of.
    pub fn find_partitioned(&self, schema: Option<&str>, name: &str) -> Option<TableId> {
        let in_schema = |schema: &str| self.partitions.get(&(schema.to_owned(), name.to_owned())).copied();
        match schema {
            Some(schema) => in_schema(schema),
            None => self.search_path.iter().find_map(|schema| in_schema(schema)),
        }
    }

    /// Whether a table belongs to another database of the same server, which is usually another application's.
    pub fn is_elsewhere(&self, table: &Table) -> bool {
        match &self.home_catalog {
            Some(home) if self.search_path.is_empty() => table.schema.split('.').next() != Some(home),
            home => {
                (home.is_some() || self.dialect.facts().schemas_are_databases)
                    && !self.search_path.is_empty()
                    && !self.search_path.contains(&table.schema)
            }
        }
    }

    /// The shortest spelling that reaches the table from a query.
    pub fn sql_name(&self, id: TableId) -> String {
        let table = self.table(id);
        if self.find(None, &table.name) == Some(id) {
            self.dialect.identifier(&table.name).into_owned()
        } else {
            self.qualified_sql_name(id)
        }
    }

    /// Like `sql_name`, but never quoted: for files and JSON.
    pub fn plain_name(&self, id: TableId) -> String {
        let table = self.table(id);
        if self.find(None, &table.name) == Some(id) {
            table.name.clone()
        } else {
            format!("{}.{}", table.schema, table.name)
        }
    }

    /// `table.column`, as a query must spell it.
    pub fn sql_column(&self, id: ColumnId) -> String {
        format!(
            "{}.{}",
            self.dialect.identifier(&self.table(id.table).name),
            self.dialect.identifier(&self.column(id).name)
        )
    }

    /// A spelling that no CTE can capture.
    pub fn qualified_sql_name(&self, id: TableId) -> String {
        let table = self.table(id);
        let schema = table.schema.splitn(if self.dialect.facts().has_catalogs { 2 } else { 1 }, '.');
        let mut parts: Vec<&str> = schema.chain([table.name.as_str()]).collect();
        // The engine would not know whether the database or the schema is meant.
        if self.dialect.facts().names_database_for_schema && self.is_database(&table.schema) {
            parts.insert(0, &table.schema);
        }
        parts.into_iter().map(|name| self.dialect.identifier(name)).collect::<Vec<_>>().join(".")
    }

    /// `table.column`, for messages.
    pub fn label(&self, id: ColumnId) -> String {
        format!("{}.{}", self.table(id.table).name, self.column(id).name)
    }

    /// What people call a column that they group by. A lookup table's `name` goes by its table.
    pub fn dimension_name(&self, id: ColumnId, in_chinese: bool) -> String {
        let column = self.column(id);
        let table = self.table(id.table);
        let (name, synonyms) = match column.name.eq_ignore_ascii_case("name") {
            true => (
                table.name.strip_suffix('s').filter(|rest| !rest.ends_with(['s', 'e', 'u'])).unwrap_or(&table.name),
                &table.synonyms,
            ),
            false => (column.name.as_str(), &column.synonyms),
        };
        synonyms
            .iter()
            .find(|synonym| in_chinese && !synonym.is_ascii())
            .cloned()
            .unwrap_or_else(|| name.replace('_', " "))
    }

    /// Adds a foreign key given by names, as introspection reports it. One that leads nowhere is left out.
    pub fn link(&mut self, child: TableId, columns: &[String], parent: TableId, parent_columns: &[String]) {
        let positions = |id: TableId, names: &[String]| -> Option<Vec<usize>> {
            names.iter().map(|name| self.table(id).position(name)).collect()
        };
        let parent_columns = match parent_columns {
            [] => Some(self.table(parent).primary_key.clone()),
            names => positions(parent, names),
        };
        if let (Some(columns), Some(parent_columns)) = (positions(child, columns), parent_columns)
            && columns.len() == parent_columns.len()
        {
            let key = ForeignKey { columns, parent, parent_columns };
            let keys = &mut self.tables[child.0].foreign_keys;
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
}
