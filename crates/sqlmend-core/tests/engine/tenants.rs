//! Under a row filter, any query gives what it would give on a database that holds only that tenant.

use fastrand::Rng;
use sqlmend_core::Request;
use sqlmend_testing::{Dialect, TestDatabase, engines};

use crate::support::{builder, policy, rows, settings};

const TABLES: [&str; 3] = ["a", "b", "shared"];

fn script(only_tenant: Option<u8>) -> String {
    let mut random = Rng::with_seed(11);
    let table = |name: &str| {
        let row = |id| {
            let link = random.choice(["NULL", "1", "2", "3", "4", "5"]).unwrap();
            let tenant = random.u8(1..=2);
            (name == "shared" || only_tenant.is_none_or(|only| only == tenant))
                .then(|| format!("({id}, {link}, {tenant})"))
        };
        format!(
            "CREATE TABLE {name} (id INTEGER PRIMARY KEY, link INTEGER, tenant INTEGER); INSERT INTO {name} VALUES {};",
            (1..=8).filter_map(row).collect::<Vec<_>>().join(", ")
        )
    };
    TABLES.map(table).concat()
}

/// Something for FROM with the columns `id` and `link`.
fn relation(random: &mut Rng, depth: u8, dialect: Dialect) -> String {
    if depth == 0 || random.u8(..3) == 0 {
        random.choice(TABLES).unwrap().into()
    } else {
        format!("({})", query(random, depth - 1, dialect))
    }
}

fn query(random: &mut Rng, depth: u8, dialect: Dialect) -> String {
    let [x, y] = [(); 2].map(|()| relation(random, depth, dialect));
    let table = random.choice(TABLES).unwrap();
    let other = random.choice(TABLES).unwrap();
    let join = random
        .choice(
            &["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
                [..if dialect.facts().schemas_are_databases { 3 } else { 4 }],
        )
        .unwrap();
    match random.u8(..9) {
        0 | 1 => format!("SELECT x.id, y.link FROM {x} x {join} {y} y ON y.id = x.link"),
        2 => format!("SELECT id, x.link FROM {x} x {join} {y} y USING (id) WHERE y.link IS NULL OR 1 = 1"),
        3 => format!(
            "SELECT id, link FROM {x} x WHERE {}EXISTS (SELECT 1 FROM {table} WHERE {table}.link = x.id)",
            if random.bool() { "NOT " } else { "" }
        ),
        4 => format!("SELECT id, link FROM {x} x UNION ALL SELECT id, link FROM {y} y"),
        5 => format!("SELECT id, (SELECT COUNT(*) FROM {table} t WHERE t.id <= x.id) AS link FROM {x} x"),
        6 => format!(
            "SELECT link AS id, COUNT(*) AS link FROM {x} x WHERE id IN (SELECT link FROM {y} y) GROUP BY x.link"
        ),
        // An alias, and then a CTE, that takes a filtered table's name.
        7 => format!("SELECT {other}.id, {other}.link FROM {table} {other} WHERE tenant = 2 OR id > 2"),
        _ => "WITH a AS (SELECT id, link FROM b) SELECT a.id, s.link FROM a LEFT JOIN shared s ON s.id = a.link".into(),
    }
}

#[tokio::test]
async fn filtered_rows_equal_those_of_a_single_tenant_copy() {
    for dialect in engines() {
        let whole = TestDatabase::new(dialect, &script(None)).await;
        let copy = TestDatabase::new(dialect, &script(Some(1))).await;
        let every_rule =
            sqlmend_rules::rules().filter(|rule| rule.can_be_disabled()).map(|rule| rule.name.to_owned()).collect();
        let engine = builder(&whole)
            .settings(settings(|limits| (limits.disabled_rules, limits.max_cost) = (every_rule, f64::MAX)))
            .policy(policy("tables = ['a', 'b', 'shared']\nrow_filters = { a = 'tenant = :t', b = 'tenant = :t' }"))
            .attribute("t", "1");
        let engine = engine.open().await.unwrap();
        let mut random = Rng::with_seed(3);
        let mut differed = 0;
        for _ in 0..120 {
            let sql = format!("SELECT id, link FROM ({}) q ORDER BY 1, 2", query(&mut random, 2, dialect));
            let shown = |rows: Vec<Vec<String>>| rows.iter().map(|row| row.join(", ")).collect::<Vec<_>>().join("; ");
            let answer = engine.answer(Request::fix(&sql)).await;
            let wanted = shown(copy.run(&sql).await);
            assert_eq!((rows(&answer), answer.message), (wanted.clone(), None), "{sql} on {dialect:?}");
            differed += usize::from(shown(whole.run(&sql).await) != wanted);
        }
        assert!(differed > 60, "the filter mattered to only {differed} queries");
    }
}
