//! What a server is set up with, and what its routes share.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::StatusCode;
use serde::Deserialize;
use sqlmend_core::{Builder, Engine};
use sqlmend_store::Store;

use crate::buckets::Buckets;
use crate::claims::Claims;
use crate::metrics::Metrics;
use crate::problem::{Problem, Reply};
use crate::running::Runs;
use crate::{Caller, Role};

/// The `[server]` table of the configuration.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Options {
    pub host: String,
    pub port: u16,
    /// The names that the server is reached by, beside `localhost` and its addresses.
    pub hosts: Vec<String>,
    /// Ask for a token on loopback too.
    pub require_login: bool,
    pub proxy: Option<Proxy>,
    pub max_body_bytes: usize,
    /// With 0, no file can be uploaded.
    pub max_upload_bytes: usize,
    pub requests_per_second: u32,
    pub max_running: usize,
    /// Requests that may wait for the embedded model, the one that it is writing for included.
    pub model_queue: usize,
}

/// A proxy that has authenticated the person, and says who they are in headers.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proxy {
    pub addresses: Vec<IpAddr>,
    pub user_header: String,
    pub role_header: Option<String>,
    /// For each attribute, its header.
    #[serde(default)]
    pub attribute_headers: BTreeMap<String, String>,
    pub sources: Option<Vec<String>>,
}

/// Sets up an engine for a data file, with the models and settings of the server.
pub type FileOpener = Box<dyn Fn(&Path) -> Result<Builder, String> + Send + Sync>;

pub struct Service {
    /// By the names that the history gives them.
    pub sources: BTreeMap<String, Engine>,
    /// Those that are opened when they are first used.
    pub late_sources: BTreeMap<String, crate::LateSource>,
    pub store: Store,
    pub open_file: FileOpener,
    /// For this machine's copies of uploaded files.
    pub upload_folder: PathBuf,
    pub has_model: bool,
    pub has_embedded_model: bool,
    /// Who is taken to be calling where there is no login.
    pub local: Caller,
}

pub(crate) struct App {
    pub service: Service,
    pub options: Options,
    pub needs_login: bool,
    pub runs: Runs,
    pub claims: Arc<Claims>,
    pub uploads: crate::caches::Engines,
    pub buckets: Buckets,
    pub tiles: crate::caches::Cache,
    /// Held from reading a dashboard to writing it back.
    pub dashboard_writes: tokio::sync::Mutex<()>,
    pub metrics: Metrics,
    pub is_stopping: AtomicBool,
}

pub(crate) type State = axum::extract::State<Arc<App>>;

impl Default for Options {
    fn default() -> Self {
        Self {
            host: "127.0.0.1".into(),
            port: 7878,
            hosts: Vec::new(),
            require_login: false,
            proxy: None,
            max_body_bytes: 1 << 20,
            max_upload_bytes: 100 << 20,
            requests_per_second: 3_000,
            max_running: 1_024,
            model_queue: 8,
        }
    }
}

impl App {
    pub fn new(mut service: Service, options: Options, is_loopback: bool) -> Arc<Self> {
        for engine in service.sources.values() {
            let (name, database_key) = engine.stored_as();
            service.store = service.store.for_database(name, database_key);
        }
        Arc::new(Self {
            // A public name or a proxy means that loopback is reached from elsewhere.
            needs_login: !is_loopback || options.require_login || options.proxy.is_some() || !options.hosts.is_empty(),
            runs: Runs::new(
                options.max_running,
                if service.has_embedded_model { options.model_queue } else { options.max_running },
            ),
            claims: Claims::start(service.store.clone()),
            uploads: Default::default(),
            buckets: Buckets::default(),
            tiles: Default::default(),
            dashboard_writes: Default::default(),
            metrics: Metrics::new(),
            is_stopping: AtomicBool::new(false),
            service,
            options,
        })
    }
}

impl Caller {
    pub(crate) fn require(&self, role: Role) -> Reply<()> {
        if self.role >= role {
            Ok(())
        } else {
            Err(Problem::new(
                StatusCode::FORBIDDEN,
                format!("this needs a token with the role {}", serde_json::json!(role)),
            ))
        }
    }
}
