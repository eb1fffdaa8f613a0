//! Between text and tokens, and each family's way of marking who speaks.

use std::path::Path;

use serde_json::{Value as Json, json};
use sqlmend_model::Prompt;
use tokenizers::Tokenizer;

use crate::Outcome;
use crate::weights::Weights;

pub(crate) const WHOLE_TOKENIZER: &str = "tokenizer.huggingface.json";
const ENDINGS: [&str; 5] = ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>", "</s>"];
const CONTROL_TOKEN: i32 = 3;
const USER_DEFINED_TOKEN: i32 = 4;

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    pub endings: Vec<u32>,
}

/// A tokenizer from the lists that GGUF files usually hold.
fn from_lists(weights: &Weights) -> Outcome<Tokenizer> {
    let text = |key: &str| weights.value(key).and_then(|value| value.to_string().ok()).map_or("", String::as_str);
    let list = |key: &str| weights.value(key).and_then(|value| value.to_vec().ok()).map_or(&[][..], Vec::as_slice);
    let texts = |key: &str| list(key).iter().filter_map(|value| value.to_string().ok()).collect::<Vec<_>>();
    if text("tokenizer.ggml.model") != "gpt2" {
        return Err("its tokenizer is not byte-level; put the model's tokenizer.json in the same folder".into());
    }
    let bytes = |splits: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": splits});
    let by_pattern = |digits: &str| {
        let pattern = format!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        );
        json!([{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false}, bytes(false)])
    };
    let splitters = match text("tokenizer.ggml.pre") {
        "qwen2" => by_pattern(""),
        "llama-bpe" | "llama3" => by_pattern("{1,3}"),
        "smollm" => json!([{"type": "Digits", "individual_digits": true}, bytes(true)]),
        _ => json!([bytes(true)]),
    };
    let tokens = texts("tokenizer.ggml.tokens");
    let kinds = tokens.iter().zip(list("tokenizer.ggml.token_type")).enumerate();
    let added: Vec<Json> = kinds
        .filter(|(_, (_, kind))| matches!(kind.to_i32(), Ok(CONTROL_TOKEN | USER_DEFINED_TOKEN)))
        .map(|(id, (token, _))| json!({"id": id, "content": token, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false}))
        .collect();
    let ids: serde_json::Map<String, Json> =
        tokens.iter().enumerate().map(|(id, token)| ((*token).clone(), id.into())).collect();
    let description = json!({
        "added_tokens": added,
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
        "decoder": bytes(true),
        "model": {"type": "BPE", "vocab": ids, "merges": texts("tokenizer.ggml.merges")},
    });
    Tokenizer::from_bytes(description.to_string())
}

impl Vocabulary {
    pub fn load(weights: &Weights, file: &Path) -> Outcome<Self> {
        let beside = file.with_file_name("tokenizer.json");
        let mut tokenizer = match weights.value(WHOLE_TOKENIZER).and_then(|value| value.to_string().ok()) {
            Some(whole) => Tokenizer::from_bytes(whole)?,
            None if beside.exists() => Tokenizer::from_file(beside)?,
            None => from_lists(weights)?,
        };
        // A question or a stored value that spells `<|im_end|>` must not end its turn.
        tokenizer.set_encode_special_tokens(true);
        let declared = weights.value("tokenizer.ggml.eos_token_id").and_then(|id| id.to_u32().ok());
        let endings = ENDINGS.iter().filter_map(|ending| tokenizer.token_to_id(ending)).chain(declared).collect();
        Ok(Self { tokenizer, endings })
    }

    pub fn encode(&self, text: &str) -> Outcome<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }

    pub fn decode(&self, tokens: &[u32]) -> Outcome<String> {
        self.tokenizer.decode(tokens, true)
    }

    /// The conversation up to where the model's reply starts, and how much of it comes before the question.
    pub fn conversation(&self, Prompt { system, lessons, user, .. }: &Prompt) -> Outcome<(Vec<u32>, usize)> {
        let has = |mark: &str| self.tokenizer.token_to_id(mark).is_some();
        // Each text follows a mark.
        let mut parts: Vec<(&str, String)> = Vec::new();
        let taught =
            lessons.iter().flat_map(|(question, reply)| [("user", question.as_str()), ("assistant", reply.as_str())]);
        let turns: Vec<_> = [("system", system.as_str())]
            .into_iter()
            .chain(taught)
            .chain([("user", user.as_str()), ("assistant", "")])
            .collect();
        if has("<|im_start|>") {
            parts.extend(
                turns.iter().flat_map(|(role, text)| {
                    [("<|im_start|>", format!("{role}\n{text}")), ("<|im_end|>", "\n".into())]
                }),
            );
            parts.pop();
            // An empty thought tells Qwen3 to answer at once.
            if has("<think>") {
                parts.extend([("<think>", "\n\n".into()), ("</think>", "\n\n".into())]);
            }
        } else if has("<|start_header_id|>") {
            parts.push(("<|begin_of_text|>", String::new()));
            let turn = |(role, text): &(&str, &str)| {
                [
                    ("<|start_header_id|>", (*role).to_owned()),
                    ("<|end_header_id|>", format!("\n\n{text}")),
                    ("<|eot_id|>", String::new()),
                ]
            };
            parts.extend(turns.iter().flat_map(turn));
            parts.pop();
        } else {
            parts.push(("<s>", format!("[INST] <<SYS>>\n{system}\n<</SYS>>\n\n{user} [/INST]")));
        }
        let mut tokens = Vec::new();
        let mut unchanging = 0;
        for (mark, text) in parts {
            if text.ends_with(user.as_str()) {
                unchanging = tokens.len();
            }
            tokens.extend(self.tokenizer.token_to_id(mark).into_iter().chain(self.encode(&text)?));
        }
        Ok((tokens, unchanging))
    }
}
