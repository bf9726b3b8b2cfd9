//! Batches of events on their way to backends.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use timed_state_profile::Incident;
use timed_state_profile::trace::{Decoder, Encoded};

/// About 64 MB. The program never waits for a backend, so one that falls further behind is cut off.
const MAX_QUEUED: usize = 1024;

static WANTED: AtomicBool = AtomicBool::new(false);
static OVERRUN: AtomicBool = AtomicBool::new(false);
static QUEUE: Mutex<VecDeque<(u32, Decoder)>> = Mutex::new(VecDeque::new());
static QUEUED: Condvar = Condvar::new();

fn queue() -> MutexGuard<'static, VecDeque<(u32, Decoder)>> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Notes that a backend wants events. True the first time.
pub(crate) fn want() -> bool {
    !WANTED.swap(true, Relaxed)
}

pub(crate) fn is_wanted() -> bool {
    WANTED.load(Relaxed)
}

pub(super) fn incident() -> Option<Incident> {
    OVERRUN.load(Relaxed).then_some(Incident::BackendOverrun)
}

/// False if no backend wants more.
pub(super) fn offer(thread: u32, events: Encoded<'_>) -> bool {
    if !is_wanted() || OVERRUN.load(Relaxed) {
        return false;
    }
    let mut queue = queue();
    if queue.len() == MAX_QUEUED {
        OVERRUN.store(true, Relaxed);
    } else if !events.bytes.is_empty() {
        queue.push_back((thread, events.decoder()));
        QUEUED.notify_one();
    }
    true
}

/// Waits until there is a batch.
pub(crate) fn wait() {
    drop(QUEUED.wait_while(queue(), |queue| queue.is_empty()));
}

/// The oldest batch, and its thread.
pub(crate) fn take() -> Option<(u32, Decoder)> {
    queue().pop_front()
}
