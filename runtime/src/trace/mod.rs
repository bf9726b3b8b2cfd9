//! Recording a timeline.
//!
//! The hot path encodes each event into its thread's timeline. A full one is *spilled*: to the trace's
//! file, and to the backends that subscribe to events.

pub(crate) mod queue;
mod sink;

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use timed_state_profile::trace::{Anchor, ClockOffset, CommId, Communicator, Encoded};

pub(crate) use self::sink::{catch_up, finish, incidents, size, wait_for_room, wait_until_open};
use crate::clock::anchor;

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

/// Whether the calling thread is to be traced.
pub(crate) fn wants_this_thread() -> bool {
    is_active() && !EXEMPT.get()
}

/// Hands on some events of `thread`. False if nobody wants more.
pub(crate) fn spill(thread: u32, events: Encoded<'_>) -> bool {
    let saved = sink::write(|writer| writer.events(thread, anchor(), events));
    queue::offer(thread, events) || saved
}

/// Begins the trace's file. False if its limit leaves no room.
pub(crate) fn open(path: PathBuf, limit: Option<u64>, offset: ClockOffset) -> bool {
    sink::open(path, limit.unwrap_or(DEFAULT_LIMIT));
    sink::write(|writer| writer.offset(offset))
}

/// The caller is suspended, as for all that writes the trace.
pub(crate) fn describe_communicator(communicator: &Communicator) {
    sink::write(|writer| writer.communicator(communicator));
}

pub(crate) fn describe_world(id: CommId, size: u32) {
    sink::write(|writer| writer.world(id, size));
}

/// Notes that adding `offset_ns` to the OS's clock gave rank 0's time `at` that moment.
pub(crate) fn note_offset(at: Anchor, offset_ns: u64) {
    if is_active() {
        sink::write_past_limit(|writer| {
            writer.offset(ClockOffset { at, offset_ns, measured: true })
        });
    }
}
