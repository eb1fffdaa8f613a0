//! The forward pass that Llama, Qwen2, Qwen3 and SmolLM3 share, with a cache that can be cut back to any prefix.

use std::io::{self, Read, Seek, SeekFrom, Write};

use rayon::prelude::*;

use crate::Outcome;
use crate::attention::Memory;
use crate::kernel::lanes::{LANES, exp, widest};
use crate::weights::{Matrix, Weights, rotates_neighbours};

/// Reserved beyond a restored prefix, so that a question and its reply move nothing.
const SPARE_TOKENS: usize = 1_024;
const GATES_A_TASK: usize = 8_192;

struct Projection {
    matrix: Matrix,
    /// Qwen2 has these.
    bias: Option<Vec<f32>>,
    /// Qwen3 has these.
    head_norm: Option<Vec<f32>>,
}

struct Layer {
    /// SmolLM3 gives every fourth layer no positions.
    has_positions: bool,
    attention_norm: Vec<f32>,
    query: Projection,
    key: Projection,
    value: Projection,
    merge: Matrix,
    feed_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

pub(crate) struct Transformer {
    embedding: Matrix,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: Option<Matrix>,
    head_size: usize,
    epsilon: f32,
    frequencies: Vec<f32>,
    rotates_neighbours: bool,
    pub window: usize,
    /// The tokens that `memories` was made from.
    pub seen: Vec<u32>,
    memories: Vec<Vec<Memory>>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a, a_rest) = a.as_chunks::<16>();
    let (b, b_rest) = b.as_chunks::<16>();
    let mut sums = [0.0; 16];
    a.iter().zip(b).for_each(|(a, b)| (0..16).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

fn normalised(vectors: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut out = vectors.to_vec();
    for vector in out.chunks_mut(weights.len()) {
        let scale = (dot(vector, vector) / weights.len() as f32 + epsilon).sqrt().recip();
        vector.iter_mut().zip(weights).for_each(|(value, weight)| *value *= scale * weight);
    }
    out
}

fn add(sums: &mut [f32], terms: &[f32]) {
    sums.chunks_mut(terms.len()).for_each(|sums| sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term));
}

fn gate(gates: &mut [f32], ups: &[f32]) {
    widest(
        #[inline(always)]
        || {
            for (gate, up) in gates.iter_mut().zip(ups) {
                *gate *= up / (1.0 + exp(-*gate));
            }
        },
    )
}

impl Transformer {
    pub fn load(weights: &Weights) -> Outcome<Self> {
        let width = weights.count("embedding_length")?;
        let heads = weights.count("attention.head_count")?;
        let shared_heads = weights.count("attention.head_count_kv").unwrap_or(heads);
        let head_size = weights.count("attention.key_length").unwrap_or(width / heads);
        if heads % shared_heads != 0 || head_size == 0 || !head_size.is_multiple_of(LANES) {
            return Err("its attention heads do not divide evenly".into());
        }
        let layer = |index: usize| -> Outcome<Layer> {
            let name = |part: &str| format!("blk.{index}.{part}");
            let projection = |part: &str, heads: usize| -> Outcome<Projection> {
                Ok(Projection {
                    matrix: weights.matrix(&name(&format!("{part}.weight")), Some(heads * head_size), width)?,
                    bias: weights.optional_vector(&name(&format!("{part}.bias")), heads * head_size)?,
                    head_norm: weights.optional_vector(&name(&format!("{part}_norm.weight")), head_size)?,
                })
            };
            let gate = weights.matrix(&name("ffn_gate.weight"), None, width)?;
            Ok(Layer {
                has_positions: weights.architecture != "smollm3" || !(index + 1).is_multiple_of(4),
                attention_norm: weights.vector(&name("attn_norm.weight"), width)?,
                query: projection("attn_q", heads)?,
                key: projection("attn_k", shared_heads)?,
                value: projection("attn_v", shared_heads)?,
                merge: weights.matrix(&name("attn_output.weight"), Some(width), heads * head_size)?,
                feed_norm: weights.vector(&name("ffn_norm.weight"), width)?,
                up: weights.matrix(&name("ffn_up.weight"), Some(gate.rows), width)?,
                down: weights.matrix(&name("ffn_down.weight"), Some(width), gate.rows)?,
                gate,
            })
        };
        let layers: Vec<Layer> = (0..weights.count("block_count")?).map(layer).collect::<Outcome<_>>()?;
        let theta = weights.number("rope.freq_base").unwrap_or(10_000.0);
        let divisors =
            weights.optional_vector("rope_freqs.weight", head_size / 2)?.unwrap_or_else(|| vec![1.0; head_size / 2]);
        Ok(Self {
            embedding: weights.matrix("token_embd.weight", None, width)?,
            output_norm: weights.vector("output_norm.weight", width)?,
            output: weights.has("output.weight").then(|| weights.matrix("output.weight", None, width)).transpose()?,
            head_size,
            epsilon: weights.number("attention.layer_norm_rms_epsilon").unwrap_or(1e-5),
            frequencies: divisors
                .iter()
                .enumerate()
                .map(|(pair, divisor)| theta.powf(-2.0 * pair as f32 / head_size as f32) / divisor)
                .collect(),
            rotates_neighbours: rotates_neighbours(&weights.architecture),
            window: weights.count("context_length")?,
            seen: Vec::new(),
            memories: vec![vec![Memory::new(head_size); shared_heads]; layers.len()],
            layers,
        })
    }

    /// Forgets all but the first tokens.
    pub fn truncate(&mut self, length: usize) {
        self.seen.truncate(length);
        self.memories.iter_mut().flatten().for_each(|memory| memory.resize(self.seen.len()));
    }

