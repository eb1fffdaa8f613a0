//! What a rule looks at.

use sqlmend_sql::sentence;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use sqlmend_catalog::{Catalog, Dialect, EngineError, ErrorClass, Rows, Value};
use sqlmend_metrics::Semantics;
use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::{Arithmetic, Node, Op};
use sqlmend_sql::syntax::Tokens;
use sqlmend_sql::tree::{Clause, Item, Tree};
use sqlmend_sql::{Edit, Remedy};
use sqlmend_sql::{Guard, Intent, Permits, RuleId, Sentence, Severity, Span, Violation};

use super::filters::Filter;
use super::question::Question;
use super::{Evidence, Extent, Observed, Probe, Probed, Reach, Subject};

/// For one look at one query. What lies beyond is listed as unchecked.
const MAX_PROBES: usize = 300;
const QUOTED_CHARACTERS: usize = 80;

pub(crate) struct Inspection<'a> {
    pub guard: &'a Guard,
    pub catalog: &'a Catalog,
    pub dialect: Dialect,
    pub sql: &'a str,
    /// Empty if the query does not parse.
    pub tree: &'a Tree,
    pub nodes: Vec<(SelectId, Clause, &'a Node)>,
    pub question: Question,
    pub intent: &'a Intent,
    pub semantics: &'a Semantics,
    pub error: Option<&'a EngineError>,
    pub rows: Option<&'a Rows>,
    pub(super) reach: Reach,
    pub(super) filters: OnceCell<Vec<Filter<'a>>>,
    evidence: &'a Evidence,
    tokens: OnceCell<Tokens<'a>>,
    pub(super) rule: Cell<RuleId>,
    wanted: RefCell<BTreeMap<String, Extent>>,
    unchecked: RefCell<BTreeMap<&'static str, BTreeSet<String>>>,
}

impl<'a> Inspection<'a> {
    pub(crate) fn new(subject: &Subject<'a>, tree: &'a Tree, evidence: &'a Evidence) -> Self {
        Self {
            guard: subject.guard,
            catalog: subject.guard.catalog(),
            dialect: subject.guard.dialect(),
            sql: subject.sql,
            tree,
            nodes: tree.placed_nodes().collect(),
            question: Question::new(subject.question, subject.background),
            intent: subject.intent,
            semantics: subject.semantics,
            error: subject.error,
            rows: subject.rows,
            reach: subject.reach,
            filters: OnceCell::new(),
            evidence,
            tokens: OnceCell::new(),
            rule: Cell::new(RuleId::DATABASE),
            wanted: RefCell::default(),
            unchecked: RefCell::default(),
        }
    }

    pub(crate) fn run(
        &self,
        rule: RuleId,
        permits: Permits,
        check: fn(&Inspection) -> Vec<Violation>,
    ) -> Vec<Violation> {
        self.rule.set(rule);
        check(self).into_iter().map(|violation| violation.permitting(permits)).collect()
    }

    pub(crate) fn into_open_questions(self) -> (Vec<Probe>, Vec<Sentence>) {
        let listed = |(rule, subjects): (&str, BTreeSet<String>)| {
            let subjects: Vec<String> = subjects.into_iter().take(8).collect();
            sentence!(
                "{}: the probe of {} would cost far more than the query, or did not finish within --probe-budget",
                rule,
                subjects.join(", ")
            )
        };
        let wanted = self.wanted.into_inner().into_iter().map(|(sql, extent)| Probe { sql, extent });
        (wanted.collect(), self.unchecked.into_inner().into_iter().map(listed).collect())
    }

