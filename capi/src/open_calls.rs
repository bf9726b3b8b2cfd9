//! The calls that a thread has begun through this interface, and has yet to end.
//!
//! An end that skips calls ends those too. If they went on, as Rust's guards do, one missing end in a loop would put
//! all later work below that state.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use timed_state::__companion::behind_boundary;
use timed_state::Guard;
use timed_state_os::hooks::ThreadExit;

use crate::handles::StateHandle;
use crate::mistake::Mistake;

/// Past this many, ends must be missing, and the older half is forgotten.
const MAX_OPEN: usize = 1 << 16;

struct Call {
    handle: StateHandle,
    guard: ManuallyDrop<Guard>,
}

thread_local! {
    /// Outermost first. It has no destructor, so that it still works in those of a C++ program.
    static OPEN: ManuallyDrop<RefCell<Vec<Call>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// `None` if the thread is in here already, as it can be through a timed `malloc` or a signal.
#[inline(always)]
fn with_open<R>(work: impl FnOnce(&mut Vec<Call>) -> R) -> Option<R> {
    // Inside `with`, the compiler would not inline `work`.
    let open = OPEN.with(|open| &raw const **open);
    // SAFETY: the value is never dropped, and lasts as long as this thread.
    unsafe { &*open }.try_borrow_mut().ok().map(|mut open| work(&mut open))
}

impl Call {
    #[inline(always)]
    fn end(self) {
        drop(ManuallyDrop::into_inner(self.guard));
    }
}

#[inline(always)]
pub(crate) fn begin(handle: StateHandle) {
    let Some(state) = handle.state() else {
        return Mistake::bad_handle("timed_state_begin", handle == StateHandle::NULL).tell();
    };
    with_open(|open| {
        if open.len() == open.capacity() {
            make_room(open);
        }
        open.push(Call { handle, guard: ManuallyDrop::new(state.enter()) });
    });
}

#[cold]
#[inline(never)]
fn make_room(open: &mut Vec<Call>) {
    behind_boundary(|| {
        if open.is_empty() {
            abandon_at_thread_exit();
        }
        if open.len() >= MAX_OPEN {
            open.last().and_then(|call| call.handle.state()).inspect(|&state| {
                Mistake::NeverEnded(state).tell();
            });
            open.drain(..MAX_OPEN / 2);
        }
        open.reserve(16);
    });
}

#[inline(always)]
pub(crate) fn end(handle: StateHandle) {
    with_open(|open| match open.pop_if(|call| call.handle == handle) {
        Some(call) => call.end(),
        None => end_other(open, handle).tell(),
    });
}

/// Does what it can with an end that is not that of the innermost call.
#[cold]
#[inline(never)]
fn end_other(open: &mut Vec<Call>, handle: StateHandle) -> Mistake {
    let Some(ended) = handle.state() else {
        return Mistake::bad_handle("timed_state_end", handle == StateHandle::NULL);
    };
    let Some(at) = open.iter().rposition(|call| call.handle == handle) else {
        return Mistake::NotOpen(ended);
    };
    let inner = open.last().and_then(|call| call.handle.state()).unwrap_or(ended);
    open.drain(at..).rev().for_each(Call::end);
    Mistake::EndedOutOfOrder { ended, inner }
}

/// For a thread or a process that is ending. The runtime ends the calls themselves.
pub(crate) fn abandon() {
    let open = with_open(std::mem::take).unwrap_or_default();
    open.last().and_then(|call| call.handle.state()).inspect(|&state| {
        Mistake::NeverEnded(state).tell();
    });
}

fn abandon_at_thread_exit() {
    static EXIT: OnceLock<Option<ThreadExit>> = OnceLock::new();
    extern "C" fn thread_ends(_: *mut c_void) {
        behind_boundary(abandon);
    }
    EXIT.get_or_init(|| ThreadExit::new(thread_ends)).inspect(|exit| exit.arm());
}
