#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use timed_state_core::key::Token;
use timed_state_core::recorder::local::{self, Suspension};
use timed_state_core::recorder::threads;
use timed_state_core::site::{Declaration, Site};
use timed_state_core::{ON, boundary, probe};
use timed_state_profile::{MetricId, Role};

use crate::entry::{self, SETUP, fast};
use crate::heap::{level, owners};

fn declare(name: &'static str, role: Role, description: &'static str) -> Declaration {
    Declaration {
        role,
        description,
        enabled: false,
        file: file!(),
        line: line!(),
        end_line: line!(),
        ..Declaration::plain("MEM", name)
    }
}

static SITES: [Site; 3] = [
    Site::new(
        || declare("malloc", Role::Allocate, "An allocation by the global allocator."),
        &SETUP,
    ),
    Site::new(
        || declare("realloc", Role::Reallocate, "A reallocation by the global allocator."),
        &SETUP,
    ),
    Site::new(
        || declare("free", Role::Deallocate, "A deallocation by the global allocator."),
        &SETUP,
    ),
];

// A program that does not use the allocator does not list its states.
#[cfg(not(feature = "off"))]
inventory::submit! { timed_state_core::site::OptionalSites { sites: &SITES, are_in_use: level::is_in_use } }

/// A global allocator that charges allocations to the state that makes them.
///
/// ```
/// use timed_state::{TimedAlloc, timed};
///
/// #[global_allocator]
/// static ALLOCATOR: TimedAlloc = TimedAlloc::system();
///
/// # fn main() {
/// let grid = timed!("set-up", vec![0_u8; 1000]);
/// let set_up = timed_state::snapshot().find("set-up").unwrap();
/// assert_eq!((set_up.allocs(), set_up.alloc_bytes()), (1, 1000));
/// # }
/// ```
///
/// It also gives the report the peak heap with the states that held it, and
/// the states `malloc`, `realloc` and `free` in the group `MEM`, which are timed if the filter turns
/// them on: `TIMED_STATE_FILTER=+group:MEM`.
#[derive(Debug, Default)]
pub struct TimedAlloc<A = System>(A);

impl TimedAlloc {
    /// Wraps the system's allocator.
    #[must_use]
    pub const fn system() -> Self {
        Self(System)
    }
}

impl<A> TimedAlloc<A> {
    /// Wraps any allocator.
    #[must_use]
    pub const fn new(allocator: A) -> Self {
        Self(allocator)
    }
}

#[inline(always)]
fn timed<R>(site: &'static Site, work: impl FnOnce() -> R) -> R {
    #[cold]
    #[inline(never)]
    fn enter(site: &'static Site) -> Token {
        // An allocation may come before `main`, under any lock, or after the thread's last
        // destructor. So it never starts the runtime, nor brings an ended thread back.
        if !boundary::is_counting() || threads::has_ended() {
            Token::NONE
        } else {
            probe::enter(site)
        }
    }
    // `is_on` is false both for a state that is off and for one that is not yet registered.
    let token = if ON && site.gate.key().is_on() { enter(site) } else { Token::NONE };
    let result = work();
    probe::exit(token);
    result
}

#[inline(always)]
fn count(what: MetricId, bytes: Option<usize>) {
    if boundary::is_counting() {
        entry::add(what, 1);
        bytes.inspect(|&bytes| entry::add(MetricId::ALLOC_BYTES, bytes as u64));
    }
}

/// Notes that the innermost state owns `block`.
#[inline(always)]
fn own(block: *mut u8, size: usize) {
    #[cold]
    #[inline(never)]
    fn list(address: usize, size: usize) {
        let is_the_programs = boundary::is_counting();
        boundary::enter(|| {
            let owner = is_the_programs.then(fast::innermost_state).flatten();
            local::unrecorded(|| owners::insert(address, size, owner));
        });
    }
    if owners::is_listed(block.addr(), size) {
        list(block.addr(), size);
    }
}

#[inline(always)]
fn disown(block: *mut u8, size: usize) {
    #[cold]
    #[inline(never)]
    fn unlist(address: usize) {
        let _suspension = Suspension::begin();
        boundary::enter(|| owners::remove(address));
    }
    if ON && owners::is_listed(block.addr(), size) {
        unlist(block.addr());
    }
}

#[inline(always)]
fn allocated(layout: Layout, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let block = timed(&SITES[0], allocate);
    if ON && !block.is_null() {
        level::grow(layout.size());
        own(block, layout.size());
        count(MetricId::ALLOCS, Some(layout.size()));
    }
    block
}

// SAFETY: every call goes to the inner allocator with its arguments, and its result comes back
// unchanged. What runs around it does not unwind: the hot path cannot panic, and all else goes
// through the boundary. Its own allocations are not recorded.
unsafe impl<A: GlobalAlloc> GlobalAlloc for TimedAlloc<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the inner allocator's.
        allocated(layout, || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocated(layout, || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        disown(block, layout.size());
        // SAFETY: as above.
        let moved = timed(&SITES[1], || unsafe { self.0.realloc(block, layout, size) });
        if ON && !moved.is_null() {
            let growth = size.saturating_sub(layout.size());
            level::grow(growth);
            level::shrink(layout.size().saturating_sub(size));
            count(MetricId::REALLOCS, Some(growth));
            own(moved, size);
        } else if ON {
            own(block, layout.size());
        }
        moved
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        disown(block, layout.size());
        // SAFETY: as above.
        timed(&SITES[2], || unsafe { self.0.dealloc(block, layout) });
        if ON {
            level::shrink(layout.size());
            count(MetricId::FREES, None);
        }
    }
}
