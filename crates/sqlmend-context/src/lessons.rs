//! Worked questions about the very tables in a prompt, made from their keys and column names.
//!
//! A small model that has seen these joins by the right keys, and selects only what is asked.

use sqlmend_catalog::{ColumnId, TableId, Type};
use sqlmend_sql::{Guard, words};

/// Each is a question and its query. `t` is a table, with a naming column, a grouping one and a number.
/// `child` refers to it by `fk`.
const LESSONS: [(&str, &str); 9] = [
    (
        "What is the {name} of the {t} with the highest {number}?",
        "SELECT {name} FROM {t} ORDER BY {number} DESC LIMIT 1",
    ),
    (
        "Show the {name} of each {t} and its number of {child} records.",
        "SELECT T1.{name}, COUNT(*) FROM {t} AS T1 JOIN {child} AS T2 ON T1.{key} = T2.{fk} GROUP BY T1.{key}",
    ),
    (
        "Which {group} is the most common in {t}?",
        "SELECT {group} FROM {t} GROUP BY {group} ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    (
        "List the {name} of every {t} that does not have any {child}.",
        "SELECT {name} FROM {t} WHERE {key} NOT IN (SELECT {fk} FROM {child})",
    ),
    (
        "How many {t} have a {number} above the average?",
        "SELECT COUNT(*) FROM {t} WHERE {number} > (SELECT AVG({number}) FROM {t})",
    ),
    (
        "What is the {group} of the {t} with at least 3 {child} records?",
        "SELECT T1.{group} FROM {t} AS T1 JOIN {child} AS T2 ON T1.{key} = T2.{fk} GROUP BY T1.{key} HAVING COUNT(*) >= 3",
    ),
    (
        "Which {group} has both a {t} with {number} below 10 and one above 90?",
        "SELECT {group} FROM {t} WHERE {number} < 10 INTERSECT SELECT {group} FROM {t} WHERE {number} > 90",
    ),
    (
        "What is the {name} of the {t} that has the most {child}?",
        "SELECT T1.{name} FROM {t} AS T1 JOIN {child} AS T2 ON T1.{key} = T2.{fk} GROUP BY T1.{key} ORDER BY COUNT(*) DESC LIMIT 1",
    ),
    ("For each {group}, how many {t} are there?", "SELECT {group}, COUNT(*) FROM {t} GROUP BY {group}"),
];

/// What can fill a lesson's blanks: each blank, with its words and its SQL.
type Cast = Vec<(&'static str, String, String)>;

fn cast_of(guard: &Guard, table: TableId, link: Option<(ColumnId, ColumnId)>) -> Cast {
    let catalog = guard.catalog();
    let parts = |id: ColumnId| words(&catalog.column(id).name);
    let is_key = |&id: &ColumnId| {
        catalog.table(table).primary_key.contains(&id.position)
            || guard.links().parents(id).next().is_some()
            || parts(id).last().is_some_and(|last| last.ends_with("id"))
    };
    let plain: Vec<ColumnId> = guard.access().columns(catalog, table).filter(|id| !is_key(id)).collect();
    let mut texts: Vec<ColumnId> = plain.iter().copied().filter(|&id| catalog.column(id).ty == Type::Text).collect();
    texts.sort_by_key(|&id| !parts(id).concat().contains("name"));
    let columns = [
        ("{name}", texts.first().copied()),
        ("{group}", texts.last().copied()),
        ("{number}", plain.iter().copied().find(|&id| catalog.column(id).ty.is_number())),
        ("{fk}", link.map(|(child, _)| child)),
        ("{key}", link.map(|(_, parent)| parent)),
    ];
    let column = |(blank, id): (_, Option<ColumnId>)| {
        Some((blank, parts(id?).join(" "), catalog.dialect.identifier(&catalog.column(id?).name).into_owned()))
    };
    let tables = [("{t}", Some(table)), ("{child}", link.map(|(child, _)| child.table))];
    let table = |(blank, id): (_, Option<TableId>)| {
        Some((blank, words(&catalog.table(id?).name).join(" "), catalog.sql_name(id?)))
    };
    columns.into_iter().filter_map(column).chain(tables.into_iter().filter_map(table)).collect()
}

/// Questions with their queries. The tables take turns, so that none looks like the answer to everything.
pub fn lessons(guard: &Guard, tables: &[TableId]) -> Vec<(String, String)> {
    let links =
        tables.iter().flat_map(|&table| guard.links().touching(table).filter(move |link| link.child() == table));
    let joined =
        links.filter(|link| link.pairs.len() == 1 && link.parent() != link.child() && tables.contains(&link.parent()));
    let joined: Vec<Cast> = joined.map(|link| cast_of(guard, link.parent(), Some(link.pairs[0]))).collect();
    let single: Vec<Cast> = tables.iter().map(|&table| cast_of(guard, table, None)).collect();
    let mut turns = [0, 0];
    let lesson = |(question, sql): (&str, &str)| {
        let is_join = sql.contains("{child}");
        let fills = |cast: &&Cast| {
            sql.matches('{').count() == cast.iter().map(|(blank, ..)| sql.matches(blank).count()).sum::<usize>()
        };
        let fitting: Vec<&Cast> = if is_join { &joined } else { &single }.iter().filter(fills).collect();
        let turn = &mut turns[usize::from(is_join)];
        let cast = fitting.get(*turn % fitting.len().max(1))?;
        *turn += 1;
        let filled =
            cast.iter().fold((question.to_owned(), sql.to_owned()), |(question, sql), (blank, said, written)| {
                (question.replace(blank, said), sql.replace(blank, written))
            });
        Some(filled)
    };
    LESSONS.into_iter().filter_map(lesson).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use sqlmend_catalog::{Catalog, Column, Dialect, Policy, Table};

    use super::*;

    #[test]
    fn lessons_are_valid_and_name_nothing_that_is_withheld() {
        let table = |name: &str, columns: &[(&str, &str)]| Table {
            name: name.into(),
            columns: columns.iter().map(|(name, declared)| Column::new(*name, *declared)).collect(),
            primary_key: vec![0],
            ..Table::default()
        };
        let tables = vec![
            table(
                "teams",
                &[("id", "INT"), ("secret_name", "TEXT"), ("full name", "TEXT"), ("rank", "INT"), ("city", "TEXT")],
            ),
            table("players", &[("id", "INT"), ("team_id", "INT")]),
        ];
        let mut policy = Policy::default();
        policy.hidden_columns.push("teams.secret_name".into());
        let catalog = Arc::new(Catalog::new(Dialect::Sqlite, String::new(), Vec::new(), tables));
        let guard = Guard::new(catalog, &policy, &Default::default()).unwrap();
        let ids: Vec<TableId> = guard.catalog().tables().map(|(id, _)| id).collect();
        let all = lessons(&guard, &ids);
        assert_eq!(all.len(), LESSONS.len());
        for (question, sql) in &all {
            assert!(
                guard.admit(sql).unwrap().runnable().is_ok() && !format!("{question} {sql}").contains("secret"),
                "{sql}"
            );
        }
        assert!(all[1].1.contains("ON T1.id = T2.team_id"), "{}", all[1].1);
        assert!(lessons(&guard, &ids[..1]).iter().all(|(_, sql)| !sql.contains("players")));
    }
}
