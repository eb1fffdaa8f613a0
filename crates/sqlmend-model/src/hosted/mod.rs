//! Models behind an HTTP API.

mod embeddings;
mod failure;
mod providers;
mod wire;

use std::time::Duration;

use async_trait::async_trait;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, ClientBuilder, Response};
use serde_json::{Map, Value};
use url::Url;

use self::failure::Failure;
use self::providers::{Provider, Wire};
use crate::{Completion, Model, ModelError, Prompt, estimate_tokens};

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A person is waiting. If the service asks for longer, we say so instead.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 8 << 20;
/// No server has a smaller window, so a lower count is a service that does not count.
const SMALLEST_WINDOW_TOKENS: u64 = 256;
const WINDOWS: [u64; 5] = [2_048, 4_096, 8_192, 16_384, 32_768];

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct HostedOptions {
    pub base_url: Option<String>,
    /// By default, the provider's usual environment variable.
    pub api_key: Option<String>,
    /// For one call with all its retries. Two minutes by default.
    pub timeout: Option<Duration>,
    pub max_output_tokens: Option<u32>,
    /// Further fields of the request, such as `temperature`. Nothing optional is sent unless it is here.
    pub parameters: Map<String, Value>,
}

pub struct HostedModel {
    provider: &'static Provider,
    model: String,
    url: Url,
    key: Option<String>,
    client: Client,
    options: HostedOptions,
}

/// A client for one server. Reading the system's certificates takes tens of milliseconds, so plain HTTP skips it.
pub fn http_client(url: &Url) -> ClientBuilder {
    #[allow(deprecated, reason = "the successor needs cmake to build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = Client::builder()
        .connect_timeout(Duration::from_secs(10))
        .user_agent(concat!("sqlmend/", env!("CARGO_PKG_VERSION")));
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

/// The variable that may send this server's requests through a proxy, and whether that is a SOCKS one.
fn proxy_for(url: &Url) -> Option<(String, bool)> {
    let own = format!("{}_proxy", url.scheme());
    let names = [own.to_uppercase(), own, "ALL_PROXY".into(), "all_proxy".into()];
    let setting = |name: String| {
        let value = std::env::var(&name).ok().filter(|value| !value.is_empty())?;
        Some((name, value.to_lowercase().starts_with("socks")))
    };
    if is_loopback(url) { None } else { names.into_iter().find_map(setting) }
}

async fn bounded_body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Failure::of_transport)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(Failure::nonsense(&format!("a reply of more than {MAX_REPLY_BYTES} bytes")));
        }
    }
    Ok(body)
}

