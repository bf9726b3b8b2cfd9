//! *Watched* calls: those that are long enough for other threads to work for them, or for their thread to sleep.
//!
//! Every node that times all its calls begins as watched, and stops being so once its calls have turned out short.
//! Around a watched call, the thread tells the [`pool`] of the change, and has a service read the CPU clocks if that is due.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::local::{Slot, Suspension};
use super::node::Node;
use super::pool;
use super::seat::Standing;
use crate::boundary;
use crate::clock::{self, Reading, Ticks};
use crate::key::Extent;

/// A node is first judged after this many calls, and again whenever their number has doubled.
const FIRST_REVIEW: u64 = 4;

/// What a service does before the lead or a worker begins or ends a watched call. The thread is suspended meanwhile.
pub struct Watcher {
    /// It is called when it is due.
    pub read_clocks: fn(),
    /// Whether other threads have new stack samples. It is called often, and so must neither wait nor allocate.
    pub has_samples: fn() -> bool,
    /// Gives those to the call path that is about to change.
    pub claim_samples: fn(),
    /// Calls that are shorter than this on average are not watched.
    pub least: Ticks,
}

static WATCHER: OnceLock<Watcher> = OnceLock::new();
static DUE: AtomicU64 = AtomicU64::new(0);
static LATEST_UNREAD: AtomicU64 = AtomicU64::new(0);
static WANTS_SAMPLES: AtomicBool = AtomicBool::new(false);

pub fn start(watcher: Watcher) {
    _ = WATCHER.set(watcher);
}

/// The clocks need not be read again before this.
pub fn set_due(due: Reading) {
    DUE.store(due.0, Relaxed);
}

/// The latest change at which they were not due.
pub fn latest_unread() -> Reading {
    Reading(LATEST_UNREAD.load(Relaxed))
}

/// From now on, each change looks for the samples of other threads.
pub fn want_samples() {
    WANTS_SAMPLES.store(true, Relaxed);
}

/// For when a watched call is about to begin or end.
#[inline]
pub(super) fn before_change(slot: &Slot) {
    #[cold]
    fn run(hook: fn(&Watcher) -> fn()) {
        if let (Some(watcher), Some(_suspension)) = (WATCHER.get(), Suspension::outside_handler()) {
            boundary::enter(hook(watcher));
        }
    }
    #[inline(never)]
    fn has_samples() -> bool {
        WATCHER.get().zip(Suspension::begin()).is_some_and(|(it, _suspension)| (it.has_samples)())
    }
    if slot.seat.standing.get() == Standing::Outside {
        return;
    }
    match clock::now().0 {
        now if now >= DUE.load(Relaxed) => run(|watcher| watcher.read_clocks),
        now => LATEST_UNREAD.store(now, Relaxed),
    }
    if WANTS_SAMPLES.load(Relaxed) && has_samples() {
        run(|watcher| watcher.claim_samples);
    }
}

/// For when a watched call of `node` is about to begin. It is not open, so its tokens may change.
#[inline]
pub(super) fn review(slot: &Slot, node: &Node) {
    let calls = node.calls.get();
    if calls >= FIRST_REVIEW && calls.is_power_of_two() {
        review_now(slot, node);
    }
}

#[cold]
fn review_now(slot: &Slot, node: &Node) {
    let least = WATCHER.get().map_or(Ticks(i64::MAX), |watcher| watcher.least);
    let is_short = node.time.get().0 / (node.calls.get() as i64) < least.0;
    let is_job = || {
        let suspension =
            Suspension::outside_handler().filter(|_| node.key.extent() != Extent::Adoption);
        suspension.is_some_and(|_suspension| pool::is_job(node.key.state()))
    };
    if is_short || (slot.seat.standing.get() == Standing::Worker && is_job()) {
        slot.with_ledger(|ledger| ledger.cache.set_watched(node, false));
    }
}
