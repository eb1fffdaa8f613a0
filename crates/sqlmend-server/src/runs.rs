//! Requests in the loop: how many may run, how they are cancelled, and how their events reach a client.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use serde::Serialize;
use serde_json::json;
use sqlmend_core::{Answer, Engine, ErrorClass, Event, Inquiry, Request};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};

use crate::app::App;
use crate::problem::{Problem, Reply};

/// A place among the running requests, until it is dropped.
pub(crate) struct Ticket {
    app: Arc<App>,
    key: Option<String>,
    cancel: Arc<Notify>,
    is_detached: bool,
    _permits: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
}

pub(crate) enum Message<T> {
    Progress(&'static str, serde_json::Value),
    Done(T),
}

pub(crate) type Messages<T> = mpsc::UnboundedReceiver<Message<T>>;

/// What a client hears of an event. An approval is dropped, which leaves its record awaiting it.
fn progress<T>(event: Event) -> Option<Message<T>> {
    let (name, body) = match event {
        Event::Recorded(record) => ("record", json!({"record": record})),
        Event::Stage(stage) => ("stage", json!({"stage": stage})),
        Event::Indexing { done, total } => ("stage", json!({"stage": "indexing", "done": done, "total": total})),
        Event::Attempt(attempt) => ("attempt", json!(attempt)),
        Event::Step { number, question, status } => {
            ("step", json!({"number": number, "question": question, "status": status}))
        }
        Event::Notice(text) => ("notice", json!({"message": text})),
        _ => return None,
    };
    Some(Message::Progress(name, body))
}

impl Ticket {
    /// Refuses at once if there is no room.
    pub fn take(app: &Arc<App>, calls_model: bool) -> Reply<Self> {
        let permit = |slots: &Arc<Semaphore>, full: &str| {
            Arc::clone(slots)
                .try_acquire_owned()
                .map_err(|_| Problem::unavailable(format!("{full}; try again shortly")))
        };
        let own = permit(&app.runs.slots, "too many requests are running")?;
        let for_model = calls_model.then(|| permit(&app.runs.model_slots, "the model's queue is full")).transpose()?;
        app.metrics.running.inc();
        Ok(Self {
            app: Arc::clone(app),
            key: None,
            cancel: Arc::default(),
            is_detached: false,
            _permits: (own, for_model),
        })
    }

    /// With `Prefer: keep-running`, the work goes on when the client goes away, as a page does when it is reloaded.
    pub fn heeding(mut self, headers: &HeaderMap) -> Self {
        self.is_detached = headers.get("prefer").is_some_and(|value| value == "keep-running");
        self
    }

    /// `key` names what is being worked on, which only one request on one server may do.
    pub async fn claim(&mut self, key: String) -> Reply<()> {
        let taken = || Problem::new(StatusCode::CONFLICT, "it is running already; wait for it, or cancel it");
        if !self.app.claims.reserve(&key, &self.cancel) {
            return Err(taken());
        }
        self.app.claims.publish(self.key.insert(key)).await?.then_some(()).ok_or_else(taken)
    }

    pub async fn release(self) {
        if let Some(key) = &self.key {
            self.app.claims.withdraw(key).await;
        }
    }

    /// Ends when someone cancels, the client goes away, or the server can wait no longer.
    fn cancelled<T>(&self, client: &mpsc::UnboundedSender<T>) -> impl Future<Output = ()> + use<T> {
        let cancel = Arc::clone(&self.cancel);
        let client = client.clone();
        let is_detached = self.is_detached;
        let mut abandoned = self.app.runs.abandon_all.subscribe();
        async move {
            tokio::select! {
                () = cancel.notified() => {}
                () = client.closed(), if !is_detached => {}
                _ = abandoned.changed() => {}
            }
        }
    }

