//! The page's files, which are part of the binary.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::app::App;

macro_rules! files {
    ($($name:literal)+) => { [$(($name, include_str!(concat!("../web/", $name)))),+] };
}

const FILES: &[(&str, &str)] = &files!(
    "index.html" "style.css" "icon.svg" "app.js" "api.js" "dom.js" "words.js" "sql.js" "table.js" "chart.js" "card.js" "trail.js"
    "ask.js" "history.js" "schema.js" "quality.js" "analysis.js" "dashboard.js" "tiles.js" "pinning.js" "sharing.js" "upload.js"
);

pub(crate) fn routes() -> Router<Arc<App>> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        router.route(
            &format!("/{}", name.replace("index.html", "")),
            get(async move || ([(header::CONTENT_TYPE, kind)], text)),
        )
    })
}
