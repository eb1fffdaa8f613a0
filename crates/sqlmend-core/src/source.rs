//! A database with its policy and its semantic file, and each caller's view of it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use sqlmend_catalog::{Catalog, Dialect, ErrorClass, Rows, TableId};
use sqlmend_context::{Lexicon, ValueIndex};
use sqlmend_db::{Database, Limits, Location};
use sqlmend_metrics::{Glossary, SemanticError, SemanticFile, Semantics, trial_queries};
use sqlmend_sql::{Audience, Guard, Rejection};
use tokio::sync::OnceCell;

use crate::example::ExampleCache;
use crate::{Embedder, EngineError, Error, Policy};

/// Catches the changes that cause no error, such as a new table or key.
const CATALOG_LIFE: Duration = Duration::from_secs(300);
/// Short, because a finding states its evidence as a fact about the data now.
const PROBE_LIFE: Duration = Duration::from_secs(20);
const PROBE_CACHE_BYTES: usize = 8 << 20;
const MAX_VIEWS: usize = 64;
const VALIDATION: Limits = Limits { time: Duration::from_secs(30), rows: 1, bytes: 1 << 20 };

pub(crate) type Attributes = BTreeMap<String, String>;

/// What a source is opened with.
pub(crate) struct Setup {
    pub name: String,
    pub location: Location,
    pub policy: Policy,
    /// Holds for our own queries too, where a scan is costly.
    pub max_cost: f64,
    pub semantic: Option<SemanticFile>,
    /// Its tests give keys.
    pub dbt_manifest: Option<Arc<serde_json::Value>>,
    pub index_folder: Option<PathBuf>,
    pub embedder: Option<Arc<dyn Embedder>>,
}

pub(crate) struct Source {
    pub setup: Setup,
    pub database: Database,
    pub dialect: Dialect,
    schema: Mutex<Schema>,
    refreshing: tokio::sync::Mutex<()>,
}

struct Schema {
    catalog: Arc<Catalog>,
    semantics: Arc<Semantics>,
    read_at: Instant,
    views: HashMap<Attributes, Arc<View>>,
}

/// The database as one caller may see it. Caches live here, so that they can never serve another policy or schema.
pub(crate) struct View {
    pub guard: Guard,
    pub semantics: Arc<Semantics>,
    pub index: tokio::sync::Mutex<Option<Arc<Indexed>>>,
    pub examples: Mutex<Option<Arc<ExampleCache>>>,
    glossary: OnceLock<Glossary>,
    lexicon: OnceLock<Lexicon>,
    probes: Mutex<ProbeCache>,
}

#[derive(Default)]
struct ProbeCache {
    data_version: Option<String>,
    results: HashMap<String, (Instant, Arc<Rows>)>,
    bytes: usize,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn invalid(message: impl ToString) -> EngineError {
    EngineError::new(ErrorClass::Input, message.to_string())
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        match (error.class, error.code.as_deref()) {
            (ErrorClass::Input, _) | (_, Some("model_configuration")) => Self::Configuration(error.message),
            (ErrorClass::Locked | ErrorClass::Model, _) => Self::Unreachable(error.message),
            _ => Self::Unreachable(error.to_string()),
        }
    }
}

impl View {
    pub fn glossary(&self) -> &Glossary {
        self.glossary.get_or_init(|| Glossary::new(&self.semantics, &self.guard))
    }

    pub fn lexicon(&self) -> &Lexicon {
        self.lexicon.get_or_init(|| Lexicon::new(&self.guard))
    }

    pub fn cached_probe(&self, sql: &str, data_version: Option<String>) -> Option<Arc<Rows>> {
        let mut cache = locked(&self.probes);
        if cache.data_version != data_version {
            *cache = ProbeCache { data_version, ..ProbeCache::default() };
        }
        cache.results.get(sql).filter(|(at, _)| at.elapsed() < PROBE_LIFE).map(|(_, rows)| Arc::clone(rows))
    }

    pub fn remember_probe(&self, sql: &str, rows: &Arc<Rows>) {
        let mut cache = locked(&self.probes);
        if cache.bytes > PROBE_CACHE_BYTES {
            *cache = ProbeCache::default();
        }
        cache.bytes += sql.len()
            + 256
            + rows.rows.iter().flatten().map(|value| value.size() + size_of::<Vec<u8>>()).sum::<usize>();
        cache.results.insert(sql.to_owned(), (Instant::now(), Arc::clone(rows)));
    }
}

enum Unfit {
    File(SemanticError),
    Database(EngineError),
}

impl From<Unfit> for EngineError {
    fn from(unfit: Unfit) -> Self {
        match unfit {
            Unfit::File(fault) => invalid(fault),
            Unfit::Database(error) => error,
        }
    }
}