    /// The work has a task of its own, so that it records its end even if the client has gone.
    /// It goes on while its events are passed on, because both wait for the store.
    fn attend<T: Send + 'static>(
        mut self,
        work: impl Future<Output = Option<T>> + Send + 'static,
        mut events: mpsc::UnboundedReceiver<Event>,
        key_prefix: String,
        client: mpsc::UnboundedSender<Message<T>>,
    ) {
        tokio::spawn(async move {
            let relaying = async {
                while let Some(event) = events.recv().await {
                    if let (Event::Recorded(id), None) = (&event, &self.key) {
                        // A store that fails never costs the answer.
                        self.claim(format!("{key_prefix}{id}")).await.ok();
                    }
                    progress(event).map(|message| client.send(message));
                }
            };
            let (result, ()) = tokio::join!(work, relaying);
            // The record is free before the client hears, so that it can go on at once.
            self.release().await;
            result.map(|result| client.send(Message::Done(result)));
        });
    }

    pub fn run(self, engine: &Engine, request: Request) -> Messages<Arc<Answer>> {
        let (client, messages) = mpsc::unbounded_channel();
        let (relay, events) = mpsc::unbounded_channel();
        let mut run = engine.start(request);
        let cancelled = self.cancelled(&client);
        let app = Arc::clone(&self.app);
        let work = async move {
            let mut cancelled = std::pin::pin!(cancelled.fuse());
            loop {
                tokio::select! {
                    () = &mut cancelled => run.cancel(),
                    event = run.next() => match event? {
                        Event::Answer(answer) => {
                            let answer = Arc::new(*answer);
                            app.metrics.count_answer(&answer);
                            app.runs.keep(&answer, false);
                            return Some(answer);
                        }
                        event => relay.send(event).ok()?,
                    },
                }
            }
        };
        self.attend(work, events, String::new(), client);
        messages
    }

    /// Ends with the analysis, or with only a `status` and a `message` if it could not begin.
    pub fn analyze(self, engine: Engine, inquiry: Inquiry, key_prefix: String) -> Messages<serde_json::Value> {
        let (client, messages) = mpsc::unbounded_channel();
        let (relay, events) = mpsc::unbounded_channel();
        let cancelled = self.cancelled(&client);
        let work = async move {
            Some(match engine.analyze(inquiry, cancelled, |event| drop(relay.send(event))).await {
                Ok(analysis) => json!(analysis),
                Err(cause) => json!({"status": "failed", "message": cause.to_string()}),
            })
        };
        self.attend(work, events, key_prefix, client);
        messages
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.app.metrics.running.dec();
        self.key.iter().for_each(|key| self.app.claims.forget(key));
    }
}

pub(crate) async fn last<T>(mut messages: Messages<T>) -> Reply<T> {
    loop {
        match messages.recv().await {
            Some(Message::Done(result)) => return Ok(result),
            Some(Message::Progress(..)) => {}
            None => return Err(Problem::unavailable("the request ended without an answer; try again")),
        }
    }
}

/// A stream of events that ends with `answer`, if the client asks for one.
pub(crate) fn streamed<T: Serialize + Send + 'static>(
    headers: &HeaderMap,
    mut messages: Messages<T>,
) -> Result<Response, Messages<T>> {
    if !headers
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok())
        .is_some_and(|accepted| accepted.starts_with("text/event-stream"))
    {
        return Err(messages);
    }
    let event = |message| match message {
        Message::Progress(name, body) => Ok::<_, Infallible>(sse::Event::default().event(name).data(body.to_string())),
        Message::Done(result) => {
            Ok(sse::Event::default().event("answer").data(serde_json::to_string(&result).unwrap_or_default()))
        }
    };
    let events =
        futures_util::stream::poll_fn(move |context| messages.poll_recv(context).map(|message| message.map(event)));
    Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

pub(crate) async fn respond(headers: &HeaderMap, messages: Messages<Arc<Answer>>) -> Reply<Response> {
    let answer = match streamed(headers, messages) {
        Ok(stream) => return Ok(stream),
        Err(messages) => last(messages).await?,
    };
    let is_invalid = answer.error.as_ref().is_some_and(|error| error.class == ErrorClass::Input);
    Ok((if is_invalid { StatusCode::BAD_REQUEST } else { StatusCode::OK }, Json(&*answer)).into_response())
}
