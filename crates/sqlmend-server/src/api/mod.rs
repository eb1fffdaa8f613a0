//! The routes. `openapi.yaml` describes each, and a test holds the two together.

mod analyses;
mod asking;
mod browsing;
mod dashboards;
mod export;
mod insight;
mod operations;
mod records;
pub(crate) mod shares;
mod uploads;

use std::sync::Arc;

use axum::Router;
use axum::routing::{delete, get, post, put};

use crate::app::App;

pub(crate) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(operations::readiness))
        .route("/metrics", get(operations::metrics))
        .route("/api/v1/openapi.json", get(operations::description))
        .route("/api/v1/me", get(browsing::me))
        .route("/api/v1/ask", post(asking::ask))
        .route("/api/v1/query", post(asking::query))
        .route("/api/v1/fix", post(asking::fix))
        .route("/api/v1/check", post(asking::check))
        .route("/api/v1/history", get(records::history))
        .route("/api/v1/reviews", get(records::reviews))
        .route("/api/v1/records/{id}", get(records::show))
        .route("/api/v1/records/{id}/approve", post(asking::approve))
        .route("/api/v1/records/{id}/clarify", post(asking::clarify))
        .route("/api/v1/records/{id}/repair", post(asking::repair))
        .route("/api/v1/records/{id}/edit", post(asking::edit))
        .route("/api/v1/records/{id}/cancel", post(records::cancel))
        .route("/api/v1/records/{id}/feedback", post(records::feedback))
        .route("/api/v1/records/{id}/handover", post(records::hand_over))
        .route("/api/v1/records/{id}/interpretation", post(insight::interpretation))
        .route("/api/v1/records/{id}/explanation", get(insight::explanation))
        .route("/api/v1/records/{id}/behind", get(insight::rows_behind))
        .route("/api/v1/records/{id}/suggestions", get(insight::suggestions))
        .route("/api/v1/records/{id}/export", get(export::export).post(export::export_in_order))
        .route("/api/v1/schema", get(browsing::schema))
        .route("/api/v1/examples", get(browsing::examples).post(browsing::add_example))
        .route("/api/v1/examples/{id}", delete(browsing::remove_example))
        .route("/api/v1/uploads/{name}", put(uploads::put).delete(uploads::remove))
        .route("/api/v1/stats", get(browsing::stats))
        .route("/api/v1/analyze", post(analyses::analyze))
        .route("/api/v1/analyses", get(analyses::list))
        .route("/api/v1/analyses/{id}", get(analyses::show))
        .route("/api/v1/analyses/{id}/run", post(analyses::resume))
        .route("/api/v1/analyses/{id}/cancel", post(analyses::cancel))
        .route("/api/v1/analyses/{id}/export", get(analyses::export))
        .route("/api/v1/dashboards", get(dashboards::list).post(dashboards::create))
        .route("/api/v1/dashboards/import", post(dashboards::import))
        .route("/api/v1/dashboards/{id}", get(dashboards::show).put(dashboards::replace).delete(dashboards::remove))
        .route("/api/v1/dashboards/{id}/export", get(dashboards::export))
        .route("/api/v1/dashboards/{id}/view", post(dashboards::view))
        .route("/api/v1/dashboards/{id}/tiles", post(dashboards::pin))
        .route("/api/v1/dashboards/{id}/tiles/{part}/repair", post(dashboards::repair))
        .route("/api/v1/dashboards/{id}/shares", get(shares::list).post(shares::create))
        .route("/api/v1/dashboards/{id}/shares/{part}", delete(shares::revoke))
        .route("/api/v1/shared", post(shares::open))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_description_has_every_route_and_no_other() {
        let description = super::operations::openapi();
        let paths = description["paths"].as_object().unwrap().iter();
        let mut described: Vec<String> = paths
            .flat_map(|(path, item)| {
                item.as_object()
                    .unwrap()
                    .keys()
                    .filter(|key| *key != "parameters")
                    .map(move |method| format!("{method} {path}"))
            })
            .collect();
        let routes = include_str!("mod.rs").split("#[cfg(test)]").next().unwrap().split(".route(").skip(1);
        let methods = |route: &'static str| {
            ["get", "post", "put", "delete"].into_iter().filter(move |method| route.contains(&format!("{method}(")))
        };
        let mut served: Vec<String> = routes
            .flat_map(|route| {
                methods(route).map(move |method| format!("{method} {}", route.split('"').nth(1).unwrap()))
            })
            .collect();
        described.sort();
        served.sort();
        assert_eq!(described, served);
    }
}
