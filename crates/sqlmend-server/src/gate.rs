//! What every request passes before its route: the checks of host, origin, size, identity and rate. Then it is logged.

use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use axum::body::{Bytes, HttpBody};
use axum::extract::{ConnectInfo, FromRequest, MatchedPath, Request};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::access::identify;
use crate::app::{App, State};
use crate::problem::{Problem, Reply};

const REQUEST_ID: &str = "x-request-id";
const UPLOADS: &str = "/api/v1/uploads/";
const SAFETY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Keeps other sites' pages out, including those that point their own name at this machine.
fn check_site(app: &App, headers: &HeaderMap) -> Reply<()> {
    let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    let is_listed = |authority: &str| {
        let name = authority.parse::<Authority>().map(|authority| authority.host().to_lowercase());
        name.is_ok_and(|name| app.options.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(&name)))
    };
    let is_own = host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        authority.host().eq_ignore_ascii_case("localhost")
            || address.is_ok_and(|address| address.is_loopback() || app.needs_login)
    });
    if !is_own && !is_listed(host) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "this server does not go by that host name; add it to `hosts` under [server]",
        ));
    }
    let is_same_site = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host) || is_listed(site))
    };
    if text(header::ORIGIN).is_some_and(|origin| !is_same_site(origin)) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "requests from another site's pages are not allowed"));
    }
    Ok(())
}

fn is_upload(request: &Request) -> bool {
    request.method() == Method::PUT && request.uri().path().starts_with(UPLOADS)
}

/// A route may answer without reading the body, and a connection with an unread one is dropped unannounced.
async fn read_ahead(request: &mut Request) -> Reply<()> {
    let mut reading = Request::new(std::mem::take(request.body_mut()));
    // They hold the limit on size.
    reading.extensions_mut().clone_from(request.extensions());
    *request.body_mut() = Bytes::from_request(reading, &()).await?.into();
    Ok(())
}

async fn admit(app: &App, request: &mut Request, peer: IpAddr) -> Reply<Option<String>> {
    check_site(app, request.headers())?;
    let length =
        request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    let (limit, setting) = if is_upload(request) {
        (app.options.max_upload_bytes, "max_upload_bytes")
    } else {
        (app.options.max_body_bytes, "max_body_bytes")
    };
    if length.is_some_and(|length| length > limit) {
        return Err(Problem::too_large(limit, setting));
    }
    let headers = request.headers().clone();
    let caller = identify(app, &headers, peer).await;
    let name = caller.as_ref().ok().and_then(|caller| Some(caller.as_ref()?.name.clone()));
    if !app.buckets.take(
        &name.as_ref().map_or_else(|| peer.to_string(), |name| format!("user {name}")),
        app.options.requests_per_second.into(),
    ) {
        return Err(Problem::new(
            StatusCode::TOO_MANY_REQUESTS,
            format!("more than {} requests a second; slow down", app.options.requests_per_second),
        ));
    }
    if let Some(mut caller) = caller? {
        let mut parameters = request.uri().query().unwrap_or_default().split('&');
        caller.language = parameters.find_map(|pair| pair.strip_prefix("language=")?.parse().ok());
        caller.locale = headers.get(header::ACCEPT_LANGUAGE).and_then(|value| value.to_str().ok()?.parse().ok());
        request.extensions_mut().insert(caller);
    }
    if !is_upload(request) {
        read_ahead(request).await?;
    }
    Ok(name)
}

pub(crate) async fn gate(
    app: State,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let is_plain =
        |id: &&str| (1..=64).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let given = request.headers().get(REQUEST_ID).and_then(|value| value.to_str().ok()).filter(is_plain);
    let request_id = given.map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned);
    let started = Instant::now();
    // The route's pattern, because a path or a query may hold what people typed.
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let has_body = !request.body().is_end_stream();
    let admitted = admit(&app, &mut request, peer.ip()).await;
    let is_read = admitted.is_ok() && !is_upload(&request);
    let (user, mut response) = match admitted {
        Ok(user) => (user, next.run(request).await),
        Err(problem) => (None, problem.into_response()),
    };
    let status = response.status().as_u16();
    // The body may be unread, and the client must not send its next request after it.
    if status >= 400 && has_body && !is_read {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    app.metrics.count_request(&route, status, started.elapsed());
    tracing::info!(request_id, %method, route, status, user, ms = started.elapsed().as_millis() as u64);
    for (name, value) in SAFETY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    request_id.try_into().map(|id| response.headers_mut().insert(REQUEST_ID, id)).ok();
    response
}
