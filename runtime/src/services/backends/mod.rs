//! The list of backends, and which states each has been told of.
//!
//! A backend is user code: it may define states, take its own locks, or panic. So the program's
//! threads do not wait for the list, except for a bounded time at exit. A thread that finds the
//! list in use leaves its new states to the thread that holds the list.

mod batches;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use self::batches::OpenStates;
use super::trace::{self, queue};
use crate::background::Ticker;
use crate::shared::service::{Errand, Exit, Service};
use crate::shared::{self, Shared};
use crate::snapshot::Snapshot;
use crate::storage::stderr;
use crate::subscriber::{Subscriber, is_in_backend};
use crate::warn::warn;

static SUBSCRIBERS: LazyLock<Mutex<List>> = LazyLock::new(Mutex::default);
/// The number of backends ever added.
static ADDED: AtomicUsize = AtomicUsize::new(0);
/// The most states that anyone has reported.
static STATES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct List {
    subscribers: Vec<Subscriber>,
    open: OpenStates,
}

/// Backends that have yet to join the list.
#[derive(Default)]
struct Waiting(Vec<Subscriber>);

pub(super) struct Backends;

impl Service for Backends {
    fn after_change(&self, shared: &mut Shared) -> Option<Errand> {
        STATES.fetch_max(shared.registry.states().len(), SeqCst);
        (ADDED.load(SeqCst) > 0).then(|| Box::new(catch_up) as _)
    }

    fn exit(&self, exit: &mut Exit) {
        if ADDED.load(SeqCst) > 0 {
            finish(exit.snapshot());
            stderr::finish();
        }
    }
}

/// Adds backends, which are told of the states after the present change.
pub(crate) fn add(shared: &mut Shared, backends: Vec<Subscriber>) {
    ADDED.fetch_add(backends.len(), SeqCst);
    shared.memos.get::<Waiting>().0.extend(backends);
}

/// Has events delivered from now on. A thread of ours does that, so that a backend never runs in the middle of
/// the program's code, which may hold any lock.
pub(crate) fn want_events() {
    let round = || {
        trace::exempt_this_thread();
        while !queue::is_closed() && give_events() {}
        (!queue::is_closed()).then_some(Duration::MAX)
    };
    match queue::want().then(|| Ticker::start("ts-events", round)) {
        Some(Ok(reader)) => queue::set_reader(reader),
        Some(Err(error)) => warn(format_args!(
            "cannot start the thread for events: {error}; backends get them at exit"
        )),
        None => {}
    }
}

fn try_list() -> Option<MutexGuard<'static, List>> {
    match SUBSCRIBERS.try_lock() {
        Ok(list) => Some(list),
        Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
        Err(TryLockError::WouldBlock) => None,
    }
}

/// Sees to it that every backend is told of the states that have been reported.
fn catch_up() {
    let news = || (ADDED.load(SeqCst), STATES.load(SeqCst));
    let mut handled = (0, 0);
    while news() != handled {
        let Some(mut list) = try_list() else { return };
        handled = news();
        list.describe();
    }
}

/// Gives the backends the next batch of events. False if there is none. Only the thread for events may wait here.
fn give_events() -> bool {
    if queue::is_empty() {
        return false;
    }
    let was_given = SUBSCRIBERS.lock().unwrap_or_else(PoisonError::into_inner).give_batch();
    // States that were defined meanwhile were left to this thread.
    catch_up();
    was_given
}

impl List {
    /// Adds the waiting backends, and tells each backend of the states that it lacks. If one has joined, all are
    /// flushed even where there are none.
    fn describe(&mut self) {
        let news = shared::with(|shared| {
            let waiting = &mut shared.memos.get::<Waiting>().0;
            let has_joined = !waiting.is_empty();
            self.subscribers.append(waiting);
            let first = self.subscribers.iter().map(|subscriber| subscriber.told).min()?;
            let states = &shared.registry.states()[first..];
            (has_joined || !states.is_empty()).then(|| (first, states.to_vec()))
        });
        let Some((first, states)) = news.flatten() else { return };
        for subscriber in &mut self.subscribers {
            let known = std::mem::replace(&mut subscriber.told, first + states.len()) - first;
            subscriber.call(|backend| {
                states.iter().skip(known).for_each(|state| backend.describe(state));
                backend.flush();
            });
        }
    }

    /// False if no batch was waiting.
    fn give_batch(&mut self) -> bool {
        let Some((thread, events)) = batches::next_batch(&mut self.open) else { return false };
        // The batch may hold states that were defined a moment ago.
        self.describe();
        for subscriber in self.subscribers.iter_mut().filter(|subscriber| subscriber.wants_events())
        {
            subscriber.call(|backend| backend.events(thread, &events));
        }
        true
    }
}

/// Gives each backend the final profile.
fn finish(snapshot: &Snapshot) {
    // Whoever has the list may be waiting for a lock of this thread's, so the wait has an end. If a backend is what
    // calls `exit`, the list stays in use for good.
    let attempts = if is_in_backend() { 0 } else { 1000 };
    let attempt = |_| {
        try_list().or_else(|| {
            std::thread::sleep(Duration::from_millis(10));
            None
        })
    };
    let Some(mut list) = (0..attempts).find_map(attempt) else {
        return warn("a backend is still in a call, so no backend gets the final profile");
    };
    while list.give_batch() {}
    for subscriber in &mut list.subscribers {
        subscriber.call(|backend| backend.finish(snapshot));
    }
    // Dropping lets a backend's buffered writer flush.
    list.subscribers.clear();
}
