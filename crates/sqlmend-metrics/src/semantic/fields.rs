//! What a request can split and filter by, and where each such field is found from a table's rows.

use std::sync::Arc;

use sqlmend_catalog::{Access, Catalog, ColumnId, TableId};

use super::Semantics;
use super::paths::{Hop, NoPath, Path};
use crate::Grain;
use crate::expression::Expression;

/// What parts dbt's names: `listing__user__state`.
const LINK: &str = "__";
const MAX_LINKS: usize = 4;
/// A table with no more rows than this is a list of kinds.
const LIST_OF_KINDS_ROWS: u64 = 60;

/// A named dimension, or a column that stands in for one.
#[derive(Debug, PartialEq)]
pub struct Dimension {
    pub name: String,
    pub synonyms: Vec<String>,
    pub description: Option<String>,
    pub table: TableId,
    pub(crate) expression: Expression,
    pub(crate) via: Vec<ColumnId>,
    pub(crate) grain: Option<Grain>,
    pub(crate) line: u64,
}

/// A field as one table's rows reach it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Located {
    pub path: Path,
    pub dimension: Arc<Dimension>,
    pub grain: Option<Grain>,
}

impl Located {
    /// Whatever each is called, and at whatever grain.
    pub fn reads_same_as(&self, other: &Self) -> bool {
        self.path == other.path && self.dimension.expression == other.dimension.expression
    }
}

#[derive(Debug)]
pub(crate) enum NoField {
    Unknown,
    /// The name fits each of these.
    Several([String; 2]),
    Unreached(TableId, NoPath),
}

/// Whether two names differ only in letter case, or in spaces for underscores.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let plain = |character: char| if character == '_' { ' ' } else { character }.to_lowercase();
    a.trim().chars().flat_map(plain).eq(b.trim().chars().flat_map(plain))
}

impl Dimension {
    pub fn of_column(catalog: &Catalog, column: ColumnId) -> Arc<Self> {
        Arc::new(Self {
            name: format!("{}.{}", catalog.plain_name(column.table), catalog.column(column).name),
            synonyms: Vec::new(),
            description: None,
            table: column.table,
            expression: Expression::of_column(catalog, column),
            via: Vec::new(),
            grain: None,
            line: 0,
        })
    }

    pub fn column(&self) -> Option<ColumnId> {
        self.expression.as_column()
    }

    /// The file gives it a name.
    pub fn is_named(&self) -> bool {
        self.line > 0
    }

    /// What people call it.
    pub fn title(&self, catalog: &Catalog, in_chinese: bool) -> String {
        match self.column() {
            Some(column) if !self.is_named() => catalog.dimension_name(column, in_chinese),
            _ => self.synonyms.iter().find(|synonym| in_chinese && !synonym.is_ascii()).unwrap_or(&self.name).clone(),
        }
    }

    /// Whether it sorts rows into kinds, as a time or an amount does not.
    pub fn is_kind(&self, catalog: &Catalog) -> bool {
        let is_name = self.column().is_some_and(|column| catalog.column(column).name.eq_ignore_ascii_case("name"));
        let is_large = catalog.table(self.table).row_estimate.is_none_or(|rows| rows > LIST_OF_KINDS_ROWS);
        !(self.expression.ty.is_number()
            || self.expression.ty.is_dated()
            || self.grain.is_some()
            || (is_name && is_large))
    }

    /// Without dbt's entity.
    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit(LINK).next().unwrap_or_default()
    }

    pub fn is_visible(&self, access: &Access) -> bool {
        access.allows_table(self.table) && self.expression.columns().all(|column| access.allows_column(column))
    }
}

impl Located {
    pub fn new(path: Path, dimension: Arc<Dimension>) -> Self {
        Self { path, grain: dimension.grain, dimension }
    }

    pub fn is_visible(&self, access: &Access) -> bool {
        let mut keys = self.path.iter().flat_map(|hop| &hop.pairs);
        self.dimension.is_visible(access) && keys.all(|&(a, b)| access.allows_column(a) && access.allows_column(b))
    }
}

impl Semantics {
    pub(crate) fn dimension(&self, name: &str) -> Option<&Arc<Dimension>> {
        let by_name = self.dimensions.iter().find(|dimension| same_name(&dimension.name, name));
        by_name.or_else(|| {
            self.dimensions.iter().find(|dimension| dimension.synonyms.iter().any(|other| same_name(other, name)))
        })
    }

