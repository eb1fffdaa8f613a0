//! The parts of the protocol that a healthy server never shows.

use std::time::Duration;

use serde_json::json;
use sqlmend_catalog::ErrorClass;
use wiremock::matchers::{body_string, header, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::database::connector;
use crate::{Limits, Location};

const LIMITS: Limits = Limits { time: Duration::from_secs(30), rows: 2, bytes: 1 << 20 };

fn page(body: serde_json::Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

#[tokio::test]
async fn pages_are_followed_through_busy_replies_and_a_capped_query_is_cancelled() {
    let server = MockServer::start().await;
    let columns = json!([{"name": "n", "type": "bigint"}, {"name": "b", "type": "varbinary"}]);
    let mocks = [
        Mock::given(body_string("START TRANSACTION READ ONLY"))
            .respond_with(page(json!({})).insert_header("x-trino-started-transaction-id", "t1")),
        Mock::given(body_string("SELECT 1"))
            .and(header("x-trino-transaction-id", "t1"))
            .respond_with(page(json!({"nextUri": "http://elsewhere.invalid/1"}))),
        Mock::given(path("/1")).respond_with(ResponseTemplate::new(503)).up_to_n_times(1),
        Mock::given(path("/1"))
            .and(header("authorization", "Bearer s3cret"))
            .respond_with(page(json!({"nextUri": "/2", "columns": columns, "data": [[9007199254740993i64, "/wA="]]}))),
        Mock::given(path("/2"))
            .respond_with(page(json!({"nextUri": "/3", "columns": columns, "data": [[2, null], [3, null]]}))),
        Mock::given(path("/3")).and(method("DELETE")).respond_with(ResponseTemplate::new(204)),
        Mock::given(body_string("ROLLBACK")).respond_with(page(json!({}))),
    ];
    for mock in mocks {
        mock.expect(1).mount(&server).await;
    }
    let location =
        Location::parse(&format!("trino://ann@{}/a/b?token=s3cret&sslmode=disable", server.address())).unwrap();
    let trino = connector(&location).unwrap();
    let rows = trino.fetch("SELECT 1", LIMITS).await.unwrap();
    trino.settle().await;
    assert_eq!((json!(rows.rows), rows.truncated), (json!([["9007199254740993", "\\xff00"], [2, null]]), true));
    assert!(!location.to_string().contains("s3cret"));
}

#[tokio::test]
async fn a_secret_is_not_sent_in_the_clear_and_a_lost_worker_is_no_fault_of_the_sql() {
    let server = MockServer::start().await;
    let error =
        json!({"message": "Expected response code", "errorName": "REMOTE_TASK_ERROR", "errorType": "INTERNAL_ERROR"});
    Mock::given(method("POST")).respond_with(page(json!({"error": error}))).expect(1).mount(&server).await;
    for (user, told) in [("ann:pw", "cannot connect"), ("ann", "a Trino worker stopped")] {
        let trino = connector(&Location::parse(&format!("trino://{user}@{}", server.address())).unwrap()).unwrap();
        let error = trino.prepare("SELECT 1", LIMITS).await.unwrap_err();
        assert!(error.class == ErrorClass::Connection && error.message.contains(told), "{error}");
    }
}
