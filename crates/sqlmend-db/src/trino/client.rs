//! Trino's client protocol: post a statement, then follow its pages.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, RETRY_AFTER};
use reqwest::{Method, Response, StatusCode, Url};
use serde::Deserialize;
use serde_json::Value as Json;
use sqlmend_catalog::{EngineError, ErrorClass, ResultColumn, Rows};

use super::{errors, values};
use crate::connector::{Collector, Limits, Outcome, timed_out};
use crate::location::Server;
use crate::pooled::{Cleanups, within};
use crate::tls::{Tls, TlsMode};
use crate::zone::SessionZone;

const TRANSACTION: &str = "x-trino-transaction-id";
const RETRY_DELAYS_MS: [u64; 6] = [50, 100, 250, 500, 1_000, 2_000];
const MAX_PAGE_BYTES: usize = 256 << 20;

pub(super) struct Client {
    http: reqwest::Client,
    base: Url,
    pub server: Server,
    pub zone: OnceLock<SessionZone>,
    pub cleanups: Cleanups,
    /// Known once a statement has run. Without the right, only our own deadline stops a query.
    may_set_time_limit: OnceLock<bool>,
}

/// Statements that run one after another. Dropping it cancels the one that runs, and rolls back their transaction.
pub(super) struct Statement {
    client: Arc<Client>,
    transaction: Option<String>,
    next: Option<Url>,
    /// The most nodes that a statement was spread over.
    pub nodes: usize,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    declared: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stats {
    nodes: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    #[serde(default)]
    stats: Stats,
    next_uri: Option<String>,
    #[serde(default)]
    columns: Vec<Column>,
    #[serde(default)]
    data: Vec<Vec<Json>>,
    error: Option<errors::Failure>,
}

fn invalid(cause: impl std::fmt::Display) -> EngineError {
    EngineError::new(ErrorClass::Input, format!("the Trino URL cannot be used: {cause}"))
}

impl Client {
    pub fn new(server: &Server) -> Outcome<Self> {
        let (catalog, schema) = server.catalog_and_schema();
        let headers = [
            ("x-trino-user", Some(server.user.as_str()).filter(|user| !user.is_empty())),
            ("x-trino-source", Some(&server.application_name)),
            ("x-trino-catalog", catalog),
            ("x-trino-schema", schema),
            // Without it, timestamps are cut to milliseconds.
            ("x-trino-client-capabilities", Some("PARAMETRIC_DATETIME")),
        ];
        let given = headers.into_iter().filter_map(|(name, value)| Some((HeaderName::from_static(name), value?)));
        let headers: Result<HeaderMap, _> =
            given.map(|(name, value)| value.parse().map(|value| (name, value))).collect();
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(
                Tls { mode: server.trino_tls(), ..server.tls.clone() }.client_config(Arc::default())?,
            )
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(server.connect_timeout)
            .default_headers(headers.map_err(invalid)?);
        let base =
            format!("{}://{}", if server.trino_tls() == TlsMode::Disable { "http" } else { "https" }, server.address);
        Ok(Self {
            http: http.build().map_err(invalid)?,
            base: base.parse().map_err(invalid)?,
            server: server.clone(),
            zone: OnceLock::new(),
            may_set_time_limit: OnceLock::new(),
            cleanups: Cleanups::default(),
        })
    }

    /// A transaction of `NONE` lets the statements start one.
    pub fn statement(self: &Arc<Self>, transaction: Option<&str>) -> Statement {
        Statement { client: Arc::clone(self), transaction: transaction.map(str::to_owned), next: None, nodes: 0 }
    }

    /// On our own server whatever host the address names, so that the credentials go nowhere else.
    fn at(&self, address: &str) -> Url {
        let given = self.base.join(address).unwrap_or_else(|_| self.base.clone());
        let mut url = self.base.clone();
        url.set_path(given.path());
        url.set_query(given.query());
        url
    }

    fn request(&self, method: Method, url: Url) -> reqwest::RequestBuilder {
        let mut request = self.http.request(method, url);
        if let Some(chosen) = self.zone.get() {
            request = request.header("x-trino-time-zone", chosen.name());
        }
        match (&self.server.token, &self.server.password) {
            (Some(token), _) => request.bearer_auth(token),
            (None, Some(password)) => request.basic_auth(&self.server.user, Some(password)),
            (None, None) => request,
        }
    }

    fn lost(&self, error: reqwest::Error) -> EngineError {
        let error = error.without_url();
        let innermost = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        self.server.unreachable(EngineError::new(
            ErrorClass::Connection,
            innermost.map(ToString::to_string).unwrap_or_default(),
        ))
    }

