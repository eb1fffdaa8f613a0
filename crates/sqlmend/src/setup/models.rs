//! From a model's name and settings to the model.

use std::sync::Arc;

use sqlmend_core::{Embedder, HostedModel, HostedOptions, Model, Purpose};

use crate::config::ModelChoice;
use crate::exit::{Failure, Outcome};
use crate::setup::Setup;

#[cfg(feature = "embedded")]
fn shelf(setup: &Setup) -> Outcome<(std::path::PathBuf, sqlmend_embedded::Reporter)> {
    use sqlmend_embedded::Progress;

    let cache = dirs::cache_dir().ok_or_else(|| Failure::usage("there is no cache folder for models; set HOME"))?;
    let live = setup.live.clone();
    let report = move |progress| match progress {
        Progress::Downloading { file, done, total } => live.progress(&format!("Downloading {file}"), done, total, true),
        Progress::Quantising { done, total } => live.progress("Quantising the model, once", done, total, false),
        Progress::Notice(text) => live.notice(&text),
    };
    Ok((cache.join("sqlmend").join("models"), Arc::new(report)))
}

#[cfg(feature = "embedded")]
pub fn embedded(setup: &Setup, wanted: Option<&str>) -> Outcome<sqlmend_embedded::EmbeddedModel> {
    shelf(setup).map(|(cache, report)| {
        sqlmend_embedded::EmbeddedModel::new(wanted, cache, report)
            .remembering_in(crate::setup::home().join("prefixes"))
    })
}

#[cfg(feature = "embedded")]
fn embedded_embedder(setup: &Setup, wanted: Option<&str>) -> Outcome<sqlmend_embedded::EmbeddedEmbedder> {
    shelf(setup).map(|(cache, report)| sqlmend_embedded::EmbeddedEmbedder::new(wanted, cache, report))
}

#[cfg(not(feature = "embedded"))]
use self::embedded as embedded_embedder;

#[cfg(not(feature = "embedded"))]
fn embedded(_: &Setup, _: Option<&str>) -> Outcome<HostedModel> {
    Err(Failure::usage("this build has no embedded model; give --model PROVIDER:NAME, or --no-model"))
}

impl ModelChoice {
    /// `Some` for the embedded model, with the repository or path if one is named.
    pub fn embedded(&self) -> Option<Option<&str>> {
        match self.name.as_deref() {
            None | Some("embedded") => Some(None),
            Some(name) => name.strip_prefix("embedded:").map(Some),
        }
    }
}

pub fn build(setup: &Setup, choice: &ModelChoice) -> Outcome<Arc<dyn Model>> {
    if let Some(wanted) = choice.embedded() {
        if choice.base_url.is_some() {
            return Err(Failure::usage("a base URL needs a model's name too, such as --model openai:NAME"));
        }
        return Ok(Arc::new(embedded(setup, wanted)?));
    }
    Ok(Arc::new(hosted(choice)?))
}

/// `None` unless embeddings are asked for.
pub fn embedder(setup: &Setup) -> Outcome<Option<Arc<dyn Embedder>>> {
    let choice = overridden(&setup.config.embeddings, &setup.options.embeddings);
    Ok(match choice.embedded() {
        _ if choice.name.is_none() => None,
        Some(wanted) => Some(Arc::new(embedded_embedder(setup, wanted)?)),
        None => Some(Arc::new(hosted(&choice)?)),
    })
}

/// The file's key and address belong to the file's provider, and must not go to another that a flag names.
fn overridden(own: &ModelChoice, name: &Option<String>) -> ModelChoice {
    let provider = |name: &Option<String>| name.as_deref().and_then(|name| name.split(':').next()).map(str::to_owned);
    let keeps_settings = name.is_none() || own.name.is_none() || provider(name) == provider(&own.name);
    let kept = if keeps_settings { own.clone() } else { ModelChoice::default() };
    ModelChoice { name: name.clone().or(kept.name.clone()), ..kept }
}

fn hosted(choice: &ModelChoice) -> Outcome<HostedModel> {
    let key = |variable: &String| {
        std::env::var(variable).map_err(|_| Failure::usage(format!("`api_key_env` names {variable}, which is not set")))
    };
    let mut options = HostedOptions::default();
    options.api_key = choice.api_key_env.as_ref().map(key).transpose()?;
    options.base_url = choice.base_url.clone();
    options.timeout = choice.timeout.map(|time| time.0);
    options.max_output_tokens = choice.max_output_tokens;
    options.parameters = choice.parameters.clone();
    Ok(HostedModel::new(choice.name.as_deref().unwrap_or_default(), options)?)
}

/// The model for all purposes, with `None`, and those that the file sets for one. A flag overrides them all.
pub fn choices(setup: &Setup) -> Vec<(Option<Purpose>, ModelChoice)> {
    let options = &setup.options;
    let config = &setup.config;
    let mut main = overridden(&config.model, &options.model);
    main.base_url = options.base_url.clone().or(main.base_url);
    let own = setup.purposes().into_iter().filter(|_| options.model.is_none());
    let own = own.filter_map(|(purpose, choice)| Some((Some(purpose), choice.model.clone()?)));
    if options.no_model { Vec::new() } else { [(None, main)].into_iter().chain(own).collect() }
}
