//! Prints the median microseconds that compiling a request takes. `benchmarks/metrics.py` runs it.
//!
//!     cargo bench --bench compile -- URL SEMANTIC_FILE REQUESTS

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use sqlmend_catalog::Rows;
use sqlmend_core::{Engine, MetricRequest, Request};
use sqlmend_metrics::{Glossary, Lookups, Setting, Stop, compile};
use sqlmend_sql::Guard;

const REPEATS: u32 = 200;

fn setting<'a>(guard: &'a Guard, glossary: &'a Glossary, lookups: &'a Lookups) -> Setting<'a> {
    Setting { lookups: Some(lookups), trusts_values: false, ..Setting::without_data(&glossary.semantics, guard) }
}

/// `None` if the request is refused. What it asks of the data is read beforehand, and is not timed.
async fn microseconds(engine: &Engine, request: &MetricRequest) -> Option<f64> {
    let mut lookups = Lookups::new();
    loop {
        let outcome = engine.with_guard(|guard, glossary| compile(&setting(guard, glossary, &lookups), request)).await;
        match outcome.unwrap() {
            Ok(_) => break,
            Err(Stop::Invalid(_)) => return None,
            Err(Stop::Needs(wanted)) => {
                for sql in wanted {
                    let rows = engine.answer(Request::run(&sql)).await.rows;
                    lookups.insert(sql, Some(Arc::new(Rows { rows, ..Rows::default() })));
                }
            }
        }
    }
    let timed = |guard: &Guard, glossary: &Glossary| {
        let started = Instant::now();
        for _ in 0..REPEATS {
            black_box(compile(&setting(guard, glossary, &lookups), request).is_ok());
        }
        started.elapsed().as_secs_f64() * 1e6 / f64::from(REPEATS)
    };
    engine.with_guard(timed).await.ok()
}

#[tokio::main]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [url, semantic, requests] = &arguments[..] else {
        return eprintln!("usage: cargo bench --bench compile -- URL SEMANTIC_FILE REQUESTS");
    };
    let file = std::fs::read_to_string(semantic).unwrap();
    let engine = Engine::builder(url).semantic(semantic, file).open().await.unwrap();
    let mut times = Vec::new();
    for line in std::fs::read_to_string(requests).unwrap().lines() {
        times.extend(microseconds(&engine, &serde_json::from_str(line).unwrap()).await);
    }
    times.sort_by(f64::total_cmp);
    println!("{}", times[times.len() / 2]);
}
