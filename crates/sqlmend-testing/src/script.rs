//! A model that gives prepared replies, and remembers what it was asked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use sqlmend_model::{Completion, Ending, Model, ModelError, Prompt};

pub struct Script {
    replies: Mutex<VecDeque<Completion>>,
    prompts: Mutex<Vec<Prompt>>,
    is_embedded: bool,
}

impl Script {
    pub fn new(replies: &[&str]) -> Arc<Self> {
        Self::of(replies.iter().map(|reply| Completion::new(*reply, Ending::Complete)))
    }

    pub fn of(replies: impl IntoIterator<Item = Completion>) -> Arc<Self> {
        Arc::new(Self {
            replies: Mutex::new(replies.into_iter().collect()),
            prompts: Mutex::default(),
            is_embedded: false,
        })
    }

    /// One that the loop takes for the embedded model.
    pub fn embedded(reply: Completion) -> Arc<Self> {
        Arc::new(Self { replies: Mutex::new([reply].into()), prompts: Mutex::default(), is_embedded: true })
    }

    /// Each prompt so far, with its two parts joined.
    pub fn prompts(&self) -> Vec<String> {
        self.prompts.lock().unwrap().iter().map(|prompt| format!("{}\n---\n{}", prompt.system, prompt.user)).collect()
    }
}

#[async_trait]
impl Model for Script {
    fn name(&self) -> String {
        "script".into()
    }

    fn is_embedded(&self) -> bool {
        self.is_embedded
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError> {
        self.prompts.lock().unwrap().push(prompt.clone());
        Ok(self.replies.lock().unwrap().pop_front().unwrap_or_else(|| panic!("an unexpected call: {}", prompt.user)))
    }
}
