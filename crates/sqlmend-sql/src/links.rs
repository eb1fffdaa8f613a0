//! How tables refer to each other: by declared keys, and by names that suggest a key.

use std::collections::HashMap;

use sqlmend_catalog::{Access, Catalog, ColumnId, ForeignKey, ParentKey, Table, TableId, Type};

use crate::spelling::stems;

/// Endings that make a column's name a reference: `customer_id`, `region_code`.
const KEY_WORDS: [&str; 6] = ["id", "key", "code", "number", "uid", "sk"];
/// What warehouses put before a table's name.
const TABLE_PREFIXES: [&str; 7] = ["dim", "fact", "fct", "stg", "tbl", "t", "dwd"];

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// Each child column with the parent column that it refers to.
    pub pairs: Vec<(ColumnId, ColumnId)>,
    /// If not, only the names suggest it, and the data must confirm it.
    pub declared: bool,
}

#[derive(Debug, Default)]
pub struct Links {
    all: Vec<Link>,
    by_table: HashMap<TableId, Vec<usize>>,
}

impl Link {
    pub fn child(&self) -> TableId {
        self.pairs[0].0.table
    }

    pub fn parent(&self) -> TableId {
        self.pairs[0].1.table
    }
}

/// What one row of the table is: `customer` for `dim_customers`.
pub fn entity(table: &Table) -> Vec<String> {
    let mut words = stems(&table.name);
    if words.len() > 1 && TABLE_PREFIXES.contains(&words[0].as_str()) {
        words.remove(0);
    }
    words
}

/// The column that identifies a row: the declared key, or else the one whose name says so.
pub fn key_position(table: &Table) -> Option<usize> {
    if !table.primary_key.is_empty() {
        return (table.primary_key.len() == 1).then(|| table.primary_key[0]);
    }
    let entity = entity(table).concat();
    let names: Vec<String> = table.columns.iter().map(|column| stems(&column.name).concat()).collect();
    let spellings = KEY_WORDS.iter().flat_map(|word| [format!("{entity}{word}"), (*word).to_owned()]);
    // `user_id` in `user_roles` refers to a user, and is not its key.
    let is_word = |stem: &str| {
        stems(&table.name).iter().any(|word| word == stem)
            || names.iter().skip(1).any(|name| name.strip_suffix("key").is_some_and(|other| entity.ends_with(other)))
    };
    // As in `custkey` or `cust_id`, for a customer.
    let abbreviates = |name: &String| {
        KEY_WORDS[..2]
            .iter()
            .filter_map(|word| name.strip_suffix(word))
            .any(|stem| (3..=4).contains(&stem.len()) && entity.starts_with(stem) && !is_word(stem))
    };
    spellings
        .filter(|spelling| spelling != "number")
        .find_map(|spelling| names.iter().position(|name| *name == spelling))
        .or_else(|| names.iter().take(1).position(abbreviates))
}

fn comparable(a: Type, b: Type) -> bool {
    a == b || (a.is_number() && b.is_number()) || a == Type::Unknown || b == Type::Unknown
}

/// Whether a key is declared for the column. A rename takes keys along, so after `bills` has been swapped for a new table,
/// a key to `bills_old` does not count.
fn has_current_key(catalog: &Catalog, column: ColumnId, overlooks_renamed: bool) -> bool {
    let is_renamed = |parent: TableId| {
        let name = &catalog.table(parent).name;
        let Some((front, _)) = name.rsplit_once('_') else { return false };
        let back = name.split_once('_').map_or("", |(_, back)| back);
        let named = stems(&catalog.column(column).name);
        [front, back].iter().any(|part| !catalog.namesakes(part).is_empty() && named.starts_with(&stems(part)))
            && !named.starts_with(&stems(name))
    };
    let mut keys = catalog.table(column.table).foreign_keys.iter();
    keys.any(|key| key.columns.contains(&column.position) && !(overlooks_renamed && is_renamed(key.parent)))
}

