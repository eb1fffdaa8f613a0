//! The entry to the one loop.

use std::collections::HashMap;
use std::sync::Arc;

use sqlmend_store::Store;
use tokio::sync::{mpsc, watch};

use crate::prompts::Templates;
use crate::source::Source;
use crate::{Answer, Builder, Error, Event, Model, Purpose, Request, Run, Settings, Span, interpretation, mending};

/// One database under one policy. Clones share their connections and caches.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub source: Source,
    pub settings: Settings,
    pub models: HashMap<Purpose, Arc<dyn Model>>,
    pub templates: Templates,
    pub store: Option<Arc<dyn Store>>,
}

impl Shared {
    pub fn may_share_values_with(&self, model: &dyn Model) -> bool {
        self.settings.share_values || model.is_embedded()
    }
}

impl Engine {
    /// `database` is a SQLite file's path, or a `postgres://`, `mysql://` or `mariadb://` URL.
    pub fn builder(database: impl Into<String>) -> Builder {
        Builder::new(database.into())
    }

    /// Starts a request. Poll the run within a Tokio runtime.
    pub fn start(&self, request: Request) -> Run {
        let ((sender, events), (cancel, cancelled)) = (mpsc::unbounded_channel(), watch::channel(false));
        let work = Box::pin(mending::run(Arc::clone(&self.0), request, sender, cancelled));
        Run { work: Some(work), events, cancel }
    }

    /// Runs a request to its end. A query that needs approval is left awaiting it.
    pub async fn answer(&self, request: Request) -> Answer {
        let mut run = self.start(request);
        while let Some(event) = run.next().await {
            if let Event::Answer(answer) = event {
                return *answer;
            }
        }
        unreachable!("every run ends with an answer")
    }

    /// A few sentences about an answer's rows. It is a call of its own, so it never delays them.
    pub async fn interpret(&self, question: Option<&str>, answer: &Answer) -> Result<String, Error> {
        interpretation::interpret(&self.0, question, answer).await
    }

    /// Where each statement of a script is, as this database would split it.
    pub fn split_script(&self, script: &str) -> Vec<Span> {
        sqlmend_analysis::split_script(script, self.0.source.dialect)
    }

    /// Waits until the server has been told to stop any cancelled query. Call it before the process exits.
    pub async fn close(&self) {
        self.0.source.database.settle().await;
    }
}
