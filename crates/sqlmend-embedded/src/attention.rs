//! One head's keys and values, and what queries take from them.

use std::io::{self, Read, Write};

use half::bf16;

use crate::kernel::lanes::{LANES, softmax};
use crate::kernel::sums::{Packed, weighted};

/// Queries that share each load of a key or a value.
const QUERIES: usize = 8;

/// Held in `bf16`, the precision that these models were trained in.
#[derive(Clone)]
pub(crate) struct Memory {
    /// For each sixteen tokens, their first numbers, then their second, and so on.
    keys: Vec<Packed>,
    /// Token after token.
    values: Vec<Packed>,
    size: usize,
}

impl Memory {
    /// A head's size must be a multiple of `LANES`.
    pub fn new(size: usize) -> Self {
        Self { keys: Vec::new(), values: Vec::new(), size }
    }

    fn tokens(&self) -> usize {
        self.values.len() * LANES / self.size
    }

    pub fn resize(&mut self, tokens: usize) {
        self.keys.resize(tokens.div_ceil(LANES) * self.size, [0; LANES]);
        self.values.resize(tokens * self.size / LANES, [0; LANES]);
    }

    pub fn push(&mut self, key: &[f32], value: &[f32]) {
        let token = self.tokens();
        let pack = |number: &f32| bf16::from_f32(*number).to_bits();
        self.resize(token + 1);
        let tile = &mut self.keys[token / LANES * self.size..];
        tile.iter_mut().zip(key).for_each(|(tokens, number)| tokens[token % LANES] = pack(number));
        let own = &mut self.values.as_flattened_mut()[token * self.size..];
        own.iter_mut().zip(value).for_each(|(packed, number)| *packed = pack(number));
    }

    pub fn save(&self, tokens: usize, file: &mut impl Write) -> io::Result<()> {
        file.write_all(bytemuck::cast_slice(&self.keys[..tokens.div_ceil(LANES) * self.size]))?;
        file.write_all(bytemuck::cast_slice(&self.values[..tokens * self.size / LANES]))
    }

    pub fn saved_bytes(&self, tokens: usize) -> usize {
        (tokens.next_multiple_of(LANES) + tokens) * self.size * size_of::<bf16>()
    }

    pub fn restore(&mut self, tokens: usize, room: usize, file: &mut impl Read) -> io::Result<()> {
        for part in [&mut self.keys, &mut self.values] {
            part.clear();
            part.reserve_exact((tokens + room) * self.size / LANES);
        }
        self.resize(tokens);
        file.read_exact(bytemuck::cast_slice_mut(&mut self.keys))?;
        file.read_exact(bytemuck::cast_slice_mut(&mut self.values))
    }

    fn attend_together<const N: usize>(&self, queries: &[(&[f32], usize)], out: &mut [f32]) {
        let size = self.size;
        let scale = (self.size as f32).sqrt().recip();
        let tokens = queries.iter().map(|(_, visible)| *visible).max().unwrap_or(0);
        let width = tokens.next_multiple_of(LANES);
        let mut numbers = vec![[0.0; N]; size];
        for (query, (own, _)) in queries.iter().enumerate() {
            numbers.iter_mut().zip(*own).for_each(|(all, number)| all[query] = number * scale);
        }
        let mut scores = vec![0.0; N * width];
        for (tile, keys) in self.keys.chunks(size).take(width / LANES).enumerate() {
            let sums = weighted(&numbers, keys.iter());
            for query in 0..N {
                scores[query * width + tile * LANES..][..LANES].copy_from_slice(&sums[query]);
            }
        }
        let mut shares = vec![[0.0; N]; tokens];
        for (query, (scores, (_, visible))) in scores.chunks_mut(width).zip(queries).enumerate() {
            softmax(&mut scores[..*visible]);
            shares.iter_mut().zip(&scores[..*visible]).for_each(|(all, share)| all[query] = *share);
        }
        for part in 0..size / LANES {
            let sums = weighted(&shares, self.values.chunks_exact(size / LANES).map(|value| &value[part]));
            for (out, sums) in out.chunks_mut(size).zip(sums) {
                out[part * LANES..][..LANES].copy_from_slice(&sums);
            }
        }
    }

    /// Each query comes with the number of tokens that it may see.
    pub fn attend(&self, queries: &[(&[f32], usize)]) -> Vec<f32> {
        let mut out = vec![0.0; queries.len() * self.size];
        for (queries, out) in queries.chunks(QUERIES).zip(out.chunks_mut(QUERIES * self.size)) {
            match queries.len() {
                1 => self.attend_together::<1>(queries, out),
                2..=4 => self.attend_together::<4>(queries, out),
                _ => self.attend_together::<QUERIES>(queries, out),
            }
        }
        out
    }
}
