//! The heap's level, and whose allocations are whose.

pub(crate) mod level;

use std::cell::Cell;

thread_local! {
    static OURS: Cell<bool> = const { Cell::new(false) };
}

/// While this lives, the thread's allocations are ours, and are charged to no state.
#[doc(hidden)]
pub struct Ours {
    before: bool,
}

impl Ours {
    #[inline(always)]
    pub(crate) fn is_on() -> bool {
        OURS.get()
    }

    #[inline(always)]
    pub fn begin() -> Self {
        Self { before: OURS.replace(true) }
    }
}

impl Drop for Ours {
    #[inline(always)]
    fn drop(&mut self) {
        OURS.set(self.before);
    }
}
