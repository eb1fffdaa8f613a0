//! What a reader should know of the tables beside what the query does: rows that it does not leave out, and how fresh they are.

use sqlmend_catalog::{ColumnId, Dating, TableId};
use sqlmend_metrics::profile::FlagKind;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::{Sentence, sentence};

use crate::explainer::Explainer;

impl Explainer<'_> {
    fn reads(&self, column: ColumnId) -> bool {
        self.tree.nodes().any(|node| node.reference().is_some() && self.tree.base(node) == Some(column))
    }

    fn measured_tables(&self) -> Vec<TableId> {
        let mut tables = Vec::new();
        for (select, _) in self.tree.all_selects() {
            let table = self.measured_source(select).and_then(|source| self.tree.source(source).table());
            tables.extend(table.filter(|table| !tables.contains(table)));
        }
        tables
    }

    fn rows_left_in(&self, table: TableId) -> Vec<Sentence> {
        let name = self.table_name(table);
        let mut kinds = Vec::new();
        let rules = self.subject.semantics.exclusions_for(self.catalog, table).unwrap_or_default();
        // A view may have left such rows out already.
        let is_view = self.catalog.table(table).kind == sqlmend_catalog::TableKind::View;
        for (_, rule) in rules.iter().filter(|_| !is_view) {
            let columns = rule.columns();
            let is_visible = columns.iter().all(|&column| self.subject.guard.access().allows_column(column));
            let kind = Sentence::verbatim(self.best_name(&rule.name, &rule.synonyms, None));
            if is_visible && !columns.iter().any(|&column| self.reads(column)) && !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        for flag in self.profiler.flags(table) {
            if rules.is_empty()
                && !self.reads(flag.column)
                && self.profiler.flagged_rows(&flag).is_some_and(|count| count > 0)
            {
                kinds.push(match flag.kind {
                    FlagKind::Deleted => sentence!("the deleted rows of {}", name),
                    FlagKind::Test => sentence!("the test rows of {}", name),
                    FlagKind::Robot => sentence!("the robots of {}", name),
                });
            }
        }
        kinds
    }

    /// Traits of the table that the query takes no notice of.
    fn traits(&self, table: TableId) -> Vec<Sentence> {
        let name = self.table_name(table);
        let rules = self.subject.semantics.rules_of(table);
        let mut remarks = Vec::new();
        if self.catalog.table(table).kind == sqlmend_catalog::TableKind::View {
            remarks.push(sentence!("“{}” is a view, so it may already leave rows out", name));
        }
        let current =
            rules.and_then(|rules| rules.replaced_by).or_else(|| Some(self.profiler.stale_copy(table)?.current));
        if let Some(current) = current.filter(|&current| self.subject.guard.access().allows_table(current)) {
            remarks.push(sentence!("“{}” is an old copy of {}", name, self.table_name(current)));
        }
        if matches!(self.catalog.table(table).dating, Dating::Snapshot(_)) || self.profiler.snapshot(table).is_some() {
            remarks.push(sentence!("“{}” holds the same things again for each date", name));
        }
        let arrival = rules
            .and_then(|rules| Some(rules.repeats.as_ref()?.1))
            .or_else(|| Some(self.profiler.repeats(table)?.arrival));
        let takes_once = self.tree.selects.iter().any(|select| select.distinct)
            || self.tree.nodes().any(|node| node.call().is_some_and(|call| call.distinct));
        if arrival.is_some_and(|arrival| !self.reads(arrival)) && !takes_once {
            remarks.push(sentence!("Some {} arrived twice, and each arrival is a row here", name));
        }
        let currency = self.profiler.currency_column(table).filter(|&currency| !self.reads(currency));
        let mut columns = self.subject.guard.access().columns(self.catalog, table);
        if let Some(currency) = currency
            && columns.any(|column| self.profiler.is_amount(column) && self.reads(column))
            && self.profiler.currency_count(currency).is_some_and(|count| count > 1)
        {
            remarks.push(sentence!("The amounts of {} are each in their own currency", name));
        }
        for (column, value) in rules.iter().flat_map(|rules| &rules.missing).filter(|(column, _)| self.reads(*column)) {
            remarks.push(sentence!("In {}, {} stands for no value", self.column_name(*column), value));
        }
        remarks
    }

    fn time_column(&self, table: TableId) -> Option<ColumnId> {
        let read = self
            .tree
            .all_selects()
            .flat_map(|(select, _)| self.tree.conditions(select))
            .flat_map(|(_, node)| node.walk());
        let bounded = read.filter(|node| node.comparison().is_some() || matches!(node.op, Op::Between { .. }));
        let filtered = bounded.flat_map(Node::slots).filter_map(|slot| self.tree.stored(slot));
        let dated = filtered.filter(|&column| self.catalog.column(column).ty.is_dated());
        let mut times = dated.chain(self.subject.semantics.usual_times.iter().copied());
        times.find(|&column| column.table == table && self.subject.guard.access().allows_column(column))
    }

    fn freshness(&self, table: TableId) -> Option<Sentence> {
        let column = self.time_column(table)?;
        let name = self.catalog.dialect.identifier(&self.catalog.column(column).name);
        let rows = self.profiler.read(table, format!("SELECT MAX({name}) FROM {}", self.catalog.sql_name(table)))?;
        let latest: String = rows.first().filter(|value| !value.is_null())?.to_string().chars().take(10).collect();
        Some(sentence!("The latest {} in all of {} is {}", self.column_name(column), self.table_name(table), latest))
    }

    fn unfinished_period(&self) -> Option<Sentence> {
        let last_day = |node: &Node| {
            let day = |bound: &Node| sqlmend_sql::dates::plain(bound.text()?);
            match (&node.op, &node.children[..]) {
                (Op::Compare(Comparison::Less), [_, bound]) => day(bound)?.yesterday().ok(),
                (Op::Compare(Comparison::LessOrEqual), [_, bound])
                | (Op::Between { negated: false }, [_, _, bound]) => day(bound),
                _ => None,
            }
        };
        let today = self.subject.today;
        let last = self.tree.nodes().filter_map(last_day).max().filter(|last| *last >= today)?;
        Some(sentence!("The period is not over: it runs through {}, and today is {}", last, today))
    }

    pub fn remarks(&self) -> Vec<Sentence> {
        let tables = self.measured_tables();
        let mut remarks = Vec::new();
        if self.subject.compiled.is_none() {
            let mut kinds = Vec::new();
            for kind in tables.iter().flat_map(|&table| self.rows_left_in(table)) {
                if !kinds.contains(&kind) {
                    kinds.push(kind);
                }
            }
            if !kinds.is_empty() {
                remarks.push(sentence!("No step leaves out {}", Sentence::any_of(kinds)));
            }
            remarks.extend(tables.iter().flat_map(|&table| self.traits(table)));
        }
        remarks.extend(tables.iter().filter_map(|&table| self.freshness(table)));
        remarks.extend(self.unfinished_period());
        remarks
    }
}
