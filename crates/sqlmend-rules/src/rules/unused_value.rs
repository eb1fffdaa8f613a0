use sqlmend_catalog::{ColumnId, TableId};
use sqlmend_sql::node::Op;
use sqlmend_sql::spelling::{squeezed, words};
use sqlmend_sql::{Span, Violation, sentence};

use super::Rule;
use crate::inspect::Inspection;
use crate::inspect::filters::Filter;

pub(super) const RULE: Rule = rule! {
    /// The question names a stored value, and the query never uses it.
    ///
    /// A name in the question that is quoted or capitalised is looked up in the tables near the query's. If a row holds
    /// it and the query does not mention it, a filter is probably missing, or an id was guessed in its place.
    ///
    /// This is probable, since the name may be only background. Nothing is changed.
    name: "unused-value", when: Answered, permits: Everything, check: check
};

const MAX_NAMES: usize = 4;
const MAX_TABLES: usize = 6;
const LONGEST_CODE: usize = 5;

fn nearby_tables(inspection: &Inspection) -> Vec<TableId> {
    let own: Vec<TableId> = inspection.tree.sources.iter().filter_map(|source| source.table()).collect();
    let neighbours = own
        .iter()
        .flat_map(|&table| inspection.guard.links().touching(table))
        .flat_map(|link| [link.parent(), link.child()]);
    let mut tables = Vec::new();
    for table in own.iter().copied().chain(neighbours) {
        tables.extend((!tables.contains(&table) && tables.len() < MAX_TABLES).then_some(table));
    }
    tables
}

/// As `nv` does `nevada`.
fn abbreviates(code: &str, name: &str) -> bool {
    let mut letters = name.chars();
    (2..=3).contains(&code.len())
        && code.chars().next() == name.chars().next()
        && code.chars().all(|own| letters.any(|letter| letter == own))
}

fn check(inspection: &Inspection) -> Vec<Violation> {
    let literals: Vec<String> = inspection
        .nodes
        .iter()
        .filter_map(|(_, _, node)| if let Op::Text(text) = &node.op { Some(squeezed(text)) } else { None })
        .collect();
    let sql = squeezed(inspection.sql);
    let is_used = |name: &str| {
        words(name).iter().any(|word| sql.contains(word))
            || literals.iter().any(|literal| abbreviates(literal, &squeezed(name)))
            || literals.iter().any(|literal| literal.len() > 1 && squeezed(name).contains(literal))
    };
    let finding = |name: &str| {
        let (column, value) = nearby_tables(inspection)
            .into_iter()
            .flat_map(|table| inspection.data().columns_holding(table, name, None))
            .next()?;
        // An id that stands in for the name may be the right one.
        let is_its_row = |filter: &Filter| {
            let stands_for = |key: &ColumnId| key.table == column.table;
            let own = if filter.literal.number().is_some() { filter.column } else { None };
            let key = own.and_then(|own| {
                [own]
                    .into_iter()
                    .chain(inspection.guard.links().parents(own).map(|(parent, _)| parent))
                    .find(stands_for)
            });
            let row = |key| {
                format!(
                    "{} = {} AND {} = {}",
                    inspection.data().column_sql(key),
                    inspection.text(filter.literal),
                    inspection.data().column_sql(column),
                    inspection.dialect.string(&value.to_string())
                )
            };
            key.is_some_and(|key| !inspection.data().any_row_in_table(column, &row(key)).is_false())
        };
        // So may a code that the same table holds.
        let is_its_code = |filter: &Filter| {
            let is_elsewhere = filter.column.is_some_and(|own| own.table != column.table);
            let code = filter.literal.text().filter(|code| is_elsewhere && code.len() <= LONGEST_CODE);
            code.is_some_and(|code| !inspection.data().columns_holding(column.table, code, None).is_empty())
        };
        if inspection.filters().iter().any(|filter| is_its_row(filter) || is_its_code(filter)) {
            return None;
        }
        let finding = inspection
            .warning(Span::default(), sentence!("the question names {}, but the query never uses it", name))
            .about([column.table]);
        Some(finding.with_evidence(sentence!(
            "{} holds {}",
            inspection.catalog.label(column),
            inspection.data().examples(&[value], 1)
        )))
    };
    inspection
        .question
        .names()
        .into_iter()
        .filter(|name| {
            !is_used(name) && !inspection.question.says(&format!("before {name}|after {name}").to_lowercase())
        })
        .take(MAX_NAMES)
        .filter_map(finding)
        .collect()
}
