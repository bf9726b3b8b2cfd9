//! *Tallies*: the words in which a thread counts calls that are not timed and belong to no call path.
//!
//! | A state that | has its tally | and a call |
//! |---|---|---|
//! | is compiled as `calls_only` | in a thread-local value of its function | tests one flag of the thread, and adds one |
//! | the budget has turned to counting | in the thread's slot, at the place that its gate gives | adds one, and tests the sign |
//!
//! Only the owning thread writes a tally, and it does so with ordinary instructions. The compiler can then move the
//! addition out of a loop, and still vectorise that. With an atomic, such a loop takes twenty times as long.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;
use std::thread::LocalKey;

/// How many states can have a tally in the slots.
pub const IN_A_SLOT: usize = 512;

#[repr(transparent)]
pub struct Tally(Cell<i64>);

impl Tally {
    #[allow(clippy::new_without_default, reason = "it is only for constants")]
    pub const fn new() -> Self {
        Self(Cell::new(0))
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.0.get() == 0
    }

    /// Counts a call, and returns the new value.
    #[inline(always)]
    pub(crate) fn add(&self) -> i64 {
        self.0.set(self.0.get().wrapping_add(1));
        self.0.get()
    }
}

/// A tally as the ledger of its thread holds it. It has one layout in all copies of this crate.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TallyRef(NonNull<i64>);

// SAFETY: other threads only read it, and do so under the lock of a ledger that its owner empties before it ends.
unsafe impl Send for TallyRef {}

impl TallyRef {
    /// The calling thread's value of `key`. It has no destructor, so it outlives all the thread's hooks.
    pub fn of_function(key: &'static LocalKey<Tally>) -> Self {
        key.with(|tally| Self(NonNull::from(tally).cast()))
    }

    /// `tally` is in the calling thread's slot.
    pub(crate) fn in_slot(tally: &'static Tally) -> Self {
        Self(NonNull::from(tally).cast())
    }

    pub fn to_address(self) -> usize {
        self.0.as_ptr().expose_provenance()
    }

    /// # Safety
    ///
    /// `to_address` gave it on the calling thread.
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonNull::new(std::ptr::with_exposed_provenance_mut(address)).map(Self)
    }

    /// Another thread gets a value that the tally has had lately.
    pub(crate) fn read(self) -> i64 {
        // SAFETY: the word is alive while its ledger lists it. The owner may be storing to it, but it is aligned, so
        // the processor gives the old value or the new one, and a volatile read is made exactly once.
        unsafe { self.0.read_volatile() }
    }

    /// For the owning thread.
    pub(crate) fn write(self, value: i64) {
        // SAFETY: the word is alive and in a `Cell`, which only this thread changes.
        unsafe { self.0.write(value) };
    }
}

thread_local! {
    /// Whether the thread's ledger lists the tallies of this copy's functions.
    static IS_LISTED: Cell<bool> = const { Cell::new(false) };
    /// The same, but also true after an attempt that has failed, until the thread next leaves our code.
    static SEEMS_LISTED: Cell<bool> = const { Cell::new(false) };
}

/// Counts a call of a function that is compiled as `calls_only`. `list` runs at a thread's first such call.
#[inline(always)]
pub fn count(tally: &'static LocalKey<Tally>, list: extern "C" fn()) {
    if !SEEMS_LISTED.with(Cell::get) {
        list();
        // The compiler then knows the flag's value, and tests it only in the first round of a loop.
        SEEMS_LISTED.with(|seems| seems.set(true));
    }
    tally.with(Tally::add);
}

pub fn is_listed() -> bool {
    IS_LISTED.get()
}

pub fn set_listed(is_listed: bool) {
    IS_LISTED.set(is_listed);
    SEEMS_LISTED.set(is_listed);
}

/// Has the next call try again, if listing has failed.
#[inline]
pub(crate) fn forget_failure() {
    SEEMS_LISTED.set(IS_LISTED.get());
}
