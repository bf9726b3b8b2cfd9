//! How much heap is in use, and whether an allocation is the program's or ours.

pub(crate) mod level;
pub(crate) mod owners;

use std::cell::Cell;

thread_local! {
    static IS_COUNTING: Cell<bool> = const { Cell::new(true) };
}

/// Whether the thread's allocations are the program's, and so are charged to its states.
#[inline(always)]
pub(crate) fn is_counting() -> bool {
    IS_COUNTING.get()
}

/// Runs `work`, whose allocations are ours.
pub(crate) fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    let _uncounted = Uncounted::begin();
    work()
}

/// While this lives, the thread's allocations are charged to no state.
pub(crate) struct Uncounted {
    was_counting: bool,
}

impl Uncounted {
    #[inline(always)]
    pub(crate) fn begin() -> Self {
        Self { was_counting: IS_COUNTING.replace(false) }
    }
}

impl Drop for Uncounted {
    #[inline(always)]
    fn drop(&mut self) {
        IS_COUNTING.set(self.was_counting);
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
        Self { value: uncounted(make), dropping: None }
    }

    pub(crate) fn with<'a, R>(&'a self, work: impl FnOnce(&'a T) -> R) -> R {
        uncounted(|| work(&self.value))
    }

    pub(crate) fn change(&mut self, work: impl FnOnce(&mut T)) {
        uncounted(|| work(&mut self.value));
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
