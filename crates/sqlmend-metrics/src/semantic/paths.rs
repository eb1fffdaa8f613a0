//! The joins that lead from a row to one row of another table.

use sqlmend_catalog::{Catalog, ColumnId, TableId, TableKind};
use sqlmend_sql::links::entity;
use sqlmend_sql::routes::{Direction, Step};
use sqlmend_sql::{Link, stems};

use super::{Exclusion, Semantics};

/// No real schema has so many ways to its cascading rules, and a query could not join them.
const MAX_CASCADE_PATHS: usize = 400;

/// One join, which repeats no row.
#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    /// Each column of the table that it leaves, with its match in the table that it enters.
    pub pairs: Vec<(ColumnId, ColumnId)>,
    /// Set if only names suggest the key: the referring column and the one that it refers to. The data must confirm it.
    pub guess: Option<(ColumnId, ColumnId)>,
}

pub(crate) type Path = Vec<Hop>;

#[derive(Debug)]
pub(crate) enum NoPath {
    /// Only a join that repeats rows leads there.
    OneToMany,
    Unrelated,
    /// The keys at which two equally short paths part.
    Several([ColumnId; 2]),
}

impl Hop {
    fn of(step: &Step) -> Self {
        Self { pairs: step.pairs().collect(), guess: (!step.link.declared).then(|| step.link.pairs[0]) }
    }

    pub fn enters(&self) -> TableId {
        self.pairs[0].1.table
    }
}

impl Semantics {
    /// Whether a key that only names suggest has a declared rival between the same two tables.
    fn is_outranked(&self, link: &Link) -> bool {
        let is_rival =
            |other: &Link| other.declared && other.child() == link.child() && other.parent() == link.parent();
        !link.declared && self.links.touching(link.child()).any(is_rival)
    }

    /// Whether the step leads from a thing to its own versions, of which one holds at a time.
    fn enters_versions(&self, catalog: &Catalog, step: &Step) -> bool {
        let Some([from, _]) = self.validity_of(step.enters()) else { return false };
        let versions = catalog.table(step.enters());
        let is_in_grain = |parent: &Step| {
            let mut key: Vec<usize> = parent.link.pairs.iter().map(|(child, _)| child.position).collect();
            key.push(from.position);
            versions.keys().any(|grain| grain.len() == key.len() && key.iter().all(|position| grain.contains(position)))
        };
        let is_in_name = |parent: &Step| {
            let thing = entity(catalog.table(parent.link.parent()));
            thing.last().is_some_and(|word| stems(&versions.name).contains(word))
        };
        let mut parents: Vec<Step> = self.links.steps_from(step.enters(), Direction::Upward).collect();
        parents.retain(|parent| !self.is_outranked(parent.link));
        if parents.iter().any(is_in_grain) {
            return is_in_grain(step);
        }
        if parents.iter().any(is_in_name) {
            return is_in_name(step);
        }
        step.link.declared
    }

    fn repeats_no_row(&self, catalog: &Catalog, step: &Step) -> bool {
        !self.is_outranked(step.link) && (step.upward || self.enters_versions(catalog, step))
    }

    fn shortest_path(&self, catalog: &Catalog, from: TableId, to: TableId) -> Result<Path, NoPath> {
        if from == to {
            return Ok(Vec::new());
        }
        // Keys that are only guessed from names count where no declared ones lead.
        for takes_guesses in [false, true] {
            let may_take = |step: &Step| (takes_guesses || step.link.declared) && self.repeats_no_row(catalog, step);
            match &self.links.shortest_routes_over(from, |table| table == to, may_take, usize::MAX)[..] {
                [] => {}
                [only] => return Ok(only.steps.iter().map(Hop::of).collect()),
                [one, other, ..] => {
                    let parting = one.steps.iter().zip(&other.steps).find(|(a, b)| a.link != b.link);
                    let (a, b) = parting.ok_or(NoPath::Unrelated)?;
                    return Err(NoPath::Several([a.link.pairs[0].0, b.link.pairs[0].0]));
                }
            }
        }
        let is_related =
            !self.links.shortest_routes(from, |table| table == to, Direction::Either, usize::MAX).is_empty();
        Err(if is_related { NoPath::OneToMany } else { NoPath::Unrelated })
    }