fn suggested(catalog: &Catalog, access: &Access, overlooks_renamed: bool) -> Vec<Link> {
    let mut keys_by_name: HashMap<String, Vec<ColumnId>> = HashMap::new();
    for (id, table) in access.tables(catalog) {
        let Some(position) = key_position(table) else { continue };
        let entity = entity(table).concat();
        let own = stems(&table.columns[position].name).concat();
        let mut names: Vec<String> = KEY_WORDS.iter().map(|word| format!("{entity}{word}")).collect();
        names.extend([format!("{entity}{own}"), entity]);
        names.extend((!KEY_WORDS.contains(&own.as_str()) && own != "name").then_some(own));
        names.sort();
        names.dedup();
        names.into_iter().for_each(|name| keys_by_name.entry(name).or_default().push(ColumnId { table: id, position }));
    }
    let mut links = Vec::new();
    for (id, table) in access.tables(catalog) {
        let undeclared = |column: &ColumnId| !has_current_key(catalog, *column, overlooks_renamed);
        for child in access.columns(catalog, id).filter(undeclared) {
            let words = stems(&catalog.column(child).name);
            // The longest ending that names a key: `billing_address_id` refers to an address.
            let endings = (0..words.len().saturating_sub(1).max(1)).filter_map(|skipped| words.get(skipped..));
            let parents = endings.filter_map(|ending| keys_by_name.get(&ending.concat())).next();
            let is_near = |parent: &ColumnId| catalog.table(parent.table).schema == table.schema;
            let has_near = parents.into_iter().flatten().any(is_near);
            let fitting = parents.into_iter().flatten().filter(|parent| {
                parent.table != id
                    && (is_near(parent) || !has_near)
                    && comparable(catalog.column(child).ty, catalog.column(**parent).ty)
            });
            links.extend(fitting.take(3).map(|&parent| Link { pairs: vec![(child, parent)], declared: false }));
        }
    }
    links
}

/// The keys that names suggest, where they suggest only one parent.
pub fn suggested_keys(catalog: &Catalog) -> Vec<ParentKey> {
    let links = suggested(catalog, &Access::default(), true);
    let mut keys = Vec::new();
    for candidates in links.chunk_by(|one, other| one.pairs[0].0 == other.pairs[0].0) {
        if let [only] = candidates {
            let (child, parent) = only.pairs[0];
            let key = ForeignKey {
                columns: vec![child.position],
                parent: parent.table,
                parent_columns: vec![parent.position],
            };
            keys.push(ParentKey { child: child.table, key, is_declared: false });
        }
    }
    keys
}

impl Links {
    pub fn of(catalog: &Catalog, access: &Access) -> Self {
        let declared = access.tables(catalog).flat_map(|(child, table)| {
            table.foreign_keys.iter().map(move |key| {
                let pair = |(&own, &theirs): (&usize, &usize)| {
                    (ColumnId { table: child, position: own }, ColumnId { table: key.parent, position: theirs })
                };
                Link { pairs: key.columns.iter().zip(&key.parent_columns).map(pair).collect(), declared: true }
            })
        });
        let visible = |link: &Link| {
            !link.pairs.is_empty()
                && !catalog.table(link.parent()).unreadable
                && link.pairs.iter().all(|&(child, parent)| access.allows_column(child) && access.allows_column(parent))
        };
        let all: Vec<Link> = declared.chain(suggested(catalog, access, false)).filter(visible).collect();
        let mut by_table: HashMap<TableId, Vec<usize>> = HashMap::new();
        for (index, link) in all.iter().enumerate() {
            by_table.entry(link.child()).or_default().push(index);
            if link.parent() != link.child() {
                by_table.entry(link.parent()).or_default().push(index);
            }
        }
        Self { all, by_table }
    }

    pub fn touching(&self, table: TableId) -> impl Iterator<Item = &Link> {
        self.by_table.get(&table).into_iter().flatten().map(|&index| &self.all[index])
    }

    /// The columns that this one refers to, each with the link that says so.
    pub fn parents(&self, column: ColumnId) -> impl Iterator<Item = (ColumnId, &Link)> {
        self.touching(column.table).filter_map(move |link| {
            link.pairs.iter().find(|(child, _)| *child == column).map(|&(_, parent)| (parent, link))
        })
    }

    /// The column and all that it refers to, directly or not.
    fn ancestry(&self, column: ColumnId) -> Vec<ColumnId> {
        let mut found = vec![column];
        let mut next = 0;
        while let Some(&column) = found.get(next) {
            let parents: Vec<ColumnId> =
                self.parents(column).map(|(parent, _)| parent).filter(|parent| !found.contains(parent)).collect();
            found.extend(parents);
            next += 1;
        }
        found
    }

    /// Whether the two columns identify the same kind of thing.
    pub fn relates(&self, a: ColumnId, b: ColumnId) -> bool {
        let ancestors = self.ancestry(a);
        self.ancestry(b).iter().any(|column| ancestors.contains(column))
    }
}
