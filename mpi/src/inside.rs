//! Tracking which wrapped MPI call the thread is in, so that bytes and trace marks go to that call.

use std::cell::Cell;

use timed_state::__companion::{Caller, LibraryCall, Receipt, Trace, Unrecorded};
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
    /// Whether the thread is in a *closed* call: one whose inner MPI calls are MPI's own.
    static IS_CLOSED: Cell<bool> = const { Cell::new(false) };
    /// How many wrapped calls are open around the innermost.
    static AROUND: Cell<u32> = const { Cell::new(0) };
    /// For a trace: the innermost call that is off, and when it began.
    static MUTED: Cell<Option<Unrecorded>> = const { Cell::new(None) };
}

/// How a call is treated when MPI calls nest.
///
/// A call inside another is usually the program's own, from a callback such as an attribute's destructor.
/// But ROMIO and `MPI_Init` use the public functions too, and their calls are not the program's.
#[derive(Clone, Copy)]
pub(crate) struct Nesting {
    /// The calls inside this one are MPI's own.
    pub(crate) closed: bool,
    /// This call is handled even inside a closed one.
    pub(crate) vital: bool,
}

/// A wrapped call. `leave` ends it. If an exception passes through the wrapper, dropping it does the same.
pub(crate) struct Inside {
    level: Level,
    call: LibraryCall,
}

impl Inside {
    /// `None` for a call that is only to be passed on.
    #[inline(always)]
    pub(crate) fn enter(state: State, caller: Option<Caller>, nesting: Nesting) -> Option<Self> {
        let before = DEPTH.get();
        let is_closed = before != Depth::Outside && IS_CLOSED.get();
        if is_closed && !nesting.vital {
            return None;
        }
        let (outer, closes) =
            (if before == Depth::Muted { MUTED.get() } else { None }, nesting.closed && !is_closed);
        if closes {
            IS_CLOSED.set(true);
        }
        if before != Depth::Outside {
            AROUND.set(AROUND.get() + 1);
        }
        let call = LibraryCall::enter(state, caller);
        DEPTH.set(if call.is_recorded() { Depth::Recorded } else { mute(state) });
        Some(Self { level: Level { before, closes, outer }, call })
    }

    /// This does what dropping would, but in a form that the compiler inlines.
    #[inline(always)]
    pub(crate) fn leave(self) {
        drop(self.level);
        drop(self.call);
    }
}

/// What to restore when a call ends.
struct Level {
    before: Depth,
    closes: bool,
    /// What `MUTED` held for the call around this one.
    outer: Option<Unrecorded>,
}

impl Drop for Level {
    #[inline(always)]
    fn drop(&mut self) {
        let own = DEPTH.replace(self.before);
        if own == Depth::Marked || self.closes || self.before != Depth::Outside {
            restore(own, self.before, self.closes, self.outer);
        }
    }
}

/// Ends a call that was nested, closed or traced while off. Few calls are, and keeping this work in a function
/// of its own leaves `Level::drop` small enough to be inlined in each wrapper.
#[cold]
#[inline(never)]
fn restore(own: Depth, before: Depth, closes: bool, outer: Option<Unrecorded>) {
    if own == Depth::Marked {
        Trace::active().into_iter().for_each(Trace::exit);
    }
    if closes {
        IS_CLOSED.set(false);
    }
    if before != Depth::Outside {
        AROUND.set(AROUND.get() - 1);
        if outer.is_some() {
            MUTED.set(outer);
        }
    }
}

#[inline]
fn mute(state: State) -> Depth {
    MUTED.set(Trace::active().map(|trace| trace.begin_unrecorded(state)));
    Depth::Muted
}

/// Whether this call was made inside another.
pub(crate) fn is_in_callback() -> bool {
    AROUND.get() > 0
}

/// Where this call's bytes go, if it is recorded.
#[inline]
pub(crate) fn receipt() -> Option<Receipt> {
    is_recorded().then(LibraryCall::receipt)?
}

#[inline(always)]
pub(crate) fn is_recorded() -> bool {
    DEPTH.get() == Depth::Recorded
}

/// Adds a mark to the trace. A call whose state is off gets its marks too, or later messages would
/// match wrongly.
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
