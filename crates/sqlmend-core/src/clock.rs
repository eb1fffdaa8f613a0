//! The loop's deadline and its cancellation, which every wait obeys.

use sqlmend_sql::sentence;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use crate::{EngineError, ErrorClass};

/// Keeps the arithmetic on instants from overflowing.
const LONGEST: Duration = Duration::from_secs(365 * 86_400);

pub(crate) struct Clock {
    allowed: Duration,
    deadline: Instant,
    cancelled: watch::Receiver<bool>,
}

pub(crate) fn cancellation() -> EngineError {
    EngineError::new(ErrorClass::Cancelled, sentence!("cancelled").english())
}

impl Clock {
    pub fn start(allowed: Duration, cancelled: watch::Receiver<bool>) -> Self {
        Self { allowed, deadline: Instant::now() + allowed.min(LONGEST), cancelled }
    }

    pub fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, EngineError> {
        let mut cancelled = self.cancelled.clone();
        tokio::select! {
            biased;
            _ = cancelled.wait_for(|cancelled| *cancelled) => Err(cancellation()),
            done = work => Ok(done),
        }
    }

    /// Drops the work at the deadline or on cancellation, which stops it.
    pub async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, EngineError> {
        let late = || {
            let message = format!("the request reached its deadline of {:?}", self.allowed);
            EngineError::new(ErrorClass::Timeout, message)
                .with_code("deadline")
                .with_hint(sentence!("Raise --deadline, or use a faster model.").english())
        };
        if Instant::now() >= self.deadline {
            return Err(late());
        }
        self.unless_cancelled(tokio::time::timeout_at(self.deadline, work)).await?.map_err(|_| late())
    }

    /// Waits with the clock stopped.
    pub async fn paused<T>(&mut self, work: impl Future<Output = T>) -> Result<T, EngineError> {
        let stopped = Instant::now();
        let outcome = self.unless_cancelled(work).await;
        self.deadline += stopped.elapsed();
        outcome
    }
}