    /// The dimension that is just this column, under its name if it has one.
    pub fn dimension_of(&self, catalog: &Catalog, column: ColumnId) -> Arc<Dimension> {
        let mut named =
            self.dimensions.iter().filter(|dimension| dimension.via.is_empty() && dimension.grain.is_none());
        named
            .find(|dimension| dimension.column() == Some(column))
            .cloned()
            .unwrap_or_else(|| Dimension::of_column(catalog, column))
    }

    fn has_entities(&self, table: TableId) -> bool {
        self.rules_of(table).is_some_and(|rules| !rules.entities.is_empty())
    }

    /// A dimension or an entity of this very table.
    fn element(&self, catalog: &Catalog, table: TableId, name: &str) -> Option<Arc<Dimension>> {
        let mut own = self.dimensions.iter().filter(|dimension| dimension.table == table);
        if let Some(dimension) = own.find(|dimension| dimension.short_name().eq_ignore_ascii_case(name)) {
            return Some(Arc::clone(dimension));
        }
        let entity = self.rules_of(table)?.entities.iter().find(|entity| entity.name == name)?;
        Some(Dimension::of_column(catalog, entity.column?))
    }

    /// The joins from a table to each other that the entity identifies a row of.
    fn entity_hops(&self, table: TableId, name: &str) -> Vec<Hop> {
        let mut hops = Vec::new();
        let Some(own) = self.rules_of(table) else { return hops };
        let Some(key) = own.entities.iter().find(|entity| entity.name == name).and_then(|entity| entity.column) else {
            return hops;
        };
        for (_, other) in self.tables.iter().filter(|(other, _)| **other != table) {
            let entity = other.entities.iter().find(|entity| entity.name == name && entity.identifies);
            let Some(their_key) = entity.and_then(|entity| entity.column) else { continue };
            let mut pairs = vec![(key, their_key)];
            for (partition, column) in &own.partitions {
                let theirs = other.partitions.iter().find(|(name, _)| name == partition);
                pairs.extend(theirs.map(|(_, theirs)| (*column, *theirs)));
            }
            hops.push(Hop { pairs, guess: None });
        }
        hops
    }

    fn follow_entities(
        &self,
        catalog: &Catalog,
        table: TableId,
        path: &[Hop],
        names: &[&str],
        found: &mut Vec<Located>,
    ) {
        let [first, rest @ ..] = names else { return };
        if rest.is_empty() {
            found.extend(self.element(catalog, table, first).map(|dimension| Located::new(path.to_vec(), dimension)));
            return;
        }
        let mut entities = self.rules_of(table).into_iter().flat_map(|rules| &rules.entities);
        if path.is_empty() && entities.any(|entity| entity.name == *first && entity.identifies) {
            self.follow_entities(catalog, table, path, rest, found);
            if !found.is_empty() {
                return;
            }
        }
        for hop in self.entity_hops(table, first) {
            if path.iter().all(|earlier| earlier.pairs[0].0.table != hop.enters()) {
                self.follow_entities(catalog, hop.enters(), &[path, std::slice::from_ref(&hop)].concat(), rest, found);
            }
        }
    }

    fn locate_by_entities(&self, catalog: &Catalog, home: TableId, name: &str) -> Result<Located, NoField> {
        let lowercase = name.trim().to_lowercase();
        let names: Vec<&str> = lowercase.split(LINK).collect();
        let mut found = Vec::new();
        if names.len() <= MAX_LINKS {
            self.follow_entities(catalog, home, &[], &names, &mut found);
        }
        // As in dbt, the first entity may be left out where only one would do.
        if found.is_empty() && names.len() == 2 {
            for entity in self.rules_of(home).into_iter().flat_map(|rules| &rules.entities) {
                self.follow_entities(catalog, home, &[], &[&entity.name, names[0], names[1]], &mut found);
            }
        }
        match &found[..] {
            [] => Err(NoField::Unknown),
            [only] => Ok(only.clone()),
            [one, other, ..] => Err(NoField::Several([one, other].map(|located| match located.dimension.column() {
                Some(column) => catalog.label(column),
                None => located.dimension.name.clone(),
            }))),
        }
    }

