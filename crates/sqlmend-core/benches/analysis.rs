//! Times parse, resolve and all rules for each query of a corpus, with every probe already answered.
//!
//! `cargo bench --bench analysis -- CORPUS`

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use sqlmend_catalog::{EngineError, Policy, Rows};
use sqlmend_db::{Database, Limits, Location};
use sqlmend_rules::{Evidence, Probed, Reach, Report, Subject, check};
use sqlmend_sql::Guard;

const LIMITS: Limits = Limits { time: Duration::from_secs(1), rows: 1_000, bytes: 1 << 20 };
const REPEATS: u32 = 5;

type Outcome = Option<Result<Rows, EngineError>>;

fn read(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn run(database: &Database, guard: &Guard, sql: &str) -> Outcome {
    Some(database.fetch(guard.admit(sql).ok()?.runnable().ok()?, LIMITS).await)
}

fn analyse(guard: &Guard, sql: &str, question: &str, outcome: &Outcome, evidence: &Evidence) -> Report {
    let admitted = guard.admit(sql).ok();
    let (rows, error) =
        outcome.as_ref().map_or((None, None), |outcome| (outcome.as_ref().ok(), outcome.as_ref().err()));
    let admitted = admitted.as_ref();
    let reach = Reach::Query;
    check(
        &Subject {
            semantics: &Default::default(),
            is_compiled: false,
            guard,
            sql,
            admitted,
            syntax_error: None,
            question,
            intent: &Default::default(),
            background: "",
            error,
            rows,
            reach,
            disabled: &[],
        },
        evidence,
    )
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Some(corpus) = std::env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        return eprintln!("give the absolute path of a corpus");
    };
    let corpus = Path::new(&corpus);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let questions: HashMap<String, Value> =
        read(&corpus.join("questions.jsonl")).into_iter().map(|question| (text(&question["id"]), question)).collect();
    let mut open = HashMap::new();
    let mut times = Vec::new();
    for prediction in read(&corpus.join("predictions.jsonl")) {
        let sql = text(&prediction["sql"]);
        let question = &questions[&text(&prediction["id"])];
        let name = text(&question["db"]);
        let question = text(&question["question"]);
        if !open.contains_key(&name) {
            let location = Location::parse(&format!("{}/databases/{name}.sqlite", corpus.display())).unwrap();
            let (database, catalog) = Database::open(&location).await.unwrap();
            let guard = Guard::new(Arc::new(catalog), &Policy::default(), &BTreeMap::new()).unwrap();
            open.insert(name.clone(), (database, guard, Evidence::default()));
        }
        let (database, guard, evidence) = open.get_mut(&name).unwrap();
        let outcome = run(database, guard, &sql).await;
        while let Some(probe) = analyse(guard, &sql, &question, &outcome, evidence).wanted.pop() {
            let rows = run(database, guard, &probe.sql).await.and_then(Result::ok);
            evidence.extend([(probe.sql, rows.map_or(Probed::Failed, |rows| Probed::Rows(Arc::new(rows))))]);
        }
        let started = Instant::now();
        (0..REPEATS).for_each(|_| drop(black_box(analyse(guard, &sql, &question, &outcome, evidence))));
        times.push(started.elapsed() / REPEATS);
    }
    times.sort();
    let at = |percent: usize| times[(times.len() - 1) * percent / 100];
    println!("{} queries: median {:?}, 95th percentile {:?}, slowest {:?}", times.len(), at(50), at(95), at(100));
}