    /// Asks for the rows of a probe. `subject` says what it looks at, should it not finish.
    pub fn probe(
        &self,
        reach: Reach,
        extent: Extent,
        sql: String,
        subject: impl FnOnce() -> String,
    ) -> Observed<&'a Rows> {
        if self.reach < reach {
            return Observed::Unknown;
        }
        let seen = match self.evidence.0.get(&sql) {
            Some(Probed::Rows(rows)) => return Observed::Known(rows),
            Some(Probed::Failed) => return Observed::Unknown,
            None if self.wanted.borrow().len() < MAX_PROBES => {
                self.wanted.borrow_mut().insert(sql, extent);
                Observed::Pending
            }
            _ => Observed::Unknown,
        };
        self.unchecked.borrow_mut().entry(self.rule.get().name()).or_default().insert(subject());
        seen
    }

    /// Whether this probe was turned down for its cost, so that a sample must do.
    pub(super) fn is_too_costly(&self, sql: &str) -> bool {
        matches!(self.evidence.0.get(sql), Some(Probed::TooCostly))
    }

    pub fn finding(&self, severity: Severity, span: Span, message: impl Into<Sentence>) -> Violation {
        Violation::new(self.rule.get(), severity, message).at(span)
    }

    pub fn error(&self, span: Span, message: impl Into<Sentence>) -> Violation {
        self.finding(Severity::Error, span, message)
    }

    pub fn warning(&self, span: Span, message: impl Into<Sentence>) -> Violation {
        self.finding(Severity::Warning, span, message)
    }

    pub fn note(&self, span: Span, message: impl Into<Sentence>) -> Violation {
        self.finding(Severity::Note, span, message)
    }

    /// Where it depends on what was meant: the query is left as it is, and the edits are offered under this label.
    pub fn choice(&self, span: Span, label: impl Into<Sentence>, edits: impl IntoIterator<Item = Edit>) -> Violation {
        let label = label.into();
        self.note(span, label.clone()).with_remedy(Remedy::likely(label, edits).only_offered())
    }

    /// A warning with its fix, if the edits change the result.
    pub fn warning_if_it_matters(&self, span: Span, message: impl Into<Sentence>, remedy: Remedy) -> Option<Violation> {
        let evidence = self.data().other_rows(&remedy.edits)?;
        Some(self.warning(span, message).with_evidence(evidence).with_remedy(remedy))
    }

    /// The SELECT of a subquery or CTE that gives a column, and its expression there.
    pub fn behind(&self, slot: Slot) -> Option<(SelectId, &'a Node)> {
        let inner = self.tree.only_select(self.tree.query_behind(slot.source)?)?;
        let items = &self.tree.select(inner).items;
        let has_star = items.iter().take(slot.position + 1).any(|item| matches!(item.node.op, Op::Star(..)));
        if has_star { None } else { Some((inner, items.get(slot.position)?.node.bare())) }
    }

    /// Whether it is a part of a quotient, other than one that only changes the unit.
    pub fn is_part_of_ratio(&self, part: &Node) -> bool {
        let is_power_of_ten = |side: &Node| side.number().is_some_and(|number| number.log10().fract() == 0.0);
        self.nodes.iter().any(|(_, _, node)| {
            node.op == Op::Arithmetic(Arithmetic::Divide)
                && node.span.contains(part.span)
                && !node.children.iter().any(is_power_of_ten)
        })
    }

    /// An error if the engine rejected the query, else a warning.
    pub fn fault(&self, span: Span, message: impl Into<Sentence>) -> Violation {
        let failed = self.error.is_some_and(|error| error.class.is_fault_of_sql());
        self.finding(if failed { Severity::Error } else { Severity::Warning }, span, message)
    }

    pub fn failed_with(&self, class: ErrorClass) -> bool {
        self.error.is_some_and(|error| error.class == class)
    }

    pub fn tokens(&self) -> &Tokens<'a> {
        self.tokens.get_or_init(|| Tokens::new(self.sql, self.dialect))
    }

    pub fn text(&self, node: &Node) -> &'a str {
        node.span.of(self.sql)
    }

    /// A part of the query for a message: on one line, and not too long.
    pub fn quote(&self, span: Span) -> String {
        let text = span.of(self.sql);
        let kept = &text[..text.floor_char_boundary(4 * QUOTED_CHARACTERS)];
        let line = kept.split_whitespace().collect::<Vec<_>>().join(" ");
        line.char_indices().nth(QUOTED_CHARACTERS).map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
    }

    /// The name by which the query knows a source.
    pub fn handle(&self, source: SourceId) -> &'a str {
        self.tree.source(source).handle().map_or("", |name| name.span.of(self.sql))
    }

    /// The table's own name, for messages.
    pub fn source_name(&self, source: SourceId) -> &'a str {
        self.tree.source(source).table().map_or(self.handle(source), |table| &self.catalog.table(table).name)
    }

    /// A column as the query would spell it, with its table.
    pub fn spelt(&self, slot: Slot) -> String {
        let name = self.dialect.identifier(self.tree.field(slot).name.as_deref().unwrap_or_default());
        match self.handle(slot.source) {
            "" => name.into_owned(),
            handle => format!("{handle}.{name}"),
        }
    }

    /// Whether the policy lets a slot be named or suggested.
    pub fn may_show(&self, slot: Slot) -> bool {
        let field = self.tree.field(slot);
        field.name.is_some()
            && field.base.is_none_or(|column| {
                self.guard.access().allows_column(column) && !self.catalog.column(column).unreadable
            })
    }

    pub fn slots_of(&self, source: SourceId) -> impl Iterator<Item = Slot> {
        let slots = (0..self.tree.source(source).fields.len()).map(move |position| Slot { source, position });
        slots.filter(|&slot| self.may_show(slot))
    }

    /// The columns that an expression reads, those inside its subqueries included.
    pub fn slots_within(&self, node: &Node) -> Vec<Slot> {
        if node.walk().all(|part| part.subquery().is_none()) {
            return node.slots().collect();
        }
        let inside =
            self.nodes.iter().filter(|(_, _, part)| part.reference().is_some() && node.span.contains(part.span));
        inside.filter_map(|(_, _, part)| part.slot()).collect()
    }

    /// The outermost SELECT's items, each with its column in the result. None if a star hides which is which.
    pub fn shown_items(&self) -> impl Iterator<Item = (usize, &'a Item)> {
        let items = self.tree.main().map(|main| &self.tree.select(main).items);
        items
            .filter(|items| items.iter().all(|item| !matches!(item.node.op, Op::Star(..))))
            .into_iter()
            .flatten()
            .enumerate()
    }

    /// What the query sorts by, or takes the least or greatest of.
    pub fn ordered_values(&self) -> impl Iterator<Item = &'a Node> {
        let sorted = self.tree.selects.iter().flat_map(|select| &select.order_by).map(|ordering| &ordering.node);
        let extremes = self.nodes.iter().filter(|(_, _, node)| node.is_aggregate() && node.calls(&["min", "max"]));
        sorted.chain(extremes.flat_map(|&(_, _, node)| node.arguments()))
    }

    /// Whether the query gave no rows, or only the NULL or 0 that an aggregate gives for none.
    pub fn found_nothing(&self) -> bool {
        let folds = self
            .tree
            .main()
            .is_some_and(|main| self.tree.is_aggregated(main) && self.tree.select(main).group_by.is_empty());
        let nothing = |value: &Value| value.is_null() || value.as_f64() == Some(0.0);
        self.rows.is_some_and(|rows| match &rows.rows[..] {
            [] => !rows.truncated,
            [only] => folds && only.iter().all(nothing),
            _ => false,
        })
    }

    /// Whether the result itself shows that a condition holds for some row, so that no probe is needed.
    pub fn result_proves(&self, select: SelectId, condition: &Node) -> bool {
        let is_required = |(clause, part): (Clause, &Node)| {
            part.bare().span == condition.bare().span && (clause == Clause::Where || !self.tree.has_outer_join(select))
        };
        self.rows.is_some()
            && self.tree.main() == Some(select)
            && !self.found_nothing()
            && self.tree.conditions(select).any(is_required)
    }
}
