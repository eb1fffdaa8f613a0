//! Rows that a house rule leaves out, and rows that it keeps.

use sqlmend_metrics::{Exclusion, keeping_condition};
use sqlmend_sql::Sentence;
use sqlmend_sql::links::entity;
use sqlmend_sql::node::{Comparison, Node, Op};
use sqlmend_sql::tree::JoinKind;
use sqlmend_sql::{Edit, Link, Span, Violation, is_unspaced, sentence, stems};

use super::Reading;
use crate::rules::fan_out::{is_unit_price, measured};

/// Words of a rule's name or columns that say nothing of which rows it means.
const PLAIN_WORDS: [&str; 12] =
    ["is", "has", "at", "on", "flag", "date", "time", "id", "status", "type", "row", "record"];
const ASKS_FOR_EVERYTHING: &str = "including|incl|regardless|raw|unfiltered|包括|包含";
/// With one of these, a question that names the rows asks to have them left out.
const ASKS_TO_LEAVE_OUT: &str = "not counting|not including|excluding|exclude|except|without|ignoring|leaving out|\
    other than|不含|不包括|不包含|不算|排除|剔除|去掉|除了";
/// English words that begin alike for so many letters are taken for forms of one: "deleted" and "deletions".
const ROOT_LETTERS: usize = 5;

fn root(word: &str) -> &str {
    &word[..word.floor_char_boundary(ROOT_LETTERS)]
}

impl Reading<'_, '_> {
    /// Whether the question has one of these phrases, or asks for every row, and does not ask to leave anything out.
    pub fn is_lifted_by(self, phrases: &str) -> bool {
        let question = &self.inspection.question;
        !question.says(ASKS_TO_LEAVE_OUT) && (question.says(phrases) || question.says(ASKS_FOR_EVERYTHING))
    }

    fn is_asked_about(self, rule: &Exclusion) -> bool {
        let catalog = self.inspection.catalog;
        let question = &self.inspection.question;
        let columns = rule.columns();
        let owner = catalog.table(columns.first().map_or(self.table, |column| column.table));
        let mut table_words = entity(owner);
        table_words.extend(owner.synonyms.iter().flat_map(|synonym| stems(synonym)));
        let names =
            rule.synonyms.iter().chain([&rule.name]).chain(columns.iter().map(|&column| &catalog.column(column).name));
        let mut words = names
            .flat_map(|name| stems(name))
            .filter(|word| !table_words.contains(word) && !PLAIN_WORDS.contains(&word.as_str()));
        words.any(|word| {
            if is_unspaced(&word) {
                let own_part = table_words.iter().fold(word.clone(), |rest, table_word| rest.replace(table_word, ""));
                let own_part = own_part.trim_start_matches('已');
                return !own_part.is_empty() && question.or_background_says(own_part);
            }
            question.or_background_says(&word) || question.stems().iter().any(|asked| root(asked) == root(&word))
        })
    }

    /// Whether an aggregate takes this table's own amounts. A price describes each sale of the thing that has it.
    fn is_measured(self) -> bool {
        let tree = self.inspection.tree;
        let is_first = tree.select(self.select).sources[0] == self.id;
        tree.nodes_of(self.select).any(|(_, node)| {
            let slots: Vec<_> = node.arguments().iter().flat_map(measured).collect();
            node.is_aggregate()
                && (node.calls(&["sum", "total", "avg"]) || (is_first && node.calls(&["count"])))
                && !slots.is_empty()
                && slots.iter().all(|slot| slot.source == self.id && !is_unit_price(self.inspection, slot))
        })
    }

    /// Whether it is joined by its own key, so that it only describes another table's rows.
    pub fn is_looked_up(self) -> bool {
        let tree = self.inspection.tree;
        let select = tree.select(self.select);
        let table = self.inspection.catalog.table(self.table);
        let is_key = |position: usize| {
            let column = sqlmend_catalog::ColumnId { table: self.table, position };
            let is_referred_to = self
                .inspection
                .guard
                .links()
                .touching(self.table)
                .any(|link| link.pairs.iter().any(|(_, parent)| *parent == column));
            is_referred_to || table.is_unique_on(&[position])
        };
        let joins_by_key = |(a, b): (sqlmend_sql::ids::Slot, sqlmend_sql::ids::Slot)| {
            [(a, b), (b, a)]
                .iter()
                .any(|(own, other)| own.source == self.id && other.source != self.id && is_key(own.position))
        };
        let is_joined_by_key =
            tree.conditions(self.select).filter_map(|(_, node)| node.equated_slots()).any(joins_by_key);
        let keeps_all_its_rows = select.sources[0] == self.id
            && select.sources[1..].iter().all(|&other| tree.source(other).join.kind == JoinKind::Left);
        // What a subquery passes on may be looked up by the query around it.
        let is_outermost = tree.root().arms.contains(&self.select);
        let is_passed_on = !is_outermost
            && !tree.is_aggregated(self.select)
            && tree.sources.iter().any(|source| source.table().is_some_and(|other| other != self.table));
        (is_joined_by_key && !(keeps_all_its_rows && select.sources.len() > 1) && !self.is_measured()) || is_passed_on
    }

