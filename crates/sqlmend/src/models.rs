//! From a model's name and settings to the model.

use std::sync::Arc;

use sqlmend_core::{HostedModel, HostedOptions, Model, Purpose};

use crate::config::ModelChoice;
use crate::exit::{Failure, Outcome};
use crate::setup::Setup;

#[cfg(feature = "embedded")]
pub fn embedded(setup: &Setup, wanted: Option<&str>) -> Outcome<sqlmend_embedded::EmbeddedModel> {
    use sqlmend_embedded::Progress;

    let cache = dirs::cache_dir().ok_or_else(|| Failure::usage("there is no cache folder for models; set HOME"))?;
    let live = setup.live.clone();
    let report = move |progress| match progress {
        Progress::Downloading { file, done, total } => live.progress(&format!("Downloading {file}"), done, total, true),
        Progress::Quantising { done, total } => live.progress("Quantising the model, once", done, total, false),
        Progress::Notice(text) => live.notice(&text),
    };
    Ok(sqlmend_embedded::EmbeddedModel::new(wanted, cache.join("sqlmend").join("models"), Arc::new(report)))
}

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
    let key = |variable: &String| {
        std::env::var(variable).map_err(|_| Failure::usage(format!("`api_key_env` names {variable}, which is not set")))
    };
    let mut options = HostedOptions::default();
    options.api_key = choice.api_key_env.as_ref().map(key).transpose()?;
    options.base_url = choice.base_url.clone();
    options.timeout = choice.timeout.map(|time| time.0);
    options.max_output_tokens = choice.max_output_tokens;
    options.parameters = choice.parameters.clone();
    Ok(Arc::new(HostedModel::new(choice.name.as_deref().unwrap_or_default(), options)?))
}

/// The model for all purposes, with `None`, and those that the file sets for one. A flag overrides them all.
pub fn choices(setup: &Setup) -> Vec<(Option<Purpose>, ModelChoice)> {
    let (options, config) = (&setup.options, &setup.config);
    // The file's key and address belong to the file's provider, and must not go to another.
    let provider = |name: &Option<String>| name.as_deref().and_then(|name| name.split(':').next()).map(str::to_owned);
    let keeps_settings = options.model.is_none()
        || config.model.name.is_none()
        || provider(&options.model) == provider(&config.model.name);
    let mut main = if keeps_settings { config.model.clone() } else { ModelChoice::default() };
    main.name = options.model.clone().or(main.name);
    main.base_url = options.base_url.clone().or(main.base_url);
    let own = setup.purposes().into_iter().filter(|_| options.model.is_none());
    let own = own.filter_map(|(purpose, choice)| Some((Some(purpose), choice.model.clone()?)));
    if options.no_model { Vec::new() } else { [(None, main)].into_iter().chain(own).collect() }
}
