//! Eight tokens at a time, with the lanes of a vector spread over one block of weights.

use std::arch::x86_64::*;

use super::{BLOCK, BLOCK_BYTES, Block, Kernel, quantise, row_bytes};

pub(super) struct Avx2;

/// One row of weights times `N` tokens.
/// `tokens` holds the first block of each token, then the second of each, and so on.
#[target_feature(enable = "avx2,fma,f16c")]
fn dots<const N: usize>(row: &[[u8; BLOCK_BYTES]], tokens: &[Block], out: &mut [f32]) {
    let mut sums = [_mm256_setzero_ps(); N];
    let ones = _mm256_set1_epi16(1);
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

impl Kernel for Avx2 {
    const TOKENS: usize = 8;
    type Input = Vec<Block>;

    fn is_available() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
    }

    fn prepare(tokens: &[f32], columns: usize) -> Self::Input {
        (0..columns / BLOCK)
            .flat_map(|block| tokens.chunks(columns).map(move |token| quantise(&token[block * BLOCK..][..BLOCK])))
            .collect()
    }

    fn apply(weights: &[u8], columns: usize, inputs: &[Self::Input], out: &mut [f32]) {
        assert!(Self::is_available());
        let kernels = [dots::<1>, dots::<2>, dots::<3>, dots::<4>, dots::<5>, dots::<6>, dots::<7>, dots::<8>];
        for (index, input) in inputs.iter().enumerate() {
            let kernel = kernels[input.len() / (columns / BLOCK) - 1];
            for (row, out) in weights.chunks(row_bytes(columns)).zip(out.chunks_mut(inputs.len() * Self::TOKENS)) {
                unsafe { kernel(row.as_chunks().0, input, &mut out[index * Self::TOKENS..]) }
            }
        }
    }
}
