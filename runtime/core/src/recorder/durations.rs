//! A histogram that is quick to add to and small enough for each path of each thread, with buckets
//! under 0.8% wide.
//!
//! It has 16-bit counters for the buckets that lie wholly between its minimum and maximum. A value that
//! finds a counter is thus no new extreme, and needs no other test. All else goes to a sparse histogram:
//! the extremes, what overflows a counter, and the first values, since most paths never get many.

use timed_state_profile::Histogram;

use crate::clock::Ticks;

/// Added to each value: zero has no octave, and the lowest ones would be nearly all empty buckets.
const OFFSET: f64 = 16.0;
/// Leaves a float's exponent and seven bits of its mantissa.
const SHIFT: u32 = 45;
/// This many values go to the sparse histogram before there are any counters.
const SPARSE_VALUES: u32 = 64;

#[derive(Default)]
pub(super) struct Durations {
    /// The bucket of the first counter.
    first: usize,
    counts: Box<[u16]>,
    sparse: Option<Box<Sparse>>,
}

struct Sparse {
    histogram: Histogram,
    values: u32,
    min: u64,
    max: u64,
}

/// A negative value counts as zero.
#[inline(always)]
fn bucket_of(value: i64) -> usize {
    let shifted = value as f64 + OFFSET;
    // Unlike `f64::max`, this is one instruction.
    let shifted = if shifted > OFFSET { shifted } else { OFFSET };
    (shifted.to_bits() >> SHIFT) as usize
}

/// The lowest whole value that is in `bucket` or above it.
fn lowest(bucket: usize) -> u64 {
    let value = f64::from_bits((bucket as u64) << SHIFT) - OFFSET;
    value as u64 + u64::from(value > (value as u64) as f64)
}

fn middle_of(bucket: usize) -> u64 {
    lowest(bucket) + (lowest(bucket + 1) - lowest(bucket)).saturating_sub(1) / 2
}

impl Durations {
    /// Counts `value` `times` times. A negative value counts as zero.
    #[inline(always)]
    pub(super) fn record(&mut self, value: i64, times: u32) {
        match u16::try_from(times) {
            Ok(times) if self.try_record(value, times) => {}
            Ok(times) => self.finish_recording(value, times),
            Err(_) => self.record_sparsely(value, times),
        }
    }

    /// The quick part of `record`. If it returns false, `finish_recording` must follow.
    #[inline(always)]
    pub(super) fn try_record(&mut self, value: i64, times: u16) -> bool {
        self.counts.get_mut(bucket_of(value).wrapping_sub(self.first)).is_some_and(|count| {
            *count = count.wrapping_add(times);
            *count >= times
        })
    }

    #[cold]
    pub(super) fn finish_recording(&mut self, value: i64, times: u16) {
        let has_overflowed = bucket_of(value).wrapping_sub(self.first) < self.counts.len();
        self.record_sparsely(value, if has_overflowed { 1 << u16::BITS } else { times.into() });
    }

    fn record_sparsely(&mut self, value: i64, times: u32) {
        let value = value.clamp(0, 1 << 62) as u64;
        let first = || {
            Box::new(Sparse { histogram: Histogram::default(), values: 0, min: value, max: value })
        };
        let sparse = self.sparse.get_or_insert_with(first);
        sparse.histogram.record(middle_of(bucket_of(value as i64)), times.into());
        (sparse.min, sparse.max) = (sparse.min.min(value), sparse.max.max(value));
        sparse.values = sparse.values.saturating_add(1);
        if sparse.values >= SPARSE_VALUES {
            let first =
                sparse.min.checked_sub(1).map_or(bucket_of(0), |below| bucket_of(below as i64) + 1);
            let end = bucket_of(sparse.max as i64 + 1);
            self.widen(first..end);
        }
    }

    /// Gives counters to `buckets`, which include all that have them.
    fn widen(&mut self, buckets: std::ops::Range<usize>) {
        if buckets.len() > self.counts.len() {
            let mut counts = vec![0; buckets.len()].into_boxed_slice();
            let offset =
                self.first.saturating_sub(buckets.start).min(counts.len() - self.counts.len());
            counts[offset..][..self.counts.len()].copy_from_slice(&self.counts);
            (self.first, self.counts) = (buckets.start, counts);
        }
    }

    pub(super) fn longest(&self) -> Ticks {
        Ticks(self.sparse.as_ref().map_or(0, |sparse| sparse.max as i64))
    }

    /// `sum` replaces the one that the buckets give, where the caller knows it exactly.
    pub(super) fn to_histogram(&self, sum: Option<u64>) -> Histogram {
        let counted = (self.first..).zip(&self.counts).filter(|&(_, &count)| count > 0);
        let mut histogram = Histogram::of_ascending(
            counted.map(|(bucket, &count)| (middle_of(bucket), count.into())),
        );
        if let Some(sparse) = &self.sparse {
            histogram.merge(&sparse.histogram);
            histogram.set_exact(sparse.min, sparse.max, sum.unwrap_or(histogram.sum()));
        }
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
            assert!(middle_of(bucket_of(value as i64)).abs_diff(value) <= value / 190, "{value}");
        }
    }

    #[test]
    fn the_extremes_are_exact_however_they_creep() {
        let mut rng = fastrand::Rng::with_seed(2);
        for middle in [0, 40, 130, 5000, 1 << 40] {
            let values: Vec<u64> = (1..3000)
                .map(|reach| (middle + rng.u64(..reach)).saturating_sub(rng.u64(..reach) / 9))
                .collect();
            let mut durations = Durations::default();
            for (count, &value) in (1..).zip(&values) {
                durations.record(value as i64, 1);
                if count % 37 == 0 {
                    let (histogram, seen) = (durations.to_histogram(None), &values[..count]);
                    assert_eq!(histogram.count(), count as u64);
                    assert_eq!(
                        [histogram.min(), histogram.max()],
                        [*seen.iter().min().unwrap(), *seen.iter().max().unwrap()]
                    );
                }
            }
        }
    }

    #[test]
    fn counts_survive_overflow_and_widening() {
        let mut durations = Durations::default();
        (0..200_000).for_each(|_| durations.record(5000, 1));
        durations.record(0, 1);
        durations.record(1 << 50, 65_536);
        (0..200_000).for_each(|_| durations.record(5000, 1));
        let histogram = durations.to_histogram(None);
        assert_eq!((histogram.count(), histogram.min(), histogram.max()), (465_537, 0, 1 << 50));
        assert!(histogram.quantile(0.5).abs_diff(5000) < 40);
    }
}
