//! Multiplies by Q8_0 weights on x86-64, with the widest instructions that the processor has.
//!
//! candle's fast kernels need AVX-512 and a second copy of the weights. These read the mapped file, and take several
//! tokens through each weight that they load.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_variables))]
#![allow(unsafe_code, reason = "vector instructions, used once detected, on arrays of exactly their size")]

#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
mod amx;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx2_wide;
pub(crate) mod lanes;
pub(crate) mod sums;
#[cfg(target_arch = "x86_64")]
mod vnni;

use half::f16;
use rayon::prelude::*;

pub(crate) const BLOCK: usize = 32;
/// A half-precision scale, then the values.
const BLOCK_BYTES: usize = 2 + BLOCK;
/// Up to this many, a kernel that always does sixteen is the slower one.
pub(crate) const FEW_TOKENS: usize = 4;
/// With fewer, widening the weights takes longer than it saves.
const TOKENS_THAT_REPAY_WIDENING: usize = 24;

#[derive(Clone, Copy)]
struct Block {
    values: [i8; BLOCK],
    scale: f32,
}

pub(crate) fn row_bytes(columns: usize) -> usize {
    columns / BLOCK * BLOCK_BYTES
}

pub(crate) fn dequantise(row: &[u8]) -> impl Iterator<Item = f32> {
    row.chunks_exact(BLOCK_BYTES).flat_map(|block| {
        let scale = f16::from_le_bytes([block[0], block[1]]).to_f32();
        block[2..].iter().map(move |&value| f32::from(value as i8) * scale)
    })
}

#[inline(always)]
fn quantise(values: &[f32]) -> Block {
    // Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let values = &values[..BLOCK];
    let scale = f32::from_bits(values.iter().map(|value| value.abs().to_bits()).fold(0, u32::max)) / 127.0;
    let inverse = if scale > 0.0 { scale.recip() } else { 0.0 };
    let mut block = Block { values: [0; BLOCK], scale };
    for (out, value) in block.values.iter_mut().zip(values) {
        *out = (value * inverse + ROUNDER).to_bits() as i8;
    }
    block
}

trait Kernel {
    /// How many tokens one input holds.
    const TOKENS: usize;
    /// Few enough to stay in the cache while all tokens pass over them.
    const ROWS_A_TASK: usize = 96;
    type Input: Send + Sync;

    fn is_available() -> bool;

    fn prepare(tokens: &[f32], columns: usize) -> Self::Input;

    /// For each row of weights, `out` has `TOKENS` places for each input. They start at zero.
    fn apply(weights: &[u8], columns: usize, inputs: &[Self::Input], out: &mut [f32]);
}

fn multiply_with<K: Kernel>(weights: &[u8], columns: usize, input: &[f32]) -> Vec<f32> {
    let inputs: Vec<K::Input> = input
        .par_chunks(K::TOKENS * columns)
        .map(|tokens| {
            lanes::widest(
                #[inline(always)]
                || K::prepare(tokens, columns),
            )
        })
        .collect();
    let rows = weights.len() / row_bytes(columns);
    let width = inputs.len() * K::TOKENS;
    let mut by_row = vec![0.0; rows * width];
    let tasks =
        by_row.par_chunks_mut(K::ROWS_A_TASK * width).zip(weights.par_chunks(K::ROWS_A_TASK * row_bytes(columns)));
    tasks.for_each(|(out, weights)| K::apply(weights, columns, &inputs, out));
    if input.len() == columns {
        return by_row.into_iter().step_by(width).collect();
    }
    let mut by_token = vec![0.0; input.len() / columns * rows];
    // Few at once, because the places that are written to share a set of the cache.
    by_token.par_chunks_mut(8 * rows).enumerate().for_each(|(index, out)| {
        let count = out.len() / rows;
        for (row, sums) in by_row.chunks(width).enumerate() {
            (0..count).for_each(|token| out[token * rows + row] = sums[index * 8 + token]);
        }
    });
    by_token
}

pub(crate) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return avx2::Avx2::is_available();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Few enough that a cancellation is noticed within a few seconds.
pub(crate) fn tokens_a_read() -> usize {
    #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
    if amx::Amx::is_available() {
        return 192;
    }
    96
}

/// For each of the input's vectors, its product with every row.
pub(crate) fn multiply(weights: &[u8], columns: usize, input: &[f32]) -> Vec<f32> {
    #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
    if input.len() > vnni::Vnni::TOKENS * columns && amx::Amx::is_available() {
        return multiply_with::<amx::Amx>(weights, columns, input);
    }
    #[cfg(target_arch = "x86_64")]
    return if vnni::Vnni::is_available() && input.len() > FEW_TOKENS * columns {
        multiply_with::<vnni::Vnni>(weights, columns, input)
    } else if input.len() > TOKENS_THAT_REPAY_WIDENING * columns {
        multiply_with::<avx2_wide::Avx2Wide>(weights, columns, input)
    } else {
        multiply_with::<avx2::Avx2>(weights, columns, input)
    };
    #[cfg(not(target_arch = "x86_64"))]
    unreachable!("other processors use candle's kernels")
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    fn agrees_with_plain_arithmetic<K: Kernel>() {
        let mut random = fastrand::Rng::with_seed(2);
        let rows = 39;
        // More than one pass of any kernel.
        let columns = 66 * BLOCK;
        let block = |_| {
            [f16::from_f32(0.01).to_le_bytes().to_vec(), (0..BLOCK).map(|_| random.i8(-127..) as u8).collect()].concat()
        };
        let weights: Vec<u8> = (0..rows * columns / BLOCK).flat_map(block).collect();
        if K::is_available() {
            for tokens in [1, 7, 16, 35].into_iter() {
                let input: Vec<f32> = (0..tokens * columns).map(|_| random.f32() - 0.5).collect();
                let plain = input.chunks(columns).flat_map(|token| {
                    weights
                        .chunks(row_bytes(columns))
                        .map(move |row| dequantise(row).zip(token).map(|(weight, value)| weight * value).sum::<f32>())
                });
                let errors: Vec<f32> = multiply_with::<K>(&weights, columns, &input)
                    .iter()
                    .zip(plain)
                    .map(|(ours, plain)| (ours - plain).abs())
                    .collect();
                assert!(errors.len() == tokens * rows && errors.iter().all(|&error| error < 0.25), "{tokens} tokens");
            }
        }
    }

    #[test]
    fn each_kernel_that_this_processor_has_is_right() {
        agrees_with_plain_arithmetic::<avx2::Avx2>();
        agrees_with_plain_arithmetic::<avx2_wide::Avx2Wide>();
        agrees_with_plain_arithmetic::<vnni::Vnni>();
        #[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
        agrees_with_plain_arithmetic::<amx::Amx>();
    }
}
