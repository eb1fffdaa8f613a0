//! What all the parts of an explanation read.

use std::cell::{Cell, RefCell};

use jiff::civil::Date;
use sqlmend_catalog::Catalog;
use sqlmend_metrics::profile::Profiler;
use sqlmend_metrics::{Compiled, Semantics};
use sqlmend_sql::ids::{SelectId, SourceId};
use sqlmend_sql::tree::{JoinKind, Tree};
use sqlmend_sql::{Admitted, Guard, Language, Sentence, Span, sentence};

const QUOTED_CHARACTERS: usize = 80;
/// Aliases are written out where they are used, so a hostile query could otherwise grow without end.
const MAX_PHRASES: usize = 20_000;

pub struct Subject<'a> {
    pub guard: &'a Guard,
    pub semantics: &'a Semantics,
    pub query: &'a Admitted,
    /// Set if the query is a request's.
    pub compiled: Option<&'a Compiled>,
    pub language: Language,
    pub today: Date,
}

pub(crate) struct Explainer<'a> {
    pub subject: &'a Subject<'a>,
    pub profiler: Profiler<'a, 'a>,
    pub catalog: &'a Catalog,
    pub tree: &'a Tree,
    pub sql: &'a str,
    /// The SELECT that is being put into words.
    pub current: Cell<Option<SelectId>>,
    pub unworded: RefCell<Vec<String>>,
    phrases: Cell<usize>,
}

impl<'a> Explainer<'a> {
    pub fn new(subject: &'a Subject<'a>, profiler: Profiler<'a, 'a>) -> Self {
        Self {
            subject,
            profiler,
            catalog: subject.guard.catalog(),
            tree: &subject.query.tree,
            sql: subject.query.sql(),
            current: Cell::default(),
            unworded: RefCell::default(),
            phrases: Cell::default(),
        }
    }

    pub fn within<T>(&self, select: SelectId, work: impl FnOnce() -> T) -> T {
        let outer = self.current.replace(Some(select));
        let outcome = work();
        self.current.set(outer);
        outcome
    }

    pub fn has_room_for_a_phrase(&self) -> bool {
        self.phrases.set(self.phrases.get() + 1);
        self.phrases.get() <= MAX_PHRASES
    }

    /// Names a part that has no words, so that it is never silently skipped.
    pub fn unworded(&self, span: Span) -> Sentence {
        let words: Vec<&str> = span.of(self.sql).split_whitespace().take(QUOTED_CHARACTERS).collect();
        let quoted: String = words.join(" ").chars().take(QUOTED_CHARACTERS).collect();
        if !self.unworded.borrow().contains(&quoted) {
            self.unworded.borrow_mut().push(quoted.clone());
        }
        sentence!("[not put into words: {}]", quoted)
    }

    /// The source whose rows a SELECT adds up, or else its first.
    pub fn measured_source(&self, id: SelectId) -> Option<SourceId> {
        let select = self.tree.select(id);
        let totals = select.items.iter().flat_map(|item| item.node.walk()).filter(|node| node.is_aggregate());
        let mut sources = totals.flat_map(|total| total.slots()).map(|slot| slot.source);
        let is_whole = |source: &SourceId| {
            select.sources.contains(source) && self.tree.source(*source).join.kind != JoinKind::Left
        };
        sources.next().filter(is_whole).or(select.sources.first().copied())
    }
}