/// Has the engine prepare every metric and term. Nothing runs, so the policy's limits on data need not apply.
async fn validated(
    file: &SemanticFile,
    catalog: &Arc<Catalog>,
    setup: &Setup,
    database: &Database,
) -> Result<Semantics, Unfit> {
    let mut open = Policy::default();
    open.functions = setup.policy.functions.clone();
    let guard =
        Guard::new(Arc::clone(catalog), &open, &Attributes::new()).map_err(|cause| Unfit::Database(invalid(cause)))?;
    let semantics = file.compile(&guard).map_err(Unfit::File)?;
    for (line, name, sql) in trial_queries(&semantics, &guard) {
        let fault = |cause: &str| Unfit::File(file.fault(line, format!("`{name}` cannot be computed: {cause}")));
        let query = match guard.admit(&guard.with_typed_literals(sql)) {
            Ok(query) => query,
            Err(Rejection::Syntax(finding) | Rejection::Refused(finding)) => {
                return Err(fault(&finding.message.render(Audience::Trusted)));
            }
        };
        match database.prepare(&query, VALIDATION).await {
            Err(error) if error.class.is_fault_of_sql() => return Err(fault(&error.message)),
            Err(error) if error.class != ErrorClass::Permission => return Err(Unfit::Database(error)),
            _ => {}
        }
    }
    Ok(semantics)
}

impl Schema {
    async fn new(mut catalog: Catalog, setup: &Setup, database: &Database) -> Result<Self, EngineError> {
        if let Some(manifest) = &setup.dbt_manifest {
            let open = Guard::new(Arc::new(catalog), &Policy::default(), &Attributes::new()).map_err(invalid)?;
            catalog = sqlmend_metrics::add_tested_keys(&open, manifest);
        }
        setup.semantic.iter().try_for_each(|file| file.annotate(&mut catalog)).map_err(invalid)?;
        let catalog = Arc::new(catalog);
        let semantics = match &setup.semantic {
            Some(file) => validated(file, &catalog, setup, database).await?,
            None => Semantics::default(),
        };
        Ok(Self { catalog, semantics: Arc::new(semantics), read_at: Instant::now(), views: HashMap::new() })
    }

    fn view(&mut self, policy: &Policy, attributes: &Attributes) -> Result<Arc<View>, EngineError> {
        if let Some(view) = self.views.get(attributes) {
            return Ok(Arc::clone(view));
        }
        if self.views.len() >= MAX_VIEWS {
            self.views.retain(|_, view| Arc::strong_count(view) > 1);
        }
        let view = View {
            guard: Guard::new(Arc::clone(&self.catalog), policy, attributes).map_err(invalid)?,
            semantics: Arc::clone(&self.semantics),
            index: tokio::sync::Mutex::default(),
            examples: Mutex::default(),
            glossary: OnceLock::new(),
            lexicon: OnceLock::new(),
            probes: Mutex::default(),
        };
        Ok(Arc::clone(self.views.entry(attributes.clone()).or_insert(Arc::new(view))))
    }
}

impl Source {
    pub async fn open(setup: Setup) -> Result<Self, Error> {
        let (database, catalog) = Database::open(&setup.location).await?;
        if catalog.tables().all(|(_, table)| table.unreadable) {
            return Err(Error::Configuration(format!(
                "{} is empty, or has no tables that this account can read; check the path or the database's name",
                setup.location
            )));
        }
        let dialect = catalog.dialect;
        let schema = Mutex::new(Schema::new(catalog, &setup, &database).await?);
        Ok(Self { setup, database, dialect, schema, refreshing: tokio::sync::Mutex::default() })
    }

    pub async fn view(&self, attributes: &Attributes) -> Result<Arc<View>, EngineError> {
        let catalog = Arc::clone(&locked(&self.schema).catalog);
        let is_old = locked(&self.schema).read_at.elapsed() >= CATALOG_LIFE;
        // Asking a server costs a query, which only a policy needs before each request.
        let is_watched = self.setup.policy.restricts_data() || self.database.data_version().is_some();
        if is_old || (is_watched && self.database.has_outdated(&catalog).await?) {
            return self.refresh(attributes).await;
        }
        locked(&self.schema).view(&self.setup.policy, attributes)
    }

    /// The first fault of another semantic file. This source must have none of its own.
    pub async fn fault_of(&self, file: &SemanticFile) -> Result<Option<SemanticError>, EngineError> {
        let mut catalog = Catalog::clone(&locked(&self.schema).catalog);
        if let Err(fault) = file.annotate(&mut catalog) {
            return Ok(Some(fault));
        }
        match validated(file, &Arc::new(catalog), &self.setup, &self.database).await {
            Ok(_) => Ok(None),
            Err(Unfit::File(fault)) => Ok(Some(fault)),
            Err(Unfit::Database(error)) => Err(error),
        }
    }

    /// Reads the catalog again, unless another request has done so since this one asked.
    pub async fn refresh(&self, attributes: &Attributes) -> Result<Arc<View>, EngineError> {
        let asked_at = Instant::now();
        let _turn = self.refreshing.lock().await;
        if locked(&self.schema).read_at < asked_at {
            let schema = Schema::new(self.database.catalog().await?, &self.setup, &self.database).await?;
            *locked(&self.schema) = schema;
        }
        locked(&self.schema).view(&self.setup.policy, attributes)
    }
}

pub(crate) struct Indexed {
    pub values: ValueIndex,
    pub report: IndexReport,
    pub vectors: OnceCell<Vec<(TableId, Vec<f32>)>>,
}

/// What an update of the index did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct IndexReport {
    pub tables_read: usize,
    pub tables_changed: usize,
    /// Tables that were too slow or could not be read. They are still found by their names.
    pub tables_skipped: usize,
    /// All that the index now holds.
    pub values: u64,
}
