//! What all the requests to one engine have in common.

use std::collections::HashMap;
use std::sync::Arc;

use sqlmend_store::Store;

use crate::prompts::Templates;
use crate::source::{Attributes, Source, View};
use crate::{EngineError, Error, Model, Purpose, Settings};

#[derive(Clone)]
pub(crate) struct Shared {
    pub source: Arc<Source>,
    pub settings: Settings,
    pub models: HashMap<Purpose, Arc<dyn Model>>,
    pub templates: Arc<Templates>,

    pub voice: crate::voice::Voice,
    pub store: Option<Store>,
    /// Which database this is, whatever it is called.
    pub database_key: String,
    pub attributes: Attributes,
    /// Whose records alone may be continued. With none, the account that runs this process may continue any.
    pub caller: Option<String>,
    /// Whose records the caller continues instead, as their reviewer.
    pub principal: Option<String>,
}

impl Shared {
    pub fn policy_digest(&self) -> String {
        let policy = &self.source.setup.policy;
        let parts = serde_json::json!([
            policy.tables,
            policy.hidden_columns,
            policy.row_filters,
            policy.functions,
            policy.system_catalogs
        ]);
        // Stored shares hold this digest, so a policy without shared tables must keep its own.
        sqlmend_context::digest([parts.to_string()].into_iter().chain(policy.shared_tables.iter().cloned()))
    }

    pub async fn view(&self) -> Result<Arc<View>, EngineError> {
        self.source.view(&self.attributes).await
    }

    pub fn owner(&self) -> String {
        self.caller.clone().unwrap_or_else(account)
    }

    pub fn store(&self) -> Result<&Store, Error> {
        self.store.as_ref().ok_or_else(|| Error::Configuration("this needs a history; give the builder one".into()))
    }

    pub fn may_share_values_with(&self, model: &dyn Model) -> bool {
        self.settings.share_values || model.is_embedded()
    }
}

/// The account that runs this process.
pub fn account() -> String {
    ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()).unwrap_or_else(|| "local".into())
}