    /// The protocol asks for the same request again when the server, or a gateway before it, is busy.
    async fn send(&self, request: impl Fn() -> reqwest::RequestBuilder, is_page: bool) -> Outcome<Response> {
        let mut delays = RETRY_DELAYS_MS.into_iter().map(Duration::from_millis);
        loop {
            let delay = match (request().send().await, delays.next()) {
                (Ok(response), Some(delay)) if matches!(response.status().as_u16(), 429 | 502..=504) => {
                    let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                    asked.map_or(delay, Duration::from_secs)
                }
                (Err(_), Some(delay)) if is_page => delay,
                (outcome, _) => return outcome.map_err(|error| self.lost(error)),
            };
            tokio::time::sleep(delay).await;
        }
    }

    async fn page(&self, mut response: Response) -> Outcome<Page> {
        let status = response.status();
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(error))? {
            body.extend(chunk);
            if body.len() > MAX_PAGE_BYTES {
                return Err(EngineError::new(ErrorClass::Cost, "one page of the result is too large")
                    .with_hint("Select less of it."));
            }
        }
        let refused = |class, why: &str| {
            self.server
                .unreachable(EngineError::new(class, format!("it answered {status}{why}")).with_code(status.as_u16()))
        };
        match status {
            StatusCode::OK => {
                serde_json::from_slice(&body).map_err(|_| refused(ErrorClass::Connection, ", but not as Trino does"))
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(refused(ErrorClass::Permission, "")
                .with_hint("Check the user, and the password or token, which need TLS.")),
            _ => Err(refused(ErrorClass::Connection, "")),
        }
    }
}

impl Statement {
    async fn follow_as_allowed(&mut self, prefix: &str, sql: &str, limits: Limits) -> Outcome<Rows> {
        if let Some(&sets_time_limit) = self.client.may_set_time_limit.get() {
            return self.follow(prefix, sql, limits, sets_time_limit).await;
        }
        let mut outcome = self.follow(prefix, sql, limits, true).await;
        let was_denied = matches!(&outcome, Err(error) if error.class == ErrorClass::Permission);
        if was_denied {
            outcome = self.follow(prefix, sql, limits, false).await;
        }
        if outcome.is_ok() {
            self.client.may_set_time_limit.get_or_init(|| !was_denied);
        }
        outcome
    }

    async fn follow(&mut self, prefix: &str, sql: &str, limits: Limits, sets_time_limit: bool) -> Outcome<Rows> {
        let client = Arc::clone(&self.client);
        let post = || {
            let mut request = client.request(Method::POST, client.at("/v1/statement")).body(format!("{prefix}{sql}"));
            if sets_time_limit {
                let time_limit = format!("query_max_run_time={}ms", limits.time.as_millis().max(1));
                request = request.header("x-trino-session", time_limit);
            }
            self.transaction.iter().fold(request, |request, id| request.header(TRANSACTION, id))
        };
        let mut response = client.send(post, false).await?;
        let mut collector = Collector::new(limits);
        loop {
            let started = response.headers().get("x-trino-started-transaction-id").and_then(|id| id.to_str().ok());
            self.transaction = started.map(str::to_owned).or(self.transaction.take());
            let page = client.page(response).await?;
            self.next = page.next_uri.map(|address| client.at(&address));
            self.nodes = page.stats.nodes.max(self.nodes);
            if let Some(failure) = page.error {
                return Err(failure.classified(prefix, sql, limits.time));
            }
            if !page.columns.is_empty() {
                collector.rows.columns = page
                    .columns
                    .iter()
                    .map(|column| ResultColumn::new(&column.name, values::type_of(&column.declared)))
                    .collect();
            }
            let fits = page.data.into_iter().all(|row| {
                let row = row
                    .into_iter()
                    .zip(&collector.rows.columns)
                    .map(|(json, column)| values::value(json, column.ty))
                    .collect();
                collector.push(row)
            });
            let Some(next) = self.next.as_ref() else { return Ok(collector.rows) };
            if !fits {
                return Ok(collector.rows);
            }
            response = client.send(|| client.request(Method::GET, next.clone()), true).await?;
        }
    }

    /// `prefix` is whole lines, which errors' positions leave out.
    pub async fn run(&mut self, prefix: &str, sql: &str, limits: Limits) -> Outcome<Rows> {
        within(limits, self.follow_as_allowed(prefix, sql, limits)).await.unwrap_or_else(|| Err(timed_out(limits.time)))
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        let running = self.next.take();
        let transaction = self.transaction.take().filter(|id| id != "NONE");
        if running.is_none() && transaction.is_none() {
            return;
        }
        let client = Arc::clone(&self.client);
        self.client.cleanups.start(Box::pin(async move {
            if let Some(url) = running {
                client.request(Method::DELETE, url).send().await.ok();
            }
            let rollback =
                |id| client.request(Method::POST, client.at("/v1/statement")).header(TRANSACTION, id).body("ROLLBACK");
            let mut request = transaction.map(rollback);
            while let Some(Ok(response)) =
                futures_util::future::OptionFuture::from(request.take().map(|request| request.send())).await
            {
                let next = client.page(response).await.ok().and_then(|page| page.next_uri);
                request = next.map(|address| client.request(Method::GET, client.at(&address)));
            }
        }));
    }
}
