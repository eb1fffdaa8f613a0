//! Sixteen tokens at a time, one in each lane of two AVX2 vectors.
//!
//! Weights and inputs are widened to 16 bits. That needs no correction of signs, and a block is scaled once for
//! eight tokens, so a prompt takes a third fewer instructions than in `avx2`.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::avx2::Avx2;
use super::{BLOCK, BLOCK_BYTES, Kernel, quantise};

const LANES: usize = 8;
const VECTORS: usize = 2;
/// More rows would not fit in the registers.
const ROWS: usize = 4;
const PAIRS: usize = BLOCK / 2;

pub(super) struct Avx2Wide;

/// One block of every token.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Tokens {
    pairs: [[[i16; 2]; LANES * VECTORS]; PAIRS],
    scales: [f32; LANES * VECTORS],
}

/// One block of `ROWS` rows.
#[derive(Clone, Copy, Default)]
struct Weights {
    pairs: [[i32; PAIRS]; ROWS],
    scales: [f32; ROWS],
}

#[target_feature(enable = "avx2,f16c")]
fn widened(weights: &[u8], blocks: usize) -> Vec<Weights> {
    let rows = weights.as_chunks::<BLOCK_BYTES>().0.chunks(blocks);
    let mut panels = vec![Weights::default(); rows.len().div_ceil(ROWS) * blocks];
    for (number, row) in rows.enumerate() {
        let panel = &mut panels[number / ROWS * blocks..][..blocks];
        for (block, wide) in row.iter().zip(panel) {
            let first = _mm256_cvtepi8_epi16(unsafe { _mm_loadu_si128(block[2..].as_ptr().cast()) });
            let second = _mm256_cvtepi8_epi16(unsafe { _mm_loadu_si128(block[2 + PAIRS..].as_ptr().cast()) });
            wide.pairs[number % ROWS] = unsafe { transmute::<[__m256i; 2], [i32; PAIRS]>([first, second]) };
            let scale = _mm_set1_epi16(i16::from_le_bytes([block[0], block[1]]));
            wide.scales[number % ROWS] = _mm_cvtss_f32(_mm_cvtph_ps(scale));
        }
    }
    panels
}

#[target_feature(enable = "avx2,fma")]
fn products(panel: &[Weights], input: &[Tokens]) -> [[f32; LANES * VECTORS]; ROWS] {
    let mut sums = [[_mm256_setzero_ps(); VECTORS]; ROWS];
    for (weights, tokens) in panel.iter().zip(input) {
        let mut whole = [[_mm256_setzero_si256(); VECTORS]; ROWS];
        for (pair, values) in tokens.pairs.iter().enumerate() {
            let values = unsafe { transmute::<[[i16; 2]; LANES * VECTORS], [__m256i; VECTORS]>(*values) };
            for (whole, row) in whole.iter_mut().zip(&weights.pairs) {
                let two = _mm256_set1_epi32(row[pair]);
                for vector in 0..VECTORS {
                    whole[vector] = _mm256_add_epi32(whole[vector], _mm256_madd_epi16(two, values[vector]));
                    // Left free to reorder these additions, the compiler runs out of registers.
                    unsafe {
                        std::arch::asm!("/* {} */", inout(ymm_reg) whole[vector], options(nomem, nostack, preserves_flags))
                    };
                }
            }
        }
        let scales = unsafe { transmute::<[f32; LANES * VECTORS], [__m256; VECTORS]>(tokens.scales) };
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                let scale = _mm256_mul_ps(scales[vector], _mm256_set1_ps(weights.scales[row]));
                sums[row][vector] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(whole[row][vector]), scale, sums[row][vector]);
            }
        }
    }
    unsafe { transmute::<[[__m256; VECTORS]; ROWS], [[f32; LANES * VECTORS]; ROWS]>(sums) }
}

impl Kernel for Avx2Wide {
    const TOKENS: usize = LANES * VECTORS;
    const ROWS_A_TASK: usize = 32;
    type Input = Vec<Tokens>;

    fn is_available() -> bool {
        Avx2::is_available()
    }

    #[inline(always)]
    fn prepare(tokens: &[f32], columns: usize) -> Self::Input {
        let mut blocks = vec![Tokens::default(); columns / BLOCK];
        for (lane, token) in tokens.chunks(columns).enumerate() {
            for (all, own) in blocks.iter_mut().zip(token.chunks(BLOCK)) {
                let own = quantise(own);
                for (lanes, pair) in all.pairs.iter_mut().zip(own.values.as_chunks::<2>().0) {
                    lanes[lane] = pair.map(i16::from);
                }
                all.scales[lane] = own.scale;
            }
        }
        blocks
    }

    fn apply(weights: &[u8], columns: usize, inputs: &[Self::Input], out: &mut [f32]) {
        assert!(Self::is_available());
        let blocks = columns / BLOCK;
        let panels = unsafe { widened(weights, blocks) };
        let width = inputs.len() * Self::TOKENS;
        for (index, input) in inputs.iter().enumerate() {
            for (panel, out) in panels.chunks(blocks).zip(out.chunks_mut(ROWS * width)) {
                let sums = unsafe { products(panel, input) };
                for (out, sums) in out.chunks_mut(width).zip(sums) {
                    out[index * Self::TOKENS..][..Self::TOKENS].copy_from_slice(&sums);
                }
            }
        }
    }
}
