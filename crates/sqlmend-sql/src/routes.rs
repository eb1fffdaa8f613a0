//! The ways from one table to another, along their keys. Every search gives all the equally short ones, so that no
//! caller takes the first without knowing of the others.

use std::collections::HashMap;

use sqlmend_catalog::{ColumnId, TableId};

use crate::links::{Link, Links};

/// Two are enough to show that there is a choice.
const MAX_ROUTES_TO_A_TABLE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// From child to parent, so that joining repeats no row.
    Upward,
    Either,
}

#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub link: &'a Link,
    /// From child to parent, which never repeats a row.
    pub upward: bool,
}

#[derive(Clone)]
pub struct Route<'a> {
    pub steps: Vec<Step<'a>>,
}

impl Step<'_> {
    /// Each column of the table that the step leaves, with its match in the table that it enters.
    pub fn pairs(&self) -> impl Iterator<Item = (ColumnId, ColumnId)> {
        self.link.pairs.iter().map(|&(child, parent)| if self.upward { (child, parent) } else { (parent, child) })
    }

    pub fn only_pair(&self) -> Option<(ColumnId, ColumnId)> {
        if self.link.pairs.len() == 1 { self.pairs().next() } else { None }
    }

    pub fn leaves(&self) -> TableId {
        if self.upward { self.link.child() } else { self.link.parent() }
    }

    pub fn enters(&self) -> TableId {
        if self.upward { self.link.parent() } else { self.link.child() }
    }
}

impl Route<'_> {
    pub fn start(&self) -> TableId {
        self.steps[0].leaves()
    }

    pub fn end(&self) -> TableId {
        self.steps[self.steps.len() - 1].enters()
    }

    /// How often it goes up to a parent and down to another child, which pairs rows that only share that parent.
    pub fn detours(&self) -> usize {
        self.steps.windows(2).filter(|pair| pair[0].upward && !pair[1].upward).count()
    }
}

impl Links {
    /// The steps that lead from a table to another.
    pub fn steps_from(&self, table: TableId, direction: Direction) -> impl Iterator<Item = Step<'_>> {
        let links = self.touching(table).filter(|link| link.child() != link.parent());
        let steps = links.map(move |link| Step { link, upward: link.child() == table });
        steps.filter(move |step| step.upward || direction == Direction::Either)
    }

    /// The shortest routes to the nearest wanted table. If `from` is wanted, that is one route with no steps.
    pub fn shortest_routes(
        &self,
        from: TableId,
        is_wanted: impl Fn(TableId) -> bool,
        direction: Direction,
        longest: usize,
    ) -> Vec<Route<'_>> {
        self.shortest_routes_over(from, is_wanted, |step| step.upward || direction == Direction::Either, longest)
    }

    /// The same, over the steps that `may_take` accepts.
    pub fn shortest_routes_over(
        &self,
        from: TableId,
        is_wanted: impl Fn(TableId) -> bool,
        may_take: impl Fn(&Step) -> bool,
        longest: usize,
    ) -> Vec<Route<'_>> {
        let mut reached = HashMap::from([(from, vec![Route { steps: Vec::new() }])]);
        let mut frontier = vec![from];
        for length in 0..=longest {
            if let Some(table) = frontier.iter().find(|table| is_wanted(**table)) {
                return reached.remove(table).unwrap_or_default();
            }
            if frontier.is_empty() || length == longest {
                break;
            }
            let mut next = Vec::new();
            for table in frontier {
                let so_far = reached[&table].clone();
                for step in self.steps_from(table, Direction::Either).filter(&may_take) {
                    let routes = reached.entry(step.enters()).or_default();
                    if routes.is_empty() {
                        next.push(step.enters());
                    } else if routes[0].steps.len() <= length {
                        continue;
                    }
                    for route in so_far.iter().take(MAX_ROUTES_TO_A_TABLE - routes.len()) {
                        routes.push(Route { steps: [&route.steps[..], &[step]].concat() });
                    }
                }
            }
            frontier = next;
        }
        Vec::new()
    }
}
