//! Recording a timeline.
//!
//! Replay, which sees each event anyway, also encodes it into the thread's [`Tracer`]. A full one
//! is spilled: to the trace's file, and to the backends that subscribe to events.

pub(crate) mod queue;
mod sink;

use std::cell::Cell;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_profile::StateId;
use timed_state_profile::trace::{ClockOffset, Communicator, Events};

pub(crate) use self::sink::{incidents, size};
use crate::clock::{self, anchor};

/// A thread spills its events when they take this many bytes.
const SPILL_AT: usize = 64 << 10;
const DEFAULT_LIMIT: u64 = 1_000_000_000;

/// Whether events have anywhere to go.
static ACTIVE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set on the thread that gives events to backends, whose own calls would make more events.
    static EXEMPT: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(crate) fn is_active() -> bool {
    ACTIVE.load(Ordering::Relaxed)
}

pub(crate) fn activate() {
    ACTIVE.store(true, Ordering::Relaxed);
}

/// Keeps the calling thread out of the trace, if it has yet to enter a state.
pub(crate) fn exempt_this_thread() {
    EXEMPT.set(true);
}

/// For a forked child, which must not touch its parent's trace.
pub(crate) fn abandon() {
    ACTIVE.store(false, Ordering::Relaxed);
}

/// One thread's events since it last spilled them.
pub(crate) struct Tracer {
    pub(crate) events: Events,
    thread: u32,
    /// The state in which the thread spills.
    pub(crate) spilling: StateId,
}

impl Tracer {
    /// `None` if the calling thread is not to be traced.
    pub(crate) fn for_this_thread(spilling: StateId, thread: u32) -> Option<Box<Self>> {
        Self::new(spilling, thread).filter(|_| !EXEMPT.get())
    }

    pub(crate) fn new(spilling: StateId, thread: u32) -> Option<Box<Self>> {
        is_active()
            .then(|| Box::new(Self { events: Events::starting_at(clock::now()), thread, spilling }))
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.events.size() >= SPILL_AT
    }

    /// Hands the events on. False if nobody wants more.
    pub(crate) fn spill(&mut self) -> bool {
        let (saved, delivered) = (
            sink::write(|writer| writer.events(self.thread, anchor(), &self.events)),
            queue::offer(self.thread, &self.events),
        );
        self.events.clear();
        saved || delivered
    }
}

/// Begins the trace's file. False if that fails.
pub(crate) fn open(path: &Path, limit: Option<u64>, offset: ClockOffset) -> bool {
    sink::open(path, limit.unwrap_or(DEFAULT_LIMIT));
    sink::write(|writer| writer.offset(offset))
}

/// The caller is suspended, as for all that writes the trace.
pub(crate) fn describe_communicator(communicator: &Communicator) {
    sink::write(|writer| writer.communicator(communicator));
}

/// Notes that adding `offset_ns` to the OS's clock now gives rank 0's time.
pub(crate) fn note_offset(offset_ns: u64) {
    if is_active() {
        sink::write_past_limit(|writer| {
            writer.offset(ClockOffset { at: anchor(), offset_ns, measured: true })
        });
    }
}
