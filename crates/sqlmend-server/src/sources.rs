//! Which sources a caller has: the configured ones that they are allowed, and their own uploads.

use axum::http::StatusCode;
use sqlmend_core::{Builder, Engine};
use sqlmend_store::DocumentKind;
use tokio::sync::OnceCell;

use crate::app::App;
use crate::problem::{Problem, Reply};
use crate::{Caller, uploads};

/// A source that is opened when it is needed, and tried again each time until it can be reached.
pub struct LateSource {
    builder: Box<dyn Fn() -> Result<Builder, String> + Send + Sync>,
    engine: OnceCell<Engine>,
}

impl LateSource {
    pub fn new(builder: impl Fn() -> Result<Builder, String> + Send + Sync + 'static) -> Self {
        Self { builder: Box::new(builder), engine: OnceCell::new() }
    }

    pub(crate) fn opened(&self) -> Option<&Engine> {
        self.engine.get()
    }

    async fn engine(&self) -> Reply<Engine> {
        let open = async || Reply::Ok((self.builder)().map_err(Problem::invalid)?.open().await?);
        self.engine.get_or_try_init(open).await.cloned()
    }
}

impl App {
    pub fn configured_for<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a String> {
        let names = self.service.sources.keys().chain(self.service.late_sources.keys());
        names.filter(|name| caller.sources.as_ref().is_none_or(|allowed| allowed.contains(name)))
    }

    /// A caller who is held to a list of sources cannot add to it.
    pub fn takes_uploads_from(&self, caller: &Caller) -> bool {
        self.options.max_upload_bytes > 0 && caller.sources.is_none()
    }

    pub fn allows(&self, caller: &Caller, source: &str) -> bool {
        self.configured_for(caller).any(|name| name == source)
            || (self.takes_uploads_from(caller) && uploads::is_of(caller, source))
    }

    pub async fn uploads_of(&self, caller: &Caller) -> Reply<Vec<String>> {
        let documents = self.service.store.documents(DocumentKind::Upload, caller.scope(None)).await?;
        Ok(documents.into_iter().map(|upload| upload.id).filter(|source| self.allows(caller, source)).collect())
    }

    pub async fn sources_of(&self, caller: &Caller) -> Reply<Vec<String>> {
        let uploaded = self.uploads_of(caller).await?;
        Ok(self.configured_for(caller).cloned().chain(uploaded).collect())
    }

    /// A source's engine, for nobody in particular.
    pub async fn source(&self, name: &str) -> Reply<Engine> {
        match (self.service.sources.get(name), self.service.late_sources.get(name)) {
            (Some(engine), _) => Ok(engine.clone()),
            (None, Some(late)) => late.engine().await,
            (None, None) => uploads::engine(self, name).await,
        }
    }

    /// The only configured source, whatever has been uploaded since; failing that, the only source.
    pub async fn default_source(&self, caller: &Caller) -> Reply<Option<String>> {
        let mut names: Vec<String> = self.configured_for(caller).cloned().collect();
        if names.is_empty() {
            names = self.uploads_of(caller).await?;
        }
        Ok(if names.len() == 1 { names.pop() } else { None })
    }

    /// A source's name, and its engine under the caller's attributes.
    pub async fn engine(&self, caller: &Caller, source: Option<&str>) -> Reply<(String, Engine)> {
        let name = match source {
            Some(name) => self.allows(caller, name).then(|| name.to_owned()),
            None => self.default_source(caller).await?,
        };
        if let Some(name) = name {
            let engine = self.source(&name).await?.acting_as(&caller.name, caller.attributes.clone());
            let engine = engine.adjusted(|settings| {
                settings.language = caller.language.or(settings.language);
                settings.locale = caller.locale.unwrap_or(settings.locale);
            });
            return Ok((name, engine));
        }
        let names = self.sources_of(caller).await?.join(", ");
        Err(match source {
            _ if names.is_empty() => {
                Problem::new(StatusCode::NOT_FOUND, "you have no source; upload a file, or start the server with --db")
            }
            Some(name) => {
                Problem::new(StatusCode::NOT_FOUND, format!("you have no source `{name}`; yours are: {names}"))
            }
            None => Problem::invalid(format!("give `source`; yours are: {names}")),
        })
    }
}
