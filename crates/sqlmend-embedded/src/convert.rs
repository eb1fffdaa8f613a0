//! Quantises a safetensors model to one GGUF file, so that there is one format to run.

use std::collections::{BTreeSet, HashMap};
use std::f32::consts::TAU;
use std::fs::{self, File};
use std::io::BufWriter;
use std::path::Path;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::SliceSafetensors;
use candle_core::{DType, Device, Tensor};
use serde::Deserialize;

use crate::weights::{ARCHITECTURES, map, rotates_neighbours};
use crate::{Outcome, Progress, Reporter, vocabulary};

pub(crate) const SHARD_INDEX: &str = "model.safetensors.index.json";

const NAMES: [(&str, &str); 15] = [
    ("model.embed_tokens", "token_embd"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("model.layers", "blk"),
    ("input_layernorm", "attn_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("self_attn.q_norm", "attn_q_norm"),
    ("self_attn.k_norm", "attn_k_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: String,
    hidden_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    rope_scaling: serde_json::Value,
}

impl Config {
    pub fn read(path: &Path) -> Outcome<Self> {
        let json: serde_json::Value =
            serde_json::from_slice(&fs::read(path).map_err(|cause| format!("config.json: {cause}"))?)?;
        if !ARCHITECTURES.iter().any(|known| json["model_type"] == *known) {
            return Err(format!(
                "its architecture is {}, and only {} can run",
                json["model_type"],
                ARCHITECTURES.join(", ")
            )
            .into());
        }
        Ok(serde_json::from_value(json)?)
    }

    fn head_size(&self) -> u32 {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    fn theta(&self) -> f32 {
        self.rope_theta.unwrap_or(10_000.0)
    }

    /// Llama 3 slows its long wavelengths. GGUF stores a divisor for each.
    fn rope_divisors(&self) -> Option<Vec<f32>> {
        let setting = |name: &str| self.rope_scaling[name].as_f64().map(|number| number as f32);
        let factor = setting("factor")?;
        let low = setting("low_freq_factor")?;
        let high = setting("high_freq_factor")?;
        let original = setting("original_max_position_embeddings")?;
        let divisor = |pair: u32| {
            let wavelength = TAU * self.theta().powf(2.0 * pair as f32 / self.head_size() as f32);
            let smooth = ((original / wavelength - low) / (high - low)).clamp(0.0, 1.0);
            1.0 / ((1.0 - smooth) / factor + smooth)
        };
        Some((0..self.head_size() / 2).map(divisor).collect())
    }

    fn metadata(&self) -> Vec<(String, Value)> {
        let own = [
            ("block_count", Value::U32(self.num_hidden_layers)),
            ("context_length", Value::U32(self.max_position_embeddings)),
            ("embedding_length", Value::U32(self.hidden_size)),
            ("attention.head_count", Value::U32(self.num_attention_heads)),
            ("attention.head_count_kv", Value::U32(self.num_key_value_heads.unwrap_or(self.num_attention_heads))),
            ("attention.key_length", Value::U32(self.head_size())),
            ("attention.layer_norm_rms_epsilon", Value::F32(self.rms_norm_eps)),
            ("rope.freq_base", Value::F32(self.theta())),
        ];
        let named = own.into_iter().map(|(key, value)| (format!("{}.{key}", self.model_type), value));
        named.chain([("general.architecture".into(), Value::String(self.model_type.clone()))]).collect()
    }
}

/// The names of a folder's weight files.
pub(crate) fn shards(folder: &Path) -> Outcome<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: HashMap<String, String>,
    }
    let Ok(index) = fs::read(folder.join(SHARD_INDEX)) else { return Ok(["model.safetensors".into()].into()) };
    let names: BTreeSet<String> = serde_json::from_slice::<Index>(&index)?.weight_map.into_values().collect();
    if names.iter().any(|name| name.contains(['/', '\\'])) {
        Err("its index names files in other folders".into())
    } else {
        Ok(names)
    }
}

fn quantised(config: &Config, name: &str, tensor: Tensor) -> Outcome<QTensor> {
    let mut tensor = tensor.to_dtype(DType::F32)?;
    let Ok((rows, columns)) = tensor.dims2() else { return Ok(QTensor::quantize(&tensor, GgmlDType::F32)?) };
    if rotates_neighbours(&config.model_type) && (name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight")) {
        tensor = tensor
            .reshape(((), 2, config.head_size() as usize / 2, columns))?
            .transpose(1, 2)?
            .reshape((rows, columns))?;
    }
    Ok(QTensor::quantize(&tensor, if columns % 32 == 0 { GgmlDType::Q8_0 } else { GgmlDType::F32 })?)
}

pub(crate) fn quantise(folder: &Path, target: &Path, report: &Reporter) -> Outcome<()> {
    let config = Config::read(&folder.join("config.json"))?;
    let mut metadata = config.metadata();
    let tokenizer =
        fs::read_to_string(folder.join("tokenizer.json")).map_err(|cause| format!("tokenizer.json: {cause}"))?;
    metadata.push((vocabulary::WHOLE_TOKENIZER.into(), Value::String(tokenizer)));
    let mut tensors: Vec<(String, QTensor)> = Vec::new();
    for shard in shards(folder)? {
        let bytes = map(&folder.join(shard))?;
        let stored = SliceSafetensors::new(&bytes)?;
        let names: Vec<String> = stored.tensors().into_iter().map(|(name, _)| name).collect();
        for (done, name) in names.iter().enumerate() {
            report(Progress::Quantising { done: done as u64 + 1, total: names.len() as u64 });
            let own = NAMES.iter().fold(name.clone(), |name, (theirs, ours)| name.replace(theirs, ours));
            tensors.push((own.clone(), quantised(&config, &own, stored.load(name, &Device::Cpu)?)?));
        }
    }
    if let Some(divisors) = config.rope_divisors() {
        tensors.push((
            "rope_freqs.weight".into(),
            QTensor::quantize(&Tensor::new(divisors, &Device::Cpu)?, GgmlDType::F32)?,
        ));
    }
    tensors.sort_by(|a, b| a.0.cmp(&b.0));
    let partial = target.with_added_extension("part");
    let mut file = BufWriter::new(File::create(&partial)?);
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    gguf_file::write(
        &mut file,
        &metadata,
        &tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect::<Vec<_>>(),
    )?;
    file.into_inner()?.sync_all()?;
    Ok(fs::rename(partial, target)?)
}
