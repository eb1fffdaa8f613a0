//! Between text and tokens.

use std::path::Path;

use serde_json::{Value as Json, json};
use sqlmend_model::Prompt;
use tokenizers::Tokenizer;

use crate::Outcome;
use crate::marking::Marking;
use crate::weights::Weights;

pub(crate) const WHOLE_TOKENIZER: &str = "tokenizer.huggingface.json";
const ENDINGS: [&str; 5] = ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end_of_text|>", "</s>"];
const CONTROL_TOKEN: i32 = 3;
const USER_DEFINED_TOKEN: i32 = 4;

pub(crate) struct Vocabulary {
    tokenizer: Tokenizer,
    pub endings: Vec<u32>,
    marking: Marking,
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
        "llama-bpe" | "llama3" | "smaug-bpe" => by_pattern("{1,3}"),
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
    description.to_string().parse()
}

impl Vocabulary {
    pub fn load(weights: &Weights, file: &Path) -> Outcome<Self> {
        let beside = file.with_file_name("tokenizer.json");
        let mut tokenizer: Tokenizer = match weights.value(WHOLE_TOKENIZER).and_then(|value| value.to_string().ok()) {
            Some(whole) => whole.parse()?,
            None if beside.exists() => std::fs::read_to_string(beside)?.parse()?,
            None => from_lists(weights)?,
        };
        // A question or a stored value that spells `<|im_end|>` must not end its turn.
        tokenizer.set_encode_special_tokens(true);
        let declared = weights.value("tokenizer.ggml.eos_token_id").and_then(|id| id.to_u32().ok());
        let endings = ENDINGS.iter().filter_map(|ending| tokenizer.token_to_id(ending)).chain(declared).collect();
        let marking = Marking::of(&weights.architecture, |mark| tokenizer.token_to_id(mark).is_some());
        Ok(Self { tokenizer, endings, marking })
    }

    pub fn encode(&self, text: &str) -> Outcome<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false)?.get_ids().to_vec())
    }

    pub fn decode(&self, tokens: &[u32]) -> Outcome<String> {
        self.tokenizer.decode(tokens, true)
    }

    /// The conversation up to where the model's reply starts, and how much of it comes before the question.
    pub fn conversation(&self, prompt: &Prompt) -> Outcome<(Vec<u32>, usize)> {
        let mut tokens = Vec::new();
        let mut unchanging = 0;
        for (mark, text) in self.marking.parts(prompt) {
            if text.ends_with(prompt.user.as_str()) {
                unchanging = tokens.len();
            }
            tokens.extend(self.tokenizer.token_to_id(mark).into_iter().chain(self.encode(&text)?));
        }
        Ok((tokens, unchanging))
    }
}