    /// Whether another entry of its FROM clause is measured, and carries the cascading rules itself.
    fn only_describes(self) -> bool {
        let tree = self.inspection.tree;
        let is_joined = tree.select(self.select).sources.len() > 1 || tree.select(self.select).correlated;
        is_joined
            && self.is_looked_up()
            && self.rules().is_none_or(|rules| rules.exclusions.iter().all(|rule| !rule.cascades))
    }

    pub fn adding(self, condition: &str) -> Option<Vec<Edit>> {
        let editor = self.inspection.editor();
        match (self.source.join.kind, &self.source.join.on) {
            (JoinKind::Left, Some(on)) => Some(editor.add_to_on(on, condition)),
            (JoinKind::Left | JoinKind::Full, _) => None,
            _ => Some(editor.add_condition(self.select, condition)),
        }
    }

    pub(super) fn excluded_rows(self) -> Option<Violation> {
        let inspection = self.inspection;
        let exclusions = inspection.semantics.exclusions_for(inspection.catalog, self.table)?;
        let may_be_lifted = !inspection.question.says(ASKS_TO_LEAVE_OUT);
        let asks_for_everything = may_be_lifted && inspection.question.or_background_says(ASKS_FOR_EVERYTHING);
        if exclusions.is_empty() || asks_for_everything || self.only_describes() {
            return None;
        }
        let is_looked_up = self.is_looked_up();
        let mut conditions = Vec::new();
        let mut names: Vec<&str> = Vec::new();
        for (path, rule) in exclusions {
            let is_named_in_query = rule.columns().into_iter().any(|column| self.names(column));
            let follows_guess = path.iter().any(|hop| {
                hop.guess.is_some_and(|pair| !inspection.data().confirms(&Link { pairs: vec![pair], declared: false }))
            });
            if (is_looked_up && !rule.cascades)
                || follows_guess
                || is_named_in_query
                || (may_be_lifted && self.is_asked_about(rule))
            {
                continue;
            }
            // On the far side of an outer join, a cascading rule takes the other table's rows with it.
            if is_looked_up && self.source.join.kind == JoinKind::Left {
                continue;
            }
            let Some(condition) = keeping_condition(
                inspection.semantics,
                inspection.guard,
                self.table,
                inspection.handle(self.id),
                &path,
                rule,
            ) else {
                continue;
            };
            if inspection.data().other_rows(&self.adding(&condition)?).is_some() {
                conditions.push(condition);
                if !names.contains(&rule.name.as_str()) {
                    names.push(&rule.name);
                }
            }
        }
        if conditions.is_empty() {
            return None;
        }
        let names = Sentence::all_of(names.into_iter().map(Sentence::verbatim));
        let message = sentence!("a house rule leaves {} out of {}, and this query counts them", names, self.name());
        self.broken(
            self.source.span,
            message,
            sentence!("leave out {}", names),
            self.adding(&conditions.join(" AND "))?,
        )
    }

    /// `NOT flag` and `flag = FALSE` also drop the rows whose flag is NULL, which the rule keeps.
    pub(super) fn wrongly_excluded_rows(self) -> Option<Violation> {
        let inspection = self.inspection;
        let is_false = |node: &Node| node.bare().op == Op::Boolean(false) || node.number() == Some(0.0);
        let is_true = |node: &Node| node.bare().op == Op::Boolean(true) || node.number() == Some(1.0);
        for (_, condition) in inspection.tree.conditions(self.select) {
            let flag = match (&condition.bare().op, &condition.bare().children[..]) {
                (Op::Not, [flag]) => flag,
                (Op::Compare(Comparison::Equal), [flag, other]) if is_false(other) => flag,
                (Op::Compare(Comparison::NotEqual), [flag, other]) if is_true(other) => flag,
                _ => continue,
            };
            let Some(column) =
                flag.slot().filter(|slot| slot.source == self.id).and_then(|slot| inspection.tree.stored(slot))
            else {
                continue;
            };
            let Some(rule) = self.rules()?.exclusions.iter().find(|rule| rule.flag() == Some(column)) else { continue };
            let kept = keeping_condition(
                inspection.semantics,
                inspection.guard,
                self.table,
                inspection.handle(self.id),
                &[],
                rule,
            )?;
            let message = sentence!(
                "{} also drops the rows where it is NULL, and those are not {}",
                inspection.quote(condition.span),
                rule.name
            );
            let span: Span = condition.span;
            return self.broken(span, message, sentence!("use {}", kept), vec![Edit::replace(span, kept.clone())]);
        }
        None
    }
}
