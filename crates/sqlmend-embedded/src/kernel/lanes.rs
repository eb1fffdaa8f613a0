//! Plain arithmetic in a shape that the compiler vectorises, built once for each width of vector.

pub(crate) const LANES: usize = 16;

/// Runs work with the widest vectors that the processor has. The work, and all that it calls, must be inlined.
#[inline(always)]
pub(crate) fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512vl,fma")]
        fn avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "avx2,fma")]
        fn avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl") {
            return unsafe { avx512(work) };
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            return unsafe { avx2(work) };
        }
    }
    work()
}

/// Within three parts in a million. The library's cannot be vectorised.
#[inline(always)]
pub(crate) fn exp(power: f32) -> f32 {
    // Adding this leaves the nearest whole number in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    let doublings = power.clamp(-60.0, 80.0) * std::f32::consts::LOG2_E;
    let rounded = doublings + ROUNDER;
    let rest = (doublings - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let series = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0].into_iter().fold(1.0 / 120.0, |sum, term| sum * rest + term);
    series * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

/// Turns scores into shares of one.
pub(crate) fn softmax(scores: &mut [f32]) {
    // Whole numbers are compared and added, because only their order of working may be changed by the compiler.
    const UNIT: f32 = (1 << 23) as f32;
    let ordered = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    widest(
        #[inline(always)]
        || {
            let mut highest = i32::MIN;
            for score in &*scores {
                highest = highest.max(ordered(score.to_bits() as i32));
            }
            let highest = f32::from_bits(ordered(highest) as u32);
            let mut total = 0;
            for score in &mut *scores {
                *score = exp(*score - highest);
                total += u64::from((*score + 1.0).to_bits() - 1f32.to_bits());
            }
            let scale = UNIT / total as f32;
            for score in scores {
                *score *= scale;
            }
        },
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_library() {
        for power in (-590..790).map(|tenths| tenths as f32 / 10.0) {
            assert!((super::exp(power) / power.exp() - 1.0).abs() < 2e-5, "{power}");
        }
    }
}
