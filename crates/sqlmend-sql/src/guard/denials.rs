//! Tells a typo from a true denial, where the engine words both alike.
//!
//! A table that the account may not read is missing from its catalog, just as one that does not exist. So a name counts
//! as a typo only if it is close to one that the account can read.

use sqlmend_catalog::{EngineError, ErrorClass};

use super::Guard;
use crate::node::{Binding, Node};
use crate::spelling::{Likeness, likeness};
use crate::tree::{Origin, Source, Tree};

pub(super) fn typo_behind(guard: &Guard, tree: &Tree, error: &EngineError) -> Option<ErrorClass> {
    let catalog = &guard.catalog;
    let message = error.message.to_lowercase();
    let blamed = |name: &str| ["'", "`"].iter().any(|mark| message.contains(&format!("{}{mark}", name.to_lowercase())));
    match error.code.as_deref()? {
        "1142" => {
            let missing = tree.sources.iter().filter(|source| source.origin == Origin::Missing);
            let mut names = missing.filter_map(|source| source.path.last()).filter(|name| blamed(&name.text));
            let has_twin = |name: &str| {
                let mut tables = guard.access.tables(catalog);
                tables.any(|(_, table)| likeness(name, &table.name, "").is_some_and(|like| like <= Likeness::Typo))
            };
            names.any(|name| has_twin(&name.text)).then_some(ErrorClass::UnknownTable)
        }
        "1143" => {
            let references = tree.nodes().filter_map(Node::reference);
            let mut missing = references.filter(|found| found.binding == Binding::Missing && blamed(&found.name.text));
            let has_twin = |name: &str| {
                let tables = tree.sources.iter().filter_map(Source::table);
                tables.flat_map(|table| guard.access.columns(catalog, table)).any(|column| {
                    likeness(name, &catalog.column(column).name, &catalog.table(column.table).name)
                        .is_some_and(|like| like <= Likeness::Unit)
                })
            };
            missing.any(|found| has_twin(&found.name.text)).then_some(ErrorClass::UnknownColumn)
        }
        "1370" => {
            let mut calls = tree.nodes().filter_map(Node::call).filter(|call| blamed(&call.name));
            // A function that the policy names is known to exist, even if the account cannot list it.
            calls
                .any(|call| !catalog.functions.contains(&call.name) && !guard.access.allows_function(&call.name))
                .then_some(ErrorClass::Function)
        }
        _ => None,
    }
}
