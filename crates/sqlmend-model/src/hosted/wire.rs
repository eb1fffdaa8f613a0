//! Requests and replies in the three wire formats.

use serde_json::{Map, Value, json};

use super::HostedOptions;
use super::providers::{Provider, Wire};
use crate::{Completion, Ending, Prompt, estimate_tokens};

/// Anthropic requires a cap, and thinking counts towards it.
const ANTHROPIC_OUTPUT_TOKENS: u32 = 8_192;
const OLLAMA_SMALLEST_WINDOW: u64 = 8_192;

pub(super) fn request(provider: &Provider, model: &str, prompt: &Prompt, options: &HostedOptions) -> Value {
    let user = json!({"role": "user", "content": prompt.user});
    let messages = json!([{"role": "system", "content": prompt.system}, user]);
    let mut body = match provider.wire {
        Wire::OpenAi => json!({"model": model, "messages": messages}),
        Wire::Anthropic => json!({
            "model": model,
            "max_tokens": options.max_output_tokens.unwrap_or(ANTHROPIC_OUTPUT_TOKENS),
            "system": [{"type": "text", "text": prompt.system, "cache_control": {"type": "ephemeral"}}],
            "messages": [user],
        }),
        Wire::Ollama => {
            // Each new size reloads the model, so sizes come in few steps.
            let needed = 2 * (estimate_tokens(&prompt.system) + estimate_tokens(&prompt.user)) + 1_024;
            json!({"model": model, "messages": messages, "options": {"num_ctx": needed.next_power_of_two().max(OLLAMA_SMALLEST_WINDOW)}})
        }
    };
    // Reasoning models of OpenAI reject the older field, which is the only one that most other servers read.
    let wants_newer_field = provider.name == "azure" || (provider.name == "openai" && options.base_url.is_none());
    match (provider.wire, options.max_output_tokens) {
        (Wire::OpenAi, Some(cap)) => {
            body[if wants_newer_field { "max_completion_tokens" } else { "max_tokens" }] = cap.into()
        }
        (Wire::Ollama, Some(cap)) => body["options"]["num_predict"] = cap.into(),
        _ => {}
    }
    for (name, value) in serde_json::from_str::<Map<String, Value>>(provider.fixed_fields).unwrap_or_default() {
        body[name] = value;
    }
    for (name, value) in &options.parameters {
        let is_sampling_option =
            provider.wire == Wire::Ollama && !["think", "format", "keep_alive"].contains(&name.as_str());
        let target = if is_sampling_option { &mut body["options"] } else { &mut body };
        target[name] = value.clone();
    }
    body
}

/// For the few models that only stream.
pub(super) fn ask_for_stream(body: &mut Value, options: &HostedOptions) {
    body["stream"] = true.into();
    body["stream_options"] = json!({"include_usage": true});
    if !options.parameters.contains_key("enable_thinking") {
        body.as_object_mut().map(|fields| fields.remove("enable_thinking"));
    }
}

/// A gateway's address does not say whose models are behind it. Says whether there was a cap to rename.
pub(super) fn use_newer_cap(body: &mut Value) -> bool {
    let Some(cap) = body.as_object_mut().and_then(|fields| fields.remove("max_tokens")) else { return false };
    body["max_completion_tokens"] = cap;
    true
}

/// Turns server-sent chunks into the reply that an ordinary call would have given.
pub(super) fn fold_stream(events: &str) -> Option<Value> {
    let chunks = events.lines().filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data:")?).ok());
    // A stream that breaks before its finish reason was cut off.
    let mut text = String::new();
    let mut finish = json!("length");
    let mut usage = Value::Null;
    let mut seen = false;
    for chunk in chunks {
        if !chunk["error"].is_null() {
            return Some(chunk);
        }
        let choice = &chunk["choices"][0];
        text += choice["delta"]["content"].as_str().unwrap_or_default();
        if choice["finish_reason"].is_string() {
            finish = choice["finish_reason"].clone();
        }
        if chunk["usage"].is_object() {
            usage = chunk["usage"].clone();
        }
        seen = true;
    }
    seen.then(|| json!({"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": usage}))
}

/// A string, or the text blocks of a list. Thinking blocks are left out.
fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => {
            blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// A reason that we do not know counts as cut off: a reply is only run when it is known to be whole.
fn ending(reason: &Value) -> Ending {
    match reason.as_str().map(str::to_ascii_lowercase).as_deref() {
        None | Some("" | "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token") => Ending::Complete,
        Some("content_filter" | "refusal" | "safety" | "schema_enforcement_failed") => Ending::Declined,
        Some(_) => Ending::CutOff,
    }
}

pub(super) fn completion(wire: Wire, reply: &Value) -> Option<Completion> {
    let count = |value: &Value| value.as_u64().unwrap_or(0).min(u32::MAX.into());
    let usage = &reply["usage"];
    let (completion, input_tokens, output_tokens) = match wire {
        Wire::OpenAi => {
            let choice = reply["choices"].get(0)?;
            let message = choice.get("message").filter(|message| message.is_object())?;
            let completion = match message["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
                Some(refusal) => Completion::new(refusal, Ending::Declined),
                None => Completion::new(text_of(&message["content"]), ending(&choice["finish_reason"])),
            };
            (completion, count(&usage["prompt_tokens"]), count(&usage["completion_tokens"]))
        }
        Wire::Anthropic => {
            let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
                .map(|field| count(&usage[field]));
            let completion = Completion::new(text_of(reply.get("content")?), ending(&reply["stop_reason"]));
            (completion, input.iter().sum(), count(&usage["output_tokens"]))
        }
        Wire::Ollama => {
            let ending = if reply["done"] == false { Ending::CutOff } else { ending(&reply["done_reason"]) };
            (
                Completion::new(text_of(&reply.get("message")?["content"]), ending),
                count(&reply["prompt_eval_count"]),
                count(&reply["eval_count"]),
            )
        }
    };
    Some(Completion { input_tokens, output_tokens, ..completion })
}
