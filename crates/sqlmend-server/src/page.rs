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
    "index.html" "style.css" "icon.svg" "afterthoughts.js" "analysis.js" "shown.js" "api.js" "app.js" "ask.js"
    "badges.js" "board.js" "card.js" "chart.js" "conversation.js" "copying.js" "dashboard.js" "dashboards.js"
    "dom.js" "drafts.js" "drawing.js" "history.js" "image.js" "metrics.js" "numbers.js" "pinning.js" "plot.js"
    "quality.js" "request.js" "result.js" "schema.js" "sharing.js" "sql.js" "table.js" "tiles.js" "timeline.js"
    "trail.js" "upload.js" "words.js"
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
