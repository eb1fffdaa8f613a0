//! Errors as JSON, and extractors that give them.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use sqlmend_core::Error;
use sqlmend_store::StoreError;

#[derive(Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub message: String,
    /// For an upload that an option would settle: its `question`, the `option` and its `values`.
    pub ambiguity: Option<Box<serde_json::Value>>,
}

pub(crate) type Reply<T = Json<serde_json::Value>> = Result<T, Problem>;

/// A JSON body. An empty one is an empty object.
pub(crate) struct Body<T>(pub T);

pub(crate) struct Parameters<T>(pub T);

impl Problem {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), ambiguity: None }
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message.to_string())
    }

    /// The same whether it does not exist or is someone else's.
    pub fn missing(kind: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("you have no such {kind}"))
    }

    pub fn too_large(limit: usize, setting: &str) -> Self {
        Self::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {limit} bytes; send less, or raise `{setting}`"),
        )
    }

    pub fn unavailable(message: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut body = json!({"status": "failed", "message": self.message});
        if let Some(ambiguity) = self.ambiguity {
            body["ambiguity"] = *ambiguity;
        }
        let mut response = (self.status, Json(body)).into_response();
        match self.status {
            StatusCode::UNAUTHORIZED => {
                response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                response.headers_mut().insert(header::RETRY_AFTER, 1.into())
            }
            _ => None,
        };
        response
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Unreachable(_)) { Self::unavailable(error) } else { Self::invalid(error) }
    }
}

impl From<BytesRejection> for Problem {
    fn from(cause: BytesRejection) -> Self {
        Self::new(cause.status(), cause.body_text())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "the store failed");
        Self::unavailable("the history cannot be used; the server's log says why")
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let bytes = Bytes::from_request(request, state).await?;
        let read = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        read.map(Self).map_err(|cause| {
            Problem::invalid(format!("the body cannot be used: {cause}; /api/v1/openapi.json describes it"))
        })
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(read)| Self(read))
            .map_err(|cause| Problem::invalid(cause.body_text()))
    }
}
