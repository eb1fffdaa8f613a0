//! Setting up an [`Engine`].

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use sqlmend_db::{ImportOptions, Importing, Location};
use sqlmend_metrics::SemanticFile;
use sqlmend_store::Store;

use crate::error::Error;
use crate::prompts::Templates;
use crate::shared::Shared;
use crate::source::{Setup, Source};
use crate::{Embedder, Engine, Model, Policy, Purpose, Settings};

#[derive(Default)]
pub struct Builder {
    database: String,
    name: Option<String>,
    password: Option<String>,
    policy: Policy,
    attributes: BTreeMap<String, String>,
    settings: Option<Settings>,
    importing: Importing,
    models: HashMap<Purpose, Arc<dyn Model>>,
    templates: HashMap<Purpose, String>,
    store: Option<Store>,
    is_known_by_name: bool,
    voice: crate::voice::Voice,
    semantic: Option<(String, String)>,
    dbt_manifest: Option<Arc<serde_json::Value>>,
    index_folder: Option<PathBuf>,
    embedder: Option<Arc<dyn Embedder>>,
}

impl Builder {
    pub(crate) fn new(database: String) -> Self {
        Self { database, ..Self::default() }
    }

    /// What the history calls this database. By default its path, or its URL without the password.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub fn password(self, password: impl Into<String>) -> Self {
        Self { password: Some(password.into()), ..self }
    }

    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// A value for `:name` in the policy's row filters.
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    pub fn settings(self, settings: Settings) -> Self {
        Self { settings: Some(settings), ..self }
    }

    /// The model for every purpose that has none of its own. Without any, only rules repair.
    pub fn model(mut self, model: Arc<dyn Model>) -> Self {
        for purpose in [Purpose::Generation, Purpose::Repair, Purpose::Interpretation] {
            self.models.entry(purpose).or_insert_with(|| Arc::clone(&model));
        }
        self
    }

    pub fn model_for(mut self, purpose: Purpose, model: Arc<dyn Model>) -> Self {
        self.models.insert(purpose, model);
        self
    }

    /// A Jinja template that replaces the user message for one purpose.
    pub fn template_for(mut self, purpose: Purpose, template: impl Into<String>) -> Self {
        self.templates.insert(purpose, template.into());
        self
    }

    /// Keeps a history in this SQLite file. By default none is kept.
    pub fn history(self, file: impl Into<PathBuf>) -> Self {
        self.store(Store::in_file(file))
    }

    #[doc(hidden)]
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Passes every sentence of every finding through a function.
    #[doc(hidden)]
    pub fn rewording(mut self, rewording: fn(String) -> String) -> Self {
        self.voice.rewording = Some(rewording);
        self
    }

    /// For a database of which each machine has its own copy: what is stored for it follows its name, not its path.
    #[doc(hidden)]
    pub fn known_by_name(self) -> Self {
        Self { is_known_by_name: true, ..self }
    }

    /// A semantic file's YAML, and the name that errors call it by.
    pub fn semantic(self, name: impl Into<String>, yaml: impl Into<String>) -> Self {
        Self { semantic: Some((name.into(), yaml.into())), ..self }
    }

    /// Takes the `unique` and `relationships` tests of a dbt manifest as keys.
    #[doc(hidden)]
    pub fn dbt_manifest(self, manifest: Arc<serde_json::Value>) -> Self {
        Self { dbt_manifest: Some(manifest), ..self }
    }

    /// Keeps the index in this folder. By default it is built in memory, by each process.
    pub fn index_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { index_folder: Some(folder.into()), ..self }
    }

    /// Keeps imported files in this folder. By default they are imported by each process.
    pub fn import_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.importing.folder = Some(folder.into());
        self
    }

    pub fn import_options(mut self, options: ImportOptions) -> Self {
        self.importing.options = options;
        self
    }

    #[doc(hidden)]
    pub fn importing(self, importing: Importing) -> Self {
        Self { importing, ..self }
    }

    /// Also finds tables by meaning, when the schema is too large to send whole.
    pub fn embedder(self, embedder: Arc<dyn Embedder>) -> Self {
        Self { embedder: Some(embedder), ..self }
    }

    /// Connects, reads the schema and checks the policy and the semantic file against it.
    pub async fn open(self) -> Result<Engine, Error> {
        let location = Location::parse(&self.database).map_err(|cause| Error::Configuration(cause.to_string()))?;
        let mut settings = self.settings.unwrap_or_else(|| Settings::suiting(&location));
        let mut location = location.importing(self.importing);
        if let Some(unknown) = settings
            .disabled_rules
            .iter()
            .find(|name| !sqlmend_rules::rules().any(|rule| rule.name == *name && rule.can_be_disabled()))
        {
            return Err(Error::Configuration(format!(
                "there is no rule `{unknown}` to switch off; `sqlmend rules` lists them"
            )));
        }
        let templates = Templates::new(self.templates).map_err(Error::Configuration)?;
        if let Some(password) = self.password {
            location = location.with_password(password);
        }
        if let Some(timezone) = &settings.timezone {
            location = location.with_timezone(timezone.clone());
        }
        let semantic = self.semantic.map(|(name, yaml)| SemanticFile::parse(&name, &yaml)).transpose();
        let setup = Setup {
            name: self.name.unwrap_or_else(|| location.to_string()),
            location,
            policy: self.policy,
            max_cost: settings.max_cost,
            semantic: semantic.map_err(|cause| Error::Configuration(cause.to_string()))?,
            dbt_manifest: self.dbt_manifest,
            index_folder: self.index_folder,
            embedder: self.embedder,
        };
        let source = Source::open(setup).await?;
        settings.timezone = source.database.zone().or(settings.timezone);
        let mut shared = Shared {
            source: Arc::new(source),
            settings,
            models: self.models,
            templates: Arc::new(templates),
            voice: self.voice,
            store: None,
            database_key: String::new(),
            attributes: self.attributes,
            caller: None,
            principal: None,
        };
        let view = shared.view().await?;
        let setup = &shared.source.setup;
        shared.database_key = match view.guard.catalog().search_path.first() {
            _ if self.is_known_by_name => format!("the copy of {}", setup.name),
            // A schema for each project or tenant is as common as a database for each.
            Some(schema) if setup.location.file().is_none() => format!("{}#{schema}", setup.location.identity()),
            _ => setup.location.identity(),
        };
        shared.store = self.store.map(|store| store.for_database(&setup.name, &shared.database_key));
        Ok(Engine(Arc::new(shared)))
    }
}

impl Engine {
    /// `database` is a `postgres://`, `mysql://`, `mariadb://` or `trino://` URL, or the path of a SQLite or DuckDB file, of a data
    /// file such as a CSV or a workbook, or of a folder of those.
    pub fn builder(database: impl Into<String>) -> Builder {
        Builder::new(database.into())
    }
}
