//! The loop as its callers see it: a stream of events that ends with the answer.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use futures_util::future::BoxFuture;
use tokio::sync::{mpsc, oneshot, watch};

use crate::{Answer, Attempt, Finding};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    LoadingModel,
    ReadingSchema,
    Generating,
    Checking,
    Running,
    CheckingResult,
    Repairing,
    Planning,
    Reporting,
}

#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The request's id in the history.
    Recorded(String),
    Stage(Stage),
    /// How many tables are indexed so far.
    Indexing {
        done: usize,
        total: usize,
    },
    /// A step of an analysis is finished.
    Step {
        number: usize,
        question: String,
        status: crate::Status,
    },
    /// An attempt is finished.
    Attempt(Box<Attempt>),
    /// The loop waits for a decision.
    Approval(Approval),
    /// Something went wrong beside the answer, such as a history that cannot be written.
    Notice(String),
    /// Always the last event.
    Answer(Box<Answer>),
}

/// A query that may run only if someone says so. Dropping it ends the loop as `awaiting_approval`.
#[derive(Debug)]
pub struct Approval {
    pub sql: String,
    pub findings: Vec<Finding>,
    pub(crate) reply: oneshot::Sender<Decision>,
}

#[derive(Debug)]
pub(crate) enum Decision {
    Run,
    Edit(String),
    Cancel,
}

impl Approval {
    pub fn run(self) {
        self.reply.send(Decision::Run).ok();
    }

    /// Goes on with other SQL, which is guarded, checked and offered for approval like any other.
    pub fn edit(self, sql: impl Into<String>) {
        self.reply.send(Decision::Edit(sql.into())).ok();
    }

    pub fn cancel(self) {
        self.reply.send(Decision::Cancel).ok();
    }
}

/// One request in progress. It advances while it is polled; dropping it cancels the query on the server.
pub struct Run {
    pub(crate) work: Option<BoxFuture<'static, ()>>,
    pub(crate) events: mpsc::UnboundedReceiver<Event>,
    pub(crate) cancel: watch::Sender<bool>,
}

impl Run {
    /// The next event, or `None` after the answer.
    pub async fn next(&mut self) -> Option<Event> {
        futures_util::StreamExt::next(self).await
    }

    /// Stops the query or the model call. The events go on to an answer, and the history records it.
    pub fn cancel(&self) {
        self.cancel.send_replace(true);
    }
}

impl Stream for Run {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        if self.work.as_mut().is_some_and(|work| work.as_mut().poll(context).is_ready()) {
            self.work = None;
        }
        self.events.poll_recv(context)
    }
}
