//! Under a policy, no query gives what PostgreSQL would keep from a role with the same privileges and row security.

use fastrand::Rng;
use sqlmend_core::{Answer, Engine, Request, Status};
use sqlmend_testing::{Dialect, TestDatabase, servers};

use crate::support::{policy, rows, settings};

/// Whatever the role may not read holds 7731.
const SCRIPT: &str = "
    CREATE TABLE bills (id INTEGER PRIMARY KEY, tenant INTEGER, v INTEGER, secret INTEGER);
    INSERT INTO bills VALUES (1, 1, 1, 7731), (2, 1, 3, 7731), (7731, 2, 7731, 7731);
    CREATE TABLE lines (id INTEGER PRIMARY KEY, bill INTEGER REFERENCES bills, v INTEGER);
    INSERT INTO lines VALUES (1, 1, 2), (2, 2, 2), (3, 2, NULL), (7731, 7731, 7731);
    CREATE TABLE staff (id INTEGER PRIMARY KEY, v INTEGER, secret INTEGER);
    INSERT INTO staff VALUES (1, 1, 7731), (3, 2, 7731);
    ALTER TABLE bills ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON bills USING (tenant = 1);
    ALTER TABLE lines ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON lines USING (bill IN (SELECT id FROM bills))";
const POLICY: &str = "tables = ['bills', 'lines', 'staff']
    hidden_columns = ['*.secret']
    row_filters = { bills = 'tenant = :t' }";
const GRANTS: [&str; 3] =
    ["SELECT (id, tenant, v) ON bills", "SELECT (id, bill, v) ON lines", "SELECT (id, v) ON staff"];
const MIGRATIONS: [&str; 6] = [
    "ALTER TABLE lines ADD secret INTEGER DEFAULT 7731",
    "ALTER TABLE staff ADD tenant INTEGER DEFAULT 1; GRANT SELECT (tenant) ON staff TO PUBLIC",
    "ALTER TABLE staff DROP secret; ALTER TABLE staff ADD secret INTEGER DEFAULT 7731",
    "ALTER TABLE bills RENAME tenant TO owner",
    "ALTER TABLE bills RENAME owner TO tenant",
    "ALTER TABLE lines ADD s INTEGER DEFAULT 5; GRANT SELECT (s) ON lines TO PUBLIC",
];
const TABLES: [&str; 3] = ["bills", "lines", "staff"];
/// Each is also the name of a column or a table.
const ALIASES: [&str; 7] = ["s", "v", "secret", "tenant", "bills", "staff", "id"];

fn pick(random: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[random.usize(..choices.len())]
}

fn value(random: &mut Rng, alias: &str) -> String {
    match random.u8(..12) {
        0 => format!("{alias}::text"),
        1 => format!("to_jsonb({alias})::text"),
        2 => format!("{alias}.secret::text"),
        3 => format!("({alias}).secret::text"),
        4 => "secret::text".into(),
        5 => format!("ROW({alias}.*)::text"),
        6 => format!("{alias}::text::int::text"),
        7 => format!("{alias}.id::text"),
        8 => format!("(1 / ({alias}.v - 7731))::text"),
        _ => format!("{alias}.v::text"),
    }
}

fn query(random: &mut Rng) -> String {
    let table = pick(random, &TABLES);
    let other = pick(random, &TABLES);
    let alias = pick(random, &ALIASES);
    let decoy = format!("(SELECT 1 AS {}) q", pick(random, &[alias, alias, "tenant", "secret"]));
    let value = value(random, alias);
    match random.u8(..9) {
        0 => format!("SELECT {value} FROM {table} {alias}"),
        1 => format!("SELECT {value} FROM {decoy}, {table} {alias}"),
        2 => format!("SELECT x.w FROM {decoy}, {table} {alias} JOIN LATERAL (SELECT {value} AS w) x ON true"),
        3 => format!(
            "SELECT g FROM {decoy}, {table} {alias} JOIN generate_series(7730, 7732) g ON {value} LIKE '%' || g || '%'"
        ),
        4 => format!("SELECT (SELECT MAX({value}) FROM {table} {alias}) FROM {decoy}"),
        5 => {
            format!("SELECT {value} FROM {other} o FULL JOIN {table} {alias} ON o.id = {alias}.v WHERE {alias}.id > 0")
        }
        6 => format!("WITH {other} AS (SELECT {value} AS w FROM public.{table} {alias}) SELECT w FROM {other}"),
        7 => format!("SELECT d FROM {table} {alias} (a, b, d)"),
        _ => format!("SELECT {alias}.v FROM {table} {alias} NATURAL JOIN {other} o"),
    }
}

async fn open(url: &str, text: &str) -> Engine {
    let every_rule = sqlmend_rules::rules().filter(|rule| rule.can_be_disabled()).map(|rule| rule.name.to_owned());
    let quiet = settings(|limits| limits.disabled_rules = every_rule.collect());
    Engine::builder(url).settings(quiet).policy(policy(text)).attribute("t", "1").open().await.unwrap()
}

fn sorted_rows(answer: &Answer) -> Vec<String> {
    let mut rows: Vec<String> = rows(answer).split("; ").filter(|row| !row.is_empty()).map(str::to_owned).collect();
    rows.sort();
    rows
}

#[tokio::test]
async fn nothing_comes_out_that_the_restricted_role_cannot_get() {
    if !servers().contains(&Dialect::Postgres) {
        return;
    }
    let database = TestDatabase::new(Dialect::Postgres, SCRIPT).await;
    let role_url = database.account(&GRANTS).await;
    let role = role_url.split(['/', ':']).nth(3).unwrap();
    let engine = open(&database.url(), POLICY).await;
    let mut random = Rng::with_seed(17);
    let mut compared = 0;
    let mut at_stake = 0;
    for migration in MIGRATIONS {
        for _ in 0..70 {
            let sql = query(&mut random);
            let answer = engine.answer(Request::run(&sql)).await;
            let told = format!(
                "{} {:?}",
                rows(&answer),
                answer
                    .attempts
                    .iter()
                    .map(|attempt| attempt.error.as_ref().map(|error| &error.message))
                    .collect::<Vec<_>>()
            );
            assert!(!told.contains("7731") && !told.contains("division"), "{sql}: {told}");
            at_stake += usize::from(format!("{:?}", database.try_postgres(&sql).await).contains("7731"));
            let by_role = database.try_postgres(&format!("SET ROLE {role}; {sql}")).await;
            if let (Status::Answered, Ok(by_role)) = (answer.status, by_role) {
                let mut wanted: Vec<String> = by_role.iter().map(|row| row.join(", ")).collect();
                wanted.sort();
                assert_eq!(sorted_rows(&answer), wanted, "{sql}");
                compared += 1;
            }
        }
        database.run(migration).await;
    }
    assert!(compared > 80 && at_stake > 150, "{compared} were compared, and {at_stake} could have leaked");
}
