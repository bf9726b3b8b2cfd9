//! Being in a wrapped call, and charging bytes to it.

use std::cell::Cell;

use timed_state::__companion::{LibraryCall, Trace, Unrecorded};
use timed_state::State;
use timed_state_profile::trace::Mark;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Outside,
    Recorded,
    /// In a call whose state is off. Its bytes must not go to the state around it.
    Muted,
    /// The same, once it has a mark. Marks need their call around them, so the trace then shows it.
    Marked,
}

thread_local! {
    static DEPTH: Cell<Depth> = const { Cell::new(Depth::Outside) };
    /// For a trace: the latest call that was off, and when it began.
    static MUTED: Cell<Option<Unrecorded>> = const { Cell::new(None) };
}

/// A wrapped call.
pub(crate) struct Inside {
    before: Depth,
    _call: LibraryCall,
}

impl Inside {
    /// `None` for a call that MPI itself makes inside another, as ROMIO does. An `outer` call is
    /// timed even there, and so are those that its callbacks make.
    #[inline(always)]
    pub(crate) fn enter(state: State, outer: bool) -> Option<Self> {
        let before = DEPTH.get();
        if !crate::preload::is_active() || (before != Depth::Outside && !outer) {
            return None;
        }
        let call = LibraryCall::enter(state);
        if !outer {
            DEPTH.set(if call.is_recorded() { Depth::Recorded } else { mute(state) });
        }
        Some(Self { before, _call: call })
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        if DEPTH.replace(self.before) == Depth::Marked && self.before == Depth::Outside {
            Trace::active().into_iter().for_each(Trace::exit);
        }
    }
}

#[inline]
fn mute(state: State) -> Depth {
    MUTED.set(Trace::active().map(|trace| trace.begin_unrecorded(state)));
    Depth::Muted
}

/// Runs `work` with the wrappers passing calls on, for MPI's calls to itself during start-up.
pub(crate) fn muted<R>(work: impl FnOnce() -> R) -> R {
    let before = DEPTH.replace(Depth::Muted);
    let result = work();
    DEPTH.set(before);
    result
}

#[inline(always)]
pub(crate) fn is_recorded() -> bool {
    DEPTH.get() == Depth::Recorded
}

/// Adds a mark to the trace. Also for a call that is off, or later messages would match wrongly.
#[inline(always)]
pub(crate) fn mark(mark: impl FnOnce() -> Option<Mark>) {
    if let Some(trace) = Trace::active() {
        mark().into_iter().for_each(|mark| add_mark(trace, mark));
    }
}

fn add_mark(trace: Trace, mark: Mark) {
    if DEPTH.get() == Depth::Muted
        && let Some(call) = MUTED.take()
    {
        trace.enter(call);
        DEPTH.set(Depth::Marked);
    }
    trace.mark(mark);
}
