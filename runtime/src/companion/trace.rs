use timed_state_profile::StateId;
use timed_state_profile::trace::{Anchor, CommId, Communicator, Mark};

use crate::clock::{self, Reading};
use crate::copies::{self, forward};
use crate::recorder::notes;
use crate::{State, probe, shared, sys, trace};

/// The trace that is being recorded.
#[derive(Clone, Copy)]
pub struct Trace(());

/// A call that began while its state was off. The trace shows it only if it turns out to need a mark.
#[derive(Clone, Copy)]
pub struct Unrecorded {
    state: State,
    began: Reading,
}

impl Trace {
    /// `None` if nothing is traced.
    #[inline]
    pub fn active() -> Option<Self> {
        trace::is_active().then_some(Self(()))
    }

    /// Adds a mark to the thread's events.
    pub fn mark(self, mark: Mark) {
        forward!(mark(mark));
        // A send and the start of a collective are known only after their call, but belong at its
        // entry. The trace raises a time of zero to that of the event before, which is the entry.
        let ticks =
            if matches!(mark, Mark::Send { .. } | Mark::Join(_)) { 0 } else { clock::now().0 };
        notes::trace(|events| events.mark(mark, ticks));
    }

    /// Notes that a call of `state`, which is off, begins now.
    pub fn begin_unrecorded(self, state: State) -> Unrecorded {
        probe::attach();
        let began = copies::host().map_or_else(clock::now, |host| host.now().unwrap_or_default());
        Unrecorded { state, began }
    }

    /// Enters `call` in the trace alone, at the time when it began.
    pub fn enter(self, call: Unrecorded) {
        if let Some(state) = call.state.id() {
            enter_at(state, call.began);
        }
    }

    /// Leaves the call of [`Self::enter`].
    pub fn exit(self) {
        forward!(trace_exit());
        notes::trace(|events| events.exit(clock::now().0));
    }

    /// Tells of a communicator, before any mark names it.
    pub fn describe(self, communicator: &Communicator) {
        forward!(describe_communicator(communicator.clone()));
        shared::with(|_| trace::describe_communicator(communicator));
    }

    /// The same for one that has all `size` ranks of the job, in their order.
    pub fn describe_world(self, id: CommId, size: u32) {
        forward!(describe_world(id, size));
        shared::with(|_| trace::describe_world(id, size));
    }
}

pub(crate) fn enter_at(state: StateId, began: Reading) {
    forward!(trace_entry(state, began));
    notes::trace(|events| events.enter(state, began.0));
}

/// The clocks by which ranks align their traces.
pub struct Clocks;

impl Clocks {
    /// The OS's monotonic clock, against which offsets are measured.
    pub fn monotonic_ns() -> u64 {
        sys::monotonic_ns()
    }

    /// The monotonic clock's time when recording began.
    pub fn started_ns() -> u64 {
        forward!(started_ns());
        shared::with(|shared| shared.time.clock.start.os_ns).unwrap_or(0)
    }

    /// What to add to the monotonic clock to get this host's wall clock.
    pub fn wall_offset_ns() -> i64 {
        forward!(wall_offset_ns());
        shared::with(|shared| shared.wall_clock_offset_ns() as i64).unwrap_or(0)
    }

    /// This moment, by the monotonic clock and by the trace's.
    pub fn now() -> Anchor {
        forward!(anchor());
        clock::anchor()
    }

    /// Tells the trace that adding `offset_ns` to the monotonic clock gave rank 0's time `at` that moment.
    pub fn set_offset(at: Anchor, offset_ns: i64) {
        forward!(set_offset(at, offset_ns));
        shared::with(|_| trace::note_offset(at, offset_ns as u64));
    }
}