    /// The one shortest path that follows each of the `via` keys in turn.
    pub(crate) fn path(&self, catalog: &Catalog, from: TableId, to: TableId, via: &[ColumnId]) -> Result<Path, NoPath> {
        let mut path = Vec::new();
        let mut at = from;
        for &key in via {
            path.extend(self.shortest_path(catalog, at, key.table)?);
            let (_, link) = self.links.parents(key).next().ok_or(NoPath::Unrelated)?;
            path.push(Hop::of(&Step { link, upward: true }));
            at = link.parent();
        }
        path.extend(self.shortest_path(catalog, at, to)?);
        Ok(path)
    }

    /// The shortest path. Where there are several, the first of the `preferred` keys that leads there settles it.
    pub(crate) fn path_preferring(
        &self,
        catalog: &Catalog,
        from: TableId,
        to: TableId,
        preferred: &[ColumnId],
    ) -> Result<Path, NoPath> {
        match self.shortest_path(catalog, from, to) {
            Err(NoPath::Several(keys)) => {
                preferred.iter().find_map(|&key| self.path(catalog, from, to, &[key]).ok()).ok_or(NoPath::Several(keys))
            }
            found => found,
        }
    }

    /// The table, and all that its rows lead to without being repeated, nearest first.
    pub fn tables_above(&self, catalog: &Catalog, table: TableId) -> Vec<TableId> {
        let mut found = vec![table];
        let mut next = 0;
        while let Some(&table) = found.get(next) {
            for step in self.links.steps_from(table, Direction::Either) {
                if !found.contains(&step.enters()) && self.repeats_no_row(catalog, &step) {
                    found.push(step.enters());
                }
            }
            next += 1;
        }
        found
    }

    /// The keys along which a table inherits rules. A guessed one counts only from a stored table to a declared key.
    fn inheriting_hops(&self, catalog: &Catalog, table: TableId) -> Vec<Hop> {
        let mut hops = Vec::new();
        for link in self.links.touching(table).filter(|link| link.child() == table) {
            let (child, parent) = link.pairs[0];
            let is_safe_guess = || {
                catalog.table(table).kind == TableKind::Table
                    && !self.is_outranked(link)
                    && catalog.table(parent.table).is_unique_on(&[parent.position])
                    && self.links.parents(child).count() == 1
            };
            if link.declared || is_safe_guess() {
                hops.push(Hop::of(&Step { link, upward: true }));
            }
        }
        hops
    }

    fn leads_to_cascade(&self, catalog: &Catalog, table: TableId) -> bool {
        let cascades = |table: &TableId| {
            self.rules_of(*table).is_some_and(|rules| rules.exclusions.iter().any(|rule| rule.cascades))
        };
        self.tables_above(catalog, table).iter().any(cascades)
    }

    /// Each rule that leaves out rows of this table, with the path to the rule's own table. A path ends where it
    /// comes back to a table. `None` if there are too many.
    pub fn exclusions_for(&self, catalog: &Catalog, table: TableId) -> Option<Vec<(Vec<Hop>, &Exclusion)>> {
        let mut found = Vec::new();
        if !self.exclusions().any(|rule| rule.cascades) {
            found.extend(
                self.rules_of(table).into_iter().flat_map(|rules| &rules.exclusions).map(|rule| (Vec::new(), rule)),
            );
            return Some(found);
        }
        let mut paths: Vec<Path> = vec![Vec::new()];
        let mut next = 0;
        while let Some(path) = paths.get(next).cloned() {
            next += 1;
            let reached = path.last().map_or(table, Hop::enters);
            for rule in self.rules_of(reached).into_iter().flat_map(|rules| &rules.exclusions) {
                if path.is_empty() || rule.cascades {
                    found.push((path.clone(), rule));
                }
            }
            let has_come_back = path.iter().any(|hop| hop.pairs[0].0.table == reached);
            if has_come_back {
                continue;
            }
            for hop in self.inheriting_hops(catalog, reached) {
                if self.leads_to_cascade(catalog, hop.enters()) {
                    paths.push([&path[..], &[hop]].concat());
                }
            }
            if paths.len() > MAX_CASCADE_PATHS {
                return None;
            }
        }
        Some(found)
    }
}
