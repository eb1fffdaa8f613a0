//! Intervals, and the test for two runs on the same cases.

use serde::Serialize;

/// For 95% intervals.
const Z: f64 = 1.959_964;

/// A count as a percentage, with Wilson's interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Rate {
    pub count: usize,
    pub of: usize,
    pub percent: f64,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    pub fn new(count: usize, of: usize) -> Self {
        if of == 0 {
            return Self { high: 100.0, ..Self::default() };
        }
        let share = count as f64 / of as f64;
        let total = of as f64;
        let centre = share + Z * Z / (2.0 * total);
        let scale = 1.0 + Z * Z / total;
        let reach = Z * (share * (1.0 - share) / total + Z * Z / (4.0 * total * total)).sqrt();
        Self {
            count,
            of,
            percent: 100.0 * share,
            low: (100.0 * (centre - reach) / scale).max(0.0),
            high: (100.0 * (centre + reach) / scale).min(100.0),
        }
    }
}

/// McNemar's exact test: the chance of so uneven a split of the cases that changed, if neither run is better.
pub fn paired_p(gained: usize, lost: usize) -> f64 {
    let changed = gained + lost;
    let logs = (0..=gained.min(lost)).scan(-(changed as f64) * 2_f64.ln(), |log, taken| {
        let own = *log;
        *log += ((changed - taken) as f64 / (taken + 1) as f64).ln();
        Some(own)
    });
    (2.0 * logs.map(f64::exp).sum::<f64>()).min(1.0)
}

/// The interval for a paired difference, in points, by Agresti and Min's adjustment.
pub fn paired_interval(gained: usize, lost: usize, cases: usize) -> (f64, f64) {
    let up = gained as f64 + 0.5;
    let down = lost as f64 + 0.5;
    let total = cases as f64 + 2.0;
    let centre = (up - down) / total;
    let reach = Z * (up + down - (up - down).powi(2) / total).sqrt() / total;
    ((100.0 * (centre - reach)).max(-100.0), (100.0 * (centre + reach)).min(100.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_come_out() {
        let rate = Rate::new(22, 60);
        assert_eq!(format!("{:.1} {:.1}", rate.low, rate.high), "25.6 49.3");
        assert!(
            (paired_p(9, 1) - 22.0 / 1024.0).abs() < 1e-12 && paired_p(0, 0) == 1.0 && paired_p(3_000, 3_000) > 0.99
        );
        let (low, high) = paired_interval(9, 1, 100);
        assert_eq!(format!("{low:.1} {high:.1}"), "1.7 14.0");
    }
}
