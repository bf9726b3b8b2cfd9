//! The one way into our cold code, for a program in any language, a constructor, an exit hook or a thread of ours.
//!
//! Whatever happens behind [`enter`], the caller goes on with its `errno` and its floating-point flags unchanged,
//! and no state is charged with our allocations. The work has enough stack, and raises no floating-point trap.
//! The hot path needs none of that: it cannot panic, has small frames, rounds no float, calls no C library
//! and allocates nothing.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use timed_state_os::{floats, sanitizers, stack};

static HAS_FAILED: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_COUNTING: Cell<bool> = const { Cell::new(true) };
    /// Only the outermost entry masks the traps.
    static IS_MASKED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`. The result is `None` if that panicked.
#[inline]
pub fn enter<R>(work: impl FnOnce() -> R) -> Option<R> {
    let (mut work, mut result) = (Some(work), None);
    run_to_the_end(&mut || result = work.take().map(|work| work()));
    result
}

/// As [`enter`], but a panic goes on to the caller. It is for figures that the program asks for, where there is no
/// result to give in their place.
#[inline]
pub fn compute<R>(work: impl FnOnce() -> R) -> R {
    let (mut work, mut result) = (Some(work), None);
    run(&mut || result = work.take().map(|work| work()))
        .unwrap_or_else(|panic| resume_unwind(panic));
    result.expect("the work has run")
}

#[inline(never)]
fn run_to_the_end(work: &mut dyn FnMut()) {
    if let Err(payload) = run(work) {
        // Its destructor could panic too.
        std::mem::forget(payload);
        HAS_FAILED.store(true, Relaxed);
    }
}

/// It is not generic, so that a program holds it once. Stack samples know our own work by its frames.
#[inline(never)]
fn run(work: &mut dyn FnMut()) -> thread::Result<()> {
    let (errno, mut outcome) = (std::io::Error::last_os_error().raw_os_error(), Ok(()));
    let _uncounted = Uncounted::begin();
    let caught = &mut || outcome = catch_unwind(AssertUnwindSafe(&mut *work));
    if IS_MASKED.replace(true) {
        stack::with_room(caught);
    } else {
        floats::without_traps(&mut || sanitizers::hidden(&mut || stack::with_room(caught)));
        IS_MASKED.set(false);
    }
    timed_state_os::set_errno(errno.unwrap_or(0));
    outcome
}

/// Whether any work has panicked.
pub fn has_failed() -> bool {
    HAS_FAILED.load(Relaxed)
}

/// Whether the thread's allocations are the program's, and so are charged to its states.
#[inline(always)]
pub fn is_counting() -> bool {
    IS_COUNTING.get()
}

/// Runs `work`, whose allocations are ours. It does nothing else, so it is cheap, and `work` may call the program.
#[inline]
pub fn uncounted<R>(work: impl FnOnce() -> R) -> R {
    let _uncounted = Uncounted::begin();
    work()
}

/// While this lives, the thread's allocations are charged to no state.
pub struct Uncounted {
    was_counting: bool,
}

impl Uncounted {
    #[inline(always)]
    pub fn begin() -> Self {
        Self { was_counting: IS_COUNTING.replace(false) }
    }
}

impl Drop for Uncounted {
    #[inline(always)]
    fn drop(&mut self) {
        IS_COUNTING.set(self.was_counting);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caller_keeps_its_errno_and_its_counting_through_a_panic() {
        timed_state_os::set_errno(33);
        let result = enter(|| {
            assert!(!is_counting());
            std::fs::File::open("/no/such/file").unwrap()
        });
        assert_eq!(std::io::Error::last_os_error().raw_os_error(), Some(33));
        assert!(result.is_none() && has_failed() && is_counting());
    }
}
