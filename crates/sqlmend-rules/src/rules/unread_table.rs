use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::links::entity;
use sqlmend_sql::spelling::stems;
use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;

pub(super) const RULE: Rule = rule! {
    /// The question is about the rows of a table that the query never reads.
    ///
    /// "The customers with the most refunds" cannot be answered from customers alone. Only a table that refers to one of
    /// the query's counts, and only if no name in the query could stand for it.
    ///
    /// This is probable, since it rests on the question's words. Nothing is changed.
    name: "unread-table", when: Answered, check: check
};

fn check(inspection: &Inspection) -> Vec<Violation> {
    let read: Vec<TableId> = inspection.tree.sources.iter().filter_map(|source| source.table()).collect();
    let links = read.iter().flat_map(|&table| inspection.guard.links().touching(table));
    let mut unread = links.filter(|link| !read.contains(&link.child()));
    let is_missed = |table: TableId| {
        let thing = entity(inspection.catalog.table(table));
        let holds = |words: &[String]| !thing.is_empty() && words.windows(thing.len()).any(|run| run == thing);
        let stands_in = |&own: &TableId| {
            let column = |column: ColumnId| &inspection.catalog.column(column).name;
            let names = inspection
                .guard
                .access()
                .columns(inspection.catalog, own)
                .map(column)
                .chain([&inspection.catalog.table(own).name]);
            names.into_iter().any(|name| holds(&stems(name)))
        };
        // The first word is a verb, as in "list" or "order".
        holds(inspection.question.stems().get(1..).unwrap_or_default())
            && !holds(&stems(inspection.sql))
            && !read.iter().any(stands_in)
    };
    let Some(link) = unread.find(|link| inspection.intent.definitions.is_empty() && is_missed(link.child())) else {
        return Vec::new();
    };
    let name = inspection.catalog.sql_name(link.child());
    let (child, parent) = link.pairs[0];
    let finding = inspection
        .warning(Span::default(), sentence!("the question is about {}, but the query never reads that table", name));
    vec![finding.about([link.child()]).with_hint(sentence!(
        "join {} on {} = {}",
        name,
        inspection.catalog.sql_column(child),
        inspection.catalog.sql_column(parent)
    ))]
}
