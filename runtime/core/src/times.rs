//! The times of call paths, as plain data.

use std::ops::Add;

use crate::clock::Ticks;

/// A call path's place in its thread's tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct PathIndex(pub u32);

impl PathIndex {
    /// The path of a thread that is in no state.
    pub const ROOT: Self = Self(0);

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a call comes from and goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub(crate) caller: PathIndex,
    pub(crate) path: PathIndex,
    /// Whether no other call of the path is open, so that this one adds to its total.
    pub(crate) outermost: bool,
}

/// A path's two times.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    /// Of its outermost calls.
    pub(crate) total: Ticks,
    /// While it was innermost.
    pub(crate) own: Ticks,
}

/// Adds `length` of calls along `edge` to the paths at its two ends.
pub(crate) fn charge<T>(all: &mut [T], times: fn(&mut T) -> &mut Times, edge: Edge, length: Ticks) {
    times(&mut all[edge.caller.index()]).own -= length;
    let callee = times(&mut all[edge.path.index()]);
    callee.own += length;
    callee.total += if edge.outermost { length } else { Ticks::ZERO };
}

/// Some ticks that were estimated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EstimatedTime {
    pub(crate) ticks: f64,
    pub(crate) variance: f64,
}

impl Add for EstimatedTime {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { ticks: self.ticks + other.ticks, variance: self.variance + other.variance }
    }
}
