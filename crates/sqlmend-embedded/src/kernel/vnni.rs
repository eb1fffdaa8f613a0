//! Sixteen tokens at a time, one in each lane of an AVX-512 vector.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{BLOCK, BLOCK_BYTES, Kernel, quantise};

const LANES: usize = 16;
/// With two inputs at a time, this fills the registers.
const ROWS: usize = 6;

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

/// A panel's rows times `N` inputs. Meanwhile the bytes from `ahead` on arrive from memory, `stride` for each block.
#[target_feature(enable = "avx512f,avx512vnni")]
fn products<const N: usize>(
    panel: &[[Weights; ROWS]],
    inputs: [&[Tokens]; N],
    ahead: *const u8,
    stride: usize,
) -> [[__m512; N]; ROWS] {
    let mut sums = [[_mm512_setzero_ps(); N]; ROWS];
    let inputs = inputs.map(|input| &input[..panel.len()]);
    for (index, weights) in panel.iter().enumerate() {
        for offset in (0..stride).step_by(64) {
            _mm_prefetch::<_MM_HINT_T1>(ahead.wrapping_add(index * stride + offset).cast());
        }
        let mut whole = [[_mm512_setzero_si512(); N]; ROWS];
        for input in 0..N {
            let correction = unsafe { _mm512_loadu_si512(inputs[input][index].corrections.as_ptr().cast()) };
            whole.iter_mut().for_each(|row| row[input] = correction);
        }
        for part in 0..BLOCK / 4 {
            let mut values = [_mm512_setzero_si512(); N];
            for input in 0..N {
                values[input] = unsafe { _mm512_loadu_si512(inputs[input][index].values[part].as_ptr().cast()) };
            }
            for row in 0..ROWS {
                let four = _mm512_set1_epi32(weights[row].values[part]);
                for input in 0..N {
                    whole[row][input] = _mm512_dpbusd_epi32(whole[row][input], four, values[input]);
                }
            }
        }
        for input in 0..N {
            let scales = unsafe { _mm512_loadu_ps(inputs[input][index].scales.as_ptr()) };
            for row in 0..ROWS {
                let scale = _mm512_mul_ps(scales, _mm512_set1_ps(weights[row].scale));
                sums[row][input] = _mm512_fmadd_ps(_mm512_cvtepi32_ps(whole[row][input]), scale, sums[row][input]);
            }
        }
    }
    sums
}

#[target_feature(enable = "avx512f,avx512vnni,f16c")]
fn apply(weights: &[u8], blocks: usize, inputs: &[Vec<Tokens>], out: &mut [f32]) {
    let mut panel = vec![[Weights::default(); ROWS]; blocks];
    let width = inputs.len() * LANES;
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
        let stride = (ROWS * BLOCK_BYTES).div_ceil(inputs.len().div_ceil(2));
        for (pass, inputs) in inputs.chunks(2).enumerate() {
            let ahead = rows.as_ptr_range().end.cast::<u8>().wrapping_add(pass * stride * blocks);
            let mut store = |row: usize, sums: &[__m512]| {
                let places = out.get_mut(row * width + pass * 2 * LANES..).unwrap_or_default().as_chunks_mut().0;
                places
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(place, sum)| *place = unsafe { transmute::<__m512, [f32; LANES]>(*sum) });
            };
            match inputs {
                [a, b] => {
                    products(&panel, [a, b], ahead, stride).iter().enumerate().for_each(|(row, sums)| store(row, sums))
                }
                _ => products(&panel, [&inputs[0]], ahead, stride)
                    .iter()
                    .enumerate()
                    .for_each(|(row, sums)| store(row, sums)),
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

    #[inline(always)]
    fn prepare(tokens: &[f32], columns: usize) -> Self::Input {
        let mut blocks = vec![Tokens::default(); columns / BLOCK];
        for (lane, token) in tokens.chunks(columns).enumerate() {
            for (all, own) in blocks.iter_mut().zip(token.chunks(BLOCK)) {
                let own = quantise(own);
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
