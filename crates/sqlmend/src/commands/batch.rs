//! `--batch`: JSON Lines in, one answer a line out, in order.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;
use sqlmend_core::{Answer, Event, Request};
use tokio::sync::mpsc;

use super::Verb;
use crate::arguments::{Format, Job};
use crate::exit::{Exit, Failure, Outcome};
use crate::setup::Setup;
use crate::{input, output};

#[derive(Deserialize)]
struct Line {
    question: Option<String>,
    evidence: Option<String>,
    sql: Option<String>,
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

fn request(verb: Verb, job: &Job, number: usize, line: Result<Vec<u8>, String>) -> Result<Request, Box<Answer>> {
    let invalid = |id, why: String| {
        Answer::invalid(
            id,
            format!(
                "line {number} cannot be used: {why}; each line must be a JSON object such as {{\"id\": 1, \"question\": \"…\", \"sql\": \"…\"}}"
            ),
        )
    };
    let json = line.and_then(|line| {
        serde_json::from_slice::<serde_json::Map<String, Value>>(&line).map_err(|cause| cause.to_string())
    });
    let json = json.map_err(|why| invalid(None, why))?;
    let id = json.get("id").cloned();
    let line: Line = serde_json::from_value(json.into()).map_err(|cause| invalid(id.clone(), cause.to_string()))?;
    let request = verb.request(
        line.question.as_deref(),
        line.evidence.as_deref().or(job.evidence.as_deref()),
        &line.sql.unwrap_or_default(),
    );
    Ok(id.into_iter().fold(request, Request::id))
}

pub async fn run(setup: &Setup, verb: Verb, file: &str, job: &Job) -> Outcome {
    if setup.options.format.is_some_and(|format| format != Format::Json) {
        return Err(Failure::usage("a batch writes JSON Lines; leave out --format, or make it json"));
    }
    let mut reader = BufReader::new(input::open(Path::new(file))?);
    let engine = setup.engine(verb.needs_model()).await?;
    let (sender, mut receiver) = mpsc::channel(1);
    let reading = std::thread::spawn(move || {
        for number in 1.. {
            match next_line(&mut reader)? {
                Some(Ok(line)) if line.trim_ascii().is_empty() => {}
                Some(line) if sender.blocking_send((number, line.clone())).is_ok() => {}
                _ => break,
            }
        }
        io::Result::Ok(())
    });
    let told = RefCell::new(HashSet::new());
    let answer = async |(number, line)| {
        let mut run = match request(verb, job, number, line) {
            Ok(request) => engine.start(request),
            Err(invalid) => return invalid,
        };
        loop {
            match run.next().await {
                Some(Event::Answer(answer)) => return answer,
                Some(Event::Notice(text)) if told.borrow_mut().insert(text.clone()) => setup.live.notice(&text),
                _ => {}
            }
        }
    };
    let work = async {
        let mut answers = stream::poll_fn(|context| receiver.poll_recv(context)).map(&answer).buffered(job.jobs.get());
        while let Some(answer) = answers.next().await {
            setup.live.clear();
            output::print_json(&answer)?;
        }
        match reading.join() {
            Ok(Err(cause)) => Err(Failure::usage(format!("cannot read {file}: {cause}"))),
            _ => Ok(Exit::Success),
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Ok(Exit::Interrupted),
    };
    engine.close().await;
    outcome
}
