//! A sparse log-linear histogram.
//!
//! Values below 256 have a bucket each. Every octave above has 128, so the middle of a bucket is
//! within 0.4% of any value in it. Only occupied buckets take memory, which is what allows one
//! histogram for each call path of each thread.

/// Packed, because buckets are most of a profile's memory and padding would add 60% to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(2))]
pub(crate) struct Bucket {
    pub(crate) index: u16,
    pub(crate) count: u64,
}

pub(crate) const fn bucket_of(value: u64) -> u16 {
    let shift = 56 - (value | 128).leading_zeros();
    ((shift << 7) + (value >> shift) as u32) as u16
}

fn middle_of(index: u16) -> u64 {
    let shift = (index >> 7).saturating_sub(1);
    let lowest = u64::from(index - (shift << 7)) << shift;
    lowest + ((1 << shift) - 1) / 2
}

/// The distribution of some durations or sizes, with their exact sum, minimum and maximum.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Histogram {
    /// Ascending, and none is empty.
    pub(crate) buckets: Vec<Bucket>,
    pub(crate) sum: u64,
    pub(crate) min: u64,
    pub(crate) max: u64,
}

impl Histogram {
    /// Counts `value` `count` times.
    pub fn record(&mut self, value: u64, count: u64) {
        if count > 0 {
            self.widen(value, value, value.saturating_mul(count));
            self.add(0, Bucket { index: bucket_of(value), count });
        }
    }

    /// The histogram of some values and their counts, which are above zero. It is quickest if the values ascend.
    pub fn of_ascending(values: impl IntoIterator<Item = (u64, u64)>) -> Self {
        let mut histogram = Self::default();
        for (value, count) in values {
            let bucket = Bucket { index: bucket_of(value), count };
            histogram.widen(value, value, value.saturating_mul(count));
            if histogram.buckets.last().is_none_or(|last| last.index < bucket.index) {
                histogram.buckets.push(bucket);
            } else {
                histogram.add(0, bucket);
            }
        }
        histogram
    }

    /// Replaces the extremes and the sum, for a caller that recorded rounded values.
    pub fn set_exact(&mut self, min: u64, max: u64, sum: u64) {
        if !self.is_empty() {
            (self.min, self.max, self.sum) = (min.min(max), max, sum);
        }
    }

    fn widen(&mut self, min: u64, max: u64, sum: u64) {
        self.min = if self.is_empty() { min } else { self.min.min(min) };
        self.max = self.max.max(max);
        self.sum = self.sum.saturating_add(sum);
    }

    /// Adds a bucket that belongs at `from` or later, and returns where it went.
    fn add(&mut self, from: usize, bucket: Bucket) -> usize {
        let rest = &self.buckets[from..];
        // Indices are distinct, so the place is at most their difference away; where the buckets
        // are dense, as after a few merges, it is exactly there.
        let reach =
            rest.first().map_or(0, |first| usize::from(bucket.index.saturating_sub(first.index)));
        let at = from
            + match rest.get(reach) {
                Some(own) if own.index == bucket.index => reach,
                _ => rest[..reach.min(rest.len())].partition_point(|own| own.index < bucket.index),
            };
        match self.buckets.get_mut(at) {
            Some(own) if own.index == bucket.index => {
                own.count = own.count.saturating_add(bucket.count)
            }
            _ => self.buckets.insert(at, bucket),
        }
        at
    }

