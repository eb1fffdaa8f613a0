//! Follows one SELECT's rows: the measured table, its conditions, and each join with the conditions that need it.

use sqlmend_sql::ids::{SelectId, Slot, SourceId};
use sqlmend_sql::node::{Binding, Node};
use sqlmend_sql::tree::{JoinKind, Origin};
use sqlmend_sql::{Sentence, sentence};

use crate::explainer::Explainer;

pub(crate) struct Step {
    pub text: Sentence,
    pub rows: Option<u64>,
}

struct Condition<'a> {
    node: &'a Node,
    /// The SELECT's own sources that it reads.
    sources: Vec<SourceId>,
    /// `None` if it cannot stand apart from its SELECT.
    sql: Option<String>,
}

/// The rows so far.
struct Walk<'e, 'a> {
    explainer: &'e Explainer<'a>,
    select: SelectId,
    joined: Vec<SourceId>,
    from: String,
    applied: Vec<String>,
    /// False once a condition could not be carried into the counts.
    is_countable: bool,
    waiting: Vec<Condition<'a>>,
    rows: Option<u64>,
    steps: Vec<Step>,
}

fn squeezed(sql: &str) -> String {
    sql.split_whitespace().collect()
}

impl<'a> Explainer<'a> {
    fn spelt(&self, slot: Slot) -> Option<String> {
        let name = self.catalog.dialect.identifier(self.tree.field(slot).name.as_deref()?);
        Some(format!("{}.{name}", self.tree.source(slot.source).handle()?.span.of(self.sql)))
    }

    fn written_condition(&self, select: SelectId, node: &'a Node) -> Condition<'a> {
        let own_sources = &self.tree.select(select).sources;
        let mut sources = Vec::new();
        let mut sql = Some(format!("({}\n)", node.span.of(self.sql)));
        let mut inside: Vec<&Node> = node.walk().collect();
        if inside.iter().any(|part| part.subquery().is_some()) {
            inside.extend(self.tree.nodes().filter(|part| node.span.contains(part.span)));
        }
        for reference in inside.into_iter().filter_map(Node::reference) {
            match reference.binding {
                Binding::Slot(Slot { source, .. }) | Binding::WholeRow(source) => sources.push(source),
                Binding::Item(owner, _) if owner == select => sql = None,
                Binding::Item(..) => {}
                _ => sources.extend(own_sources),
            }
        }
        sources.retain(|source| own_sources.contains(source));
        sources.sort();
        sources.dedup();
        Condition { node, sources, sql }
    }

    fn join_conditions(&self, id: SourceId) -> Vec<Condition<'a>> {
        let source = self.tree.source(id);
        let written = source.join.on.iter().flat_map(Node::conjuncts);
        let mut conditions: Vec<Condition> = written.map(|node| self.written_condition(source.select, node)).collect();
        for node in &source.join.using {
            let sides: Option<Vec<String>> = node.slots().map(|slot| self.spelt(slot)).collect();
            let sources = node.slots().map(|slot| slot.source).collect();
            conditions.push(Condition { node, sources, sql: sides.map(|sides| sides.join(" = ")) });
        }
        conditions
    }

    /// What a step of a compiled query is for, if the source is one that only serves others.
    pub fn purpose_of(&self, name: &str) -> Option<Sentence> {
        let helpers = &self.subject.compiled?.landmarks.helper_steps;
        helpers.iter().find(|(step, _)| step.trim_matches(['"', '`']) == name).map(|(_, purpose)| purpose.clone())
    }

    fn purpose_of_source(&self, id: SourceId) -> Option<Sentence> {
        let Origin::Cte(index) = self.tree.source(id).origin else { return None };
        self.purpose_of(&self.tree.ctes[index].name.text)
    }

    fn condition_step(&self, node: &Node) -> Sentence {
        let written = squeezed(node.span.of(self.sql));
        let mut rules = self.subject.compiled.iter().flat_map(|compiled| &compiled.landmarks.rule_conditions);
        match rules.find(|(sql, _)| squeezed(sql) == written) {
            Some((_, name)) => sentence!("without {}, by a house rule", self.rule_name(name)),
            None => sentence!("where {}", self.condition(node)),
        }
    }