impl HostedModel {
    /// `spec` is `PROVIDER:NAME`.
    pub fn new(spec: &str, options: HostedOptions) -> Result<Self, ModelError> {
        let (provider, model) = providers::find(spec)?;
        let key =
            options.api_key.clone().or_else(|| provider.key_variables.iter().find_map(|name| std::env::var(name).ok()));
        let key = key.map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if let (None, [variable, ..], true) =
            (&key, provider.key_variables, options.base_url.is_none() && provider.needs_key)
        {
            return Err(ModelError::Configuration(format!(
                "{spec} needs a key; set {variable}, or give --base-url for a server that needs none"
            )));
        }
        let url = provider.endpoint(options.base_url.as_deref(), model)?;
        let mut headers = HeaderMap::new();
        if provider.wire == Wire::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = &key {
            let text = if provider.key_header == "authorization" { format!("Bearer {key}") } else { key.clone() };
            let unfit = |_| {
                ModelError::Configuration(format!(
                    "the key for {spec} holds a character that no key has; copy it again"
                ))
            };
            let mut value = HeaderValue::from_str(&text).map_err(unfit)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::from_static(provider.key_header), value);
        }
        // A redirect would carry the key and the prompt to another host.
        let client = http_client(&url).default_headers(headers).redirect(reqwest::redirect::Policy::none()).build();
        let client = client.map_err(|cause| ModelError::Configuration(format!("cannot set up HTTPS: {cause}")))?;
        Ok(Self { provider, model: model.to_owned(), url, key, client, options })
    }

    async fn post(&self, url: &Url, body: &Value) -> Result<Value, Failure> {
        let response = self.client.post(url.clone()).json(body).send().await.map_err(Failure::of_transport)?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let body = bounded_body(response).await?;
        let text = String::from_utf8_lossy(&body);
        let reply = if text.trim_start().starts_with(['d', ':']) {
            wire::fold_stream(&text)
        } else {
            serde_json::from_str(&text).ok()
        };
        // Some servers put an error inside a 200.
        if !(200..300).contains(&status) || reply.as_ref().is_some_and(|reply| !reply["error"].is_null()) {
            return Err(Failure::of_response(self.provider, status, &headers, reply.as_ref(), &text));
        }
        reply.filter(Value::is_object).ok_or_else(|| Failure::nonsense(&text))
    }

    async fn keep_trying(&self, url: &Url, mut body: Value) -> Result<Value, Failure> {
        let mut retries = 0;
        loop {
            let failure = match self.post(url, &body).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            if failure.wants_stream() && body["stream"] != true {
                wire::ask_for_stream(&mut body, &self.options);
                continue;
            }
            if failure.wants_newer_cap() && wire::use_newer_cap(&mut body) {
                continue;
            }
            let backoff = (FIRST_BACKOFF * (1 << retries)).mul_f64(1.0 - fastrand::f64() / 4.0);
            match failure.wait(backoff) {
                Some(wait) if retries < RETRIES && wait <= LONGEST_WAIT => tokio::time::sleep(wait).await,
                _ => return Err(failure),
            }
            retries += 1;
        }
    }

    /// Under a total deadline, because a loaded service can keep a connection alive with blank lines for many minutes.
    async fn post_with_retries(&self, url: &Url, body: Value) -> Result<Result<Value, Failure>, ModelError> {
        let limit = self.options.timeout.unwrap_or(Duration::from_secs(120));
        tokio::time::timeout(limit, self.keep_trying(url, body)).await.map_err(|_| {
            ModelError::Unavailable(format!(
                "{} gave no reply within {limit:?}; try again, or raise the model's `timeout`",
                self.server()
            ))
        })
    }

    fn explain(&self, failure: Failure) -> ModelError {
        failure.explain(&self.server(), self.provider, proxy_for(&self.url), |text| self.without_secrets(text))
    }

    /// The server, without any credentials that its URL holds.
    fn server(&self) -> String {
        format!("{} at {}", self.name(), self.url.origin().ascii_serialization())
    }

    /// Services quote the key that they reject.
    fn without_secrets(&self, text: String) -> String {
        let secrets = self.key.as_deref().into_iter().chain(self.url.password());
        secrets.filter(|secret| secret.len() >= 6).fold(text, |text, secret| text.replace(secret, "[hidden]"))
    }
}

#[async_trait]
impl Model for HostedModel {
    fn name(&self) -> String {
        format!("{}:{}", self.provider.name, self.model)
    }

    async fn complete(&self, prompt: &Prompt) -> Result<Completion, ModelError> {
        let body = wire::request(self.provider, &self.model, prompt, &self.options);
        let outcome = match self.post_with_retries(&self.url, body).await? {
            Ok(reply) => {
                wire::completion(self.provider.wire, &reply).ok_or_else(|| Failure::nonsense(&reply.to_string()))
            }
            Err(failure) => failure.into_declined(),
        };
        let mut completion = outcome.map_err(|failure| self.explain(failure))?;
        completion.text = self.without_secrets(completion.text);
        let sent = estimate_tokens(&prompt.system) + estimate_tokens(&prompt.user);
        let fewest = if self.provider.wire == Wire::Ollama { 1 } else { SMALLEST_WINDOW_TOKENS };
        let counted = completion.input_tokens;
        // The estimate is rough, but a count that is just a window's size is hardly chance.
        let fills_window =
            WINDOWS.iter().any(|&window| (window - 1..=window).contains(&counted)) && sent * 3 > counted * 2;
        completion.prompt_truncated = fills_window || (fewest..sent * 6 / 10).contains(&counted);
        Ok(completion)
    }
}
