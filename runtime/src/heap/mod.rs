//! Counting the heap.

pub(crate) mod level;
pub(crate) mod wrapper;

use std::cell::Cell;

use timed_state_profile::Role;

use crate::registry::site::{Declaration, Site};

const fn site(name: &'static str, role: Role, description: &'static str) -> Site {
    Site::new(Declaration {
        role,
        description,
        enabled: false,
        file: file!(),
        line: line!(),
        end_line: line!(),
        ..Declaration::plain("MEM", name)
    })
}

/// Not in `inventory`: a program that does not use the allocator does not list them.
pub(crate) static SITES: [Site; 3] = [
    site("malloc", Role::Allocate, "An allocation by the global allocator."),
    site("realloc", Role::Reallocate, "A reallocation by the global allocator."),
    site("free", Role::Deallocate, "A deallocation by the global allocator."),
];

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
