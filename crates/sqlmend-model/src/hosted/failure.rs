//! Why a call failed, whether waiting can help, and what to tell the person.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::providers::Provider;
use crate::{Completion, Ending, ModelError};

const QUOTED_CHARACTERS: usize = 300;

const NO_CREDIT: [&str; 7] = [
    "credit_balance_exhausted",
    "spend_limit",
    "billing_not_active",
    "billing_error",
    "arrearage",
    "credit balance is too low",
    "insufficient balance",
];
const TOO_LONG: [&str; 6] = [
    "context_length_exceeded",
    "maximum context length",
    "prompt is too long",
    "exceed_context_size",
    "range of input length",
    "exceeds the context",
];
const FILTERED: [&str; 3] = ["content_filter", "datainspectionfailed", "data_inspection_failed"];

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Unreachable,
    Certificate,
    Busy,
    NoCredit,
    Key,
    NotFound,
    TooLong,
    Filtered,
    Rejected,
    Nonsense,
}

pub(super) struct Failure {
    cause: Cause,
    said: String,
    retry_after: Option<Duration>,
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, scale: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * scale).ok();
    let until =
        |text: &str| Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text("retry-after-ms")
        .and_then(|text| seconds(text, 0.001))
        .or_else(|| text("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))))
}

/// Gemini gives its wait in the body, as `"retryDelay": "17s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

fn is_about_certificate(error: &(dyn Error + 'static)) -> bool {
    // An I/O error's `source` skips the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || wrapped.is_some_and(|inner| is_about_certificate(inner))
        || error.source().is_some_and(is_about_certificate)
}

impl Failure {
    pub fn of_transport(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let innermost = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
        Self {
            cause: if is_about_certificate(&error) { Cause::Certificate } else { Cause::Unreachable },
            said: innermost.map(ToString::to_string).unwrap_or_default(),
            retry_after: None,
        }
    }

    pub fn nonsense(body: &str) -> Self {
        Self { cause: Cause::Nonsense, said: body.to_owned(), retry_after: None }
    }

    pub fn of_response(
        provider: &Provider,
        status: u16,
        headers: &HeaderMap,
        reply: Option<&Value>,
        body: &str,
    ) -> Self {
        // Gemini wraps its error in a list, and Ollama's is a plain string.
        let error = reply.map(|reply| &reply.get(0).unwrap_or(reply)["error"]);
        let message = error.and_then(|error| error["message"].as_str().or(error.as_str())).unwrap_or(body);
        let lowercase = body.to_lowercase();
        let mentions = |marks: &[&str]| marks.iter().any(|mark| lowercase.contains(mark));
        let verdict = headers.get("x-should-retry").map(|verdict| verdict == "true");
        let cause = match status {
            _ if status == 402 || mentions(&NO_CREDIT) => Cause::NoCredit,
            _ if mentions(&["insufficient_quota"]) && !provider.quota_recovers => Cause::NoCredit,
            _ if status == 413 || mentions(&TOO_LONG) => Cause::TooLong,
            _ if verdict == Some(true) => Cause::Busy,
            401 | 403 => Cause::Key,
            400 if mentions(&["api key", "api_key_invalid"]) => Cause::Key,
            400 if mentions(&FILTERED) => Cause::Filtered,
            404 => Cause::NotFound,
            200..300 | 408 | 409 | 429 | 500.. if verdict != Some(false) => Cause::Busy,
            429 | 500.. => Cause::Nonsense,
            _ => Cause::Rejected,
        };
        Self {
            cause,
            said: format!("HTTP {status}: {message}"),
            retry_after: retry_after(headers).or_else(|| retry_delay(error?)),
        }
    }

    /// A blocked prompt is an answer of sorts, not a broken service.
    pub fn into_declined(self) -> Result<Completion, Self> {
        if self.cause == Cause::Filtered { Ok(Completion::new(self.said, Ending::Declined)) } else { Err(self) }
    }

    pub fn wants_stream(&self) -> bool {
        self.cause == Cause::Rejected
            && ["only support stream", "restricted to True"].iter().any(|mark| self.said.contains(mark))
    }

    pub fn wants_newer_cap(&self) -> bool {
        self.cause == Cause::Rejected && self.said.contains("max_completion_tokens")
    }

    /// How long to wait before trying again, if that can help.
    pub fn wait(&self, backoff: Duration) -> Option<Duration> {
        matches!(self.cause, Cause::Unreachable | Cause::Busy).then(|| self.retry_after.unwrap_or(backoff))
    }

    pub fn explain(
        self,
        server: &str,
        provider: &Provider,
        proxy: Option<(String, bool)>,
        scrub: impl Fn(String) -> String,
    ) -> ModelError {
        let said: String =
            scrub(self.said).split_whitespace().collect::<Vec<_>>().join(" ").chars().take(QUOTED_CHARACTERS).collect();
        let key = provider.key_variables.first().copied().unwrap_or("the key");
        let later = self.retry_after.map_or("later".into(), |wait| format!("in {} s", wait.as_secs().max(1)));
        let text = |what: &str, way_out: &str| format!("{server} {what} ({said}); {way_out}");
        match self.cause {
            Cause::Unreachable => {
                let way_out = match proxy {
                    Some((name, true)) => format!(
                        "{name} names a SOCKS proxy, which sqlmend cannot use; name an HTTP one, or list the host in NO_PROXY"
                    ),
                    Some((name, false)) => format!("check the proxy that {name} names, and --base-url"),
                    None => "check that it is running, and --base-url".into(),
                };
                ModelError::Unavailable(text("cannot be reached", &way_out))
            }
            Cause::Certificate => ModelError::Unavailable(text(
                "has a certificate that is not trusted",
                "if a proxy or your own authority signs it, name that authority's certificate in SSL_CERT_FILE",
            )),
            Cause::Busy => ModelError::Unavailable(text("is busy or failing", &format!("try again {later}"))),
            Cause::NoCredit => {
                ModelError::Unavailable(text("has no balance or quota left", "add credit, or choose another --model"))
            }
            Cause::Nonsense => {
                ModelError::Unavailable(text("did not send a chat reply", "check that --base-url is the API's address"))
            }
            Cause::Key => ModelError::Configuration(text("rejected the key", &format!("check {key}"))),
            Cause::NotFound => ModelError::Configuration(text(
                "does not know this model or path",
                "check the model's name, and --base-url (most end in /v1)",
            )),
            Cause::TooLong => ModelError::Configuration(text(
                "cannot fit the prompt",
                "lower `context_characters`, or give the model a larger window",
            )),
            Cause::Filtered | Cause::Rejected => {
                ModelError::Configuration(text("rejected the request", "check the model's name and `parameters`"))
            }
        }
    }
}
