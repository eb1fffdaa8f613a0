//! How many requests each caller may still make.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use crate::locking::locked;

/// For each caller, the requests that they may still make, and when that was.
#[derive(Default)]
pub(crate) struct Buckets(Mutex<HashMap<String, (f64, Instant)>>);

impl Buckets {
    /// A second's worth may come at once.
    pub fn take(&self, key: &str, rate: f64) -> bool {
        let mut buckets = locked(&self.0);
        if buckets.len() > MAX_BUCKETS {
            buckets.retain(|_, (_, then)| then.elapsed().as_secs() < 1);
        }
        let (left, then) = buckets.entry(key.to_owned()).or_insert((rate, Instant::now()));
        *left = rate.min(*left + rate * then.elapsed().as_secs_f64());
        *then = Instant::now();
        let is_allowed = *left >= 1.0;
        *left -= f64::from(u8::from(is_allowed));
        is_allowed
    }
}

pub(crate) const MAX_BUCKETS: usize = 50_000;
