//! One figure in each bin of a series.

use std::ops::Range;

/// A whole number that a [`Track`] can hold.
pub trait Figure: Copy + Default + Ord + Into<u128> {
    /// The sum, cut off at the largest value.
    #[must_use]
    fn plus(self, other: Self) -> Self;

    /// The difference, cut off at zero.
    #[must_use]
    fn minus(self, other: Self) -> Self;
}

macro_rules! figures {
    ($($type:ty),*) => {$(
        impl Figure for $type {
            #[inline]
            fn plus(self, other: Self) -> Self {
                self.saturating_add(other)
            }

            #[inline]
            fn minus(self, other: Self) -> Self {
                self.saturating_sub(other)
            }
        }
    )*};
}

figures!(u64, u128);

/// A figure for each bin. The zeros at its end are not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Track<T = u64>(pub(crate) Vec<T>);

impl<T: Figure> Track<T> {
    /// The bins of a running sum that had the `readings` at the ends of all bins but the last, and has now reached
    /// `total`. They add up to that exactly, even if an estimate among the readings was too high or fell again.
    pub fn of_running_sum(readings: impl IntoIterator<Item = T>, total: T) -> Self {
        let mut before = T::default();
        let growth = |reading: T| {
            let reached = reading.clamp(before, total);
            reached.minus(std::mem::replace(&mut before, reached))
        };
        readings.into_iter().chain([total]).map(growth).collect()
    }

    /// The figure of `bin`.
    #[must_use]
    pub fn get(&self, bin: usize) -> T {
        self.0.get(bin).copied().unwrap_or_default()
    }

    /// The sum over some bins.
    #[must_use]
    #[inline(never)]
    pub fn sum_of(&self, bins: Range<usize>) -> T {
        self.0.iter().take(bins.end).skip(bins.start).fold(T::default(), |sum, &own| sum.plus(own))
    }

    /// The sum over all bins.
    #[must_use]
    pub fn sum(&self) -> T {
        self.sum_of(0..self.0.len())
    }

    /// Whether every figure is zero.
    #[must_use]
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a track that has the same bins.
    #[inline(never)]
    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), T::default());
        self.0.iter_mut().zip(&other.0).for_each(|(own, &more)| *own = own.plus(more));
    }

    /// Adds a track whose bins have the `places` here.
    #[inline(never)]
    pub(crate) fn add_at(&mut self, other: &Self, places: &[usize]) {
        let Some(last) = places.iter().take(other.0.len()).next_back() else { return };
        self.0.resize(self.0.len().max(last + 1), T::default());
        for (&place, &more) in places.iter().zip(&other.0) {
            self.0[place] = self.0[place].plus(more);
        }
    }

    /// The track in a grid in which its bins have these `places`.
    #[must_use]
    pub fn moved_to(&self, places: &[usize]) -> Self {
        let mut moved = Self::default();
        moved.add_at(self, places);
        moved
    }
}

impl<T: Figure> FromIterator<T> for Track<T> {
    fn from_iter<I: IntoIterator<Item = T>>(figures: I) -> Self {
        Self::from(Vec::from_iter(figures))
    }
}

impl<T: Figure> From<Vec<T>> for Track<T> {
    #[inline(never)]
    fn from(mut figures: Vec<T>) -> Self {
        figures
            .truncate(figures.iter().rposition(|&own| own > T::default()).map_or(0, |at| at + 1));
        Self(figures)
    }
}

#[cfg(test)]
mod tests {
    use super::Track;

    #[test]
    fn readings_that_fall_or_overshoot_still_add_up_to_the_total() {
        assert_eq!(Track::<u64>::of_running_sum([2, 5, 4, 9], 12).0, [2, 3, 0, 4, 3]);
        assert_eq!(Track::<u64>::of_running_sum([2, 15, 20], 12).0, [2, 10]);
    }
}
