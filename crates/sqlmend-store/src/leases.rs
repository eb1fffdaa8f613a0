//! Which process is doing a piece of work. A lease runs out unless it is renewed, so a killed process keeps none.

use std::time::Duration;

use crate::backend::{NOW, values};
use crate::{Store, StoreError};

#[derive(Debug, PartialEq)]
pub struct Lease {
    pub key: String,
    pub is_cancelled: bool,
}

fn milliseconds(life: Duration) -> i64 {
    life.as_millis().try_into().unwrap_or(i64::MAX / 2)
}

impl Store {
    /// Fails to, and says so, while another holder has it. While a record's id is claimed, the record is running.
    pub async fn claim(&self, key: &str, holder: &str, life: Duration) -> Result<bool, StoreError> {
        let upsert = format!(
            "INSERT INTO leases VALUES (?1, ?2, {NOW} + ?3, 0) ON CONFLICT (key) DO UPDATE
            SET holder = excluded.holder, expires_at = excluded.expires_at, is_cancelled = 0
            WHERE leases.expires_at <= {NOW} OR leases.holder = excluded.holder"
        );
        Ok(self.change(upsert, values![key, holder, milliseconds(life)]).await? > 0)
    }

    /// Extends all of a holder's leases, and gives them.
    pub async fn renew(&self, holder: &str, life: Duration) -> Result<Vec<Lease>, StoreError> {
        let update = format!("UPDATE leases SET expires_at = {NOW} + ?2 WHERE holder = ?1 RETURNING key, is_cancelled");
        self.read(update, values![holder, milliseconds(life)], |row| {
            Ok(Lease { key: row.text()?, is_cancelled: row.integer()? != 0 })
        })
        .await
    }

    pub async fn release(&self, key: &str, holder: &str) -> Result<(), StoreError> {
        self.change("DELETE FROM leases WHERE key = ?1 AND holder = ?2", values![key, holder]).await.map(drop)
    }

    pub async fn is_held(&self, key: &str) -> Result<bool, StoreError> {
        let select = format!("SELECT key FROM leases WHERE key = ?1 AND expires_at > {NOW}");
        let held = self.read(select, values![key], |row| row.text()).await?;
        Ok(!held.is_empty())
    }

    /// Says whether anyone holds it. They learn of it when they next renew.
    pub async fn cancel(&self, key: &str) -> Result<bool, StoreError> {
        let update = format!("UPDATE leases SET is_cancelled = 1 WHERE key = ?1 AND expires_at > {NOW}");
        Ok(self.change(update, values![key]).await? > 0)
    }
}
