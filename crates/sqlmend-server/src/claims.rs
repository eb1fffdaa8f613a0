//! What this server is working on, published as leases so that other servers see it running and can cancel it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlmend_store::{Lease, Store, StoreError};
use tokio::sync::Notify;

use crate::locking::locked;

/// How long a killed server's records still count as running.
const LIFE: Duration = Duration::from_secs(10);
/// Also how soon a cancel from another server takes effect.
const RENEWAL: Duration = Duration::from_millis(500);

pub(crate) struct Claims {
    store: Store,
    holder: String,
    /// Each with the signal that cancels its work.
    own: Mutex<HashMap<String, Arc<Notify>>>,
}

impl Claims {
    pub fn start(store: Store) -> Arc<Self> {
        let claims = Arc::new(Self { store, holder: sqlmend_store::new_id(), own: Mutex::default() });
        tokio::spawn(Arc::clone(&claims).keep_renewing());
        claims
    }

    async fn keep_renewing(self: Arc<Self>) {
        loop {
            tokio::time::sleep(RENEWAL).await;
            if locked(&self.own).is_empty() {
                continue;
            }
            for Lease { key, is_cancelled } in self.store.renew(&self.holder, LIFE).await.unwrap_or_default() {
                let cancel = locked(&self.own).get(&key).cloned();
                match cancel {
                    Some(cancel) if is_cancelled => cancel.notify_one(),
                    Some(_) => {}
                    None => self.withdraw(&key).await,
                }
            }
        }
    }

    /// Whether no other request on this server has it.
    pub fn reserve(&self, key: &str, cancel: &Arc<Notify>) -> bool {
        match locked(&self.own).entry(key.to_owned()) {
            Entry::Vacant(free) => _ = free.insert(Arc::clone(cancel)),
            Entry::Occupied(_) => return false,
        }
        true
    }

    /// Whether no other server has it.
    pub async fn publish(&self, key: &str) -> Result<bool, StoreError> {
        self.store.claim(key, &self.holder, LIFE).await
    }

    /// If the store fails, the lease runs out by itself.
    pub async fn withdraw(&self, key: &str) {
        self.store.release(key, &self.holder).await.ok();
    }

    pub fn forget(&self, key: &str) {
        locked(&self.own).remove(key);
    }

    /// Whether any server was working on it.
    pub async fn cancel(&self, key: &str) -> Result<bool, StoreError> {
        let is_own = locked(&self.own).get(key).inspect(|cancel| cancel.notify_one()).is_some();
        Ok(is_own || self.store.cancel(key).await?)
    }
}
