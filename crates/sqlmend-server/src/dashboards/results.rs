//! Where a tile's result comes from: this server's cache, the last scheduled refresh on any server, or the database.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use sqlmend_context::digest;
use sqlmend_core::{Answer, Caveat, Engine, MetricRequest, Request};
use sqlmend_store::{Document, DocumentKind};
use tokio::sync::OnceCell;

use crate::app::App;
use crate::caches::Ran;
use crate::locking::locked;
use crate::problem::Reply;

const FAILURE_LIFE: Duration = Duration::from_secs(10);
const CACHE_BYTES: usize = 32 << 20;
/// What one JSON value takes in memory, beside its text.
const VALUE_BYTES: usize = size_of::<Value>();
const TILE_ROWS: usize = 500;

/// One look at a dashboard.
pub(super) struct Viewing<'a> {
    app: &'a App,
    dashboard: &'a Document,
    pub engine: Engine,
    scope: String,
    life: Duration,
    published: OnceCell<Value>,
    used: Mutex<Vec<(String, Arc<Ran>)>>,
}

impl Ran {
    fn new(started_at: Timestamp, data_version: Option<String>, answer: &Answer) -> Self {
        let mut warnings = Vec::new();
        for caveat in answer.caveats() {
            match caveat {
                // Whoever has a share link sees these, so the evidence stays out.
                Caveat::Warning(finding) => warnings.push(finding.message.as_str()),
                Caveat::Unchecked(item) => warnings.push(item),
                Caveat::Capped { .. } => {}
            }
        }
        let shown = json!({
            "ran_at": started_at, "status": answer.status, "basis": answer.basis, "message": answer.message, "can_repair": answer.can_repair,
            "columns": answer.columns, "rows": answer.rows, "truncated": answer.truncated, "warnings": warnings,
        });
        let bytes = 4_096 + answer.rows.iter().flatten().map(|value| VALUE_BYTES + value.size()).sum::<usize>();
        Self { ended_at: Timestamp::now(), data_version, bytes, shown }
    }

    fn has_outlived(&self, life: Duration) -> bool {
        let life = if self.shown["status"] == "answered" { life } else { life.min(FAILURE_LIFE) };
        Timestamp::now().duration_since(self.ended_at).unsigned_abs() >= life
    }

    pub fn first_column(&self) -> Vec<String> {
        let cells = self.shown["rows"].as_array().into_iter().flatten().map(|row| &row[0]);
        cells.map(|cell| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)).collect()
    }
}

impl<'a> Viewing<'a> {
    /// A result that is older than `life` is not used.
    pub async fn new(
        app: &'a App,
        dashboard: &'a Document,
        attributes: &BTreeMap<String, String>,
        life: Duration,
        language: sqlmend_core::Language,
    ) -> Reply<Self> {
        let engine = app.source(&dashboard.source).await?.acting_as(&dashboard.owner, attributes.clone());
        let engine = engine
            .adjusted(|settings| (settings.confirm, settings.max_rows) = (false, settings.max_rows.min(TILE_ROWS)));
        let engine = engine.adjusted(|settings| settings.language = Some(language));
        let scope = json!([dashboard.source, engine.policy_digest(), attributes, language.code()]).to_string();
        Ok(Self { app, dashboard, engine, scope, life, published: OnceCell::new(), used: Mutex::default() })
    }

    async fn published(&self, key: &str) -> Option<Ran> {
        if self.life.is_zero() || !self.dashboard.body["refresh_minutes"].is_number() {
            return None;
        }
        let read = async || {
            let found = self.app.service.store.document(DocumentKind::Refresh, &self.dashboard.id).await;
            found.ok().flatten().unwrap_or_default().body
        };
        Ran::deserialize(self.published.get_or_init(read).await.get(key)?)
            .ok()
            .filter(|ran| !ran.has_outlived(self.life) && ran.data_version == self.engine.data_version())
    }

    /// Lets the other servers show what this look has read.
    pub async fn publish(&self) -> Reply<()> {
        let body = locked(&self.used).iter().map(|(key, ran)| (key.clone(), json!(**ran))).collect();
        Ok(self.app.service.store.save(DocumentKind::Refresh, Document { body, ..self.dashboard.clone() }).await?)
    }

    pub async fn run(&self, sql: String, question: Option<&str>) -> Arc<Ran> {
        self.cached(json!([question, sql]), Request::run(&sql).question(question.unwrap_or_default())).await
    }

    pub async fn query(&self, request: MetricRequest) -> Arc<Ran> {
        // What is current, and where an open period ends, depend on the day.
        self.cached(json!([self.engine.today(), request]), Request::query(request).with_stored_values().unrecorded())
            .await
    }

    async fn cached(&self, identity: Value, request: Request) -> Arc<Ran> {
        let key = format!("{} {}", self.scope, digest([identity.to_string()]));
        let cache = &self.app.tiles.0;
        let data_version = self.engine.data_version();
        let slot = {
            let mut cache = locked(cache);
            if cache.0 > CACHE_BYTES {
                *cache = Default::default();
            }
            let slot = cache.1.entry(key.clone()).or_default();
            if slot.get().is_some_and(|ran| ran.has_outlived(self.life) || ran.data_version != data_version) {
                *slot = Arc::default();
            }
            Arc::clone(slot)
        };
        let fetch = async || {
            let ran = match self.published(&key).await {
                Some(ran) => ran,
                None => {
                    self.app.metrics.tile_queries.inc();
                    Ran::new(Timestamp::now(), data_version.clone(), &self.engine.answer(request).await)
                }
            };
            locked(cache).0 += ran.bytes;
            Arc::new(ran)
        };
        let ran = Arc::clone(slot.get_or_init(fetch).await);
        locked(&self.used).push((key, Arc::clone(&ran)));
        ran
    }
}
