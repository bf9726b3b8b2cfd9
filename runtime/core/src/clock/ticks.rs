//! Moments and lengths of time in the clock's own unit. All arithmetic wraps, as the counter does,
//! so that no reading can make the hot path panic.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

/// One reading of the clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reading(pub u64);

/// A length of time. It can be negative once an estimate of our own cost has been subtracted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticks(pub i64);

impl Ticks {
    pub const ZERO: Self = Self(0);

    pub(crate) fn rounded(ticks: f64) -> Self {
        Self(ticks.round() as i64)
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    /// The number of ticks, or zero if it is negative.
    #[inline(always)]
    pub fn or_zero(self) -> u64 {
        self.0.max(0) as u64
    }
}

impl Sub for Reading {
    type Output = Ticks;

    #[inline(always)]
    fn sub(self, earlier: Self) -> Ticks {
        Ticks(self.0.wrapping_sub(earlier.0) as i64)
    }
}

impl Add for Ticks {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Ticks {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Mul<u64> for Ticks {
    type Output = Self;

    fn mul(self, times: u64) -> Self {
        Self(self.0.wrapping_mul(times as i64))
    }
}

impl AddAssign for Ticks {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Ticks {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Ticks {
    fn sum<I: Iterator<Item = Self>>(lengths: I) -> Self {
        lengths.fold(Self::ZERO, Add::add)
    }
}
