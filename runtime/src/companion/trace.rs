use timed_state_core::clock::Reading;
use timed_state_core::recorder::timeline;
use timed_state_profile::trace::{Anchor, CommId, Communicator, Mark};

use crate::State;
use crate::entry::{fast, request};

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
        timeline::are_kept().then_some(Self(()))
    }

    /// Adds a mark to the thread's events.
    pub fn mark(self, mark: Mark) {
        fast::mark(mark);
    }

    /// Notes that a call of `state`, which is off, begins now.
    pub fn begin_unrecorded(self, state: State) -> Unrecorded {
        fast::attach();
        let began = request(|recorder| recorder.now()).unwrap_or_default();
        Unrecorded { state, began }
    }

    /// Enters `call` in the trace alone, at the time when it began.
    pub fn enter(self, call: Unrecorded) {
        if let Some(state) = call.state.id() {
            request(|recorder| recorder.trace_entry(state, call.began));
        }
    }

    /// Leaves the call of [`Self::enter`].
    pub fn exit(self) {
        request(|recorder| recorder.trace_exit());
    }

    /// Tells of a communicator, before any mark names it.
    pub fn describe(self, communicator: &Communicator) {
        request(|recorder| recorder.describe_communicator(communicator.clone()));
    }

    /// The same for one that has all `size` ranks of the job, in their order.
    pub fn describe_world(self, id: CommId, size: u32) {
        request(|recorder| recorder.describe_world(id, size));
    }
}

/// The clocks by which ranks align their traces.
pub struct Clocks;

impl Clocks {
    /// The OS's monotonic clock, against which offsets are measured.
    pub fn monotonic_ns() -> u64 {
        timed_state_os::monotonic_ns()
    }

    /// The monotonic clock's time when recording began.
    pub fn started_ns() -> u64 {
        request(|recorder| recorder.started_ns())
    }

    /// What to add to the monotonic clock to get this host's wall clock.
    pub fn wall_offset_ns() -> i64 {
        request(|recorder| recorder.wall_offset_ns())
    }

    /// This moment, by the monotonic clock and by the trace's.
    pub fn now() -> Anchor {
        request(|recorder| recorder.anchor())
    }

    /// Tells the trace that adding `offset_ns` to the monotonic clock gave rank 0's time `at` that moment.
    pub fn set_offset(at: Anchor, offset_ns: i64) {
        request(|recorder| recorder.set_offset(at, offset_ns));
    }
}
