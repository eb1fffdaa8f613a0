//! The requests that this server is working on.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use sqlmend_core::internal::Saved;
use sqlmend_core::{Answer, Value};
use tokio::sync::{Semaphore, watch};

use crate::locking::locked;

pub(crate) struct Runs {
    pub slots: Arc<Semaphore>,
    pub model_slots: Arc<Semaphore>,
    recent: Mutex<(usize, VecDeque<Held>)>,
    pub abandon_all: watch::Sender<bool>,
}

impl Runs {
    pub fn new(slots: usize, model_slots: usize) -> Self {
        let [slots, model_slots] =
            [slots, model_slots].map(|count| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS))));
        Self { slots, model_slots, recent: Mutex::default(), abandon_all: watch::Sender::new(false) }
    }

    /// The answer of a record, if it is still held and no server has moved the record on.
    pub fn recent(&self, saved: &Saved) -> Option<Arc<Answer>> {
        let recent = locked(&self.recent);
        let is_own = |held: &&Held| !held.is_rerun && held.answer.record.as_ref() == Some(&saved.record.id);
        let latest = &recent.1.iter().rfind(is_own)?.answer;
        (latest.attempts.len() == saved.attempts.len() && latest.status == saved.outcome.answer.status)
            .then(|| Arc::clone(latest))
    }

    /// The answer of a record that had this digest, if it is still held.
    pub fn shown(&self, record: &str, digest: &str) -> Option<Arc<Answer>> {
        let recent = locked(&self.recent);
        let mut answers = recent.1.iter().map(|held| &held.answer);
        answers
            .rfind(|answer| answer.record.as_deref() == Some(record) && answer.digest.as_deref() == Some(digest))
            .cloned()
    }

    pub fn keep(&self, answer: &Arc<Answer>, is_rerun: bool) {
        let texts: usize = answer.attempts.iter().map(|attempt| 2 * attempt.sql.len() + 4_096).sum();
        let size = texts + 4_096 + answer.rows.iter().flatten().map(Value::size).sum::<usize>();
        let (bytes, answers) = &mut *locked(&self.recent);
        answers.push_back(Held { bytes: size, answer: Arc::clone(answer), is_rerun });
        *bytes += size;
        while *bytes > RECENT_BYTES {
            *bytes -= answers.pop_front().map_or(0, |held| held.bytes);
        }
    }
}

struct Held {
    bytes: usize,
    answer: Arc<Answer>,
    /// Its rows were read when its record was opened again. They are kept only for an export of what was shown.
    is_rerun: bool,
}

/// The history holds no rows. These are kept so that an export or a reload shows exactly what was answered.
const RECENT_BYTES: usize = 24 << 20;
