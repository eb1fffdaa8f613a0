//! Which rows a join repeats: worked out from keys, then measured on the data.

use std::collections::HashSet;

use sqlmend_catalog::{TableId, Type};
use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::links::key_position;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::tree::Origin;

use super::data::SAMPLE_ROWS;
use super::{Inspection, Observed};

/// What is the same throughout a set of joined rows.
#[derive(Default)]
pub(crate) struct Fixed {
    pub sources: HashSet<SourceId>,
    slots: HashSet<Slot>,
}

impl Fixed {
    pub fn holds(&self, slot: Slot) -> bool {
        self.sources.contains(&slot.source) || self.slots.contains(&slot)
    }
}

/// What one row of a query stands for.
#[derive(Clone, Copy)]
pub(crate) struct Grain<'s, 'a> {
    pub(super) inspection: &'s Inspection<'a>,
    checks_stated_keys: bool,
}

impl<'a> Inspection<'a> {
    pub fn grain(&self) -> Grain<'_, 'a> {
        Grain { inspection: self, checks_stated_keys: false }
    }
}

impl<'a> Grain<'_, 'a> {
    /// A key that only the semantic file gives then counts unless the data breaks it.
    pub fn checking_stated_keys(self) -> Self {
        Self { checks_stated_keys: true, ..self }
    }

    fn holds(self, table: TableId, key: &[usize]) -> bool {
        !self.checks_stated_keys || !self.inspection.data().is_unique(table, key).is_false()
    }

    /// Whether a SELECT gives at most one row, whatever the data.
    pub fn gives_one_row(self, id: SelectId) -> bool {
        let select = self.inspection.tree.select(id);
        select.limit.is_some_and(|limit| limit <= 1)
            || select.sources.is_empty()
            || (self.inspection.tree.is_aggregated(id) && select.group_by.is_empty())
    }

    /// The columns by which a subquery in FROM is grouped, if it shows them all.
    fn derived_key(self, source: SourceId) -> Option<Vec<usize>> {
        let id = self.inspection.tree.only_select(self.inspection.tree.query_behind(source)?)?;
        let select = self.inspection.tree.select(id);
        let shown = |key: &Node| {
            select
                .items
                .iter()
                .position(|item| item.node.same_as(self.inspection.tree.unaliased(key), self.inspection.sql))
        };
        if self.gives_one_row(id) {
            return Some(Vec::new());
        }
        if select.items.iter().any(|item| matches!(item.node.op, Op::Star(..))) || select.group_by.is_empty() {
            let fields = &self.inspection.tree.source(source).fields;
            let passed_on = || {
                let table = self.inspection.passed_table(source)?.table;
                let mut keys = self.inspection.catalog.table(table).keys();
                keys.find_map(|key| self.inspection.shown_at(source, table, key).filter(|_| self.holds(table, key)))
            };
            return passed_on().or_else(|| select.distinct.then(|| (0..fields.len()).collect()));
        }
        select.group_by.iter().map(shown).collect()
    }

    fn is_key(self, source: SourceId, positions: &[usize]) -> bool {
        match self.inspection.tree.source(source).origin {
            Origin::Table(table) => {
                let mut keys = self.inspection.catalog.table(table).keys();
                keys.any(|key| key.iter().all(|part| positions.contains(part)) && self.holds(table, key))
            }
            _ => self.derived_key(source).is_some_and(|key| key.iter().all(|part| positions.contains(part))),
        }
    }

    pub fn fixed_positions(self, fixed: &Fixed, source: SourceId) -> Vec<usize> {
        (0..self.inspection.tree.source(source).fields.len())
            .filter(|&position| fixed.slots.contains(&Slot { source, position }))
            .collect()
    }

    /// All that follows, through equalities and declared keys, from one row of each source and from the given columns.
    pub fn fixed_by(self, select: SelectId, sources: &[SourceId], slots: impl IntoIterator<Item = Slot>) -> Fixed {
        let mut fixed = Fixed { sources: sources.iter().copied().collect(), slots: slots.into_iter().collect() };
        let equalities = self
            .inspection
            .tree
            .conditions(select)
            .filter_map(|(_, node)| node.comparison().filter(|(_, test, _)| *test == Comparison::Equal));
        let sides: Vec<(Slot, Vec<Slot>)> = equalities
            .flat_map(|(left, _, right)| [(left, right), (right, left)])
            .filter_map(|(column, value)| Some((column.slot()?, self.inspection.slots_within(value))))
            .collect();
        loop {
            let before = fixed.slots.len() + fixed.sources.len();
            for (slot, inputs) in &sides {
                if inputs
                    .iter()
                    .all(|&input| fixed.holds(input) || self.inspection.tree.source(input.source).select != select)
                {
                    fixed.slots.insert(*slot);
                }
            }
            for &source in &self.inspection.tree.select(select).sources {
                if !fixed.sources.contains(&source) && self.is_key(source, &self.fixed_positions(&fixed, source)) {
                    fixed.sources.insert(source);
                }
            }
            if fixed.slots.len() + fixed.sources.len() == before {
                return fixed;
            }
        }
    }

    pub fn grouping_slots(self, select: SelectId) -> Vec<Slot> {
        self.inspection
            .tree
            .select(select)
            .group_by
            .iter()
            .filter_map(|key| self.inspection.tree.unaliased(key).slot())
            .collect()
    }

    pub fn grouping_sql(self, select: SelectId) -> Vec<String> {
        self.inspection
            .tree
            .select(select)
            .group_by
            .iter()
            .map(|key| self.inspection.text(self.inspection.tree.unaliased(key)).to_owned())
            .collect()
    }

    /// The sources that can match one row of `kept` several times.
    pub fn multipliers(self, select: SelectId, kept: &[SourceId]) -> (Vec<SourceId>, Fixed) {
        let fixed = self.fixed_by(select, kept, self.grouping_slots(select));
        let sources = self.inspection.tree.select(select).sources.iter().copied();
        (sources.filter(|source| !fixed.sources.contains(source)).collect(), fixed)
    }

    /// A subquery's key: by its form, or else by the name of its table's key, or by all its columns, if the data agrees.
    fn derived_identity(self, source: SourceId) -> Observed<Vec<usize>> {
        if let Some(key) = self.derived_key(source) {
            return Observed::Known(key);
        }
        let Some(passed) = self.inspection.passed_table(source) else { return Observed::Unknown };
        let table = passed.table;
        let stored = |slot: Slot| self.inspection.tree.field(slot).base.map(|column| column.position);
        let comparable = |slot: &Slot| !matches!(self.inspection.tree.field(*slot).ty, Type::Json | Type::Binary);
        let every_column: Vec<usize> = self.inspection.slots_of(source).filter(comparable).filter_map(stored).collect();
        let named_key = key_position(self.inspection.catalog.table(table)).filter(|key| every_column.contains(key));
        for key in named_key.map(|key| vec![key]).into_iter().chain([every_column]) {
            match self.inspection.data().is_unique(table, &key) {
                Observed::Known(false) => {}
                seen => return seen.map(|_| self.inspection.shown_at(source, table, &key).unwrap_or_default()),
            }
        }
        Observed::Unknown
    }

    /// Expressions that tell a source's rows apart.
    pub fn identity(self, source: SourceId) -> Observed<Vec<String>> {
        let spelt = |positions: &[usize]| {
            positions.iter().map(|&position| self.inspection.spelt(Slot { source, position })).collect::<Vec<_>>()
        };
        let Some(id) = self.inspection.tree.source(source).table() else {
            return self.derived_identity(source).map(|key| spelt(&key));
        };
        let table = self.inspection.catalog.table(id);
        let visible = |key: &[usize]| {
            !key.is_empty() && key.iter().all(|&position| self.inspection.may_show(Slot { source, position }))
        };
        if visible(&table.primary_key) {
            return Observed::Known(spelt(&table.primary_key));
        }
        if self.inspection.dialect.facts().has_rowid
            && table.kind == sqlmend_catalog::TableKind::Table
            && !self.inspection.guard.access().restricts(id)
        {
            return Observed::Known(vec![format!("{}.rowid", self.inspection.handle(source))]);
        }
        let comparable = |slot: &Slot| !matches!(self.inspection.tree.field(*slot).ty, Type::Json | Type::Binary);
        let every_column = self.inspection.slots_of(source).filter(comparable).map(|slot| slot.position).collect();
        let named_key = key_position(table).map(|position| vec![position]).filter(|key| visible(key));
        for key in named_key.into_iter().chain([every_column]) {
            match self.inspection.data().is_unique(id, &key) {
                Observed::Known(false) => {}
                seen => return seen.map(|_| spelt(&key)),
            }
        }
        Observed::Unknown
    }

    /// How many times, on average, the join gives each row of the sources within its group.
    pub fn repetition(self, select: SelectId, sources: &[SourceId], condition: &str) -> Observed<f64> {
        let mut keys = self.grouping_sql(select);
        for &source in sources {
            match self.identity(source) {
                Observed::Known(identity) => keys.extend(identity),
                other => return other.map(|_| 0.0),
            }
        }
        let counted = |rows: String| {
            let names: Vec<String> = (0..keys.len()).map(|index| format!("k{index}")).collect();
            let items: Vec<String> = keys.iter().zip(&names).map(|(key, name)| format!(", {key} AS {name}")).collect();
            let grouping = if names.is_empty() { String::new() } else { format!("GROUP BY {}", names.join(", ")) };
            let sql = format!(
                "SELECT SUM(n), COUNT(*) FROM (SELECT COUNT(*) AS n FROM (SELECT 1 AS one{} {rows}) AS joined {grouping}) AS repeats",
                items.concat()
            );
            self.inspection
                .data()
                .probe_part(select, &sql)
                .map(|rows| (rows.number(0).unwrap_or(0.0), rows.number(1).unwrap_or(0.0).max(1.0)))
        };
        let rows = self.inspection.data().rows_sql(select, condition);
        // A sample that shows repeats is proof, though its figure may be low. One that shows none is not.
        counted(format!("{rows} LIMIT {}", 10 * SAMPLE_ROWS)).and_then(|(joined, distinct)| {
            if joined > distinct || joined < (10 * SAMPLE_ROWS) as f64 {
                Observed::Known(joined / distinct)
            } else {
                counted(rows).map(|(joined, distinct)| joined / distinct)
            }
        })
    }

    /// The parts of a grouped SELECT's expression that are neither aggregated nor keys of the grouping.
    pub fn ungrouped(self, select: SelectId, node: &Node) -> Vec<&Node> {
        let keys = &self.inspection.tree.select(select).group_by;
        // ROLLUP, CUBE and GROUPING SETS hold their keys as children.
        let listed =
            keys.iter().filter(|key| key.op == Op::Other || key.calls(&["rollup", "cube"])).flat_map(Node::walk);
        let keys: Vec<&Node> = keys.iter().chain(listed).map(|key| self.inspection.tree.unaliased(key)).collect();
        let is_key = |part: &Node| keys.iter().any(|key| key.same_as(part, self.inspection.sql));
        let own = |part: &&Node| {
            part.reference().is_some()
                && part.slot().is_some_and(|slot| self.inspection.tree.source(slot.source).select == select)
        };
        node.walk_while(|part| !part.is_aggregate() && !is_key(part)).filter(own).filter(|part| !is_key(part)).collect()
    }
}
