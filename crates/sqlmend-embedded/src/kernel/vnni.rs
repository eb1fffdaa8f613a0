//! Sixteen tokens at a time, one in each lane of an AVX-512 vector.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{BLOCK, BLOCK_BYTES, Kernel, quantise};

const LANES: usize = 16;
/// Enough sums in flight to hide the instruction's latency.
const ROWS: usize = 4;

pub(super) struct Vnni;

/// One block of every token.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Tokens {
    values: [[[i8; 4]; LANES]; BLOCK / 4],
    scales: [f32; LANES],
    /// The instruction takes unsigned weights, so 128 is added to each. This takes that out again.
    corrections: [i32; LANES],
}

#[derive(Clone, Copy, Default)]
struct Weights {
    values: [i32; BLOCK / 4],
    scale: f32,
}

#[target_feature(enable = "avx512f,avx512vnni,f16c")]
fn apply(weights: &[u8], blocks: usize, inputs: &[Vec<Tokens>], out: &mut [f32]) {
    let (mut panel, width) = (vec![[Weights::default(); ROWS]; blocks], inputs.len() * LANES);
    for (rows, out) in weights.as_chunks::<BLOCK_BYTES>().0.chunks(ROWS * blocks).zip(out.chunks_mut(ROWS * width)) {
        for (index, row) in rows.chunks(blocks).enumerate() {
            for (block, slots) in row.iter().zip(&mut panel) {
                let unsigned = _mm256_xor_si256(
                    unsafe { _mm256_loadu_si256(block[2..].as_ptr().cast()) },
                    _mm256_set1_epi8(i8::MIN),
                );
                let scale = _mm_cvtss_f32(_mm_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes([block[0], block[1]]))));
                slots[index] = Weights { values: unsafe { transmute::<__m256i, [i32; 8]>(unsigned) }, scale };
            }
        }
        for (group, input) in inputs.iter().enumerate() {
            let mut sums = [_mm512_setzero_ps(); ROWS];
            for (index, (weights, tokens)) in panel.iter().zip(input).enumerate() {
                // The next rows arrive from memory while these are multiplied.
                let ahead = rows.as_ptr_range().end.wrapping_add(ROWS * index).cast::<i8>();
                [0, 64, 128].into_iter().for_each(|offset| _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(offset)));
                let mut products = [unsafe { _mm512_loadu_si512(tokens.corrections.as_ptr().cast()) }; ROWS];
                for (part, values) in tokens.values.iter().enumerate() {
                    let values = unsafe { _mm512_loadu_si512(values.as_ptr().cast()) };
                    for row in 0..ROWS {
                        products[row] =
                            _mm512_dpbusd_epi32(products[row], _mm512_set1_epi32(weights[row].values[part]), values);
                    }
                }
                let scales = unsafe { _mm512_loadu_ps(tokens.scales.as_ptr()) };
                for row in 0..ROWS {
                    sums[row] = _mm512_fmadd_ps(
                        _mm512_cvtepi32_ps(products[row]),
                        _mm512_mul_ps(scales, _mm512_set1_ps(weights[row].scale)),
                        sums[row],
                    );
                }
            }
            for (out, sum) in out.chunks_mut(width).zip(sums) {
                out[group * LANES..][..LANES].copy_from_slice(&unsafe { transmute::<__m512, [f32; LANES]>(sum) });
            }
        }
    }
}

impl Kernel for Vnni {
    const TOKENS: usize = LANES;
    type Input = Vec<Tokens>;

    fn is_available() -> bool {
        is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("f16c")
    }

    fn prepare(tokens: &[f32], columns: usize) -> Self::Input {
        let mut blocks = vec![Tokens::default(); columns / BLOCK];
        for (lane, token) in tokens.chunks(columns).enumerate() {
            for (all, own) in blocks.iter_mut().zip(token.chunks(BLOCK).map(quantise)) {
                all.values.iter_mut().zip(own.values.as_chunks().0).for_each(|(lanes, four)| lanes[lane] = *four);
                all.scales[lane] = own.scale;
                all.corrections[lane] = -128 * own.values.iter().copied().map(i32::from).sum::<i32>();
            }
        }
        blocks
    }

    fn apply(weights: &[u8], columns: usize, inputs: &[Self::Input], out: &mut [f32]) {
        assert!(Self::is_available());
        unsafe { apply(weights, columns / BLOCK, inputs, out) }
    }
}
