//! Thirty-two rows times thirty-two tokens at a time, in the matrix unit of recent Xeons.
//!
//! Weights are widened to `bf16` with their scale, so that a sum stays in its tile from one block to the next.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::transmute;
use std::sync::LazyLock;

use super::{BLOCK, BLOCK_BYTES, Kernel};

const SIDE: usize = 16;
const GROUP: usize = 2 * SIDE;
/// So many blocks of all the tokens stay in the cache while a task's rows pass over them.
const BLOCKS_A_PASS: usize = 64;

pub(super) struct Amx;

/// Pairs of `bf16`. Weights have a line for each row, and tokens a line for each pair of columns.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Tile([[u32; SIDE]; SIDE]);

#[repr(align(64))]
struct Shapes([u8; 64]);

/// Linux lets a process use the tiles only once it has asked.
fn is_permitted() -> bool {
    const REQUEST_PERMISSION: libc::c_long = 0x1023;
    const TILE_DATA: libc::c_long = 18;
    const TILES_WITH_BF16: u32 = 1 << 24 | 1 << 22;
    is_x86_feature_detected!("avx512bf16")
        && __cpuid_count(7, 0).edx & TILES_WITH_BF16 == TILES_WITH_BF16
        && unsafe { libc::syscall(libc::SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) } == 0
}

/// Gives each of this thread's eight tiles sixteen lines of 64 bytes.
fn shape_tiles() {
    let mut shapes = Shapes([0; 64]);
    shapes.0[0] = 1;
    for tile in 0..8 {
        shapes.0[16 + 2 * tile] = 64;
        shapes.0[48 + tile] = SIDE as u8;
    }
    unsafe { asm!("ldtilecfg [{}]", in(reg) shapes.0.as_ptr(), options(nostack, readonly)) }
}

#[inline(always)]
fn rounded_to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16
}

#[target_feature(enable = "avx512f,avx512bf16,f16c")]
fn widened(block: &[u8; BLOCK_BYTES]) -> [u32; SIDE] {
    let scale = _mm512_cvtph_ps(_mm256_set1_epi16(i16::from_le_bytes([block[0], block[1]])));
    let half = |start: usize| {
        let bytes = unsafe { _mm_loadu_si128(block[start..].as_ptr().cast()) };
        _mm512_mul_ps(_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(bytes)), scale)
    };
    unsafe { transmute(_mm512_cvtne2ps_pbh(half(2 + SIDE), half(2))) }
}

/// Adds the products to the first thirty-two numbers of thirty-two lines, each of `width`.
fn add_products(rows: &[[Tile; 2]], tokens: &[[Tile; 2]], sums: &mut [f32], width: usize) {
    assert!(sums.len() >= (GROUP - 1) * width + GROUP);
    let upper = sums.as_mut_ptr();
    let lower = upper.wrapping_add(SIDE * width);
    let stride = width * size_of::<f32>();
    unsafe {
        asm!(
            "tileloadd tmm0, [{upper} + {stride}]", "tileloadd tmm1, [{upper} + {stride} + 64]",
            "tileloadd tmm2, [{lower} + {stride}]", "tileloadd tmm3, [{lower} + {stride} + 64]",
            upper = in(reg) upper, lower = in(reg) lower, stride = in(reg) stride, options(nostack, readonly),
        );
        for (rows, tokens) in rows.iter().zip(tokens) {
            asm!(
                "tileloadd tmm4, [{rows} + {line}]", "tileloadd tmm6, [{tokens} + {line}]", "tdpbf16ps tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{tokens} + {line} + 1024]", "tdpbf16ps tmm1, tmm4, tmm7",
                "tileloadd tmm5, [{rows} + {line} + 1024]", "tdpbf16ps tmm2, tmm5, tmm6", "tdpbf16ps tmm3, tmm5, tmm7",
                rows = in(reg) rows.as_ptr(), tokens = in(reg) tokens.as_ptr(), line = in(reg) 64_usize,
                options(nostack, readonly),
            );
        }
        asm!(
            "tilestored [{upper} + {stride}], tmm0", "tilestored [{upper} + {stride} + 64], tmm1",
            "tilestored [{lower} + {stride}], tmm2", "tilestored [{lower} + {stride} + 64], tmm3",
            upper = in(reg) upper, lower = in(reg) lower, stride = in(reg) stride, options(nostack),
        );
    }
}

#[target_feature(enable = "avx512f,avx512bf16,f16c")]
fn apply(weights: &[[u8; BLOCK_BYTES]], blocks: usize, inputs: &[Vec<[Tile; 2]>], out: &mut [f32]) {
    let width = inputs.len() * GROUP;
    let mut panel = vec![[Tile::default(); 2]; blocks.min(BLOCKS_A_PASS)];
    shape_tiles();
    for first in (0..blocks).step_by(BLOCKS_A_PASS) {
        let pass = first..blocks.min(first + BLOCKS_A_PASS);
        for (rows, out) in weights.chunks(GROUP * blocks).zip(out.chunks_mut(GROUP * width)) {
            for (index, row) in rows.chunks(blocks).enumerate() {
                for (block, tiles) in row[pass.clone()].iter().zip(&mut panel) {
                    _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(block).wrapping_add(2 * blocks).cast());
                    tiles[index / SIDE].0[index % SIDE] = widened(block);
                }
            }
            for (index, input) in inputs.iter().enumerate() {
                add_products(&panel, &input[pass.clone()], &mut out[index * GROUP..], width);
            }
        }
    }
    unsafe { asm!("tilerelease", options(nostack, nomem)) }
}

impl Kernel for Amx {
    const TOKENS: usize = GROUP;
    const ROWS_A_TASK: usize = 8 * GROUP;
    type Input = Vec<[Tile; 2]>;

    fn is_available() -> bool {
        static IS_PERMITTED: LazyLock<bool> = LazyLock::new(is_permitted);
        *IS_PERMITTED
    }

    #[inline(always)]
    fn prepare(tokens: &[f32], columns: usize) -> Self::Input {
        let mut blocks = vec![[Tile::default(); 2]; columns / BLOCK];
        for (block, tiles) in blocks.iter_mut().enumerate() {
            for (index, token) in tokens.chunks(columns).enumerate() {
                let pairs = token[block * BLOCK..][..BLOCK].as_chunks().0;
                for (line, &[first, second]) in tiles[index / SIDE].0.iter_mut().zip(pairs) {
                    line[index % SIDE] = rounded_to_bf16(first) | rounded_to_bf16(second) << 16;
                }
            }
        }
        blocks
    }

    fn apply(weights: &[u8], columns: usize, inputs: &[Self::Input], out: &mut [f32]) {
        assert!(Self::is_available());
        // A tile is stored whole, so rows that do not fill their last group need more room.
        let room = out.len().next_multiple_of(GROUP * GROUP * inputs.len());
        if room == out.len() {
            return unsafe { apply(weights.as_chunks().0, columns / BLOCK, inputs, out) };
        }
        let mut sums = vec![0.0; room];
        unsafe { apply(weights.as_chunks().0, columns / BLOCK, inputs, &mut sums) };
        out.copy_from_slice(&sums[..out.len()]);
    }
}
