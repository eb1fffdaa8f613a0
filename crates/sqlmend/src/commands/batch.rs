//! `--batch`: JSON Lines in, one result a line out, in order.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Map, Value};
use sqlmend_core::{Answer, Event, Request, RequestFields, Verb};
use tokio::sync::mpsc;

use crate::exit::{Exit, Failure, Outcome};
use crate::options::{Format, Job};
use crate::setup::{Models, Setup};
use crate::{input, output};

pub struct Line {
    number: usize,
    json: Result<Map<String, Value>, String>,
}

/// The next line, or why it cannot be read. `None` at the end.
fn next_line(reader: &mut impl BufRead) -> io::Result<Option<Result<Vec<u8>, String>>> {
    let mut line = Vec::new();
    let length = reader.by_ref().take(input::MAX_BYTES).read_until(b'\n', &mut line)?;
    if length as u64 == input::MAX_BYTES && !line.ends_with(b"\n") {
        reader.skip_until(b'\n')?;
        return Ok(Some(Err(format!("it is longer than {} MB", input::MAX_BYTES >> 20))));
    }
    Ok((length > 0).then_some(Ok(line)))
}

/// Lines that have arrived together go on together, which spares waking this thread for each.
fn send_lines(mut reader: BufReader<impl Read>, sender: &mpsc::Sender<Vec<Line>>) -> io::Result<()> {
    let mut lines = Vec::new();
    for number in 1.. {
        let json = match next_line(&mut reader)? {
            Some(Ok(line)) if line.trim_ascii().is_empty() => None,
            Some(line) => Some(line.and_then(|line| serde_json::from_slice(&line).map_err(|cause| cause.to_string()))),
            None => break,
        };
        lines.extend(json.map(|json| Line { number, json }));
        let has_next_line = reader.buffer().contains(&b'\n');
        if !has_next_line && sender.blocking_send(std::mem::take(&mut lines)).is_err() {
            break;
        }
    }
    Ok(())
}

impl Line {
    pub fn id(&self) -> Option<Value> {
        self.json.as_ref().ok()?.get("id").cloned()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.json.as_ref().ok()?.get(key)?.as_str()
    }

    pub fn metric_request(self) -> Result<Request, String> {
        let number = self.number;
        self.json.and_then(Request::query_from_json).map_err(|why| {
            format!("line {number} cannot be used: {why}; each line must be a JSON object such as {{\"id\": 1, \"metrics\": [\"revenue\"]}}")
        })
    }

    pub fn request(self, verb: Verb, job: &Job) -> Result<Request, String> {
        let number = self.number;
        let fields = self
            .json
            .and_then(|json| serde_json::from_value::<RequestFields>(json.into()).map_err(|cause| cause.to_string()));
        let mut fields = fields.map_err(|why| {
            format!("line {number} cannot be used: {why}; each line must be a JSON object such as {{\"id\": 1, \"question\": \"…\", \"sql\": \"…\"}}")
        })?;
        fields.evidence = fields.evidence.or(job.evidence.clone());
        fields.choice = fields.choice.or(job.choice.clone());
        let sql = fields.sql.clone().unwrap_or_default();
        Ok(fields.into_request(verb).heeding_comments_of(&sql))
    }
}

pub async fn each_line<T: Serialize>(
    setup: &Setup,
    file: &str,
    jobs: usize,
    result: impl AsyncFn(Line) -> T,
) -> Outcome {
    if setup.options.format.is_some_and(|format| format != Format::Json) {
        return Err(Failure::usage("a batch writes JSON Lines; leave out --format, or make it json"));
    }
    let reader = BufReader::new(input::open(Path::new(file))?);
    let (sender, mut receiver) = mpsc::channel(1);
    let reading = std::thread::spawn(move || send_lines(reader, &sender));
    let work = async {
        let lines = stream::poll_fn(|context| receiver.poll_recv(context)).flat_map(stream::iter);
        let mut results = lines.map(|line| result(line)).buffered(jobs);
        while let Some(result) = results.next().await {
            setup.live.clear();
            output::print_json(&result)?;
        }
        match reading.join() {
            Ok(Err(cause)) => Err(Failure::usage(format!("cannot read {file}: {cause}"))),
            _ => Ok(Exit::Success),
        }
    };
    tokio::select! {
        outcome = work => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
    }
}

pub async fn answer_each(
    setup: &Setup,
    models: Models,
    file: &str,
    jobs: usize,
    request: impl Fn(Line) -> Result<Request, String>,
) -> Outcome {
    let engine = setup.engine(models).await?;
    let told = RefCell::new(HashSet::new());
    let answer = async |line: Line| {
        let id = line.id();
        let mut run = match request(line) {
            Ok(request) => engine.start(request),
            Err(cause) => return Box::new(Answer::invalid(id, cause)),
        };
        loop {
            match run.next().await {
                Some(Event::Answer(answer)) => return answer,
                Some(Event::Notice(text)) if told.borrow_mut().insert(text.clone()) => setup.live.notice(&text),
                Some(event @ Event::Indexing { .. }) => setup.live.show(&event),
                _ => {}
            }
        }
    };
    let outcome = each_line(setup, file, jobs, answer).await;
    engine.close().await;
    outcome
}
