//! Requests in the loop: how many may run, how they are cancelled, and how their events reach a client.

use std::collections::{HashMap, VecDeque};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;
use sqlmend_core::{Answer, Engine, ErrorClass, Event, Inquiry, Request, Value};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc, watch};

use crate::app::{App, locked};
use crate::problem::{Problem, Reply};

/// The history holds no rows. These are kept so that an export or a reload shows exactly what was answered.
const RECENT_BYTES: usize = 24 << 20;

/// An answer, after its size in bytes.
type Held = (usize, Arc<Answer>);

pub(crate) struct Runs {
    slots: Arc<Semaphore>,
    model_slots: Arc<Semaphore>,
    live: Mutex<HashMap<String, Arc<Notify>>>,
    recent: Mutex<(usize, VecDeque<Held>)>,
    pub abandon_all: watch::Sender<bool>,
}

/// A place among the running requests, until it is dropped.
pub(crate) struct Ticket {
    app: Arc<App>,
    key: Option<String>,
    cancel: Arc<Notify>,
    _permits: (OwnedSemaphorePermit, Option<OwnedSemaphorePermit>),
}

pub(crate) enum Message<T> {
    Progress(&'static str, serde_json::Value),
    Done(T),
}

pub(crate) type Messages<T> = mpsc::UnboundedReceiver<Message<T>>;

impl Runs {
    pub fn new(slots: usize, model_slots: usize) -> Self {
        let [slots, model_slots] =
            [slots, model_slots].map(|count| Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS))));
        Self {
            slots,
            model_slots,
            live: Mutex::default(),
            recent: Mutex::default(),
            abandon_all: watch::Sender::new(false),
        }
    }

    pub fn is_live(&self, key: &str) -> bool {
        locked(&self.live).contains_key(key)
    }

    pub fn cancel(&self, key: &str) -> bool {
        locked(&self.live).get(key).inspect(|cancel| cancel.notify_one()).is_some()
    }

    /// The answer of a record, if it is still held and the record has not moved on.
    pub fn recent(&self, record: &str, attempts: usize) -> Option<Arc<Answer>> {
        let recent = locked(&self.recent);
        let latest = recent.1.iter().rfind(|(_, answer)| answer.record.as_deref() == Some(record));
        latest.map(|(_, answer)| Arc::clone(answer)).filter(|answer| answer.attempts.len() == attempts)
    }

    fn keep(&self, answer: &Arc<Answer>) {
        let texts: usize = answer.attempts.iter().map(|attempt| 2 * attempt.sql.len() + 4_096).sum();
        let size = texts + 4_096 + answer.rows.iter().flatten().map(Value::size).sum::<usize>();
        let (bytes, answers) = &mut *locked(&self.recent);
        answers.push_back((size, Arc::clone(answer)));
        *bytes += size;
        while *bytes > RECENT_BYTES {
            *bytes -= answers.pop_front().map_or(0, |(size, _)| size);
        }
    }
}

impl Ticket {
    /// Refuses at once if there is no room. `key` names what is being continued, which only one request may do.
    pub fn take(app: &Arc<App>, calls_model: bool, key: Option<&str>) -> Reply<Self> {
        let permit = |slots: &Arc<Semaphore>, full: &str| {
            Arc::clone(slots)
                .try_acquire_owned()
                .map_err(|_| Problem::unavailable(format!("{full}; try again shortly")))
        };
        let own = permit(&app.runs.slots, "too many requests are running")?;
        let for_model = calls_model.then(|| permit(&app.runs.model_slots, "the model's queue is full")).transpose()?;
        app.metrics.running.inc();
        let mut ticket = Self { app: Arc::clone(app), key: None, cancel: Arc::default(), _permits: (own, for_model) };
        if key.is_some_and(|key| !ticket.claim(key)) {
            return Err(Problem::new(StatusCode::CONFLICT, "it is running already; wait for it, or cancel it"));
        }
        Ok(ticket)
    }

    pub fn claim(&mut self, key: &str) -> bool {
        let mut live = locked(&self.app.runs.live);
        let is_free = !live.contains_key(key);
        if is_free {
            live.insert(self.key.insert(key.to_owned()).clone(), Arc::clone(&self.cancel));
        }
        is_free
    }

    /// Ends when someone cancels, the client goes away, or the server can wait no longer.
    pub fn cancelled<T>(&self, client: &mpsc::UnboundedSender<T>) -> impl Future<Output = ()> + use<T> {
        let (cancel, client, mut abandoned) =
            (Arc::clone(&self.cancel), client.clone(), self.app.runs.abandon_all.subscribe());
        async move {
            tokio::select! {
                () = cancel.notified() => {}
                () = client.closed() => {}
                _ = abandoned.changed() => {}
            }
        }
    }

    /// The loop has a task of its own, so that it records its end even if the client has gone.
    pub fn run(mut self, engine: &Engine, request: Request) -> Messages<Arc<Answer>> {
        let ((sender, messages), mut run) = (mpsc::unbounded_channel(), engine.start(request));
        tokio::spawn(async move {
            let (mut cancelled, mut is_cancelled) = (std::pin::pin!(self.cancelled(&sender)), false);
            loop {
                let event = tokio::select! {
                    () = &mut cancelled, if !is_cancelled => {
                        is_cancelled = true;
                        run.cancel();
                        continue;
                    }
                    event = run.next() => event,
                };
                let message = match event {
                    Some(Event::Answer(answer)) => {
                        let answer = Arc::new(*answer);
                        self.app.metrics.count_answer(&answer);
                        self.app.runs.keep(&answer);
                        // The record is free before the client hears, so that it can go on at once.
                        drop(self);
                        return drop(sender.send(Message::Done(answer)));
                    }
                    Some(event) => self.relay(event, ""),
                    None => return,
                };
                message.map(|message| sender.send(message));
            }
        });
        messages
    }

    /// What a client hears of an event. An approval is dropped, which leaves its record awaiting it.
    fn relay<T>(&mut self, event: Event, key_prefix: &str) -> Option<Message<T>> {
        Some(match event {
            Event::Recorded(record) => {
                self.claim(&format!("{key_prefix}{record}"));
                Message::Progress("record", json!({"record": record}))
            }
            Event::Stage(stage) => Message::Progress("stage", json!({"stage": stage})),
            Event::Indexing { done, total } => {
                Message::Progress("stage", json!({"stage": "indexing", "done": done, "total": total}))
            }
            Event::Attempt(attempt) => Message::Progress("attempt", json!(attempt)),
            Event::Step { number, question, status } => {
                Message::Progress("step", json!({"number": number, "question": question, "status": status}))
            }
            Event::Notice(text) => Message::Progress("notice", json!({"message": text})),
            _ => return None,
        })
    }

    /// Ends with the analysis, or with only a `status` and a `message` if it could not begin.
    pub fn analyze(self, engine: Engine, inquiry: Inquiry, key_prefix: String) -> Messages<serde_json::Value> {
        let (sender, messages) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            let (cancelled, ticket) = (self.cancelled(&sender), Mutex::new(self));
            let listen = |event| drop(locked(&ticket).relay(event, &key_prefix).map(|message| sender.send(message)));
            let outcome = engine.analyze(inquiry, cancelled, listen).await;
            drop(ticket);
            sender
                .send(Message::Done(outcome.map_or_else(
                    |cause| json!({"status": "failed", "message": cause.to_string()}),
                    |analysis| json!(analysis),
                )))
                .ok();
        });
        messages
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.app.metrics.running.dec();
        self.key.as_ref().map(|key| locked(&self.app.runs.live).remove(key));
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
