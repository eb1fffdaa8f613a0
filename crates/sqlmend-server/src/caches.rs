//! What a server keeps in memory, and can make again.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlmend_core::Engine;
use tokio::sync::OnceCell;

/// By version.
#[derive(Default)]
pub(crate) struct Engines(pub Mutex<HashMap<String, Arc<OnceCell<Engine>>>>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Ran {
    pub ended_at: Timestamp,
    /// Of the database's file, when the query began.
    pub data_version: Option<String>,
    pub bytes: usize,
    /// The fields of a tile that its query decides.
    pub shown: Value,
}

pub(crate) type Slot = Arc<OnceCell<Arc<Ran>>>;

/// Results by source, policy, attributes and query. Viewers who come while one is running wait for it.
#[derive(Default)]
pub(crate) struct Cache(pub Mutex<(usize, HashMap<String, Slot>)>);