    /// The columns that `table.column`, or a bare column of the tables above `home`, may be.
    fn columns_named(&self, catalog: &Catalog, home: TableId, name: &str) -> Vec<ColumnId> {
        let above = self.tables_above(catalog, home);
        let (tables, column) = match name.trim().rsplit_once('.') {
            Some((table, column)) => {
                let (schema, table) = table.rsplit_once('.').unwrap_or(("", table));
                let mut tables = catalog.namesakes(table).to_vec();
                tables.retain(|&id| schema.is_empty() || catalog.table(id).schema.eq_ignore_ascii_case(schema));
                if tables.iter().any(|table| above.contains(table)) {
                    tables.retain(|table| above.contains(table));
                }
                (tables, column)
            }
            None if catalog.table(home).position(name.trim()).is_some() => (vec![home], name.trim()),
            None => (above, name.trim()),
        };
        let in_table = |table: TableId| Some(ColumnId { table, position: catalog.table(table).position(column)? });
        tables.into_iter().filter_map(in_table).collect()
    }

    pub(crate) fn locate_dimension(
        &self,
        catalog: &Catalog,
        home: TableId,
        dimension: &Arc<Dimension>,
        preferred: &[ColumnId],
    ) -> Result<Located, NoField> {
        if dimension.table != home && dimension.name.contains(LINK) && self.has_entities(home) {
            return self.locate_by_entities(catalog, home, &dimension.name);
        }
        let path = if dimension.via.is_empty() {
            self.path_preferring(catalog, home, dimension.table, preferred)
        } else {
            self.path(catalog, home, dimension.table, &dimension.via)
        };
        Ok(Located::new(path.map_err(|why| NoField::Unreached(dimension.table, why))?, Arc::clone(dimension)))
    }

    /// Finds a field by any of its spellings. `preferred` are the keys that the metric follows where paths tie.
    pub(crate) fn locate(
        &self,
        catalog: &Catalog,
        home: TableId,
        name: &str,
        preferred: &[ColumnId],
    ) -> Result<Located, NoField> {
        if let Some((time, grain)) = name.rsplit_once(LINK)
            && let Some(grain) = Grain::named(grain)
            && let Ok(located) = self.locate(catalog, home, time, preferred)
            && located.grain.map_or(located.dimension.expression.ty.is_dated(), |finest| finest <= grain)
        {
            return Ok(Located { grain: Some(grain), ..located });
        }
        let dimension = self.dimension(name);
        if self.has_entities(home) && dimension.is_none_or(|dimension| dimension.name.contains(LINK)) {
            match self.locate_by_entities(catalog, home, name) {
                Err(NoField::Unknown) => {}
                outcome => return outcome,
            }
        }
        if let Some(dimension) = dimension {
            return self.locate_dimension(catalog, home, dimension, preferred);
        }
        match self.columns_named(catalog, home, name)[..] {
            [] => Err(NoField::Unknown),
            [only] => self.locate_dimension(catalog, home, &Dimension::of_column(catalog, only), preferred),
            [one, other, ..] => {
                Err(NoField::Several([one, other].map(|column| Dimension::of_column(catalog, column).name.clone())))
            }
        }
    }

    /// The names of dimensions that may be reached from a table. `locate` has the last word.
    pub(crate) fn field_names(&self, home: TableId) -> Vec<String> {
        let mut names: Vec<String> = self.dimensions.iter().map(|dimension| dimension.name.clone()).collect();
        let entities_of = |table: TableId| self.rules_of(table).into_iter().flat_map(|rules| &rules.entities);
        let mut add = |prefix: &str, table: TableId| {
            for dimension in self.dimensions.iter().filter(|dimension| dimension.table == table) {
                let name = format!("{prefix}{LINK}{}", dimension.short_name());
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        };
        for entity in entities_of(home) {
            for hop in self.entity_hops(home, &entity.name) {
                add(&entity.name, hop.enters());
                for further in entities_of(hop.enters()).filter(|further| further.name != entity.name) {
                    for second_hop in self.entity_hops(hop.enters(), &further.name) {
                        add(&format!("{}{LINK}{}", entity.name, further.name), second_hop.enters());
                    }
                }
            }
        }
        names
    }
}
