//! Running work that needs much stack, for a caller that may have little.
//!
//! A fiber or a thread may have only 16 KiB, and a signal's own stack less. Such a caller's work moves to a spare
//! stack of ours. Any other stays where it is, so a usual program never has its stack switched.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::AcqRel, Ordering::Relaxed};
use std::time::Duration;

use crate::signals::Alarm;
use crate::task;

/// Our deepest work takes less than half of this, even in a debug build.
const NEEDED: usize = 192 << 10;
/// A program's backends run on a spare stack too. Pages that are never touched take no memory.
const SIZE: usize = 1 << 20;
/// The largest page.
const GUARD: usize = 64 << 10;
/// Room for a `ucontext_t`, which has grown with the versions of the C library.
const CONTEXT: usize = 8 << 10;

/// Stacks that are not in use. Any further ones are unmapped after their work.
static SPARES: [AtomicPtr<c_void>; 4] = [const { AtomicPtr::new(ptr::null_mut()) }; 4];

type Work<'a> = &'a mut dyn FnMut();

thread_local! {
    /// The lowest address and the end of the thread's own stack, or of the spare one that it is on.
    static KNOWN: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
    /// The `Work` for `begin`, to which `makecontext` can pass no pointer.
    static WORK: Cell<*mut c_void> = const { Cell::new(ptr::null_mut()) };
    /// Where [`within`] goes on if it gives up.
    static WAITING: Cell<*const libc::ucontext_t> = const { Cell::new(ptr::null()) };
}

/// Runs `work`, which must not unwind, where it has enough stack. If there is no memory for that, it stays here.
#[inline]
pub fn with_room(mut work: Work<'_>) {
    let ((lowest, end), here) = (KNOWN.get().unwrap_or_else(look_up), (&raw mut work).addr());
    if (lowest + NEEDED..end).contains(&here) { work() } else { on_a_spare(work) }
}

/// Sees to it that there is a spare stack, for when there is no memory for one.
pub fn keep_spare() {
    drop(Spare::take());
}

/// Runs `work` on a spare stack, and gives it up where it stands once `limit` has passed. Returns whether it got to
/// its end. Locks that it holds then stay locked, so this is for a process that is ending.
pub fn within(limit: Duration, work: Work<'_>) -> bool {
    extern "C" fn give_up(_: c_int) {
        let caller = WAITING.replace(ptr::null());
        if !caller.is_null() {
            // SAFETY: the work has begun and not ended, so its caller's context is saved. Its stack is never reused.
            unsafe { libc::setcontext(caller) };
        }
    }
    let (Some(spare), Some(_alarm)) = (Spare::take(), Alarm::set(limit, give_up)) else {
        return false;
    };
    let (caller, mut has_ended) = (spare.contexts()[1], false);
    ManuallyDrop::new(spare).run(&mut || {
        WAITING.set(caller);
        work();
        WAITING.set(ptr::null());
        has_ended = true;
    });
    has_ended
}

#[cold]
fn look_up() -> (usize, usize) {
    // The C library calls `malloc` for this, which may be the program's and lead back here.
    KNOWN.set(Some((0, usize::MAX)));
    // Our own threads have enough stack, and must not call it at all.
    let Range { start, end } = if task::is_ours() { 0..usize::MAX } else { task::own_stack() };
    KNOWN.set(Some((start, end)));
    (start, end)
}

#[cold]
fn on_a_spare(work: Work<'_>) {
    match Spare::take() {
        Some(spare) => spare.run(work),
        None => work(),
    }
}

/// A mapping of a guard, a stack, and the contexts of the work and of its caller.
struct Spare(NonNull<c_void>);

impl Spare {
    const LENGTH: usize = GUARD + SIZE + 2 * CONTEXT;

    fn take() -> Option<Self> {
        let kept =
            SPARES.iter().find_map(|spare| NonNull::new(spare.swap(ptr::null_mut(), AcqRel)));
        kept.or_else(Self::map).map(Self)
    }

    fn map() -> Option<NonNull<c_void>> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: the mapping is new, and the guard is a part of it.
        unsafe {
            let start = libc::mmap(
                ptr::null_mut(),
                Self::LENGTH,
                libc::PROT_READ | libc::PROT_WRITE,
                flags,
                -1,
                0,
            );
            let start = NonNull::new(start).filter(|_| start != libc::MAP_FAILED)?;
            libc::mprotect(start.as_ptr(), GUARD, libc::PROT_NONE);
            Some(start)
        }
    }

    fn lowest(&self) -> *mut c_void {
        self.0.as_ptr().wrapping_byte_add(GUARD)
    }

    /// That of the work, and that of its caller.
    fn contexts(&self) -> [*mut libc::ucontext_t; 2] {
        [0, CONTEXT].map(|at| self.lowest().wrapping_byte_add(SIZE + at).cast())
    }

    fn run(&self, mut work: Work<'_>) {
        extern "C" fn begin() {
            // SAFETY: `run` has just set the pointer, and waits until this returns.
            unsafe { (*WORK.get().cast::<Work<'_>>())() };
        }
        let (lowest, [context, caller]) = (self.lowest(), self.contexts());
        let known = KNOWN.replace(Some((lowest.addr(), lowest.addr() + SIZE)));
        // A signal's handler may have come between another call's setting of this and its `begin`.
        let interrupted = WORK.replace((&raw mut work).cast());
        // SAFETY: the mapping is ours alone. Each context is resumed once, so no function returns twice.
        let has_run = unsafe {
            libc::getcontext(context) == 0 && {
                ((*context).uc_stack.ss_sp, (*context).uc_stack.ss_size) = (lowest, SIZE);
                (*context).uc_link = caller;
                libc::makecontext(context, begin, 0);
                libc::swapcontext(caller, context) == 0
            }
        };
        WORK.set(interrupted);
        KNOWN.set(known);
        if !has_run {
            work();
        }
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        let keep = |spare: &AtomicPtr<_>| {
            spare.compare_exchange(ptr::null_mut(), self.0.as_ptr(), AcqRel, Relaxed).is_ok()
        };
        if !SPARES.iter().any(keep) {
            // SAFETY: it is the whole mapping, on which nothing runs.
            unsafe { libc::munmap(self.0.as_ptr(), Self::LENGTH) };
        }
    }
}