    pub fn entry_words(&self, id: SourceId) -> Sentence {
        let source = self.tree.source(id);
        if source.origin != Origin::Function {
            return self.purpose_of_source(id).unwrap_or_else(|| self.source_name(id));
        }
        let mut arguments = self.tree.select(source.select).others.clone();
        arguments.retain(|node| source.span.contains(node.span));
        let name = source.path.last().map_or("unnest".into(), |name| name.text.to_lowercase());
        match self.function(&name, &arguments) {
            Some(words) => sentence!("{}, as {}", words, self.source_name(id)),
            None => self.unworded(source.span),
        }
    }

    /// Joins can be taken one at a time, in any order that their conditions allow.
    fn has_plain_joins(&self, id: SelectId) -> bool {
        self.tree.select(id).sources.iter().all(|&source| {
            let entry = self.tree.source(source);
            let arms = self.tree.query_behind(source).into_iter().flat_map(|query| &self.tree.queries[query.0].arms);
            let is_lateral = entry.origin == Origin::Function || { arms }.any(|&arm| self.tree.select(arm).correlated);
            !is_lateral && !entry.join.nested && !matches!(entry.join.kind, JoinKind::Right | JoinKind::Full)
        })
    }

    /// All of a FROM clause, in one phrase.
    pub fn words_of_from(&self, id: SelectId, entry_words: &dyn Fn(SourceId) -> Sentence) -> Sentence {
        let words = |&source: &SourceId| {
            let join = &self.tree.source(source).join;
            let name = entry_words(source);
            let conditions: Vec<&Node> = join.on.iter().chain(&join.using).collect();
            let matched =
                if conditions.is_empty() { name } else { sentence!("{} where {}", name, self.all_hold(conditions)) };
            match join.kind {
                JoinKind::First => matched,
                JoinKind::Left => sentence!("each with any {}, or with none", matched),
                JoinKind::Right => sentence!("matched with {}, all of which are kept", matched),
                JoinKind::Full => sentence!("matched with {}, keeping the unmatched rows of both", matched),
                _ => sentence!("matched with {}", matched),
            }
        };
        Sentence::joined(self.tree.select(id).sources.iter().map(words), sentence!(", "))
    }

    pub fn row_steps(&self, id: SelectId) -> Vec<Step> {
        let select = self.tree.select(id);
        let Some(measured) = self.measured_source(id) else { return Vec::new() };
        let mut walk = Walk {
            explainer: self,
            select: id,
            joined: vec![measured],
            from: self.tree.source(measured).span.of(self.sql).to_owned(),
            applied: Vec::new(),
            is_countable: true,
            waiting: Vec::new(),
            rows: None,
            steps: Vec::new(),
        };
        if select.sources.len() > 1 && self.has_plain_joins(id) {
            let inner = select.sources.iter().filter(|&&source| self.tree.source(source).join.kind != JoinKind::Left);
            walk.waiting.extend(inner.flat_map(|&source| self.join_conditions(source)));
            walk.add_step(self.entry_words(measured));
        } else {
            walk.joined = select.sources.clone();
            walk.from = format!("{}\n", select.spans.from.unwrap_or_default().of(self.sql));
            walk.add_step(self.words_of_from(id, &|source| self.entry_words(source)));
        }
        walk.waiting
            .extend(select.filter.iter().flat_map(Node::conjuncts).map(|node| self.written_condition(id, node)));
        walk.apply_conditions();
        while let Some(source) = walk.next_source() {
            walk.join(source);
            walk.apply_conditions();
        }
        walk.steps
    }
}

