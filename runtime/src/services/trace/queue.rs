//! Batches of events on their way to backends.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use timed_state_profile::Incident;
use timed_state_profile::trace::{Decoder, Encoded};

use crate::background::Ticker;

/// About 64 MB. The program never waits for a backend, so one that falls further behind is cut off.
const MAX_QUEUED: usize = 1024;

static WANTED: AtomicBool = AtomicBool::new(false);
static OVERRUN: AtomicBool = AtomicBool::new(false);
static CLOSED: AtomicBool = AtomicBool::new(false);
/// The thread that takes the batches.
static READER: OnceLock<&'static Ticker> = OnceLock::new();

pub(super) struct Queue(VecDeque<(u32, Decoder)>);

impl Queue {
    pub(super) const EMPTY: Self = Self(VecDeque::new());

    /// False if no backend wants more.
    pub(super) fn offer(&mut self, thread: u32, events: Encoded<'_>) -> bool {
        if !is_wanted() || OVERRUN.load(Relaxed) {
            return false;
        }
        if self.0.len() == MAX_QUEUED {
            OVERRUN.store(true, Relaxed);
        } else if !events.bytes.is_empty() {
            self.0.push_back((thread, events.decoder()));
            READER.get().inspect(|reader| reader.wake());
        }
        true
    }
}

/// Notes that a backend wants events. True the first time.
pub(crate) fn want() -> bool {
    !WANTED.swap(true, Relaxed)
}

pub(crate) fn is_wanted() -> bool {
    WANTED.load(Relaxed)
}

/// Has each new batch wake `reader`.
pub(crate) fn set_reader(reader: &'static Ticker) {
    READER.get_or_init(|| reader).wake();
}

/// At exit, leaves the rest of the queue to the exiting thread.
pub(super) fn close() {
    CLOSED.store(true, Relaxed);
}

pub(crate) fn is_closed() -> bool {
    CLOSED.load(Relaxed)
}

pub(super) fn incident() -> Option<Incident> {
    OVERRUN.load(Relaxed).then_some(Incident::BackendOverrun)
}

/// The oldest batch, and its thread.
pub(crate) fn take() -> Option<(u32, Decoder)> {
    super::destinations().backends.0.pop_front()
}

pub(crate) fn is_empty() -> bool {
    super::destinations().backends.0.is_empty()
}
