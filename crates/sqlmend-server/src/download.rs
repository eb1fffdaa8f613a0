//! A response that a browser saves as a file.

use axum::http::header;
use axum::response::{IntoResponse, Response};

/// `name` is ours, and holds nothing that needs escaping.
pub(crate) fn download(name: &str, media_type: &str, content: impl IntoResponse) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    ([(header::CONTENT_TYPE, media_type), (header::CONTENT_DISPOSITION, &disposition)], content).into_response()
}
