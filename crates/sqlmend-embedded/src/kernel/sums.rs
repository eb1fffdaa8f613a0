//! Sums of products with `bf16` numbers, which is all that attention multiplies.

use super::lanes::LANES;

/// Sixteen numbers in `bf16`.
pub(crate) type Packed = [u16; LANES];

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    use super::{LANES, Packed};

    #[target_feature(enable = "avx512f")]
    pub fn avx512<'a, const N: usize>(
        factors: &[[f32; N]],
        packed: impl Iterator<Item = &'a Packed>,
    ) -> [[f32; LANES]; N] {
        let mut sums = [_mm512_setzero_ps(); N];
        for (factors, packed) in factors.iter().zip(packed) {
            _mm_prefetch::<_MM_HINT_T0>(packed.as_ptr().wrapping_add(1_024).cast());
            let narrow = unsafe { _mm256_loadu_si256(packed.as_ptr().cast()) };
            let wide = _mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(narrow)));
            for index in 0..N {
                sums[index] = _mm512_fmadd_ps(_mm512_set1_ps(factors[index]), wide, sums[index]);
            }
        }
        sums.map(|sum| unsafe { transmute::<__m512, [f32; LANES]>(sum) })
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn avx2<'a, const N: usize>(
        factors: &[[f32; N]],
        packed: impl Iterator<Item = &'a Packed>,
    ) -> [[f32; LANES]; N] {
        let mut sums = [[_mm256_setzero_ps(); 2]; N];
        for (factors, packed) in factors.iter().zip(packed) {
            for half in 0..2 {
                let narrow = unsafe { _mm_loadu_si128(packed[half * 8..].as_ptr().cast()) };
                let wide = _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(narrow)));
                for index in 0..N {
                    sums[index][half] = _mm256_fmadd_ps(_mm256_set1_ps(factors[index]), wide, sums[index][half]);
                }
            }
        }
        sums.map(|sum| unsafe { transmute::<[__m256; 2], [f32; LANES]>(sum) })
    }
}

fn portable<'a, const N: usize>(factors: &[[f32; N]], packed: impl Iterator<Item = &'a Packed>) -> [[f32; LANES]; N] {
    let mut sums = [[0.0; LANES]; N];
    for (factors, packed) in factors.iter().zip(packed) {
        let wide = packed.map(|bits| f32::from_bits(u32::from(bits) << 16));
        for (sums, factor) in sums.iter_mut().zip(factors) {
            sums.iter_mut().zip(wide).for_each(|(sum, number)| *sum += factor * number);
        }
    }
    sums
}

/// For each of `N` series of factors, the sum of each factor times its sixteen numbers.
pub(crate) fn weighted<'a, const N: usize>(
    factors: &[[f32; N]],
    packed: impl Iterator<Item = &'a Packed>,
) -> [[f32; LANES]; N] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return unsafe { x86::avx512(factors, packed) };
    } else if super::is_available() {
        return unsafe { x86::avx2(factors, packed) };
    }
    portable(factors, packed)
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn each_width_gives_the_same_sums() {
        let row = |start: f32| std::array::from_fn(|lane| half::bf16::from_f32(start + lane as f32).to_bits());
        let factors = [[1.0, -2.0], [0.5, 3.0]];
        let packed = [row(1.0), row(-4.0)];
        let plain = portable(&factors, packed.iter());
        assert_eq!((plain[0][0], plain[1][15]), (-1.0, 1.0));
        assert_eq!(weighted(&factors, packed.iter()), plain);
        assert!(!crate::kernel::is_available() || unsafe { x86::avx2(&factors, packed.iter()) } == plain);
    }
}
