//! The configuration file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer};
use sqlmend_core::{ImportOptions, Policy};
use sqlmend_db::Location;

use crate::exit::{Failure, Outcome};
use crate::input;

pub const DEFAULT_FILE: &str = "sqlmend.toml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub sources: BTreeMap<String, Source>,
    pub model: ModelChoice,
    pub embeddings: ModelChoice,
    pub purposes: Purposes,
    pub limits: Limits,
    pub rules: Rules,
    pub server: sqlmend_server::Options,
    pub store: StoreChoice,
    /// Paths in the file are relative to this.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub url: String,
    pub password_env: Option<String>,
    pub semantic: Option<PathBuf>,
    pub timezone: Option<String>,
    pub share_values: Option<bool>,
    #[serde(default)]
    pub policy: Policy,
    #[serde(default)]
    pub import: ImportOptions,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ModelChoice {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub timeout: Option<Time>,
    pub max_output_tokens: Option<u32>,
    pub parameters: serde_json::Map<String, serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Purposes {
    pub generation: PurposeChoice,
    pub repair: PurposeChoice,
    pub interpretation: PurposeChoice,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct PurposeChoice {
    pub model: Option<ModelChoice>,
    pub template: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub max_attempts: Option<NonZeroUsize>,
    pub max_rows: Option<NonZeroUsize>,
    pub max_bytes: Option<NonZeroUsize>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    pub query_timeout: Option<Time>,
    pub probe_budget: Option<Time>,
    pub deadline: Option<Time>,
    pub analysis_steps: Option<NonZeroUsize>,
    pub analysis_calls: Option<u32>,
    pub effort_calls: Option<u32>,
    pub effort_time: Option<Time>,
    pub context_characters: Option<NonZeroUsize>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Rules {
    pub disabled: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct StoreChoice {
    pub url: Option<String>,
    password_env: Option<String>,
}

pub fn password_from(variable: Option<&str>) -> Outcome<Option<String>> {
    let read = |name| {
        std::env::var(name).map_err(|_| Failure::usage(format!("`password_env` names {name}, which is not set")))
    };
    variable.map(read).transpose()
}

impl StoreChoice {
    /// The configured password goes only to the configured URL.
    pub fn location(&self, url: &str) -> Outcome<Location> {
        let variable = if self.url.as_deref() == Some(url) { self.password_env.as_deref() } else { None };
        Ok(password_from(variable)?
            .into_iter()
            .fold(Location::parse(url).map_err(Failure::usage)?, Location::with_password))
    }
}

#[derive(Clone, Copy)]
pub struct Time(pub Duration);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        crate::options::duration(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

impl Config {
    /// A file that was asked for must exist. The default one need not.
    pub fn load(named: Option<&Path>) -> Outcome<Self> {
        let path = named.unwrap_or(Path::new(DEFAULT_FILE));
        if named.is_none() && !path.exists() {
            return Ok(Self::default());
        }
        let text = input::read_file(path)?;
        // The parser's own message quotes the line, which may hold a password.
        let located = |error: toml::de::Error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            let message =
                if error.message().contains("://") { "this value is not what the key takes" } else { error.message() };
            Failure::usage(format!("{}, line {line}: {message}", path.display()))
        };
        let config: Self = toml::from_str(&text).map_err(located)?;
        Ok(Self { folder: path.parent().unwrap_or(Path::new("")).to_owned(), ..config })
    }
}
