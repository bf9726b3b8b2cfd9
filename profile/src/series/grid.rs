//! Where the bins of a series begin and end.
//!
//! A bin is a power of two wide and begins at a multiple of its width. So the bins of any two ranks either
//! coincide or nest, and they can be merged without splitting one. Step 0 keeps a bin of its own, because it
//! holds the program's set-up:
//!
//! ```text
//! step      0   1   2   3   4   5   6   7   8   9
//! width 1 | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 |
//! width 2 | 0 | 1 |   2   |   3   |   4   |   5   |
//! width 4 | 0 |     1     |       2       |   3   |
//! ```

use std::ops::Range;

/// What a *position* in a series counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Axis {
    /// Nanoseconds since 1970, so that all ranks begin their bins at the same moments.
    #[default]
    Time,
    /// Steps, from 0. What follows the last call of `step()` lies at the position of the next step.
    Steps,
}

/// The bins that cover some positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grid {
    /// What the positions count.
    pub axis: Axis,
    /// A bin is two to this power wide.
    pub shift: u32,
    /// The first position.
    pub start: u64,
    /// The position after the last.
    pub end: u64,
}

impl Grid {
    /// No series has more bins.
    pub const MAX_BINS: usize = 128;
    pub(crate) const MAX_SHIFT: u32 = u64::BITS - 1;

    /// The number of the bin at `position`, if bins were counted from position 0.
    fn slot(self, position: u64) -> u64 {
        let follows_step_0 = self.axis == Axis::Steps && position > 0 && self.shift > 0;
        (position >> self.shift) + u64::from(follows_step_0)
    }

    /// The number of bins.
    #[must_use]
    pub fn len(self) -> usize {
        if self.is_empty() { 0 } else { self.bin_of(self.end - 1).saturating_add(1) }
    }

    /// Whether it covers no position.
    #[must_use]
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// The bin at `position`.
    #[must_use]
    pub fn bin_of(self, position: u64) -> usize {
        self.slot(position).saturating_sub(self.slot(self.start)).try_into().unwrap_or(usize::MAX)
    }

    /// The first position after `position` at which a bin begins.
    #[must_use]
    pub fn next_edge(self, position: u64) -> u64 {
        match (self.axis, position) {
            (Axis::Steps, 0) => 1,
            _ => (position | ((1 << self.shift) - 1)).saturating_add(1),
        }
    }

    /// The positions of each bin.
    pub fn bins(self) -> impl Iterator<Item = Range<u64>> {
        let from = move |start: u64| {
            (start < self.end).then(|| start..self.next_edge(start).min(self.end))
        };
        std::iter::successors(from(self.start), move |bin| from(bin.end))
    }

    /// The same positions in bins that are twice as wide.
    #[must_use]
    pub fn widened(self) -> Self {
        Self { shift: (self.shift + 1).min(Self::MAX_SHIFT), ..self }
    }

    /// The grid, widened until it has at most `bins` bins. Three always suffice.
    #[must_use]
    pub fn limited_to(mut self, bins: usize) -> Self {
        while self.len() > bins && self.shift < Self::MAX_SHIFT {
            self = self.widened();
        }
        self
    }

    /// The finest grid in which the bins of both nest. They have one axis, and neither is empty.
    #[must_use]
    pub fn covering(self, other: Self) -> Self {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        Self { shift: self.shift.max(other.shift), start, end, ..self }.limited_to(Self::MAX_BINS)
    }

    /// For each bin, the one of `outer` in which it lies.
    #[must_use]
    pub fn places_in(self, outer: Self) -> Vec<usize> {
        self.bins().map(|bin| outer.bin_of(bin.start)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn step_0_keeps_its_own_bin() {
        let grid = Grid { axis: Axis::Steps, shift: 0, start: 0, end: 10 };
        assert_eq!(grid.len(), 10);
        let wide = grid.limited_to(5);
        assert_eq!(wide.bins().collect::<Vec<_>>(), [0..1, 1..4, 4..8, 8..10]);
        assert_eq!(grid.places_in(wide), [0, 1, 1, 1, 2, 2, 2, 2, 3, 3]);
    }

    #[test]
    fn any_positions_fit_in_three_bins() {
        for axis in [Axis::Time, Axis::Steps] {
            let grid = Grid { axis, shift: 0, start: 0, end: u64::MAX }.limited_to(3);
            assert!(grid.len() <= 3 && grid.bins().count() == grid.len());
        }
    }
}
