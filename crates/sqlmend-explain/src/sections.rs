//! Whole queries: the steps of each part in the order that rows flow, and what is made of the last rows.

use sqlmend_sql::ids::{QueryId, SelectId, SourceId};
use sqlmend_sql::node::Node;
use sqlmend_sql::tree::{Item, Origin};
use sqlmend_sql::{Sentence, Span, sentence};

use crate::explainer::Explainer;
use crate::names::plain;
use crate::rows::Step;
use sqlmend_sql::ids::Slot;
use sqlmend_sql::tree::StarChanges;

const MOST_ARMS: usize = 50;

impl Explainer<'_> {
    fn item_words(&self, item: &Item) -> Sentence {
        if let Some(changes) = &item.star_changes {
            return self.changed_star(item, changes);
        }
        match &item.alias {
            Some(alias) if item.node.reference().is_none_or(|own| !own.name.text.eq_ignore_ascii_case(alias)) => {
                sentence!("“{}”, which is {}", plain(alias), self.value(&item.node))
            }
            _ => self.value(&item.node),
        }
    }

    fn changed_star(&self, star: &Item, changes: &StarChanges) -> Sentence {
        let name = |slot: &Slot| self.tree.field(*slot).name.clone().unwrap_or_default();
        let mut parts = vec![self.value(&star.node)];
        for slot in &changes.excluded {
            parts.push(sentence!("without “{}”", plain(&name(slot))));
        }
        for (slots, value) in changes.replaced.iter().zip(&star.node.children) {
            parts
                .extend(slots.first().map(|slot| sentence!("with {} for “{}”", self.value(value), plain(&name(slot)))));
        }
        Sentence::joined(parts, sentence!(", "))
    }

    fn items(&self, id: SelectId) -> Sentence {
        Sentence::joined(self.tree.select(id).items.iter().map(|item| self.item_words(item)), sentence!("; "))
    }

    /// The keys of DISTINCT ON.
    fn first_row_keys(&self, id: SelectId) -> Vec<&Node> {
        let select = self.tree.select(id);
        select
            .others
            .iter()
            .filter(|node| select.items.first().is_some_and(|first| node.span.end <= first.node.span.start))
            .filter(|node| select.spans.items.contains(node.span))
            .collect()
    }

    fn limit_words(&self, limit: Option<u64>, tail: Span) -> Sentence {
        let has_offset = tail.of(self.sql).to_lowercase().split_whitespace().rev().take(4).any(|word| word == "offset");
        let numbers: Vec<&Node> = self.tree.loose.iter().filter(|node| tail.contains(node.span)).collect();
        let keeps_ties = tail.of(self.sql).to_lowercase().trim_end().ends_with("ties");
        match (limit, &numbers[..]) {
            (Some(limit), [] | [_]) if keeps_ties && !has_offset => {
                sentence!("keeping the first {} row(s), and all that tie with the last of them", limit)
            }
            _ if keeps_ties => self.unworded(tail),
            (Some(limit), [_, offset]) if has_offset => {
                sentence!("keeping only {} row(s), after skipping {}", limit, self.value(offset))
            }
            (Some(limit), [] | [_]) => sentence!("keeping only the first {} row(s)", limit),
            _ => self.unworded(tail),
        }
    }

    fn ending(&self, id: SelectId) -> Vec<Sentence> {
        let select = self.tree.select(id);
        let mut parts = Vec::new();
        if !select.order_by.is_empty() {
            parts.push(sentence!("sorted by {}", self.sorting(&select.order_by)));
        }
        if select.limited {
            parts.push(self.limit_words(select.limit, Span::new(select.spans.core.end, select.spans.whole.end)));
        }
        parts
    }

    /// Each phrase about a SELECT's groups, with the place up to which its text must be counted.
    fn grouping(&self, id: SelectId) -> Vec<(Sentence, usize)> {
        let select = self.tree.select(id);
        let mut parts = Vec::new();
        let has_no_key = select.groups_by_all && select.group_by.is_empty();
        if let Some(span) = select.spans.group_by
            && !has_no_key
        {
            let keys = if select.group_by.is_empty() { self.unworded(span) } else { self.values(&select.group_by) };
            parts.push((sentence!("groups, by {}", keys), span.end));
        }
        if let Some(having) = &select.having {
            parts.push((sentence!("groups where {}", self.condition(having)), having.span.end));
        }
        if let Some(span) = select.spans.qualify {
            let condition = select.others.iter().find(|node| span.contains(node.span));
            let words = condition.map_or_else(|| self.unworded(span), |condition| self.condition(condition));
            parts.push((sentence!("keeping the rows where {}", words), span.end));
        }
        match &self.first_row_keys(id)[..] {
            [] if select.distinct => parts.push((sentence!("after dropping rows that repeat"), select.spans.core.end)),
            [] => {}
            keys => parts.push((
                sentence!(
                    "keeping one row, the first in the sorting, for each value of {}",
                    self.values(keys.iter().copied())
                ),
                select.spans.core.end,
            )),
        }
        parts
    }

    fn select_steps(&self, id: SelectId, steps: &mut Vec<Step>) {
        let select = self.tree.select(id);
        for &source in &select.sources {
            if let Origin::Subquery(query) = self.tree.source(source).origin {
                self.named_query_steps(query, self.source_name(source), steps);
            }
        }
        self.within(id, || {
            steps.extend(self.row_steps(id));
            let grouping = self.grouping(id);
            let last_index = grouping.len().saturating_sub(1);
            for (index, (text, end)) in grouping.into_iter().enumerate() {
                // The text up to there already has the DISTINCT in it.
                let rows = if select.distinct && index < last_index { None } else { self.count_result(id, end) };
                steps.push(Step { text, rows });
            }
        });
    }

    fn combination(&self, before: Sentence, arms: [SelectId; 2], after: Sentence) -> Sentence {
        let span = Span::new(self.tree.select(arms[0]).spans.whole.end, self.tree.select(arms[1]).spans.core.start);
        let written = span.of(self.sql).to_lowercase();
        match written.split_whitespace().collect::<Vec<_>>()[..] {
            ["union", "all"] => sentence!("{} together with {}", before, after),
            ["union"] | ["union", "distinct"] => {
                sentence!("{} together with {}, with equal rows taken once", before, after)
            }
            ["intersect"] => sentence!("the rows of {} that are also in {}", before, after),
            ["except"] | ["minus"] => sentence!("the rows of {} that are not in {}", before, after),
            _ => sentence!("{} {} {}", before, self.unworded(span), after),
        }
    }

    /// Each arm's words, with how they are combined, and any cut of the whole.
    fn combined(&self, id: QueryId, arm_words: &dyn Fn(usize, SelectId) -> Sentence) -> Sentence {
        let query = &self.tree.queries[id.0];
        let Some(&last) = query.arms.last() else { return sentence!("rows that are listed in the query") };
        let end = self.tree.select(last).spans.core.end;
        let whole = Span::new(self.tree.select(query.arms[0]).spans.core.start, end);
        // Engines differ on whether INTERSECT binds first.
        let late_arms = query.arms.get(1).map_or("", |&second| &self.sql[self.tree.select(second).spans.core.end..end]);
        let is_mixed = late_arms.to_lowercase().contains("intersect")
            && ["union", "except"].iter().any(|word| whole.of(self.sql).to_lowercase().contains(word));
        if is_mixed || query.arms.len() > MOST_ARMS {
            return self.unworded(whole);
        }
        let mut words = arm_words(0, query.arms[0]);
        for (index, arms) in query.arms.windows(2).enumerate() {
            let before = if index == 0 { words } else { sentence!("({})", words) };
            words = self.combination(before, [arms[0], arms[1]], arm_words(index + 1, arms[1]));
        }
        if query.compound && query.limited {
            let rest = &self.sql[end..];
            let span = Span::new(end, end + rest.find(')').unwrap_or(rest.len()));
            words = sentence!("{}, {}", words, self.unworded(span));
        }
        words
    }

    fn result_words(&self, id: SelectId) -> Sentence {
        self.within(id, || Sentence::joined([self.items(id)].into_iter().chain(self.ending(id)), sentence!("; ")))
    }

    /// Gives the words for what the query makes of its rows.
    fn query_steps(&self, id: QueryId, steps: &mut Vec<Step>) -> Sentence {
        if let Some(select) = self.tree.only_select(id) {
            self.select_steps(select, steps);
            return self.result_words(select);
        }
        for (index, &arm) in self.tree.queries[id.0].arms.iter().enumerate() {
            self.select_steps(arm, steps);
            let text = sentence!("these give list {}: {}", index + 1, self.result_words(arm));
            steps.push(Step { text, rows: self.count_result(arm, self.tree.select(arm).spans.whole.end) });
        }
        self.combined(id, &|index, _| sentence!("list {}", index + 1))
    }

    fn named_query_steps(&self, id: QueryId, name: Sentence, steps: &mut Vec<Step>) {
        let result = self.query_steps(id, steps);
        let rows = match self.tree.only_select(id) {
            Some(select) => self.count_result(select, self.tree.select(select).spans.whole.end),
            None if self.tree.queries[id.0].limited => None,
            None => self.count_combined(id),
        };
        steps.push(Step { text: sentence!("these give {}: {}", name, result), rows });
    }

    /// Of a compiled query, only the steps that measure rows are told. The request says the rest.
    pub fn measures_rows(&self, id: QueryId) -> bool {
        let reads_rows = |&source: &SourceId| match self.tree.source(source).origin {
            Origin::Cte(index) => self.purpose_of(&self.tree.ctes[index].name.text).is_some(),
            origin => matches!(origin, Origin::Table(_)),
        };
        self.tree.only_select(id).is_some_and(|select| self.tree.select(select).sources.first().is_some_and(reads_rows))
    }

    pub fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for (index, cte) in self.tree.ctes.iter().enumerate() {
            let is_read = self.tree.sources.iter().any(|source| source.origin == Origin::Cte(index));
            let is_machinery = self.purpose_of(&cte.name.text).is_some() || !self.measures_rows(cte.query);
            if is_read && !(self.subject.compiled.is_some() && is_machinery) {
                self.named_query_steps(
                    cte.query,
                    Sentence::verbatim(format!("“{}”", plain(&cte.name.text))),
                    &mut steps,
                );
            }
        }
        if self.subject.compiled.is_none() {
            let combination = self.query_steps(QueryId(0), &mut steps);
            if self.tree.main().is_none() && !self.tree.root().limited {
                steps.push(Step { text: combination, rows: self.count_combined(QueryId(0)) });
            }
        }
        steps
    }

    pub fn result_summary(&self) -> Sentence {
        let Some(main) = self.tree.main() else {
            return sentence!(
                "Shows {}",
                self.combined(QueryId(0), &|_, arm| sentence!("({})", self.inline_select(arm)))
            );
        };
        let select = self.tree.select(main);
        let result = self.result_words(main);
        let rows = match self.measured_source(main) {
            Some(source) => self.source_name(source),
            None => return sentence!("Shows {}", result),
        };
        if select.group_by.is_empty() {
            return sentence!("From {}, shows {}", rows, result);
        }
        sentence!("From {}, by {}, shows {}", rows, self.within(main, || self.values(&select.group_by)), result)
    }

    /// A subquery's FROM and WHERE.
    pub fn inline_rows(&self, id: SelectId) -> Sentence {
        let entry_words = |source: SourceId| match self.tree.source(source).origin {
            Origin::Subquery(query) => sentence!("({})", self.inline_query(query)),
            _ => self.entry_words(source),
        };
        let from = self.words_of_from(id, &entry_words);
        match &self.tree.select(id).filter {
            Some(filter) => sentence!("{} where {}", from, self.condition(filter)),
            None => from,
        }
    }

    fn inline_select(&self, id: SelectId) -> Sentence {
        self.within(id, || {
            let mut parts = vec![self.items(id)];
            if !self.tree.select(id).sources.is_empty() {
                parts[0] = sentence!("{}, from {}", parts[0], self.inline_rows(id));
            }
            parts.extend(self.grouping(id).into_iter().map(|(words, _)| words));
            parts.extend(self.ending(id));
            Sentence::joined(parts, sentence!("; "))
        })
    }

    pub fn inline_query(&self, id: QueryId) -> Sentence {
        self.combined(id, &|_, arm| self.inline_select(arm))
    }
}
