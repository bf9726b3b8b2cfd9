//! The backends, and how far each has been told.
//!
//! A backend is user code: it may define states, take its own locks, or panic. So nobody waits for
//! the list. Whoever finds it in use leaves the news to the thread that is using it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use super::batches;
use crate::backend::Backend;
use crate::warn::warn;
use crate::{Snapshot, shared};

struct Subscriber {
    backend: Box<dyn Backend>,
    /// The number of states described to it.
    told: usize,
}

static SUBSCRIBERS: Mutex<Vec<Subscriber>> = Mutex::new(Vec::new());
/// Backends that have yet to join the list.
static WAITING: Mutex<Vec<Box<dyn Backend>>> = Mutex::new(Vec::new());
/// The number of backends ever added.
static ADDED: AtomicUsize = AtomicUsize::new(0);
/// The most states that anyone has reported.
static STATES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// If a backend is what calls `exit`, the list stays in use for good.
    static IN_BACKEND: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn add(backends: Vec<Box<dyn Backend>>) {
    let count = backends.len();
    WAITING.lock().unwrap_or_else(PoisonError::into_inner).extend(backends);
    ADDED.fetch_add(count, SeqCst);
}

pub(super) fn any() -> bool {
    ADDED.load(SeqCst) > 0
}

fn try_list() -> Option<MutexGuard<'static, Vec<Subscriber>>> {
    match SUBSCRIBERS.try_lock() {
        Ok(list) => Some(list),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Sees to it that every backend is told of the first `states` states.
pub(super) fn catch_up(states: usize) {
    STATES.fetch_max(states, SeqCst);
    let news = || (ADDED.load(SeqCst), STATES.load(SeqCst));
    let mut handled = (0, 0);
    while any() && news() != handled {
        let Some(mut list) = try_list() else { return };
        handled = news();
        describe(&mut list, handled.1);
    }
}

/// Takes in the waiting backends. If any knows fewer than `states` states, tells each of all.
fn describe(list: &mut Vec<Subscriber>, states: usize) {
    let waiting = std::mem::take(&mut *WAITING.lock().unwrap_or_else(PoisonError::into_inner));
    let joined = !waiting.is_empty();
    list.extend(waiting.into_iter().map(|backend| Subscriber { backend, told: 0 }));
    let Some(first) = list
        .iter()
        .map(|subscriber| subscriber.told)
        .min()
        .filter(|&first| first < states || joined)
    else {
        return;
    };
    let Some(states) = shared::with(|shared| shared.registry.states()[first..].to_vec())
        .filter(|new| !new.is_empty() || joined)
    else {
        return;
    };
    call_each(list, |subscriber| {
        for state in states.iter().skip(subscriber.told - first) {
            subscriber.backend.describe(state);
            subscriber.told += 1;
        }
        subscriber.backend.flush();
    });
}

/// Gives the backends one batch of events. For the thread that delivers them, which alone may wait.
pub(super) fn give_events() {
    give_batch(&mut SUBSCRIBERS.lock().unwrap_or_else(PoisonError::into_inner));
    // States that were defined meanwhile were left to this thread.
    catch_up(0);
}

/// False if no batch was waiting.
fn give_batch(list: &mut Vec<Subscriber>) -> bool {
    let Some((thread, events)) = batches::next_batch() else { return false };
    // The batch may hold states that were defined a moment ago.
    describe(list, usize::MAX);
    call_each(list, |subscriber| {
        if subscriber.backend.wants_events() {
            subscriber.backend.events(thread, &events);
        }
    });
    true
}

/// Gives each backend the final profile.
pub(super) fn finish(snapshot: &Snapshot) {
    // Whoever has the list may be waiting for a lock of this thread's, so the wait has an end.
    let attempts = if IN_BACKEND.get() { 0 } else { 1000 };
    let attempt = |_| {
        try_list().or_else(|| {
            std::thread::sleep(Duration::from_millis(10));
            None
        })
    };
    let Some(mut list) = (0..attempts).find_map(attempt) else {
        return warn("a backend is still in a call, so no backend gets the final profile");
    };
    while give_batch(&mut list) {}
    call_each(&mut list, |subscriber| subscriber.backend.finish(snapshot));
    // Dropping lets a backend's buffered writer flush.
    list.drain(..).for_each(|subscriber| _ = catch_unwind(AssertUnwindSafe(|| drop(subscriber))));
}

fn call_each(list: &mut Vec<Subscriber>, call: impl Fn(&mut Subscriber)) {
    IN_BACKEND.set(true);
    for failed in list
        .extract_if(.., |subscriber| catch_unwind(AssertUnwindSafe(|| call(subscriber))).is_err())
    {
        warn("a backend panicked, and gets no further calls");
        // Its destructor could panic too.
        std::mem::forget(failed);
    }
    IN_BACKEND.set(false);
}
