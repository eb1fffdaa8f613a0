//! Any text, in each dialect, through the guard, the resolver, the rules and their fixes. `fuzz/run` runs it.
#![no_main]

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use sqlmend_catalog::{Catalog, Column, Dialect, EngineError, ErrorClass, Policy, Rows, Table, TableId};
use sqlmend_rules::{Evidence, Reach, Subject, changes_of_meaning, check, mend};
use sqlmend_sql::{Guard, Rejection};

fn guard(dialect: Dialect) -> Guard {
    let table = |name: &str, columns: &[(&str, &str)]| Table {
        schema: "main".into(),
        name: name.into(),
        columns: columns.iter().map(|(name, ty)| Column::new(*name, *ty)).collect(),
        primary_key: vec![0],
        ..Table::default()
    };
    let tables = vec![
        table("customers", &[("id", "int"), ("name", "text"), ("city", "text"), ("phone", "text")]),
        table(
            "orders",
            &[
                ("id", "int"),
                ("customer_id", "int"),
                ("status", "text"),
                ("amount", "decimal"),
                ("ordered_at", "timestamp"),
            ],
        ),
        table("items", &[("id", "int"), ("order_id", "int"), ("quantity", "int"), ("group", "text")]),
    ];
    let mut catalog = Catalog::new(dialect, "1".into(), vec!["main".into()], tables);
    catalog.link(TableId(1), &["customer_id".into()], TableId(0), &[]);
    catalog.link(TableId(2), &["order_id".into()], TableId(1), &[]);
    let mut policy = Policy::default();
    policy.hidden_columns.push("customers.phone".into());
    policy.row_filters.insert("orders".into(), "customer_id = :tenant".into());
    Guard::new(Arc::new(catalog), &policy, &BTreeMap::from([("tenant".into(), "1".into())])).unwrap()
}

static GUARDS: LazyLock<[Guard; 6]> = LazyLock::new(|| {
    [Dialect::Sqlite, Dialect::Postgres, Dialect::MYSQL, Dialect::MARIADB, Dialect::Trino, Dialect::DuckDb].map(guard)
});

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let guard = &GUARDS[sql.len() % GUARDS.len()];
    let admitted = match guard.admit(sql) {
        Err(Rejection::Refused(_)) => return,
        outcome => outcome.ok(),
    };
    let rows = Rows::default();
    let classes = [ErrorClass::Syntax, ErrorClass::Grouping, ErrorClass::Type];
    let failure = EngineError::new(classes[if admitted.is_some() { sql.len() / 4 % 3 } else { 0 }], "failed");
    for (error, rows) in [(Some(&failure), None), (None, admitted.as_ref().and(Some(&rows)))] {
        let admitted = admitted.as_ref();
        let reach = Reach::BaseTables;
        let subject = Subject {
            guard,
            sql,
            admitted,
            syntax_error: None,
            question: sql,
            intent: &Default::default(),
            background: "",
            error,
            rows,
            reach,
            disabled: &[],
        };
        let findings = check(&subject, &Evidence::default()).violations;
        let Some(mended) = mend(guard, sql, &findings) else { continue };
        match (admitted, guard.admit(&mended.sql)) {
            (Some(before), Ok(after)) => drop(changes_of_meaning(before, &findings, &after)),
            (Some(_), Err(_)) | (_, Err(Rejection::Refused(_))) => panic!("a fix made it worse: {}", mended.sql),
            _ => {}
        }
    }
});
