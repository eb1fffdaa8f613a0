//! Multiplies by Q8_0 weights with AVX2, where the processor has it.
//!
//! candle's fast kernels need AVX-512 and a second copy of the weights. This one reads the mapped file, and takes
//! several tokens through each weight that it loads.

use half::f16;
use rayon::prelude::*;

pub(crate) const BLOCK: usize = 32;
/// A half-precision scale, then the values.
const BLOCK_BYTES: usize = 2 + BLOCK;
/// Few enough to stay in the cache while all tokens pass over them.
const ROWS_A_TASK: usize = 16;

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

fn quantise(values: &[f32]) -> Block {
    let scale = values.iter().fold(0.0, |largest: f32, value| largest.max(value.abs())) / 127.0;
    let inverse = if scale > 0.0 { scale.recip() } else { 0.0 };
    Block { values: std::array::from_fn(|at| (values[at] * inverse + 0.5f32.copysign(values[at])) as i8), scale }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "vector loads, each within an array of exactly its size")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{BLOCK_BYTES, Block};

    /// One row of weights times `N` tokens.
    #[target_feature(enable = "avx2,fma,f16c")]
    fn dots<const N: usize>(row: &[[u8; BLOCK_BYTES]], tokens: &[Block], out: &mut [f32]) {
        let (mut sums, ones) = ([_mm256_setzero_ps(); N], _mm256_set1_epi16(1));
        for (block, inputs) in row.iter().zip(tokens.as_chunks::<N>().0) {
            _mm_prefetch::<_MM_HINT_T0>(block.as_ptr().wrapping_add(2_048).cast());
            let scale = _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes([block[0], block[1]])));
            let weights = unsafe { _mm256_loadu_si256(block[2..].as_ptr().cast()) };
            let sizes = _mm256_abs_epi8(weights);
            for (sum, input) in sums.iter_mut().zip(inputs) {
                let signed = _mm256_sign_epi8(unsafe { _mm256_loadu_si256(input.values.as_ptr().cast()) }, weights);
                let products = _mm256_cvtepi32_ps(_mm256_madd_epi16(_mm256_maddubs_epi16(sizes, signed), ones));
                *sum = _mm256_fmadd_ps(products, _mm256_mul_ps(scale, _mm256_set1_ps(input.scale)), *sum);
            }
        }
        for (out, sum) in out.iter_mut().zip(sums) {
            let four = _mm_add_ps(_mm256_castps256_ps128(sum), _mm256_extractf128_ps::<1>(sum));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            *out = _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
        }
    }

    /// `tokens` holds the first block of each token, then the second of each, and so on.
    pub(super) fn row_times(row: &[u8], tokens: &[Block], out: &mut [f32]) {
        assert!(super::is_available());
        let row = row.as_chunks().0;
        let kernel =
            [dots::<1>, dots::<2>, dots::<3>, dots::<4>, dots::<5>, dots::<6>, dots::<7>, dots::<8>][out.len() - 1];
        unsafe { kernel(row, tokens, out) }
    }
}

#[cfg(target_arch = "x86_64")]
use avx2::row_times;

#[cfg(not(target_arch = "x86_64"))]
fn row_times(_: &[u8], _: &[Block], _: &mut [f32]) {
    unreachable!("other processors use candle's kernels")
}

pub(crate) fn is_available() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// For each of the input's vectors, its product with every row.
pub(crate) fn multiply(weights: &[u8], columns: usize, input: &[f32]) -> Vec<f32> {
    const TOKENS_A_PASS: usize = 8;
    let (size, tokens) = (row_bytes(columns), input.len() / columns);
    let interleave = |group: &[f32]| -> Vec<Block> {
        (0..columns / BLOCK)
            .flat_map(|block| group.chunks(columns).map(move |token| quantise(&token[block * BLOCK..][..BLOCK])))
            .collect()
    };
    let groups: Vec<Vec<Block>> = input.par_chunks(TOKENS_A_PASS * columns).map(interleave).collect();
    let rows = weights.len() / size;
    let mut by_row = vec![0.0; rows * tokens];
    by_row.par_chunks_mut(ROWS_A_TASK * tokens).zip(weights.par_chunks(ROWS_A_TASK * size)).for_each(
        |(out, weights)| {
            for (index, group) in groups.iter().enumerate() {
                let own = index * TOKENS_A_PASS..tokens.min((index + 1) * TOKENS_A_PASS);
                weights
                    .chunks(size)
                    .zip(out.chunks_mut(tokens))
                    .for_each(|(row, out)| row_times(row, group, &mut out[own.clone()]));
            }
        },
    );
    let mut by_token = vec![0.0; rows * tokens];
    by_token.par_chunks_mut(TOKENS_A_PASS * rows).enumerate().for_each(|(index, out)| {
        let count = out.len() / rows;
        for (row, sums) in by_row.chunks(tokens).enumerate() {
            (0..count).for_each(|token| out[token * rows + row] = sums[index * TOKENS_A_PASS + token]);
        }
    });
    by_token
}