impl<'a> Walk<'_, 'a> {
    fn count(&self, from: &str) -> Option<u64> {
        if self.is_countable { self.explainer.count_rows(self.select, from, &self.applied) } else { None }
    }

    fn add_step(&mut self, text: Sentence) {
        self.rows = self.count(&self.from);
        self.steps.push(Step { text, rows: self.rows });
    }

    fn can_test(&self, condition: &Condition, with: Option<SourceId>) -> bool {
        condition.sources.iter().all(|source| self.joined.contains(source) || Some(*source) == with)
    }

    fn apply_conditions(&mut self) {
        while let Some(index) = self.waiting.iter().position(|condition| self.can_test(condition, None)) {
            let condition = self.waiting.remove(index);
            self.is_countable &= condition.sql.is_some();
            self.applied.extend(condition.sql);
            self.add_step(self.explainer.condition_step(condition.node));
        }
    }

    fn links(&self, condition: &Condition, source: SourceId) -> bool {
        condition.sources.len() > 1 && condition.sources.contains(&source) && self.can_test(condition, Some(source))
    }

    fn is_optional(&self, source: SourceId) -> bool {
        self.explainer.tree.source(source).join.kind == JoinKind::Left
    }

    fn next_source(&self) -> Option<SourceId> {
        let mut rest = self.explainer.tree.select(self.select).sources.clone();
        rest.retain(|source| !self.joined.contains(source));
        let is_linked = |&source: &SourceId| match self.is_optional(source) {
            true => self.explainer.join_conditions(source).iter().all(|own| self.can_test(own, Some(source))),
            false => self.waiting.iter().any(|condition| self.links(condition, source)),
        };
        rest.iter().copied().find(is_linked).or(rest.first().copied())
    }

    fn is_known_key(&self, condition: &Condition) -> bool {
        let tree = self.explainer.tree;
        let columns =
            condition.node.equated_slots().and_then(|(one, other)| tree.field(one).base.zip(tree.field(other).base));
        columns.is_some_and(|(one, other)| self.explainer.subject.guard.links().relates(one, other))
    }

    fn join_words(&self, source: SourceId, conditions: &[Condition]) -> Sentence {
        let explainer = self.explainer;
        let name = explainer.source_name(source);
        let matching = || sentence!("{} where {}", name, explainer.all_hold(conditions.iter().map(|own| own.node)));
        match explainer.purpose_of_source(source) {
            Some(purpose) => purpose,
            None if conditions.is_empty() => sentence!("each paired with every row of {}", name),
            None if self.is_optional(source) => sentence!("each with any {}, or with none", matching()),
            None => sentence!("matched with {}", matching()),
        }
    }

    fn join(&mut self, source: SourceId) {
        let explainer = self.explainer;
        let mut conditions = Vec::new();
        if self.is_optional(source) {
            conditions = explainer.join_conditions(source);
        }
        while let Some(index) = self.waiting.iter().position(|own| !self.is_optional(source) && self.links(own, source))
        {
            conditions.push(self.waiting.remove(index));
        }
        let tests: Option<Vec<String>> = conditions.iter().map(|condition| condition.sql.clone()).collect();
        self.is_countable &= tests.is_some();
        let on = tests.filter(|tests| !tests.is_empty()).map_or("1 = 1".into(), |tests| tests.join(" AND "));
        let entry = explainer.tree.source(source).span.of(explainer.sql);
        let keeping_all = format!("{} LEFT JOIN {entry} ON {on}", self.from);
        let rows_before = self.rows;
        let rows_keeping_all = self.count(&keeping_all);
        self.from = if self.is_optional(source) { keeping_all } else { format!("{} JOIN {entry} ON {on}", self.from) };
        self.joined.push(source);
        self.rows = self.count(&self.from);
        let lost = rows_keeping_all.zip(self.rows).map(|(all, kept)| all.saturating_sub(kept));
        let added = rows_keeping_all.zip(rows_before).map(|(all, before)| all.saturating_sub(before));
        let is_helper = explainer.purpose_of_source(source).is_some();
        let is_lookup = !conditions.is_empty() && conditions.iter().all(|condition| self.is_known_key(condition));
        if is_lookup && !is_helper && lost == Some(0) && added == Some(0) {
            return;
        }
        let mut parts = vec![self.join_words(source, &conditions)];
        if let Some(lost) = lost.filter(|lost| *lost > 0 && !is_helper) {
            parts.push(sentence!("rows with no match, which are left out: {}", lost));
        }
        if let Some(added) = added.filter(|added| *added > 0 && !is_helper) {
            parts.push(sentence!("a row with several matches is repeated for each, which adds {}", added));
        }
        self.steps.push(Step { text: Sentence::joined(parts, sentence!("; ")), rows: self.rows });
    }
}