    /// Writes what it holds of its first tokens.
    pub fn save(&self, tokens: usize, file: &mut impl Write) -> io::Result<()> {
        self.memories.iter().flatten().try_for_each(|memory| memory.save(tokens, file))
    }

    /// Takes back what `save` wrote for these tokens. Each layer opens the file for itself, so that all cores read.
    pub fn restore<F: Read + Seek>(
        &mut self,
        tokens: &[u32],
        open: impl Fn() -> io::Result<F> + Sync,
    ) -> io::Result<()> {
        self.seen.clear();
        self.memories.par_iter_mut().enumerate().try_for_each(|(layer, heads)| {
            let mut file = open()?;
            let bytes = heads.iter().map(|head| head.saved_bytes(tokens.len())).sum::<usize>();
            file.seek(SeekFrom::Start((layer * bytes) as u64))?;
            heads.iter_mut().try_for_each(|head| head.restore(tokens.len(), SPARE_TOKENS, &mut file))
        })?;
        self.seen.extend(tokens);
        Ok(())
    }

    fn project(&self, projection: &Projection, input: &[f32], turns: Option<&[(f32, f32)]>) -> Outcome<Vec<f32>> {
        let mut out = projection.matrix.apply(input)?;
        if let Some(bias) = &projection.bias {
            add(&mut out, bias);
        }
        if let Some(weights) = &projection.head_norm {
            out = normalised(&out, weights, self.epsilon);
        }
        let pairs = self.frequencies.len();
        for (token, turns) in out.chunks_mut(projection.matrix.rows).zip(turns.unwrap_or_default().chunks(pairs)) {
            for head in token.chunks_mut(self.head_size) {
                for (pair, (sin, cos)) in turns.iter().enumerate() {
                    let (a, b) = if self.rotates_neighbours { (2 * pair, 2 * pair + 1) } else { (pair, pair + pairs) };
                    (head[a], head[b]) = (head[a] * cos - head[b] * sin, head[a] * sin + head[b] * cos);
                }
            }
        }
        Ok(out)
    }

    /// The queries are those of the last tokens, which need not be all that have keys and values.
    fn attention(&mut self, layer: usize, queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let width = self.layers[layer].query.matrix.rows;
        let shared_width = self.layers[layer].key.matrix.rows;
        let size = self.head_size;
        let tokens = keys.len() / shared_width;
        let asking = queries.len() / width;
        let before = self.seen.len() + tokens - asking;
        let group = width / shared_width * size;
        let attend_by_head = |(head, memory): (usize, &mut Memory)| {
            for token in 0..tokens {
                let own = token * shared_width + head * size..token * shared_width + (head + 1) * size;
                memory.push(&keys[own.clone()], &values[own]);
            }
            let own = (0..asking).flat_map(|token| {
                queries[token * width + head * group..][..group]
                    .chunks(size)
                    .map(move |query| (query, before + token + 1))
            });
            memory.attend(&own.collect::<Vec<_>>())
        };
        let heads: Vec<Vec<f32>> = self.memories[layer].par_iter_mut().enumerate().map(attend_by_head).collect();
        let mut out = Vec::with_capacity(queries.len());
        (0..asking).for_each(|token| heads.iter().for_each(|head| out.extend(&head[token * group..][..group])));
        out
    }

    /// Reads more tokens. For each of the last `predictions` of them, gives the scores of the token to follow.
    pub fn read(&mut self, tokens: &[u32], predictions: usize) -> Outcome<Vec<Vec<f32>>> {
        // An earlier call that failed may have left some layers ahead of others.
        self.truncate(self.seen.len());
        let positions = self.seen.len()..self.seen.len() + tokens.len();
        let turns: Vec<(f32, f32)> = positions
            .flat_map(|position| self.frequencies.iter().map(move |frequency| (position as f32 * frequency).sin_cos()))
            .collect();
        let mut state = self.embedding.lookup(tokens)?;
        for index in 0..self.layers.len() {
            let layer = &self.layers[index];
            let input = normalised(&state, &layer.attention_norm, self.epsilon);
            let keys = self.project(&layer.key, &input, layer.has_positions.then_some(&turns))?;
            let values = self.project(&layer.value, &input, None)?;
            // What the last layer makes of a token serves only to predict the next.
            let idle = if index + 1 == self.layers.len() { tokens.len() - predictions.max(1) } else { 0 };
            let skipped = idle * self.embedding.columns;
            let turns = &turns[idle * self.frequencies.len()..];
            let queries = self.project(&layer.query, &input[skipped..], layer.has_positions.then_some(turns))?;
            let attended = self.attention(index, &queries, &keys, &values);
            state.drain(..skipped);
            let layer = &self.layers[index];
            add(&mut state, &layer.merge.apply(&attended)?);
            let input = normalised(&state, &layer.feed_norm, self.epsilon);
            let mut gated = layer.gate.apply(&input)?;
            let up = layer.up.apply(&input)?;
            gated
                .par_chunks_mut(GATES_A_TASK)
                .zip(up.par_chunks(GATES_A_TASK))
                .for_each(|(gates, ups)| gate(gates, ups));
            add(&mut state, &layer.down.apply(&gated)?);
        }
        self.seen.extend(tokens);
        if predictions == 0 {
            return Ok(Vec::new());
        }
        let output = self.output.as_ref().unwrap_or(&self.embedding);
        let last = normalised(&state[state.len() - predictions * output.columns..], &self.output_norm, self.epsilon);
        Ok(output.apply(&last)?.chunks(output.rows).map(<[f32]>::to_vec).collect())
    }
}
