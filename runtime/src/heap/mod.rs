//! How much heap is in use, and which states hold it.

pub(crate) mod level;
pub(crate) mod owners;

use timed_state_core::boundary::{Uncounted, compute};

/// The most that one copy's allocator has had in use.
#[derive(Default)]
pub(crate) struct Peak {
    pub(crate) bytes: u64,
    pub(crate) owners: Vec<(owners::Owner, u64)>,
}

impl Peak {
    pub(crate) fn of_this_copy() -> Self {
        match level::peak_bytes() {
            0 => Self::default(),
            bytes => Self { bytes, owners: owners::at_peak(bytes) },
        }
    }
}

/// Data of ours that the program holds, such as a snapshot. Using, cloning and dropping it charge
/// no allocation to a state.
pub(crate) struct Internal<T> {
    value: T,
    /// Set by `drop`. Fields drop in order, so it outlasts the value.
    dropping: Option<Uncounted>,
}

impl<T> Internal<T> {
    pub(crate) fn new(make: impl FnOnce() -> T) -> Self {
        Self { value: compute(make), dropping: None }
    }

    pub(crate) fn with<'a, R>(&'a self, work: impl FnOnce(&'a T) -> R) -> R {
        compute(|| work(&self.value))
    }

    pub(crate) fn change(&mut self, work: impl FnOnce(&mut T)) {
        compute(|| work(&mut self.value));
    }
}

impl<T: Clone> Clone for Internal<T> {
    fn clone(&self) -> Self {
        Self::new(|| self.value.clone())
    }
}

impl<T> Drop for Internal<T> {
    fn drop(&mut self) {
        self.dropping = Some(Uncounted::begin());
    }
}
