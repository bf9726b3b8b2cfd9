//! A histogram that is quick to add to and small enough for each path of each thread: 16-bit
//! counters for just the range seen so far, in buckets under 0.8% wide. What overflows a counter
//! moves to a sparse histogram.

use timed_state_profile::Histogram;

/// Added to each value: zero has no octave, and the lowest ones would be nearly all empty buckets.
const OFFSET: u64 = 16;
/// Leaves a float's exponent and seven bits of its mantissa.
const SHIFT: u32 = 45;
/// The range grows by at least this many buckets.
const MARGIN: usize = 16;

pub(super) struct Durations {
    min: u64,
    max: u64,
    first: usize,
    counts: Box<[u16]>,
    spilled: Option<Box<Histogram>>,
}

impl Default for Durations {
    fn default() -> Self {
        Self { min: u64::MAX, max: 0, first: 0, counts: Box::default(), spilled: None }
    }
}

#[inline(always)]
fn bucket_of(value: u64) -> usize {
    // Signed, because that conversion is one instruction. A negative value gets a bucket that no range has.
    ((value.wrapping_add(OFFSET) as i64 as f64).to_bits() >> SHIFT) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let lowest = |bucket: usize| f64::from_bits((bucket as u64) << SHIFT) as u64;
    (lowest(bucket) + (lowest(bucket + 1) - lowest(bucket)).saturating_sub(1) / 2) - OFFSET
}

impl Durations {
    /// Counts `value` once if that is quick: it is no new extreme, and its counter has room.
    #[inline(always)]
    pub(super) fn try_record(&mut self, value: u64) -> bool {
        if value < self.min || value > self.max {
            return false;
        }
        match self.counts.get_mut(bucket_of(value).wrapping_sub(self.first)) {
            Some(count) if *count != u16::MAX => {
                *count += 1;
                true
            }
            _ => false,
        }
    }

    #[inline]
    pub(super) fn record(&mut self, value: u64) {
        if !self.try_record(value) {
            self.record_many(value, 1);
        }
    }

    pub(super) fn max(&self) -> u64 {
        self.max
    }

    pub(super) fn record_many(&mut self, value: u64, times: u32) {
        let value = value.min(1 << 62);
        (self.min, self.max) = (self.min.min(value), self.max.max(value));
        let bucket = bucket_of(value);
        if bucket.wrapping_sub(self.first) >= self.counts.len() {
            self.widen(bucket);
        }
        let count = &mut self.counts[bucket - self.first];
        let sum = u64::from(*count) + u64::from(times);
        *count = u16::try_from(sum).unwrap_or_else(|_| {
            self.spilled.get_or_insert_default().record(middle_of(bucket), sum);
            0
        });
    }

    fn widen(&mut self, bucket: usize) {
        if self.counts.is_empty() {
            self.first = bucket;
        }
        let end = self.first + self.counts.len();
        let first =
            if bucket < self.first { (bucket - MARGIN).max(bucket_of(0)) } else { self.first };
        let end = if bucket >= end { bucket + MARGIN } else { end };
        let mut counts = vec![0; end - first].into_boxed_slice();
        counts[self.first - first..][..self.counts.len()].copy_from_slice(&self.counts);
        (self.first, self.counts) = (first, counts);
    }

    /// `sum` replaces the one that the buckets give, where the caller knows it exactly.
    pub(super) fn to_histogram(&self, sum: Option<u64>) -> Histogram {
        let mut histogram = Histogram::default();
        for (bucket, &count) in (self.first..).zip(&self.counts).filter(|&(_, &count)| count > 0) {
            histogram.record(middle_of(bucket), count.into());
        }
        if let Some(spilled) = &self.spilled {
            histogram.merge(spilled);
        }
        histogram.set_exact(self.min, self.max, sum.unwrap_or(histogram.sum()));
        histogram
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_within_half_a_percent_of_its_bucket_from_one_tick_to_years() {
        let mut rng = fastrand::Rng::with_seed(1);
        for value in (0..1000).chain((0..10_000).map(|_| rng.u64(..) >> rng.u32(4..64))) {
            assert!(middle_of(bucket_of(value)).abs_diff(value) <= value / 190, "{value}");
        }
    }

    #[test]
    fn counts_survive_overflow_and_widening() {
        let mut durations = Durations::default();
        (0..200_000).for_each(|_| durations.record(5000));
        durations.record(0);
        durations.record_many(1 << 50, 65_536);
        let histogram = durations.to_histogram(None);
        assert_eq!((histogram.count(), histogram.min(), histogram.max()), (265_537, 0, 1 << 50));
        assert!(histogram.quantile(0.5).abs_diff(5000) < 40);
    }
}
