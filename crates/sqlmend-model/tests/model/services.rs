use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sqlmend_model::{Completion, Ending, HostedModel, HostedOptions, Model, ModelError, Prompt, Purpose};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

const KEY: &str = "sk-very-secret-key";

fn reply(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn chat(text: &str, finish: &str) -> ResponseTemplate {
    reply(
        200,
        json!({"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": {"prompt_tokens": 2_000, "completion_tokens": 3}}),
    )
}

/// The last response repeats.
async fn call_with(
    provider: &str,
    system: &str,
    responses: Vec<ResponseTemplate>,
    timeout: Duration,
) -> (Result<Completion, ModelError>, Vec<Request>) {
    let server = MockServer::start().await;
    let count = responses.len();
    for (index, response) in responses.into_iter().enumerate() {
        Mock::given(method("POST"))
            .respond_with(response)
            .up_to_n_times(if index + 1 == count { 99 } else { 1 })
            .mount(&server)
            .await;
    }
    let mut options = HostedOptions::default();
    options.base_url = Some(server.uri());
    options.api_key = Some(KEY.into());
    options.timeout = Some(timeout);
    let model = HostedModel::new(&format!("{provider}:small"), options).unwrap();
    (
        model.complete(&Prompt::new(Purpose::Generation, system, "question")).await,
        server.received_requests().await.unwrap(),
    )
}

async fn call(provider: &str, responses: Vec<ResponseTemplate>) -> (Result<Completion, ModelError>, Vec<Request>) {
    call_with(provider, "schema", responses, Duration::from_secs(60)).await
}

#[tokio::test]
async fn each_provider_is_spoken_to_in_its_own_way() {
    let anthropic = json!({"content": [{"type": "thinking", "thinking": "SELECT 0"}, {"type": "text", "text": "SELECT 1"}], "stop_reason": "end_turn",
        "usage": {"input_tokens": 500, "cache_read_input_tokens": 1_500, "output_tokens": 3}});
    let ollama = json!({"message": {"content": "SELECT 1"}, "done": true, "done_reason": "stop", "prompt_eval_count": 2_000, "eval_count": 3});
    let done = || chat("SELECT 1", "stop");
    for (provider, response, path, header, field) in [
        ("openai", done(), "/chat/completions", "authorization", "messages"),
        ("azure", done(), "/openai/v1/chat/completions", "api-key", "messages"),
        ("gemini", done(), "/chat/completions", "authorization", "messages"),
        ("deepseek", done(), "/chat/completions", "authorization", "messages"),
        ("qwen", done(), "/chat/completions", "authorization", "enable_thinking"),
        ("anthropic", reply(200, anthropic), "/v1/messages", "x-api-key", "max_tokens"),
        ("ollama", reply(200, ollama), "/api/chat", "authorization", "truncate"),
    ] {
        let (completion, requests) = call(provider, vec![response]).await;
        let completion = completion.unwrap();
        let body = requests[0].body_json::<Value>().unwrap();
        assert_eq!(
            (completion.text.as_str(), completion.ending, completion.input_tokens),
            ("SELECT 1", Ending::Complete, 2_000),
            "{provider}"
        );
        assert_eq!(requests[0].url.path(), path);
        assert!(requests[0].headers[header].to_str().unwrap().ends_with(KEY));
        assert!(body.get(field).is_some() && body.get("temperature").is_none() && body["model"] == "small", "{body}");
    }
}

#[tokio::test]
async fn a_busy_service_is_retried_after_the_wait_that_it_asks_for() {
    let started = Instant::now();
    let busy = reply(429, json!({"error": {"code": "rate_limit_exceeded"}})).insert_header("retry-after", "1.2");
    let (completion, requests) = call(
        "openai",
        vec![busy, ResponseTemplate::new(529).insert_header("retry-after-ms", "1"), chat("SELECT 1", "stop")],
    )
    .await;
    assert!(completion.is_ok() && requests.len() == 3 && started.elapsed() >= Duration::from_millis(1_200));
}

#[tokio::test]
async fn only_what_can_recover_is_retried_and_never_without_end() {
    let quota = || {
        reply(429, json!({"error": {"type": "insufficient_quota", "code": "insufficient_quota", "message": "quota"}}))
            .insert_header("retry-after", "0")
    };
    let capped = reply(
        429,
        json!({"type": "error", "error": {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}}),
    );
    for (provider, response, calls) in [
        ("openai", quota(), 1),
        ("qwen", quota(), 4),
        ("deepseek", ResponseTemplate::new(402), 1),
        ("anthropic", capped, 1),
        ("openai", ResponseTemplate::new(503).insert_header("retry-after", "0"), 4),
        ("openai", ResponseTemplate::new(503).insert_header("retry-after", "3600"), 1),
        ("openai", ResponseTemplate::new(500).insert_header("x-should-retry", "false"), 1),
    ] {
        let (completion, requests) = call(provider, vec![response]).await;
        assert!(
            matches!(completion, Err(ModelError::Unavailable(_))) && requests.len() == calls,
            "{provider}: {completion:?} in {}",
            requests.len()
        );
    }
}

#[tokio::test]
async fn failures_name_their_cause_and_never_the_key() {
    for (provider, response, cause) in [
        (
            "openai",
            reply(401, json!({"error": {"message": format!("Incorrect API key provided: {KEY}")}})),
            "OPENAI_API_KEY",
        ),
        ("gemini", reply(400, json!([{"error": {"code": 400, "message": "Unknown name \"store\""}}])), "Unknown name"),
        (
            "openai",
            reply(400, json!({"error": {"code": "context_length_exceeded", "message": "maximum context length"}})),
            "context_characters",
        ),
        ("openai", ResponseTemplate::new(200).set_body_string("<html>Sign in</html>"), "Sign in"),
    ] {
        let message = call(provider, vec![response]).await.0.unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains(KEY), "{message}");
    }
}

#[tokio::test]
async fn a_reply_that_did_not_end_well_says_so() {
    for (provider, response, ending) in [
        ("openai", chat("SELECT 1", "length"), Ending::CutOff),
        ("openai", chat("", "content_filter"), Ending::Declined),
        (
            "azure",
            reply(400, json!({"error": {"code": "content_filter", "type": null, "message": "blocked"}})),
            Ending::Declined,
        ),
        (
            "anthropic",
            reply(
                200,
                json!({"content": [{"type": "text", "text": "SELECT 1"}], "stop_reason": "model_context_window_exceeded"}),
            ),
            Ending::CutOff,
        ),
        (
            "ollama",
            reply(200, json!({"message": {"content": "SELECT 1"}, "done": true, "done_reason": "length"})),
            Ending::CutOff,
        ),
    ] {
        assert_eq!(call(provider, vec![response]).await.0.unwrap().ending, ending, "{provider}");
    }
}

#[tokio::test]
async fn a_silently_truncated_prompt_is_noticed() {
    for (characters, truncated) in [(8_000, false), (40_000, true)] {
        let (completion, _) = call_with(
            "openai",
            &"word ".repeat(characters / 5),
            vec![chat("SELECT 1", "stop")],
            Duration::from_secs(60),
        )
        .await;
        assert_eq!(completion.unwrap().prompt_truncated, truncated);
    }
}

#[tokio::test]
async fn a_call_has_a_total_deadline() {
    let slow = chat("SELECT 1", "stop").set_delay(Duration::from_secs(600));
    assert!(matches!(
        call_with("deepseek", "schema", vec![slow], Duration::from_millis(200)).await.0,
        Err(ModelError::Unavailable(_))
    ));
}
