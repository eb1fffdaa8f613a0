//! Records every reply, and gives a recorded one again for the same prompt.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sqlmend_context::digest;
use sqlmend_core::{Completion, Model, ModelError, Prompt};

tokio::task_local! {
    /// How long the replies that the present case replayed took when they were written.
    pub(crate) static REPLAYED_MS: std::cell::Cell<f64>;
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Recording {
    pub key: String,
    pub reply: Completion,
    pub elapsed_ms: f64,
}

pub struct Recorder {
    pub(crate) name: String,
    pub(crate) is_embedded: bool,
    /// With none, a prompt that has no recording fails.
    pub(crate) live: Option<Arc<dyn Model>>,
    /// Each recording, and whether this run's file has it.
    pub(crate) known: Mutex<HashMap<String, (Recording, bool)>>,
    pub(crate) file: Mutex<File>,
}

#[async_trait]
impl Model for Recorder {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn is_embedded(&self) -> bool {
        self.is_embedded
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError> {
        let steering =
            prompt.steering.as_ref().map(|steering| (steering.names.is_strict, &steering.avoid, &prompt.lessons));
        let key = digest([&self.name, &prompt.system, &prompt.user, &serde_json::json!(steering).to_string()]);
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        let (recording, is_written) = match (known, &self.live) {
            (Some(known), _) => {
                REPLAYED_MS.try_with(|total| total.set(total.get() + known.0.elapsed_ms)).ok();
                known
            }
            (None, Some(live)) => {
                let started = Instant::now();
                let reply = live.complete(prompt).await?;
                (Recording { key: key.clone(), reply, elapsed_ms: started.elapsed().as_secs_f64() * 1e3 }, false)
            }
            (None, None) => {
                return Err(ModelError::Unavailable("this prompt has no recorded reply; leave out --no-model".into()));
            }
        };
        if !is_written {
            let line = format!("{}\n", serde_json::json!(recording));
            let written = self.file.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
            written.map_err(|cause| ModelError::Configuration(format!("the reply cannot be recorded: {cause}")))?;
            self.known.lock().unwrap_or_else(PoisonError::into_inner).insert(key, (recording.clone(), true));
        }
        Ok(recording.reply)
    }
}
