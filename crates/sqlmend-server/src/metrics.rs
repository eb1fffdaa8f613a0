//! What Prometheus reads.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use sqlmend_core::{Answer, Severity};

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub(crate) struct Metrics {
    registry: Registry,
    requests: Counters,
    seconds: Histogram,
    answers: Counters,
    warnings: Counters,
    model_calls: Counter,
    pub running: Gauge,
    pub tile_queries: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut all = Self {
            registry: Registry::with_prefix("sqlmend"),
            requests: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.001, 3.0, 12)),
            answers: Family::default(),
            warnings: Family::default(),
            model_calls: Counter::default(),
            running: Gauge::default(),
            tile_queries: Counter::default(),
        };
        all.registry.register("requests", "HTTP requests", all.requests.clone());
        all.registry.register("request_seconds", "Time until a response's headers", all.seconds.clone());
        all.registry.register("answers", "Answers, by status and by whether they took a repair", all.answers.clone());
        all.registry.register("warnings", "Warnings that stayed on answers", all.warnings.clone());
        all.registry.register("model_calls", "Calls of a model", all.model_calls.clone());
        all.registry.register("running", "Requests in the loop now", all.running.clone());
        all.registry.register("tile_queries", "Queries that dashboards ran", all.tile_queries.clone());
        all
    }

    pub fn count_request(&self, route: &str, status: u16, time: Duration) {
        self.requests.get_or_create(&vec![("route", route.into()), ("status", status.to_string())]).inc();
        self.seconds.observe(time.as_secs_f64());
    }

    pub fn count_answer(&self, answer: &Answer) {
        let status = serde_json::json!(answer.status).as_str().unwrap_or_default().to_owned();
        self.answers
            .get_or_create(&vec![("status", status), ("repaired", (answer.attempts.len() > 1).to_string())])
            .inc();
        self.model_calls.inc_by(
            answer.attempts.iter().filter(|attempt| attempt.origin == sqlmend_core::Origin::Model).count() as u64,
        );
        for finding in answer.findings.iter().filter(|finding| finding.severity == Severity::Warning) {
            self.warnings.get_or_create(&vec![("rule", finding.rule.clone())]).inc();
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).ok();
        text
    }
}
