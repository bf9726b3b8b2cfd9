//! Being in a wrapped call, and charging bytes to it.

use std::cell::Cell;

use timed_state::__job as job;
use timed_state::__private::Scope;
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
    static MUTED: Cell<Option<(State, u64)>> = const { Cell::new(None) };
}

/// A wrapped call.
pub(crate) struct Inside {
    before: Depth,
    _scope: Scope,
    _ours: job::Ours,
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
        let scope = Scope::enter(state);
        if !outer {
            DEPTH.set(if scope.is_recorded() { Depth::Recorded } else { mute(state) });
        }
        Some(Self { before, _scope: scope, _ours: job::Ours::begin() })
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        if DEPTH.replace(self.before) == Depth::Marked && self.before == Depth::Outside {
            job::exit_in_trace();
        }
    }
}

#[inline]
fn mute(state: State) -> Depth {
    MUTED.set(job::traces().then(|| (state, job::trace_ticks())));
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
    if job::traces() {
        mark().into_iter().for_each(add_mark);
    }
}

fn add_mark(mark: Mark) {
    if DEPTH.get() == Depth::Muted
        && let Some((state, began)) = MUTED.take()
    {
        job::enter_in_trace(state, began);
        DEPTH.set(Depth::Marked);
    }
    job::mark(mark);
}
