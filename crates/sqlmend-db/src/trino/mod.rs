//! Trino: every query in a read-only transaction, under a time limit that the cluster keeps too.

mod client;
mod errors;
mod introspect;
mod plan;
mod values;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sqlmend_catalog::{Catalog, EngineError, ErrorClass, Rows};
use tokio::sync::Semaphore;

use self::client::Client;
use crate::connector::{Connector, Limits, Outcome, POOL_SIZE, Plan, Privileges, Sizes};
use crate::location::Server;
use crate::tls::{Encryption, Tls};

const VALIDATE: &str = "EXPLAIN (TYPE VALIDATE)\n";
const EXPLAIN: &str = "EXPLAIN (TYPE DISTRIBUTED, FORMAT JSON)\n";
const LIVE_NODES: &str = "SELECT node_id FROM system.runtime.nodes WHERE state <> 'inactive'";
/// About how long a dead node stays in that list.
const NODE_LIST_LAG: Duration = Duration::from_secs(3);

pub(crate) struct Trino {
    client: Arc<Client>,
    permits: Semaphore,
}

impl Trino {
    pub fn new(server: &Server) -> Outcome<Self> {
        Ok(Self { client: Arc::new(Client::new(server)?), permits: Semaphore::new(POOL_SIZE) })
    }

    async fn explain(&self, prefix: &str, sql: &str, limits: Limits) -> Outcome<Rows> {
        let _permit = self.permits.acquire().await;
        self.client.statement(None).run(prefix, sql, Limits { rows: 1, bytes: usize::MAX, ..limits }).await
    }

    /// Trino waits minutes for a dead worker, so our time limit passes first and would blame the SQL.
    async fn missing_node(&self, used: usize) -> Option<EngineError> {
        let limits = Limits { time: NODE_LIST_LAG, rows: used, bytes: usize::MAX };
        let left = self.client.statement(None).run("", LIVE_NODES, limits).await.ok()?.rows.len();
        let detail = format!("the query began on {used} nodes, and the cluster now has {left}");
        (1..used).contains(&left).then(|| errors::lost_worker("REMOTE_HOST_GONE", detail))
    }
}

#[async_trait]
impl Connector for Trino {
    async fn catalog(&self) -> Outcome<Catalog> {
        introspect::catalog(&self.client).await
    }

    fn zone(&self) -> Option<jiff::tz::TimeZone> {
        self.client.zone.get().map(|chosen| chosen.zone.clone())
    }

    /// What is left of a cluster would get the whole query again, and its slowness would be blamed on the SQL.
    fn may_pass(&self, error: &EngineError) -> bool {
        error.class == ErrorClass::Connection && !errors::is_lost_worker(error)
    }

    async fn prepare(&self, sql: &str, limits: Limits) -> Outcome<()> {
        self.explain(VALIDATE, sql, limits).await.map(drop)
    }

    async fn plan(&self, sql: &str, limits: Limits, _: Sizes<'_>) -> Outcome<Plan> {
        let explained = self.explain(EXPLAIN, sql, limits).await?;
        let json = explained.first().and_then(|text| serde_json::from_str(text.as_text()?).ok());
        Ok(json.as_ref().map(plan::estimate).unwrap_or_default())
    }

    async fn fetch(&self, sql: &str, limits: Limits) -> Outcome<Rows> {
        let _permit = self.permits.acquire().await;
        let mut statement = self.client.statement(Some("NONE"));
        statement.run("", "START TRANSACTION READ ONLY", limits).await?;
        match statement.run("", sql, limits).await {
            Err(error) if error.class == ErrorClass::Timeout && limits.time >= NODE_LIST_LAG => {
                let used = statement.nodes;
                drop(statement);
                Err(self.missing_node(used).await.unwrap_or(error))
            }
            outcome => outcome,
        }
    }

    fn encryption(&self) -> Option<Encryption> {
        let server = &self.client.server;
        Some(Tls { mode: server.trino_tls(), ..server.tls.clone() }.encryption())
    }

    async fn privileges(&self) -> Outcome<Privileges> {
        let unknown = "Trino does not tell what its access control allows, so check that it grants only SELECT";
        Ok(Privileges { account: self.client.server.user.clone(), excess: vec![unknown.into()], reader_sql: None })
    }

    async fn settle(&self) {
        self.client.cleanups.settle().await;
    }
}
