//! Setting up an [`Engine`].

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use sqlmend_db::Location;
use sqlmend_store::{SqliteStore, Store};

use crate::engine::Shared;
use crate::prompts::Templates;
use crate::source::Source;
use crate::{Engine, Model, Policy, Purpose, Settings};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that was given is wrong: a path, a URL, a policy, a template.
    #[error("{0}")]
    Configuration(String),
    /// The database or the model is out of reach.
    #[error("{0}")]
    Unreachable(String),
}

#[derive(Default)]
pub struct Builder {
    database: String,
    name: Option<String>,
    password: Option<String>,
    policy: Policy,
    attributes: BTreeMap<String, String>,
    settings: Settings,
    models: HashMap<Purpose, Arc<dyn Model>>,
    templates: HashMap<Purpose, String>,
    history: Option<PathBuf>,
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
        Self { settings, ..self }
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
        Self { history: Some(file.into()), ..self }
    }

    /// Connects, reads the schema and checks the policy against it.
    pub async fn open(self) -> Result<Engine, Error> {
        if let Some(unknown) = self
            .settings
            .disabled_rules
            .iter()
            .find(|name| !sqlmend_analysis::rules().any(|rule| rule.name == *name && rule.can_be_disabled()))
        {
            return Err(Error::Configuration(format!(
                "there is no rule `{unknown}` to switch off; `sqlmend rules` lists them"
            )));
        }
        let templates = Templates::new(self.templates).map_err(Error::Configuration)?;
        let mut location = Location::parse(&self.database).map_err(|cause| Error::Configuration(cause.to_string()))?;
        if let Some(password) = self.password {
            location = location.with_password(password);
        }
        let name = self.name.unwrap_or_else(|| location.to_string());
        let source = Source::open(name, &location, self.policy, self.attributes).await?;
        let store = self.history.map(|file| Arc::new(SqliteStore::new(file)) as Arc<dyn Store>);
        Ok(Engine(Arc::new(Shared { source, settings: self.settings, models: self.models, templates, store })))
    }
}
