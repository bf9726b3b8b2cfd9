//! The ranges that a thread has begun, and has yet to end.
//!
//! Each tool has stacks of its own, which need not nest in each other. So a thread has one list, in which each range
//! has a [`Mark`] by which its end finds it.

use std::cell::RefCell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use timed_state::__companion::behind_boundary;
use timed_state::{Span, State};
use timed_state_os::hooks::ThreadExit;

use crate::mistake::Mistake;
use crate::names::Tool;

/// Past this many, ends must be missing, and the older half is forgotten.
const MAX_OPEN: usize = 1 << 12;

/// The kind is in the top byte.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark(u64);

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// Pushed in a domain of NVTX.
    Pushed,
    /// Started in NVTX, with an id.
    Started,
    Region,
    Kernel,
    /// An event of PETSc, or a stage.
    Event,
}

impl Mark {
    #[inline(always)]
    pub(crate) const fn new(kind: Kind, number: u64) -> Self {
        Self((kind as u64) << 56 | number & ((1 << 56) - 1))
    }

    /// Whether two ranges with these marks have to nest.
    fn nests_with(self, other: Self) -> bool {
        self.0 >> 56 == other.0 >> 56 && self.0 >> 56 == Kind::Event as u64
    }
}

struct Open {
    mark: Mark,
    state: State,
    /// When a thread ends, the runtime ends its calls itself.
    call: ManuallyDrop<Span>,
}

thread_local! {
    /// Outermost first. It has no destructor, so that it still works in those of a C++ program.
    static OPEN: ManuallyDrop<RefCell<Vec<Open>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

/// `None` if the thread is in here already, as it can be through a signal.
#[inline(always)]
fn with_list<R>(work: impl FnOnce(&mut Vec<Open>) -> R) -> Option<R> {
    // SAFETY: the value is never dropped, and lasts as long as this thread.
    let list = unsafe { &*OPEN.with(|list| &raw const **list) };
    Some(work(&mut *list.try_borrow_mut().ok()?))
}

#[inline(always)]
pub(crate) fn begin(tool: &Tool, mark: Mark, state: Option<State>) {
    let Some(state) = state else { return };
    with_list(|list| {
        if list.len() == list.capacity() {
            grow(tool, list);
        }
        list.push(Open { mark, state, call: ManuallyDrop::new(state.start()) });
    });
}

#[cold]
#[inline(never)]
fn grow(tool: &Tool, list: &mut Vec<Open>) {
    static EXIT: OnceLock<Option<ThreadExit>> = OnceLock::new();
    extern "C" fn free_list(_: *mut c_void) {
        with_list(std::mem::take);
    }
    behind_boundary(|| {
        EXIT.get_or_init(|| ThreadExit::new(free_list)).inspect(|exit| exit.arm());
        if list.len() >= MAX_OPEN {
            Mistake::NeverEnded(list[MAX_OPEN / 2].state).tell(tool.group);
            list.drain(..MAX_OPEN / 2);
        }
        list.reserve(16);
    });
}

/// Ends the innermost range with `mark`. False if the thread has none.
#[inline(always)]
pub(crate) fn try_end(tool: &Tool, mark: Mark) -> bool {
    let ended = with_list(|list| match list.pop_if(|open| open.mark == mark) {
        Some(open) => {
            ManuallyDrop::into_inner(open.call).stop();
            true
        }
        None => end_outer(tool, list, mark),
    });
    ended != Some(false)
}

#[inline(always)]
pub(crate) fn end(tool: &Tool, mark: Mark) {
    if !try_end(tool, mark) {
        Mistake::NotOpen.tell(tool.group);
    }
}

#[cold]
#[inline(never)]
fn end_outer(tool: &Tool, list: &mut Vec<Open>, mark: Mark) -> bool {
    let Some(at) = list.iter().rposition(|open| open.mark == mark) else { return false };
    let Open { state: ended, call, .. } = list.remove(at);
    ManuallyDrop::into_inner(call).stop();
    if let Some(inner) = list[at..].iter().rfind(|inner| inner.mark.nests_with(mark)) {
        Mistake::NotNested { ended, inner: inner.state }.tell(tool.group);
    }
    true
}
