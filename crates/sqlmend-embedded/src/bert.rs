//! A BERT sentence encoder: the mean of the last layer's token vectors.

use std::collections::HashMap;
use std::path::Path;

use candle_core::safetensors::SliceSafetensors;
use candle_core::{D, DType, Device, Result, Tensor};
use memmap2::Mmap;
use serde::Deserialize;
use tokenizers::Tokenizer;

use crate::Outcome;
use crate::weights::map;

const MAX_TOKENS: usize = 96;
const WORDS: &str = "embeddings.word_embeddings.weight";

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f64,
}

pub(crate) struct Bert {
    config: Config,
    tokenizer: Tokenizer,
    /// The vocabulary's vectors are most of the file, and are read where they lie.
    file: Mmap,
    tensors: HashMap<String, Tensor>,
}

impl Bert {
    pub fn open(folder: &Path) -> Outcome<Self> {
        let config: Config = serde_json::from_slice(&std::fs::read(folder.join("config.json"))?)?;
        let file = map(&folder.join("model.safetensors"))?;
        let stored = SliceSafetensors::new(&file)?;
        if config.model_type != "bert" || DType::try_from(stored.get(WORDS)?.dtype())? != DType::F32 {
            return Err("only BERT models with 32-bit weights can embed here".into());
        }
        let names = stored.tensors().into_iter().map(|(name, _)| name).filter(|name| name != WORDS);
        let tensors = names.map(|name| Ok((name.clone(), stored.load(&name, &Device::Cpu)?))).collect::<Result<_>>()?;
        let mut tokenizer: Tokenizer = std::fs::read_to_string(folder.join("tokenizer.json"))?.parse()?;
        tokenizer.with_padding(None);
        tokenizer
            .with_truncation(Some(tokenizers::TruncationParams { max_length: MAX_TOKENS, ..Default::default() }))?;
        Ok(Self { config, tokenizer, file, tensors })
    }

    fn tensor(&self, name: &str) -> Result<&Tensor> {
        self.tensors.get(name).ok_or_else(|| candle_core::Error::Msg(format!("it lacks {name}")))
    }

    fn dense(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        input
            .matmul(&self.tensor(&format!("{name}.weight"))?.t()?)?
            .broadcast_add(self.tensor(&format!("{name}.bias"))?)
    }

    fn normalised(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let centred = input.broadcast_sub(&input.mean_keepdim(1)?)?;
        let spread = (centred.sqr()?.mean_keepdim(1)? + self.config.layer_norm_eps)?.sqrt()?;
        let scaled =
            centred.broadcast_div(&spread)?.broadcast_mul(self.tensor(&format!("{name}.LayerNorm.weight"))?)?;
        scaled.broadcast_add(self.tensor(&format!("{name}.LayerNorm.bias"))?)
    }

    fn layer(&self, index: usize, state: &Tensor) -> Result<Tensor> {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let (tokens, width) = state.dims2()?;
        let heads = self.config.num_attention_heads;
        let by_head = |part: &str| {
            self.dense(&name(&format!("attention.self.{part}")), state)?
                .reshape((tokens, heads, ()))?
                .transpose(0, 1)?
                .contiguous()
        };
        let scores = (by_head("query")?.matmul(&by_head("key")?.t()?)? / ((width / heads) as f64).sqrt())?;
        let weights = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?)?.exp()?;
        let weights = weights.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
        let attended = weights.matmul(&by_head("value")?)?.transpose(0, 1)?.reshape((tokens, width))?;
        let state = self.normalised(
            &name("attention.output"),
            &(self.dense(&name("attention.output.dense"), &attended)? + state)?,
        )?;
        let inner = self.dense(&name("intermediate.dense"), &state)?.gelu_erf()?;
        self.normalised(&name("output"), &(self.dense(&name("output.dense"), &inner)? + state)?)
    }

    pub fn embed(&self, text: &str) -> Outcome<Vec<f32>> {
        let encoded = self.tokenizer.encode_fast(text, true)?;
        let stored = SliceSafetensors::new(&self.file)?;
        let words = stored.get(WORDS)?;
        let width = self.config.hidden_size;
        let mut values = Vec::new();
        for &token in encoded.get_ids() {
            let row = words
                .data()
                .chunks(4 * width)
                .nth(token as usize)
                .ok_or("the tokenizer does not belong to this model")?;
            values.extend(row.as_chunks().0.iter().copied().map(f32::from_le_bytes));
        }
        let positions = self.tensor("embeddings.position_embeddings.weight")?.narrow(0, 0, encoded.len())?;
        let kind = self.tensor("embeddings.token_type_embeddings.weight")?.get(0)?;
        let input =
            (Tensor::from_vec(values, (encoded.len(), width), &Device::Cpu)? + positions)?.broadcast_add(&kind)?;
        let first = self.normalised("embeddings", &input)?;
        Ok((0..self.config.num_hidden_layers)
            .try_fold(first, |state, index| self.layer(index, &state))?
            .mean(0)?
            .to_vec1()?)
    }
}
