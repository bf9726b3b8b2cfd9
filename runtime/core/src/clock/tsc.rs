//! The x86 time-stamp counter.
//!
//! This is the instruction that `quanta::Clock::raw` executes. A `quanta::Clock` cannot be had
//! without calibrating, which takes up to 200 ms when many ranks start at once, so the default
//! source reads the counter here.

#![allow(unsafe_code)]

pub(super) const AVAILABLE: bool = cfg!(target_arch = "x86_64");

/// There is no fence, which would add a third to the cost of a call. `recorder::costs` makes up for that.
#[inline(always)]
pub(super) fn read() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has `rdtsc`, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