    /// Adds all of `other`, without loss.
    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            self.widen(other.min, other.max, other.sum);
            other.buckets.iter().fold(0, |from, &bucket| self.add(from, bucket));
        }
    }

    /// Removes what `earlier` holds. An extreme that `earlier` had already reached is afterwards
    /// known only to the width of a bucket.
    pub fn subtract(&mut self, earlier: &Self) {
        if earlier.is_empty() {
            return;
        }
        self.buckets.retain_mut(|own| {
            if let Ok(at) = earlier.buckets.binary_search_by_key(&own.index, |bucket| bucket.index)
            {
                own.count = own.count.saturating_sub(earlier.buckets[at].count);
            }
            own.count > 0
        });
        let (Some((low, _)), Some((high, _))) = (self.iter().next(), self.iter().next_back())
        else {
            *self = Self::default();
            return;
        };
        let min = if self.min < earlier.min { self.min } else { low };
        let max = if self.max > earlier.max { self.max } else { high };
        self.set_exact(min, max, self.sum.saturating_sub(earlier.sum));
    }

    /// The same distribution with every value multiplied by `factor`.
    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        let mut scaled =
            Self { buckets: Vec::with_capacity(self.buckets.len()), ..Self::default() };
        self.iter().fold(0, |from, (value, count)| {
            scaled.add(from, Bucket { index: bucket_of(scale(value, factor)), count })
        });
        scaled.set_exact(scale(self.min, factor), scale(self.max, factor), scale(self.sum, factor));
        scaled
    }

    /// Each occupied bucket's value and count, ascending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> + use<'_> {
        self.buckets
            .iter()
            .map(|bucket| (middle_of(bucket.index).clamp(self.min, self.max), bucket.count))
    }

    /// Whether nothing was recorded.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    /// How many values were recorded.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |count, bucket| count.saturating_add(bucket.count))
    }

    /// The sum of the values.
    #[must_use]
    pub fn sum(&self) -> u64 {
        self.sum
    }

    /// The smallest value, or 0.
    #[must_use]
    pub fn min(&self) -> u64 {
        self.min
    }

    /// The largest value, or 0.
    #[must_use]
    pub fn max(&self) -> u64 {
        self.max
    }

    /// The smallest value that a share `quantile` of all values do not exceed, or 0.
    #[must_use]
    pub fn quantile(&self, quantile: f64) -> u64 {
        let count = self.count();
        let wanted = (quantile * count as f64).ceil() as u64;
        if wanted >= count {
            return self.max;
        }
        if wanted <= 1 {
            return self.min;
        }
        let mut seen = 0_u64;
        let reached = self.iter().find(|&(_, count)| {
            seen = seen.saturating_add(count);
            seen >= wanted
        });
        reached.map_or(self.max, |(value, _)| value)
    }

    /// The same values in an HdrHistogram of three significant digits.
    #[must_use]
    pub fn to_hdr(&self) -> hdrhistogram::Histogram<u64> {
        // Other HdrHistogram implementations hold values in signed 64-bit integers.
        let limit = u64::MAX >> 2;
        let mut hdr = hdrhistogram::Histogram::new_with_max(self.max.clamp(2, limit), 3)
            .expect("the bounds and the precision are in range");
        hdr.auto(true);
        for (value, count) in self.iter() {
            hdr.saturating_record_n(value.min(limit), count);
        }
        hdr
    }
}

/// `value` times `factor`, rounded. Times that must add up after a change of unit all go through this.
#[must_use]
pub fn scale(value: u64, factor: f64) -> u64 {
    (value as f64 * factor).round() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[u64]) -> Histogram {
        let mut histogram = Histogram::default();
        values.iter().for_each(|&value| histogram.record(value, 1));
        histogram
    }

    fn spread_values(seed: u64) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(seed);
        (0..2000).map(|_| rng.u64(..) >> rng.u32(14..64)).collect()
    }

    #[test]
    fn every_value_is_near_the_middle_of_its_bucket() {
        for value in spread_values(1).into_iter().chain([0, 127, 128, 255, 256, u64::MAX]) {
            assert!(middle_of(bucket_of(value)).abs_diff(value) <= value / 256, "{value}");
        }
    }

    #[test]
    fn quantiles_stay_within_one_percent_through_scaling_and_hdr() {
        let mut values = spread_values(2);
        let histogram = of(&values).scaled(0.385);
        let hdr = histogram.to_hdr();
        values.sort_unstable();
        for percent in [25, 50, 75, 90, 99, 100] {
            let truth = scale(values[percent * 20 - 1], 0.385);
            let quantile = percent as f64 / 100.0;
            assert!(histogram.quantile(quantile).abs_diff(truth) <= truth / 100 + 1);
            assert!(hdr.value_at_quantile(quantile).abs_diff(truth) <= truth / 100 + 1);
        }
        assert_eq!(hdr.len(), 2000);
    }

    #[test]
    fn merging_equals_recording_and_subtracting_undoes_it() {
        let (first, second) = (spread_values(3), spread_values(4));
        let mut merged = of(&first);
        merged.merge(&of(&second));
        assert_eq!(merged, of(&[first.clone(), second.clone()].concat()));
        merged.subtract(&of(&first));
        assert_eq!(merged.buckets, of(&second).buckets);
        assert_eq!(merged.sum(), second.iter().sum::<u64>());
    }

    #[test]
    fn a_difference_forgets_earlier_extremes() {
        let mut later = of(&[1, 1_000_000, 50, 60]);
        later.subtract(&of(&[1, 1_000_000]));
        assert_eq!((later.min(), later.max(), later.count()), (50, 60, 2));
    }
}
