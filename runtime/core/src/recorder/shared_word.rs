//! A number that one thread changes and others may read at any time.
//!
//! With a single writer, a change needs no atomic read-modify-write, and on x86 compiles to a plain
//! instruction. A reader that sees a value also sees all that the writer did before.

#[cfg(not(loom))]
pub(super) use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

// `tests/loom` includes this file.
#[cfg(loom)]
pub(super) use loom::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use crate::clock::Ticks;

#[derive(Default)]
pub(super) struct SharedWord(AtomicU64);

impl SharedWord {
    #[cfg(not(loom))]
    pub(super) const fn zero() -> Self {
        Self(AtomicU64::new(0))
    }

    /// For a reader.
    #[inline(always)]
    pub(super) fn read(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    /// For the writer, and for a reader that knows the writer to leave it alone. The compiler folds a
    /// plain load into the instruction that uses it, as it does not an atomic one.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(super) fn get(&self) -> u64 {
        #[cfg(loom)]
        // SAFETY: as below, and loom checks that.
        return unsafe { self.0.unsync_load() };
        #[cfg(not(loom))]
        // SAFETY: no other thread writes to the word meanwhile.
        return unsafe { self.0.as_ptr().read() };
    }

    #[inline(always)]
    pub(super) fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    #[inline(always)]
    pub(super) fn add(&self, more: u64) {
        self.set(more.wrapping_add(self.0.load(Ordering::Relaxed)));
    }
}

/// A [`SharedWord`] that holds a length of time.
#[derive(Default)]
pub(super) struct SharedTicks(SharedWord);

impl SharedTicks {
    #[cfg(not(loom))]
    pub(super) const fn zero() -> Self {
        Self(SharedWord::zero())
    }

    pub(super) fn read(&self) -> Ticks {
        Ticks(self.0.read() as i64)
    }

    #[inline(always)]
    pub(super) fn get(&self) -> Ticks {
        Ticks(self.0.get() as i64)
    }

    #[inline(always)]
    pub(super) fn set(&self, ticks: Ticks) {
        self.0.set(ticks.0 as u64);
    }

    #[inline(always)]
    pub(super) fn add(&self, ticks: Ticks) {
        self.0.add(ticks.0 as u64);
    }
}
