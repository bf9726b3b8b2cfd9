//! The list of backends, and which states each has been told of.
//!
//! A backend is user code: it may define states, take its own locks, or panic. So the program's
//! threads do not wait for the list, except for a bounded time at exit. A thread that finds the
//! list in use leaves its new states to the thread that holds the list.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use super::batches;
use crate::backend::Backend;
use crate::warn::warn;
use crate::{ON, Snapshot, background, shared};

/// A backend, of which no method is ever called without catching its panic.
pub(crate) struct Subscriber {
    /// `None` once it has panicked.
    backend: Option<Box<dyn Backend>>,
    wants_events: bool,
    /// The number of states described to it.
    told: usize,
}

impl Subscriber {
    /// `None` with the feature `off`, and if the backend panics at once.
    pub(crate) fn new(backend: Box<dyn Backend>) -> Option<Self> {
        let mut subscriber = Self { backend: Some(backend), wants_events: false, told: 0 };
        subscriber.wants_events =
            ON.then(|| subscriber.call(|backend| backend.wants_events()))??;
        Some(subscriber)
    }

    pub(crate) fn wants_events(&self) -> bool {
        self.wants_events
    }

    pub(crate) fn call<R>(&mut self, call: impl FnOnce(&mut dyn Backend) -> R) -> Option<R> {
        let backend = self.backend.as_deref_mut()?;
        let was_in_backend = IN_BACKEND.replace(true);
        let result = catch_unwind(AssertUnwindSafe(|| call(backend)));
        IN_BACKEND.set(was_in_backend);
        // The destructors of the backend and of the panic's payload could panic too.
        let result = result.map_err(std::mem::forget).ok();
        if result.is_none() {
            warn("a backend panicked, and gets no further calls");
            std::mem::forget(self.backend.take());
        }
        result
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        _ = catch_unwind(AssertUnwindSafe(|| drop(self.backend.take()))).map_err(std::mem::forget);
    }
}

static SUBSCRIBERS: Mutex<Vec<Subscriber>> = Mutex::new(Vec::new());
/// Backends that have yet to join the list.
static WAITING: Mutex<Vec<Subscriber>> = Mutex::new(Vec::new());
/// The number of backends ever added.
static ADDED: AtomicUsize = AtomicUsize::new(0);
/// The most states that anyone has reported.
static STATES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// If a backend is what calls `exit`, the list stays in use for good.
    static IN_BACKEND: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn add(backends: Vec<Subscriber>) {
    let count = backends.len();
    if let Some(mut waiting) = waiting() {
        waiting.extend(backends);
        ADDED.fetch_add(count, SeqCst);
    }
}

/// `None` in a forked child, if a thread that the child lacks holds the lock.
fn waiting() -> Option<MutexGuard<'static, Vec<Subscriber>>> {
    if background::is_forked() {
        return WAITING.try_lock().ok();
    }
    Some(WAITING.lock().unwrap_or_else(PoisonError::into_inner))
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

/// Adds the waiting backends to the list. If one has joined, or knows fewer than `states` states,
/// each backend is told of all the states that it lacks.
fn describe(list: &mut Vec<Subscriber>, states: usize) {
    let waiting = waiting().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default();
    let joined = !waiting.is_empty();
    list.extend(waiting);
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
    for subscriber in list.iter_mut() {
        let known = std::mem::replace(&mut subscriber.told, first + states.len()) - first;
        subscriber.call(|backend| {
            states.iter().skip(known).for_each(|state| backend.describe(state));
            backend.flush();
        });
    }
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
    for subscriber in list.iter_mut().filter(|subscriber| subscriber.wants_events) {
        subscriber.call(|backend| backend.events(thread, &events));
    }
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
    list.iter_mut().for_each(|subscriber| _ = subscriber.call(|backend| backend.finish(snapshot)));
    // Dropping lets a backend's buffered writer flush.
    list.clear();
}
