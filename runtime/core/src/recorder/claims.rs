//! Charging stack samples to the call path that was open when each was taken.
//!
//! The kernel appends a thread's samples to a queue, and tells nobody. So the thread reads the
//! queue's length whenever a call begins or ends. If the queue has grown, the new samples were
//! taken since the last such read, and the thread *claims* them for the path that is still
//! innermost:
//!
//! ```text
//! calls      a [------------------------]
//!            b         [-------]
//! samples           1      2  3     4
//! claims               ^ a     ^ b      ^ a
//! ```
//!
//! No clocks are compared, so this is as exact for a call of 50 ns, or one that is only counted, as for a long
//! one. Another thread can make the claim too, under the ledger's lock, so a long call holds up no samples.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use timed_state_profile::StateId;

use super::equipment::SampleQueue;

static WANTED: AtomicBool = AtomicBool::new(false);

/// Has all calls look for samples. This must come before the first call.
pub fn want() {
    WANTED.store(true, Relaxed);
}

pub(super) fn are_wanted() -> bool {
    WANTED.load(Relaxed)
}

static NO_QUEUE: AtomicU64 = AtomicU64::new(0);

/// The owning thread's view of its queue, which needs no lock.
pub(super) struct SampleWatcher {
    end: Cell<*const AtomicU64>,
    seen: Cell<u64>,
    /// Keeps `end` valid.
    queue: Cell<Option<Arc<dyn SampleQueue>>>,
}

impl SampleWatcher {
    pub(super) const fn new() -> Self {
        Self { end: Cell::new(&raw const NO_QUEUE), seen: Cell::new(0), queue: Cell::new(None) }
    }

    pub(super) fn watch(&self, queue: Option<Arc<dyn SampleQueue>>) {
        self.end.set(queue.as_ref().map_or(&NO_QUEUE, |queue| queue.end()));
        self.seen.set(0);
        self.queue.set(queue);
    }

    #[inline(always)]
    fn end(&self) -> u64 {
        // SAFETY: it points to a static, or into the queue that `self` holds.
        unsafe { &*self.end.get() }.load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn has_new_samples(&self) -> bool {
        self.end() != self.seen.get()
    }

    /// For just before a claim.
    pub(super) fn catch_up(&self) {
        self.seen.set(self.end());
    }
}

/// The ledger's end of the queue.
#[derive(Default)]
pub(super) struct Claims {
    queue: Option<Arc<dyn SampleQueue>>,
    claimed: u64,
}

impl Claims {
    pub(super) fn new(queue: Option<Arc<dyn SampleQueue>>) -> Self {
        Self { queue, claimed: 0 }
    }

    /// Claims the new samples. `open` gives the states that are open, and is asked after the queue is read.
    pub(super) fn claim(&mut self, open: impl FnOnce() -> Vec<StateId>) {
        let Some(queue) = &self.queue else { return };
        let end = queue.end().load(Acquire);
        if std::mem::replace(&mut self.claimed, end) != end {
            queue.claim(end, open());
        }
    }
}
